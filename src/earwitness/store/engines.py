"""Connections to SQLite and to PostgreSQL, set up so that the two behave alike."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from earwitness.core.errors import InputError

WAIT_S = 60


def sqlite_engine(path: Path, *pragmas: str) -> sa.Engine:
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # transactions are begun in `reading` and `writing`
        deadline = time.monotonic() + WAIT_S
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # The first switch to WAL ignores the busy timeout if another process makes it too.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        for each in "foreign_keys = ON", *pragmas:
            connection.execute(f"PRAGMA {each}")

    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(
        url, connect_args={"timeout": WAIT_S}, max_overflow=40, hide_parameters=True
    )
    sa.event.listen(engine, "connect", configure)
    return engine


def is_open_elsewhere(path: Path) -> bool:
    """SQLite lets a file be had alone only if no other connection has it open."""
    if not path.exists():
        return False
    with closing(sqlite3.connect(path, timeout=0)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError:
            return True
    return False


def postgres_url(address: str) -> sa.URL:
    try:
        url = sa.make_url(address)
    except sa.exc.ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in {"postgres", "postgresql"}:
        raise InputError("the database's address must be like postgresql://user:password@host/name")
    return url.set(drivername="postgresql+psycopg")


def postgres_engine(url: sa.URL) -> sa.Engine:
    try:
        from psycopg.types.string import StrDumperUnknown
    except ImportError:
        raise InputError('PostgreSQL needs its extra: pip install ".[postgres]"') from None

    class Text(StrDumperUnknown):
        """PostgreSQL's text cannot hold a NUL, and a caller's record may."""

        def dump(self, obj: str) -> Any:
            return super().dump(obj.replace("\0", "\ufffd"))

    def configure(connection: Any, _: object) -> None:
        connection.adapters.register_dumper(str, Text)
        connection.execute("SET jit = off")  # compiling takes longer than any of our queries
        connection.commit()

    # A plan that was prepared while the tables were empty would go on scanning them.
    options = {"connect_timeout": 10, "keepalives_idle": 30, "prepare_threshold": None}
    engine = sa.create_engine(
        url,
        paramstyle="format",
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={name: each for name, each in options.items() if name not in url.query},
    )
    sa.event.listen(engine, "connect", configure)
    return engine
