"""Tell a table's records from the notes, units and totals around them."""

import re
from collections.abc import Sequence

import numpy as np

from earwitness.core.errors import InputError
from earwitness.tables import cells
from earwitness.tables.table import Table, heading

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|average|mean):?", re.IGNORECASE)
_SUMMARIES = frozenset(
    spell(word) for word in ("total", "totals", "average") for spell in (str, str.title, str.upper)
)
_LEFTOVERS = frozenset({"nan", "n/a", "#n/a", "#ref!", "#value!", "#name?", "#div/0!", "#num!"})


def is_nameless(text: str) -> bool:
    """`NA` and `null` may well be names. What a spreadsheet or a data frame leaves is not."""
    return not text or (text[0] in "#nN" and text.casefold() in _LEFTOVERS)


def records(table: Table, keys: Sequence[str], values: Sequence[str]) -> Table:
    """The rows that have all their keys. With no `values` named, every other column is one.

    A row that has a value and lacks a key is an error, since its value would be lost.
    """
    blanks = np.array([table[key].where(is_nameless) for key in keys])
    lacking = np.asarray(blanks.any(axis=0))
    if lacking.any():
        rest, blanks = table.take(lacking), blanks[:, lacking]
        valued, measured = np.zeros((2, len(rest)), bool)
        for name in values or rest.columns.keys() - set(map(heading, keys)):
            valued |= rest[name].where(lambda text: text.strip("-=_ "))
            measured |= rest[name].where(cells.is_number)
        valued &= measured | ~blanks.all(axis=0)  # words alone are units or a note
        for column in rest.columns.values():
            valued &= ~column.where(_TOTAL.fullmatch)
        if valued.any():
            key = table[keys[int(blanks[:, valued.argmax()].argmax())]].name
            cure = "fill it in on every row, or delete the row"
            raise rest.error(valued, f"it has a value but no {key}; {cure}")
    lacking |= table[keys[0]].where(_SUMMARIES.__contains__)
    if lacking.all():
        raise InputError(f"{table.source}: it has a header and no rows")
    return table.take(~lacking)
