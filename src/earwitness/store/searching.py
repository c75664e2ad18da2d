"""The index of what was said: FTS5 in SQLite, and an index of arrays in PostgreSQL.

PostgreSQL's own text search cuts words up by other rules, and loses count in a long call.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from earwitness.core.transcript import Transcript
from earwitness.store.schema import search
from earwitness.store.sql import insert_many, is_sqlite
from earwitness.text.words import unaccented, words

_APART = " \ue000 "  # a word to the index and to no language, which no phrase runs across
_TOKEN = re.compile(r"[^\W_]{1,200}|\ue000")


def searchable(*transcripts: Transcript | None) -> str:
    """Each speaker's words run on, since a recogniser may cut a phrase in two."""
    return _APART.join(
        " ".join([each.text for each in transcript.utterances if each.speaker == speaker])
        for transcript in transcripts
        if transcript
        for speaker in ("caller", "agent", "unknown")
    )


def _folded(text: str) -> str:
    """As a phrase is. FTS5 would not take `Straße` for `strasse`."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def _tokens(text: str) -> str:
    """As FTS5 cuts it up, with a space on each side of each."""
    return f" {' '.join(_TOKEN.findall(unaccented(text).casefold()))} "


def index(connection: sa.Connection, texts: Iterable[Sequence[Any]]) -> None:
    """Each is a call's serial and its searchable text."""
    prepared = _folded if is_sqlite(connection) else _tokens
    insert_many(connection, search, [(serial, prepared(text)) for serial, text in texts])


class _Says(FunctionElement[bool]):
    """Its phrase, as FTS5 takes it and as tokens."""

    inherit_cache = True


@compiles(_Says)
def _says(element: _Says, compiler: SQLCompiler, **options: Any) -> str:
    quoted, tokens = element.clauses
    if compiler.dialect.name == "sqlite":
        return f"search.body MATCH {compiler.process(quoted, **options)}"
    has_words = f"string_to_array(trim({compiler.process(tokens, **options)}), ' ')"
    in_order = f"strpos(search.body, {compiler.process(tokens, **options)}) > 0"
    return f"(string_to_array(search.body, ' ') @> {has_words} AND {in_order})"


def saying(phrases: Sequence[str]) -> sa.Select[int]:
    """The calls' serials. In quotes, nothing is an operator of the search."""
    plain = [" ".join(words(phrase)).replace('"', " ") for phrase in phrases]
    return sa.select(search.c.rowid).where(
        *(
            _Says(sa.literal(f'"{each}"'), sa.literal(_tokens(each))).as_comparison(1, 2)
            if _tokens(each).strip()
            else sa.false()
            for each in plain
        )
    )
