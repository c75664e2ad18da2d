"""A call as a rater gets it: what the judge was shown, and nothing that names it or its arm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from earwitness.core.call import Call, ToolCall
from earwitness.core.labelling import Item, Round, Rubric
from earwitness.core.registration import Registered, Terms
from earwitness.render.numbers import data
from earwitness.scorers.conversation import conversation
from earwitness.text.hiding import hidden
from earwitness.workflows.project import Project

_LONGEST = 4000
_ARM_KEYS = ("arm", "variant", "experiment")


class Line(NamedTuple):
    speaker: str
    text: str


@dataclass(frozen=True)
class Blind:
    lines: list[Line]
    ending: str | None
    instructions: str | None
    has_audio: bool


def _arm(call: Call) -> tuple[str, ...]:
    own = (data(each.get(key)) for each in (call.fields, call.variables) for key in _ARM_KEYS)
    return call.agent or "", call.agent_version or "", *own


def _vendors(project: Project) -> Iterator[set[str]]:
    for _, event in project.store.ledger.all("registered"):
        content = Registered.model_validate_json(event.told["document"]).content
        if (terms := Terms.model_validate(content["plan"]["registration"])).blind:
            pinned = (
                arm.get(key) for arm in content["arms"].values() for key in ("model", "version")
            )
            yield {*terms.names, *(each for each in pinned if isinstance(each, str))}


def blinding(calls: Sequence[Call], rubric: Rubric, project: Project) -> dict[str, Any]:
    """A round's `hidden` and `shows_prompt`."""
    arms = set(map(_arm, calls))
    differing = [names for names in map(set, zip(*arms, strict=True)) if len(names) > 1]
    if any("case" in call.fields for call in calls):  # it may be a bake-off's
        differing += _vendors(project)
    # Where arms differ in their prompts, to show one is to name its arm.
    is_one_arm = len(arms) == len({frozenset(call.tags) for call in calls}) == 1
    is_shared = is_one_arm or len({call.prompt for call in calls}) == 1
    return {
        "hidden": sorted({name for names in differing for name in names if name}),
        "shows_prompt": rubric.with_prompt and is_shared,
    }


def blind(item: Item, round_: Round, project: Project) -> Blind:
    call = next(project.store.calls.get([item.call_id])).call
    source = [call.source_id] * any(map(str.isdigit, call.source_id))
    talk, names = conversation(call), (*round_.hidden, call.id, *source)
    lines = []
    for turn in talk.turns:
        lines += [Line("tool", _told(each)) for each in turn.tools]
        lines += [Line(turn.speaker, turn.text)] if turn.sentences else []
    scorer = project.scorers.get(round_.rubric.scorer)
    if scorer and "expected" in scorer.needs and call.expected:  # or a rater could not tell
        lines += [Line("tool", f"What was right: {data(call.expected)[:_LONGEST]}")]
        lines += [Line("tool", f"What was recorded: {data(call.facts)[:_LONGEST]}")] * bool(
            call.facts
        )
    shown = [
        call.prompt or "",
        *(f"{name}: {data(value)}" for name, value in call.variables.items() if not round_.hidden),
    ]
    instructions = "\n".join(shown).strip() if round_.shows_prompt else ""
    ending = (
        "transferred to a person"
        if talk.transferred
        else call.ended_by and f"ended by {call.ended_by}"
    )
    return Blind(
        [Line(each.speaker, hidden(each.text, names)) for each in lines],
        ending and ending.replace("_", " "),
        hidden(instructions, names) or None,
        call.recording is not None,
    )


def _told(tool: ToolCall) -> str:
    result = "" if tool.result is None else f" \u2192 {data(tool.result)[:_LONGEST]}"
    return f"{tool.name}({data(tool.arguments)[:_LONGEST]}){result}"
