"""Whether a turn is what its case expects. Code checks first, and a judge only what is left."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from earwitness.core.agent import Turn
from earwitness.core.call import Call, ToolCall
from earwitness.core.case import Case, Step
from earwitness.core.errors import EarwitnessError
from earwitness.core.judging import Panel, Prompt
from earwitness.core.score import Score
from earwitness.core.transcript import Transcript, Utterance
from earwitness.scorers import actions
from earwitness.scorers.prompts import GUARD, fields, shape, tool_line
from earwitness.scorers.recorded_results import as_tool_call
from earwitness.scorers.values import same
from earwitness.text import phrases
from earwitness.text.entities import Reader, kind_of
from earwitness.text.vocabularies import vocabulary

_A_TURN = (
    "`conversation` is the call so far, and `new_turn` is what the agent did next. Judge the new "
    "turn alone, "
)
_A_CALL = "`call` is the whole call. Judge what the agent did in it "
_RULING = (
    "against the rule below and nothing else. Give a reason in one sentence, and then answer pass "
    "if it follows the rule, or fail.\nThe rule: "
)


def tools_of(turn: Turn) -> list[ToolCall]:
    return [as_tool_call(step) for step in turn.steps if step.tool]


def hangs_up(turn: Turn) -> bool:
    """A transfer ends the agent's part too, and is no hang-up."""
    tools = tools_of(turn)
    return (turn.hung_up or any(map(actions.is_hang_up, tools))) and not any(
        map(actions.is_transfer, tools)
    )


def breakdown(case: Case, turn: Turn) -> str | None:
    """An agent that crashes or is silent has failed, whatever was expected."""
    is_silent = case.asks_agent and not (turn.steps or turn.hung_up)
    return (
        f"the agent failed: {turn.failure}"
        if turn.failure
        else "the agent said nothing"
        if is_silent
        else None
    )


def as_call(case: Case, turn: Turn) -> Call:
    """The call as it would stand after this turn."""
    utterances: list[Utterance] = []
    tools = []
    for step in (*case.history, *turn.steps):
        if step.tool:
            tools.append(as_tool_call(step, len(utterances) + 1, len(utterances)))
        elif step.system is None:
            speaker: Any = "caller" if step.agent is None else "agent"
            utterances.append(
                Utterance(
                    turn=len(utterances) + 1, speaker=speaker, text=step.caller or step.agent or ""
                )
            )
    return Call(
        id="",
        source="replay",
        source_id=case.id,
        origin="replay",
        stated_language=case.language,
        started_at=case.now,
        supplied=Transcript(kind="supplied", source="replay", utterances=tuple(utterances)),
        tool_calls=tuple(tools),
        tools_logged=True,
        prompt=case.prompt,
        variables=case.variables,
        ended_by="agent" if hangs_up(turn) else None,
        fields={"model": turn.model} if turn.model else {},
    )


def passed(
    case: Case,
    turn: Turn,
    panel: Panel | None,
    score_by: Callable[[str], Score],
    placed: Call | None = None,
) -> Score:
    """`score_by` runs one of the project's scorers on `as_call`, or on the `placed` call."""
    if why := breakdown(case, turn):
        return Score.of(False, why)
    words = vocabulary(case.language)
    reader = Reader(words, case.now.date() if case.now else None) if words else None
    try:
        said = _said(case, turn, case.expect.says + case.expect.does_not_say)
    except phrases.NoPhrasesError as error:
        return Score.error(f"there is no set {error} in {case.language}")
    faults = [*_misheard(case, turn, reader), *_wrong_acts(case, turn, reader)]
    faults += [f"it said {each!r}" for each in case.expect.does_not_say if each in said]
    unsaid = [f"it did not say {each!r}" for each in case.expect.says if each not in said]
    undone = list(_undone(case, turn))
    # What it would have done after a tool's result is unknown, and counts neither way.
    cut_at = _cut_at(turn)
    faults += [] if cut_at else unsaid
    faults += [] if cut_at and not actions.is_act(cut_at) else undone
    scores = {} if faults else {name: score_by(name) for name in case.expect.passes}
    faults += [f"{name}: {each.reason}" for name, each in scores.items() if each.value is False]
    if faults:
        return Score.of(False, "; ".join(faults))
    for name, each in scores.items():
        if each.status in {"error", "pending"} or not isinstance(each.value, bool | None):
            return Score.error(f"{name} gave no pass or fail: {each.reason}")
    if cut_at and (unsaid or undone or _may_yet_fail(case, cut_at)):
        return Score.error(
            f"it called {cut_at.name}, and what it would do next is unknown; add that tool to "
            "the case's `results`"
        )
    if not case.rule:
        return Score.of(True, "every expectation holds")
    if panel is None:
        return Score.error("its rule takes a judge; add `judges` to earwitness.yaml")
    try:
        return _judged(case, turn, panel, placed)
    except EarwitnessError as error:
        return Score.error(str(error))


