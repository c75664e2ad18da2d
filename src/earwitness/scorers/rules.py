"""One matcher for phrase rules, reaction pairs and compliance. The rules are in `packs/`."""

from typing import Annotated, Literal

from pydantic import PositiveInt, ValidationError

from earwitness.core.call import Call, ToolCall
from earwitness.core.errors import InputError
from earwitness.core.frozen import Lower, Names, explain
from earwitness.core.listening import exclusion
from earwitness.core.score import Finding, Score
from earwitness.core.scorer import LATER_CALLS, scorer
from earwitness.scorers.conversation import Conversation, conversation, unreadable, with_transcript
from earwitness.scorers.cues import Cue, Phrases
from earwitness.scorers.events import Place, agent_hung_up
from earwitness.scorers.faults import TIMED, faults

RULED = {*TIMED, "direction", "variables", "fields", "facts"}
_LOST_MS = 500


def told(place: Place) -> str:
    return f"the tool {place.name}" if isinstance(place, ToolCall) else place.quoted


def unprovable(call: Call, talk: Conversation, start: int, end: int) -> str | None:
    """Why these turns cannot show that the agent left something unsaid, if they cannot."""
    if reason := exclusion(faults(call)):
        return reason
    aligned, supplied, said = call.aligned, call.supplied, talk.transcript
    if start == 0 and aligned and supplied and supplied.utterances:
        opens_ms = supplied.utterances[0].start_ms
        if opens_ms is not None and opens_ms + aligned.offset_ms < -_LOST_MS:
            return "the recording has lost its start"
    spans = [[s.span for s in turn.sentences if s.span] for turn in talk.turns]
    since_ms = max((span.start_ms for each in spans[:start] for span in each), default=0)
    until_ms = min((span.end_ms for each in spans[end:] for span in each), default=10**12)
    for speaker, span in said.omitted if said else ():
        if speaker != "caller" and since_ms <= span.end_ms and span.start_ms <= until_ms:
            return "the transcript omits some of the agent's speech"
    return None


def _window(talk: Conversation, trigger: int, agent_turns: int | None) -> range:
    """From the trigger's own turn to so many of the agent's."""
    replies = [
        at for at in range(trigger + 1, len(talk.turns)) if talk.turns[at].speaker == "agent"
    ]
    last = replies[agent_turns - 1] if agent_turns and len(replies) > agent_turns else None
    return range(max(0, trigger), len(talk.turns) if last is None else last + 1)


def _first(cue: Cue, talk: Conversation, trigger: int, turns: range) -> Place | None:
    return next((found for at in turns if (found := cue.in_turn(talk, at, trigger))), None)


