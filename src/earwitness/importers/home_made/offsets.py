"""The times of turns, in any unit, as milliseconds from the start of the call."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from earwitness.core.errors import InputError
from earwitness.importers.home_made.moments import moment
from earwitness.tables import cells
from earwitness.tables.table import Column, Table

_PLAIN = re.compile(r"\d+(\.\d+)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?) ?([ap]m)?", re.IGNORECASE)
_DATED = re.compile(r"\d[/.-]\d+[/.-]\d+[ T,]|[a-z]{3}.*:", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "msec": 0.001} | dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0)
_SLOWEST_S, _FASTEST_MS = 15, 40  # for a word, pauses included
_LATEST_GREETING_S = 600


class Times(NamedTuple):
    ms: list[int | None]
    started_at: datetime | None
    """If the times themselves show it."""


def offsets(
    texts: Sequence[str],
    unit: str | None,
    words: int,
    started_at: datetime | None,
    delimiter: str,
    dayfirst: bool | None,
) -> Times:
    """`words` is how many were said from the first time to the last. Raises `ValueError`."""
    given = [text for text in texts if not cells.is_blank(text)]
    if not given:
        return Times([None] * len(texts), None)
    absolute, began = False, None
    if all(map(_CLOCK.fullmatch, given)):
        seconds, began_s = _on_a_clock(given, words, started_at)
        if started_at and began_s is not None:
            midnight = started_at.replace(hour=0, minute=0, second=0, microsecond=0)
            if started_at == midnight:  # its heading has only the date
                began = midnight + timedelta(seconds=began_s)
    elif _DATED.search(given[0]):
        seconds, absolute = (
            [
                moment(text, _order(text, started_at) if dayfirst is None else dayfirst).timestamp()
                for text in given
            ],
            True,
        )
    else:
        values, unit = _numbers(given, unit, delimiter)
        absolute = min(values) > 1e9
        scale = (
            1000 ** -((len(str(int(min(values)))) - 10) // 3)
            if absolute
            else _scale(values, unit, words)
        )
        seconds = [each * scale for each in values]
    zero = 0.0
    if absolute:
        stated = started_at.timestamp() if started_at else 0
        zero = stated if 0 <= min(seconds) - stated < _LATEST_GREETING_S else min(seconds)
    if not 0 <= min(seconds) - zero <= max(seconds) - zero <= 86_400:
        raise ValueError(f"its times, such as {given[-1][:40]!r}, do not fit within one day")
    found = iter(round((each - zero) * 1000) for each in seconds)
    return Times(
        [None if cells.is_blank(text) else next(found) for text in texts],
        datetime.fromtimestamp(zero, UTC) if absolute else began,
    )


def _order(text: str, started_at: datetime | None) -> bool | None:
    return text.lstrip("0").startswith(str(started_at.day)) if started_at else None


def _on_a_clock(
    given: list[str], words: int, started_at: datetime | None
) -> tuple[list[float], float | None]:
    """From the start of the call, and when in the day that was, if they are times of day."""
    parts = [found.groups() for text in given if (found := _CLOCK.fullmatch(text))]
    seconds = [
        (int(h or 0) % 12 + 12 * (half.lower() == "pm") if half else int(h or 0)) * 3600.0
        + int(m) * 60
        + float(s.replace(",", "."))
        for h, m, s, half in parts
    ]
    whole_minutes = all(h and each % 60 == 0 for (h, *_), each in zip(parts, seconds, strict=True))
    too_slow = whole_minutes and max(seconds) - min(seconds) > _SLOWEST_S / 3 * words > 0
    if too_slow or any(half and not h for h, _, _, half in parts):
        raise ValueError(
            f"{given[-1]!r} has no seconds, as when a spreadsheet takes 0:04 for four minutes; "
            "write the times in seconds"
        )
    first = seconds[0] if max(seconds) - min(seconds) > 43_200 else min(seconds)
    stated = (
        started_at.hour * 3600 + started_at.minute * 60 + started_at.second if started_at else 0
    )
    follows = bool(parts[0][0] and stated) and 0 <= first - stated < _LATEST_GREETING_S
    if follows or first > _LATEST_GREETING_S:
        zero = stated if follows else first
        return [(each - zero) % 86_400 for each in seconds], zero
    return seconds, None


def _numbers(given: list[str], unit: str | None, delimiter: str) -> tuple[list[float], str | None]:
    if delimiter in {"", ","} and all(map(_PLAIN.fullmatch, given)) and max(map(len, given)) < 40:
        return list(map(float, given)), unit
    rows = np.arange(len(given))
    column = Column("a time", rows, given, delimiter not in {"", ","})
    try:
        found = cells.numbers(Table("", {}, rows, delimiter), column)
    except InputError as error:
        problem = (
            str(error).partition(": ")[2].replace("a number, pass or fail,", "seconds or 1:07.3,")
        )
        raise ValueError(problem) from None
    if np.isnan(found.values).any() or found.unit not in {"", *_SECONDS}:
        raise ValueError(f"cannot read times such as {given[-1][:40]!r}; write seconds, or 1:07.3")
    return found.values.tolist(), found.unit or unit


def _scale(values: list[float], unit: str | None, words: int) -> float:
    """Seconds and milliseconds are so far apart that the pace of speech tells which is meant."""
    if unit:
        return _SECONDS[unit]
    pace = ((max(values) - min(values)) or max(values)) / max(1, words)
    if pace <= _SLOWEST_S:
        return 1.0
    if pace >= _FASTEST_MS and max(values) >= 300 and not any(each % 1 for each in values):
        return 0.001
    raise ValueError("its times may be seconds or milliseconds; call them start_s or start_ms")
