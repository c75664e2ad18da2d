"""Which calls have changed since a reader last looked."""

from collections.abc import Iterable

import sqlalchemy as sa

from earwitness.store.schema import calls, changes
from earwitness.store.sql import among, insert_many

_LATEST = sa.select(sa.func.coalesce(sa.func.max(changes.c.revision), 0))


def revision(connection: sa.Connection) -> int:
    return int(connection.scalar(_LATEST) or 0)


def touch(connection: sa.Connection, ids: Iterable[str]) -> None:
    """In the transaction that changes them, and before any that it erases have gone."""
    now = revision(connection) + 1
    serials = connection.scalars(sa.select(calls.c.serial).where(among(calls.c.id, ids)))
    again = "ON CONFLICT (serial) DO UPDATE SET revision = excluded.revision"
    insert_many(connection, changes, [(each, now) for each in serials], then=again)
