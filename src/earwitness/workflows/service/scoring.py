"""Score calls as they arrive. Judges come after, so that a slow one holds up no other score."""

import logging
from collections.abc import Container, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial

from earwitness.core.call import Call
from earwitness.core.draw import place_of
from earwitness.core.score import Score
from earwitness.core.task import OUTAGE_TRIES, TRIES, Done, Failed, Later, New, Task
from earwitness.core.transcriber import Transcriber
from earwitness.store import Store
from earwitness.store.database import now_ms
from earwitness.store.upkeep import Stamp
from earwitness.workflows.evidence import Gathered, gather, keep
from earwitness.workflows.facts import FactFinder
from earwitness.workflows.grading import AWAITED, CRASHED, Graded, grade, problem
from earwitness.workflows.project import Project
from earwitness.workflows.score import stamp_of
from earwitness.workflows.service import budget

_log = logging.getLogger(__name__)
RECORDING_MS = 60_000
"""How long a task waits for a recording before it looks again."""
_UNJUDGED = " unjudged"
_ASK_AGAIN_MS, _DAY_MS = 300_000, 86_400_000


def to_score(store: Store, calls: Iterable[Call]) -> list[New]:
    key_of = store.tasks.key_of
    return [
        New("listen" if each.recording else "score", key_of(each.source_id), each.id)
        for each in calls
    ]


class Scoring:
    def __init__(self, project: Project, transcriber: Transcriber | None) -> None:
        self._project, self._transcriber = project, transcriber
        self._limits = project.settings.judges
        self._is_rationed = bool(self._limits and self._limits.has_daily_budget)

    @cached_property
    def stamp(self) -> str:
        return stamp_of(self._project, self._transcriber)

    def again(self, ids: Sequence[str]) -> list[New]:
        return to_score(
            self._project.store, (each.call for each in self._project.store.calls.get(ids))
        )

    def lapsed(self) -> list[New]:
        """For pending scores that have fallen due."""
        stamps = self.stamp, self.stamp + _UNJUDGED
        return self.again(self._project.store.upkeep.lapsed(stamps, 5000))

    def _awaited(self) -> Score:
        now = datetime.now(UTC).replace(microsecond=0)
        return Score(status="pending", reason=AWAITED, due=now, passed_over=self._is_rationed)

    def _stamp(self, batch: Sequence[Gathered], graded: Graded, owed: set[str]) -> None:
        for stamp in self.stamp, self.stamp + _UNJUDGED:
            stamps = [
                Stamp(
                    each.call.id,
                    each.records,
                    0 if each.failed else graded.due_ms.get(each.call.id),
                )
                for each in batch
                if (each.call.id in owed) == (stamp != self.stamp)
            ]
            self._project.store.upkeep.stamp(stamps, stamp)

    def _graded(
        self, tasks: Sequence[Task], meanwhile: Score | None
    ) -> tuple[list[Gathered], Graded]:
        project, finder, batch = self._project, FactFinder(self._project), []
        for stored in project.store.calls.get(list(dict.fromkeys(t.subject for t in tasks))):
            batch.append(gather(project, finder.add_to(stored), self._transcriber))
            keep(project, batch[-1])
        graded, now = grade(project, batch, meanwhile=meanwhile), now_ms()
        if finder.problems:
            _log.warning(
                "the function for facts raised", extra={"told": {"calls": finder.problems.total()}}
            )
        # The user's function is asked for facts less and less often, for about a day.
        for id_, added_ms in project.store.upkeep.added_ms(finder.waiting).items():
            due = now + max(_ASK_AGAIN_MS, now - added_ms) if now - added_ms < _DAY_MS else 0
            graded.due_ms[id_] = min(filter(None, [due, graded.due_ms.get(id_)]), default=0)
        self._stamp(batch, graded, _owed(graded))
        return batch, graded

    def score(self, tasks: Sequence[Task]) -> Done:
        project, stamps = self._project, [self.stamp, self.stamp + _UNJUDGED]
        arrived = project.store.upkeep.unstamped([each.subject for each in tasks])
        rung_back = project.store.upkeep.rung_back(arrived, stamps)
        batch, graded = self._graded(tasks, self._awaited())
        owed = _owed(graded)
        # A judge would otherwise be paid for the platform's transcript, and again for ours.
        coming = {
            each.key
            for each in project.store.tasks.about({t.key for t in tasks} if owed else ())
            if each.kind == "recording" and not each.failures
        }
        new = [
            New("judge", t.key, t.subject, due_ms=self._turn_of(t))
            for t in tasks
            if t.subject in owed and t.key not in coming
        ]
        waiting = {
            t.id: Later(now_ms() + RECORDING_MS)
            for t in tasks
            if t.subject in owed and t.key in coming
        }
        return Done(
            waiting | _failures(tasks, batch, graded, (), is_down=False),
            new + self.again(rung_back),
        )

    def _turn_of(self, task: Task) -> int:
        """On a budget, calls are judged in the order of the draw, and not of their coming."""
        return place_of(task.subject) if self._is_rationed else now_ms()

    def judge(self, tasks: Sequence[Task]) -> Done:
        project, judges, limits = self._project, self._project.judges, self._limits
        if judges and limits:
            judges.settings = budget.held_to_today(project.store, limits)
            judges.on_spending = partial(budget.spend, project.store)
            judges.begin_batch()
        batch, graded = self._graded(tasks, None)
        if judges and limits and judges.has_run_out and self._is_rationed:
            budget.run_out(project.store, limits)
            owed = _owed(self._graded(tasks, self._awaited())[1])
            return Done({t.id: Later(self._turn_of(t)) for t in tasks if t.subject in owed}, [])
        return Done(
            _failures(
                tasks,
                batch,
                graded,
                project.catalogue.judged,
                is_down=bool(judges and judges.is_down),
            ),
            [],
        )


def _owed(graded: Graded) -> set[str]:
    return {id_ for (id_, _), each in graded.new.items() if each.reason == AWAITED}


def _failures(
    tasks: Sequence[Task],
    batch: Sequence[Gathered],
    graded: Graded,
    judged: Container[str],
    *,
    is_down: bool,
) -> dict[int, Failed | Later]:
    """An error that a scorer means to give, as for a faulty record, is its answer."""
    found = {
        id_: Failed(f"{name}: {each.reason}", OUTAGE_TRIES if is_down else TRIES)
        for (id_, name), each in reversed(graded.new.items())
        if each.status == "error" and (name in judged or each.reason.startswith(CRASHED))
    }
    for each in batch:
        for kind, why in each.failed.items():
            found[each.call.id] = Failed(
                problem(kind, why), OUTAGE_TRIES if kind == "heard" else TRIES
            )
    return {each.id: found[each.subject] for each in tasks if each.subject in found}
