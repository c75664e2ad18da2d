"""A CSV file or a workbook's sheet as rows of cells, under the header that fits best."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from earwitness.core.errors import InputError
from earwitness.tables.table import heading

WORKBOOKS = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
MAX_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 50_000_000
_HEADER_WITHIN = 50
_LONGEST_CELL = 2**24

type Fit = Callable[[Sequence[object]], float]
"""How like the wanted header a row is. From 1 up, it has all that is required."""


class Grid(NamedTuple):
    source: str
    header: list[Any]
    rows: Iterator[list[Any]]
    first_row: int
    delimiter: str
    """Empty for a workbook."""

    @property
    def width(self) -> int:
        return max(at for at, name in enumerate(self.header) if name != "") + 1

    def pad(self, row: list[Any], number: int, width: int) -> None:
        if self.delimiter and any(map(str.strip, row[width:])):
            raise InputError(
                f"{self.source}, row {number}: it has more cells than the header; "
                f"put quotes round any value that holds {self.delimiter!r}"
            )
        row += [""] * (width - len(row))


@contextmanager
def open_grid(path: Path, fit: Fit, sheet: str | None = None) -> Iterator[Grid]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: it is over 2 GB; keep only the columns that are needed")
        if path.suffix.lower() in WORKBOOKS:
            yield _headed(path, _sheet(path, fit, sheet), fit, "")
        else:
            with _csv(path, fit) as (rows, delimiter):
                yield _headed(path, rows, fit, delimiter)
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as CSV UTF-8 or xlsx") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def _headed(path: Path, rows: Iterator[list[Any]], fit: Fit, delimiter: str) -> Grid:
    head = list(islice(rows, _HEADER_WITHIN))
    if not any(map(any, head)):
        raise InputError(f"{path}: it is empty")
    start = max(range(len(head)), key=lambda at: (fit(head[at]), any(head[at][1:]), any(head[at])))
    return Grid(str(path), head[start], chain(head[start + 1 :], rows), start + 2, delimiter)


@contextmanager
def _csv(path: Path, fit: Fit) -> Iterator[tuple[Iterator[list[Any]], str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))  # a cell may hold a whole call
    with path.open(encoding="utf-8-sig", newline="") as file:
        head = list(islice(file, _HEADER_WITHIN))

        def best(delimiter: str) -> tuple[float, int]:
            rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
            return max(((fit(row), len(row)) for row in rows), default=(0, 0))

        reader = None
        try:
            delimiter = max(",;\t|", key=best)
            reader = csv.reader(
                chain(head, file), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            yield reader, delimiter
        except csv.Error as error:
            place = f"{path}, line {reader.line_num}" if reader else path
            raise InputError(f"{place}: {error}; look for a stray quote before there") from None


def _sheet(path: Path, fit: Fit, sheet: str | None) -> Iterator[list[Any]]:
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
        name: max(map(fit, islice(each.iter_rows(), _HEADER_WITHIN)))
        for name, each in sheets.items()
    }
    best = [name for name, each in fits.items() if each == max(fits.values())]
    if len(best) > 1 and fits[best[0]] >= 1:
        raise InputError(f"{path}: the sheets {', '.join(best)} all fit; choose one with --sheet")
    return sheets[best[0]].iter_rows() if best else iter([])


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
