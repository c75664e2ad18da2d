"""The times, dates and amounts in some tokens."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from earwitness.text.tokens import END, Tokens, at, decimal, phrase_at
from earwitness.text.tokens import tokens as tokenised
from earwitness.text.vocabularies import Vocabulary


class Time(NamedTuple):
    hour: int
    minute: int
    sure: bool
    """Whether the half of the day is known. The hour is then on the 24-hour clock."""
    start: int
    end: int

    def fits(self, other: Time) -> bool:
        clock = 24 if self.sure and other.sure else 12
        return self.minute == other.minute and (self.hour - other.hour) % clock == 0

    def __str__(self) -> str:
        return f"{self.hour:{'02' if self.sure else ''}}:{self.minute:02}"


@lru_cache(512)
def times(text: str, words: Vocabulary) -> Sequence[Time]:
    tokens, found = tokenised(text, words), list[Time]()
    for index in _starts(tokens, _openers(words)[0]):
        if not (found and index < found[-1].end) and (time := _time(tokens, index, words)):
            found.append(time)
    return found


@cache
def _openers(words: Vocabulary) -> tuple[frozenset[str], frozenset[str]]:
    """The words other than numbers that can begin a time, and a day."""
    ones = words.ones if words.joins_tens else ()
    return (
        frozenset([*words.named_times, *words.minutes, *ones]),
        frozenset([*words.weekdays, *words.months, *words.relative_days]),
    )


def _starts(tokens: Tokens, openers: frozenset[str]) -> list[int]:
    return [i for i, token in enumerate(tokens) if token.text in openers or token.text[0].isdigit()]


def _minutes(tokens: Tokens, index: int, words: Vocabulary) -> int | None:
    token = at(tokens, index)
    value = words.minutes.get(token.text, token.whole)
    return value if value is not None and value < 60 else None


def _clock(tokens: Tokens, index: int, words: Vocabulary) -> tuple[int, int, int, bool] | None:
    """The hour, the minutes after or before it, where they end, and whether they need a cue."""
    token, second, third = (at(tokens, index + n) for n in range(3))
    if (minutes := _minutes(tokens, index, words)) and (minutes % 5 == 0):
        for sign, links in ((1, words.past), (-1, words.to)):
            link = phrase_at(tokens, index + 1, links)
            hour = at(tokens, index + 1 + link)
            number = words.named_times.get(hour.text, hour.whole)
            # "From 5 to 6" is two times.
            ranged = sign < 0 and token.is_number and at(tokens, index - 1).text == "from"
            if link and number is not None and number <= 12 and not ranged:
                return number, sign * minutes, index + 2 + link, sign < 0 and token.is_number
        if token.text == "half" and second.whole and second.whole <= 12:
            return second.whole, 30, index + 2, False
    if written := re.fullmatch(r"(\d\d?)([:.])(\d\d)(?::\d\d(?:\.\d+)?)?", token.text):
        return int(written[1]), int(written[3]), index + 1, False
    hour_of = 1 if token.text in words.ones and words.joins_tens else token.whole
    if hour_of is None or len(token.text) > 4:
        return None
    if len(token.text) > 2 and token.is_number:
        return hour_of // 100, hour_of % 100, index + 1, False
    for sign, links in ((1, words.after_hour), (-1, words.before_hour)):
        if second.text in links and (minutes := _minutes(tokens, index + 2, words)):
            return hour_of, sign * minutes, index + 3, third.is_number
    if second.whole is not None and second.runs_on and not second.ordinal:
        if len(second.text) == 2:
            return hour_of, second.whole, index + 2, False
        if len(second.text) == len(third.text) == 1 and third.is_number and third.runs_on:
            return hour_of, int(second.text + third.text), index + 3, False
    return None if token.ordinal else (hour_of, 0, index + 1, True)


def _time(tokens: Tokens, index: int, words: Vocabulary) -> Time | None:
    token, before = tokens[index], at(tokens, index - 1)
    if token.text in words.named_times:
        return Time(words.named_times[token.text], 0, True, index, index + 1)
    in_stamp = ":" in token.text and before.text == "t"
    glued = (not token.gap and index and not in_stamp) or before.text in words.currency_names
    if glued or (clock := _clock(tokens, index, words)) is None:
        return None
    hour, minutes, end, needs_cue = clock
    if hour > 24 or minutes > 59:
        return None
    marked = phrase_at(tokens, end, words.on_the_hour)
    end += marked
    late, early = phrase_at(tokens, end, words.afternoon), phrase_at(tokens, end, words.morning)
    after = at(tokens, end)
    if not (marked or late or early):
        cued = before.text in words.time_cues or len(tokens) == end - index
        counted = after.text in words.currencies or after.text in words.months
        joined = after.is_number and after.gap in {"-", "/"} and ":" not in token.text
        if (
            (needs_cue and not cued)
            or counted
            or joined
            or (not after.gap and ":" not in token.text)
        ):
            return None
    if (late or early) and hour <= 12:
        at_night = hour == 12 and late and at(tokens, end + late - 1).text in {"night", "noche"}
        hour = hour % 12 + (12 if late and not at_night else 0)
    sure = bool(late or early or hour > 12 or token.text[0] == "0")
    hour, minutes = divmod((hour * 60 + minutes) % 1440, 60)
    return Time(hour, minutes, sure, index, end + late + early)


class Day(NamedTuple):
    """Any part may be unsaid."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    start: int = 0
    end: int = 0

    def on_or_after(self, today: date) -> date | None:
        """The first day from today that has all that was said."""
        if self.year and self.month and self.day:
            with suppress(ValueError):
                return date(self.year, self.month, self.day)
            return None
        days = (today + timedelta(ahead) for ahead in range(366))
        if self.day is None:
            return next((each for each in days if each.weekday() == self.weekday), None)
        return next((d for d in days if d.day == self.day and self.month in {None, d.month}), None)

    def __str__(self) -> str:
        if self.day is None:
            return "another weekday"
        return (
            "-".join(f"{part:02}" for part in self[:3] if part) if self.month else f"day {self.day}"
        )


