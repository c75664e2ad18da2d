"""Take calls, or their personal details, out of the store for good."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from earwitness.core.arrival import FILE
from earwitness.core.call import Call, Record
from earwitness.store.blobs import Blobs
from earwitness.store.calls import StoredCall, append_evidence, append_fact, reindex
from earwitness.store.changes import touch
from earwitness.store.database import Database
from earwitness.store.inserting import audio_of
from earwitness.store.pulls import Pulls
from earwitness.store.schema import (
    aliases,
    blobs,
    calls,
    cases,
    facts,
    replies,
    score_calls,
    score_details,
    scores,
    search,
)
from earwitness.store.sql import among, insert_missing

RENAMED = "redacted:"
ERASED = "erased"
"""It stands for any source, among the hashes that stay."""


@dataclass
class Removal:
    database: Database
    blobs: Blobs
    pulls: Pulls

    def of_caller(self, keys: Sequence[str]) -> list[str]:
        with self.database.reading() as connection:
            return list(
                connection.scalars(sa.select(calls.c.id).where(calls.c.caller_key.in_(keys)))
            )

    def from_before(self, moment_ms: int) -> list[str]:
        """A call with no start time is as old as its first record."""
        age = sa.func.coalesce(calls.c.started_ms, calls.c.added_ms)
        with self.database.reading() as connection:
            return list(connection.scalars(sa.select(calls.c.id).where(age < moment_ms)))

    def erase(self, ids: Sequence[str]) -> int:
        """Returns how many recordings stay, because other calls have the same audio."""
        chosen = among(calls.c.id, ids)
        with self.database.writing() as connection:
            named = connection.execute(
                sa.select(calls.c.source, calls.c.source_id).where(chosen)
            ).all()
            other = sa.select(calls.c.source, aliases.c.name).join(aliases).where(chosen)
            every = [(s, name) for s, name in (*named, *connection.execute(other)) if s != FILE]
            self.pulls.settle(connection, every + [(ERASED, name) for _, name in every])
            self.pulls.forget(connection, [name for _, name in named])
            touch(connection, ids)
            _forget_scores(connection, ids, labels_too=True)
            _forget_mentions(connection, ids)
            connection.execute(cases.delete().where(_frozen_from(ids, [n for _, n in named])))
            shared = self._remove_audio(connection, ids)
            serials = sa.select(calls.c.serial).where(chosen)
            connection.execute(search.delete().where(search.c.rowid.in_(serials)))
            connection.execute(calls.delete().where(chosen))
        return shared

    def replace(
        self, stored: StoredCall, call: Call, originals: Sequence[str], old_name: str
    ) -> None:
        """Put a redacted call in the place of all that is known of it.

        The hashes of its old audio and name stay, so that no import brings it back.
        """
        own = facts.c.call_id == call.id
        record = Record(**{name: getattr(call, name) for name in Record.model_fields})
        with self.database.writing() as connection:
            came_from = sa.select(facts.c.basis).where(own, facts.c.kind == "record")
            location = connection.scalar(came_from.order_by(facts.c.id)) or ""
            connection.execute(facts.delete().where(own))
            frozen = _frozen_from([call.id], [stored.call.source_id])
            connection.execute(cases.delete().where(frozen, ~cases.c.redacted))
            if call.source_id != stored.call.source_id:
                connection.execute(
                    calls.update().where(calls.c.id == call.id), {"source_id": call.source_id}
                )
                insert_missing(connection, aliases, [(RENAMED + old_name, call.id)])
                self.pulls.settle(connection, [(call.source, stored.call.source_id)])
            body = record.model_dump_json(exclude_defaults=True)
            append_fact(connection, call.id, "record", call.source, location, body)
            append_evidence(connection, call, stored.bases)
            for each in originals:
                append_fact(connection, call.id, "original", call.source, "", each)
            insert_missing(connection, blobs, [(sha256, call.id) for sha256 in audio_of(call)])
            _forget_scores(connection, [call.id], labels_too=False)
            reindex(connection, call)
            old = set(
                connection.scalars(sa.select(blobs.c.sha256).where(blobs.c.call_id == call.id))
            )
        self.drop_unused(old)

    def erased(self, named: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
        """Of these sources and ids, those of calls that were here and are gone."""
        if not (settled := self.pulls.settled(named)):
            return set()
        here = among(calls.c.source_id, (name for _, name in settled))
        with self.database.reading() as connection:
            rows = connection.execute(sa.select(calls.c.source, calls.c.source_id).where(here))
            return settled - {(source, name) for source, name in rows}

    def renamed(self) -> dict[str, str]:
        """Calls whose ids were redacted, by the keyed hash of their source and their old id."""
        query = sa.select(aliases).where(aliases.c.name.between(RENAMED, RENAMED + "g"))
        with self.database.reading() as connection:
            return {name.removeprefix(RENAMED): id_ for name, id_ in connection.execute(query)}

    def drop_unused(self, audio: Iterable[str]) -> None:
        """Remove those of these files that no record names."""
        with self.database.reading() as connection:
            for sha256 in audio:
                if not _is_played(connection, sha256, ()):
                    self.blobs.remove(sha256)

    def _remove_audio(self, connection: sa.Connection, ids: Sequence[str]) -> int:
        """Files go before rows do, so that what a crash leaves can be erased again."""
        own = sa.select(blobs.c.sha256).where(among(blobs.c.call_id, ids)).distinct()
        shared = 0
        for sha256 in connection.scalars(own).all():
            if _is_played(connection, sha256, ids):
                shared += 1
            else:
                self.blobs.remove(sha256)
        return shared

    def scrub(self) -> None:
        """Afterwards no byte of what was removed is in any file, nor audio that no call has."""
        with self.database.reading() as connection:
            used = set(connection.scalars(sa.select(blobs.c.sha256)))
        self.blobs.sweep(used)
        self.database.scrub()


def _frozen_from(ids: Sequence[str], source_ids: Sequence[str]) -> sa.ColumnElement[bool]:
    elsewhere = cases.c.call_id.is_(None) & among(cases.c.source_id, source_ids)
    return among(cases.c.call_id, ids) | elsewhere


def _is_played(connection: sa.Connection, sha256: str, apart_from: Sequence[str]) -> bool:
    """Whether a record of any other call names this file. A redacted call's does not."""
    others = sa.select(blobs.c.call_id).where(blobs.c.sha256 == sha256)
    naming = sa.select(facts.c.call_id).where(
        facts.c.call_id.in_(others), facts.c.kind == "record", facts.c.body.contains(sha256)
    )
    found = set(connection.scalars(naming))
    return bool(found and found.difference(apart_from))


