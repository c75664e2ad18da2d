"""Line two arms up, and account for whatever has no partner or no value."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earwitness.stats.estimate import Bools, Ints
from earwitness.stats.exact import fisher_p
from earwitness.verdicts.outcomes import Arm, distinct

MOST_MISSING = 0.2


@dataclass(frozen=True)
class Match:
    given: tuple[Arm, ...]
    """One arm alone, or the baseline and the candidate."""
    arms: tuple[Arm, ...]
    """The same, and with the same cells if they are paired."""
    paired: bool = False

    def complete(self) -> tuple[Arm, ...]:
        """If paired, just the cells in which both have a value."""
        if not self.paired or all(arm.known.all() for arm in self.arms):
            return self.arms
        first, second = self.arms
        both = np.intersect1d(_valued(first), _valued(second), assume_unique=True)
        return tuple(arm.take(_among(arm.cells, both)) for arm in self.arms)

    @cached_property
    def gaps(self) -> dict[str, Ints]:
        """For each arm, the cells in which it should have a value and has none."""
        due = ((arm, self._due(arm)) for arm in self.arms)
        return {arm.name: cells[~_among(cells, _valued(arm))] for arm, cells in due}

    def _due(self, arm: Arm) -> Ints:
        return distinct(arm.cells if self.paired else arm.cells[arm.applicable])

    def too_much_missing(self) -> str | None:
        for arm in self.arms:
            if not arm.known.any():
                return f"{arm.name} has no values"
        if self.paired:
            lost, of = len(np.union1d(*self.gaps.values())), len(self._due(self.arms[0]))
            if lost > MOST_MISSING * of:
                return f"{lost:,} of {of:,} pairs {'has' if lost == 1 else 'have'} a missing side"
        for arm in self.arms:
            lost, of = arm.missing, arm.calls - arm.not_applicable
            if lost > MOST_MISSING * of:
                return f"{lost:,} of the {of:,} calls in {arm.name} have no value"
        return None

    def lopsided(self) -> tuple[str, int, list[Match]] | None:
        """If one arm lacks clearly more values: which, how many more, and both extreme fillings."""
        if len(self.arms) < 2 or all(arm.known.all() for arm in self.arms):
            return None
        counts = [(arm.missing + arm.not_applicable, arm.calls) for arm in self.arms]
        if fisher_p(*counts[0], *counts[1]) >= 0.05:
            return None
        worse = int(counts[1][0] / counts[1][1] > counts[0][0] / counts[0][1])
        (lost, of), (other_lost, other_of) = counts[worse], counts[1 - worse]
        arm, other = self.arms[worse], self.arms[1 - worse]
        open_rows = ~arm.known & (_among(arm.cells, _valued(other)) if self.paired else True)
        rows = np.flatnonzero(open_rows)[: round(lost - other_lost * of / other_of)]
        seen = np.concatenate([each.values[each.known] for each in self.arms])
        fillings = []
        for extreme in (seen.min(), seen.max()):
            values = arm.values.copy()
            values[rows] = extreme
            filled = replace(arm, values=values)
            fillings.append(replace(self, arms=(other, filled) if worse else (filled, other)))
        return arm.name, len(rows), fillings


def match(*arms: Arm) -> Match:
    """Two arms are paired if they share any case."""
    if len(arms) == 1 or not _among(arms[0].cases, arms[1].cases).any():
        return Match(arms, arms)
    if np.array_equal(arms[0].cells, arms[1].cells) and all(arm.applicable.all() for arm in arms):
        return Match(arms, arms, paired=True)
    due = np.union1d(*(distinct(arm.cells[arm.applicable]) for arm in arms))
    return Match(arms, tuple(_over(arm, due) for arm in arms), paired=True)


def _valued(arm: Arm) -> Ints:
    return distinct(arm.cells[arm.known])


def _among(cells: Ints, ordered: Ints) -> Bools:
    if len(ordered) == 0:
        return np.zeros(len(cells), bool)
    return np.asarray(ordered[np.searchsorted(ordered, cells).clip(max=len(ordered) - 1)] == cells)


def _over(arm: Arm, cells: Ints) -> Arm:
    """The arm with just these cells, and a missing value in each that it lacks."""
    arm = arm.take(_among(arm.cells, cells))
    absent = cells[~_among(cells, arm.cells)]
    at = np.searchsorted(arm.cells, absent)
    return replace(
        arm,
        cells=np.insert(arm.cells, at, absent),
        values=np.insert(arm.values, at, np.nan),
        applicable=np.insert(arm.applicable, at, True),
        leading=np.insert(arm.leading, at, True),
    )
