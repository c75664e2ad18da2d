"""Text as a sequence of comparable words."""

import re
import unicodedata

_WORD = re.compile(r"\w+(?:'\w+)*")


def words(text: str) -> list[str]:
    """Lower-case words with no punctuation. Digits are kept as they are written."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'"))


def spoken_length(text: str) -> int:
    """About how many words it takes to say. Each digit is one: `4471` is four."""
    return sum(max(1, sum(map(str.isdigit, word))) for word in words(text))


_MARKS = re.compile("[\u0300-\u036f]")


def unaccented(text: str) -> str:
    """Recognisers and databases drop accents freely, so they tell no two words apart."""
    if text.isascii():
        return text
    return _MARKS.sub("", unicodedata.normalize("NFKD", text.replace("\u2019", "'")))
