"""Rows of turns, from a table or from JSON, grouped into calls."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice, pairwise
from typing import Any

from earwitness.core.errors import InputError
from earwitness.importers.home_made.moments import day_first
from earwitness.importers.home_made.plain_text import Written
from earwitness.importers.home_made.turns import as_text, call_keys, turn_keys
from earwitness.tables import cells
from earwitness.tables.grids import Grid
from earwitness.tables.spool import Spool

type Row = tuple[str, dict[str, Any]]
"""Its place, and its cells by their columns' names."""

_SAMPLE = 200
_LIKE_AN_ID = re.compile(r"id$|ticket|room|case|ref|number|name|phone|batch|run", re.IGNORECASE)
_OF_A_TURN = re.compile(
    r"turn|message|tool|function|response|node|agent|speaker|participant|^name$", re.IGNORECASE
)


def fit(header: Sequence[object]) -> float:
    """How like the header of a table of turns, or of calls, a row is."""
    names = [name for name in header[:200] if isinstance(name, str) and 0 < len(name) < 60]
    turn, call = turn_keys(names).keys(), call_keys(names).keys()
    if {"speaker", "text"} <= turn:
        return 2
    return len(call) / 100 + (
        1 if len(names) > 1 and not call.isdisjoint({"id", "audio", "transcript"}) else 0
    )


def rows_of(grid: Grid) -> Iterator[Row]:
    width = grid.width
    names = [as_text(name).strip("\ufeff\u200b'") for name in grid.header[:width]]
    folded = [cells.name(name) for name in names if name]
    if twice := [name for name in folded if folded.count(name) > 1]:
        raise InputError(f"{grid.source}: two columns are called {twice[0]!r}; rename one")
    for number, row in enumerate(grid.rows, grid.first_row):
        if len(row) != width:
            grid.pad(row, number, width)
        texts = list(map(str.strip if grid.delimiter else as_text, row[:width]))
        if texts != names and "".join(texts).strip("-=_"):
            yield f"row {number}", {n: t for n, t in zip(names, texts, strict=True) if n}


class Dates:
    """Watches rows go by, for a date that shows whether the file puts the day first."""

    def __init__(self) -> None:
        self._seen: set[bool | None] = set()

    def watch(self, row: dict[str, Any]) -> None:
        for key in filter(None, (call_keys(row).get("started_at"), turn_keys(row).get("start"))):
            if isinstance(row[key], str) and len(row[key]) > 5:
                self._seen.add(day_first(row[key]))

    @property
    def day_first(self) -> bool | None:
        known = self._seen - {None}
        return known.pop() if len(known) == 1 else None


def _id_key(sample: list[Row]) -> str | None:
    keys = call_keys(dict.fromkeys(key for _, row in sample for key in row))
    for key in filter(None, (keys.get("id"), keys.get("audio"))):
        values = [as_text(row.get(key)) for _, row in sample]
        # A bare `id` that never repeats is the turn's own.
        if any(values) and (cells.name(key) != "id" or len(set(values)) < len(values)):
            return key
    return None


def grouped(source: str, rows: Iterable[Row], dates: Dates) -> Iterator[Written]:
    """Rows of one call need not be together."""
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE))
    key = _id_key(sample)

    def keyed() -> Iterator[tuple[str, Row]]:
        for place, row in chain(sample, rows):
            said = turn_keys(row)
            if not (
                row.get("tool_calls")
                or any(row.get(said.get(each, "")) for each in ("text", "tool"))
            ):
                continue
            name = cells.identifier(as_text(row.get(key))) if key else ""
            if key and not name:
                raise InputError(f"{source}, {place}: it has no {key}; fill it in on every row")
            dates.watch(row)
            yield name, (place, row)

    with closing(Spool()) as spool:
        spool.add(keyed())
        for _, turns in spool.groups():
            if not key:
                _refuse_several(source, turns)
            yield _heading(turns, key), turns


def _heading(turns: list[Row], id_key: str | None) -> dict[str, Any]:
    """A column that says one thing throughout a call is about the call."""
    names = dict.fromkeys(name for _, row in turns for name in row)
    own = {*turn_keys(names).values(), "tool_calls", "tool_call_id", "name"}
    heading = {}
    for name in names:
        if name not in own and (name == id_key or cells.name(name) != "id"):
            values = [row[name] for _, row in turns if row.get(name) not in (None, "")]
            if values and (name == id_key or values.count(values[0]) == len(values)):
                heading[name] = values[0]
    return heading


def _refuse_several(source: str, turns: list[Row]) -> None:
    """With no column that names the call, turn numbers or times that begin again show several."""
    keys = turn_keys(turns[0][1])
    for name in turns[0][1].keys() - keys.values():
        if _LIKE_AN_ID.search(name) and not _OF_A_TURN.search(name) and name.casefold() != "id":
            changes = [b[0] for a, b in pairwise(turns) if a[1].get(name) != b[1].get(name)]
            if 0 < len(changes) < len(turns) / 2:
                raise InputError(
                    f"{source}, {changes[0]}: {name} changes; if it names the call, call it "
                    "call_id, and otherwise add that column"
                )
    for meaning in ("turn", "start"):
        key = keys.get(meaning, "")
        own = [
            (p, as_text(row.get(key)))
            for p, row in turns
            if row.get(keys.get("speaker", "")) == turns[0][1].get(keys.get("speaker", ""))
        ]
        marks = [
            (place, (len(head := text.replace(",", ".").partition(".")[0]), head))
            for place, text in own
            if text
        ]
        falls = [
            b[0]
            for a, b in pairwise(marks)
            if b[1] < a[1] and b[1] <= marks[min(1, len(marks) - 2)][1]
        ]
        if falls and any(b[1] > a[1] for a, b in pairwise(marks)):
            raise InputError(
                f"{source}, {falls[0]}: {key} begins again; if these are several calls, "
                "add a call_id column"
            )
