"""Intervals for a rate and for a percentile."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from scipy import special

TAIL = 0.025
_Z = NormalDist().inv_cdf(1 - TAIL)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None
    """None is an open end: there are too few calls to set one."""
    calls: int
    observations: int


def rate(successes: int, calls: int) -> Estimate:
    """A share of calls, with Wilson's interval."""
    share, pull = successes / calls, _Z**2 / calls
    centre = (share + pull / 2) / (1 + pull)
    half = _Z * sqrt(share * (1 - share) / calls + pull / (4 * calls)) / (1 + pull)
    low, high = (
        0.0 if successes == 0 else centre - half,
        1.0 if successes == calls else centre + half,
    )
    return Estimate(share, low, high, calls, calls)


def calls_to_bound(share: float) -> int:
    """The fewest calls that can put an upper end on this percentile.

    If one call in twenty is slow throughout, 71 calls may well include none of them, however
    many replies they hold.
    """
    return ceil(log(TAIL) / log(share))


def percentile(by_call: Sequence[Sequence[float]], share: float) -> Estimate:
    """A percentile of all the observations, with an interval that treats calls as the unit.

    The ends are order statistics, at the ranks that the binomial distribution gives for the
    effective number of observations: fewer than there are, as far as a call's resemble each other.
    """
    sizes = np.array([len(values) for values in by_call if len(values)])
    values = np.concatenate([np.asarray(each, float) for each in by_call])
    ordered = np.sort(values)

    def at(rank: float) -> float:
        return float(ordered[min(len(ordered), max(1, ceil(rank * len(ordered) - 1e-9))) - 1])

    # Few observations lie in a tail, so the clustering seen further in is heeded too.
    effect = max(
        _design_effect(values <= at(level), sizes) for level in {share, min(share, 0.9), 0.5}
    )
    effective = max(1, floor(len(values) / effect + 1e-9))
    below = special.bdtr(np.arange(effective + 1), effective, share)
    low_rank, high_rank = np.searchsorted(below, [TAIL, 1 - TAIL]) + np.array([0, 1])
    bounded_below = low_rank >= 1 and len(sizes) >= calls_to_bound(1 - share)
    bounded_above = high_rank <= effective and len(sizes) >= calls_to_bound(share)
    low = at((low_rank - 1) / effective + 1 / len(values)) if bounded_below else None
    high = at(high_rank / effective) if bounded_above else None
    return Estimate(float(np.quantile(ordered, share)), low, high, len(sizes), len(values))


def _design_effect(below: NDArray[np.bool_], sizes: NDArray[np.int_]) -> float:
    """How many observations it takes to be worth one independent observation."""
    worst = float(np.sum(sizes**2) / np.sum(sizes))
    share = float(below.mean())
    if len(sizes) < 2 or share in {0.0, 1.0}:
        return worst
    excess = np.add.reduceat(below.astype(float), np.cumsum(sizes) - sizes) - share * sizes
    variance = np.sum(excess**2) * len(sizes) / (len(sizes) - 1)
    doubt = (special.stdtrit(len(sizes) - 1, 1 - TAIL) / _Z) ** 2
    return float(np.clip(doubt * variance / (len(below) * share * (1 - share)), 1, worst))
