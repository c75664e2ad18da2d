"""Runs. A run is its log, to which entries are only ever added."""

import secrets
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from earwitness.core.case import Case
from earwitness.core.errors import InputError
from earwitness.core.registration import chained
from earwitness.core.run import Attempt, Decided, Entry, Listing, Run, Scored
from earwitness.store.database import Database, now_ms
from earwitness.store.schema import calls, cases, run_log, runs
from earwitness.store.sql import among, insert_many, insert_missing

_LAST = sa.select(
    runs.c.last_hash,
    sa.select(sa.func.max(run_log.c.position))
    .where(run_log.c.run_id == runs.c.id)
    .scalar_subquery(),
).where(runs.c.id == sa.bindparam("run"))
_ENDED = sa.select(run_log.c.ends).where(
    run_log.c.run_id == sa.bindparam("run"),
    run_log.c.ends.in_(sa.bindparam("trials", expanding=True)),
)
_LOG = (
    sa.select(run_log.c.kind, run_log.c.hash, run_log.c.body)
    .where(run_log.c.run_id == sa.bindparam("run"))
    .order_by(run_log.c.position)
)
_UPDATE = runs.update().where(runs.c.id == sa.bindparam("run"))


class Heading(NamedTuple):
    id: str
    started_ms: int
    plan_hash: str
    summary: str
    is_aa: bool
    verdict: str | None
    """None if it has not finished."""


class Runs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def begin(self, listing: Listing, listed: Sequence[Case], summary: str) -> Run:
        run = Run(f"r{secrets.token_hex(4)}", now_ms(), listing, list(listed))
        with self.database.writing() as connection:
            insert_many(
                connection,
                runs,
                [(run.id, run.started_ms, listing.plan_hash, summary, listing.is_aa, None, "")],
            )
            insert_missing(connection, cases, _case_rows(connection, listing.cases, listed))
            _append(connection, run, [listing])
        return run

    def append(self, run: Run, entries: Sequence[Entry]) -> None:
        """If another process ended one of these trials first, its attempt stands and ours goes."""
        ending = [
            each.trial
            for each in entries
            if isinstance(each, Attempt) and each.outcome != "refused"
        ]
        with self.database.writing() as connection:
            late = (
                set(connection.scalars(_ENDED, {"run": run.id, "trials": ending}))
                if ending
                else set()
            )
            kept = [
                each
                for each in entries
                if not (isinstance(each, Attempt | Scored) and each.trial in late)
            ]
            _append(connection, run, kept)
        for each in kept:
            run.add(each)

    def ended(self, id_: str) -> set[int]:
        query = sa.select(run_log.c.ends).where(run_log.c.run_id == id_, run_log.c.ends >= 0)
        with self.database.reading() as connection:
            return set(connection.scalars(query))

    def erase_case(self, name: str) -> bool:
        """Every version of it goes, with its trials in every run."""
        with self.database.writing() as connection:
            return bool(connection.execute(cases.delete().where(cases.c.name == name)).rowcount)

    def headings(self) -> list[Heading]:
        """Newest first."""
        query = sa.select(*(runs.c[name] for name in Heading._fields)).order_by(
            runs.c.started_ms.desc()
        )
        with self.database.reading() as connection:
            return [Heading(*row) for row in connection.execute(query)]

    def get(self, id_: str) -> Run:
        with self.database.reading() as connection:
            heading = connection.execute(runs.select().where(runs.c.id == id_)).first()
            rows = connection.execute(_LOG, {"run": id_}).all()
            if heading is None or not rows or rows[0].kind != "Listing":
                raise InputError(f"there is no run {id_!r}; `earwitness runs` lists them")
            listing = Listing.model_validate_json(rows[0].body)
            query = sa.select(cases.c.digest, cases.c.body).where(
                among(cases.c.digest, listing.cases)
            )
            kept = {key: Case.model_validate_json(body) for key, body in connection.execute(query)}
        run = Run(id_, heading.started_ms, listing, list(map(kept.get, listing.cases)))
        run.is_intact = run.read(rows) == heading.last_hash and run.is_intact
        return run

    def log(self, id_: str) -> Iterator[Sequence[str]]:
        """Each entry's kind, hash and body."""
        with self.database.reading() as connection:
            yield from connection.execute(_LOG, {"run": id_})


def _case_rows(
    connection: sa.Connection, digests: Sequence[str], listed: Sequence[Case]
) -> list[tuple[object, ...]]:
    ids = [each.source.call for each in listed if each.source]
    known = set(connection.scalars(sa.select(calls.c.id).where(among(calls.c.id, ids))))
    return [
        (
            digest,
            case.source.call if case.source and case.source.call in known else None,
            case.id,
            case.source and case.source.source_id,
            bool(case.source and case.source.redacted),
            case.model_dump_json(exclude_defaults=True),
        )
        for digest, case in zip(digests, listed, strict=True)
    ]


def _append(connection: sa.Connection, run: Run, entries: Sequence[Entry]) -> None:
    before, last = connection.execute(_LAST, {"run": run.id}).one()
    rows, changed, listing = [], dict[str, str](), run.listing
    for position, entry in enumerate(entries, 0 if last is None else last + 1):
        case = None
        if isinstance(entry, Attempt | Scored):
            case = listing.cases[listing.trials[entry.trial].case]
        kind, body = type(entry).__name__, entry.model_dump_json(exclude_defaults=True)
        ends = entry.trial if isinstance(entry, Attempt) and entry.outcome != "refused" else None
        rows.append(
            (run.id, position, kind, ends, case, before := chained(before, kind, body), body)
        )
        changed |= {"verdict": entry.verdict} if isinstance(entry, Decided) else {}
    insert_many(connection, run_log, rows)
    connection.execute(_UPDATE, {"run": run.id, "last_hash": before} | changed)
