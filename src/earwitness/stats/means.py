"""Intervals for a mean, of which a rate is one."""

from math import exp, hypot, inf, sqrt

import numpy as np
import scipy

from earwitness.stats.estimate import TAIL, Ends, Estimate, Floats, Interval, Ints, Sample

OPEN = (-inf, inf)
_SUPPORT = 256
_GRID = np.linspace(0, 1, 33)
_FEW = 200


def z_of(tail: float) -> float:
    return -float(scipy.special.ndtri(tail))


def t_of(tail: float, freedom: float) -> float:
    return abs(float(scipy.special.stdtrit(freedom, tail)))


def score_interval(values: Floats, bounds: Ends, counts: Floats | None = None) -> Interval:
    """The means that a score test does not reject, for values that lie within bounds.

    Each mean is tested with the variance of the likeliest distribution that has that mean.
    For 0 and 1 this is Wilson's interval, and for -1, 0 and 1 it is Tango's. It holds as well
    for the fractions between, which repeats give.
    """
    if counts is None:
        values, counts = _support(values)
    low, high = bounds
    if not -inf < low < high < inf:
        return lambda _: OPEN
    span = high - low
    rising, falling = (values - low) / span, (high - values) / span
    return lambda tail: (
        low + span * _least_mean(rising, counts, z_of(tail)),
        high - span * _least_mean(falling, counts, z_of(tail)),
    )


def _support(values: Floats) -> tuple[Floats, Floats]:
    """Distinct values and their counts. Very many are binned, which keeps their mean."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= _SUPPORT:
        return distinct, counts.astype(float)
    edges = np.linspace(distinct[0], distinct[-1], _SUPPORT, endpoint=False)
    starts = np.unique(np.searchsorted(distinct, edges))
    binned = np.add.reduceat(counts, starts).astype(float)
    return np.add.reduceat(distinct * counts, starts) / binned, binned


def _least_mean(values: Floats, counts: Floats, z: float) -> float:
    """The lower end, for values from 0 to 1.

    The likeliest distribution with a lower mean has weights `count / (value + shift)`. A trace of
    weight on 0 lets it use that bound even if no value was seen there.
    """
    n = counts.sum()
    seen = values @ counts / n
    if seen <= 0:
        return 0.0
    values, counts = np.append(values.clip(0, 1), 0), np.append(counts, 1e-12)
    near, far = 25.0, -60.0
    for _ in range(7):
        shifts = near + (far - near) * _GRID
        weights = counts / (values + np.exp(shifts)[:, None])
        weights /= weights.sum(axis=1, keepdims=True)
        means = weights @ values
        variances = (weights * (values - means[:, None]) ** 2).sum(axis=1)
        kept = max(1, int(np.count_nonzero(n * (seen - means) ** 2 <= z * z * variances)))
        near, far = shifts[kept - 1], shifts[min(kept, len(_GRID) - 1)]
    return float(means[kept - 1])


def wilson(share: float, n: float) -> Interval:
    return score_interval(np.array([0.0, 1.0]), (0, 1), n * np.array([1 - share, share]))


def rate(successes: int, n: int) -> Estimate:
    return Estimate.of(successes / n, wilson(successes / n, n)(TAIL), n)


def t_interval(centre: float, error: float, freedom: float) -> Interval:
    if freedom < 1:
        return lambda _: OPEN
    return lambda tail: (centre - (half := t_of(tail, freedom) * error), centre + half)


def widest(*intervals: Interval) -> Interval:
    def ends(tail: float) -> Ends:
        lows, highs = zip(*(interval(tail) for interval in intervals), strict=True)
        return min(lows), max(highs)

    return ends


def variance(values: Floats) -> float:
    return float(values.var(ddof=1)) if len(values) > 1 else 0.0


def likely_range(values: Floats, wider: Ends) -> Ends:
    """The range seen, unless most values tie: the rest then say little of how far one can go."""
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    tied = np.count_nonzero(values == middle) > len(values) / 2
    return wider if tied else (float(values.min()), float(values.max()))


def unbounded_interval(values: Floats, wider: Ends) -> Interval:
    """Student's interval, stretched by the score interval where values are skewed or tied."""
    error = sqrt(variance(values) / len(values))
    return widest(
        t_interval(float(values.mean()), error, len(values) - 1),
        score_interval(values, likely_range(values, wider)),
    )


def log_spread(values: Floats) -> float:
    """The variance of the logarithms of a few values that may be log-normal, and otherwise 0.

    A few draws of a latency or a cost seldom include its tail, and so look too sure.
    """
    if len(values) >= _FEW or values.min() <= 0:
        return 0.0
    logs = np.log(values)
    spread = variance(logs)
    return spread if spread * exp(2 * logs.mean()) < 1.5 * variance(values) else 0.0


def mean_interval(values: Floats, *, is_rate: bool, seen: Ends | None = None) -> Interval:
    """For one arm. `seen` is the range of the metric in all arms."""
    if is_rate:
        return score_interval(values, (0, 1))
    plain = unbounded_interval(values, seen or (float(values.min()), float(values.max())))
    n, mean, spread = len(values), float(values.mean()), log_spread(values)
    if not spread:
        return plain

    def stretched(tail: float) -> Ends:
        """The upper end of a log-normal mean, from those of its two parameters (Zou)."""
        of_spread = spread / 2 * ((n - 1) / (2 * scipy.special.gammaincinv((n - 1) / 2, tail)) - 1)
        return mean, mean * exp(min(50, hypot(t_of(tail, n - 1) * sqrt(spread / n), of_spread)))

    return widest(plain, stretched)


def mean(sample: Sample, *, is_rate: bool, seen: Ends | None = None) -> Estimate:
    ends = mean_interval(sample.means, is_rate=is_rate, seen=seen)(TAIL)
    return Estimate.of(sample.means.mean(), ends, len(sample), len(sample.values))


def pass_k(cells: Sample, cases: Ints, k: int) -> Estimate:
    """The chance that k tries all pass, over the cells that had so many. Cases weigh the same."""
    enough = cells.sizes >= k
    passes, tries = cells.totals(cells.values == 1)[enough], cells.sizes[enough]
    chances = np.prod([(passes - at).clip(0) / (tries - at) for at in range(k)], axis=0)
    owners = np.unique(cases[enough], return_inverse=True)[1]
    by_case = np.bincount(owners, chances) / np.bincount(owners)
    ends = score_interval(by_case, (0, 1))(TAIL)
    return Estimate.of(by_case.mean(), ends, len(by_case), int(tries.sum()))
