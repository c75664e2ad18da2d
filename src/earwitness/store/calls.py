"""Stored calls. A call is the sum of its facts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import sqlalchemy as sa
from pydantic import TypeAdapter

from earwitness.core.call import AudioFile, Call, Record, caller_kind
from earwitness.core.errors import InputError
from earwitness.core.listening import Layout, Listening
from earwitness.core.selection import Selection
from earwitness.core.transcript import Transcript
from earwitness.store.changes import touch
from earwitness.store.database import Database, batches, now_ms
from earwitness.store.schema import aliases, blobs, calls, facts, search, terms
from earwitness.store.searching import index, saying, searchable
from earwitness.store.selecting import call_columns, conditions, term_rows
from earwitness.store.sql import among, insert_many

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Drawn = Literal["listening", "heard", "aligned"]
"""The evidence that we draw from a recording."""


@dataclass(frozen=True)
class StoredCall:
    call: Call
    bases: dict[str, str]
    """For each piece of drawn evidence, a digest of what it was drawn from, and with what."""
    records: int


@cache
def _codec(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(Listening if kind == "listening" else Transcript)


_ROWS = sa.select(calls.c.id, calls.c.source, calls.c.source_id).where(
    calls.c.id.in_(sa.bindparam("ids", expanding=True))
)
_FACTS = (
    sa.select(facts.c.call_id, facts.c.kind, facts.c.basis, facts.c.body)
    .where(facts.c.call_id.in_(sa.bindparam("ids", expanding=True)))
    .where(facts.c.kind != "original")
    .order_by(facts.c.id)
)


def load(connection: sa.Connection, ids: Sequence[str]) -> list[StoredCall]:
    history = defaultdict(list)
    for fact in connection.execute(_FACTS, {"ids": ids}):
        history[fact.call_id].append(fact)
    rows = {row.id: row for row in connection.execute(_ROWS, {"ids": ids})}
    return [_assemble(rows[id_], history[id_]) for id_ in ids if id_ in rows]


def _assemble(row: Any, history: list[Any]) -> StoredCall:
    record: Record | None = None
    drawn: dict[str, Any] = {}
    for fact in history:
        if fact.kind != "record":
            drawn[fact.kind] = fact
            continue
        earlier, record = record, Record.model_validate_json(fact.body)
        if earlier is not None:
            record = record.added_to(earlier)
            if record.recording != earlier.recording:
                drawn.clear()
            if record.supplied != earlier.supplied:
                drawn.pop("aligned", None)
    evidence = {kind: _codec(kind).validate_json(fact.body) for kind, fact in drawn.items()}
    call = Call(
        id=row.id,
        source=row.source,
        source_id=row.source_id,
        **dict(record or Record()),
        **evidence,
    )
    records = sum(fact.kind == "record" for fact in history)
    return StoredCall(call, {kind: fact.basis for kind, fact in drawn.items()}, records)


def append_fact(
    connection: sa.Connection, call_id: str, kind: str, source: str, basis: str, body: str
) -> None:
    row = {"call_id": call_id, "kind": kind, "source": source, "basis": basis, "body": body}
    connection.execute(facts.insert(), row | {"added_ms": now_ms()})


def append_evidence(connection: sa.Connection, call: Call, bases: Mapping[Any, str]) -> None:
    for kind, basis in bases.items():
        evidence = getattr(call, kind)
        body = _codec(kind).dump_json(evidence, exclude_defaults=True).decode()
        append_fact(connection, call.id, kind, getattr(evidence, "source", "listener"), basis, body)


def originals(connection: sa.Connection, call_id: str) -> list[str]:
    query = sa.select(facts.c.body).where(facts.c.call_id == call_id, facts.c.kind == "original")
    return list(connection.scalars(query.order_by(facts.c.id)))


def reindex(connection: sa.Connection, call: Call, *, words: bool = True) -> None:
    update = calls.update().where(calls.c.id == call.id).returning(calls.c.serial)
    serial = connection.scalar(update, call_columns(call))
    connection.execute(terms.delete().where(terms.c.call_id == call.id))
    touch(connection, [call.id])
    insert_many(connection, terms, term_rows(call.id, call))
    if words:
        connection.execute(search.delete().where(search.c.rowid == serial))
        index(connection, [(serial, searchable(call.supplied, call.heard))])


class Calls:
    def __init__(self, database: Database) -> None:
        self.database = database

    def ids(self, selection: Selection, versions: Mapping[str, str]) -> list[str]:
        """Oldest first, and then by name."""
        query = sa.select(calls.c.id).where(*conditions(selection, versions))
        order = calls.c.started_ms.nulls_last(), calls.c.source_id, calls.c.id
        with self.database.reading() as connection:
            return list(connection.scalars(query.order_by(*order)).all())

    def serials(self, selection: Selection) -> NDArray[np.intp]:
        """Of a selection that names no scorer. As one text, many come several times as fast."""
        import numpy as np

        query = sa.select(calls.c.serial).where(*conditions(selection, {}))
        if selection.words and selection == Selection(words=selection.words):
            query = saying(selection.words)
        joined = sa.func.aggregate_strings(sa.cast(query.subquery().c[0], sa.Text), " ")
        with self.database.reading() as connection:
            return np.fromstring(connection.scalar(sa.select(joined)) or "", np.intp, sep=" ")

    def count(self) -> int:
        with self.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(calls)) or 0

    def numbered(self, serials: Sequence[int]) -> dict[int, str]:
        query = sa.select(calls.c.serial, calls.c.id).where(among(calls.c.serial, serials))
        with self.database.reading() as connection:
            return dict(connection.execute(query).all())

    def newest_first(self, ids: Sequence[str]) -> list[str]:
        order = calls.c.started_ms.desc().nulls_last(), calls.c.serial.desc()
        with self.database.reading() as connection:
            return list(
                connection.scalars(
                    sa.select(calls.c.id).where(among(calls.c.id, ids)).order_by(*order)
                )
            )

    def headings(self, ids: Sequence[str]) -> tuple[list[str], set[str]]:
        """Each call's source id, and the kinds of caller among them."""
        kind = calls.c.origin, calls.c.caller_mood, calls.c.caller_digest
        query = sa.select(calls.c.id, calls.c.source_id, *kind)
        rows = {row[0]: row for row in self.database.of_calls(query, calls.c.id, ids)}
        kinds = {tuple(row[2:]) for row in rows.values()}
        return [rows[id_][1] for id_ in ids], {caller_kind(*each) for each in kinds}

    def values_of(self, ids: Sequence[str], name: str) -> dict[str, list[str]]:
        """Each call's tags, its agent, version, language or ending, or one of its own fields."""
        if name in {"agent", "agent_version", "language", "ended_by"}:
            owner, value = calls.c.id, calls.c[name]
            test: sa.ColumnElement[bool] = value.is_not(None)
        elif name == "tag":
            owner, value, test = terms.c.call_id, terms.c.name, terms.c.kind == "tag"
        else:
            owner, value = terms.c.call_id, terms.c.value
            test = (terms.c.kind == "field") & (terms.c.name == name)
        found: dict[str, list[str]] = {}
        for id_, each in self.database.of_calls(sa.select(owner, value).where(test), owner, ids):
            found.setdefault(id_, []).append(each)
        return found

    def field_names(self, ids: Sequence[str]) -> list[str]:
        query = sa.select(terms.c.name).where(terms.c.kind == "field", among(terms.c.call_id, ids))
        with self.database.reading() as connection:
            return sorted(connection.scalars(query.distinct()))

    def get(self, ids: Sequence[str]) -> Iterator[StoredCall]:
        for batch in batches(ids, 100):
            with self.database.reading() as connection:
                loaded = load(connection, batch)
            yield from loaded

    def resolve(self, name: str) -> str:
        """The id of the call that has this id, or this id at its source."""
        query = sa.select(calls.c.id, calls.c.source).where(
            (calls.c.id == name) | (calls.c.source_id == name)
        )
        with self.database.reading() as connection:
            found = connection.execute(query).all()
        if not found:
            raise InputError(f"no call has the id {name!r}; `earwitness calls` lists them")
        if len(found) > 1:
            choices = " or ".join(f"{id_} (from {source})" for id_, source in found)
            raise InputError(f"several sources have a call {name!r}; ask for {choices}")
        return str(found[0].id)

    def named(self, source: str, name: str) -> list[StoredCall]:
        """The one with this id at this source, if it is here."""
        query = sa.select(calls.c.id).where(calls.c.source == source, calls.c.source_id == name)
        with self.database.reading() as connection:
            return load(connection, list(connection.scalars(query)))

    def names(self, ids: Sequence[str]) -> list[str]:
        """Every id by which these calls are known."""
        own = sa.select(calls.c.source_id).where(among(calls.c.id, ids))
        other = sa.select(aliases.c.name).where(among(aliases.c.call_id, ids))
        with self.database.reading() as connection:
            return [*ids, *connection.scalars(own.union(other))]

    def originals(self, call_id: str) -> list[str]:
        """The JSON of what its sources wrote, oldest first."""
        with self.database.reading() as connection:
            return originals(connection, call_id)

    def passes(self, call_id: str) -> list[str]:
        """The JSON of every transcript that we have made of it, oldest first."""
        query = sa.select(facts.c.body).where(
            facts.c.call_id == call_id, facts.c.kind.in_(["heard", "aligned"])
        )
        with self.database.reading() as connection:
            return list(connection.scalars(query.order_by(facts.c.id)))

    def add_record(self, call_id: str, record: Record, source: str) -> None:
        with self.database.writing() as connection:
            append_fact(
                connection,
                call_id,
                "record",
                source,
                "",
                record.model_dump_json(exclude_unset=True),
            )
            reindex(connection, load(connection, [call_id])[0].call)

    def originals_named(self, source: str, name: str) -> list[str]:
        """Those of the call that has this id or alias."""
        known = sa.select(aliases.c.call_id).where(aliases.c.name == name)
        query = sa.select(calls.c.id).where(
            calls.c.source == source, (calls.c.source_id == name) | calls.c.id.in_(known)
        )
        with self.database.reading() as connection:
            return [
                each for id_ in connection.scalars(query) for each in originals(connection, id_)
            ]

    def with_audio(self, ids: Sequence[str]) -> set[str]:
        return {
            row[0]
            for row in self.database.of_calls(sa.select(blobs.c.call_id), blobs.c.call_id, ids)
        }

    def layout_of(self, files: Sequence[AudioFile]) -> Layout | None:
        """Who is where in this audio, if it has been imported before."""
        with self.database.reading() as connection:
            ids = connection.scalars(
                sa.select(blobs.c.call_id).where(blobs.c.sha256 == files[0].sha256).limit(5)
            )
            recordings = [each.call.recording for each in load(connection, list(ids))]
        return next(
            (each.layout for each in recordings if each and each.files == tuple(files)), None
        )

    def add_evidence(self, call: Call, bases: dict[Drawn, str]) -> None:
        """Append the named evidence, unless the call's record changed while it was drawn."""
        with self.database.writing() as connection:
            stored = next((each.call for each in load(connection, [call.id])), None)
            if not stored or (stored.recording, stored.supplied) != (call.recording, call.supplied):
                return
            append_evidence(connection, call, bases)
            if "heard" in bases:
                reindex(connection, stored.model_copy(update={"heard": call.heard}))
