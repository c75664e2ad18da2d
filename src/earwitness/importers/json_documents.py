"""The calls in a JSON file, in whichever format each is."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from earwitness.core.errors import InputError
from earwitness.importers import naming
from earwitness.importers.call_json import is_call
from earwitness.importers.document import NO_CALL, Document, Doubt, Noted, Read, problem
from earwitness.importers.home_made.plain_text import Written, read_text
from earwitness.importers.home_made.rows import Row
from earwitness.importers.home_made.turns import call_keys, is_turn, turn_keys
from earwitness.importers.platforms import is_platforms, read_platforms
from earwitness.importers.table_documents import read_turn_rows
from earwitness.tables import json_rows

_PAGES = ("items", "results", "calls", "conversations", "recordings", "data")
_TURNS = (
    "utterances",
    "messages",
    "transcript",
    "turns",
    "segments",
    "dialogue",
    "conversation",
    "history",
)


def read_json(document: Document) -> Iterator[Read]:
    rows = json_rows.read_json(document.path)
    for row in rows:
        if isinstance(row, InputError):
            yield Doubt(row)
        elif (row.line or row.item) and _is_lone_turn(row.value):
            yield from read_turn_rows(document, map(_as_turn, chain([row], rows)), "JSON turns")
        elif (
            isinstance(row.value, list) and _are_turns(row.value) and _name_several_calls(row.value)
        ):
            turns = ((f"item {number}", each) for number, each in enumerate(row.value, 1))
            yield from read_turn_rows(document, turns, "JSON turns")
        else:
            place, values = json_rows.place(document.path, row.line), _listed(row.value)
            for number, value in enumerate(values, 1):
                item = row.item or (number if len(values) > 1 else None)
                here = f"{place}, call {item}" if item else place
                try:
                    yield _read(document, value, here, (row.line, item))
                except ValueError as error:
                    yield problem(here, error)


def _is_lone_turn(value: object) -> bool:
    return (
        isinstance(value, dict)
        and is_turn(value)
        and not is_platforms(value)
        and not any(isinstance(value.get(key), list) for key in _TURNS)
        and not ("source" in value and "transcript" in value)
    )


def _as_turn(row: json_rows.Row | InputError) -> Row:
    if isinstance(row, InputError):
        raise row
    return f"line {row.line}" if row.line else f"item {row.item}", row.value if isinstance(
        row.value, dict
    ) else {}


def _are_turns(items: object) -> bool:
    if not isinstance(items, list) or not items or not all(type(each) is dict for each in items):
        return False
    return 2 * sum(map(_is_lone_turn, items[:6])) >= len(items[:6])


def _name_several_calls(turns: list[dict[str, Any]]) -> bool:
    key = call_keys(turns[0]).get("id", "id")
    return key != "id" and all(key in each for each in turns)


def _listed(value: Any) -> list[Any]:
    """One call, a list of calls, or a page of an API's list."""
    if isinstance(value, dict) and not value.keys().isdisjoint(_PAGES):
        page = next((value[key] for key in _PAGES if isinstance(value.get(key), list)), None)
        if page and isinstance(page[0], dict) and (is_platforms(page[0]) or _has_turns(page[0])):
            return list(page)
    return value if isinstance(value, list) and value and not _are_turns(value) else [value]


def _has_turns(value: dict[str, Any]) -> bool:
    return is_call(value) or any(_are_turns(value.get(key)) for key in _TURNS)


def _read(document: Document, value: Any, place: str, numbers: tuple[int | None, ...]) -> Read:
    if _are_turns(value):
        if "role" in value[0] and "content" in value[0] and "start" not in turn_keys(value[-1]):
            return document.own(place, {"messages": value}, "message list", numbers)
        value = {"turns": value}
    if not isinstance(value, dict):
        return Doubt(InputError(f"{place}: {NO_CALL}"))
    if "resourceSpans" in value:
        return document.note_spans(value)
    if is_platforms(value):
        if (found := read_platforms(value)) is None:
            return Noted()
        name = found.source_id or document.name(numbers)
        return replace(found, place=place, source_id=name, **document.whence)
    if is_call(value) and not _has_other_times(value):
        return document.own(
            place, value, "message list" if "messages" in value else "earwitness JSON", numbers
        )
    if written := _written(document, value):
        return document.home_made(place, written, "JSON turns", value, numbers=numbers)
    if not any(numbers) and naming.describes(document.path.stem):
        return document.home_made(place, (value, []), "metadata", value)
    return Doubt(InputError(f"{place}: {NO_CALL}"))


def _has_other_times(value: dict[str, Any]) -> bool:
    """Whether it is like our own JSON but for how it names its turns' times, or its turns."""
    turns = value.get("utterances") or value.get("messages")
    if turns is None:
        return any(_are_turns(value.get(key)) for key in _TURNS)
    keys = (
        turn_keys(turns[-1])
        if isinstance(turns, list) and turns and isinstance(turns[-1], dict)
        else {}
    )
    is_ours = (
        "utterances" not in value or keys.get("speaker", "speaker").strip().lower() == "speaker"
    )
    return not is_ours or keys.get("start", "start_ms").strip().lower() != "start_ms"


def _written(document: Document, value: dict[str, Any]) -> Written | None:
    for key, each in value.items():
        if key.strip().lower() in _TURNS:
            heading = {name: item for name, item in value.items() if name != key}
            if _are_turns(each):
                return heading, [(f"item {number}", turn) for number, turn in enumerate(each, 1)]
    for key, each in value.items():
        is_text = key.strip().lower() in _TURNS and isinstance(each, str)
        if is_text and len(calls := read_text(each, document.reading.roles)) == 1:
            return {name: item for name, item in value.items() if name != key}, calls[0][1]
    return None
