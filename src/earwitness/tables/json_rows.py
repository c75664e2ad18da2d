"""JSON and JSON Lines files, as rows that know their place."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pydantic_core import from_json

from earwitness.core.errors import InputError

_LINES = frozenset({".jsonl", ".ndjson"})
SUFFIXES = _LINES | {".json"}
MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_DEPTH = 64
_STREAMED_BYTES = 8 * 2**20
_HEAD = 2**20
_NESTING = {dict, list}


class Row(NamedTuple):
    line: int | None
    """None if the row is the whole file."""
    value: Any
    item: int | None = None
    """Its number, if the file is a list of which it is one item."""


def place(path: Path, line: int | None) -> str:
    return f"{path}, line {line}" if line else str(path)


def read_json(path: Path) -> Iterator[Row | InputError]:
    """A file's one value, or a row a line. A bad line does not stop the others.

    The items of a long list come one at a time.
    """
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = file.read(_HEAD).lstrip()
            file.seek(0)
            if path.suffix.lower() in _LINES or _has_lines(head):
                yield from _lines(path, file)
            elif head.startswith("[") and path.stat().st_size > _STREAMED_BYTES:
                yield from _items(path)
            elif path.stat().st_size > MAX_DOCUMENT_BYTES:
                raise InputError(f"{path}: it is over 256 MB; save it as JSON Lines, a call a line")
            else:
                yield _parse(path, None, file.read())
    except UnicodeDecodeError:
        yield InputError(f"{path}: it is not UTF-8 text; save it as UTF-8")
    except OSError as error:
        yield InputError(f"{path}: {error.strerror}")
    except InputError as error:
        yield error


def _has_lines(head: str) -> bool:
    """Whether its first line is a whole value and another follows, whatever the file is called."""
    first, _, rest = head.partition("\n")
    return first[:1] + first.rstrip()[-1:] in {"{}", "[]"} and rest.lstrip()[:1] in {"{", "["}


def _lines(path: Path, file: TextIO) -> Iterator[Row | InputError]:
    for line, text in enumerate(iter(lambda: file.readline(MAX_DOCUMENT_BYTES), ""), 1):
        if len(text) == MAX_DOCUMENT_BYTES:
            raise InputError(f"{place(path, line)}: it is over 256 MB; write a call a line")
        if not text.isspace():
            yield _parse(path, line, text)


def _items(path: Path) -> Iterator[Row]:
    import ijson

    with path.open("rb") as file:
        file.seek(file.read(_HEAD).index(b"["))
        try:
            for number, item in enumerate(ijson.items(file, "item", use_float=True), 1):
                yield Row(None, _shallow(item), number)
        except (ijson.JSONError, ValueError) as error:
            raise InputError(f"{path}: not valid JSON: {str(error).splitlines()[0]}") from None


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
    return value if text.count("{") + text.count("[") < MAX_DEPTH else _shallow(value)


def _shallow(value: Any) -> Any:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for each in level
            for item in (each.values() if type(each) is dict else each)
            if type(item) in _NESTING
        ]
        if not level:
            return value
    raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
