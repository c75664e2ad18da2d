"""Which calls need scoring, without loading them, and the calls that bear on each other."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from earwitness.core.call import LaterCall
from earwitness.store.database import Database, now_ms
from earwitness.store.schema import calls, facts, scores, terms
from earwitness.store.sql import among

MOST_LATER = 20


class Stamp(NamedTuple):
    call_id: str
    records: int
    """How many the call had when it was scored."""
    due_ms: int | None


class _Contact(NamedTuple):
    started_ms: int
    id: str
    source_id: str
    direction: str | None


class Upkeep:
    def __init__(self, database: Database) -> None:
        self.database = database

    def outdated(self, ids: Sequence[str], stamp: str) -> list[str]:
        """Those of these calls that need work, and any that a new call may be a callback to.

        The newest come first, so that a call is scored after its callbacks are.
        """
        other = calls.alias()
        new = sa.select(other.c.caller_key).where(other.c.scored_with.is_(None))
        called_back = calls.c.scored_with.is_not(None) & calls.c.caller_key.in_(new)
        lapsed = calls.c.scored_with.is_distinct_from(stamp) | (calls.c.due_ms <= now_ms())
        query = sa.select(calls.c.id, called_back & (calls.c.scored_with == stamp))
        order = calls.c.started_ms.desc().nulls_last(), calls.c.source_id, calls.c.id
        with self.database.reading() as connection:
            rows = connection.execute(query.where(lapsed | called_back).order_by(*order)).all()
        wanted = set(ids)
        if touched := [{"call": id_} for id_, is_neighbour in rows if is_neighbour]:
            with self.database.writing() as connection:  # they stay due if this run is cut short
                due = calls.update().where(calls.c.id == sa.bindparam("call")).values(due_ms=0)
                connection.execute(due, touched)
        return [id_ for id_, is_neighbour in rows if is_neighbour or id_ in wanted]

    def stamp(self, stamps: Sequence[Stamp], stamp: str) -> None:
        """A call that gained a record while it was being scored is left unstamped."""
        count = sa.select(sa.func.count()).where(
            facts.c.call_id == calls.c.id, facts.c.kind == "record"
        )
        unchanged = (
            calls.c.id == sa.bindparam("call"),
            count.scalar_subquery() == sa.bindparam("records"),
        )
        update = (
            calls.update().where(*unchanged).values(scored_with=stamp, due_ms=sa.bindparam("due"))
        )
        if not stamps:
            return
        with self.database.writing() as connection:
            connection.execute(
                update, [{"call": s.call_id, "records": s.records, "due": s.due_ms} for s in stamps]
            )

    def lapsed(self, stamps: Sequence[str], most: int) -> list[str]:
        """Calls with one of these stamps, and a pending score that has fallen due."""
        due = calls.c.due_ms.between(1, now_ms()), calls.c.scored_with.in_(stamps)
        with self.database.reading() as connection:
            return list(connection.scalars(sa.select(calls.c.id).where(*due).limit(most)))

    def unstamped(self, ids: Sequence[str]) -> list[str]:
        """Those that are new, or have gained a record since they were scored."""
        query = sa.select(calls.c.id).where(calls.c.scored_with.is_(None))
        return [row[0] for row in self.database.of_calls(query, calls.c.id, ids)]

    def added_ms(self, ids: Iterable[str]) -> dict[str, int]:
        query = sa.select(calls.c.id, calls.c.added_ms)
        return dict(self.database.of_calls(query, calls.c.id, list(ids)))

    def rung_back(self, ids: Sequence[str], stamps: Sequence[str]) -> list[str]:
        """Calls with one of these stamps, to which one of these calls may be a callback."""
        own = sa.select(calls.c.caller_key, calls.c.started_ms).where(
            among(calls.c.id, ids), calls.c.caller_key.is_not(None), calls.c.started_ms.is_not(None)
        )
        before = (
            sa.select(calls.c.id, calls.c.scored_with)
            .where(
                calls.c.caller_key == sa.bindparam("key"), calls.c.started_ms < sa.bindparam("at")
            )
            .order_by(calls.c.started_ms.desc())
            .limit(MOST_LATER)
        )
        with self.database.reading() as connection:
            found = {
                id_
                for key, at in set(connection.execute(own))
                for id_, stamp in connection.execute(before, {"key": key, "at": at})
                if stamp in stamps
            }
        return sorted(found.difference(ids))

    def later_calls(
        self, ids: Sequence[str], matters: Sequence[str], intent_version: str | None
    ) -> dict[str, tuple[LaterCall, ...]]:
        """The same caller's next few calls of the same origin, and the next outbound one."""
        kin = calls.c.caller_key, calls.c.origin
        own = sa.select(calls.c.id, calls.c.started_ms, *kin).where(calls.c.started_ms.is_not(None))
        mine = list(
            self.database.of_calls(own.where(calls.c.caller_key.is_not(None)), calls.c.id, ids)
        )
        if not mine:
            return {}
        query = (
            sa.select(*kin, calls.c.started_ms, calls.c.id, calls.c.source_id, calls.c.direction)
            .where(calls.c.started_ms >= min(row[1] for row in mine))
            .order_by(calls.c.started_ms, calls.c.id)
        )
        history: dict[tuple[str, str], list[_Contact]] = defaultdict(list)
        for key, origin, *rest in self.database.of_calls(
            query, calls.c.caller_key, list({row[2] for row in mine})
        ):
            history[key, origin].append(_Contact(*rest))
        outbound = {
            kin: [c for c in each if c.direction == "outbound"] for kin, each in history.items()
        }
        later = {}
        for id_, started_ms, key, origin in mine:
            nearest = _after(history[key, origin], started_ms, MOST_LATER)
            later[id_] = sorted({*nearest, *_after(outbound[key, origin], started_ms, 1)})
        about = self._matters(
            {c.id for each in later.values() for c in each}, matters, intent_version
        )
        return {
            id_: tuple(
                LaterCall(
                    source_id=each.source_id,
                    started_at=datetime.fromtimestamp(each.started_ms / 1000, UTC),
                    direction=each.direction,
                    matter=about.get(each.id),
                )
                for each in contacts
            )
            for id_, contacts in later.items()
        }

    def _matters(
        self, ids: Iterable[str], names: Sequence[str], intent_version: str | None
    ) -> dict[str, str]:
        wanted, name = list(ids), sa.func.lower(terms.c.name)
        tagged = sa.select(scores.c.call_id, scores.c.label).where(
            scores.c.scorer == "intent",
            scores.c.version == intent_version,
            scores.c.current,
            scores.c.label != "other",
        )
        stated = sa.select(terms.c.call_id, terms.c.value, name).where(
            terms.c.kind == "field", name.in_(names), terms.c.value != ""
        )
        rows = sorted(
            self.database.of_calls(stated, terms.c.call_id, wanted),
            key=lambda row: -names.index(row[2]),
        )
        found = [*self.database.of_calls(tagged, scores.c.call_id, wanted), *rows]
        return {row[0]: row[1] for row in found}


def _after(contacts: list[_Contact], started_ms: int, most: int) -> list[_Contact]:
    first = bisect_right(contacts, started_ms, key=lambda each: each.started_ms)
    return contacts[first : first + most]
