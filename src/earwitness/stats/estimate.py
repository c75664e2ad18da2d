"""An estimate, and the sample that it is drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Bools = NDArray[np.bool_]

TAIL = 0.025
"""The chance, on each side, that a 95% interval misses."""

type Ends = tuple[float, float]
type Interval = Callable[[float], Ends]
"""From a tail to the two ends. An open end is infinite."""


@dataclass(frozen=True)
class Estimate:
    estimate: float
    low: float | None
    high: float | None
    """None is an open end: there are too few calls to set one."""
    n: int
    """Independent units: cases, calls or items."""
    observations: int

    @classmethod
    def of(cls, estimate: float, ends: Ends, n: int, observations: int | None = None) -> Self:
        low, high = (float(end) + 0.0 if isfinite(end) else None for end in ends)
        return cls(float(estimate) + 0.0, low, high, n, n if observations is None else observations)


@dataclass(frozen=True, eq=False)
class Sample:
    """Values that come in cases."""

    values: Floats
    """Case after case."""
    sizes: Ints
    means: Floats
    """What each case counts as in a mean, in which all cases weigh the same."""

    @classmethod
    def of(cls, by_case: Sequence[Sequence[float]]) -> Self:
        sizes = np.array([len(each) for each in by_case if len(each)])
        values = np.array([value for each in by_case for value in each], float)
        return cls(values, sizes, np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def totals(self, of: Bools) -> Floats:
        """How many of each case's values are marked."""
        return np.add.reduceat(of.astype(float), np.cumsum(self.sizes) - self.sizes)
