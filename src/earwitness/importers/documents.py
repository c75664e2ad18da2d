"""Tell a file's format by what it holds, and read its calls."""

import re
from collections.abc import Iterator
from pathlib import Path

from earwitness.core.arrival import Arrival
from earwitness.core.errors import InputError
from earwitness.importers.document import (
    NO_CALL,
    Document,
    Doubt,
    Importer,
    Read,
    Skipped,
    attempt,
    problem,
)
from earwitness.importers.home_made.plain_text import read_text
from earwitness.importers.home_made.turns import Spelling
from earwitness.importers.json_documents import read_json
from earwitness.importers.table_documents import kind_of, read_turn_table
from earwitness.importers.traces import otlp
from earwitness.tables import json_rows
from earwitness.tables.grids import WORKBOOKS

TABLES = WORKBOOKS | {".csv", ".tsv"}
SUFFIXES = json_rows.SUFFIXES | TABLES | {".txt", ".md", ".log", ".bin", ".pb", ".binpb", ".otlp"}
MAX_BYTES = 64 * 2**20
"""Of plain text, or of a request in protobuf."""

_HEAD = 2**16
_IS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[{\]])')
_LIKE_CALLS = re.compile(
    rb'(?im)"(speaker|utterances|role|call_id|conversation_id)"\s*:|\b(speaker|role)"?[,;\t]'
    rb"|^.{0,30}\b(agent|assistant|caller|customer|client)(:|  )"
)
_MOST_DOUBTS = 100


def is_document(path: Path) -> bool:
    """For a file that was named. Whatever else it is, it is tried as a recording."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            head = file.read(512)
    except OSError:
        return False
    return head.startswith(b"\n") or (
        bool(head) and not re.search(rb"[\0-\x08]|^RIFF|^#EXT|^ffconcat", head)
    )


def read_document(document: Document, *, named: bool) -> Iterator[Arrival | InputError | Skipped]:
    """What cannot be read is an error if the file was named, or has calls, or seems to."""
    path, doubts, has_calls, head = document.path, list[InputError](), False, b""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD)
        for found in _by_format(document, head, named=named):
            if isinstance(found, Doubt) and not has_calls:
                doubts += [found.error][: _MOST_DOUBTS - len(doubts)]
                continue
            yield from doubts
            has_calls, doubts = True, []
            if isinstance(found, Arrival | InputError | Skipped):
                yield found
            elif isinstance(found, Doubt):
                yield found.error
    except OSError as error:
        yield InputError(f"{path}: {error.strerror}")
        return
    except InputError as error:
        doubts.append(error)
    broken = [each for each in doubts if NO_CALL not in str(each)]
    if has_calls or (broken and (named or _LIKE_CALLS.search(head.replace(b"\0", b"")))):
        yield from doubts if has_calls else broken
    elif named:
        yield InputError(f"{path}: {NO_CALL}")
    elif path.suffix.lower() in SUFFIXES:
        yield Skipped(path, *(str(each).partition(": ")[2] for each in broken[:1]))


def _by_format(document: Document, head: bytes, *, named: bool) -> Iterator[Read | Skipped]:
    path, suffix = document.path, document.path.suffix.lower()
    for importer in document.reading.importers:
        if (calls := _theirs(document, importer)) is not None:
            yield from calls
            return
    if suffix in json_rows.SUFFIXES or ((suffix in SUFFIXES or named) and _IS_JSON.match(head)):
        yield from read_json(document)
    elif suffix in TABLES:
        yield from _table(document)
    elif suffix in SUFFIXES or named:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: it is over 64 MB; save a call a file, or a table")
        try:
            if head.startswith(b"\n") and (request := otlp.decoded(path.read_bytes())):
                yield document.note_spans(request)
            elif suffix == ".txt" and head and re.search(rb"(?i)\b(speaker|role)\t", head[:2000]):
                yield from _table(document)
            else:
                yield from _text(document)
        except UnicodeDecodeError:
            raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
        except ValueError as error:
            yield problem(str(path), error)


def _table(document: Document) -> Iterator[Read | Skipped]:
    if (kind := kind_of(document)) == "turns":
        yield from read_turn_table(document)
    elif kind == "export":
        yield Skipped(document.path, "it is a table that earwitness exported")


def _text(document: Document) -> Iterator[Read]:
    text = document.path.read_text("utf-8-sig")
    calls = read_text(text, document.reading.roles)
    for number, each in enumerate(calls, 1):
        alone = len(calls) == 1
        kept = text if alone else [each[0], *(turn for _, turn in each[1])]
        yield attempt(
            str(document.path),
            document.home_made,
            each,
            "text",
            kept,
            Spelling(),
            () if alone else [number],
        )


def _theirs(document: Document, importer: Importer) -> list[Read] | None:
    path = document.path
    try:
        given = importer(path)
        calls = None if given is None else [given] if isinstance(given, dict) else list(given)
    except Exception as error:  # it is the user's own, and the other files must go on
        return [InputError(f"{path}: your importer raised {type(error).__name__}: {error}")]
    if calls is None:
        return None
    return [
        attempt(f"{path}, call {n}", document.own, call, "your importer", [n] * (len(calls) > 1))
        for n, call in enumerate(calls, 1)
    ]
