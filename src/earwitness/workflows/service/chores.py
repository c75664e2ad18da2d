"""What is done on a schedule: pulls, retention, known answers, and runs of plans."""

from collections.abc import Iterator
from typing import NamedTuple

from earwitness.core.errors import InputError, ProviderError
from earwitness.core.task import Kind
from earwitness.core.units import plural
from earwitness.store.alerts import DAY_MS
from earwitness.store.database import now_ms
from earwitness.workflows import running
from earwitness.workflows.drift import known_answers, missed
from earwitness.workflows.erase import erase_expired
from earwitness.workflows.project import Project
from earwitness.workflows.pull import pull
from earwitness.workflows.service.notifying import alert
from earwitness.workflows.service.scoring import to_score
from earwitness.workflows.service.spreading import across_workers

RETENTION, KNOWN_ANSWERS = "retention", "known answers"


class Timed(NamedTuple):
    kind: Kind
    subject: str
    cron: str
    is_made_up: bool = True
    """Whether a time that passed while no worker was up is made up for."""


def timetable(project: Project) -> Iterator[Timed]:
    settings = project.settings
    yield Timed("watch", "calls", "*/20 * * * * *", False)
    if settings.retention_days:
        yield Timed("chore", RETENTION, "17 2 * * *")
    if settings.known_answers:
        yield Timed("chore", KNOWN_ANSWERS, "47 2 * * *")
    for each in settings.schedules:
        if each.when and each.pull:
            yield Timed("pull", each.pull, each.when, False)
        elif each.when and each.run:
            yield Timed("run", each.run, each.when)


def pull_from(platform: str, project: Project) -> None:
    store, intake = project.store, project.settings.intake

    def owe_scores(ids: list[str]) -> None:
        new = store.calls.get(store.upkeep.unstamped(ids))
        store.tasks.add(to_score(store, (each.call for each in new)))

    done = pull(
        platform,
        base_url=dict[str, str](intake.base_urls.items()).get(platform),
        recordings=intake.recordings,
        allow_private=intake.allow_private,
        expire=False,
        on_storing=owe_scores,
        project=project,
    )
    if done.errors:
        raise ProviderError(f"{plural(done.failed, 'call')} failed, such as {done.errors[0]}")


def chore(name: str, project: Project) -> None:
    if name == RETENTION and (days := project.settings.retention_days):
        project.store.tasks.expire(now_ms() - days * DAY_MS)
        erase_expired(project)
    elif name == KNOWN_ANSWERS:
        _check_known_answers(project)


def _check_known_answers(project: Project) -> None:
    if project.judges:
        project.judges.begin_batch()
    misses = missed(project, known_answers(project))
    if errors := [each for each in misses if each.got.status == "error"]:
        raise ProviderError(f"{errors[0].scorer}: {errors[0].got.reason}")
    for name in {each.scorer for each in misses}:
        calls = [project.store.calls.resolve(each.call) for each in misses if each.scorer == name]
        text = (
            f"{name} has drifted: it no longer gives the known answer for "
            f"{plural(len(calls), 'call')}."
        )
        alert(
            project,
            [name, now_ms() // DAY_MS],
            kind="drift",
            text=text,
            scorer=name,
            examples=calls[:5],
        )


def run_plan(name: str, project: Project) -> None:
    """A run that was cut short, as by a worker's death, is gone on with."""
    path, marks, mark = project.folder / name, project.store.marks, f"running {name}"
    if not path.is_file():
        raise InputError(f"schedules: there is no plan {path}")
    resume = bool(marks.get(mark)) and running.has_unfinished(path, project)
    marks.put(mark, True)
    result = running.run(path, resume=resume, project=project, spread=across_workers)
    marks.put(mark, False)
    if result.verdict in {"fail", "invalid"}:
        text = f"The scheduled run of {name} has the verdict {result.verdict}."
        alert(project, result.id, kind="run", text=text, page=f"/runs/{result.id}")
