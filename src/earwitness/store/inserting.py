"""Write the rows of calls, many at a time."""

import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from earwitness.core.arrival import Arrival
from earwitness.core.call import Record
from earwitness.store.changes import touch
from earwitness.store.database import now_ms
from earwitness.store.schema import aliases, blobs, calls, copies, facts, terms
from earwitness.store.searching import index, searchable
from earwitness.store.selecting import call_columns, term_rows
from earwitness.store.sql import insert_many, unnumbered


def audio_of(record: Record) -> list[str]:
    files = (*held.files, held.sent) if (held := record.recording) else ()
    return sorted(file.sha256 for file in files if file)


def insert_calls(connection: sa.Connection, arrivals: Sequence[Arrival]) -> list[str]:
    """Returns their ids."""
    # The write lock is held, so the numbers after the highest are ours to give.
    last = connection.scalar(sa.select(sa.func.max(calls.c.serial))) or 0
    rows: dict[sa.Table, list[Any]] = {
        table: [] for table in (calls, facts, blobs, terms, aliases, copies)
    }
    texts = []
    names, now = calls.c.keys(), now_ms()
    # Ids that lie close together share the pages of every index.
    prefix = f"c{secrets.token_hex(3)}"
    taken = set(
        connection.scalars(sa.select(calls.c.id).where(calls.c.id.between(prefix, prefix + "g")))
    )
    for serial, arrival in enumerate(arrivals, last + 1):
        while (id_ := prefix + secrets.token_hex(3)) in taken:
            pass
        taken.add(id_)
        record, source = arrival.record, arrival.source
        if arrival.defaults.model_fields_set:
            record = record.added_to(arrival.defaults)
        columns = call_columns(record) | {
            "id": id_,
            "source": source,
            "source_id": arrival.source_id,
            "named_by_file": arrival.named_by_file,
            "serial": serial,
            "added_ms": now,
        }
        rows[calls].append(tuple(map(columns.get, names)))
        body = record.model_dump_json(exclude_unset=True)
        rows[facts].append((id_, "record", source, arrival.location, now, body))
        rows[facts] += [(id_, "original", source, "", now, o) for o in arrival.originals]
        rows[blobs] += [(sha256, id_) for sha256 in set(audio_of(record))]
        rows[terms] += term_rows(id_, record)
        rows[aliases] += [(name, id_) for name in set(arrival.aliases)]
        rows[copies] += [(id_, place) for place in set(arrival.copies)]
        texts.append((serial, searchable(record.supplied)))
    for table, new in rows.items():
        insert_many(connection, unnumbered(facts) if table is facts else table, new)
    index(connection, texts)
    touch(connection, ids := [row[0] for row in rows[calls]])
    return ids
