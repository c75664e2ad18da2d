"""Share a run's trials out among the workers. Each does them as the command would."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from earwitness.core.errors import InputError
from earwitness.core.run import Run
from earwitness.core.task import Done, New, Task
from earwitness.store import workers
from earwitness.store.database import batches
from earwitness.workflows.project import Project
from earwitness.workflows.running import attempt_some

_LARGEST_SHARE, _NO_WORKER_S = 500, 30


def _takers(project: Project) -> int:
    return sum(each.takes != "calls" for each in workers.alive(project.store.tasks.database))


def across_workers(
    plan: Path, record: Run, due: list[int], project: Project, tell: Callable[[int], None]
) -> None:
    tasks, path = project.store.tasks, plan.absolute()
    if not path.is_relative_to(project.folder):
        raise InputError(f"{plan}: workers find a plan only in the project's folder; move it there")
    name, least = path.relative_to(project.folder).as_posix(), record.listing.plan.concurrency
    size = min(_LARGEST_SHARE, max(least, len(due) // (4 * max(1, _takers(project)))))
    # If this process died, the shares that it gave out may still be under way.
    _wait(record, project, lambda: None, raises=False)
    ended = project.store.runs.ended(record.id)
    shares = batches([at for at in due if at not in ended], size)
    tasks.add([New("trials", record.id, name, json.dumps(each).encode()) for each in shares])
    try:
        _wait(record, project, lambda: tell(len(project.store.runs.ended(record.id))), raises=True)
    finally:
        tasks.call_off(record.id)


def _wait(record: Run, project: Project, tell: Callable[[], None], *, raises: bool) -> None:
    had_worker = time.monotonic()
    while left := project.store.tasks.about([record.id]):
        if failed := [each for each in left if each.due_ms is None]:
            project.store.tasks.call_off(record.id)
            if raises:
                raise InputError(f"a worker could not do its trials: {failed[0].problem}")
        had_worker = time.monotonic() if _takers(project) else had_worker
        if time.monotonic() > had_worker + _NO_WORKER_S:
            raise InputError("no worker takes runs; start `earwitness serve`, and add --resume")
        tell()
        time.sleep(0.25)


def do_trials(tasks: Sequence[Task], project: Project) -> Done:
    for task, body in project.store.tasks.bodies(tasks):
        attempt_some(project.folder / task.subject, task.key, json.loads(body), project)
    return Done({}, [])
