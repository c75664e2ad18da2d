"""A call as a rater gets it: what the judge was shown, and nothing that names it or its arm."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from earwitness.core.call import ToolCall
from earwitness.core.labelling import Item, Round
from earwitness.render.numbers import data
from earwitness.scorers.conversation import conversation
from earwitness.workflows.project import Project

HIDDEN = "[hidden]"
_LONGEST = 4000


class Line(NamedTuple):
    speaker: str
    text: str


@dataclass(frozen=True)
class Blind:
    lines: list[Line]
    ending: str | None
    instructions: str | None
    has_audio: bool


def _hider(names: tuple[str, ...]) -> re.Pattern[str]:
    """An arm called `A` or `2` is not hidden, since the same is in what people say."""
    telling = [each for each in names if len(each) > 1 and not each.isdecimal()]
    either = "|".join(map(re.escape, sorted(telling, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)


def blind(item: Item, round_: Round, project: Project) -> Blind:
    call = next(project.store.calls.get([item.call_id])).call
    talk, hider = (
        conversation(call),
        _hider(
            (*round_.hidden, call.id, call.source_id)
            if any(map(str.isdigit, call.source_id))
            else (*round_.hidden, call.id)
        ),
    )
    lines = []
    for turn in talk.turns:
        lines += [Line("tool", _told(each)) for each in turn.tools]
        lines += [Line(turn.speaker, turn.text)] if turn.sentences else []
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
        [Line(each.speaker, hider.sub(HIDDEN, each.text)) for each in lines],
        ending and ending.replace("_", " "),
        hider.sub(HIDDEN, instructions) or None,
        call.recording is not None,
    )


def _told(tool: ToolCall) -> str:
    result = "" if tool.result is None else f" \u2192 {data(tool.result)[:_LONGEST]}"
    return f"{tool.name}({data(tool.arguments)[:_LONGEST]}){result}"