@lru_cache(512)
def days(said: str, words: Vocabulary, today: date | None = None) -> Sequence[Day]:
    """A date such as `3/4` in a language that writes it either way is left out."""
    tokens, found = tokenised(said, words), list[Day]()
    for index in _starts(tokens, _openers(words)[1]):
        if found and index < found[-1].end:
            continue
        text = tokens[index].text
        weekday = words.weekdays.get(text)
        begins = index
        if weekday is not None:
            begins += 1 + (at(tokens, index + 1).text in {"the", "el"})
        day = _day(tokens, begins, words, after_weekday=weekday is not None)
        if weekday is not None and at(tokens, index + 1).gap.strip() not in {"", ",", "("}:
            day = None
        if day:
            day = day._replace(weekday=weekday, start=index)
        elif weekday is not None:
            day = Day(weekday=weekday, start=index, end=index + 1)
        elif text in words.relative_days and today and at(tokens, index - 1).text != "la":
            then = today + timedelta(words.relative_days[text])
            day = Day(then.year, then.month, then.day, None, index, index + 1)
        if day:
            found.append(day)
    return found


def is_surely(day: Day, tokens: Tokens, words: Vocabulary) -> bool:
    """As "the second" is a date, and "the second slot" is not."""
    after = at(tokens, day.end)
    if day.month or (day.day or 4) > 3 or not after.runs_on:
        return True
    return after.text in (*words.small_words, *words.negations, *words.time_cues)


def _day(tokens: Tokens, index: int, words: Vocabulary, *, after_weekday: bool) -> Day | None:
    first = at(tokens, index)
    if not first.is_number and first.text not in words.months:
        return None
    second, third = at(tokens, index + 1), at(tokens, index + 2)
    month, day, end = None, None, index + 1
    if first.text in words.months:
        end += second.text in words.small_words and third.ordinal
        month, day, end = words.months[first.text], at(tokens, end).whole, end + 1
    elif parts := _in_figures(tokens, index):
        return _ordered(parts[0], words, index, parts[1])
    else:
        end += second.text in {"of", "de"}
        month, day = words.months.get(at(tokens, end).text), first.whole
        end += month is not None
        article = at(tokens, index - 1).text in {"the", "el", "dia"} or after_weekday
        if month is None and not (article and (first.ordinal or words.joins_tens)):
            return None
        if month is None:
            end = index + 1
    if not day or day > 31:
        return None
    linked = end + (at(tokens, end).text in {"of", "de", "del"})
    century, rest = at(tokens, linked), at(tokens, linked + 1)
    year = None
    if month and len(century.text) == 4 and 1900 <= (century.whole or 0) <= 2100:
        year, end = century.whole, linked + 1
    elif month and century.text in {"19", "20"} and rest.runs_on:
        digits = rest.text + (at(tokens, linked + 2).text if rest.text == "0" else "")
        if len(digits) == 2 and digits.isdecimal():
            year, end = int(century.text + digits), linked + 2 + (rest.text == "0")
    return Day(year, month, day, None, index, end)


