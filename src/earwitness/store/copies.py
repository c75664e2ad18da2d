"""Where calls lie outside the store. Erasure cannot reach these, and lists them."""

from collections.abc import Sequence

import sqlalchemy as sa

from earwitness.store.database import Database
from earwitness.store.schema import calls, copies
from earwitness.store.sql import among, insert_missing


class Copies:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, call_ids: Sequence[str], place: str) -> None:
        with self.database.writing() as connection:
            stored = connection.scalars(sa.select(calls.c.id).where(among(calls.c.id, call_ids)))
            insert_missing(connection, copies, [(id_, place) for id_ in stored])

    def of(self, call_ids: Sequence[str]) -> list[str]:
        query = sa.select(copies.c.place).where(among(copies.c.call_id, call_ids)).distinct()
        with self.database.reading() as connection:
            return sorted(connection.scalars(query))
