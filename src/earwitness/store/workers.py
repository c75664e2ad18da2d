"""Which workers are alive. Each says so every second or two."""

from typing import NamedTuple

from earwitness.store.database import Database, now_ms
from earwitness.store.schema import workers
from earwitness.store.sql import insert_many

SILENT_MS = 15_000


class Seen(NamedTuple):
    id: str
    seen_ms: int
    takes: str
    stamp: str


def beat(database: Database, id_: str, takes: str, stamp: str) -> None:
    again = "ON CONFLICT (id) DO UPDATE SET seen_ms = excluded.seen_ms, stamp = excluded.stamp"
    with database.appending() as connection:
        insert_many(connection, workers, [(id_, now_ms(), takes, stamp)], then=again)


def listed(database: Database) -> list[Seen]:
    with database.reading() as connection:
        return [Seen(*row) for row in connection.execute(workers.select().order_by(workers.c.id))]


def alive(database: Database) -> list[Seen]:
    return [each for each in listed(database) if each.seen_ms > now_ms() - SILENT_MS]


def strike_off(database: Database, id_: str) -> None:
    with database.appending() as connection:
        connection.execute(workers.delete().where(workers.c.id == id_))
