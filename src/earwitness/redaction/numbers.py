"""The strings of digits in a passage, written or spoken, that are no date, time or amount."""

import re
from typing import NamedTuple

from earwitness.redaction.dates import Dated
from earwitness.redaction.passage import Passage
from earwitness.text import quantities
from earwitness.text.entities import country_code

_OPAQUE = re.compile(
    r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|(?<![^\W_])(?=[A-Z0-9]*[a-z])[^\W_]{20,}"
)
_QUANTITY = re.compile(
    r"[1-9]\d{0,2}([.,]\d{3}){1,2}([.,]\d\d?)?|\d+[.,]\d\d?|\d\d?[.,]\d+|(\d{1,3}\.){3}\d{1,3}"
)
_JOINS, _PAUSES = " -()\u2010\u2011\u2013\u2014/", ",.\u2026"
LONG = 7


class Run(NamedTuple):
    indexes: list[int]
    digits: str
    glued: bool
    """Whether it is part of a code with letters."""


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)


def runs(passage: Passage, dates: list[Dated]) -> list[Run]:
    numbers = [index for index, token in enumerate(passage.tokens) if token.is_number]
    if not numbers:
        return []
    times = quantities.times(passage.plain, passage.words)
    taken = {index for each in dates for index in range(each.start, each.end)}
    taken |= {
        i
        for each in times
        if not passage[each.end - 1].is_number
        for i in range(each.start, each.end)
    }
    for amount in quantities.amounts(passage.plain, passage.words):
        taken.update(range(amount.start, amount.end) if amount.currency else ())
    for opaque in _OPAQUE.finditer(passage.plain):
        taken.update(passage.within(*opaque.span()))
    found: list[Run] = []
    for index in numbers:
        token = passage[index]
        is_long, is_quantity = len(token.text) > 4, bool(_QUANTITY.fullmatch(token.text))
        is_amount = (is_long or is_quantity) and (
            is_long if passage.is_spoken(index) else is_quantity
        )
        if index in taken or token.ordinal or ":" in token.text or is_amount:
            continue
        digits, glued = digits_of(token.text), _is_glued(passage, index)
        if found and not (glued or found[-1].glued) and _goes_on(passage, found[-1], index):
            found[-1].indexes.append(index)
            found[-1] = found[-1]._replace(digits=found[-1].digits + digits)
        else:
            found.append(Run([index], digits, glued))
    # "Ten fifteen, ten thirty" offers two times.
    offered = {
        i
        for t in times
        if t.minute % 5 == 0 and t.end == t.start + 2
        for i in (t.start, t.start + 1)
    }
    return [each for each in found if len(each.indexes) < 3 or not offered.issuperset(each.indexes)]


def _is_glued(passage: Passage, index: int) -> bool:
    before, after = passage[index - 1], passage[index + 1]
    return (not passage[index].gap and before.text.isalpha()) or (
        not after.gap and after.text.isalpha() and after.text != "x"
    )


def _goes_on(passage: Passage, run: Run, index: int) -> bool:
    last, words = run.indexes[-1], passage.words
    before, token = passage[last].text, passage[index].text
    if index - last > 3:
        return False
    for between in passage.tokens[last + 1 : index]:
        # A recogniser may write "for" or "to" for a digit.
        misheard = passage.language.has("bridges", between.text) and len(before) == len(token) == 1
        if not (misheard or between.text in words.fillers or words.signs.get(between.text) == "-"):
            return False
    gap = "".join(each.gap for each in passage.tokens[last + 1 : index + 1]).strip(_JOINS)
    if len(before) >= LONG + 2 or len(token) >= LONG + 4:
        return False
    if not gap:
        return True
    is_whole = len(before) >= LONG or (len(run.digits) >= 10 and len(token) == 1 < len(before))
    return not gap.strip(_PAUSES + _JOINS) and not is_whole


def is_cued(passage: Passage, run: Run, kind: str = "numbers") -> bool:
    """As "the card ending in 4421" is, and "the account has 4421" is not."""
    index = run.indexes[0] - 1 - run.glued
    for back in range(index, max(-1, index - 5), -1):
        if passage.ends_with(kind, back):
            return not any(
                mark in passage[i].gap for i in range(back + 1, index + 2) for mark in "\n?!"
            )
        if not passage.language.has("links", passage[back].text):
            break
    after = passage[run.indexes[-1] + 1]
    return kind == "numbers" and after.runs_on and passage.language.has("after_numbers", after.text)


def is_dictated(passage: Passage, run: Run) -> bool:
    return len(run.indexes) >= 3 or (len(run.indexes) == 2 and passage.is_spoken(run.indexes[0]))


def country_digits(passage: Passage, run: Run) -> int:
    """How many of its first digits only say which country it is in."""
    first = run.indexes[0]
    marked = "+" in passage[first].gap or passage.words.signs.get(passage[first - 1].text) == "+"
    zeros = 2 * run.digits.startswith("00")
    if len(run.digits) < 10 or not (marked or zeros):
        return int(len(run.digits) == 11 and run.digits[0] == "1")
    return zeros + len(country_code(run.digits[zeros:]))


def is_same_number(one: str, other: str) -> bool:
    """With or without a country code."""
    short, long = sorted((one.lstrip("0"), other.lstrip("0")), key=len)
    return short == long or (len(short) >= LONG and long.endswith(short))
