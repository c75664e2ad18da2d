"""Text as tokens, in which spoken numbers are digits. No digit is ever dropped."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from earwitness.text.vocabularies import Vocabulary
from earwitness.text.words import unaccented

_TOKEN = re.compile(r"(.*?)(\d+(?:[.,:]\d+)*|[^\W\d_]+(?:'[^\W\d_]+)*|[$€£%@&]|\Z)", re.DOTALL)
_LONGEST = 15


class Token(NamedTuple):
    text: str
    """In lower case. A number is in digits."""
    gap: str = " "
    """What lies between it and the one before."""
    upper: bool = False
    ordinal: bool = False
    was: str = ""
    """The word, if a single word became this number."""
    capital: bool = False

    @property
    def is_number(self) -> bool:
        return self.text[:1].isdigit()

    @property
    def runs_on(self) -> bool:
        """Whether no punctuation but a hyphen parts it from the one before."""
        return not self.gap.strip(" -")

    @property
    def whole(self) -> int | None:
        return int(self.text) if self.text.isdecimal() and len(self.text) <= _LONGEST else None


END = Token("", ".")
Tokens = Sequence[Token]


def at(tokens: Tokens, index: int) -> Token:
    return tokens[index] if 0 <= index < len(tokens) else END


def phrase_at(tokens: Tokens, index: int, phrases: Sequence[str]) -> int:
    """How many tokens the first of these phrases to stand here takes, or 0."""
    first = at(tokens, index).text
    for phrase in phrases:
        if first and phrase.startswith(first):
            parts = phrase.split()
            if [each.text for each in tokens[index : index + len(parts)]] == parts:
                return len(parts)
    return 0


@lru_cache(512)
def tokens(text: str, words: Vocabulary) -> Tokens:
    raw, found, index = _raw(unaccented(text)), list[Token](), 0
    for start, end, made in _numbers(raw, words):
        found += raw[index:start]
        found += made
        index = end
    return (*found, *raw[index:])


def places(text: str, words: Vocabulary) -> list[tuple[int, int]]:
    """Where each token of an unaccented text begins and ends. "Double four" is two in one place."""
    spans = [each.span(2) for each in _TOKEN.finditer(text) if each[2]]
    found, index = [], 0
    for start, end, made in _numbers(_raw(text), words):
        found += spans[index:start] + [(spans[start][0], spans[end - 1][1])] * len(made)
        index = end
    return found + spans[index:]


def _raw(text: str) -> list[Token]:
    return [
        Token(word.casefold(), gap, word.isupper(), False, "", word[0].isupper())
        for gap, word in _TOKEN.findall(text)
        if word
    ]


def _numbers(raw: Tokens, words: Vocabulary) -> Iterator[tuple[int, int, list[Token]]]:
    """Each stretch of words that may be a number, with the tokens that it becomes."""
    end, last, starters = 0, END, _starters(words)
    for start in [
        i for i, token in enumerate(raw) if token[0] in starters or token[0][0].isdigit()
    ]:
        if start >= end:
            made, end = _read(raw, start, last if start == end else raw[start - 1], words)
            last = made[-1]
            yield start, end, made


@cache
def _starters(words: Vocabulary) -> frozenset[str]:
    kinds = words.cardinals, words.ordinals, words.scales, words.repeats
    return frozenset().union(*kinds, words.zero_letters, words.ones)


def _read(raw: Tokens, index: int, before: Token, words: Vocabulary) -> tuple[list[Token], int]:
    token, after = raw[index], at(raw, index + 1)
    if token.is_number:
        if after.text in words.ordinal_endings and not after.gap and at(raw, index + 2).gap:
            return [token._replace(ordinal=True, was=token.text + after.text)], index + 2
        if after.text in words.scales and after.runs_on and (size := decimal(token.text, words)):
            return [token._replace(text=plain(size * words.scales[after.text]))], index + 2
        return [token], index + 1
    if token.text in words.repeats and after.runs_on:
        digit = 0 if after.text in words.zero_letters else words.cardinals.get(after.text)
        one = after.text if digit is None else str(digit)
        if len(one) == 1:
            again = Token(one, was=after.text)
            return [
                again._replace(gap=token.gap),
                *[again] * (words.repeats[token.text] - 1),
            ], index + 2
    if token.text in words.zero_letters:
        leads = after.runs_on and (words.cardinals.get(after.text, 10) < 10 or after.is_number)
        leads |= after.runs_on and after.text in (*words.repeats, token.text)
        follows = before.is_number and token.runs_on and (leads or token.text != "o")
        # A capital O is a letter, and a small one may be the start of "o clock".
        is_letter = token.upper and not (
            len(token.text) > 1 and (before.was or after.text in words.cardinals)
        )
        if (leads or follows) and not is_letter and (token.text != "o" or " " in token.gap):
            return [Token("0", token.gap, was=token.text)], index + 1
    value, end, ordinal = _cardinal(raw, index, words)
    if end == index:
        return [token], index + 1
    text = str(value)
    if not ordinal and at(raw, end).text in words.decimal_words:
        text, end = _fraction(raw, end, text, words)
    return [Token(text, token.gap, False, ordinal, token.text if end == index + 1 else "")], end


def _cardinal(raw: Tokens, start: int, words: Vocabulary) -> tuple[int, int, bool]:
    """The longest number from here: its value, where it ends, and whether it is an ordinal."""
    total, group, end, index = 0, 0, start, start
    room, scale_room = 1000, 10**15  # what comes next must be under these
    while index < len(raw) and (index == start or raw[index].runs_on):
        word, after = raw[index].text, at(raw, index + 1).text
        value = words.cardinals.get(word, words.ordinals.get(word))
        if word in words.ones and (after in words.scales or (room == 10 and words.joins_tens)):
            value = 1
        if value is not None:
            needs_join = words.joins_tens and room == 10 and index == end
            if value >= room or needs_join or (value == 0 and index > start):
                break
            if after in words.scales and total and words.scales[after] >= scale_room:
                break
            digit_follows = at(raw, index + 1).runs_on and (
                words.cardinals.get(after, 10) < 10
                or after in (*words.zero_letters, *words.repeats)
            )
            if value < 10 and room >= 100 and index == end > start and digit_follows:
                break  # "eight hundred five five five" begins with 800
            if words.scales.get(after) == 100 and group >= 100:
                break
            group, end = group + value, index + 1
            if word in words.ordinals:
                return total + group, end, True
            room = 100 if value >= 100 else 10 if value >= 20 and value % 10 == 0 else 0
        elif (scale := words.scales.get(word, 0)) == 100 and 0 < group < 100:
            group, room, end = group * 100, 100, index + 1
        elif 100 < scale < scale_room and (group or (index == start and word == "mil")):
            total, group, room, scale_room = total + (group or 1) * scale, 0, 1000, scale
            end = index + 1
        else:
            may_join = room == 10 if words.joins_tens else room >= 100
            if not (may_join and word == words.conjunction and index == end > start):
                break
        index += 1
    return total + group, end, False


def _fraction(raw: Tokens, point: int, whole: str, words: Vocabulary) -> tuple[str, int]:
    end, digits = point + 1, ""
    while (word := at(raw, end)).runs_on:
        value, after, ordinal = _cardinal(raw[: end + 2], end, words)
        if word.text in words.zero_letters or words.cardinals.get(word.text, 10) < 10:
            value, after = words.cardinals.get(word.text, 0), end + 1
        elif digits or ordinal or after == end or value >= 100:
            break
        digits, end = digits + str(value), after
    if not digits:
        return whole, point
    if scale := words.scales.get(at(raw, end).text):
        return plain(Decimal(f"{whole}.{digits}") * scale), end + 1
    return f"{whole}.{digits}", end


def decimal(text: str, words: Vocabulary) -> Decimal | None:
    """Of a number token. A lone mark before three digits is read as the language writes it."""
    if text.isdecimal():
        return Decimal(text)
    if not (parts := re.fullmatch(r"([1-9]\d{0,2}(?:([.,])\d{3})+|\d+)(?:([.,])(\d+))?", text)):
        return None
    whole, grouping, mark, fraction = parts.groups()
    if grouping and grouping == mark:
        return None
    if grouping == words.decimal_mark and not mark and whole.count(grouping) == 1:
        return Decimal(whole.replace(",", "."))
    return Decimal(re.sub(r"\D", "", whole) + (f".{fraction}" if mark else ""))


def plain(value: Decimal) -> str:
    return f"{value.normalize():f}"
