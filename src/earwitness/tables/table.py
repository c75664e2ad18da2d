"""A table in memory: each column as its distinct texts, and a code for each row."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from earwitness.core.errors import InputError

_REMEMBERED = 5000


def heading(name: object) -> str:
    """What a column is known by, whatever its case and spacing."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\s_-]+", "_", text.strip("\ufeff\u200b'").strip())


@dataclass(frozen=True)
class Column:
    name: str
    codes: NDArray[np.intp]
    texts: list[str]
    """In order of first appearance. No text has space around it, and an empty cell is `""`."""
    spelt: bool = False
    """Whether numbers may be in a local spelling, as they are not if stored as numbers."""

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        return np.fromiter(map(test, self.texts), bool, len(self.texts))[self.codes]

    def take(self, rows: NDArray[np.bool_]) -> Column:
        kept = self.codes[rows]
        used, first = np.unique(kept, return_index=True)
        used = used[np.argsort(first)]
        renumbered = np.zeros(len(self.texts), np.intp)
        renumbered[used] = np.arange(len(used))
        return replace(self, codes=renumbered[kept], texts=[self.texts[at] for at in used.tolist()])

    def merged(self, key: Callable[[str], Hashable]) -> Column:
        """Texts with one key become one, spelt as the first of them is."""
        keys = list(map(key, self.texts))
        if len(set(keys)) == len(keys):
            return self
        codes = Coder().encode(keys)
        first = np.unique(codes, return_index=True)[1]
        return Column(self.name, codes[self.codes], [self.texts[at] for at in first.tolist()])


class Coder:
    """Numbers values in the order in which they first come."""

    def __init__(self) -> None:
        self.known: dict[Hashable, int] = defaultdict(count().__next__)
        self._earlier: list[Hashable] = []

    @property
    def values(self) -> list[Hashable]:
        return [*self._earlier, *self.known]

    def lighten(self) -> None:
        """Measurements seldom come again, and looking each up among all the others is slow."""
        if len(self.known) > _REMEMBERED:
            self._earlier += self.known
            self.known.clear()

    def encode(self, values: Iterable[Hashable]) -> NDArray[np.intp]:
        return np.fromiter(map(self.known.__getitem__, values), np.intp)


@dataclass(frozen=True)
class Table:
    source: str
    columns: dict[str, Column]
    """By `heading`."""
    rows: NDArray[np.intp]
    """Each row's number in the file."""
    delimiter: str
    """Empty unless it was CSV. It hints at how numbers are spelt."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Column:
        return self.columns[heading(name)]

    def get(self, name: str) -> Column | None:
        return self.columns.get(heading(name))

    def take(self, rows: NDArray[np.bool_]) -> Table:
        if rows.all():
            return self
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Table(self.source, columns, self.rows[rows], self.delimiter)

    def error(self, rows: NDArray[np.bool_], problem: str) -> InputError:
        """About the first of these rows."""
        return InputError(f"{self.source}, row {self.rows[rows.argmax()]}: {problem}")

    def cell_error(self, column: Column, text: str, problem: str) -> InputError:
        return self.error(column.where(text.__eq__), f"{column.name} is {text[:60]!r}; {problem}")
