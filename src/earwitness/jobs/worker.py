"""A worker. Each one hands out jobs, does them, and looks after those of any that has died."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from earwitness.core.errors import StoreError
from earwitness.core.task import RUNNING, Done, Failed, Kind, Later, New
from earwitness.jobs.engine import Engine
from earwitness.store import workers
from earwitness.store.database import now_ms
from earwitness.workflows.service import budget
from earwitness.workflows.service.chores import timetable
from earwitness.workflows.service.desk import Desk

Takes = Literal["all", "calls", "runs"]
GRACE_S = 20
_POLL_S, _BEAT_S = 0.15, 1.0
_log = logging.getLogger(__name__)


class Pace(NamedTuple):
    most: int
    """Tasks in one job."""
    at_once: int = 1
    """Jobs in one worker."""
    alone: bool = False
    """Whether all the workers together do just one job at a time."""


PACES: dict[Kind, Pace] = {
    "delivery": Pace(100, alone=True),
    "recording": Pace(4, at_once=4),
    "score": Pace(100),
    "listen": Pace(8),
    "judge": Pace(10),
    "alert": Pace(10, alone=True),
    "watch": Pace(1, alone=True),
    "pull": Pace(1),
    "chore": Pace(1, alone=True),
    "run": Pace(1, alone=True),
    "trials": Pace(1),
}


class Worker:
    def __init__(self, folder: Path, takes: Takes, threads: int) -> None:
        self._desk, self._takes = Desk(folder, threads), takes
        self._tasks = self._desk.store.tasks
        self._tasks.key_of("")  # with the wrong key, it must not start
        self._kinds = [k for k in PACES if takes == "all" or (k in RUNNING) == (takes == "runs")]
        self._engine = Engine(self._desk.store, self._do, self._owe)
        self.stopping, self._stirred = threading.Event(), threading.Event()
        self._doing: set[str] = set()
        self._takers = 1
        self._heard: dict[str, tuple[int | None, float]] = {}
        self._adrift: set[str] = set()
        self._swept_at = 0.0
        self._has_timetable = False

    @property
    def id(self) -> str:
        return self._engine.id

    def run(self, ready: Callable[[], None]) -> None:
        """Until it is `stopping`. Jobs under way then have a while to end."""
        self._beat()
        self._engine.launch({kind: each.at_once for kind, each in PACES.items()}, self._kinds)
        _log.info("worker started", extra={"told": {"worker": self.id, "takes": self._takes}})
        ready()
        # The engine waits for a database that is down, and must not keep us from stopping.
        for step, pause in (self._dispatch, self._pause), (self._look_after, lambda: time.sleep(2)):
            threading.Thread(target=self._repeat, args=(step, pause), daemon=True).start()
        self._repeat(self._beat, lambda: self.stopping.wait(_BEAT_S))
        deadline = time.monotonic() + GRACE_S
        while self._doing and time.monotonic() < deadline:
            time.sleep(0.1)
            _guarded(self._beat)
        for job in list(self._doing):
            _guarded(partial(self._put_back, job))
        _guarded(lambda: workers.strike_off(self._tasks.database, self.id))
        self._desk.store.blobs.close()
        _log.info("worker stopped", extra={"told": {"worker": self.id}})

    def _repeat(self, step: Callable[[], None], pause: Callable[[], object]) -> None:
        while not self.stopping.is_set():
            if not _guarded(step):
                self.stopping.wait(1)
            pause()

    def _pause(self) -> None:
        if self._stirred.wait(_POLL_S):
            time.sleep(0.02)  # the engine is still noting that a job has ended
        self._stirred.clear()

    def _beat(self) -> None:
        workers.beat(self._tasks.database, self.id, self._takes, self._desk.stamp)

    def _owe(self, kind: Kind, subject: str) -> None:
        self._tasks.add([New(kind, subject, subject)])

    def _dispatch(self) -> None:
        if self._desk.refresh() or not self._has_timetable:
            self._has_timetable = False
            self._engine.keep_time(timetable(self._desk.project))
            self._has_timetable = True
        judges, out = self._desk.project.settings.judges, list(self._tasks.jobs().values())
        for kind in self._tasks.due(self._kinds):
            pace = PACES[kind]
            # On a budget, one job at a time knows just what is left of it.
            alone = pace.alone or (kind == "judge" and judges and judges.has_daily_budget)
            jobs = 1 if alone else self._takers * pace.at_once + 1
            if kind == "judge" and not budget.may_spend(self._desk.store, judges):
                continue
            while out.count(kind) < jobs and (job := self._tasks.hand_out(kind, pace.most, jobs)):
                self._engine.enqueue(kind, job)
                out.append(kind)
        for kind in set(out).intersection(self._kinds):
            if sum(each.startswith(kind) for each in list(self._doing)) < PACES[kind].at_once:
                self._engine.wake(kind)

    def _do(self, job: str) -> None:
        self._doing.add(job)
        try:
            if self.stopping.is_set():
                self._put_back(job)
            elif tasks := self._tasks.of_job(job):
                began = time.monotonic()
                self._tasks.finish(job, done := self._desk.do(tasks))
                failed = sum(isinstance(each, Failed) for each in done.left.values())
                told = {"job": job, "tasks": len(tasks), "failed": failed}
                told["ms"] = round(1000 * (time.monotonic() - began))
                level = (
                    logging.WARNING
                    if failed
                    else logging.DEBUG
                    if tasks[0].kind == "watch"
                    else logging.INFO
                )
                _log.log(level, "job done", extra={"told": told})
        except StoreError as error:  # its tasks are put back once the store answers
            _log.error("store unavailable", extra={"told": {"job": job, "why": str(error)}})
        finally:
            self._doing.discard(job)
            self._stirred.set()

    def _put_back(self, job: str, failed: Failed | None = None) -> None:
        left = {
            each.id: failed or Later(each.due_ms or now_ms()) for each in self._tasks.of_job(job)
        }
        self._tasks.finish(job, Done(left, []))

    def _look_after(self) -> None:
        self._take_over()
        jobs = self._tasks.jobs()
        states, adrift = self._engine.states(list(jobs)) if jobs else {}, set()
        for job, kind in jobs.items():
            if (state := states.get(job)) is None:  # whoever handed it out may have died
                self._engine.enqueue(kind, job)
            elif not state.is_live:
                fatal = Failed("each worker that took it died; it may need more memory", alone=True)
                self._put_back(job, fatal if state.has_killed else None)
            elif state.worker == self.id and job not in self._doing:
                adrift.add(job)  # the engine could not note its end, as on a full disk
        for job in adrift & self._adrift:
            self._engine.cancel(job)
        self._adrift = adrift
        if time.monotonic() > self._swept_at + 60:
            self._engine.forget_old()
            self._desk.store.blobs.tidy()
            self._swept_at = time.monotonic()

    def _take_over(self) -> None:
        """A worker is dead when its mark has not moved by our own clock. Others' may be wrong."""
        listed, now = workers.listed(self._tasks.database), time.monotonic()
        marks: dict[str, int | None] = dict.fromkeys(self._engine.busy_workers())
        marks |= {each.id: each.seen_ms for each in listed}
        self._heard = {
            id_: heard if (heard := self._heard.get(id_)) and heard[0] == mark else (mark, now)
            for id_, mark in marks.items()
        }
        for id_, (mark, since) in self._heard.items():
            is_silent = now - since > (workers.SILENT_MS / 1000 if mark else 1)
            if is_silent and id_ != self.id:
                _log.warning("taking over", extra={"told": {"worker": id_}})
                workers.strike_off(self._tasks.database, id_)
                self._engine.take_over(id_)
        self._takers = max(
            1, sum(each.takes in {"all", self._takes} or self._takes == "all" for each in listed)
        )


def _guarded(step: Callable[[], object]) -> bool:
    try:
        step()
    except StoreError as error:
        _log.error("store unavailable", extra={"told": {"why": str(error)}})
        return False
    except Exception:
        _log.exception("worker stumbled")
        return False
    return True
