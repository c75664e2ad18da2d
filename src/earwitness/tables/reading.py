"""CSV, xlsx and JSON Lines files as tables. Only the columns asked for are kept."""

import csv
import os
import re
import zipfile
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.core.errors import InputError
from earwitness.tables.table import Coder, Column, Table, heading

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

MAX_ROWS = 10_000_000
MAX_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 50_000_000
_HEADER_WITHIN = 50
_CHUNK = 500  # rows that are freed this soon never trouble the garbage collector
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}


@dataclass(frozen=True)
class Wanted:
    required: Sequence[str]
    optional: Sequence[str] | None = ()
    """None is every other column."""
    measured: Sequence[str] = ()
    """Those of them that are read only as numbers. Their texts need not be distinct."""

    def found_in(self, row: Iterable[object]) -> int:
        return len({heading(name) for name in self.required} & set(map(heading, row)))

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
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: it is over 2 GB; keep only the columns that are needed")
        if path.suffix.lower() in _WORKBOOKS:
            return _from_workbook(path, wanted, sheet)
        if path.suffix.lower() in {".jsonl", ".ndjson", ".json"}:
            with closing(_json_records(path)) as records:
                return _from_records(str(path), records, wanted)
        return _from_csv(path, wanted)
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as CSV UTF-8 or xlsx") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def _from_csv(path: Path, wanted: Wanted) -> Table:
    with path.open(encoding="utf-8-sig", newline="") as file:
        head = list(islice(file, _HEADER_WITHIN))

        def fit(delimiter: str) -> tuple[int, int]:
            rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
            return max(((wanted.found_in(row), len(row)) for row in rows), default=(0, 0))

        reader = None
        try:
            delimiter = max(",;\t|", key=fit)
            reader = csv.reader(
                chain(head, file), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            return _from_grid(str(path), reader, wanted, delimiter)
        except csv.Error as error:
            place = f"{path}, line {reader.line_num}" if reader else path
            raise InputError(f"{place}: {error}; look for a stray quote before there") from None


def _from_workbook(path: Path, wanted: Wanted, sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    _refuse_vast_sheets(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [n for n in book.sheet_names if sheet is None or heading(n) == heading(sheet)]
            if not names:
                known = ", ".join(book.sheet_names)
                raise InputError(f"{path}: it has no sheet {sheet!r}; its sheets are {known}")
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(f"{path}: it cannot be read as a workbook ({error})") from None
    sheets = {name: each for name, each in sheets.items() if each.height}
    fits = {
        name: max(map(wanted.found_in, islice(each.iter_rows(), _HEADER_WITHIN)))
        for name, each in sheets.items()
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]] == len(set(map(heading, wanted.required))):
        raise InputError(f"{path}: the sheets {', '.join(best)} all fit; choose one with --sheet")
    return _from_grid(str(path), sheets[best[0]].iter_rows() if best else iter([]), wanted, "")


def _refuse_vast_sheets(path: Path) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner would exhaust memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{path}: it unpacks to over 2 GB; save the table as CSV")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((c - 64) * 26**at for at, c in enumerate(reversed(corner[1])))
                if width * int(corner[2]) > MAX_SHEET_CELLS:
                    cell = (corner[1] + corner[2]).decode()
                    raise InputError(f"{path}: a sheet reaches cell {cell}; save the table as CSV")


def _from_grid(source: str, rows: Iterator[list[Any]], wanted: Wanted, delimiter: str) -> Table:
    head = list(islice(rows, _HEADER_WITHIN))
    if not any(map(any, head)):
        raise InputError(f"{source}: it is empty")
    start = max(range(len(head)), key=lambda at: (wanted.found_in(head[at]), any(head[at][1:])))
    header, builder = head[start], _Builder(source, wanted, first_row=start + 2)
    places = wanted.places(source, header)
    width = max(at for at, name in enumerate(header) if name != "") + 1
    rest = chain(head[start + 1 :], rows)
    while chunk := list(islice(rest, _CHUNK)):
        if set(map(len, chunk)) != {width}:
            for number, row in enumerate(chunk, builder.next_row):
                if delimiter and any(map(str.strip, row[width:])):
                    raise InputError(
                        f"{source}, row {number}: it has more cells than the header; "
                        f"put quotes round any value that holds {delimiter!r}"
                    )
                row += [""] * (width - len(row))
        builder.add({name: map(itemgetter(at), chunk) for name, at in places.items()}, len(chunk))
    table = builder.table(delimiter)
    # Files that were joined end to end have their header again.
    again = np.ones(len(table), bool)
    for name in wanted.required:
        column = table[name]
        again &= column.where(column.name.__eq__)
    return table.take(~again)


def _json_records(path: Path) -> Generator[Any]:
    from pydantic_core import from_json

    whole = path.suffix.lower() == ".json"
    with path.open(encoding="utf-8-sig") as file:
        for number, text in enumerate([file.read()] if whole else file, 1):
            try:
                value = from_json(text) if text.strip() else {}
            except ValueError as error:
                place = path if whole else f"{path}, line {number}"
                raise InputError(f"{place}: not valid JSON: {error}") from None
            if type(value) is list:
                yield from value
            else:
                yield value


def _from_records(source: str, records: Iterator[Any], wanted: Wanted) -> Table:
    builder, keys = _Builder(source, wanted, first_row=1), dict[str, str]()
    asked = set(map(heading, chain(wanted.required, wanted.optional or ())))
    nested = any("." in name for name in asked)
    while chunk := list(islice(records, _CHUNK)):
        if set(map(type, chunk)) != {dict}:
            for number, record in enumerate(chunk, builder.next_row):
                if not isinstance(record, Mapping):
                    raise InputError(f"{source}, row {number}: it must map column names to values")
            chunk = list(map(dict, chunk))
        if nested:
            chunk = list(map(_flattened, chunk))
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