def _in_figures(tokens: Tokens, index: int) -> tuple[list[str], int] | None:
    parts = tokens[index].text.split(".")
    if len(parts) == 3:
        return parts, index + 1
    parts, mark = [tokens[index].text], at(tokens, index + 1).gap
    while mark in {"/", "-"} and (token := at(tokens, index + len(parts))).gap == mark:
        parts.append(token.text)
    fits = len(parts) == 3 or (len(parts) == 2 and mark == "/")
    return (parts, index + len(parts)) if fits else None


def _ordered(parts: list[str], words: Vocabulary, start: int, end: int) -> Day | None:
    if not all(part.isdecimal() and len(part) <= 4 for part in parts):
        return None
    a, b, *rest = map(int, parts)
    if len(parts[0]) == 4 and rest:
        year, month, day = a, b, rest[0]
    elif words.day_first is None and a != b and max(a, b) <= 12:
        return None
    else:
        day, month = (a, b) if a > 12 or (words.day_first and b <= 12) else (b, a)
        year = rest[0] if rest else 0
        year += 0 if not rest or year > 99 else 2000 if year < 40 else 1900
    fits = 1 <= month <= 12 and 1 <= day <= 31
    return Day(year or None, month, day, None, start, end) if fits else None


class Amount(NamedTuple):
    value: Decimal
    currency: str | None
    start: int
    end: int

    def __str__(self) -> str:
        sign = self.currency or ""
        return f"{sign}{self.value:f}" if sign in "$€£" else f"{self.value:f} {sign}"


@lru_cache(512)
def amounts(text: str, words: Vocabulary) -> Sequence[Amount]:
    """Each number that is not plainly part of a time, a date or a code, in each of its readings."""
    tokens = tokenised(text, words)
    if not (numbers := _starts(tokens, frozenset())):
        return ()
    taken = {i for each in days(text, words) for i in range(each.start, each.end)}
    for time in times(text, words):
        if not tokens[time.end - 1].is_number or ":" in tokens[time.start].text:
            taken.update(range(time.start, time.end))
    found: list[Amount] = []
    for index in numbers:
        if index not in taken and not (found and index < found[-1].end):
            found += _amount(tokens, index, words)
    return found


def _amount(tokens: Tokens, index: int, words: Vocabulary) -> Iterator[Amount]:
    token, before, after = tokens[index], at(tokens, index - 1), at(tokens, index + 1)
    value, end = decimal(token.text, words), index + 1
    glued = (not token.gap and before.text.isalpha()) or (
        not after.gap
        and after.text.isalpha()
        and after.text not in (*words.currencies, *words.multiples)
    )
    if value is None or token.ordinal or glued:
        return
    first = index - (before.text in words.currency_names)
    dashed = tokens[first].gap.endswith(("-", "\u2212")) and (
        first == 0 or " " in tokens[first].gap
    )
    if dashed or at(tokens, first - 1).text in words.below_zero:
        value = -value
    if after.text in words.percent:
        yield Amount(value, "%", index, end + 1)
        return
    if after.runs_on and after.text in words.multiples:
        value, end, after = value * words.multiples[after.text], end + 1, END
    values = [value]
    currency = before.text if before.text in words.currency_names and token.runs_on else None
    if not currency and after.runs_on and len(after.text) == 2 and after.whole and token.whole:
        # "Twelve fifty" is either 12.50 or 1,250, and is not 12.
        values, end = [value * 100 + after.whole, value + Decimal(after.whole) / 100], end + 1
    unit = at(tokens, end)
    trailing = unit.text in words.currency_names and not at(tokens, end + 1).is_number
    if unit.text in words.currencies or trailing:
        currency, end = words.currencies.get(unit.text, unit.text), end + 1
    elif unit.text in words.cents:
        values, end = [value / 100], end + 1
    linked = end + (at(tokens, end).text in (words.conjunction, *words.after_hour))
    cents, named = at(tokens, linked), at(tokens, linked + 1).text in words.cents
    implied = currency and at(tokens, end).runs_on and not at(tokens, linked + 1).runs_on
    if cents.whole and cents.whole < 100 and (named or implied):
        values, end = [values[0] + Decimal(cents.whole) / 100], linked + 1 + named
    for each in values:
        yield Amount(each, currency, index, end)
