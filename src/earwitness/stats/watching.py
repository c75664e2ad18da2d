"""Whether failures have lately become more common, asked as often as anyone likes.

This is Page's CUSUM, with the earlier rate estimated and not assumed. For each call at which a
rise may have begun, it takes the likelihood of "the odds of failing have been so many times higher
since" against "nothing changed". The limit is set by Siegmund's approximation of how often a steady
series passes it, which already counts a look after every call.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAST_BEFORE, LONGEST = 30, 10_000
_RISES = {2.25: 0.85, 1.5: 0.075, 10.0: 0.075}
"""Each factor of the odds, and its share of the risk. 2.25 takes 90% passing to 80%."""
_OVERSHOOT = 0.583


class Rise(NamedTuple):
    at: int
    """The call at which it most likely began."""
    excess: float
    """By how much the log of the likelihood ratio is over its limit."""


def _limit(rate: float, factor: float, risk: float) -> float:
    scale = 1 - rate + rate * factor
    drift = log(scale) - rate * log(factor)
    spread = log(factor) * sqrt(rate * (1 - rate))
    return log(max(drift * exp(-2 * _OVERSHOOT * spread) / risk, 100))


def strongest_rise(failed: NDArray[np.bool_], risk: float) -> Rise | None:
    """Oldest first. `risk` is the chance of a false alarm that each call may add."""
    count, places = len(failed), np.flatnonzero(failed)
    total = len(places)
    first = int(np.searchsorted(places, max(LEAST_BEFORE, count - LONGEST)))
    if first == total or total == count:
        return None
    before = places[first:].astype(float)
    after, failures = count - before, total - np.arange(first, total)
    rate = total / count
    steady = total * log(rate) + (count - total) * log(1 - rate)
    found = []
    for factor, share in _RISES.items():
        # The odds before it that fit best are the root of a quadratic.
        a, b = factor * (count - total), before + factor * after - total * (1 + factor)
        odds = (np.sqrt(b * b + 4 * a * total) - b) / (2 * a)
        risen = total * np.log(odds) + failures * log(factor)
        risen -= before * np.log1p(odds) + after * np.log1p(factor * odds)
        best = int(np.argmax(risen))
        excess = risen[best] - steady - _limit(rate, factor, risk * share)
        found.append(Rise(int(before[best]), float(excess)))
    return max(found, key=lambda each: each.excess)
