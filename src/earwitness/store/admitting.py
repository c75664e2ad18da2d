"""Decide whether an arriving record is a new call, a known one, or more of a known one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal

import sqlalchemy as sa

from earwitness.core.arrival import Arrival
from earwitness.core.call import Call, Record, ToolCall
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.store.calls import append_fact, load, originals, reindex
from earwitness.store.inserting import audio_of, insert_calls
from earwitness.store.schema import aliases, blobs, calls, copies, facts, scores
from earwitness.store.sql import among, insert_missing
from earwitness.text.sameness import are_two_calls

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


type Admitted = tuple[str, Outcome] | InputError


def admit_all(connection: sa.Connection, arrivals: Sequence[Arrival]) -> list[Admitted]:
    """Those that share no name with any other call are written together."""
    names = [name for each in arrivals for name in (each.source_id, *each.aliases)]
    seen = {
        *connection.scalars(sa.select(calls.c.source_id).where(among(calls.c.source_id, names))),
        *connection.scalars(sa.select(aliases.c.name).where(among(aliases.c.name, names))),
    }

    def is_new(arrival: Arrival) -> bool:
        own = arrival.source_id, *arrival.aliases
        new = seen.isdisjoint(own) and not arrival.record.recording
        seen.update(own)
        return new

    results: list[Admitted] = []
    for new, group in groupby(arrivals, is_new):
        if new:
            results += [(id_, "imported") for id_ in insert_calls(connection, list(group))]
            continue
        for arrival in group:
            try:
                results.append(_admit(connection, arrival))
            except InputError as error:
                results.append(error)
    return results


def _admit(connection: sa.Connection, arrival: Arrival) -> tuple[str, Outcome]:
    record, name = arrival.record, arrival.source_id
    known = None if arrival.named_by_file else _named(connection, arrival, name)
    if known and not arrival.from_platform and _differ(known, arrival):
        raise InputError(
            f"{arrival.place}: the id {name!r} belongs to a different call; change the id, or "
            "import this file with a --source of its own. A call's turns must be in one file"
        )
    known = known or _with_same_audio(connection, arrival) or _by_alias(connection, arrival)
    if known is None and arrival.named_by_file:
        known = _named(connection, arrival, name)
        if known is not None and not _same_unnamed(connection, known, arrival):
            # Two folders each have a `call.wav`. Neither may replace the other.
            told_by = audio_of(record) or [getattr(record, fact) for fact in _TELLING + _LABELS]
            where = [arrival.location] * bool(arrival.originals and not record.recording)
            name = f"{name}~{digest(told_by, *where)[:8]}"
            known = _named(connection, arrival, name)
    if known is None:
        return insert_calls(connection, [replace(arrival, source_id=name)])[0], "imported"
    if not arrival.named_by_file and known.source_id != name:
        renamed = {"source": arrival.source, "source_id": name, "named_by_file": False}
        connection.execute(calls.update().where(calls.c.id == known.id), renamed)
    insert_missing(connection, aliases, [(each, known.id) for each in arrival.aliases])
    insert_missing(connection, copies, [(known.id, each) for each in arrival.copies])
    if known.redacted or record.redacted:
        return known.id, "duplicate"  # stand-ins and real details must not replace each other
    for each in arrival.originals:
        if each not in originals(connection, known.id):
            append_fact(connection, known.id, "original", arrival.source, "", each)
    return known.id, _add_to(connection, known, arrival)


def _by_alias(connection: sa.Connection, arrival: Arrival) -> Call | None:
    """As a recording is, whose file's name holds its record's id."""
    aliased = sa.select(aliases.c.call_id).where(aliases.c.name == arrival.source_id)
    query = sa.select(calls.c.id).where(
        calls.c.source_id.in_(arrival.aliases) | calls.c.id.in_(aliased)
    )
    found = [each.call for each in load(connection, list(connection.scalars(query.limit(20))))]
    found = [call for call in found if not _differ(call, arrival)]
    return found[0] if len(found) == 1 else None


def _named(connection: sa.Connection, arrival: Arrival, name: str) -> Call | None:
    id_ = connection.scalar(_NAMED, {"source": arrival.source, "name": name})
    return load(connection, [id_])[0].call if id_ else None


def _with_same_audio(connection: sa.Connection, arrival: Arrival) -> Call | None:
    """Calls that their sources name apart stay apart, even if their audio is the same."""
    if not (audio := audio_of(arrival.record)):
        return None
    rows = connection.execute(_USING, {"sha256": audio[0]})
    candidates = load(
        connection, [row.id for row in rows if row.named_by_file or arrival.named_by_file]
    )
    return next(
        (each.call for each in candidates if each.call.redacted or audio_of(each.call) == audio),
        None,
    )


def _same_unnamed(connection: sa.Connection, known: Call, arrival: Arrival) -> bool:
    """Whether a record with no id is of the call that has its file's name. That proves little."""
    record = arrival.record
    if known.recording and record.recording:
        return audio_of(known) == audio_of(record)
    same_file = connection.scalar(_CAME_FROM, {"id": known.id, "location": arrival.location})
    if known.redacted or not (known.supplied and record.supplied):
        return bool(same_file)
    for fact in ("started_at", "caller_key", *(() if same_file else _LABELS)):
        ours, theirs = getattr(known, fact), getattr(record, fact)
        if ours and theirs and ours != theirs:
            return False
    earlier, later = (
        [(line.name, line.arguments) if isinstance(line, ToolCall) else line.text for line in lines]
        for lines in (known.lines(known.supplied), record.lines(record.supplied))
    )
    if (
        not same_file
        and arrival.originals
        and sum(len(u.text.split()) for u in record.supplied.by("caller")) < 8
    ):
        return False  # many callers say just "yes", and many voicemails are alike
    # One file may be written again as its call goes on.
    return earlier == (later[: len(earlier)] if same_file else later)


