"""CSV, xlsx and JSON Lines files as tables. Only the columns asked for are kept."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import batched, chain, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.core.errors import InputError
from earwitness.tables.grids import MAX_BYTES, Grid, open_grid
from earwitness.tables.json_rows import SUFFIXES, place
from earwitness.tables.table import Coder, Column, Table, heading

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

MAX_ROWS = 10_000_000
_CHUNK = 500  # rows that are freed this soon never trouble the garbage collector


@dataclass(frozen=True)
class Wanted:
    required: Sequence[str]
    optional: Sequence[str] | None = ()
    """None is every other column."""
    measured: Sequence[str] = ()
    """Those of them that are read only as numbers. Their texts need not be distinct."""

    def found_in(self, row: Iterable[object]) -> float:
        required = set(map(heading, self.required))
        return len(required & set(map(heading, row))) / max(1, len(required))

    def places(self, source: str, header: Sequence[object]) -> dict[str, int]:
        """Where each column is, by its own name."""
        headings = list(map(heading, header))
        if absent := [name for name in self.required if heading(name) not in headings]:
            shown = ", ".join(str(name)[:40] for name in header[:30] if name != "")
            raise InputError(f"{source}: it has no column {absent[0]!r}; its columns are {shown}")
        others = headings if self.optional is None else map(heading, self.optional)
        names = {*map(heading, self.required), *others} - {""}
        if twice := [name for name in headings if name in names and headings.count(name) > 1]:
            raise InputError(f"{source}: two columns are called {twice[0]!r}; rename one")
        return {str(header[at]).strip(): at for at, name in enumerate(headings) if name in names}


def read_table(source: Source, wanted: Wanted, sheet: str | None = None) -> Table:
    if not isinstance(source, str | os.PathLike):
        return _from_records("the rows", iter(source), wanted)
    path = Path(source)
    if path.suffix.lower() in SUFFIXES:
        with closing(_json_records(path)) as records:
            return _from_records(str(path), records, wanted)
    with open_grid(path, wanted.found_in, sheet) as grid:
        return _from_grid(grid, wanted)


def _from_grid(grid: Grid, wanted: Wanted) -> Table:
    builder, width = _Builder(grid.source, wanted, grid.first_row), grid.width
    places = wanted.places(grid.source, grid.header)
    for chunk in batched(grid.rows, _CHUNK, strict=False):
        if set(map(len, chunk)) != {width}:
            for number, row in enumerate(chunk, builder.next_row):
                grid.pad(row, number, width)
        builder.add({name: map(itemgetter(at), chunk) for name, at in places.items()}, len(chunk))
    table = builder.table(grid.delimiter)
    # Files that were joined end to end have their header again.
    again = np.ones(len(table), bool)
    for name in wanted.required:
        column = table[name]
        again &= column.where(column.name.__eq__)
    return table.take(~again)


def _json_records(path: Path) -> Generator[Any]:
    from pydantic_core import from_json

    whole = path.suffix.lower() == ".json"
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: it is over 2 GB; keep only the columns that are needed")
        with path.open(encoding="utf-8-sig") as file:
            for number, text in enumerate([file.read()] if whole else file, 1):
                try:
                    value = from_json(text) if text.strip() else {}
                except ValueError as error:
                    where = place(path, None if whole else number)
                    raise InputError(f"{where}: not valid JSON: {error}") from None
                if type(value) is list:
                    yield from value
                else:
                    yield value
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def _from_records(source: str, records: Iterator[Any], wanted: Wanted) -> Table:
    builder, keys = _Builder(source, wanted, first_row=1), dict[str, str]()
    asked = set(map(heading, chain(wanted.required, wanted.optional or ())))
    nested = any("." in name for name in asked)
    for chunk in batched(records, _CHUNK, strict=False):
        if set(map(type, chunk)) != {dict}:
            for number, record in enumerate(chunk, builder.next_row):
                if not isinstance(record, Mapping):
                    raise InputError(f"{source}, row {number}: it must map column names to values")
            chunk = tuple(map(dict, chunk))
        if nested:
            chunk = tuple(map(_flattened, chunk))
        cells: dict[str, list[Any]] = {}
        for key in dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, chunk)))):
            name = keys.setdefault(heading(key), str(key))
            if wanted.optional is None or heading(key) in asked:
                cells[name] = list(map(dict.get, chunk, repeat(key), cells.get(name, repeat(None))))
        builder.add(cells, len(chunk))
    if not keys:
        raise InputError(f"{source}: it is empty")
    wanted.places(source, list(keys.values()))
    return builder.table("")


def _flattened(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


class _Builder:
    def __init__(self, source: str, wanted: Wanted, first_row: int) -> None:
        self.measured = set(map(heading, wanted.measured))
        self.source, self.first_row, self.next_row = source, first_row, first_row
        self.coders: dict[str, Coder] = {}
        self.codes: dict[str, list[Any]] = {}

    def add(self, cells: Mapping[str, Iterable[Any]], count: int) -> None:
        if (before := self.next_row - self.first_row) + count > MAX_ROWS:
            raise InputError(f"{self.source}: it has over {MAX_ROWS:,} rows")
        for name in [name for name in cells if name not in self.coders]:
            self.coders[name] = Coder()
            self.codes[name] = [self.coders[name].encode([None] * before)]
        for name, coder in self.coders.items():
            values = cells[name] if name in cells else [None] * count
            try:
                self.codes[name].append(coder.encode(values))
            except TypeError:  # a list or an object, which is a fault only if the column is used
                self.codes[name].append(coder.encode(map(_text, values)))
            if heading(name) in self.measured:
                coder.lighten()
        self.next_row += count

    def table(self, delimiter: str) -> Table:
        if not self.coders:
            raise InputError(f"{self.source}: it has a header and no rows")
        columns = {}
        for name, coder in self.coders.items():
            values = coder.values
            texts = list(map(str.strip if delimiter else _text, values))  # type: ignore[arg-type]
            codes = np.concatenate(self.codes[name])
            # A file with commas between its cells has points in its numbers.
            dotted = (isinstance(v, str) and "." in v and v[0].isdigit() for v in values)
            spelt = delimiter != "," if delimiter else any(dotted)
            columns[heading(name)] = Column(name, codes, texts, spelt)
        rows = np.arange(self.first_row, self.next_row)
        return Table(self.source, columns, rows, delimiter)


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value).strip()
