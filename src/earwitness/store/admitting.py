"""Decide whether an arriving record is a new call, a known one, or more of a known one."""

import secrets
from collections.abc import Iterable
from typing import Any, Literal

import sqlalchemy as sa
from rapidfuzz.distance import LCSseq

from earwitness.core.arrival import Arrival
from earwitness.core.call import Call, Record, ToolCall
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.core.transcript import Utterance
from earwitness.store.calls import append_fact, index_terms, load, reindex
from earwitness.store.schema import blobs, calls, facts, scores
from earwitness.store.selecting import call_columns
from earwitness.text.words import words

Outcome = Literal["imported", "updated", "duplicate"]

_NAMED = sa.select(calls.c.id).where(
    calls.c.source == sa.bindparam("source"), calls.c.source_id == sa.bindparam("name")
)
_USING = (
    sa.select(calls.c.id, calls.c.named_by_file)
    .join(blobs)
    .where(blobs.c.sha256 == sa.bindparam("sha256"))
)
_CAME_FROM = sa.select(facts.c.id).where(
    facts.c.call_id == sa.bindparam("id"), facts.c.basis == sa.bindparam("location")
)
_TELLING = ("supplied", "tool_calls", "started_at", "caller_key")
_LABELS = ("agent", "agent_version")


def admit(connection: sa.Connection, arrival: Arrival) -> tuple[str, Outcome]:
    record, name = arrival.record, arrival.source_id
    known = None if arrival.named_by_file else _named(connection, arrival, name)
    if known is not None and _differ(known, record):
        raise InputError(
            f"{arrival.place}: the id {name!r} belongs to a different call; change the id, or "
            "import this file with a --source of its own"
        )
    known = known or _with_same_audio(connection, arrival)
    if known is None and arrival.named_by_file:
        known = _named(connection, arrival, name)
        if known is not None and not _same_unnamed(connection, known, arrival):
            # Two folders each have a `call.wav`. Neither may replace the other.
            told_by = _audio(record) or [getattr(record, fact) for fact in _TELLING + _LABELS]
            name = f"{name}~{digest(told_by)[:8]}"
            known = _named(connection, arrival, name)
    if known is None:
        return _insert(connection, arrival, name), "imported"
    if not arrival.named_by_file and known.source_id != name:
        renamed = {"source": arrival.source, "source_id": name, "named_by_file": False}
        connection.execute(calls.update().where(calls.c.id == known.id), renamed)
    return known.id, _add_to(connection, known, arrival)


def _named(connection: sa.Connection, arrival: Arrival, name: str) -> Call | None:
    id_ = connection.scalar(_NAMED, {"source": arrival.source, "name": name})
    return load(connection, [id_])[0].call if id_ else None


def _audio(record: Record) -> list[str]:
    return sorted(file.sha256 for file in record.recording.files) if record.recording else []


def _with_same_audio(connection: sa.Connection, arrival: Arrival) -> Call | None:
    """Calls that their sources name apart stay apart, even if their audio is the same."""
    if not (audio := _audio(arrival.record)):
        return None
    rows = connection.execute(_USING, {"sha256": audio[0]})
    candidates = load(
        connection, [row.id for row in rows if row.named_by_file or arrival.named_by_file]
    )
    return next((each.call for each in candidates if _audio(each.call) == audio), None)


def _same_unnamed(connection: sa.Connection, known: Call, arrival: Arrival) -> bool:
    """Whether a record with no id is of the call that has its file's name. That proves little."""
    record = arrival.record
    if known.recording and record.recording:
        return _audio(known) == _audio(record)
    same_file = connection.scalar(_CAME_FROM, {"id": known.id, "location": arrival.location})
    if not (known.supplied and record.supplied):
        return bool(same_file)
    for fact in ("started_at", "caller_key", *(() if same_file else _LABELS)):
        ours, theirs = getattr(known, fact), getattr(record, fact)
        if ours and theirs and ours != theirs:
            return False
    earlier, later = (
        [(line.name, line.arguments) if isinstance(line, ToolCall) else line.text for line in lines]
        for lines in (known.lines(known.supplied), record.lines(record.supplied))
    )
    # One file may be written again as its call goes on.
    return earlier == (later[: len(earlier)] if same_file else later)


def _differ(known: Record, record: Record) -> bool:
    """Whether two records under one id are of two calls."""
    if known.recording and record.recording:
        return _audio(known) != _audio(record)
    if not (known.supplied and record.supplied):
        return False
    both = known.supplied, record.supplied
    # An agent says much the same in every call, so the caller's words tell, if there are enough.
    callers = [_words(each.by("caller")) for each in both]
    a, b = (_words(each.utterances) for each in both)
    return _unlike(*callers) or (min(map(len, callers)) < 8 and _unlike(a[: len(b)], b[: len(a)]))


def _words(utterances: Iterable[Utterance]) -> list[str]:
    return [word for each in utterances for word in words(each.text)]


def _unlike(a: list[str], b: list[str]) -> bool:
    return LCSseq.similarity(a, b) < 0.7 * min(len(a), len(b))


def _append(
    connection: sa.Connection, call_id: str, arrival: Arrival, record: Record, had: list[str]
) -> None:
    append_fact(
        connection,
        call_id,
        "record",
        arrival.source,
        arrival.location,
        record.model_dump_json(exclude_unset=True),
    )
    for sha256 in set(_audio(record)) - set(had):
        connection.execute(blobs.insert(), {"sha256": sha256, "call_id": call_id})


def _insert(connection: sa.Connection, arrival: Arrival, name: str) -> str:
    record = arrival.record.added_to(arrival.defaults)
    call = Call(
        id=f"c{secrets.token_hex(6)}", source=arrival.source, source_id=name, **dict(record)
    )
    identity = {
        "id": call.id,
        "source": call.source,
        "source_id": name,
        "named_by_file": arrival.named_by_file,
    }
    connection.execute(calls.insert(), identity | call_columns(call))
    _append(connection, call.id, arrival, record, [])
    index_terms(connection, call)
    return call.id


def _add_to(connection: sa.Connection, known: Call, arrival: Arrival) -> Outcome:
    record = arrival.record
    if known.supplied and record.supplied and _is_earlier(record, known):
        stated = record.model_fields_set - {"supplied", "tool_calls"}
        record = Record(**{name: getattr(record, name) for name in stated})
    if record.added_to(known) == known:
        return "duplicate"
    _append(connection, known.id, arrival, record, _audio(known))
    reindex(connection, load(connection, [known.id])[0].call)
    # The next scoring restores those that read none of what changed, without computing them.
    connection.execute(
        scores.update().where(scores.c.call_id == known.id, scores.c.rater == ""),
        {"current": False},
    )
    return "updated"


def _is_earlier(record: Record, known: Record) -> bool:
    """Whether it is an export from before the call had ended, which must not undo a later one."""
    assert record.supplied and known.supplied
    ours, theirs = known.supplied.utterances, record.supplied.utterances
    return len(theirs) < len(ours) and theirs == ours[: len(theirs)]


def add_facts(
    connection: sa.Connection, call_id: str, facts: dict[str, Any], source: str
) -> Outcome:
    arrival = Arrival(source, "system of record", call_id, False, Record(facts=facts))
    return _add_to(connection, load(connection, [call_id])[0].call, arrival)
