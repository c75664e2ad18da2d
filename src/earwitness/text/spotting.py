"""The names, numbers, dates and times that a text holds, when none in particular is expected."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from earwitness.text import quantities
from earwitness.text.entities import Kind, Reader
from earwitness.text.tokens import Tokens, at, phrase_at
from earwitness.text.vocabularies import Vocabulary


class Spotted(NamedTuple):
    kind: Kind
    text: str
    negated: bool
    """As the four is in "six, not four"."""


@lru_cache(256)
def spot(reader: Reader, text: str) -> Sequence[Spotted]:
    tokens, words = reader.tokens(text), reader.words
    found: dict[int, Spotted] = {}
    taken: set[int] = set()

    def claim(kind: Kind, start: int, end: int, spelt: str) -> None:
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            found[start] = Spotted(kind, spelt, _negated(tokens, start, words))

    for day in quantities.days(text, words, reader.today):
        spelt = "".join(
            t.gap + (t.was if t.ordinal and t.was else t.text) for t in tokens[day.start : day.end]
        )
        lone = "the " * (day.month is None and day.weekday is None and words.language == "en")
        if not quantities.is_surely(day, tokens, words):
            continue
        claim("date", day.start, day.end, lone + spelt[len(tokens[day.start].gap) :])
    codes = _codes(tokens) if any(token.text[0].isdigit() for token in tokens) else []
    for start, end in codes:
        spelt = "".join(token.text for token in tokens[start:end])
        if not spelt.isdecimal() or len(spelt) > 4:
            claim("phone" if spelt.isdecimal() and len(spelt) >= 7 else "code", start, end, spelt)
    for time in quantities.times(text, words):
        bare = all(token.whole is not None for token in tokens[time.start : time.end])
        if not bare or at(tokens, time.start - 1).text in words.time_cues:
            claim("time", time.start, time.end, str(time))
    for start, end in codes:
        claim("code", start, end, "".join(token.text for token in tokens[start:end]))
    for amount in quantities.amounts(text, words):
        # "That one" is no quantity.
        if amount.currency or tokens[amount.start].was != "one" or len(tokens) < 3:
            claim("amount" if amount.currency else "count", amount.start, amount.end, str(amount))
    for index, token in enumerate(tokens):
        opens = index == 0 or any(mark in token.gap for mark in ".!?:\n")
        is_word = len(token.text) > 1 + token.upper and not token.text.startswith("i'")
        if token.capital and is_word and not opens:
            claim("name", index, index + 1, token.text)
    return [found[start] for start in sorted(found)]


def _codes(tokens: Tokens) -> list[tuple[int, int]]:
    """Digits given one by one or at length, and letters that are joined to digits."""
    found, start = [], 0
    for index in range(1, len(tokens) + 1):
        token, before = at(tokens, index), tokens[index - 1]
        digits = token.text.isdecimal() and before.text.isdecimal() and token.runs_on
        glued = not token.gap and token.text.isalnum() and before.text.isalnum()
        if (digits or glued) and not (token.ordinal or before.ordinal):
            continue
        run = tokens[start:index]
        length, numbers = sum(len(t.text) for t in run), sum(t.is_number for t in run)
        if numbers and run[0].text.isalnum():
            timely = run[-1].text in {"am", "pm", "h"}
            if not timely and (length > 6 or (len(run) > 1 and length > 3) or len(run) > 2):
                found.append((start, index))
        start = index
    return found


def _negated(tokens: Tokens, start: int, words: Vocabulary) -> bool:
    for index in range(max(0, start - 4), start):
        end = index + phrase_at(tokens, index, words.negations)
        between = tokens[end:start]
        small = all(t.text in words.small_words or t.text in words.time_cues for t in between)
        if end > index and small and all(t.runs_on for t in tokens[end : start + 1]):
            return True
    return False