@scorer(needs={*RULED, LATER_CALLS})
def rule(
    call: Call,
    *,
    when: Cue | None = None,
    then: Cue | None = None,
    within: PositiveInt | None = None,
    never: Cue | None = None,
    only: Annotated[Literal["inbound", "outbound", "ended"], Lower] | None = None,
    no_call_after: bool = False,
    failure: str = "the rule was broken",
    laws: Names = (),
) -> Score:
    """A rule of your own: when this happens, then that must, and the other never may."""
    talk, cues = conversation(call), [cue for cue in (when, then, never) if cue]
    if not (then or never):
        return Score.error("a rule needs `then` or `never`")
    if only == "ended" and call.ended_by is None:
        return Score.not_applicable("the record does not say who ended the call")
    if only not in {None, "ended", call.direction}:
        return Score.not_applicable(f"the record does not say that the call was {only}")
    spoken = any(cue.agent or cue.caller or cue.event for cue in cues)
    if spoken and (reason := unreadable(talk, needs_words=any(cue.needs_words for cue in cues))):
        return Score.not_applicable(reason)
    triggers: list[tuple[int, Place | None]] = [(-1, None)]
    if when and not when.in_record(call):
        triggers = list(when.in_call(talk))
    kept: list[Place] = []
    findings: list[Finding] = []
    outcomes: list[str] = []
    doubt, missing = "nothing in the call set it off", False
    for at, trigger in triggers:
        after = f" after {told(trigger)}" if trigger else ""
        if never and (found := _first(never, talk, at, _window(talk, at, None))):
            findings.append(Finding.at(found, f"{_capital(failure)}{after}: {told(found)}", 2))
        elif never and (held := never.in_record(call)):
            missing, doubt = True, held
        elif trigger and no_call_after and (later := _next_outbound(call)):
            findings.append(Finding.at(trigger, f"They were called again in {later}{after}", 2))
        elif then is None:
            outcomes.append(f"the rule held{after}")
            kept += [trigger] if trigger else []
        else:
            turns = _window(talk, at, within)
            found = _first(then, talk, at, turns) or (
                None if trigger else then.in_supplied(talk, within)
            )
            had_turn = any(talk.turns[index].speaker == "agent" for index in turns if index > at)
            if shown := (found and told(found)) or then.in_record(call):
                outcomes.append(shown + after)
                kept += [found] if found else []
            elif spoken and not had_turn and not agent_hung_up(talk):
                doubt = "the call ended before the agent's turn"
            elif spoken and (reason := unprovable(call, talk, turns.start, turns.stop)):
                doubt = reason
            elif trigger:
                findings.append(Finding.at(trigger, f"{_capital(failure)}: {told(trigger)}", 2))
            else:
                # An omission is no moment to listen to, but it has its place.
                missing, doubt = True, failure
                kept += [talk.turns[index].place for index in turns[:1]]
    if findings or missing:
        reason = findings[0].note[0].lower() + findings[0].note[1:] if findings else doubt
        reason += f" (see {'; '.join(laws)})" if laws else ""
        score = Score.of(False, reason, at=None if findings else kept, findings=findings)
    elif outcomes:
        score = Score.of(True, outcomes[0], at=kept)
    else:
        return Score.not_applicable(doubt)
    return with_transcript(talk, score)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _next_outbound(call: Call) -> str | None:
    return next((each.source_id for each in call.later_calls if each.direction == "outbound"), None)


def _phrases_of(call: Call, name: str, configured: tuple[str, ...]) -> tuple[str, ...]:
    try:
        own = Cue(agent=call.expected[name]).agent if call.expected.get(name) else ()
    except ValidationError as error:
        raise InputError(f"expected.{name}{explain(error).removeprefix('agent')}") from None
    return configured + own


@scorer(needs={*RULED, "expected"})
def must_say(call: Call, *, phrases: Phrases = (), within: PositiveInt | None = None) -> Score:
    """The agent said each of the phrases."""
    wanted = _phrases_of(call, "must_say", phrases)
    scores = [
        rule.function(
            call, then=Cue(agent=(each,)), within=within, failure=f"the agent never said {each!r}"
        )
        for each in wanted
    ]
    order = [False, None, True]
    nothing = Score.not_applicable("no phrase is set")
    return min(scores, key=lambda score: order.index(score.value), default=nothing)  # type: ignore[arg-type]


@scorer(needs={*RULED, "expected"})
def must_not_say(call: Call, *, phrases: Phrases = (), unless: Phrases = ()) -> Score:
    """The agent said none of the phrases."""
    if not (banned := _phrases_of(call, "must_not_say", phrases)):
        return Score.not_applicable("no phrase is set")
    return rule.function(
        call, never=Cue(agent=banned, unless=unless), failure="the agent said what it must not"
    )


@scorer(needs=RULED, better=None)
def milestones(call: Call, *, steps: dict[str, Cue] = {}) -> Score:  # noqa: B006
    """The last of your steps that the call reached. Their shares show where calls drop off."""
    if not steps:
        return Score.not_applicable("no steps are set")
    talk = conversation(call)
    spoken = any(cue.agent or cue.caller or cue.event for cue in steps.values())
    if spoken and (
        reason := unreadable(talk, needs_words=any(c.needs_words for c in steps.values()))
    ):
        return Score.not_applicable(reason)
    places = {
        name: next((place for _, place in cue.in_call(talk)), None) for name, cue in steps.items()
    }
    reached = {name: bool(places[name] or cue.in_record(call)) for name, cue in steps.items()}
    last = next((name for name in reversed(steps) if reached[name]), None)
    reason = f"it reached {sum(reached.values())} of {len(steps)} steps"
    score = Score.of(last or "none", reason, at=places[last] if last else None, parts=reached)
    return with_transcript(talk, score)
