"""The geometry of the charts. The templates draw it as SVG."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from earwitness.core.listening import Lane
from earwitness.core.timeline import Span, touching

_BINS = 40
_BIN_WIDTHS_MS = (50, 100, 200, 250, 500)


@dataclass(frozen=True)
class Bar:
    start_ms: int
    end_ms: int | None
    """None for the last bar, which takes all that is longer."""
    count: int


@dataclass(frozen=True)
class Histogram:
    bars: list[Bar]
    axis_ms: int
    ticks_ms: list[int]
    top: int
    marks: dict[str, float]


def histogram(values_ms: Sequence[float], marks: Mapping[str, float]) -> Histogram:
    """One very long gap must not squeeze the rest into a corner, so the tail shares a bar."""
    reach = sorted(values_ms)[len(values_ms) * 99 // 100]
    width = next((each for each in _BIN_WIDTHS_MS if each * _BINS > reach), _BIN_WIDTHS_MS[-1])
    bins = min(_BINS, max(20, ceil(max(values_ms) / width) + 1))
    counts = Counter(min(bins, max(0, int(value // width))) for value in values_ms)
    bars = [
        Bar(at * width, (at + 1) * width if at < bins else None, counts[at])
        for at in range(bins + 1)
    ]
    tick = {50: 250, 100: 500, 200: 1000, 250: 1000, 500: 2000}[width]
    shown = {label: value for label, value in marks.items() if value < bins * width}
    top = 2 * ceil(max(counts.values()) / 2)
    return Histogram(bars, (bins + 1) * width, list(range(0, bins * width + 1, tick)), top, shown)


def waveform(lane: Lane, duration_ms: int) -> tuple[str, str]:
    """Two SVG paths of vertical strokes about y = 0: the speech, and all other sound."""
    paths: dict[bool, list[str]] = {True: [], False: []}
    slices = len(lane.loudness)
    for at, digit in enumerate(lane.loudness):
        if height := int(digit, 36):
            moment = Span(at * duration_ms // slices, (at + 1) * duration_ms // slices + 1)
            paths[bool(touching(lane.speech, moment))].append(f"M{at}-{height}V{height}")
    return "".join(paths[True]), "".join(paths[False])


def time_ticks(duration_ms: int) -> list[int]:
    steps_s = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
    step_ms = 1000 * next((step for step in steps_s if duration_ms / (step * 1000) <= 10), 7200)
    return list(range(0, max(1, duration_ms * 97 // 100), step_ms))
