"""What a case expects when the user has not said: by the original turn, or by a scorer."""

from typing import Any

from earwitness.core.call import Call
from earwitness.core.case import Expect, ExpectedTool
from earwitness.core.errors import InputError
from earwitness.scorers import actions, expectations
from earwitness.workflows import moments
from earwitness.workflows.grading import safely
from earwitness.workflows.project import Project

_PROSE_WORDS = 5


def as_it_did(found: moments.Cut) -> dict[str, Any]:
    """The same acts with the same details, however it looks things up or words a note."""
    tools = [
        each
        for each in expectations.tools_of(found.original)
        if not (actions.is_aside(each) or actions.failed(each))
    ]
    acts = [each for each in tools if not actions.is_lookup(each)]
    expected = [
        ExpectedTool(
            name=each.name,
            arguments={
                key: value
                for key, value in (
                    each.arguments.items() if acts and isinstance(each.arguments, dict) else ()
                )
                if not (isinstance(value, str) and len(value.split()) > _PROSE_WORDS)
            },
        )
        for each in acts or tools[:1]
    ]
    by_tool = any(map(actions.is_hang_up, expectations.tools_of(found.original)))
    hung_up = expectations.hangs_up(found.original)
    # A platform may end a call on a phrase, and no replay would show that.
    ending = {"hangs_up": hung_up} if by_tool or not hung_up else {}
    return {"tools": expected, "no_other_acts": True} | ending


def located(
    project: Project, call: Call, scorer: str | None, *, guardrail: bool
) -> tuple[int, Expect]:
    """The turn, and what the scorer's verdict on it implies."""
    turns = moments.agent_turns(call)
    if not turns:
        raise InputError("the agent has no turn in it")
    pointed: list[int] = []
    if scorer:
        # A stored score may count its turns in our transcript, and a case counts in the agent's.
        as_understood = call.model_copy(
            update={"heard": None, "aligned": None, "listening": None} if call.supplied else {}
        )
        score = safely(project.scorers[scorer], as_understood)
        pointed = [each.turn for each in score.findings if each.turn] or list(score.turns)
    if not (pointed or guardrail):
        raise InputError(f"{scorer} points at no turn of its transcript")
    acts = [
        each.turn for each in call.tool_calls if actions.is_act(each) or actions.is_transfer(each)
    ]
    first = min(pointed or acts or [each.turn for each in call.tool_calls] or turns[-1:])
    turn = next((each for each in turns if each >= first), turns[-1])
    if not (pointed and scorer):
        return turn, Expect()
    # If the scorer has nothing to say of a call with no transfer, to make none is no fix.
    tools = [each for each in call.tool_calls if each.turn == turn and actions.is_transfer(each)]
    others = tuple(each for each in call.tool_calls if not actions.is_transfer(each))
    without = as_understood.model_copy(update={"tool_calls": others, "ended_by": None})
    if safely(project.scorers[scorer], without).status != "not_applicable":
        tools = []
    return turn, Expect(
        passes=(scorer,),
        tools=() if guardrail else tuple(ExpectedTool(name=each.name) for each in tools[:1]),
    )
