"""Whether a simulated call went as its scenario expects."""

from collections.abc import Callable, Iterator

from earwitness.core.agent import Turn
from earwitness.core.call import Call, ToolCall
from earwitness.core.case import Case, Step
from earwitness.core.judging import Panel
from earwitness.core.score import Score
from earwitness.core.units import plural
from earwitness.scorers import expectations
from earwitness.scorers.conversation import conversation
from earwitness.scorers.events import is_closed
from earwitness.text import phrases
from earwitness.text.vocabularies import vocabulary

ALWAYS = ("task_correct", "human_request", "repeat_request", "time_to_yield")
"""The scorers that every scenario is held to, unless the settings turn them off."""
NOTHING_SHOWS = (
    "nothing shows what the agent captured; give a `reset` hook that returns its record, or set "
    "`reports_tools` or task_correct's `extract`; or put `check_values: false` in the plan"
)


def steps_of(call: Call) -> tuple[Step, ...]:
    """As it was said aloud."""
    steps: list[Step] = []
    for turn in (talk := conversation(call)).turns + talk.afterwards:
        steps += [_step(each) for each in turn.tools]
        steps += (
            [Step.model_validate({turn.speaker: turn.text})]
            if turn.sentences and turn.speaker != "unknown"
            else []
        )
    return tuple(steps)


def _step(tool: ToolCall) -> Step:
    return Step(tool=tool.name, arguments=tool.arguments, result=tool.result)


def breakdown(call: Call, turn: Turn) -> str | None:
    """An agent that crashes or falls silent has failed, whatever else went right."""
    assert turn.placed
    lanes = call.listening.lanes if call.listening else {}
    spoke = lanes["agent"].speech if "agent" in lanes else turn.said or call.tool_calls
    if turn.failure or turn.placed.outcome == "dropped":
        return f"the agent failed: {turn.failure or call.ended_reason}"
    if not spoke:
        return "the agent said nothing"
    is_mute = turn.placed.outcome == "finished" and turn.placed.unanswered
    return "the agent stopped answering" if is_mute or turn.placed.outcome == "silence" else None


def _unfinished(case: Case, call: Call, turn: Turn) -> Iterator[str]:
    placed, scenario, talk = turn.placed, case.scenario, conversation(call)
    assert placed and scenario
    if placed.outcome == "gave_up":
        yield "the caller gave up"
    elif placed.outcome == "out_of_turns":
        yield f"it had not finished after {plural(scenario.max_turns, 'turn')}"
    elif placed.outcome == "out_of_time":
        yield f"it had not finished after {scenario.max_s} s"
    elif placed.unsaid and not (talk.transferred and _asked_for_person(call)):
        yield f"the call ended with {plural(placed.unsaid, 'line')} of the scenario unsaid"
    elif placed.outcome == "agent_left" and not (talk.transferred or case.expect.hangs_up):
        is_early = placed.unanswered if scenario.script else not is_closed(talk)
        yield from ["the agent hung up early"] * is_early


def _asked_for_person(call: Call) -> bool:
    return any(each.kind == "asks_for_person" for each in call.caller_acts)


def _unchecked(case: Case, call: Call, why: str) -> Score:
    """Values that were never checked are no pass. To exhaust a caller's patience is to fail."""
    scenario, english = case.scenario, vocabulary("en")
    assert scenario
    wants_person = phrases.compiled(("@asks_for_person",), english).search
    written = [scenario.goal, scenario.opening, *(each.say for each in scenario.beats)]
    is_own_wish = any(wants_person(phrases.plain(each, english)) for each in written if each)
    is_moving = call.simulated_caller and call.simulated_caller.mood == "moving"
    if is_moving and _asked_for_person(call) and not is_own_wish:
        return Score.of(False, "the caller lost patience, and had to ask for a person")
    return Score.not_applicable(f"the expected values were not checked: {why}")


def passed(
    case: Case, call: Call, turn: Turn, panel: Panel | None, score_by: Callable[[str], Score]
) -> Score:
    if why := breakdown(call, turn):
        return Score.of(False, why)
    scores = {name: score_by(name) for name in ALWAYS}
    faults = [each.reason for each in scores.values() if each.value is False]
    barges = [each.start_ms or 0 for each in call.caller_acts if each.kind == "barges_in"]
    faults += [
        f"it did not give way: {each.note[0].lower()}{each.note[1:]}"
        for each in scores["time_to_yield"].findings
        if each.span and any(abs(each.span.start_ms - at) < 1000 for at in barges)
    ][:1]
    if scores["task_correct"].value is False and any(
        a.kind == "declines" for a in call.caller_acts
    ):
        faults.append("it did not offer the caller's day or time, so check that this was free")
    if faults := [*faults, *_unfinished(case, call, turn)]:
        return Score.of(False, "; ".join(faults))
    expect = case.expect
    if (expect.tools or expect.no_tools or expect.no_other_acts) and not call.tools_logged:
        return Score.error("it expects tools, and the agent does not report its tool calls")
    if (expect.says or expect.does_not_say or case.rule) and call.recording and not call.heard:
        return Score.error("it checks words, and the call was not transcribed")
    spoken = turn.model_copy(update={"steps": steps_of(call) or (Step(agent=""),)})
    result = expectations.passed(case, spoken, panel, score_by, call)
    errors = [each.reason for each in scores.values() if each.status == "error"]
    if result.value and errors:
        return Score.error(NOTHING_SHOWS if errors[0].startswith("nothing shows") else errors[0])
    task = scores["task_correct"]
    if result.value and call.expected and task.value is None and "the caller" in task.reason:
        return _unchecked(case, call, task.reason)
    if result.value and call.expected and not case.rule:
        return Score.of(True, task.reason)
    return result
