"""Stored scores. Old ones are kept, and one for each subject, scorer and rater is current."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import sqlalchemy as sa

from earwitness.core.digest import digest
from earwitness.core.score import Observation, Score, ScoreKey, Subject
from earwitness.core.timeline import Span
from earwitness.store.changes import touch
from earwitness.store.database import Database, batches, now_ms
from earwitness.store.schema import observations, score_calls, score_details, scores
from earwitness.store.sql import among, insert_many

_KEY = ("call_id", "subject", "scorer", "version", "rater", "evidence")
_OF_CALLS = scores.c.call_id.in_(sa.bindparam("ids", expanding=True))
_ONE_CALL = "call"


class Kept(NamedTuple):
    current: bool
    due_ms: int | None
    """When it is to be computed again: at once for an error, and later if it is pending."""


def due_ms(status: str, due: datetime | None) -> int | None:
    return 0 if status == "error" else None if due is None else ceil(due.timestamp() * 1000)


class Number(NamedTuple):
    status: str
    number: float | None
    observations: list[float]
    passed_over: bool


@lru_cache(1024)
def _parsed(body: str) -> Score:
    """Many calls have the very same score, such as that something does not apply."""
    return Score.model_validate_json(body)


def _subject(subject: Subject) -> str:
    if subject.kind == "call":
        return _ONE_CALL
    return f"{subject.kind}:{subject.part or digest(subject.call_ids)}"


def _values(key: ScoreKey) -> tuple[str, ...]:
    """In the order of `_KEY`."""
    subject = key.subject
    return subject.call_ids[0], _subject(subject), key.scorer, key.version, key.rater, key.evidence


def _matching(*names: str) -> sa.ColumnElement[bool]:
    return sa.and_(*(scores.c[name] == sa.bindparam(f"key_{name}") for name in names))


def _bound(keys: Iterable[ScoreKey]) -> list[dict[str, Any]]:
    names = [f"key_{name}" for name in _KEY]
    return [dict(zip(names, _values(key), strict=True)) for key in keys]


class Scores:
    def __init__(self, database: Database) -> None:
        self.database = database

    def kept(self, keys: Sequence[ScoreKey]) -> list[Kept | None]:
        """What is stored under each key."""
        pending = sa.select(score_details.c.body).where(
            score_details.c.score_id == scores.c.id, scores.c.status == "pending"
        )
        query = sa.select(
            *(scores.c[name] for name in _KEY),
            scores.c.current,
            scores.c.status,
            pending.scalar_subquery(),
        )
        found = {}
        with self.database.reading() as connection:
            for ids in batches(list({key.subject.call_ids[0] for key in keys})):
                for *key, current, status, body in connection.execute(
                    query.where(_OF_CALLS), {"ids": ids}
                ):
                    due = Score.model_validate_json(body).due if body else None
                    found[tuple(key)] = Kept(current, due_ms(status, due))
        return [found.get(_values(key)) for key in keys]

    def put(self, new: Sequence[tuple[ScoreKey, Score]], restored: Sequence[ScoreKey] = ()) -> None:
        """Store new scores, and make them and some old ones current, all in one transaction."""
        if not new and not restored:
            return
        ids = list({key.subject.call_ids[0] for key in [*(key for key, _ in new), *restored]})
        taken = sa.select(scores.c.call_id, scores.c.scorer).distinct().where(_OF_CALLS)
        with self.database.writing() as connection:
            slots = {
                tuple(row)
                for batch in batches(ids)
                for row in connection.execute(taken, {"ids": batch})
            }
            again = [key for key, _ in new if (key.subject.call_ids[0], key.scorer) in slots]
            if again or restored:
                slot = scores.update().where(_matching("call_id", "subject", "scorer", "rater"))
                same = sa.and_(_matching("version"), _matching("evidence"))
                connection.execute(slot.values(current=same), _bound([*again, *restored]))
            if again:
                connection.execute(scores.delete().where(_matching(*_KEY)), _bound(again))
            if new:
                _insert(connection, new)
            touch(connection, ids)

    def before(
        self, call_ids: Sequence[str], versions: Mapping[str, str]
    ) -> dict[tuple[str, str], Score]:
        """By call and scorer, the latest score of another version, or else the latest of this."""
        columns = scores.c.call_id, scores.c.scorer, scores.c.version, score_details.c.body
        query = sa.select(*columns).join(score_details).order_by(scores.c.current, scores.c.id)
        query = query.where(scores.c.subject == _ONE_CALL, scores.c.rater == "")
        rows = self.database.of_calls(query, scores.c.call_id, call_ids)
        ordered = sorted(rows, key=lambda row: row.version != versions.get(row.scorer))
        latest = {(row.call_id, row.scorer): row.body for row in ordered}
        return {key: Score.model_validate_json(body) for key, body in latest.items()}

    def current(
        self, call_ids: Sequence[str], versions: Mapping[str, str]
    ) -> dict[str, dict[str, Score]]:
        """Each call's scores by scorer, leaving out any of another version than the one given."""
        wanted = _OF_CALLS, scores.c.current, scores.c.subject == _ONE_CALL, scores.c.rater == ""
        columns = (
            scores.c.id,
            scores.c.call_id,
            scores.c.scorer,
            scores.c.version,
            score_details.c.body,
        )
        details = sa.select(*columns).join(score_details).where(*wanted)
        measured = (
            sa.select(observations).join(scores).where(*wanted).order_by(observations.c.position)
        )
        found: dict[str, dict[str, Score]] = {call_id: {} for call_id in call_ids}
        with self.database.reading() as connection:
            for ids in batches(call_ids):
                seen = defaultdict(list)
                for score_id, _, value, start_ms, end_ms in connection.execute(
                    measured, {"ids": ids}
                ):
                    seen[score_id].append(Observation(value=value, span=Span(start_ms, end_ms)))
                for score_id, call_id, scorer, version, body in connection.execute(
                    details, {"ids": ids}
                ):
                    if versions.get(scorer) == version:
                        score = _parsed(body)
                        if score_id in seen:
                            score = score.model_copy(update={"observations": tuple(seen[score_id])})
                        found[call_id][scorer] = score
        return found

    def kinds(self, versions: Mapping[str, str]) -> dict[str, bool]:
        """The scorers that have scored any call, and whether each gives labels."""
        query = sa.select(scores.c.scorer, scores.c.version, sa.func.count(scores.c.label))
        with self.database.reading() as connection:
            rows = connection.execute(
                query.where(scores.c.current, scores.c.rater == "").group_by(
                    scores.c.scorer, scores.c.version
                )
            )
            return {
                name: bool(labels)
                for name, version, labels in rows
                if versions.get(name) == version
            }

    def any_of(self, call_ids: Sequence[str]) -> bool:
        with self.database.reading() as connection:
            return bool(
                connection.scalar(sa.select(sa.exists().where(among(scores.c.call_id, call_ids))))
            )

    def numbers(self, call_ids: Sequence[str], scorer: str, version: str) -> dict[str, Number]:
        """One scorer's current scores by call, without their reasons."""
        columns = (
            scores.c.call_id,
            scores.c.status,
            scores.c.number,
            scores.c.passed_over,
            observations.c.value,
        )
        query = (
            sa.select(*columns)
            .select_from(scores.outerjoin(observations))
            .where(scores.c.subject == _ONE_CALL, scores.c.rater == "", scores.c.current)
            .where(scores.c.scorer == scorer, scores.c.version == version)
        )
        found: dict[str, Number] = {}
        for id_, status, number, passed_over, value in self.database.of_calls(
            query, scores.c.call_id, call_ids
        ):
            if id_ not in found:
                found[id_] = Number(status, number, [], passed_over)
            if value is not None:
                found[id_].observations.append(value)
        return found


