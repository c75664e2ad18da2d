"""Exact two-sided tests. They hold their level at any size, where an interval alone may not."""

from math import sqrt

import numpy as np
import scipy

from earwitness.stats.estimate import Floats, Ints

_ENUMERATED = 100
_STEPS = 240  # thirds, quarters, fifths and tenths stay whole


def binomial_p(successes: int, n: int, share: float = 0.5) -> float:
    """Twice the smaller tail. On the pairs that differ, it is McNemar's exact test."""
    if n == 0:
        return 1.0
    below, above = (
        scipy.special.bdtr(successes, n, share),
        scipy.special.bdtr(n - successes, n, 1 - share),
    )
    return min(1.0, 2 * float(min(below, above)))


def sign_flip_p(differences: Floats) -> float:
    """How often swapping the arms within cases gives as large a total."""
    differences = differences[differences != 0]
    sizes = np.abs(differences)
    if len(sizes) == 0 or sizes.min() == sizes.max():
        return binomial_p(int(np.count_nonzero(differences > 0)), len(sizes))
    if len(sizes) > _ENUMERATED:
        return 2 * float(scipy.special.ndtr(-abs(differences.sum()) / sqrt(sizes @ sizes)))
    steps = np.rint(sizes / sizes.max() * _STEPS).clip(1).astype(int)
    smaller_side = min(steps[differences > 0].sum(), steps[differences < 0].sum())
    ways = np.zeros(smaller_side + 1)
    ways[0] = 1
    for step in steps[steps <= smaller_side]:
        ways[step:] += ways[:-step].copy()
    return min(1.0, 2 * float(ways.sum()) / 2.0 ** len(steps))


def log_choose(n: int | Ints, k: int | Ints) -> Floats:
    """Minus infinity where there is no such choice."""
    ways = (
        scipy.special.gammaln(n + 1)
        - scipy.special.gammaln(k + 1)
        - scipy.special.gammaln(n - k + 1)
    )
    return np.where((k >= 0) & (k <= n), ways, -np.inf)


def fisher_p(first: int, first_n: int, second: int, second_n: int) -> float:
    total = first + second
    splits = np.arange(max(0, total - second_n), min(total, first_n) + 1)
    logs = log_choose(first_n, splits) + log_choose(second_n, total - splits)
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= logs[first - splits[0]] + 1e-7].sum() / chances.sum())
