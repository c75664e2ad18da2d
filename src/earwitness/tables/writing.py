"""Write rows as CSV or Parquet. Users' text stays text."""

import csv
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from importlib import import_module
from itertools import batched
from pathlib import Path
from typing import Any

from earwitness.core.errors import InputError

type Columns = Mapping[str, type]
_CHUNK = 2000


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A draft that takes the target's place whole, or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        yield (draft := Path(scratch, "draft"))
        draft.replace(target)


def extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"this takes {module.partition('.')[0]}; install it, or earwitness with its "
            "`frames` extra"
        ) from None


def _cell(value: object) -> object:
    """A spreadsheet runs text that begins like a formula."""
    if isinstance(value, str):
        return (
            f"'{value}"
            if value.lstrip()[:1] in {"=", "+", "-", "@"} or value[:1] in {"\t", "\r"}
            else value
        )
    return value.isoformat() if isinstance(value, datetime) else value


def write_csv(path: Path, columns: Columns, rows: Iterable[Mapping[str, Any]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)


def write_parquet(path: Path, columns: Columns, rows: Iterable[Mapping[str, Any]]) -> None:
    arrow, parquet = extra("pyarrow"), extra("pyarrow.parquet")
    types = {
        str: arrow.string(),
        int: arrow.int64(),
        float: arrow.float64(),
        bool: arrow.bool_(),
        datetime: arrow.timestamp("ms", "UTC"),
    }
    schema = arrow.schema([(name, types[kind]) for name, kind in columns.items()])
    with parquet.ParquetWriter(path, schema) as writer:
        for chunk in batched(rows, _CHUNK, strict=False):
            writer.write_table(arrow.Table.from_pylist(list(chunk), schema))
