"""Labelling rounds, and people's labels. A label is a score that has a rater."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from earwitness.core.call import caller_kind
from earwitness.core.labelling import Item, Label, Round, Rubric
from earwitness.core.score import Score, ScoreKey, Subject
from earwitness.store.database import Database
from earwitness.store.schema import calls, items, rounds, score_details, scores
from earwitness.store.scores import Scores
from earwitness.store.sql import among, insert_many

_BY_PEOPLE = scores.c.rater != sa.literal_column("''")  # as the index has it, so that it is used


class About(NamedTuple):
    serial: int
    source_id: str
    kind: str
    language: str


class Labels:
    def __init__(self, database: Database, stored: Scores) -> None:
        self.database, self._scores = database, stored

    def begin(self, round_: Round, drawn: Sequence[Item]) -> None:
        with self.database.writing() as connection:
            insert_many(
                connection, rounds, [(round_.id, round_.started_ms, round_.model_dump_json())]
            )
            insert_many(connection, items, list(map(tuple, drawn)))

    def rounds(self) -> list[Round]:
        """Newest first."""
        query = sa.select(rounds.c.body).order_by(rounds.c.started_ms.desc(), rounds.c.id)
        with self.database.reading() as connection:
            return list(map(Round.model_validate_json, connection.scalars(query)))

    def items(self, round_ids: Sequence[str]) -> list[Item]:
        return self._items(among(items.c.round_id, round_ids))

    def drawn_among(self, call_ids: Iterable[str]) -> set[str]:
        query = sa.select(items.c.call_id).where(among(items.c.call_id, call_ids))
        with self.database.reading() as connection:
            return set(connection.scalars(query))

    def item(self, id_: str) -> Item | None:
        return next(iter(self._items(items.c.id == id_)), None)

    def _items(self, chosen: sa.ColumnElement[bool]) -> list[Item]:
        with self.database.reading() as connection:
            return [
                Item(*row)
                for row in connection.execute(items.select().where(chosen).order_by(items.c.id))
            ]

    def about(self, ids: Sequence[str]) -> dict[str, About]:
        named = ("id", "serial", "source_id", "language", "origin", "caller_mood", "caller_digest")
        rows = self.database.of_calls(
            sa.select(*(calls.c[name] for name in named)), calls.c.id, ids
        )
        return {
            row[0]: About(row[1], row[2], caller_kind(*row[4:]), row[3] or "en") for row in rows
        }

    def put(self, given: Sequence[tuple[Subject, str, str, Score]]) -> None:
        """Each with its scorer and its rater. It takes the place of any that they gave before."""
        self._scores.put(
            [
                (ScoreKey(subject, name, "", "", rater), score)
                for subject, name, rater, score in given
            ]
        )

    def get(self, kind: str, scorer: str | None = None, call_id: str | None = None) -> list[Label]:
        """Oldest first."""
        tests: list[Any] = [_BY_PEOPLE, scores.c.subject.startswith(kind)]
        tests += [scores.c.scorer.concat("") == scorer] * bool(
            scorer
        )  # its index has far more rows
        tests += [scores.c.call_id == call_id] * bool(call_id)
        named = (
            scores.c[name] for name in ("id", "call_id", "scorer", "subject", "rater", "scored_ms")
        )
        query = sa.select(*named, score_details.c.body).join(score_details).where(*tests)
        with self.database.reading() as connection:
            rows = sorted(connection.execute(query).all())
        return [
            Label(
                row.call_id,
                row.scorer,
                row.subject.partition(":")[2],
                row.rater,
                Score.model_validate_json(row.body),
                row.scored_ms,
            )
            for row in rows
        ]

    def on(self, rubric: Rubric) -> list[Label]:
        """A label on another scale, or on other criteria or choices, is none."""
        begun = [each.started_ms for each in self.rounds() if each.rubric.asks_as(rubric)]
        return [
            each
            for each in (self.get("call", rubric.scorer) if begun else ())
            if each.at_ms >= begun[-1]
            and each.score.parts.keys() == rubric.criteria.keys()
            and rubric.level(each.score)
        ]

    def answers(self, scorer: str, version: str, ids: Sequence[str]) -> dict[str, Score]:
        """That version's, by call, even if a later version has since answered."""
        query = (
            sa.select(scores.c.call_id, score_details.c.body)
            .join(score_details)
            .where(scores.c.scorer.concat("") == scorer, scores.c.version.concat("") == version)
            .where(scores.c.subject == "call", scores.c.rater == "")
            .order_by(scores.c.current, scores.c.id)
        )
        rows = self.database.of_calls(query, scores.c.call_id, ids)
        return {id_: Score.model_validate_json(body) for id_, body in rows}

    def versions_tried(self, scorer: str, ids: Sequence[str]) -> int:
        own = (
            among(scores.c.call_id, ids),
            scores.c.scorer.concat("") == scorer,
            scores.c.rater == "",
        )
        with self.database.reading() as connection:
            return (
                connection.scalar(sa.select(sa.func.count(scores.c.version.distinct())).where(*own))
                or 0
            )
