"""Which calls have changed since a reader last looked."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from earwitness.store.database import among
from earwitness.store.schema import calls, changes

_LATEST = sa.select(sa.func.coalesce(sa.func.max(changes.c.revision), 0))


def revision(connection: sa.Connection) -> int:
    return int(connection.scalar(_LATEST) or 0)


def touch(connection: sa.Connection, ids: Iterable[str]) -> None:
    """In the transaction that changes them, and before any that it erases have gone."""
    now = revision(connection) + 1
    chosen = sa.select(calls.c.serial, sa.literal(now)).where(among(calls.c.id, ids))
    statement = insert(changes).from_select(["serial", "revision"], chosen)
    connection.execute(statement.on_conflict_do_update(["serial"], set_={"revision": now}))
