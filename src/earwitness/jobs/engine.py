"""DBOS, which gives each job to one worker, takes over a dead worker's, and keeps the timetable.

A job is only a name for some tasks in our own store, so the engine's database can be lost.
"""

import secrets
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from dbos import DBOS, DBOSPortableJSONSerializer, ScheduleInput, SetWorkflowID

from earwitness.core.digest import digest
from earwitness.core.task import Kind
from earwitness.store import Store
from earwitness.workflows.service.chores import Timed

_VERSION = "1"
"""Of the workflows below. If it followed the code, an upgrade would strand the jobs under way."""
_DEATHS = 3


class State(NamedTuple):
    is_live: bool
    worker: str | None
    """The one that has begun it."""
    has_killed: bool
    """Whether each worker that took it died."""


def _address(store: Store) -> str:
    if store.is_shared:
        return store.database.engine.url.render_as_string(hide_password=False)
    with closing(sqlite3.connect(path := store.folder / "jobs.db", timeout=60)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")  # DBOS does not, and it stays set
    return f"sqlite:///{path}"


class Engine:
    def __init__(
        self, store: Store, do: Callable[[str], None], owe: Callable[[Kind, str], None]
    ) -> None:
        self.id = f"w{secrets.token_hex(4)}"
        DBOS(
            config={
                "name": "earwitness",
                "system_database_url": _address(store),
                "application_version": _VERSION,
                "executor_id": self.id,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
                "enable_otlp": False,
                "use_listen_notify": False,
                "sys_db_pool_size": 6,
                "scheduler_polling_interval_sec": 3,
                "db_engine_kwargs": {"pool_pre_ping": True},
            }
        )

        @DBOS.workflow(name="job", max_recovery_attempts=_DEATHS)
        def job(name: str) -> None:
            do(name)

        @DBOS.workflow(name="timed")
        def timed(_: datetime, context: Any) -> None:
            owe(*context)

        self._job, self._timed = job, timed

    def launch(self, at_once: Mapping[Kind, int], taken: Iterable[Kind]) -> None:
        DBOS.listen_queues(list(taken))
        DBOS.launch()
        for kind, count in at_once.items():
            DBOS.register_queue(kind, worker_concurrency=count, polling_interval_sec=5)

    def keep_time(self, timetable: Iterable[Timed]) -> None:
        """One that is as it was is left alone, so that it knows when it last ran."""
        wanted = {f"{each.kind}-{digest(each)}": each for each in timetable}
        known = {each["schedule_name"] for each in DBOS.list_schedules()}
        for name in known - wanted.keys():
            DBOS.delete_schedule(name)
        new = [
            ScheduleInput(
                schedule_name=name,
                workflow_fn=self._timed,
                schedule=each.cron,
                context=[each.kind, each.subject],
                automatic_backfill=each.is_made_up,
            )
            for name, each in wanted.items()
            if name not in known
        ]
        DBOS.apply_schedules(new)

    def enqueue(self, kind: Kind, job: str) -> None:
        """A second time does nothing."""
        with SetWorkflowID(job):
            DBOS.enqueue_workflow(kind, self._job, job)

    def wake(self, kind: Kind) -> None:
        DBOS.wake_queue(kind)

    def states(self, jobs: list[str]) -> dict[str, State]:
        found = DBOS.list_workflows(workflow_ids=jobs, load_input=False, load_output=False)
        return {
            each.workflow_id: State(
                each.status in {"ENQUEUED", "PENDING"},
                each.executor_id if each.status == "PENDING" else None,
                each.status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED",
            )
            for each in found
        }

    def busy_workers(self) -> set[str]:
        found = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {each.executor_id for each in found if each.executor_id}

    def take_over(self, worker: str) -> None:
        DBOS.recover_workflows([worker])

    def cancel(self, job: str) -> None:
        DBOS.cancel_workflow(job)

    def forget_old(self) -> None:
        old = DBOS.list_workflows(
            status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            end_time=(datetime.now(UTC) - timedelta(minutes=10)).isoformat(),
            limit=5000,
            load_input=False,
            load_output=False,
        )
        DBOS.delete_workflows([each.workflow_id for each in old])
