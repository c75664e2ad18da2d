"""Reply gaps and overlaps, from each party's speech. Real and simulated calls share this."""

from bisect import bisect_left

from earwitness.core.listening import HOLD_MS, Lane, Overlap, Party, Reply
from earwitness.core.timeline import Timeline, merge, touching

MIN_OVERLAP_MS = 80
"""Anything shorter is within the error of two edges."""

_ASIDE_MS = 1000
_SAME_TURN_MS = 300


def replies(caller: Lane, agent: Lane) -> tuple[tuple[Reply, ...], tuple[Reply, ...]]:
    """The replies that were measured, and those whose gap cannot be trusted.

    A reply is the agent's first speech after the caller has had the floor and stopped. If the
    agent starts before that, it is an overlap and has no gap.
    """
    theirs, ours = merge(caller.speech, HOLD_MS), merge(agent.speech, HOLD_MS)
    measured: list[Reply] = []
    unmeasured: list[Reply] = []
    for index, answer in enumerate(ours):
        before = bisect_left(theirs, answer.start_ms, key=lambda span: span.start_ms)
        if not before:
            continue
        asked = theirs[before - 1]
        if asked.end_ms - answer.start_ms >= MIN_OVERLAP_MS:
            continue
        if index:
            stopped_ms = ours[index - 1].end_ms
            # An aside that spills into a breath between the agent's sentences asked nothing.
            aside = asked.start_ms < stopped_ms and answer.start_ms - stopped_ms < _ASIDE_MS
            if asked.end_ms <= stopped_ms or aside:
                continue
        reply = Reply(min(asked.end_ms, answer.start_ms), answer.start_ms)
        (unmeasured if _in_doubt(reply, caller) else measured).append(reply)
    return tuple(measured), tuple(unmeasured)


def _in_doubt(reply: Reply, caller: Lane) -> bool:
    """Whether a long gap may really have begun at a word too soft to be sure of."""
    return any(
        span.end_ms - reply.caller_end_ms > 2 * _ASIDE_MS
        and reply.agent_start_ms - span.end_ms > _SAME_TURN_MS
        for span in touching(caller.doubtful, reply.gap)
    )


def overlaps(caller: Lane, agent: Lane) -> tuple[Overlap, ...]:
    """Each time that one party started while the other held the floor."""

    def entered(by: Party, entering: Timeline, holding: Timeline) -> list[Overlap]:
        return [
            Overlap(by, span, held)
            for span in entering
            for held in touching(holding, span)
            # When both start in the same instant, the agent is the one who should have waited.
            if (held.start_ms < span.start_ms or (held.start_ms == span.start_ms and by == "agent"))
            and held.shared_ms(span) >= MIN_OVERLAP_MS
        ]

    theirs, ours = merge(caller.speech, HOLD_MS), merge(agent.speech, HOLD_MS)
    found = entered("caller", theirs, ours) + entered("agent", ours, theirs)
    return tuple(sorted(found, key=lambda overlap: overlap.span))
