"""Which of a simulated caller's lines the agent answered, going by the recording."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from earwitness.core.call import Call
from earwitness.core.caller import Act
from earwitness.core.listening import Listening
from earwitness.simulation.understanding import turn_of

_OWED_NOTHING = {"presses", "backchannel", "says_goodbye", "hangs_up", "gives_up"}
_WAITED_MS = 4000


def is_owed(kind: str, text: str | None) -> bool:
    return not (kind in _OWED_NOTHING or turn_of(text or "").find("@closes"))


def is_left_unanswered(call: Call) -> bool:
    """Whether no speech follows the last line that called for some. Music is none."""
    ends = [a.end_ms for a in call.caller_acts if a.end_ms and is_owed(a.kind, a.text)]
    agent = call.listening.lanes.get("agent") if call.listening else None
    return bool(ends and agent and all(each.end_ms <= max(ends) for each in agent.speech))


def doubting(heard: Listening, acts: Sequence[Act]) -> Listening:
    """What comes after the caller gave up waiting may be what they waited for, and has no gap.

    A caller who converses is then in step again. A script may stay one line ahead to its end.
    """
    if "agent" not in heard.lanes:
        return heard
    speech, doubted = heard.lanes["agent"].speech, set()
    if any(each.kind == "hears_no_greeting" for each in acts):
        doubted |= {r for r in heard.replies[:1] if r.agent_start_ms <= speech[0].start_ms}
    timed = [(a.start_ms or 0, a.end_ms, a) for a in acts if a.end_ms]
    for (_, asked_ms, asked), (next_ms, _, then) in pairwise(sorted(timed, key=lambda a: a[0])):
        is_silent = not any(s.end_ms > asked_ms and s.start_ms < next_ms for s in speech)
        if is_silent and next_ms - asked_ms >= _WAITED_MS and is_owed(asked.kind, asked.text):
            later = [each for each in heard.replies if each.agent_start_ms > next_ms]
            doubted |= set(later[:1] if then.kind == "prompts" else later)
    return replace(
        heard,
        replies=tuple(each for each in heard.replies if each not in doubted),
        unmeasured=(*heard.unmeasured, *(each for each in heard.replies if each in doubted)),
    )
