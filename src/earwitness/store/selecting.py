"""A `Selection` as SQL, and the index rows that it is matched against."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime

import sqlalchemy as sa

from earwitness.core.call import Record
from earwitness.core.selection import OPERATORS, ScoreTest, Selection
from earwitness.store.schema import calls, scores, terms
from earwitness.store.searching import saying
from earwitness.store.sql import among

_AS_THEY_ARE = (
    "origin",
    "agent",
    "agent_version",
    "caller_key",
    "ended_by",
    "ended_reason",
    "direction",
)
OF_ONE_CALL = scores.c.current, scores.c.rater == "", scores.c.subject == "call"
KIND = calls.c.origin + sa.func.coalesce(
    ", " + calls.c.caller_mood + " caller " + calls.c.caller_digest, ""
)
"""As `caller_kind` gives it."""


def epoch_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def field_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def call_columns(call: Record) -> dict[str, object]:
    simulated = call.simulated_caller
    return {
        **{name: getattr(call, name) for name in _AS_THEY_ARE},
        "scored_with": None,
        "caller_mood": simulated.mood if simulated else None,
        "caller_digest": simulated.digest if simulated else None,
        "language": call.stated_language,
        "started_ms": epoch_ms(call.started_at) if call.started_at else None,
    }


def term_rows(call_id: str, call: Record) -> list[tuple[str, str, str, str]]:
    return [(call_id, "tag", tag, "") for tag in dict.fromkeys(call.tags)] + [
        (call_id, "field", name, field_text(value))
        for name, value in (call.fields | call.facts).items()
        if isinstance(value, str | int | float)
    ]


def conditions(
    selection: Selection, versions: Mapping[str, str]
) -> Iterator[sa.ColumnElement[bool]]:
    if selection.since:
        yield calls.c.started_ms >= epoch_ms(selection.since)
    if selection.until:
        yield calls.c.started_ms < epoch_ms(selection.until)
    if (agent := selection.agent) is not None:
        by_id = _has_term("field", terms.c.name == "agent_id", terms.c.value == agent)
        yield (sa.func.lower(calls.c.agent) == agent.encode().lower().decode()) | by_id
    if selection.ended_reason is not None:
        part = selection.ended_reason.encode().lower().decode()
        yield sa.func.lower(calls.c.ended_reason).contains(part, autoescape=True)
    for name in ("source", "agent_version", "origin", "ended_by"):
        if (wanted := getattr(selection, name)) is not None:
            yield calls.c[name] == wanted
    for tag in selection.tags:
        yield _has_term("tag", terms.c.name == tag)
    for name, value in selection.fields.items():
        yield _has_term("field", terms.c.name == name, terms.c.value == field_text(value))
    if selection.words:
        yield calls.c.serial.in_(saying(selection.words))
    if selection.ids is not None:
        yield among(calls.c.id, selection.ids)
    for test in selection.scores:
        assert isinstance(test, ScoreTest)
        yield _has_score(test, versions[test.scorer])
    for name in selection.failing:
        chosen = versions if name == "*" else {name: versions[name]}
        yield calls.c.id.in_(_current(chosen).where(scores.c.failed))
    for kind, _, name in (each.partition(":") for each in selection.lacks):
        if kind == "score":
            yield calls.c.id.not_in(_current({name: versions[name]}))
        elif kind in {"tag", "field"}:
            yield ~_has_term(kind, *([terms.c.name == name] if kind == "field" else []))
        else:
            yield calls.c[kind].is_(None)
    if selection.kind is not None:
        yield KIND == selection.kind  # noqa: SIM300


def _current(versions: Mapping[str, str]) -> sa.Select[str]:
    ours = sa.tuple_(scores.c.scorer, scores.c.version).in_(list(versions.items()))
    return sa.select(scores.c.call_id).where(
        scores.c.scorer.in_(list(versions)), ours, *OF_ONE_CALL
    )


def _has_term(kind: str, *tests: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return sa.exists().where(terms.c.call_id == calls.c.id, terms.c.kind == kind, *tests)


def _has_score(test: ScoreTest, version: str) -> sa.ColumnElement[bool]:
    status = OPERATORS[test.operator if test.value is None else "="](scores.c.status, test.status)
    found = _current({test.scorer: version}).where(status)
    if isinstance(test.value, str):
        found = found.where(OPERATORS[test.operator](scores.c.label, test.value))
    elif test.value is not None:
        found = found.where(OPERATORS[test.operator](scores.c.number, float(test.value)))
    return calls.c.id.in_(found)
