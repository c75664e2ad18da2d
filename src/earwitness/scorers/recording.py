"""Whether the recording and the supplied transcript are sound. Neither is the agent's fault."""

from earwitness.core.call import Call
from earwitness.core.listening import exclusion
from earwitness.core.score import Finding, Score
from earwitness.core.scorer import scorer
from earwitness.core.timeline import clock, seconds
from earwitness.scorers.faults import TIMED, faults

_OFFSET_MS = 1000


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
    if reason := exclusion(faults(call)):
        return Score.error(reason)
    problems, findings = [], []
    if abs(aligned.offset_ms) >= _OFFSET_MS:
        way = "early" if aligned.offset_ms > 0 else "late"
        problems.append(
            f"its times run {seconds(abs(aligned.offset_ms))} {way}, and were corrected"
        )
    for each in aligned.utterances:
        if each.audible is False:
            under = "other words" if each.turn in aligned.disputed else "no speech"
            problems.append(f"turn {each.turn} has {under} under it")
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
