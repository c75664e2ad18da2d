"""One worker's tools, and which of them each kind of task is done with."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from earwitness.config.settings import FILE_NAME
from earwitness.core.errors import EarwitnessError, InputError, StoreError
from earwitness.core.task import OUTAGE_TRIES, RUNNING, TRIES, Done, Failed, Kind, Task
from earwitness.core.transcriber import Transcriber
from earwitness.importers.apis import APIS
from earwitness.net.keys import key_from
from earwitness.net.retry import PassingError
from earwitness.store.changes import revision
from earwitness.store.database import now_ms
from earwitness.workflows.facts import FactFinder
from earwitness.workflows.project import Project
from earwitness.workflows.service import changes, chores, notifying, spreading, watching
from earwitness.workflows.service.receiving import receive
from earwitness.workflows.service.recordings import add_recordings
from earwitness.workflows.service.scoring import Scoring

_log = logging.getLogger(__name__)


def check(project: Project) -> None:
    """Mistakes in the settings, which should stop a service before it starts."""
    watching.watched(project)
    FactFinder(project)
    project.transcriber()
    for variable in notifying.destinations(project).values():
        key_from(variable)
    for each in project.settings.schedules:
        if each.pull:
            key_from(APIS[each.pull].key_env)
        elif not (project.folder / str(each.run)).is_file():
            raise InputError(f"{FILE_NAME}: schedules names {each.run}, and there is no such plan")


class Desk:
    """Settings that are saved while it runs hold from the next job on, if they can be read."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._threads, self._lock = threads, threading.Lock()
        self.project = Project(folder)
        self.project.store = self.store = self.project.open_store(durable=True)
        self._changed_at = self.project.changed_at()
        check(self.project)
        self._transcriber: Transcriber | None = self.project.transcriber(1, threads)
        self._projects: dict[Kind, Project] = {}
        self.stamp = Scoring(self.project, self._transcriber).stamp
        self._looked: tuple[int, int] = -1, 0

    def refresh(self) -> bool:
        """Whether the settings have changed."""
        with self._lock:
            if (changed_at := self.project.changed_at()) == self._changed_at:
                return False
            self._changed_at = changed_at
            try:
                (project := Project(self.project.folder)).store = self.store
                check(project)
                if project.settings.transcriber != self.project.settings.transcriber:
                    self._transcriber = project.transcriber(1, self._threads)
                self.stamp = Scoring(project, self._transcriber).stamp
            except EarwitnessError as error:
                _log.error("settings not taken", extra={"told": {"why": str(error)}})
                return False
            self.project, self._projects = project, {}
            return True

    def _project(self, kind: Kind) -> Project:
        """Judges count their spending by the batch, so kinds that run side by side share none."""
        with self._lock:
            if kind not in self._projects or kind in RUNNING:
                project = Project(self.project.folder, **dict(self.project.settings))
                project.store, self._projects[kind] = self.store, project
            return self._projects[kind]

    def do(self, tasks: Sequence[Task]) -> Done:
        """They are of one kind. Raises `StoreError`, which is no fault of theirs."""
        try:
            return self._do(tasks[0].kind, tasks)
        except StoreError:
            raise
        except Exception as error:
            if not isinstance(error, EarwitnessError):
                _log.exception("job crashed")
            why = (
                str(error)
                if isinstance(error, EarwitnessError)
                else f"it raised {type(error).__name__}; see the log"
            )
            is_passing = isinstance(error, PassingError | OSError)
            failed = Failed(
                why, OUTAGE_TRIES if is_passing else TRIES, len(tasks) > 1 or tasks[0].alone
            )
            return Done({each.id: failed for each in tasks}, [])

    def _do(self, kind: Kind, tasks: Sequence[Task]) -> Done:
        project = self._project(kind)
        scoring = Scoring(project, self._transcriber)
        of_tasks: dict[Kind, Callable[[Sequence[Task]], Done]] = {
            "delivery": partial(receive, project=project),
            "recording": partial(add_recordings, project=project),
            "score": scoring.score,
            "listen": scoring.score,
            "judge": scoring.judge,
            "alert": partial(notifying.send, project=project),
            "trials": partial(spreading.do_trials, project=project),
        }
        if kind in of_tasks:
            return of_tasks[kind](tasks)
        if kind == "watch":
            self._watch(project)
            return Done({}, scoring.lapsed())
        {"pull": chores.pull_from, "chore": chores.chore, "run": chores.run_plan}[kind](
            tasks[0].subject, project
        )
        return Done({}, [])

    def _watch(self, project: Project) -> None:
        with self.store.database.reading() as connection:
            changed = revision(connection)
        began = now_ms()
        if began < self._looked[1]:
            return
        if changed != self._looked[0]:
            watching.look_at_scores(project)
            changes.runs_due(project)
        watching.look_at_tasks(project)
        watching.look_for_silence(project)
        # However many calls there are, looking takes at most a twentieth of the time.
        self._looked = changed, began + 20 * (now_ms() - began)
