"""The calls in a table: one row a turn, or one row a call."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

from earwitness.core.arrival import Arrival
from earwitness.core.errors import InputError
from earwitness.importers.document import Document, Read, attempt
from earwitness.importers.home_made.plain_text import read_text
from earwitness.importers.home_made.rows import Dates, Row, fit, grouped, rows_of
from earwitness.importers.home_made.turns import Spelling, call_keys, is_turn
from earwitness.tables import cells
from earwitness.tables.grids import open_grid
from earwitness.tables.json_rows import parse_json


class CallRow(NamedTuple):
    """It is read only once it is known to be about a call, since many tables have an `id`."""

    place: str
    id: str | None
    audio: str | None
    has_turns: bool
    read: Callable[[], Arrival | InputError]


def kind_of(document: Document) -> Literal["turns", "calls", "export"] | None:
    with open_grid(document.path, fit, document.reading.sheet) as grid:
        names = [str(name) for name in grid.header]
    if {"source_id", "redacted"} <= set(names):
        return "export"
    if fit(names) == 2:
        return "turns"
    return None if call_keys(names).keys().isdisjoint({"id", "audio", "transcript"}) else "calls"


def read_turn_table(document: Document) -> Iterator[Read]:
    with open_grid(document.path, fit, document.reading.sheet) as grid:
        yield from read_turn_rows(document, rows_of(grid), "table of turns", grid.delimiter)


def read_turn_rows(
    document: Document, rows: Iterable[Row], read_as: str, delimiter: str | None = None
) -> Iterator[Read]:
    dates, place = Dates(), str(document.path)
    try:
        for written in grouped(place, rows, dates):
            spelling, kept = Spelling(delimiter, dates.day_first), [row for _, row in written[1]]
            yield attempt(place, document.home_made, written, read_as, kept, spelling)
    except InputError as error:
        yield error


def call_rows(document: Document) -> Iterator[CallRow]:
    dates = Dates()
    with open_grid(document.path, fit, document.reading.sheet) as grid:
        if "started_at" in call_keys(map(str, grid.header)):
            for _, row in rows_of(grid):
                dates.watch(row)
    with open_grid(document.path, fit, document.reading.sheet) as grid:
        spelling = Spelling(grid.delimiter, dates.day_first)
        for number, row in rows_of(grid):
            keys = call_keys(name for name, cell in row.items() if not cells.is_blank(cell))
            id_, audio, said = (
                row.get(keys.get(each, "")) for each in ("id", "audio", "transcript")
            )
            is_note = (
                sum(map(bool, row.values())) == 1 < len(row)
                and not said
                and "." not in (audio or "")[-5:-1]
            )
            if (
                (id_ or audio or said)
                and not is_note
                and (id_ or audio or "").casefold() != "total"
            ):
                place = f"{document.path}, {number}"
                read = partial(attempt, place, _read_row, document, row, said, spelling, number)
                yield CallRow(
                    place, id_ and cells.identifier(id_), audio, ":" in (said or ""), read
                )


def _read_row(
    place: str,
    document: Document,
    row: dict[str, Any],
    said: str | None,
    spelling: Spelling,
    number: str,
) -> Arrival:
    try:
        listed = parse_json(said) if said and re.match(r"\[\s*\{", said) else []
        calls = [] if listed else read_text(said or "", document.reading.roles)
    except ValueError as error:
        raise ValueError(f"in its transcript, {error}") from None
    if listed and not (
        all(isinstance(each, dict) for each in listed) and any(map(is_turn, listed))
    ):
        raise ValueError("its transcript is JSON, and has no speakers with their words")
    turns = [turn for _, each in calls for turn in each] or [
        (f"item {n}", each) for n, each in enumerate(listed, 1)
    ]
    if said and not turns:
        turns = [("its transcript", {"speaker": "unknown", "text": said})]
    return document.home_made(
        place, (row, turns), "table of calls", row, spelling, number.split()[1:]
    )
