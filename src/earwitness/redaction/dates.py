"""The dates in a passage, and writing another in a date's place, in the same way."""

import random
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from earwitness.redaction.passage import Edit, Passage, in_case_of
from earwitness.text import quantities, saying

type Birth = tuple[int | None, int, int]


class Dated(NamedTuple):
    year: int | None
    month: int
    day: int
    start: int
    end: int

    @property
    def birth(self) -> Birth:
        """One key, whether or not its century is said, and whichever of `3/4` is the month."""
        month, day = sorted((self.month, self.day)) if self.day <= 12 else (self.month, self.day)
        return None if self.year is None else self.year % 100, month, day


def dates(passage: Passage) -> list[Dated]:
    found = []
    for day in quantities.days(passage.plain, passage.words):
        if day.month is None or day.day is None or not 1900 <= (day.year or 1900) <= 2100:
            continue
        start, end, year = day.start, day.end, day.year
        while not (passage[start].is_number or passage[start].text in passage.words.months):
            start += 1
        if _is_part_of_a_number(passage, start, end):
            continue
        after, unit = passage[end], passage[end + 1]
        is_year = len(after.text) == 2 and (after.whole or 0) > 31 and not after.gap.strip(" ,'")
        if (
            year is None
            and is_year
            and (not unit.runs_on or unit.text in passage.language.not_names)
        ):
            year, end = 1900 + int(after.text), end + 1
        found.append(Dated(year, day.month, day.day, start, end))
    return found


def _is_part_of_a_number(passage: Passage, start: int, end: int) -> bool:
    """As `5-5-5` is, and the `12-10-20` of `087 12-10-20`."""
    groups = re.findall(r"\d+|[a-z]+", " ".join(each.text for each in passage.tokens[start:end]))
    if not all(each.isdecimal() and len(each) < 4 for each in groups):
        return False
    beside = (passage[start - 1], passage[start]), (passage[end], passage[end])
    return (len(groups) == 3 and len(groups[2]) == 1) or any(
        n.text.isdecimal() and gap.runs_on for n, gap in beside
    )


class Calendar:
    """Each year, month and day has its own stand-in, so a date that was half right still is."""

    def __init__(self, seed: str) -> None:
        chance = random.Random(seed)
        self._shift = chance.choice([-3, -2, -1, 1, 2, 3])
        self._parts: dict[int, int] = {}
        for values in (list(range(1, 10)), list(range(10, 13))):
            chance.shuffle(values)
            self._parts |= dict(zip(values, values[1:] + values[:1], strict=True))
        self._late_days = chance.sample(range(13, 29), 16)

    def part(self, value: int) -> int:
        if value not in self._parts:
            free = [
                day for day in self._late_days if day != value and day not in self._parts.values()
            ]
            self._parts[value] = (free or [13 if value != 13 else 14])[0]
        return self._parts[value]

    def year(self, value: int) -> int:
        """It stays on its side of 1900, of 2000 and of 1940, where two digits change century."""
        low, high = next(each for each in ((0, 39), (40, 99)) if value % 100 <= each[1])
        return value - value % 100 + low + (value % 100 - low + self._shift) % (high - low + 1)

    def spellings(self, date: Dated) -> Iterator[tuple[str, str]]:
        """As bare digits, such as 122959, each with those of its stand-in."""
        if date.year is None:
            return
        both = (
            (date.year, date.month, date.day),
            (self.year(date.year), self.part(date.month), self.part(date.day)),
        )
        for order, cut, pad_month, pad_day in product(
            ("120", "210", "012"), (0, 2), (1, 2), (1, 2)
        ):
            real, fake = (
                "".join(
                    (str(y)[cut:], str(m).zfill(pad_month), str(d).zfill(pad_day))[int(i)]
                    for i in order
                )
                for y, m, d in both
            )
            yield real, fake

    def edits(self, passage: Passage, date: Dated) -> Iterator[Edit]:
        words, indexes = passage.words, range(date.start, date.end)
        month = next((i for i in indexes if passage[i].text in words.months), None)
        if month is None:
            start, end = passage.places[date.start][0], passage.places[date.end - 1][1]
            for number, group in enumerate(
                re.finditer(r"\d+", written := passage.plain[start:end])
            ):
                is_year = len(group[0]) == 4 or (number == 2 and not written[:4].isdecimal())
                value = self.year(int(group[0])) if is_year else self.part(int(group[0]))
                yield Edit(
                    start + group.start(), start + group.end(), str(value).zfill(len(group[0]))
                )
            return
        day, *year = (i for i in indexes if passage[i].is_number)
        name, value = saying.month_name(self.part(date.month), words), self.part(date.day)
        short = len(passage[month].text) < len(saying.month_name(date.month, words))
        yield Edit(
            *passage.places[month], in_case_of(passage.written(month), name[:3] if short else name)
        )
        if passage.is_spoken(day):
            said = saying.in_words(value, words, ordinal=passage[day].ordinal)
        else:
            ending = {1: "st", 2: "nd", 3: "rd"}.get(value % 10 * (value // 10 != 1), "th")
            said = str(value).zfill(len(passage[day].text)) + ending * (
                passage[day].ordinal and words.language == "en"
            )
        yield Edit(*passage.places[day], _cased(passage.written(day), said))
        if year and date.year:
            new, whole = self.year(date.year), sum(len(passage[i].text) for i in year) > 2
            said = str(new)[0 if whole else 2 :]
            if passage.is_spoken(year[0]):
                said = (
                    saying.year_in_words(new, words) if whole else saying.in_words(new % 100, words)
                )
            yield Edit(
                passage.places[year[0]][0],
                passage.places[year[-1]][1],
                _cased(passage.written(year[0]), said),
            )


def _cased(model: str, text: str) -> str:
    return text.upper() if model.isupper() else text
