"""What it costs to try many things."""

from collections.abc import Sequence

import numpy as np
import scipy


def holm(p_values: Sequence[float], tried: int = 0) -> list[float]:
    """Adjusted p-values. `tried` may count more tests than are given."""
    p = np.array(p_values, float)
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * (max(tried, len(p)) - np.arange(len(p))))
    return [min(1.0, float(each)) for each in p]


def expected_best(k: int) -> float:
    """By how many standard errors the best of k equal configurations is expected to flatter."""
    x = np.linspace(-10, 10, 4001)
    return float(np.diff(scipy.special.ndtr(x) ** k) @ (x[1:] + x[:-1]) / 2)
