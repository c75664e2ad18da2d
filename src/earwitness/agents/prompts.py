"""A prompt, filled in for a moment. One with logic or filters is Liquid, as Vapi's are."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from earwitness.core.agent import Moment, SetUpError

_LIQUID = re.compile(r"\{%|\{\{[^{}|]*\|[^{}]*\}\}")
_PLACEHOLDER = re.compile(r"""\{\{\s*["']?([\w.]+)["']?\s*\}\}""")
_CLOCK = {
    **dict.fromkeys(
        ["now", "current_time", "system__time", "system__time_utc"], "%A, %Y-%m-%d %H:%M %z"
    ),
    "date": "%Y-%m-%d",
    "time": "%H:%M",
}


def _parsed(template: str) -> Any:
    from earwitness.agents.liquid_dialect import parsed

    return parsed(template)


@contextmanager
def _as_liquid() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        place = re.search(r"^(\d+) \| ", str(error), re.MULTILINE)
        why = str(error).partition("\n")[0][:200] + (f", on line {place[1]}" if place else "")
        raise SetUpError(f"the prompt has logic or filters that Liquid cannot run: {why}") from None


def _value(name: str, moment: Moment) -> object:
    found: Any = moment.variables
    for key in [name] if name in found else name.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    if name in _CLOCK and moment.now and found is None:
        return moment.now.strftime(_CLOCK[name])
    return (
        {"original_prompt": moment.prompt or "", "node": moment.node}.get(name)
        if found is None
        else found
    )


def filled(template: str, moment: Moment) -> str:
    """A plain placeholder with no value stays as it is. A value is never read as a template."""
    if _LIQUID.search(template):
        moment = replace(moment, now=moment.now or datetime.now(UTC))
        own = {name: _value(name, moment) for name in (*_CLOCK, "node", "original_prompt")}
        with _as_liquid():
            return str(_parsed(template).render(moment.variables | own))

    def fill(placeholder: re.Match[str]) -> str:
        value = _value(placeholder[1], moment)
        return (
            placeholder[0]
            if value is None
            else value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False)
        )

    return _PLACEHOLDER.sub(fill, template)


def _lacking(path: tuple[Any, ...], moment: Moment) -> str | None:
    """As much of a Liquid variable's path as leads to nothing."""
    if not isinstance(path[0], str) or path[0] in {"forloop", "tablerowloop"}:
        return None
    found, depth = _value(path[0], moment), 1
    for key in path[1:]:
        if not (isinstance(found, dict) and isinstance(key, str)) or key in {"size", "first"}:
            break
        found, depth = found.get(key), depth + 1
    return ".".join(path[:depth]) if found is None else None


def unfilled(template: str, moment: Moment) -> set[str]:
    if _LIQUID.search(template):
        with _as_liquid():
            paths = _parsed(template).global_variable_segments()
        return {name for path in paths if (name := _lacking(path, moment))}
    return {name for name in _PLACEHOLDER.findall(template) if _value(name, moment) is None}
