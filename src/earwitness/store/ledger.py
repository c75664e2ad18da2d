"""What has been done with each held-out set and each registered plan. It is only added to."""

from datetime import UTC, datetime

import sqlalchemy as sa

from earwitness.core.registration import Event, canonical, chained
from earwitness.store.database import Database
from earwitness.store.schema import ledger
from earwitness.store.sql import insert_many

_EVENTS = sa.select(ledger.c.kind, ledger.c.body, ledger.c.hash).order_by(ledger.c.position)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, subject: str, kind: str, **told: object) -> None:
        body = canonical({"at": now()} | told)
        with self.database.writing() as connection:
            hashes = connection.execute(_EVENTS.where(ledger.c.subject == subject)).scalars(2).all()
            entry = (
                subject,
                len(hashes),
                kind,
                body,
                chained(hashes[-1] if hashes else "", kind, body),
            )
            insert_many(connection, ledger, [entry])

    def of(self, subject: str) -> list[Event]:
        with self.database.reading() as connection:
            return [
                Event(*row)
                for row in connection.execute(_EVENTS.where(ledger.c.subject == subject))
            ]

    def all(self, kind: str) -> list[tuple[str, Event]]:
        """Each with its subject."""
        query = _EVENTS.add_columns(ledger.c.subject).where(ledger.c.kind == kind)
        with self.database.reading() as connection:
            return [(row[3], Event(*row[:3])) for row in connection.execute(query)]
