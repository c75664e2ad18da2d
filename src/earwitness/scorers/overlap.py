"""Both speak at once: who came in on whom, why, and how soon the agent gave way."""

from statistics import median
from typing import Literal, NamedTuple

from pydantic import PositiveInt

from earwitness.core.call import Call
from earwitness.core.listening import Overlap
from earwitness.core.score import Finding, Observation, Score
from earwitness.core.scorer import scorer
from earwitness.core.timeline import Span, seconds
from earwitness.core.units import plural
from earwitness.scorers.faults import TIMED, listening, timed
from earwitness.scorers.spoken import Spoken, having_read
from earwitness.text.language import lexicon_for

Kind = Literal["interruption", "backchannel", "unclassified"]

SHORT_MS = 1500
"""Speech that goes on for longer than this is more than a sound of listening."""


class Classified(NamedTuple):
    overlap: Overlap
    kind: Kind
    words: str


def classify(call: Call) -> list[Classified]:
    """Each overlap's kind. A short one is told by its words, and without them is not guessed."""
    overlaps = listening(call).overlaps
    if not overlaps:
        return []
    lexicon, spoken = (
        lexicon_for(call),
        {"caller": Spoken(call, "caller"), "agent": Spoken(call, "agent")},
    )
    found = []
    for overlap in overlaps:
        words = spoken[overlap.by].within(overlap.entering)
        kind: Kind
        if words and lexicon:
            kind = "backchannel" if lexicon.is_backchannel(words) else "interruption"
        else:
            kind = "unclassified" if overlap.entering.duration_ms < SHORT_MS else "interruption"
        found.append(Classified(overlap, kind, words))
    return found


def _of(call: Call, by: str, *kinds: Kind) -> list[Overlap]:
    return [each.overlap for each in classify(call) if each.overlap.by == by and each.kind in kinds]


def _has_words(call: Call) -> bool:
    return call.said is not None and call.said.kind != "supplied" and lexicon_for(call) is not None


def _count_callers(call: Call, kind: Kind) -> Score:
    found, untold = _of(call, "caller", kind), _of(call, "caller", "unclassified")
    reason = plural(len(found), kind) + (f", and {len(untold)} unclassified" if untold else "")
    return having_read(call, Score.of(len(found), reason, at=[each.span for each in found]))


@scorer(needs=TIMED, unit="count", better="lower")
@timed
def talk_over(call: Call) -> Score:
    """The agent started speaking while the caller still was. A "mm-hm" does not count."""
    findings = [
        Finding(
            span=overlap.span,
            note=f"The agent talked over the caller for {seconds(overlap.span.duration_ms)}",
            severity=1 + overlap.span.duration_ms / 1000,
        )
        for overlap in _of(call, "agent", "interruption", "unclassified")
    ]
    reason = (
        f"the agent came in over the caller {plural(len(findings), 'time')}"
        if findings
        else "the agent waited its turn"
    )
    return having_read(call, Score.of(len(findings), reason, findings=findings))


@scorer(needs=TIMED, unit="count", better=None)
@timed
def barge_ins(call: Call) -> Score:
    """The caller interrupted the agent."""
    if not _has_words(call) and _of(call, "caller", "unclassified"):
        return Score.not_applicable("there are no words by which to tell short overlaps")
    return _count_callers(call, "interruption")


@scorer(needs=TIMED, unit="ms", better="lower")
@timed
def time_to_yield(call: Call, *, slow_ms: PositiveInt = 1000) -> Score:
    """From the start of the caller's interruption until the agent fell silent."""
    waits = [
        Span(each.entering.start_ms, each.holding.end_ms)
        for each in _of(call, "caller", "interruption")
    ]
    if not waits:
        return having_read(call, Score.not_applicable("the caller was not heard to interrupt"))
    lengths = [wait.duration_ms for wait in waits]
    score = Score.of(
        round(median(lengths)),
        f"median of {plural(len(waits), 'interruption')}; the slowest took {seconds(max(lengths))}",
        at=waits,
        observations=[Observation(value=wait.duration_ms, span=wait) for wait in waits],
        findings=[
            Finding(
                span=wait,
                note=f"The agent went on for {seconds(wait.duration_ms)} after a barge-in",
                severity=wait.duration_ms / slow_ms,
            )
            for wait in waits
            if wait.duration_ms >= slow_ms
        ],
    )
    return having_read(call, score)


@scorer(needs=TIMED, unit="count", better=None)
@timed
def backchannels(call: Call) -> Score:
    """The caller only showed that they were listening, with a "mm-hm" or a "right"."""
    if not _has_words(call):
        return Score.not_applicable("they are told by their words, in English or Spanish")
    return _count_callers(call, "backchannel")


@scorer(needs=TIMED, unit="count", better=None)
@timed
def unclassified_overlaps(call: Call) -> Score:
    """The caller's short overlaps with no words to go by: backchannels or interruptions."""
    found = [each.span for each in _of(call, "caller", "unclassified")]
    return having_read(call, Score.of(len(found), plural(len(found), "short overlap"), at=found))
