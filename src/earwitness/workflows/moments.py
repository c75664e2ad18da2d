"""Cut a call at an agent's turn: what it knew before, and what it then did."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from earwitness.core.agent import Turn
from earwitness.core.call import Call, ToolCall
from earwitness.core.case import Step
from earwitness.core.errors import InputError
from earwitness.core.transcript import Utterance
from earwitness.scorers.actions import scalars_in
from earwitness.text.words import words

Line = Utterance | ToolCall


@dataclass(frozen=True)
class Cut:
    known: dict[str, Any]
    """The fields of a case that say what the agent knew."""
    original: Turn
    last_said: list[Utterance]
    """The caller's words just before."""
    goes_on: bool
    """Whether the caller spoke again afterwards."""


def lines_of(call: Call) -> list[Line]:
    """By the agent's own transcript, which is what it understood; with none, by ours."""
    return call.lines(call.supplied or call.heard)


def _is_agents(line: Line) -> bool:
    return isinstance(line, ToolCall) or line.speaker == "agent"


def agent_turns(call: Call) -> list[int]:
    return list(dict.fromkeys(line.turn for line in lines_of(call) if _is_agents(line)))


def _step(line: Line, by_ms: int | None = None) -> Step:
    if isinstance(line, Utterance):
        return Step(agent=line.text) if line.speaker == "agent" else Step(caller=line.text)
    is_late = by_ms is not None and (line.end_ms or 0) > by_ms
    return Step(tool=line.name, arguments=line.arguments, result=None if is_late else line.result)


def cut(call: Call, turn: int) -> Cut:
    lines = lines_of(call)
    start = next(
        (at for at, line in enumerate(lines) if line.turn == turn and _is_agents(line)), None
    )
    if start is None:
        near = sorted(sorted(agent_turns(call), key=lambda each: abs(each - turn))[:8])
        none = (
            "it has none" if call.said else "it has no transcript, which `earwitness score` makes"
        )
        cure = f"the nearest that are, are {', '.join(map(str, near))}" if near else none
        raise InputError(f"turn {turn} of {call.source_id} is not the agent's; {cure}")
    if any(isinstance(line, Utterance) and line.speaker == "unknown" for line in lines[:start]):
        raise InputError(f"{call.source_id}: it is not known who spoke in some turn before {turn}")
    end = next((at for at in range(start, len(lines)) if not _is_agents(lines[at])), len(lines))
    at_ms = lines[start].start_ms
    history: list[Step] = []
    spoken, waiting = 0, list(call.later_instructions)
    for seen, line in enumerate([*lines[:start], None]):
        while waiting and waiting[0].position <= spoken and waiting[0].tools <= seen - spoken:
            history.append(Step(system=waiting.pop(0).text))
        history += [_step(line, at_ms)] if line else []
        spoken += isinstance(line, Utterance)
    later = "\n\n".join(each.text for each in call.later_instructions)
    prompt = (call.prompt or "").removesuffix(later).removesuffix("\n\n" * bool(later)) or None
    earlier_nodes = [line.node for line in lines[:start] if line.node]
    known = {
        "now": call.started_at and call.started_at + timedelta(milliseconds=at_ms or 0),
        "language": call.language,
        # The move to the turn's own node is part of what is being tried.
        "node": earlier_nodes[-1] if earlier_nodes else None,
        "variables": _variables(call, [prompt, *(value for step in history for _, value in step)]),
        "history": history,
        "tools": call.tools,
        "prompt": prompt,
    }
    first_said = next((at + 1 for at in reversed(range(start)) if _is_agents(lines[at])), 0)
    last_said = [line for line in lines[first_said:start] if isinstance(line, Utterance)]
    hung_up = end == len(lines) and call.ended_by == "agent"
    original = Turn(
        steps=tuple(map(_step, lines[start:end])),
        hung_up=hung_up,
        heard=" ".join(u.text for u in last_said),
    )
    return Cut(known, original, last_said, end < len(lines))


def _variables(call: Call, seen: list[Any]) -> dict[str, Any]:
    """One that was set in the course of the call stays only if its value had come up by then."""
    so_far = f" {' '.join(word for each in seen if each for word in words(str(each)))} "

    def had_come_up(value: object) -> bool:
        texts = [" ".join(words(each)) for _, each in scalars_in({"value": value})]
        return bool(texts) and all(len(each) > 2 and f" {each} " in so_far for each in texts)

    return {
        name: value
        for name, value in call.variables.items()
        if name not in call.collected or had_come_up(value)
    }