def _differ(known: Record, arrival: Arrival) -> bool:
    """Whether two records under one id are of two calls."""
    record = arrival.record
    if known.redacted or record.redacted:
        return False
    if known.recording and record.recording:
        return audio_of(known) != audio_of(record)
    # Our own JSON may correct one of these. A spreadsheet's ids often begin again each day.
    changed = [
        bool(a and b and a != b)
        for a, b in ((known.caller_key, record.caller_key), (known.started_at, record.started_at))
    ]
    if not arrival.from_platform and (any if arrival.originals and record.supplied else all)(
        changed
    ):
        return True
    return bool(
        known.supplied and record.supplied and are_two_calls(known.supplied, record.supplied)
    )


def _add_to(connection: sa.Connection, known: Call, arrival: Arrival) -> Outcome:
    record = arrival.record
    if stale := _stale(arrival, known):
        record = Record(**{name: getattr(record, name) for name in record.model_fields_set - stale})
    if record.added_to(known) == known:
        return "duplicate"
    body = record.model_dump_json(exclude_unset=True)
    append_fact(connection, known.id, "record", arrival.source, arrival.location, body)
    insert_missing(connection, blobs, [(sha256, known.id) for sha256 in audio_of(record)])
    now = load(connection, [known.id])[0].call
    reindex(connection, now, words=(now.supplied, now.heard) != (known.supplied, known.heard))
    # The next scoring restores those that read none of what changed, without computing them.
    connection.execute(
        scores.update().where(scores.c.call_id == known.id, scores.c.rater == ""),
        {"current": False},
    )
    return "updated"


def _stale(arrival: Arrival, known: Record) -> set[str]:
    """The parts of an earlier or a poorer record, which must not undo those of a fuller one."""
    record, stale = arrival.record, set[str]()
    if known.supplied and record.supplied:
        ours, theirs = known.supplied.utterances, record.supplied.utterances
        fewer = (len(theirs), len(record.tool_calls)) < (len(ours), len(known.tool_calls))
        cut_short = len(theirs) < len(ours) and theirs == ours[: len(theirs)]
        # A platform's own transcript outranks a copy of it in a text file.
        copied = record.supplied.source == "record" != known.supplied.source
        if cut_short or copied or (arrival.from_platform and fewer):
            stale |= {"supplied", "tool_calls", "reported_latencies"}
    if known.recording and record.recording and audio_of(known) != audio_of(record):
        gains_channels = known.recording.layout == "mixed" != record.recording.layout
        stale |= set() if gains_channels else {"recording"}
    return stale


def add_facts(
    connection: sa.Connection, call_id: str, facts: dict[str, Any], source: str
) -> Outcome:
    arrival = Arrival(source, "system of record", call_id, False, Record(facts=facts))
    if (known := load(connection, [call_id])[0].call).redacted:
        raise InputError("its call is redacted, and real details must not join its stand-ins")
    return _add_to(connection, known, arrival)
