"""JSON and JSON Lines files, as rows that know their place."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from earwitness.core.errors import InputError

SUFFIXES = frozenset({".json", ".jsonl", ".ndjson"})
MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_DEPTH = 64


class Row(NamedTuple):
    line: int | None
    """None if the row is the whole file."""
    value: Any


def place(path: Path, line: int | None) -> str:
    return f"{path}, line {line}" if line else str(path)


def read_json(path: Path) -> Iterator[Row | InputError]:
    """A `.json` file's one value, or a row a line. A bad line does not stop the others."""
    try:
        if path.suffix.lower() == ".json":
            if path.stat().st_size > MAX_DOCUMENT_BYTES:
                raise InputError(f"{path}: it is over 256 MB; save it as JSON Lines, a call a line")
            yield _parse(path, None, path.read_text("utf-8-sig"))
            return
        with path.open(encoding="utf-8-sig") as file:
            for line, text in enumerate(iter(lambda: file.readline(MAX_DOCUMENT_BYTES), ""), 1):
                if len(text) == MAX_DOCUMENT_BYTES:
                    raise InputError(f"{place(path, line)}: it is over 256 MB; write a call a line")
                if text.strip():
                    yield _parse(path, line, text)
    except UnicodeDecodeError:
        yield InputError(f"{path}: it is not UTF-8 text; save it as UTF-8")
    except OSError as error:
        yield InputError(f"{path}: {error.strerror}")
    except InputError as error:
        yield error


def _parse(path: Path, line: int | None, text: str) -> Row | InputError:
    if not text.strip():
        return InputError(f"{path}: the file is empty")
    try:
        return Row(line, parse_json(text))
    except ValueError as error:
        problem = str(error).replace("at line 1 column", "at column") if line else error
        return InputError(f"{place(path, line)}: not valid JSON: {problem}")


def parse_json(text: str) -> Any:
    """Strict JSON that is shallow enough to store. Raises `ValueError` otherwise."""
    value = from_json(text, allow_inf_nan=False)
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for each in level
            if isinstance(each, dict | list)
            for item in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return value
    raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
