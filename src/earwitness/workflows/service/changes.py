"""Notice when an agent's calls report another model or prompt."""

import re
from collections import defaultdict
from typing import Any

from earwitness.core.call import Call
from earwitness.core.digest import digest, text_digest
from earwitness.core.task import New
from earwitness.store.alerts import DAY_MS
from earwitness.store.database import now_ms
from earwitness.workflows.project import Project

AGREEING = 3
"""A line of a prompt counts once so many calls in a row have it, or lack it."""
REST_MS = 3_600_000
_KNOWN_DAYS = 7
"""One that was in use so lately, such as a fallback, is no change."""
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = re.compile(
    rf"\b((mon|tues|wednes|thurs|fri|satur|sun)day,? )?({_MONTH} \d\d?\w*|"
    rf"\d\d?\w* (of )?{_MONTH}),? \d{{4}}\b.*"
    r"|\b\d{4}-\d\d-\d\d.*|\b\d\d?[/.]\d\d?[/.]\d{4}\b.*",
    re.IGNORECASE,
)


def _lines(call: Call) -> set[str]:
    """Hashes of its prompt's sentences, without its variables' values or today's date."""
    prompt = call.prompt or ""
    values = {str(each) for each in call.variables.values() if isinstance(each, str | int | float)}
    for value in sorted((each for each in values if len(each) > 1), key=len, reverse=True):
        prompt = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "", prompt)
    sentences = re.split(r"\n|(?<=[a-z]{4}[.!?]) |(?<=\d[.!?]) ", prompt)
    return {
        text_digest(" ".join(_CLOCK.sub("", each).split())) for each in sentences if each.strip()
    }


def _has_changed(known: dict[str, Any], calls: list[Call]) -> bool:
    """What is `known` is brought up to date. The newest call comes first."""
    today, prompts = now_ms() // DAY_MS, [_lines(each) for each in calls if each.prompt]
    found = {"models": str(calls[0].fields.get("model") or "")}
    if len(prompts) == AGREEING:
        in_all, in_any = set.intersection(*prompts), set.union(*prompts)
        if "in_all" not in known or in_all - set(known["in_any"]) or set(known["in_all"]) - in_any:
            known |= {"in_all": sorted(in_all), "in_any": sorted(in_any)}
        found["prompts"] = digest(known["in_all"])
    changed = False
    for kind, name in found.items():
        if name:
            seen = known.get(kind, {})
            changed |= bool(seen) and name not in seen
            known[kind] = {each: day for each, day in seen.items() if day > today - _KNOWN_DAYS}
            known[kind][name] = today
    return changed


def runs_due(project: Project) -> None:
    """A change within an hour of the last one's run waits for that hour to end."""
    store, schedules = (
        project.store,
        [each for each in project.settings.schedules if each.on_change],
    )
    latest: dict[str, list[str]] = defaultdict(list)
    for id_, agent in store.alerts.newest(2000) if schedules else ():
        latest[agent or ""].append(id_)
    for agent, ids in latest.items():
        names = {"*", agent.casefold()}
        plans = [str(s.run) for s in schedules if names & {each.casefold() for each in s.on_change}]
        if not plans or not (calls := [each.call for each in store.calls.get(ids[:AGREEING])]):
            continue
        known = dict(before := store.marks.get(f"agent {agent}") or {})
        if _has_changed(known, calls):
            known["run_ms"] = max(now_ms(), min(known.get("run_ms", 0), now_ms()) + REST_MS)
            store.tasks.add([New("run", plan, plan, due_ms=known["run_ms"]) for plan in plans])
        if known != before:
            store.marks.put(f"agent {agent}", known)
