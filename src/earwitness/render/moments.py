"""The findings of a call, as moments to listen to."""

from collections.abc import Mapping
from dataclasses import dataclass

from earwitness.core.call import Call
from earwitness.core.score import Finding, Score
from earwitness.core.timeline import Span
from earwitness.core.transcript import Utterance

_LEAD_MS = 2000
_LONGEST_MS = 30_000


@dataclass(frozen=True)
class Moment:
    call: Call
    scorer: str
    finding: Finding

    @property
    def order(self) -> tuple[float, int]:
        span = self.finding.span
        return span.start_ms if span else float("inf"), self.finding.turn or 0

    @property
    def window(self) -> Span | None:
        """What to play: the finding, and enough on each side to follow it."""
        if self.finding.span is None or self.call.listening is None:
            return None
        padded = self.finding.span.padded(_LEAD_MS)
        end_ms = min(padded.end_ms, padded.start_ms + _LONGEST_MS, self.call.listening.duration_ms)
        return Span(min(padded.start_ms, end_ms), end_ms)

    @property
    def context(self) -> Utterance | None:
        """What the caller had last begun to say."""
        if (said := self.call.said) is None:
            return None
        if self.finding.span is None:
            earlier = (u for u in reversed(said.by("caller")) if u.turn < (self.finding.turn or 0))
            return next(earlier, None)
        at = self.finding.span.start_ms + 100
        before = [u for u in said.by("caller") if u.span and u.span.start_ms <= at]
        return before[-1] if before and (before[-1].end_ms or 0) > at - _LEAD_MS else None


def moments(call: Call, scores: Mapping[str, Score]) -> list[Moment]:
    """Worst first. One silence that is both a slow reply and dead air is listed once."""
    found = [
        Moment(call, name, finding) for name, score in scores.items() for finding in score.findings
    ]
    found.sort(key=lambda moment: -moment.finding.severity)
    taken = {each.finding.span for each in found if each.scorer != "dead_air"}
    return [each for each in found if each.scorer != "dead_air" or each.finding.span not in taken]
