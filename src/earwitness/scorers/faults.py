"""Faults of a recording, and the guard that keeps a faulty one from being timed."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Concatenate

from earwitness.core.call import Call
from earwitness.core.listening import PARTIES, Fault, Listening, exclusion
from earwitness.core.score import Score
from earwitness.core.timeline import Span, clock, seconds
from earwitness.scorers.conversation import SPOKEN, conversation

TIMED = {"listening", "reported_duration_ms", *SPOKEN}
"""What `faults` reads, and so what every timing scorer needs."""

_LENGTH_SHARE, _LENGTH_MS = 0.05, 1500
_DEAD_MS = 5000


def faults(call: Call) -> list[Fault]:
    """Those that the audio shows alone, and those that show against the call's record."""
    heard = call.listening
    if heard is None:
        return []
    return [
        *heard.faults,
        *_wrong_length(call, heard),
        *(list(_swapped(call)) or _dead_tracks(call, heard)),
    ]


def _wrong_length(call: Call, heard: Listening) -> Iterator[Fault]:
    stated = call.reported_duration_ms
    if stated and abs(heard.duration_ms - stated) > max(_LENGTH_MS, _LENGTH_SHARE * stated):
        reason = (
            f"the file lasts {seconds(heard.duration_ms)}, and its record says {seconds(stated)}"
        )
        yield Fault("wrong_length", reason, excludes=True)


def _swapped(call: Call) -> Iterator[Fault]:
    if call.aligned and call.aligned.swapped:
        reason = (
            "the supplied transcript's caller is on the agent's channel; import the call again "
            "with the caller on the other side, in caller_channel if its JSON has that"
        )
        yield Fault("channels_swapped", reason, excludes=True)


def _dead_tracks(call: Call, heard: Listening) -> Iterator[Fault]:
    """A track with no signal, through which the transcript shows a conversation going on.

    The other party must answer. An agent whose voice has failed also has a transcript that
    carries on, but its caller gets no reply to answer, and that is the agent's fault.
    """
    if call.aligned is None or "unknown" in heard.lanes:
        return
    both_dead = all(
        heard.duration_ms - lane.last_sound_ms >= _DEAD_MS for lane in heard.lanes.values()
    )
    for party in PARTIES:
        died_ms, utterances = heard.lanes[party].last_sound_ms, call.aligned.utterances
        last_heard = max(
            (at for at, u in enumerate(utterances) if u.speaker == party and u.audible), default=-1
        )
        after = utterances[last_heard + 1 :]
        lost = [at for at, u in enumerate(after) if u.speaker == party and u.audible is False]
        answered = bool(lost) and any(
            u.speaker != party and (u.audible or both_dead) for u in after[lost[0] :]
        )
        if len(lost) >= 2 and answered and heard.duration_ms - died_ms >= _DEAD_MS:
            reason = (
                f"the {party}'s track is dead from {clock(died_ms)}, while the transcript goes on"
            )
            yield Fault("dead_track", reason, excludes=True, span=Span(died_ms, heard.duration_ms))


def timed[**Settings](
    function: Callable[Concatenate[Call, Settings], Score],
) -> Callable[Concatenate[Call, Settings], Score]:
    """Run a scorer only on a sound recording that has a channel for each party.

    It hears the call up to any hand-off, since whoever speaks after that is not the agent.
    """

    @wraps(function)
    def guarded(call: Call, /, *args: Settings.args, **settings: Settings.kwargs) -> Score:
        if call.listening is None:
            return Score.not_applicable("the call has no audio")
        if reason := exclusion(faults(call)):
            return Score.error(reason)
        if reason := call.listening.untimeable:
            return Score.not_applicable(reason)
        if (end_ms := conversation(call).handover_ms) is not None:
            call = call.model_copy(update={"listening": call.listening.until(end_ms)})
        return function(call, *args, **settings)

    return guarded


def listening(call: Call) -> Listening:
    """For use under `timed`, which has made sure that there is one."""
    assert call.listening is not None
    return call.listening
