"""A prompt, filled in for a moment. One with logic or filters is Liquid, as Vapi's are."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.parser import parse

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


@lru_cache(16)
def _parsed(template: str) -> Any:
    import liquid

    def date(context: liquid.FilterContext, given: object, form: str, zone: str = "UTC") -> str:
        now = context.resolve("now")
        at = parse(str(now if given in ("now", "today") else given), fuzzy=True)
        return at.replace(tzinfo=at.tzinfo or UTC).astimezone(ZoneInfo(zone)).strftime(form)

    limits = liquid.ResourceLimits(max_loop_iterations=100_000, max_render_size=2**22)
    environment = liquid.Environment(resource_limits=limits)
    environment.filters["date"] = date
    return environment.parse(template)


@contextmanager
def _as_liquid() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        why = str(error).partition("\n")[0][:200]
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


def unfilled(template: str, moment: Moment) -> set[str]:
    names = _PLACEHOLDER.findall(template)
    if _LIQUID.search(template):
        with _as_liquid():
            names = _parsed(template).global_variables()
    return {name for name in names if _value(name, moment) is None}
