"""A database: opening it, bringing it up to date, and transactions."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from earwitness.core.errors import InputError, StoreError
from earwitness.store import schema
from earwitness.store.engines import WAIT_S

MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("0*.py"))
_LOCKS = int.from_bytes(b"earw") << 8


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def batches[T](items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


class Database:
    """Writers take turns, as SQLite's must. In PostgreSQL, those with the same `lock` do."""

    def __init__(self, engine: sa.Engine, lock: int = 0) -> None:
        self.engine, self._lock, url = engine, _LOCKS + lock, engine.url
        self.is_sqlite = engine.dialect.name == "sqlite"
        self.name = str(url.database) if self.is_sqlite else f"the database {url.database}"
        try:
            with self.reading() as connection:
                revision = _revision(connection)
        except sa.exc.DatabaseError as error:
            raise InputError(
                f"{self.name}: cannot open it ({error.orig}); restore it or move it away"
            ) from None
        if revision is not None and revision not in REVISIONS:
            raise InputError(f"{self.name}: another version wrote it; upgrade earwitness")
        if revision != REVISIONS[-1]:
            self._migrate()

    @contextmanager
    def _transaction(self, begin: str | None) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
        except (sa.exc.OperationalError, sa.exc.InternalError, sa.exc.TimeoutError) as error:
            if str(getattr(getattr(error, "orig", None), "sqlstate", "")).startswith("54"):
                raise InputError("an id, a tag or a field's name is too long to index") from None
            why = str(getattr(error, "orig", "every connection is busy")).partition("\n")[0]
            raise StoreError(f"{self.name}: {why}") from None

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """All that it reads is of one moment."""
        return self._transaction(
            "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """The write lock is taken at once. A reader that asks for it later cannot wait for it."""
        if self.is_sqlite:
            return self._transaction("BEGIN IMMEDIATE")
        # A machine that vanishes while it has the lock must not keep it.
        limit = f"set_config('idle_in_transaction_session_timeout', '{WAIT_S}s', true)"
        return self._transaction(f"SELECT {limit}, pg_advisory_xact_lock({self._lock})")

    def appending(self) -> AbstractContextManager[sa.Connection]:
        """For rows that depend on no others, and so need wait for no lock of ours."""
        return self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else None)

    def of_calls(
        self, query: sa.Select[*tuple[Any, ...]], owner: sa.Column[str], ids: Sequence[str]
    ) -> Iterator[Any]:
        """A query's rows for these calls, of which there may be more than one statement holds."""
        query = query.where(owner.in_(sa.bindparam("ids", expanding=True)))
        with self.reading() as connection:
            for batch in batches(ids):
                yield from connection.execute(query, {"ids": batch}).all()

    def _migrate(self) -> None:
        try:
            with self.writing() as connection:
                if (revision := _revision(connection)) is None:
                    schema.create(connection, REVISIONS[-1])
                elif revision != REVISIONS[-1]:
                    upgrade(connection)
        except sa.exc.ProgrammingError as error:
            why = str(error.orig).partition("\n")[0]
            raise InputError(
                f"{self.name}: {why}; give earwitness a database of its own, which it owns"
            ) from None

    def scrub(self) -> None:
        """Leave no trace of deleted rows in SQLite's search index, spare space or log."""
        if not self.is_sqlite:
            with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as plain:
                plain.exec_driver_sql("VACUUM")
            return
        with self.writing() as connection:
            connection.exec_driver_sql("INSERT INTO search(search) VALUES ('rebuild')")
        with self._transaction("VACUUM") as connection:
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise InputError(
                    "another process is reading the store, so its log still holds what was "
                    "removed; when that has ended, run the command again"
                )

    def problem(self) -> str | None:
        """What SQLite's own check finds wrong, if anything."""
        if not self.is_sqlite:
            return None
        with self.reading() as connection:
            found = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        return None if found == "ok" else str(found)
