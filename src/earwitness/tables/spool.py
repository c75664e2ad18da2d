"""Group rows by a key, on disk, so that memory does not grow with the file."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any


class Spool:
    """Rows are of plain types. SQLite keeps them in a file that has no name, and goes with us."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("")
        self._connection.execute("CREATE TABLE rows (key, body)")

    def add(self, rows: Iterable[tuple[str, Any]]) -> None:
        packed = ((key, marshal.dumps(row)) for key, row in rows)
        self._connection.executemany("INSERT INTO rows VALUES (?, ?)", packed)

    def groups(self) -> Iterator[tuple[str, list[Any]]]:
        """Each key with its rows, in the order in which those were added."""
        found = self._connection.execute("SELECT key, body FROM rows ORDER BY key, rowid")
        for key, rows in groupby(found, itemgetter(0)):
            yield key, [marshal.loads(body) for _, body in rows]

    def close(self) -> None:
        self._connection.close()
