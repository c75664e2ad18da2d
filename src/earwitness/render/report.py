"""The offline report: one HTML file with its styles, script and audio inside."""

import base64
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from earwitness.core.call import Call
from earwitness.core.score import Score
from earwitness.core.timeline import Span
from earwitness.core.transcript import Transcript
from earwitness.core.units import Unit
from earwitness.render import charts
from earwitness.render.moments import Moment
from earwitness.render.pages import templates
from earwitness.scorers.repetition import RepeatedLine
from earwitness.stats.percentiles import calls_to_bound
from earwitness.stats.summary import PERCENTILES, Group

WORST_SHOWN = 100


@dataclass(frozen=True)
class Clip:
    span: Span
    mp3: bytes

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.mp3).decode()


@dataclass
class Entry:
    """One call, as the report shows it."""

    call: Call
    scores: Mapping[str, Score]
    moments: list[Moment]
    clips: list[Clip] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """The stored recording, relative to the report, for whatever no clip covers."""
    audio_lost: bool = False

    @property
    def severity(self) -> float:
        return self.moments[0].finding.severity if self.moments else 0

    @property
    def gaps_ms(self) -> list[float]:
        score = self.scores.get("reply_gap")
        return [each.value for each in score.observations] if score else []

    @property
    def left_out(self) -> Score | None:
        """Why it adds nothing to the reply gaps, if it adds nothing."""
        score = self.scores.get("reply_gap")
        return score if score and score.status != "ok" and self.call.recording else None

    @property
    def transcripts(self) -> list[Transcript]:
        return [each for each in (self.call.heard, self.call.aligned or self.call.supplied) if each]


def _distribution(group: Group, entries: Sequence[Entry]) -> charts.Histogram | None:
    gaps = [
        gap for entry in entries if entry.call.caller_kind == group.kind for gap in entry.gaps_ms
    ]
    if not gaps:
        return None
    estimates = group.summaries["reply_gap"].estimates
    return charts.histogram(gaps, {label: estimates[label].estimate for label in ("p50", "p95")})


def report_html(
    entries: Sequence[Entry],
    groups: Sequence[Group],
    worst: Sequence[Moment],
    repeated: Sequence[RepeatedLine],
    units: Mapping[str, Unit],
    topics: Mapping[str, str],
    notes: Sequence[str],
    absent: Sequence[str],
) -> Iterator[str]:
    ordered = sorted(entries, key=lambda entry: -entry.severity)
    return (
        templates()
        .get_template("report.html")
        .generate(
            entries=ordered,
            groups=[(group, _distribution(group, entries)) for group in groups],
            worst=worst[:WORST_SHOWN],
            findings=len(worst),
            left_out=[entry for entry in ordered if entry.left_out],
            agents=Counter(
                " ".join(filter(None, [e.call.agent, e.call.agent_version]))
                for e in entries
                if e.call.agent
            ),
            audio_ms=sum(
                entry.call.listening.duration_ms for entry in entries if entry.call.listening
            ),
            needed={label: calls_to_bound(share) for label, share in PERCENTILES.items()},
            repeated=repeated,
            units=units,
            topics=topics,
            notes=notes,
            absent=absent,
            made=datetime.now(UTC),
        )
    )
