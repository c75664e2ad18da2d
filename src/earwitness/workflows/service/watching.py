"""Look over recent calls for a regression, a failing scorer, a silence, or work that is stuck."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any
from urllib.parse import urlencode

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.task import RUNNING
from earwitness.core.units import amount, plural, span
from earwitness.stats.means import rate
from earwitness.stats.watching import LEAST_BEFORE, strongest_rise
from earwitness.store.alerts import DAY_MS, Answer
from earwitness.store.database import now_ms
from earwitness.verdicts.calibration import group_of
from earwitness.workflows.project import Project
from earwitness.workflows.service.notifying import alert

RISK_A_MONTH = 0.04
"""Of any false alert at all. It is under 5%, since the limits are approximate."""
RECENT_CALLS, LEAST_A_MONTH = 50_000, 3000
_EXAMPLES, _LAST_TRIES, _EXPECTED = 5, 20, 20
_HOUR_MS, _WEEK_MS = 3_600_000, 7 * DAY_MS
_MARK = "watched"


def watched(project: Project) -> dict[str, str]:
    names = project.settings.alerts.scorers or project.scorers
    if unknown := [name for name in names if name not in project.scorers]:
        raise InputError(f"alerts.scorers: there is no scorer {unknown[0]!r}, or it is off")
    return {name: project.versions[name] for name in names}


def _when(at_ms: int) -> str:
    return f"{datetime.fromtimestamp(at_ms / 1000, UTC):%Y-%m-%d %H:%M} UTC"


def look_at_scores(project: Project) -> None:
    store, now = project.store, now_ms()
    series = store.alerts.series(watched(project), RECENT_CALLS, store.tasks.unscored(RECENT_CALLS))
    began: dict[str, Any] = store.marks.get(_MARK) or {}
    # One that is pending may be a pass that takes longer to show than a fail does.
    settled = {
        key: [
            each
            for each in takewhile(lambda a: a.status != "pending" or a.passed_over, answers)
            if each.status == "ok"
        ]
        for key, answers in series.items()
    }
    monthly = max(
        store.alerts.arrivals(now - 30 * DAY_MS),
        30 * store.alerts.arrivals(now - DAY_MS),
        LEAST_A_MONTH,
    )
    scorers = {name for (_, name), each in settled.items() if len(each) > LEAST_BEFORE}
    for (agent, name), answers in settled.items():
        if name not in scorers or series[agent, name][-1].at[0] < now - 2 * DAY_MS:
            continue
        since = tuple(began.get(key := f"{name} {agent}", (0, 0)))
        answers = [each for each in answers if each.at >= since]
        failed = np.array([each.failed for each in answers], bool)
        rise = strongest_rise(failed, RISK_A_MONTH / monthly / len(scorers))
        if rise and rise.excess > 0:
            _regression(project, agent, name, answers[: rise.at], answers[rise.at :])
            # Calls from now on are the new normal, so only a further fall is told of.
            began[key] = answers[-1].at
            store.marks.put(_MARK, began)
    for name in {name for _, name in series}:
        latest = sorted(
            a for (_, own), each in series.items() if own == name for a in each[-_LAST_TRIES:]
        )
        _errors(project, name, [each for each in latest if each.status != "pending"][-_LAST_TRIES:])


def _passing(answers: Sequence[Answer]) -> str:
    found = rate(sum(not each.failed for each in answers), len(answers))
    ends = span(found.low, found.high, "share")
    return f"{amount(found.estimate, 'share')} of {plural(len(answers), 'call')} ({ends})"


def _regression(
    project: Project, agent: str | None, name: str, before: list[Answer], after: list[Answer]
) -> None:
    text = (
        f"{name} has got worse{f' for {agent}' if agent else ''}. It passed {_passing(after)} "
        f"since {_when(after[0].at[0])}, against {_passing(before)} before. The start was "
        "picked for looking bad, so the true fall is likely to be smaller."
    )
    if project.standings.judges_under(name):
        project.standings.refresh()
        about = project.store.labels.about([each.call_id for each in after]).values()
        standing = project.standings.of(name, {group_of(e.kind, e.language) for e in about})
        text += f" It rests on a judge: {standing.words}."
    alert(
        project,
        [agent, name, after[0].call_id],
        kind="regression",
        text=text,
        agent=agent,
        scorer=name,
        examples=[each.call_id for each in after if each.failed][-_EXAMPLES:],
        page="/calls?" + urlencode({"failing": name} | ({"agent": agent} if agent else {})),
    )


def _errors(project: Project, name: str, latest: list[Answer]) -> None:
    errors = [each for each in latest if each.status == "error"]
    if 2 * len(errors) >= _LAST_TRIES and errors[-1].at[0] > now_ms() - DAY_MS:
        alert(
            project,
            [name, now_ms() // DAY_MS],
            kind="scorer",
            text=(
                f"{name} keeps failing: it gave an error for {len(errors)} of the last "
                f"{len(latest)} calls."
            ),
            scorer=name,
            examples=[each.call_id for each in errors[-_EXAMPLES:]],
            page="/calls?" + urlencode({"score": f"{name}=error"}),
        )


def look_for_silence(project: Project) -> None:
    """A night or a weekend is no silence, since the weeks before were as quiet then."""
    arrivals, now = project.store.alerts, now_ms()
    if (last := arrivals.last_arrival_ms(now)) is None:
        return
    text = f"No call has arrived since {_when(last)}."
    if minutes := project.settings.alerts.quiet_minutes:
        if now - last < minutes * 60_000:
            return
    else:
        if now - last < _HOUR_MS // 4:
            return
        until, periods = min(now, last + _WEEK_MS - 1), [_WEEK_MS * n for n in (1, 2, 3)]
        if not arrivals.last_arrival_ms(last - _WEEK_MS):  # there is not yet a week to go by
            until, periods = min(now, last + DAY_MS - 1), [DAY_MS * n for n in (1, 2, 3)]
        # The margins keep a pull that runs a little earlier or later from counting.
        counts = [
            arrivals.arrivals(last - back + 300_000, until - back - 300_000)
            for back in periods
            if arrivals.last_arrival_ms(last - back)
        ]
        if min(counts, default=0) < _EXPECTED:
            return
        text += f" The same hours have had at least {min(counts):,} before."
    alert(project, last, kind="silence", text=text)


def look_at_tasks(project: Project) -> None:
    """Each trouble is told of once a day, for as long as it lasts."""
    now, counts = now_ms(), project.store.tasks.counts()
    if failed := sum(each.tasks for each in counts if each.state == "failed"):
        text = f"{plural(failed, 'task')} could not be done, and will not be tried again unasked."
        alert(project, ["failed", now // DAY_MS], kind="tasks", text=text)
    is_rationed = project.settings.judges and project.settings.judges.has_daily_budget
    for each in counts:
        is_held = each.kind in RUNNING or (is_rationed and each.kind == "judge")
        if each.state in {"waiting", "running"} and not is_held and each.oldest_ms < now - _HOUR_MS:
            text = f"The workers are behind: some work has waited since {_when(each.oldest_ms)}."
            alert(project, ["behind", now // DAY_MS], kind="tasks", text=text)
