"""Stretches of a call on its integer-millisecond clock, and their algebra."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, order=True, slots=True)
class Span:
    """From `start_ms` up to, and not including, `end_ms`."""

    start_ms: int
    end_ms: int

    def __post_init__(self) -> None:
        if self.end_ms < self.start_ms:
            raise ValueError(f"ends at {self.end_ms} ms, before its start at {self.start_ms} ms")

    @property
    def duration_ms(self) -> int:
        return self.end_ms - self.start_ms

    def shared_ms(self, other: Span) -> int:
        return max(0, min(self.end_ms, other.end_ms) - max(self.start_ms, other.start_ms))

    def shifted(self, by_ms: int) -> Span:
        return Span(self.start_ms + by_ms, self.end_ms + by_ms)

    def padded(self, by_ms: int) -> Span:
        """Wider at both ends, though never before the start of the call."""
        return Span(max(0, self.start_ms - by_ms), max(0, self.end_ms + by_ms))


Timeline = tuple[Span, ...]
"""Spans in order, none empty, and no two touching. `merge` makes one."""


def merge(spans: Iterable[Span], bridge_ms: int = 0) -> Timeline:
    """The union of `spans`, with pauses of up to `bridge_ms` filled in."""
    merged: list[Span] = []
    for span in sorted(span for span in spans if span.duration_ms):
        if merged and span.start_ms - merged[-1].end_ms <= bridge_ms:
            merged[-1] = Span(merged[-1].start_ms, max(merged[-1].end_ms, span.end_ms))
        else:
            merged.append(span)
    return tuple(merged)


def touching(timeline: Sequence[Span], span: Span) -> Timeline:
    """The whole spans of `timeline` that share some time with `span`."""
    first = last = bisect_right(timeline, span.start_ms, key=lambda each: each.end_ms)
    while last < len(timeline) and timeline[last].start_ms < span.end_ms:
        last += 1
    return tuple(timeline[first:last])


def intersect(a: Sequence[Span], b: Sequence[Span]) -> Timeline:
    return tuple(
        Span(max(one.start_ms, other.start_ms), min(one.end_ms, other.end_ms))
        for one in a
        for other in touching(b, one)
    )


def gaps(timeline: Sequence[Span], within: Span) -> Timeline:
    """The parts of `within` that `timeline` leaves uncovered."""
    covered = touching(timeline, within)
    starts = [within.start_ms, *(span.end_ms for span in covered)]
    ends = [*(span.start_ms for span in covered), within.end_ms]
    return tuple(Span(start, end) for start, end in zip(starts, ends, strict=True) if start < end)


def subtract(a: Sequence[Span], b: Sequence[Span]) -> Timeline:
    return tuple(gap for span in a for gap in gaps(b, span))


def extent(spans: Sequence[Span]) -> Span:
    return Span(min(span.start_ms for span in spans), max(span.end_ms for span in spans))


def total_ms(spans: Iterable[Span]) -> int:
    return sum(span.duration_ms for span in spans)


def clock(ms: int) -> str:
    """A moment as people read it off a player: `1:07.3`."""
    minutes, tenths = divmod(max(0, ms) // 100, 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def seconds(ms: float) -> str:
    return f"{ms / 1000:.1f} s"
