"""Percentiles of values that come in cases, such as the reply gaps of calls."""

from bisect import bisect_left
from functools import lru_cache
from math import ceil, floor, inf, log

import numpy as np
import scipy

from earwitness.stats.estimate import TAIL, Ends, Estimate, Floats, Interval, Sample
from earwitness.stats.means import t_of, z_of


def calls_to_bound(share: float, tail: float = TAIL) -> int:
    """The fewest calls that can put an upper end on this percentile.

    If one call in twenty is slow throughout, 71 calls may well include none of them, however
    many replies they hold.
    """
    return ceil(log(tail) / log(share))


def percentile(sample: Sample, share: float) -> Estimate:
    ends = percentile_interval(sample, share)(TAIL)
    return Estimate.of(np.quantile(sample.values, share), ends, len(sample), len(sample.values))


@lru_cache(4)  # an arm is described, and then compared
def percentile_interval(sample: Sample, share: float) -> Interval:
    """Order statistics, at the ranks that the binomial distribution gives.

    It counts fewer observations than there are, as far as those of a case resemble each other.
    """
    ordered = np.sort(sample.values)

    def at(rank: float) -> float:
        return float(ordered[min(len(ordered), max(1, ceil(rank * len(ordered) - 1e-9))) - 1])

    # Few observations lie in a tail, so the clustering seen further in is heeded too.
    effect = max(_design_effect(sample, at(level)) for level in {share, min(share, 0.9), 0.5})
    effective = max(1, floor(len(ordered) / effect + 1e-9))

    def ends(tail: float) -> Ends:
        ranks = range(effective + 1)
        low = bisect_left(ranks, tail, key=lambda k: scipy.special.bdtr(k, effective, share))
        high = 1 + bisect_left(
            ranks, -tail, key=lambda k: -scipy.special.bdtrc(k, effective, share)
        )
        bounded_below = low >= 1 and len(sample) >= calls_to_bound(1 - share, tail)
        bounded_above = high <= effective and len(sample) >= calls_to_bound(share, tail)
        return (
            at((low - 1) / effective + 1 / len(ordered)) if bounded_below else -inf,
            at(high / effective) if bounded_above else inf,
        )

    return ends


def excess_below(sample: Sample, value: float) -> Floats:
    """How many more of each case's observations are at or below a value than is usual."""
    below = sample.values <= value
    return sample.totals(below) - float(below.mean()) * sample.sizes


def _design_effect(sample: Sample, value: float) -> float:
    """How many observations it takes to be worth one independent observation."""
    cases, count = len(sample), len(sample.values)
    worst = float(np.sum(sample.sizes**2) / count)
    share = float(np.mean(sample.values <= value))
    if cases < 2 or share in {0.0, 1.0}:
        return worst
    variance = np.sum(excess_below(sample, value) ** 2) * cases / (cases - 1)
    doubt = (t_of(TAIL, cases - 1) / z_of(TAIL)) ** 2
    return float(np.clip(doubt * variance / (count * share * (1 - share)), 1, worst))