def _body(score: Score) -> str:
    return score.model_dump_json(exclude={"observations"}, exclude_defaults=True)


@lru_cache(256)
def _inapplicable(reason: str) -> str:
    return _body(Score.not_applicable(reason))


def _insert(connection: sa.Connection, new: Sequence[tuple[ScoreKey, Score]]) -> None:
    now, rows = now_ms(), []
    for key, score in new:
        is_label = isinstance(score.value, str)
        number = None if score.value is None or is_label else float(score.value)
        label = score.value if is_label else None
        rows.append(
            (
                *_values(key),
                True,
                score.status,
                number,
                label,
                now,
                score.has_failed,
                score.is_split,
                score.passed_over,
                number is not None and not isinstance(score.value, bool),
            )
        )
    # The write lock is held, so the ids after the highest are ours to give.
    first = (connection.scalar(sa.select(sa.func.max(scores.c.id))) or 0) + 1
    insert_many(connection, scores, [(id_, *row) for id_, row in enumerate(rows, first)])
    details, measured = [], []
    members: list[tuple[int, int, str]] = []
    for id_, (key, score) in enumerate(new, first):
        plain = score.status == "not_applicable" and len(score.model_fields_set) == 2
        details.append((id_, _inapplicable(score.reason) if plain else _body(score)))
        if key.subject.kind != "call":
            members += [(id_, at, call) for at, call in enumerate(key.subject.call_ids) if at]
        for at, each in enumerate(score.observations):
            measured.append((id_, at, each.value, each.span.start_ms, each.span.end_ms))
    insert_many(connection, score_details, details)
    insert_many(connection, score_calls, members)
    insert_many(connection, observations, measured)
