"""The overview's figures, and the geometry of its trend."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from math import ceil, floor, log10
from typing import Literal, NamedTuple

from earwitness.core.units import Unit
from earwitness.stats.estimate import Estimate
from earwitness.verdicts.calibration import Standing

_DAY_MS = 86_400_000
_PERIODS = {1: "day", 7: "week", 28: "four weeks", 91: "quarter", 364: "year"}


@dataclass(frozen=True)
class Measure:
    name: str
    topic: str
    description: str
    unit: Unit
    counts: dict[str, int]
    """Calls by status, those that are `unscored`, and those of the ok that `failed`."""
    estimates: dict[str, Estimate]
    form: Literal["verdict", "count", "label", "number"]
    standing: Standing | None = None
    """If it rests on a judge."""
    raw: Estimate | None = None
    corrected: Estimate | None = None
    """The pass rate of the calls that a round sampled, before and after its labels."""


@dataclass(frozen=True)
class Slice:
    value: str | None
    calls: int
    estimate: Estimate | None
    counts: dict[str, int]


@dataclass(frozen=True)
class Failures:
    intent: str | None
    calls: int
    share: Estimate
    scorers: dict[str, int]


class Point(NamedTuple):
    start_ms: int
    end_ms: int
    estimate: Estimate


class Series(NamedTuple):
    value: str | None
    points: list[Point]


def moment(at_ms: int) -> datetime:
    return datetime.fromtimestamp(min(max(at_ms / 1000, -62e9), 253e9), UTC)


@dataclass(frozen=True)
class Trend:
    scorer: str
    label: str
    unit: Unit
    undated: int
    edges_ms: list[int]
    lines: list[Series]

    @property
    def period(self) -> str:
        length_ms = self.edges_ms[1] - self.edges_ms[0]
        hours = length_ms // 3_600_000
        return _PERIODS.get(hours // 24) or (
            "hour" if hours == 1 else f"{hours} hours" if hours < 24 else "decade"
        )

    @cached_property
    def ticks(self) -> list[float]:
        """Round values that span the estimates and their intervals."""
        found = [point.estimate for line in self.lines for point in line.points]
        values = [
            v for each in found for v in (each.low, each.estimate, each.high) if v is not None
        ]
        low, high = min(values, default=0), max(values, default=1)
        rough = (high - low) / 4 or abs(high) / 4 or 0.25
        power = 10 ** floor(log10(rough))
        step = power * next(each for each in (1, 2, 5, 10) if each * power >= rough)
        first, last = floor(low / step + 1e-9), ceil(high / step - 1e-9)
        return [step * at for at in range(first - (first == last), last + 1)]

    def up(self, value: float | None, open_end: float) -> float:
        """From 0 to 100."""
        low, high = self.ticks[0], self.ticks[-1]
        return open_end if value is None else round(100 * (value - low) / (high - low), 2)

    def across(self, point: Point, line: int = 0) -> float:
        """Lines stand a little apart, so that their intervals do not hide each other."""
        share = 0.5 + 0.16 * (line - (len(self.lines) - 1) / 2)
        at_ms = point.start_ms + share * (point.end_ms - point.start_ms)
        return round(100 * (at_ms - self.edges_ms[0]) / (self.edges_ms[-1] - self.edges_ms[0]), 2)

    def when(self, at_ms: int) -> str:
        length_ms, at = self.edges_ms[1] - self.edges_ms[0], moment(at_ms)
        return f"{at.day} {at:%b}" + (
            f" {at:%H:%M}" if length_ms < _DAY_MS else f" {at:%Y}" * (length_ms > 7 * _DAY_MS)
        )

    @property
    def dates(self) -> list[tuple[float, str]]:
        starts, count = self.edges_ms[:-1], len(self.edges_ms) - 1
        return [
            (round(100 * (at + 0.5) / count, 2), self.when(starts[at]))
            for at in range(0, count, ceil(count / 6))
        ]


@dataclass(frozen=True)
class Overview:
    kind: str
    kinds: dict[str, int]
    """How many calls each kind of caller has. They are never pooled."""
    calls: int
    measures: dict[str, Measure]
    dimensions: list[str]
    failures: list[Failures]
    intent: str | None
    """The dimension that says what callers wanted."""
    trend: Trend | None = None
    slices: list[Slice] = field(default_factory=list)


def kind_name(kind: str) -> str:
    if "," not in kind:
        return {"production": "Real callers", "replay": "Replays"}.get(kind, "Simulated callers")
    mood, _, digest = kind.partition(", ")[2].partition(" caller ")
    return f"{mood.capitalize()} callers {digest[:6]}".strip()


def dimension_name(name: str) -> str:
    own = name.partition(":")[2] or name.replace("agent_version", "version").replace("_", " ")
    return own + " (field)" * name.startswith("field:")
