"""Find a string of characters in speech: a code, a phone number, an email address, a name."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from earwitness.text.tokens import Token, at, phrase_at
from earwitness.text.tokens import tokens as tokenised
from earwitness.text.vocabularies import Vocabulary

_JOINERS = "._-+"


class Piece(NamedTuple):
    readings: tuple[str, ...]
    """The likeliest comes first."""
    gap: str
    is_code: bool
    """Whether it is a digit, a letter or in capitals, and so would be part of a code beside it."""


@lru_cache(256)
def pieces(said: str, words: Vocabulary, *, email: bool = False) -> list[Piece]:
    tokens = tokenised(said, words)
    found: list[Piece] = []
    shouting = all(t.upper or not t.text.isalpha() for t in tokens) and len(tokens) > 3
    index, dashed = 0, False
    while index < len(tokens):
        token, index = tokens[index], index + 1
        text, gap = token.text, "-" if dashed else token.gap
        if dashed := words.signs.get(text) == "-" and not email:
            continue
        if text in words.fillers and not token.upper and " " in gap:
            continue
        if email and len(gap) == 1 and gap in _JOINERS:
            spelt = len(text) == 1 and gap in "-." and len(at(tokens, index - 2).text) == 1
            found.append(Piece(("", gap) if spelt else (gap,), "", True))
        readings, is_code = _readings(token, words, email=email)
        is_code |= token.upper and not (shouting and len(text) > 3)
        if len(readings[0]) == 1:
            # "B as in Bob" is one letter.
            cue, example = (n := phrase_at(tokens, index, words.letter_cues)), at(tokens, index + n)
            if cue and example.text.startswith(readings[0]):
                index, is_code = index + cue + 1, True
            elif text in words.letter_words and " " in gap + " " * (index == 1):
                after = at(tokens, index)
                is_code = (
                    not after.runs_on or after.upper or after.is_number or len(after.text) == 1
                )
                is_code &= token.upper or len(at(tokens, index - 2).text) == 1 or index == 1
        found.append(Piece(readings, gap, is_code))
    return found


def _readings(token: Token, words: Vocabulary, *, email: bool) -> tuple[tuple[str, ...], bool]:
    text = token.text
    if token.is_number:
        digits = text if email else re.sub(r"\D", "", text)
        other = "o" if token.was in words.zero_letters else token.was
        return (digits, other) if other else (digits,), not token.ordinal
    if text in words.zero_letters and not token.upper and text != "o":
        return ("o", "0", text), False
    if email and text in words.signs:
        return (words.signs[text], text), words.signs[text] != "@"
    if text in words.letters:
        return (text, words.letters[text]), False
    bare = text.replace("'", "")
    if text.endswith("'s"):
        return (bare, bare[:-1]), False
    return (bare,), len(text) == 1 and text.isalpha()


def occurrences(wanted: str, heard: list[Piece]) -> Iterator[tuple[int, int]]:
    """Each stretch of whole pieces that reads as the wanted characters."""
    for start, first in enumerate(heard):
        if not any(reading and wanted.startswith(reading) for reading in first.readings):
            continue
        reached = {0}
        for end in range(start, len(heard)):
            reached = {
                done + len(reading)
                for done in reached
                for reading in heard[end].readings
                if wanted.startswith(reading, done)
            }
            if len(wanted) in reached:
                yield start, end + 1
            if not reached or len(wanted) in reached:
                break


def stands_alone(heard: list[Piece], start: int, end: int, *, digits: bool = False) -> bool:
    """Whether the stretch is not just part of something longer."""
    inside = {piece.gap.strip() for piece in heard[start + 1 : end]} - {"", "-"}
    spelt = heard[start].is_code or heard[end - 1].is_code

    def continues(index: int, gap: str) -> bool:
        if not 0 <= index < len(heard):
            return False
        if not gap:
            return heard[index].readings[0].isalnum()
        alike = heard[index].readings[0].isdigit() if digits else heard[index].is_code
        # Between single characters, commas and stops are only pauses.
        paused = gap.strip() in inside and len(heard[index].readings[0]) == 1
        return spelt and alike and (not gap.strip(" -") or paused)

    return not continues(start - 1, heard[start].gap) and not (
        end < len(heard) and continues(end, heard[end].gap)
    )


def runs(heard: list[Piece], *, digits: bool = False) -> list[str]:
    """The codes, or the strings of digits, that were heard."""
    found, running, before = [""], False, ""
    for piece in heard:
        text = piece.readings[0]
        fits = text.isdigit() if digits else piece.is_code
        paused = len(text) == len(before) == 1 and len(piece.gap.strip()) == 1
        if fits and running and (not piece.gap.strip(" -()") or paused):
            found[-1] += text
        elif fits:
            found.append(text)
        running, before = fits, text
    return found[1:]


def spelt_words(heard: list[Piece]) -> list[str]:
    """Those that were given letter by letter."""
    marks = "".join(
        (" " if piece.gap.strip() == "." and " " in piece.gap else "") + text
        if len(text := piece.readings[0]) == 1 and piece.is_code
        else " "
        for piece in heard
    )
    return [word for word in marks.split() if len(word) >= 3 and word.isalpha()]