def _forget_scores(connection: sa.Connection, ids: Sequence[str], *, labels_too: bool) -> None:
    """Reasons quote the call, and so may people's notes and judges' replies, even of a pair."""
    joint = sa.select(score_calls.c.score_id).where(among(score_calls.c.call_id, ids))
    about = among(scores.c.call_id, ids) | scores.c.id.in_(joint)
    connection.execute(
        scores.delete().where(about, sa.true() if labels_too else scores.c.rater == "")
    )
    labels = sa.select(score_details).join(scores).where(about)
    for id_, body in connection.execute(labels).all():
        without_note = json.dumps(json.loads(body) | {"reason": ""})
        own = score_details.update().where(score_details.c.score_id == id_)
        connection.execute(own, {"body": without_note})
    keys = sa.select(replies.c.key).where(among(replies.c.call_id, ids))
    connection.execute(replies.delete().where(replies.c.key.in_(keys)))


def _forget_mentions(connection: sa.Connection, ids: Sequence[str]) -> None:
    """The score of a caller's earlier call names the callback."""
    gone = calls.alias()
    naming = (
        sa.select(scores.c.id, scores.c.call_id)
        .select_from(gone)
        .join(calls, calls.c.caller_key == gone.c.caller_key)
        .join(scores, scores.c.call_id == calls.c.id)
        .join(score_details)
        .where(among(gone.c.id, ids), ~among(calls.c.id, ids), scores.c.rater == "")
        .where(sa.func.replace(score_details.c.body, gone.c.source_id, "") != score_details.c.body)
    )
    rows = connection.execute(naming).all()
    connection.execute(scores.delete().where(among(scores.c.id, (row[0] for row in rows))))
    touch(connection, [row[1] for row in rows])
    stale = among(calls.c.id, (row[1] for row in rows))
    connection.execute(calls.update().where(stale), {"scored_with": None})
