"""Numbers in words, so that `tokens` reads them back."""

from collections.abc import Mapping

from earwitness.text.vocabularies import Vocabulary


def _word(value: int, among: Mapping[str, int]) -> str | None:
    return next((word for word, each in among.items() if each == value), None)


def digit_by_digit(digits: str, words: Vocabulary) -> str:
    return " ".join(_word(int(each), words.cardinals) or each for each in digits)


def in_words(value: int, words: Vocabulary, *, ordinal: bool = False) -> str:
    """From 0 to 99. A language that lacks the ordinal gives the plain number."""
    if whole := (ordinal and _word(value, words.ordinals)) or _word(value, words.cardinals):
        return whole
    joint = f" {words.conjunction} " if words.joins_tens else " "
    tens, units = (
        _word(value // 10 * 10, words.cardinals),
        in_words(value % 10, words, ordinal=ordinal),
    )
    return f"{tens}{joint}{units}"


def year_in_words(year: int, words: Vocabulary) -> str:
    """From 1900 to 2099."""
    century, rest = divmod(year, 100)
    last, thousand = [in_words(rest, words)] * bool(rest), _word(1000, words.scales)
    if century == 20:
        return " ".join([f"{in_words(2, words)} {thousand}", *last])
    if hundreds := _word(900, words.cardinals):
        return " ".join([f"{thousand} {hundreds}", *last])
    return " ".join([in_words(19, words), *[str(_word(100, words.scales))] * (rest < 10), *last])


def month_name(month: int, words: Vocabulary) -> str:
    return str(_word(month, words.months))
