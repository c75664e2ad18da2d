"""A table with a row for each call, as outcomes to compare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.units import Unit
from earwitness.stats.estimate import Ints
from earwitness.tables import cells
from earwitness.tables.reading import Source, Wanted, read_table
from earwitness.tables.records import is_nameless, records
from earwitness.tables.table import Column, Table, heading
from earwitness.verdicts.outcomes import Measure, Outcomes

MAX_SLICES = 100
_REPEATS = ("repeat", "trial", "epoch", "attempt", "run")
_NOT_METRICS = {*_REPEATS, "condition", "turn", "seed", "id"}


@dataclass(frozen=True)
class Layout:
    """Where things are in a table that is not laid out as ours are."""

    case_column: str = "case"
    arm_column: str = "arm"
    sheet: str | None = None
    unpaired: bool = False
    """Whether a case in one arm has nothing to do with that of the same name in another."""


def read_outcomes(
    source: Source, metrics: Sequence[str] | None, by: Sequence[str], layout: Layout
) -> Outcomes:
    """With no metrics named, it takes every column of numbers."""
    keys = [layout.arm_column] if layout.unpaired else [layout.case_column, layout.arm_column]
    optional = None if metrics is None else [layout.case_column, *_REPEATS, "condition"]
    wanted = Wanted([*keys, *(metrics or ()), *by], optional, metrics or ())
    table = read_table(source, wanted, layout.sheet)
    table = records(table, keys, metrics or ())
    arms = table[layout.arm_column].merged(cells.name)
    cases = _cases(table, arms, layout)
    if metrics is None:
        measures = _all_measures(table, {*map(heading, keys), heading(layout.case_column)})
    else:
        measures = {name: _measure(table, table[name]) for name in metrics}
    spare = [name for name in _REPEATS if name not in map(heading, [*keys, *measures])]
    condition, repeat = table.get("condition"), next(filter(None, map(table.get, spare)), None)
    return Outcomes(
        cases,
        arms,
        measures,
        condition and condition.merged(cells.name),
        repeat and repeat.merged(cells.identifier),
        {name: _slices(table, table[name]) for name in by},
    )


def _cases(table: Table, arms: Column, layout: Layout) -> Column:
    if (column := table.get(layout.case_column)) is None:
        return Column("row", np.arange(len(table)), [f"row {row}" for row in table.rows.tolist()])
    if (unnamed := column.where(is_nameless)).any():
        raise table.error(unnamed, f"it has no {column.name}")
    column = column.merged(cells.identifier)
    folded = column.merged(str.casefold)
    if len(folded.texts) < len(column.texts):
        # `T1` in one arm is `t1` in another. Within an arm they may be two random ids.
        before, after = (
            np.unique(c.codes * len(arms.texts) + arms.codes) for c in (column, folded)
        )
        column = folded if len(before) == len(after) else column
    if not layout.unpaired:
        return column
    apart, codes = np.unique(column.codes * len(arms.texts) + arms.codes, return_inverse=True)
    return Column(column.name, codes, [column.texts[at] for at in apart // len(arms.texts)])


def _measure(table: Table, column: Column) -> Measure:
    found = cells.numbers(table, column)
    in_ms = found.unit == "ms" or heading(column.name).endswith(("_ms", "_(ms)"))
    unit: Unit = "share" if found.unit == "%" else "ms" if in_ms else ""
    return Measure(np.arange(len(table)), found.values, found.applicable, unit)


def _all_measures(table: Table, keys: set[str]) -> dict[str, Measure]:
    measures = {}
    for name, column in table.columns.items():
        if name not in keys | _NOT_METRICS:
            try:
                measures[column.name] = _measure(table, column)
            except InputError:
                # A column of words is no metric. One of numbers with a slip in it is an error.
                if column.where(cells.is_number).mean() > 0.5:
                    raise
    return {name: each for name, each in measures.items() if not np.isnan(each.values).all()}


def _slices(table: Table, column: Column) -> dict[str, Ints]:
    column = column.merged(cells.name)
    if len(column.texts) > MAX_SLICES:
        raise InputError(
            f"{table.source}: {column.name} has {len(column.texts):,} values, and a comparison "
            f"takes up to {MAX_SLICES} slices"
        )
    return {
        text or "(none)": np.flatnonzero(column.codes == code)
        for code, text in enumerate(column.texts)
    }


def arm_named(outcomes: Outcomes, name: str) -> str:
    for text in outcomes.arms.texts:
        if cells.name(text) == cells.name(name):
            return text
    known = ", ".join(text[:40] for text in outcomes.arms.texts[:20])
    raise InputError(f"there is no arm {name!r}; the arms are {known}")
