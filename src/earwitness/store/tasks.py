"""The work that the service owes. This is the record of it, and the job engine is not."""

import hmac
import os
import random
import secrets
from collections import defaultdict, deque
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from earwitness.core.task import SCORING, Done, Failed, Kind, Later, New, Task
from earwitness.store.database import Database, now_ms
from earwitness.store.keys import Keys
from earwitness.store.schema import task_bodies, tasks
from earwitness.store.sql import among, insert_many, unnumbered

FIRST_WAIT_MS, LONGEST_WAIT_MS = 2000, 600_000
_NONCE, _AT_ONCE_BYTES = 12, 2**23
_FREE = tasks.c.job.concat("").is_(None)  # as most are, so its index would be the slowest way


class Count(NamedTuple):
    kind: Kind
    state: str
    """waiting, running, retrying or failed."""
    tasks: int
    oldest_ms: int


class Tasks:
    def __init__(self, database: Database, keys: Keys) -> None:
        self.database, self._keys = database, keys

    @cached_property
    def _seal(self) -> AESGCM:
        """A platform's record may hold its account's secrets, until it is read and they are cut."""
        return AESGCM(hmac.digest(self._keys.secret, b"\0tasks", "sha256"))

    def key_of(self, source_id: str) -> str:
        return self._keys.hashed("", source_id)

    def add(self, new: Sequence[New]) -> None:
        """When it returns, they are on the disk."""
        with self.database.appending() as connection:
            self._add(connection, new)

    def _add(self, connection: sa.Connection, new: Sequence[New]) -> None:
        """One with no body is not added if the same waits already."""
        now = now_ms()

        def row(each: New) -> tuple[Any, ...]:
            due = now if each.due_ms is None else each.due_ms
            return each.kind, each.key, each.subject, now, due, 0, None, False, None

        if plain := {each[:3]: each for each in new if each.body is None}:
            same = _FREE, among(tasks.c.key, {each.key for each in plain.values()})
            found = [Task(*each) for each in connection.execute(tasks.select().where(*same))]
            if old := _outdone(found, plain, now):
                connection.execute(tasks.delete().where(*same, among(tasks.c.id, old)))
            kept = {each[1:4] for each in found if each.id not in old and each.due_ms is not None}
            rows = [row(each) for name, each in plain.items() if name not in kept]
            insert_many(connection, unnumbered(tasks), rows)
        bodies = []
        for each in new:
            if each.body is not None:
                values = dict(zip(Task._fields[1:], row(each), strict=True))
                id_ = connection.scalar(tasks.insert().returning(tasks.c.id), values)
                nonce = os.urandom(_NONCE)
                bodies.append((id_, nonce + self._seal.encrypt(nonce, each.body, None)))
        insert_many(connection, task_bodies, bodies)

    def bodies(self, of: Sequence[Task]) -> Iterator[tuple[Task, bytes]]:
        """But for any that have been erased."""
        query = sa.select(task_bodies.c.sealed).where(task_bodies.c.task_id == sa.bindparam("task"))
        left = deque(of)
        while left:
            found, size = [], 0
            with self.database.reading() as connection:
                while left and size < _AT_ONCE_BYTES:
                    if sealed := connection.scalar(query, {"task": (task := left.popleft()).id}):
                        found.append((task, sealed))
                        size += len(sealed)
            for task, sealed in found:
                yield task, self._seal.decrypt(sealed[:_NONCE], memoryview(sealed)[_NONCE:], None)

    def due(self, kinds: Iterable[Kind]) -> set[Kind]:
        """Those of which some task waits for a job."""
        ready = _FREE, tasks.c.due_ms <= now_ms()
        each = {kind: sa.exists().where(tasks.c.kind == kind, *ready) for kind in kinds}
        with self.database.reading() as connection:
            found = connection.execute(sa.select(*each.values())).one()
        return {kind for kind, has in zip(each, found, strict=True) if has}

    def jobs(self) -> dict[str, Kind]:
        with self.database.reading() as connection:
            return _jobs(connection)

    def hand_out(self, kind: Kind, most: int, jobs: int) -> str | None:
        """Put up to `most` tasks in a new job, unless so many `jobs` of this kind are out."""
        other, query = tasks.alias(), tasks.select().where(tasks.c.kind == kind, _FREE)
        query = query.where(tasks.c.due_ms <= now_ms()).order_by(tasks.c.due_ms, tasks.c.id)
        # One job at a time has a call, or else the scores of an older record might be stored last.
        rivals = SCORING if kind in SCORING else [kind] * (kind != "trials")
        job = f"{kind}-{secrets.token_hex(8)}"
        # SQLite's UPDATE sees the rows that it has changed already, which are this job's own.
        busy = other.c.key == tasks.c.key, other.c.job.concat("") != job
        is_free = ~sa.exists().where(*busy, other.c.kind.concat("").in_(rivals))
        # A webhook waits for the write lock, so all that can be is read without it.
        with self.database.reading() as connection:
            shares = 2 * jobs - 1  # jobs shrink as the work runs out, so that workers end together
            found = connection.execute(query.where(is_free).limit(most * shares)).all()
        if not found:
            return None
        share = found[: -(-len(found) // shares)]
        chosen = found[:1] if found[0].alone else [each for each in share if not each.alone]
        taken = among(tasks.c.id, (each.id for each in chosen))
        if kind == "delivery":  # a call's are read together, in the order that they came
            taken = among(tasks.c.key, {each.key for each in chosen})
            taken &= (tasks.c.due_ms + 0).is_not(None)
        own = tasks.c.kind.concat("") == kind
        out = sa.select(sa.func.count(other.c.job.distinct())).where(
            other.c.job.between(f"{kind}-", f"{kind}.")
        )
        still = taken, own, _FREE, is_free, out.scalar_subquery() < jobs
        with self.database.writing() as connection:
            is_ours = connection.execute(tasks.update().where(*still).values(job=job)).rowcount
        return job if is_ours else None

    def _where(self, *tests: Any, most: int | None = None) -> list[Task]:
        query = tasks.select().where(*tests).order_by(tasks.c.id).limit(most)
        with self.database.reading() as connection:
            return [Task(*row) for row in connection.execute(query)]

    def of_job(self, job: str) -> list[Task]:
        return self._where(tasks.c.job == job)

    def about(self, keys: Iterable[str]) -> list[Task]:
        return self._where(among(tasks.c.key, keys))

    def unscored(self, most: int) -> set[str]:
        """The calls that are next to be scored."""
        waiting = tasks.c.kind.in_(["score", "listen"]), tasks.c.failures == 0
        return {each.subject for each in self._where(*waiting, most=most)}

    def troubled(self, most: int) -> list[Task]:
        """Those that were given up come first."""
        failed = self._where(tasks.c.due_ms.is_(None), most=most)
        again = tasks.c.due_ms.is_not(None), tasks.c.failures > 0
        return failed + self._where(*again, most=most - len(failed))

    def finish(self, job: str, done: Done) -> None:
        """It does nothing if the job has been finished before."""
        alike, spread = defaultdict(list), random.uniform(0.75, 1)
        for task in self.of_job(job) if done.left else ():
            if task.id in done.left:
                alike[tuple(_after(task, done.left[task.id], spread).items())].append(task.id)
        own = tasks.c.job == job
        with self.database.writing() as connection:
            if not connection.scalar(sa.select(sa.exists().where(own))):
                return
            for values, ids in alike.items():
                connection.execute(tasks.update().where(own, among(tasks.c.id, ids)), dict(values))
            connection.execute(tasks.delete().where(own))
            self._add(connection, done.new)
            if keys := {each.key for each in done.new if each.kind in SCORING}:
                # Facts that came before their call need wait no longer.
                early = among(tasks.c.key, keys), tasks.c.subject == "facts", tasks.c.failures > 0
                connection.execute(tasks.update().where(*early).values(due_ms=now_ms()))

    def retry(self, id_: int | None = None) -> int:
        """One that has failed, or else all of them."""
        chosen = _FREE, tasks.c.failures > 0, sa.true() if id_ is None else tasks.c.id == id_
        with self.database.writing() as connection:
            again = tasks.update().where(*chosen).values(due_ms=now_ms(), failures=0, problem=None)
            return connection.execute(again).rowcount

    def _delete(self, *tests: Any) -> int:
        with self.database.writing() as connection:
            return connection.execute(tasks.delete().where(*tests)).rowcount

    def dismiss(self, id_: int) -> bool:
        """One that has been given up."""
        return bool(self._delete(tasks.c.id == id_, tasks.c.due_ms.is_(None)))

    def forget(self, keys: Collection[str]) -> None:
        self._delete(among(tasks.c.key, keys))

    def call_off(self, key: str) -> None:
        """Those that no job has."""
        self._delete(tasks.c.key == key, _FREE)

    def expire(self, before_ms: int) -> None:
        self._delete(tasks.c.added_ms < before_ms, _FREE)

    def counts(self) -> list[Count]:
        state = sa.case(
            (tasks.c.due_ms.is_(None), "failed"),
            (tasks.c.job.is_not(None), "running"),
            (tasks.c.failures > 0, "retrying"),
            else_="waiting",
        )
        was_put_off = (tasks.c.failures == 0) & (tasks.c.due_ms > tasks.c.added_ms)
        since = sa.case((was_put_off, tasks.c.due_ms), else_=tasks.c.added_ms)
        each = sa.select(tasks.c.kind, state.label("state"), since.label("added_ms")).subquery()
        query = sa.select(each.c.kind, each.c.state, sa.func.count(), sa.func.min(each.c.added_ms))
        with self.database.reading() as connection:
            rows = connection.execute(query.group_by(each.c.kind, each.c.state))
            return sorted(Count(*row) for row in rows)


def _outdone(found: list[Task], new: Container[tuple[Any, ...]], now: int) -> set[int]:
    """A call's new task takes the place of one that has failed or been put off.

    What is scheduled keeps its count of failures, and the last of it that was given up stays too.
    """
    old, given_up = set(), dict[tuple[Any, ...], int]()
    for each in sorted(found):
        if each.kind == "score" and ("listen", each.key, each.subject) in new:
            old.add(each.id)
        elif each[1:4] in new and each.kind in SCORING:
            old |= {each.id} if each.failures or (each.due_ms or 0) > now else set()
        elif each[1:4] in new and each.due_ms is None:
            old |= {given_up[each[1:4]]} if each[1:4] in given_up else set()
            given_up[each[1:4]] = each.id
    return old


def _jobs(connection: sa.Connection) -> dict[str, Kind]:
    query = sa.select(tasks.c.job, tasks.c.kind).where(tasks.c.job > "").distinct()
    return dict(connection.execute(query).all())


def _after(task: Task, outcome: Failed | Later, spread: float) -> dict[str, Any]:
    row = {"job": None, "kind": task.kind, "alone": False}
    if isinstance(outcome, Later):
        kind = outcome.kind or task.kind
        return row | {"kind": kind, "due_ms": outcome.due_ms, "failures": 0, "problem": None}
    wait_ms = min(LONGEST_WAIT_MS, FIRST_WAIT_MS << task.failures) * spread
    return row | {
        "due_ms": now_ms() + round(wait_ms) if task.failures + 1 < outcome.tries else None,
        "failures": task.failures + 1,
        "problem": outcome.problem[:1000],
        "alone": outcome.alone,
    }
