"""A `Selection` as SQL, and the index rows that it is matched against."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime

import sqlalchemy as sa

from earwitness.core.call import Call
from earwitness.core.selection import OPERATORS, ScoreTest, Selection
from earwitness.store.schema import calls, scores, terms
from earwitness.text.words import words


def _epoch_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def _field_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _phrase(text: str) -> str:
    return f" {' '.join(words(text))} "


def call_columns(call: Call) -> dict[str, object]:
    simulated = call.simulated_caller
    return {
        **call.model_dump(include={"origin", "agent", "agent_version", "caller_key", "ended_by"}),
        "direction": call.direction,
        "scored_with": None,
        "caller_mood": simulated.mood if simulated else None,
        "caller_digest": simulated.digest if simulated else None,
        "language": call.stated_language,
        "started_ms": _epoch_ms(call.started_at) if call.started_at else None,
    }


def term_rows(call: Call) -> list[dict[str, str]]:
    found = [("tag", tag, "") for tag in call.tags]
    found += [
        ("field", name, _field_text(value))
        for name, value in (call.fields | call.facts).items()
        if isinstance(value, str | int | float)
    ]
    for transcript in filter(None, [call.supplied, call.heard]):
        by_speaker = sorted(transcript.utterances, key=lambda utterance: utterance.speaker)
        found.append(("words", transcript.kind, _phrase(" ".join(u.text for u in by_speaker))))
    return [
        {"call_id": call.id, "kind": kind, "name": name, "value": value}
        for kind, name, value in found
    ]


def conditions(
    selection: Selection, versions: Mapping[str, str]
) -> Iterator[sa.ColumnElement[bool]]:
    """All but `ids`, of which there can be more than one statement holds."""
    if selection.since:
        yield calls.c.started_ms >= _epoch_ms(selection.since)
    if selection.until:
        yield calls.c.started_ms < _epoch_ms(selection.until)
    for name in ("agent", "agent_version", "origin", "ended_by"):
        if (wanted := getattr(selection, name)) is not None:
            yield calls.c[name] == wanted
    for tag in selection.tags:
        yield _has_term("tag", terms.c.name == tag)
    for name, value in selection.fields.items():
        yield _has_term("field", terms.c.name == name, terms.c.value == _field_text(value))
    if selection.words is not None:
        yield _has_term("words", terms.c.value.contains(_phrase(selection.words), autoescape=True))
    for test in selection.scores:
        assert isinstance(test, ScoreTest)
        yield _has_score(test, versions[test.scorer])


def _has_term(kind: str, *tests: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return sa.exists().where(terms.c.call_id == calls.c.id, terms.c.kind == kind, *tests)


def _has_score(test: ScoreTest, version: str) -> sa.ColumnElement[bool]:
    status = OPERATORS[test.operator if test.value is None else "="](scores.c.status, test.status)
    found = sa.select(scores.c.call_id).where(
        scores.c.scorer == test.scorer, scores.c.version == version, scores.c.current, status
    )
    if isinstance(test.value, str):
        found = found.where(OPERATORS[test.operator](scores.c.label, test.value))
    elif test.value is not None:
        found = found.where(OPERATORS[test.operator](scores.c.number, float(test.value)))
    return calls.c.id.in_(found)
