"""Keep the columns in step with the database, and match selections against them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

import numpy as np
import sqlalchemy as sa

from earwitness.core.draw import place_of
from earwitness.core.selection import OPERATORS, ScoreTest, Selection
from earwitness.store.calls import Calls
from earwitness.store.changes import revision
from earwitness.store.columns import (
    FAILED,
    NO_TIME,
    OK,
    STATES,
    UNSCORED,
    Category,
    Columns,
    Mask,
    ScoreColumn,
)
from earwitness.store.database import batches
from earwitness.store.schema import calls, changes, observations, scores, terms
from earwitness.store.selecting import KIND, OF_ONE_CALL, epoch_ms, field_text
from earwitness.store.sql import among

MOST_FIELDS = 60
"""Others can be filtered on, by the database, and not sliced by."""
_BATCH = 5000
_STATE = sa.case(
    (scores.c.failed, FAILED), *((scores.c.status == name, at) for at, name in enumerate(STATES))
)


def _columns_of(connection: sa.Connection, query: Any) -> list[list[Any]]:
    """Straight from the driver, which is three times as quick for so many rows."""
    with connection.execute(query) as result:
        rows, count = result.cursor.fetchall(), len(result.keys())
    return [list(map(itemgetter(at), rows)) for at in range(count)] if rows else []


class Mirror:
    def __init__(self, stored: Calls, versions: Mapping[str, str]) -> None:
        self._calls, self.versions = stored, dict(versions)
        self.columns, self._lock = Columns(versions), threading.RLock()
        self.revision: int | None = None
        self._has_all_fields = True

    @contextmanager
    def current(self, progress: Callable[[int, int], None] = lambda *_: None) -> Iterator[Columns]:
        """One thread at a time has them."""
        with self._lock:
            with self._calls.database.reading() as connection:
                if (now := revision(connection)) != self.revision:
                    self._catch_up(connection, progress)
                    self.revision = now
            yield self.columns

    def _catch_up(self, connection: sa.Connection, progress: Callable[[int, int], None]) -> None:
        query = sa.select(calls.c.serial)
        if self.revision is not None:
            query = sa.select(changes.c.serial).where(changes.c.revision > self.revision)
        serials = sorted(connection.scalars(query))
        self.columns.make_room(max(serials, default=0))
        if self.revision is not None:
            self.columns.clear(np.array(serials, np.intp))
        for done, batch in enumerate(batches(serials, _BATCH)):
            progress(done * _BATCH, len(serials))
            chosen = among(calls.c.serial, batch)
            self._read_calls(connection, chosen)
            self._read_terms(connection, chosen)
            self._read_scores(connection, chosen)
            if self.columns.place is not None:
                self._read_places(connection, chosen)
        scored = self.columns.scores.values()
        if any(each.place is None and each.passed_over.any() for each in scored):
            self._read_places(connection, sa.true() if self.columns.place is None else sa.false())

    def _read_places(self, connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
        """Only a project whose judges pass calls over needs these."""
        place = self.columns.place
        place = np.zeros(len(self.columns.present), np.uint32) if place is None else place
        if found := _columns_of(connection, sa.select(calls.c.serial, calls.c.id).where(chosen)):
            place[found[0]] = list(map(place_of, found[1]))
        self.columns.share_places(place)

    def _read_calls(self, connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
        columns = self.columns
        named = (KIND if name == "kind" else calls.c[name] for name in columns.OF_A_CALL)
        started = sa.func.coalesce(calls.c.started_ms, int(NO_TIME))
        if found := _columns_of(
            connection, sa.select(calls.c.serial, started, *named).where(chosen)
        ):
            places = np.array(found[0])
            columns.present[places], columns.started_ms[places] = True, found[1]
            for category, values in zip(columns.of_calls.values(), found[2:], strict=True):
                category.set(places, values)

    def _read_terms(self, connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
        query = sa.select(calls.c.serial, terms.c.kind, terms.c.name, terms.c.value).join(terms)
        tags: dict[int, list[str]] = defaultdict(list)
        fields: dict[str, dict[int, str]] = defaultdict(dict)
        for serial, kind, name, value in connection.execute(query.where(chosen)).all():
            if kind == "tag":
                tags[serial].append(name)
            else:
                fields[name][serial] = value
        columns = self.columns
        columns.tags.set(list(tags), map(frozenset, tags.values()))
        for name, values in sorted(fields.items(), key=lambda each: -len(each[1])):
            if name not in columns.fields and len(columns.fields) < MOST_FIELDS:
                columns.fields[name] = Category(len(columns.present))
            if name in columns.fields:
                columns.fields[name].set(list(values), values.values())
            self._has_all_fields &= name in columns.fields

    def _read_scores(self, connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
        own, versions = list(self.columns.scores.values()), self.versions
        if not versions:
            return
        which = sa.case(
            {f"{name} {version}": at for at, (name, version) in enumerate(versions.items())},
            value=scores.c.scorer + " " + scores.c.version,
        )
        # The cost is in each value that is fetched, so the small ones share an integer.
        # One that was passed over has no answer, and so no split panel.
        flags = _STATE * 2 + sa.cast(scores.c.split | scores.c.passed_over, sa.Integer)
        packed = (calls.c.serial * len(own) + which) * 16 + flags
        wanted = chosen, *OF_ONE_CALL

        def by_scorer(table: sa.FromClause, *more: Any) -> Iterator[tuple[ScoreColumn, list[Any]]]:
            query = sa.select(sa.func.coalesce(packed, -1), *more).select_from(table)
            if found := _columns_of(connection, query.where(*wanted)):
                keys, *arrays = map(np.array, found)
                codes = np.where(keys < 0, -1, keys // 16 % len(own))
                arrays = [keys // 16 // len(own), keys % 16 // 2, keys % 2, *arrays]
                for at in np.unique(codes[codes >= 0]):
                    rows = np.flatnonzero(codes == at)
                    yield own[at], [each[rows] for each in arrays]

        joined, more = calls.join(scores), (sa.func.coalesce(scores.c.number, 0.0), scores.c.label)
        found = by_scorer(joined, *more, sa.cast(scores.c.is_numeric, sa.Integer))
        for column, (places, state, split, numbers, labels, is_numeric) in found:
            column.state[places], column.passed_over[places] = state, (split == 1) & (state < OK)
            if (state >= OK).any():
                column.number[places], column.split[places] = numbers, (split == 1) & (state >= OK)
                column.nonzero[places] = numbers != 0
                column.is_numeric |= bool(is_numeric.any())
            if column.labels or (labels != None).any():  # noqa: E711
                column.label(places, labels.tolist())
        observed = by_scorer(joined.join(observations), observations.c.value)
        for column, (places, _, _, values) in observed:
            order = np.argsort(places, kind="stable")
            column.observe(places[order], values[order].astype(np.float32))

    def mask(self, selection: Selection) -> Mask:
        """The same calls as the database would give. Ask while the columns are `current`."""
        found = self.columns.present.copy()
        for each in self._conditions(selection):
            found &= each
        return found

    def _conditions(self, selection: Selection) -> Iterator[Mask]:
        columns, started = self.columns, self.columns.started_ms
        if selection.since:
            yield started >= epoch_ms(selection.since)
        if selection.until:
            yield (started < epoch_ms(selection.until)) & (started != NO_TIME)
        for name in "source", "agent_version", "origin", "ended_by", "kind":
            if (wanted := getattr(selection, name)) is not None:
                yield columns.of_calls[name].equals(wanted)
        if (agent := selection.agent) is not None:
            named = columns.of_calls["agent"].where(lambda each: _lower(each) == _lower(agent))
            yield named | self._field("agent_id", agent)
        if (reason := selection.ended_reason) is not None:
            yield columns.of_calls["ended_reason"].where(
                lambda each: _lower(reason) in _lower(each)
            )
        yield from (self._tagged(tag) for tag in selection.tags)
        yield from (
            self._field(name, field_text(value)) for name, value in selection.fields.items()
        )
        yield from (self._score(each) for each in selection.scores if isinstance(each, ScoreTest))
        yield from map(self._failing, selection.failing)
        yield from map(self._lacking, selection.lacks)
        if selection.words or selection.ids is not None:
            yield self._asked(Selection(words=selection.words, ids=selection.ids))

    def _tagged(self, tag: str) -> Mask:
        return self.columns.tags.where(lambda tags: tag in tags)

    def _asked(self, selection: Selection) -> Mask:
        found, serials = np.zeros_like(self.columns.present), self._calls.serials(selection)
        found[serials[serials < len(found)]] = True
        return found

    def _field(self, name: str, value: str | None) -> Mask:
        if category := self.columns.fields.get(name):
            return category.equals(value)
        if self._has_all_fields:
            return np.full(len(self.columns.present), value is None)
        return self._asked(
            Selection(lacks=(f"field:{name}",))
            if value is None
            else Selection(fields={name: value})
        )

    def _failing(self, name: str) -> Mask:
        found = np.zeros_like(self.columns.present)
        for column in self.columns.scores.values() if name == "*" else [self.columns.scores[name]]:
            found |= column.state == FAILED
        return found

    def _lacking(self, what: str) -> Mask:
        kind, _, name = what.partition(":")
        if kind == "score":
            return np.asarray(self.columns.scores[name].state == UNSCORED)
        if kind == "field":
            return self._field(name, None)
        return (self.columns.tags if kind == "tag" else self.columns.of_calls[kind]).equals(None)

    def _score(self, test: ScoreTest) -> Mask:
        column, compare = self.columns.scores[test.scorer], OPERATORS[test.operator]
        state, value = column.state, test.value
        has_status = state >= OK if test.status == "ok" else state == STATES.index(test.status)
        if value is None:
            return np.asarray(
                has_status if test.operator == "=" else ~has_status & (state != UNSCORED)
            )
        labels = column.labels or Category(len(state))
        if isinstance(value, str):
            return np.asarray(has_status & labels.where(lambda each: compare(each, value)))
        return np.asarray(has_status & (labels.codes == 0) & compare(column.number, float(value)))


def _lower(text: str) -> bytes:
    """As SQLite does it, which is for ASCII alone."""
    return text.encode().lower()
