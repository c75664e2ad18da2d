"""How long the caller waits: for the greeting, for each reply, and in silence."""

from statistics import median

from pydantic import PositiveInt

from earwitness.core.call import Call
from earwitness.core.listening import HOLD_MS, Lane
from earwitness.core.score import Finding, Observation, Score
from earwitness.core.scorer import scorer
from earwitness.core.timeline import Span, gaps, merge, seconds, touching
from earwitness.core.units import plural
from earwitness.scorers.faults import TIMED, listening, timed
from earwitness.scorers.spoken import Spoken, having_read
from earwitness.text.language import lexicon_for

_CALLER_OPENS_MS = 2000
_LAST_WORD_MS = 1000
_STRANDED_MS = 10_000


@scorer(needs=TIMED, unit="ms", better="lower")
@timed
def reply_gap(call: Call, *, slow_ms: PositiveInt = 2000) -> Score:
    """From the end of the caller's speech to the agent's first audible speech."""
    heard = listening(call)
    why = "the caller may have spoken softly, or given up waiting"
    doubted = f"; {len(heard.unmeasured)} unmeasured, as {why}" if heard.unmeasured else ""
    waits = [reply.gap for reply in heard.replies]
    if not waits:
        return Score.not_applicable(
            f"the agent never replied after the caller had finished{doubted}"
        )
    lengths = [wait.duration_ms for wait in waits]
    return Score.of(
        round(median(lengths)),
        f"median of {plural(len(waits), 'reply', 'replies')}; "
        f"the slowest took {seconds(max(lengths))}{doubted}",
        at=waits,
        observations=[Observation(value=wait.duration_ms, span=wait) for wait in waits],
        findings=[
            Finding(
                span=wait,
                note=f"The reply took {seconds(wait.duration_ms)}",
                severity=wait.duration_ms / slow_ms,
            )
            for wait in waits
            if wait.duration_ms >= slow_ms
        ],
    )


@scorer(needs=TIMED, unit="ms", better="lower")
@timed
def time_to_greeting(call: Call, *, slow_ms: PositiveInt = 3000) -> Score:
    """From the start of the recording, or the end of any ringing, to the agent's first speech."""
    caller, agent = (listening(call).lanes[party] for party in ("caller", "agent"))
    if not agent.speech:
        return Score.not_applicable("the agent never spoke")
    greets_ms = agent.speech[0].start_ms
    opens_ms = caller.speech[0].start_ms if caller.speech else greets_ms
    rings = [
        tone.end_ms
        for tone in caller.tones + agent.tones
        if tone.start_ms < min(greets_ms, opens_ms)
    ]
    wait = Span(min(max(rings, default=0), greets_ms), greets_ms)
    # A caller who says "hello?" only after a long silence was waiting for the greeting too.
    if opens_ms < min(greets_ms, wait.start_ms + _CALLER_OPENS_MS):
        return Score.not_applicable("the caller spoke first")
    note = f"The greeting came after {seconds(wait.duration_ms)}"
    slow = (
        [Finding(span=wait, note=note, severity=wait.duration_ms / slow_ms)]
        if wait.duration_ms >= slow_ms
        else []
    )
    since = "the ringing or music stopped" if rings else "the recording began"
    return Score.of(
        wait.duration_ms,
        f"the agent first spoke {seconds(wait.duration_ms)} after {since}",
        at=wait,
        findings=slow,
    )


def _just_before(lane: Lane, silence: Span) -> Span | None:
    found = touching(merge(lane.speech, HOLD_MS), Span(silence.start_ms - 1, silence.start_ms))
    return found[0] if found else None


def _silences(call: Call, at_least_ms: int) -> list[Span]:
    """Stretches in which nobody speaks, after somebody has."""
    heard = listening(call)
    speech = merge(span for lane in heard.lanes.values() for span in lane.speech)
    found = gaps(speech, Span(speech[0].start_ms, heard.duration_ms))
    return [span for span in found if span.duration_ms >= at_least_ms]


