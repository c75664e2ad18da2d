"""Small things that the service remembers, by name."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from earwitness.store.database import Database
from earwitness.store.schema import marks
from earwitness.store.sql import insert_many, insert_missing

_BODY = sa.select(marks.c.body).where(marks.c.name == sa.bindparam("name"))


def put_mark(connection: sa.Connection, name: str, value: object) -> None:
    again = "ON CONFLICT (name) DO UPDATE SET body = excluded.body"
    insert_many(connection, marks, [(name, json.dumps(value))], then=again)


class Marks:
    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, name: str) -> Any:
        with self.database.reading() as connection:
            return json.loads(connection.scalar(_BODY, {"name": name}) or "null")

    def change(self, name: str, changed: Callable[[Any], Any]) -> Any:
        """Nobody else changes it meanwhile. One that is not there yet is None."""
        with self.database.writing() as connection:
            value = changed(json.loads(connection.scalar(_BODY, {"name": name}) or "null"))
            put_mark(connection, name, value)
        return value

    def put(self, name: str, value: object) -> None:
        self.change(name, lambda _: value)

    def first(self, name: str, value: object) -> Any:
        """The first value that anyone offered. It may be asked with the write lock held."""
        if (found := self.get(name)) is not None:
            return found
        with self.database.appending() as connection:
            insert_missing(connection, marks, [(name, json.dumps(value))])
        return self.get(name)
