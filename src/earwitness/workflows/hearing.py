"""Word error rate and entity checks on plain text, with no call stored."""

import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from earwitness.core.errors import InputError
from earwitness.text.entities import Match, Reader, kind_of
from earwitness.text.vocabularies import REVISION, Vocabulary, vocabulary
from earwitness.text.wer import WordErrors, word_errors

MAX_WORDS = 300_000


def _words(language: str) -> Vocabulary:
    if (found := vocabulary(language.strip().lower().replace("_", "-"))) is None:
        raise InputError(f"we have no words for {language!r}; choose from {', '.join(REVISION)}")
    return found


def wer(reference: str, hypothesis: str, *, language: str = "en") -> WordErrors:
    """The word error rate, normalised and raw, with the alignment that explains it."""
    if max(reference.count(" "), hypothesis.count(" ")) > MAX_WORDS:
        raise InputError(f"a text may have up to {MAX_WORDS:,} words; split it")
    return word_errors(reference, hypothesis, _words(language))


def entity(
    type: str, expected: object, heard: str, *, language: str = "en", today: date | None = None
) -> Match:
    """Whether an expected value is in what was heard. `today` gives meaning to "tomorrow"."""
    if not str(expected).strip():
        raise InputError("the expected value is empty")
    return Reader(_words(language), today).mentions(kind_of(type), str(expected), heard)


def entities(
    path: str | os.PathLike[str], *, language: str = "en"
) -> Iterator[tuple[dict[str, str], Match | InputError]]:
    """For each row of a table with `type`, `expected`, `heard`, and perhaps `language`."""
    from earwitness.tables.reading import Wanted, read_table

    table = read_table(Path(path), Wanted(["type", "expected", "heard"], ["language"]))
    for at, number in enumerate(table.rows.tolist()):
        row = {name: column.texts[column.codes[at]] for name, column in table.columns.items()}
        if any(row.values()):
            try:
                yield (
                    row,
                    entity(
                        row["type"],
                        row["expected"],
                        row["heard"],
                        language=row.get("language") or language,
                    ),
                )
            except InputError as error:
                yield row, InputError(f"{path}, row {number}: {error}")
