"""What a platform says of its own speed, and how much of the heard gap that leaves out."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from earwitness.core.call import Call, ReportedLatency
from earwitness.core.score import Observation, Score
from earwitness.core.scorer import scorer
from earwitness.core.timeline import Span, seconds
from earwitness.core.units import plural
from earwitness.scorers.faults import TIMED, listening, timed

_NONE = "its platform reports no latency"
_SAME_REPLY_MS = 1500


def _stages(latencies: Sequence[ReportedLatency]) -> dict[str, int]:
    names = dict.fromkeys(name for each in latencies for name in each.stages_ms)
    return {
        f"{name}_ms": round(median(e.stages_ms[name] for e in latencies if name in e.stages_ms))
        for name in names
    }


def _comparable(call: Call) -> tuple[Sequence[ReportedLatency], str]:
    """Totals and sums of stages are two things, so a call that has any totals gives just those."""
    totals = [each for each in call.reported_latencies if each.total_ms is not None]
    return (totals, "reported") if totals else (call.reported_latencies, "in the reported stages")


@scorer(needs={"reported_latencies"}, unit="ms", better="lower")
def reported_gap(call: Call) -> Score:
    """The platform's own figure for a reply. It is reported, and not heard."""
    latencies = [each for each in call.reported_latencies if each.total_ms is not None]
    if not latencies:
        return Score.not_applicable(
            "its platform reports only stages" if call.reported_latencies else _NONE
        )
    return Score.of(
        round(median(each.accounted_ms for each in latencies)),
        f"median of {plural(len(latencies), 'reply', 'replies')}, as the platform reports",
        parts=_stages(latencies),
        observations=[Observation(value=each.accounted_ms, span=Span(0, 0)) for each in latencies],
    )


@scorer(needs={*TIMED, "reported_latencies"}, unit="ms", better="lower")
@timed
def unreported_gap(call: Call) -> Score:
    """How much longer the caller waited than the platform's own figures account for."""
    (latencies, how), gaps = _comparable(call), [each.gap for each in listening(call).replies]
    if not latencies or not gaps:
        return Score.not_applicable("no reply was measured" if latencies else _NONE)
    starts = {
        u.turn: u.start_ms for u in (call.aligned.by("agent") if call.aligned else ()) if u.audible
    }
    pairs: dict[Span, ReportedLatency] = {}
    for each in latencies:
        if (start_ms := starts.get(each.turn or 0)) is not None:
            gap = min(gaps, key=lambda gap: abs(gap.end_ms - start_ms))
            pairs |= {gap: each} if abs(gap.end_ms - start_ms) <= _SAME_REPLY_MS else {}
    if not pairs and len(gaps) == len(latencies) and not any(each.turn for each in latencies):
        pairs = dict(zip(gaps, latencies, strict=True))
    if pairs:
        gaps, latencies = list(pairs), list(pairs.values())
    heard_ms = round(median(gap.duration_ms for gap in gaps))
    reported_ms = round(median(each.accounted_ms for each in latencies))
    over = (
        plural(len(pairs), "reply", "replies")
        if pairs
        else f"{len(gaps)} heard and {len(latencies)} reported replies, which cannot be paired"
    )
    stages = _stages(latencies)
    listed = ", ".join(f"{name[:-3]} {ms:,} ms" for name, ms in stages.items())
    return Score.of(
        heard_ms - reported_ms,
        f"{heard_ms:,} ms heard and {reported_ms:,} ms {how}{f' ({listed})' * bool(listed)}; "
        f"medians of {over}",
        at=gaps,
        parts={"heard_ms": heard_ms, "reported_ms": reported_ms} | stages,
    )


@scorer(needs={"supplied"}, unit="ms", better="lower")
def transcript_gap(call: Call) -> Score:
    """The wait for a reply by the supplied transcript's times. It is reported, and not heard."""
    utterances = call.supplied.utterances if call.supplied else ()
    if not any(each.end_ms for each in utterances):
        return Score.not_applicable("the supplied transcript does not say when turns end")
    times = [ms for each in utterances for ms in (each.start_ms, each.end_ms) if ms is not None]
    if (call.supplied and call.supplied.coarse) or len({ms % 500 for ms in times if ms}) == 1:
        return Score.not_applicable("the supplied transcript's times are too coarse")
    # Some scripts give each turn the start of the next as its end.
    if all(a.end_ms == b.start_ms for a, b in pairwise(utterances)):
        return Score.not_applicable("the supplied transcript's turns have no time between them")
    waits = [
        Span(a.end_ms, b.start_ms)
        for a, b in pairwise(utterances)
        if (a.speaker, b.speaker) == ("caller", "agent")
        and a.end_ms
        and b.start_ms
        and a.end_ms <= b.start_ms
    ]
    if not waits:
        return Score.not_applicable("the agent never replied after the caller had finished")
    lengths = [each.duration_ms for each in waits]
    return Score.of(
        round(median(lengths)),
        f"median of {plural(len(waits), 'reply', 'replies')}, by the transcript's times; the "
        f"slowest took {seconds(max(lengths))}",
        observations=[Observation(value=each.duration_ms, span=each) for each in waits],
    )