def _takes_leave(call: Call, last_words: Span) -> bool:
    """Whether the caller's last words needed no answer. With no words to go by, brief ones."""
    if not listening(call).lanes["agent"].speech:
        return False
    text, lexicon = Spoken(call, "caller").ending_with(last_words), lexicon_for(call)
    return lexicon.is_farewell(text) if text and lexicon else last_words.duration_ms < _LAST_WORD_MS


@scorer(needs=TIMED, unit="count", better="lower")
@timed
def unanswered_turns(call: Call, *, wait_ms: PositiveInt = 4000) -> Score:
    """The caller spoke and waited, and then spoke again or the call ended, with no reply."""
    heard = listening(call)
    caller, agent = heard.lanes["caller"], heard.lanes["agent"]
    if not caller.speech:
        return Score.not_applicable("the caller never spoke")
    findings = []
    for silence in _silences(call, wait_ms):
        asked, ends_call = _just_before(caller, silence), silence.end_ms == heard.duration_ms
        replied = touching(agent.speech, Span(silence.end_ms, silence.end_ms + 1))
        on_hold = touching(agent.tones, silence)
        if asked and not (replied or on_hold or (ends_call and _takes_leave(call, asked))):
            then = "the call ended" if ends_call else "the caller spoke again"
            note = f"No answer: after {seconds(silence.duration_ms)}, {then}"
            findings.append(
                Finding(span=silence, note=note, severity=2 + silence.duration_ms / wait_ms)
            )
    if not agent.speech and not findings:
        findings = [Finding(span=caller.speech[0], note="The agent never spoke", severity=3)]
    return having_read(
        call, Score.of(len(findings), plural(len(findings), "unanswered turn"), findings=findings)
    )


def _agent_owes(call: Call, silence: Span, agent_said: Spoken) -> bool | None:
    """Whether the silence was the agent's to fill. None if that cannot be told."""
    heard = listening(call)
    caller, agent = heard.lanes["caller"], heard.lanes["agent"]
    ends_call = silence.end_ms == heard.duration_ms
    if asked := _just_before(caller, silence):
        return not (ends_call and _takes_leave(call, asked))
    said, lexicon = (
        agent_said.ending_with(_just_before(agent, silence) or silence),
        lexicon_for(call),
    )
    if said.rstrip().endswith("?"):
        return False
    if said and lexicon and lexicon.asks_to_wait(said):
        return True
    if touching(agent.speech, Span(silence.end_ms, silence.end_ms + 1)):
        return True if said else None
    over = ends_call and lexicon is not None and lexicon.is_farewell(said)
    return None if silence.duration_ms >= _STRANDED_MS and not over else False


@scorer(needs=TIMED, unit="count", better="lower")
@timed
def dead_air(call: Call, *, silence_ms: PositiveInt = 4000) -> Score:
    """Silences that were the agent's to fill, and not hold music or the caller's thinking."""
    heard = listening(call)
    caller, agent = heard.lanes["caller"], heard.lanes["agent"]
    agent_said, sounds = Spoken(call, "agent"), merge(caller.tones + caller.doubtful + agent.tones)
    owed: list[Finding] = []
    untold: list[Finding] = []
    for silence in _silences(call, silence_ms):
        owes = _agent_owes(call, silence, agent_said)
        for span in gaps(sounds, silence):
            length, severity = seconds(span.duration_ms), span.duration_ms / silence_ms
            if severity >= 1 and owes:
                owed.append(Finding(span=span, note=f"{length} of dead air", severity=severity))
            elif severity >= 1 and owes is None:
                note = f"{length} of silence after the agent spoke"
                untold.append(Finding(span=span, note=note, severity=min(1, severity / 2)))
    reason = f"the agent left {plural(len(owed), 'silence')} of {seconds(silence_ms)} or more"
    if untold:
        reason += f"; whose turn it was cannot be told in {len(untold)} more"
    return having_read(call, Score.of(len(owed), reason, findings=owed + untold))
