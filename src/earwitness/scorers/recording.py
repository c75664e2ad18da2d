"""Faults of the recording and of the supplied transcript. Neither is the agent's fault."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Concatenate, ParamSpec

from earwitness.core.call import Call
from earwitness.core.listening import PARTIES, Fault, Listening
from earwitness.core.score import Finding, Score
from earwitness.core.scorer import scorer
from earwitness.core.timeline import Span, clock, seconds
from earwitness.text.alignment import channels_swapped

Settings = ParamSpec("Settings")

TIMED = {"listening", "reported_duration_ms", "said"}
"""What `faults` reads, and so what every timing scorer needs."""

_LENGTH_SHARE, _LENGTH_MS = 0.05, 1500
_DEAD_MS = 5000
_OFFSET_MS = 1000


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
    if call.supplied and call.heard and channels_swapped(call.supplied, call.heard):
        reason = (
            "the caller's words in the supplied transcript are on the agent's channel; import "
            "the call again with the caller on the other side"
        )
        yield Fault("channels_swapped", reason, excludes=True)


def _dead_tracks(call: Call, heard: Listening) -> Iterator[Fault]:
    """A track with no signal, through which the transcript shows a conversation going on.

    The other party must be heard to answer. An agent whose voice has failed also has a transcript
    that carries on, but its caller gets no reply to answer, and that is the agent's fault.
    """
    if call.aligned is None or "unknown" in heard.lanes:
        return
    for party in PARTIES:
        died_ms, utterances = heard.lanes[party].last_sound_ms, call.aligned.utterances
        last_heard = max(
            (at for at, u in enumerate(utterances) if u.speaker == party and u.audible), default=-1
        )
        after = utterances[last_heard + 1 :]
        lost = [at for at, u in enumerate(after) if u.speaker == party and u.audible is False]
        answered = (
            any(u.speaker != party and u.audible for u in after[lost[0] :]) if lost else False
        )
        if len(lost) >= 2 and answered and heard.duration_ms - died_ms >= _DEAD_MS:
            reason = (
                f"the {party}'s track is dead from {clock(died_ms)}, while the transcript goes on"
            )
            yield Fault("dead_track", reason, excludes=True, span=Span(died_ms, heard.duration_ms))


def timed(
    function: Callable[Concatenate[Call, Settings], Score],
) -> Callable[Concatenate[Call, Settings], Score]:
    """Run a scorer only on a sound recording that has a channel for each party."""

    @wraps(function)
    def guarded(call: Call, /, *args: Settings.args, **settings: Settings.kwargs) -> Score:
        if call.listening is None:
            return Score.not_applicable("the call has no audio")
        if fatal := [fault.reason for fault in faults(call) if fault.excludes]:
            return Score.error(f"recording fault: {fatal[0]}")
        if reason := call.listening.untimeable:
            return Score.not_applicable(reason)
        return function(call, *args, **settings)

    return guarded


def listening(call: Call) -> Listening:
    """For use under `timed`, which has made sure that there is one."""
    assert call.listening is not None
    return call.listening


@scorer(needs=TIMED)
def recording_ok(call: Call) -> Score:
    """The recording is whole, and agrees with the call's own record."""
    if call.listening is None:
        return Score.not_applicable("the call has no audio")
    found = faults(call)
    if not any(lane.speech for lane in call.listening.lanes.values()):
        return Score.of(
            False, "; ".join([*(f.reason for f in found), "no speech was heard in the recording"])
        )
    reason = "; ".join(fault.reason for fault in found) or "no fault was found"
    return Score.of(not found, reason, at=[fault.span for fault in found if fault.span])


@scorer(needs=TIMED)
def transcript_matches_audio(call: Call) -> Score:
    """The supplied transcript is on the audio's clock, and holds what was audible and no more."""
    aligned = call.aligned
    if aligned is None:
        return Score.not_applicable("it takes both audio and a supplied transcript")
    if fatal := [fault.reason for fault in faults(call) if fault.excludes]:
        return Score.error(f"recording fault: {fatal[0]}")
    problems, findings = [], []
    if abs(aligned.offset_ms) >= _OFFSET_MS:
        way = "early" if aligned.offset_ms > 0 else "late"
        problems.append(
            f"its times run {seconds(abs(aligned.offset_ms))} {way}, and were corrected"
        )
    for each in aligned.utterances:
        if each.audible is False:
            problems.append(f"turn {each.turn} has no speech under it")
            note = f"In the transcript, but never audible: \u201c{each.text[:120]}\u201d"
            findings += [Finding(span=each.span, note=note, severity=0.9)] if each.span else []
    for speaker, span in aligned.omitted:
        problems.append(f"it omits speech at {clock(span.start_ms)}")
        whose = "Speech" if speaker == "unknown" else f"Speech by the {speaker}"
        findings.append(Finding(span=span, note=f"{whose} that the transcript omits", severity=0.8))
    if not problems and all(each.audible is None for each in aligned.utterances):
        return Score.not_applicable(
            "the supplied transcript has no times, and we have none of our own"
        )
    more = f"; and {len(problems) - 4} more" if len(problems) > 4 else ""
    score = Score.of(
        not problems, "; ".join(problems[:4]) + more or "it fits the audio", findings=findings
    )
    return score.model_copy(update={"transcript": aligned.label})
