"""How much a metric moves when nothing has changed."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import scipy

from earwitness.stats.estimate import TAIL, Ends, Floats, Ints
from earwitness.stats.means import score_interval


@dataclass(frozen=True)
class Noise:
    mean: float
    sd: float
    """Of one call."""
    correlation: float | None
    """Between two tries at one case. None if no case was tried twice."""
    variance: float
    """Of the difference between two arms' calls. For paired rates, the share that differ."""
    variance_range: Ends


def noise(values: Floats, arms: Ints, twins: Ints, *, is_rate: bool) -> Noise | None:
    """From one value a call. Calls with the same `twins` are tries at the same thing."""
    arms, twins = (np.unique(codes, return_inverse=True)[1] for codes in (arms, twins))
    centred = values - (np.bincount(arms, values) / np.bincount(arms))[arms]
    arm_count, tries = int(arms.max()) + 1, np.bincount(twins)
    if (freedom := len(values) - arm_count) < 2:
        return None
    total = float(centred @ centred) / freedom
    variance, correlation = 2 * total, None
    if np.count_nonzero(tries > 1) > 2:
        # For scores, a steady gap between arms is no noise. Each rate that differs counts.
        across = not is_rate and len(np.unique(twins * arm_count + arms)) > len(tries)
        kept = centred if across else values
        squares = np.bincount(twins, (kept - (np.bincount(twins, kept) / tries)[twins]) ** 2)
        freedom = max(1, len(values) - len(tries) - (arm_count - 1) * across)
        variance = 2 * float(squares.sum()) / freedom
        correlation = max(-1.0, 1 - variance / (2 * total)) if total else 0.0
        if is_rate:
            differing = 2 * squares[tries > 1] / (tries[tries > 1] - 1)
            variance, ends = float(differing.mean()), score_interval(differing, (0, 1))(TAIL)
            return Noise(float(values.mean()), sqrt(total), correlation, variance, ends)
    low, high = variance * freedom / scipy.special.chdtri(freedom, [TAIL, 1 - TAIL])
    ends = (float(low), float(high))
    return Noise(float(values.mean()), sqrt(total), correlation, variance, ends)
