"""Copy one store into another that is empty. A move, a backup and a restore are each this."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from earwitness.core.call import AudioFile, Record
from earwitness.core.errors import InputError
from earwitness.store import Store, schema
from earwitness.store.searching import index
from earwitness.store.sql import insert_many, is_sqlite

_OF_TASKS = schema.tasks, schema.task_bodies
_OF_CALLS = [t for t in schema.metadata.sorted_tables if t not in (*_OF_TASKS, schema.workers)]
type Tell = Callable[[str, int], None]


def is_empty(store: Store) -> bool:
    with store.database.reading() as connection:
        tables = (each for each in _OF_CALLS if each is not schema.marks)
        has_rows = any(connection.execute(each.select().limit(1)).first() for each in tables)
    return not (has_rows or (store.has_tasks and store.tasks.counts()))


def copy_store(source: Store, target: Store, tell: Tell, *, rows: bool = True) -> list[str]:
    """Returns the audio that the source had lost. Without `rows`, the two share a database.

    Tasks are read before calls, so one that is finished meanwhile is in both and never in neither.
    """
    for ours, theirs in (source.keys, target.keys), (source.signing, target.signing):
        if ours.path.exists() and ours.path != theirs.path:
            shutil.copy(ours.path, theirs.path)
    if not rows:
        with source.database.reading() as reading:
            return _copy_audio(reading, source, target, tell)
    with source.tasks.database.reading() as owed:
        owed.execute(schema.tasks.select().limit(1)).all()  # its moment is that of its first read
        with source.database.reading() as reading:
            lost = _copy_audio(reading, source, target, tell)
            # In PostgreSQL both are one transaction, and all arrives or nothing does.
            inbox = target.tasks.database
            with target.database.writing() as writing:
                writing.execute(schema.marks.delete())
                for table in (*_OF_CALLS, schema.search):
                    _copy_table(reading, writing, table, tell)
                if target.is_shared:
                    _copy_tasks(owed, writing, tell)
            if not target.is_shared:
                with inbox.writing() as writing:
                    _copy_tasks(owed, writing, tell)
    return lost


def _copy_tasks(reading: sa.Connection, writing: sa.Connection, tell: Tell) -> None:
    for table in _OF_TASKS:
        _copy_table(reading, writing, table, tell)
    writing.execute(schema.tasks.update().values(job=None))


def _pages(connection: sa.Connection, query: Any, size: int) -> Iterator[Sequence[Any]]:
    return connection.execute(query.execution_options(yield_per=size)).partitions()


def _copy_table(
    reading: sa.Connection, writing: sa.Connection, table: sa.TableClause, tell: Tell
) -> None:
    copied = 0
    for page in _pages(reading, table.select(), 1 if table is schema.task_bodies else 1000):
        if table is schema.search:
            index(writing, page)
        else:
            insert_many(writing, table, list(map(tuple, page)))
        tell(table.name, copied := copied + len(page))
    if writing.scalar(sa.select(sa.func.count()).select_from(table)) != copied:
        raise InputError(f"another process wrote to {table.name} meanwhile; stop it, and try again")
    if table in (schema.facts, schema.tasks) and copied and not is_sqlite(writing):
        sequence = sa.func.pg_get_serial_sequence(table.name, "id")
        writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))


def _files(connection: sa.Connection) -> Iterator[AudioFile]:
    facts = schema.facts
    has_audio = facts.c.call_id.in_(sa.select(schema.blobs.c.call_id))
    query = sa.select(facts.c.body).where(facts.c.kind == "record", has_audio)
    for (body,) in (row for page in _pages(connection, query, 200) for row in page):
        if recording := Record.model_validate_json(body).recording:
            yield from filter(None, (*recording.files, recording.sent))


def _copy_audio(connection: sa.Connection, source: Store, target: Store, tell: Tell) -> list[str]:
    if (source.blobs.folder, source.elsewhere.audio) == (
        target.blobs.folder,
        target.elsewhere.audio,
    ):
        return []
    lost = []
    for done, file in enumerate(_files(connection), 1):
        if not target.blobs.has(file):
            if (path := source.blobs.path(file)).is_file():
                target.blobs.put(path, file)
                if source.elsewhere.audio:
                    path.unlink()  # it is our copy of what is in the bucket
            else:
                lost.append(file.sha256)
        tell("audio", done)
    return lost
