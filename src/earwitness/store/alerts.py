"""Alerts, and the recent calls that they are raised from."""

from collections import defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from earwitness.core.alert import Alert
from earwitness.store.database import Database, now_ms
from earwitness.store.schema import alerts, calls, scores
from earwitness.store.selecting import OF_ONE_CALL
from earwitness.store.sql import insert_missing

DAY_MS = 86_400_000
_REAL = calls.c.origin == "production"


class Answer(NamedTuple):
    at: tuple[int, int]
    """When its call came, and its serial."""
    call_id: str
    status: str
    failed: bool
    passed_over: bool


class Alerts:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, alert: Alert) -> None:
        with self.database.writing() as connection:
            insert_missing(
                connection, alerts, [(alert.id, alert.raised_ms, alert.model_dump_json())]
            )

    def latest(self, most: int, id_: str | None = None) -> list[Alert]:
        query = sa.select(alerts.c.body).order_by(alerts.c.raised_ms.desc()).limit(most)
        with self.database.reading() as connection:
            found = connection.scalars(query.where(alerts.c.id == id_) if id_ else query)
            return list(map(Alert.model_validate_json, found))

    def arrivals(self, since_ms: int, until_ms: int | None = None) -> int:
        """How many production calls were stored then."""
        when = calls.c.added_ms.between(since_ms, until_ms or now_ms())
        with self.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(_REAL, when)) or 0

    def last_arrival_ms(self, by_ms: int) -> int | None:
        query = sa.select(calls.c.added_ms).where(_REAL, calls.c.added_ms <= by_ms)
        with self.database.reading() as connection:
            last: int | None = connection.scalar(query.order_by(calls.c.added_ms.desc()).limit(1))
        return last

    def newest(self, most: int) -> list[tuple[str, str | None]]:
        """The ids and agents of production calls, newest first."""
        fresh = sa.func.coalesce(calls.c.started_ms, calls.c.added_ms) > now_ms() - 2 * DAY_MS
        query = sa.select(calls.c.id, calls.c.agent, fresh).where(_REAL)
        with self.database.reading() as connection:
            rows = connection.execute(query.order_by(calls.c.serial.desc()).limit(most))
            return [(id_, agent) for id_, agent, is_fresh in rows if is_fresh]

    def series(
        self, versions: Mapping[str, str], most: int, owed: Container[str]
    ) -> dict[tuple[str | None, str], list[Answer]]:
        """By agent and scorer, the answers for the last so many calls, in the order that they came.

        By when they began, the last would all be short ones. History that is imported has its own
        place. Each series stops at the first call that is `owed` its first scores.
        """
        came = sa.case(
            (calls.c.added_ms - calls.c.started_ms > DAY_MS, calls.c.started_ms),
            else_=calls.c.added_ms,
        )
        is_coming = calls.c.scored_with.is_(None) & (came == calls.c.added_ms)
        own = sa.select(calls.c.id, calls.c.agent, came, calls.c.serial, is_coming)
        found: dict[tuple[str | None, str], list[Answer]] = defaultdict(list)
        with self.database.reading() as connection:
            top = connection.scalar(sa.select(sa.func.max(calls.c.serial))) or 0
            recent = _REAL, calls.c.serial > top - most
            rows = connection.execute(own.where(*recent)).all()
            end = min(
                ((row[2], row[3]) for row in rows if row[4] and row[0] in owed),
                default=(now_ms() + DAY_MS, 0),
            )
            known = {row[0]: (row[1], (row[2], row[3])) for row in rows if (row[2], row[3]) < end}
            scorer = scores.c.scorer.concat("")  # the index by call has far fewer rows
            answers = (
                sa.select(
                    scores.c.call_id, scorer, scores.c.status, scores.c.failed, scores.c.passed_over
                )
                .select_from(calls.join(scores))
                .where(*recent, *OF_ONE_CALL, scores.c.status != "not_applicable")
                .where(
                    (scorer + " " + scores.c.version).in_(
                        [" ".join(each) for each in versions.items()]
                    )
                )
            )
            for id_, name, *rest in connection.execute(answers):
                if call := known.get(id_):
                    found[call[0], name].append(Answer(call[1], id_, *rest))
        return {key: sorted(each) for key, each in found.items()}
