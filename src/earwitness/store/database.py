"""The SQLite database: opening it, bringing it up to date, and transactions."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from earwitness.core.errors import InputError

T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("0*.py"))
_WAIT_S = 60


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def insert_many(connection: sa.Connection, table: sa.TableClause, rows: list[Any]) -> None:
    """Tuples in the order of the table's columns. SQLAlchemy's work on each row is passed over."""
    if rows:
        connection.exec_driver_sql(str(table.insert().compile(connection)), rows)


def among(column: sa.ColumnElement[Any], values: Iterable[object]) -> sa.ColumnElement[bool]:
    """`IN`, for any number of values."""
    listed = sa.func.json_each(json.dumps(list(values))).table_valued("value")
    return column.in_(sa.select(listed.c.value))


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # transactions are begun in `reading` and `writing`
    deadline = time.monotonic() + _WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # The first switch to WAL ignores the busy timeout if another process is making it too.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")


class Database:
    def __init__(self, path: Path) -> None:
        url = sa.URL.create("sqlite", database=str(path))
        self.engine = sa.create_engine(url, connect_args={"timeout": _WAIT_S})
        sa.event.listen(self.engine, "connect", _configure)
        try:
            revision = self._revision()
        except sa.exc.DatabaseError as error:
            raise InputError(
                f"{path}: cannot open it ({error.orig}); restore it or move it away"
            ) from None
        if revision is not None and revision not in REVISIONS:
            raise InputError(f"{path}: a newer earwitness wrote it; upgrade earwitness")
        if revision != REVISIONS[-1]:
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """The write lock is taken at once. A reader that asks for it later cannot wait for it."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def of_calls(
        self, query: "sa.Select[*tuple[Any, ...]]", owner: sa.Column[str], ids: Sequence[str]
    ) -> Iterator[Any]:
        """A query's rows for these calls, of which there may be more than one statement holds."""
        query = query.where(owner.in_(sa.bindparam("ids", expanding=True)))
        with self.reading() as connection:
            for batch in batches(ids):
                yield from connection.execute(query, {"ids": batch}).all()

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.writing() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the search index, in spare space or in the log."""
        with self.writing() as connection:
            connection.exec_driver_sql("INSERT INTO search(search) VALUES ('rebuild')")
        with self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise InputError(
                    "another process is reading the store, so its log still holds what was "
                    "removed; when that has ended, run the command again"
                )

    def problem(self) -> str | None:
        """What SQLite's own check finds wrong, if anything."""
        with self.reading() as connection:
            found = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        return None if found == "ok" else str(found)