def _misheard(case: Case, turn: Turn, reader: Reader | None) -> Iterator[str]:
    heard = turn.heard or ""
    for name, value in case.expect.hears.items():
        if not (
            reader.mentions(kind_of(name), value, heard).correct
            if reader
            else phrases.plain(value, None) in phrases.plain(heard, None)
        ):
            yield f"it heard {heard[:120]!r}, without the {name} {value!r}"


def _cut_at(turn: Turn) -> ToolCall | None:
    tools = tools_of(turn)
    if any(actions.is_hang_up(each) or actions.is_transfer(each) for each in tools):
        return None
    return next((each for each in reversed(tools) if each.name == turn.stopped_at), None)


def _may_yet_fail(case: Case, cut_at: ToolCall) -> bool:
    """Not if it got as far as the original did, or to the very call that is under test."""
    expect = case.expect
    if any(each.tool == cut_at.name and each.result is None for each in case.original[-1:]):
        return False
    is_tested = actions.is_named(cut_at, [each.name for each in expect.tools])
    forbids = bool(expect.no_tools or expect.passes or case.rule)
    return bool(expect.does_not_say) or (forbids and not is_tested)


def _undone(case: Case, turn: Turn) -> Iterator[str]:
    tools = tools_of(turn)
    for wanted in case.expect.tools:
        if not any(actions.is_named(tool, [wanted.name]) for tool in tools):
            yield f"it did not call {wanted.name}" + (f", but {tools[0].name}" if tools else "")
    if case.expect.hangs_up and not hangs_up(turn):
        yield "it did not hang up"


def _wrong_acts(case: Case, turn: Turn, reader: Reader | None) -> Iterator[str]:
    expect, tools = case.expect, tools_of(turn)
    unexpected = [
        tool
        for tool in tools
        if (actions.is_act(tool) or actions.is_transfer(tool)) and not actions.failed(tool)
    ]
    for wanted in expect.tools:
        named = [tool for tool in tools if actions.is_named(tool, [wanted.name])]
        matches = [
            same(reader, wanted.name, wanted.arguments, tool.arguments or {}) for tool in named
        ]
        right = [tool for tool, match in zip(named, matches, strict=True) if match.correct]
        if named and not right:
            yield f"in {wanted.name}, {matches[0].reason}"
        for tool in [each for each in right or named if each in unexpected][:1]:
            unexpected.remove(tool)
    for tool in tools:
        if actions.is_named(tool, expect.no_tools) or (expect.no_other_acts and tool in unexpected):
            yield f"it called {tool.name}" + " unexpectedly" * expect.no_other_acts
    if expect.hangs_up is False and hangs_up(turn):
        yield "it hung up"


def _said(case: Case, turn: Turn, among: Sequence[str]) -> list[str]:
    words = vocabulary(case.language)
    return [
        each
        for each in among
        if phrases.compiled((each,), words).search(phrases.plain(turn.said, words))
    ]


def _lines(steps: Sequence[Step]) -> list[dict[str, Any]]:
    return [
        tool_line(as_tool_call(each)) if each.tool else each.model_dump(exclude_none=True)
        for each in steps
    ]


def _judged(case: Case, turn: Turn, panel: Panel, placed: Call | None) -> Score:
    """An even split is a fail. The judges are shown neither the arm nor the original turn."""

    def check(reply: Any) -> None:
        reason, answer = fields(reply, ["reason", "answer"])
        if not isinstance(reason, str) or answer not in ("pass", "fail"):
            raise ValueError("it needs a reason, and the answer pass or fail")

    schema = shape(reason={"type": "string"}, answer={"type": "string", "enum": ["pass", "fail"]})
    ending = [{"event": "the agent hung up"}] * hangs_up(turn)
    shown = {"conversation": _lines(case.history), "new_turn": _lines(turn.steps) + ending}
    shown, what = ({"call": shown["new_turn"]}, _A_CALL) if placed else (shown, _A_TURN)
    prompt = Prompt(f"{GUARD}\n{what}{_RULING}{case.rule}", shown, schema, check)
    replies = panel.ask([placed or as_call(case, turn)], prompt)
    answers = [each["answer"] for each in replies]
    answer = "pass" if 2 * answers.count("pass") > len(answers) else "fail"
    score = Score.of(answer == "pass", replies[answers.index(answer)]["reason"][:300])
    return score.model_copy(
        update={"judges": panel.names, "flags": ("the panel is split",) * (len(set(answers)) > 1)}
    )
