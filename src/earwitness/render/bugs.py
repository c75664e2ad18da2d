"""Confirmed findings as a bug report."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from earwitness.core.call import Call, ToolCall
from earwitness.core.score import Finding
from earwitness.core.units import plural
from earwitness.render.ci import plain
from earwitness.render.numbers import data, title, where

_TURNS_BEFORE = 2


class Bug(NamedTuple):
    scorer: str
    call_id: str
    finding: Finding
    """Only its place is read."""
    what: str
    rule: str
    call: Call | None
    turn: int | None


def _excerpt(call: Call, turn: int) -> list[str]:
    return [
        f"> tool: {plain(f'{line.name}({data(line.arguments)})')}  "
        if isinstance(line, ToolCall)
        else f"> {line.speaker}: {plain(line.text, 600)}  "
        for line in call.lines(call.supplied or call.heard)
        if turn - _TURNS_BEFORE <= line.turn <= turn
    ]


def markdown(bugs: Sequence[Bug]) -> str:
    lines = [f"# {plural(len(bugs), 'confirmed finding')}", "", "Personal details have stand-ins."]
    for scorer, group in groupby(
        sorted(bugs, key=lambda each: each.scorer), lambda each: each.scorer
    ):
        own = list(group)
        lines += ["", f"## {plain(title(scorer))} ({len(own):,})"]
        for bug in own:
            agent = (
                " ".join(filter(None, [bug.call.agent, bug.call.agent_version])) if bug.call else ""
            )
            lines += ["", f"### {plain(bug.what)}", ""]
            lines += [f"- Where: `earwitness show {bug.call_id}`, at {where(bug.finding)}"]
            lines += [f"- Agent: {plain(agent)}"] * bool(agent)
            lines += [f"- Expected: {plain(bug.rule, 600)}"] * bool(bug.rule)
            lines += ["", *_excerpt(bug.call, bug.turn)] if bug.call and bug.turn else []
    return "\n".join([*lines, ""])
