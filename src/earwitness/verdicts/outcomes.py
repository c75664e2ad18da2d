"""What is compared: calls, each with its case, its arm and its values."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from earwitness.core.units import Direction, Unit
from earwitness.stats.estimate import Bools, Ends, Floats, Ints, Sample
from earwitness.tables.table import Column


@dataclass(frozen=True)
class Measure:
    """One metric's values. A call has one or more, or else one NaN."""

    calls: Ints
    values: Floats
    applicable: Bools
    unit: Unit = ""
    better: Direction | None = "higher"
    statistic: str = "mean"

    @cached_property
    def is_rate(self) -> bool:
        known = self.values[~np.isnan(self.values)]
        return self.unit in {"", "share"} and bool(np.all((known == 0) | (known == 1)))

    @cached_property
    def extent(self) -> Ends:
        return float(np.nanmin(self.values)), float(np.nanmax(self.values))

    @property
    def shown_in(self) -> Unit:
        return "share" if self.is_rate else self.unit


@dataclass(frozen=True)
class Arm:
    """One arm's values of one metric, in the order of their cells.

    A cell is a case under one condition. Arms are paired cell by cell, and a case is the unit.
    """

    name: str
    cells: Ints
    values: Floats
    applicable: Bools
    leading: Bools
    """Marks the first value of each call."""
    conditions: int

    @cached_property
    def known(self) -> Bools:
        return ~np.isnan(self.values)

    @property
    def cases(self) -> Ints:
        return self.cells // self.conditions

    def take(self, rows: Bools | Ints) -> Arm:
        parts = self.cells[rows], self.values[rows], self.applicable[rows], self.leading[rows]
        return Arm(self.name, *parts, self.conditions)

    @property
    def calls(self) -> int:
        return int(self.leading.sum())

    @property
    def missing(self) -> int:
        return int(np.sum(self.applicable & ~self.known))

    @property
    def not_applicable(self) -> int:
        return int(np.sum(~self.applicable))

    @cached_property
    def sample(self) -> Sample:
        """Repeats and turns are averaged within a cell, and then cells within a case."""
        cells, values = self.cells[self.known], self.values[self.known]
        in_cell, by_cell = _averaged(cells, values)
        firsts = np.cumsum(in_cell) - in_cell
        in_case, by_case = _averaged(cells[firsts] // self.conditions, by_cell)
        return Sample(values, np.add.reduceat(in_cell, np.cumsum(in_case) - in_case), by_case)


def distinct(ordered: Ints) -> Ints:
    return ordered[np.flatnonzero(np.diff(ordered, prepend=-1))]


def _averaged(ordered: Ints, values: Floats) -> tuple[Ints, Floats]:
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    sizes = np.diff(starts, append=len(ordered))
    return sizes, np.add.reduceat(values, starts) / sizes


@dataclass(frozen=True)
class Outcomes:
    cases: Column
    """Numbered in the order in which they were run."""
    arms: Column
    measures: dict[str, Measure]
    conditions: Column | None = None
    repeats: Column | None = None
    slices: dict[str, dict[str, Ints]] = field(default_factory=dict)
    """For each way to slice, the calls in each slice."""
    noun: str = "case"
    notes: list[str] = field(default_factory=list)

    @property
    def condition_count(self) -> int:
        return len(self.conditions.texts) if self.conditions else 1

    @cached_property
    def cells(self) -> Ints:
        within = self.conditions.codes if self.conditions else 0
        return self.cases.codes * self.condition_count + within

    def cell_name(self, cell: int) -> str:
        case, condition = divmod(cell, self.condition_count)
        under = f" ({self.conditions.texts[condition]})" if self.conditions else ""
        return self.cases.texts[case] + under

    def split(self, metric: str, calls: Bools | None = None) -> dict[str, Arm]:
        """Each arm's values, from all calls or from those marked."""
        measure = self.measures[metric]
        rows = np.arange(len(measure.calls))
        if calls is not None:
            rows = rows[calls[measure.calls]]
        arms, cells = self.arms.codes[measure.calls[rows]], self.cells[measure.calls[rows]]
        order = np.lexsort((cells, arms))
        rows = rows[order]
        leading = np.diff(measure.calls, prepend=-1) != 0
        parts = measure.values[rows], measure.applicable[rows], leading[rows]
        whole = Arm("", cells[order], *parts, self.condition_count)
        edges = np.searchsorted(arms[order], np.arange(len(self.arms.texts) + 1))
        return {
            name: replace(whole.take(np.arange(edges[at], edges[at + 1])), name=name)
            for at, name in enumerate(self.arms.texts)
        }
