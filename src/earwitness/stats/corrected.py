"""A rate from many judged items and a few that people labelled."""

from math import hypot, sqrt

import numpy as np
import scipy

from earwitness.stats.estimate import TAIL, Estimate, Floats, Ints
from earwitness.stats.means import wilson, z_of


def _share_and_worth(truth: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted rate, and how many items of equal weight would be as precise."""
    share = min(1.0, float(truth @ weights / weights.sum()))
    worth = float(weights.sum() ** 2 / (weights @ weights))
    if spread := float(np.sum((weights * (truth - share)) ** 2) / weights.sum() ** 2):
        worth = min(worth, share * (1 - share) / spread) or worth  # the heavy may be the odd ones
    return share, worth


def weighted_rate(truth: Floats, weights: Floats) -> Estimate:
    share, worth = _share_and_worth(truth, weights)
    return Estimate.of(share, wilson(share, worth)(TAIL), len(truth))


def corrected_rate(
    verdicts: Ints, truth: Floats, chances: Floats, totals: Ints | None = None
) -> Estimate:
    """The prediction-powered estimate, with the weight on the judge that makes it most precise.

    For a judge that answers with a label, that is the people's rate among the items of each
    answer, weighted by how often the judge gives it. `truth` is NaN for an unlabelled item, and
    `chances` is how likely each item was to be picked for labelling. If only the labelled items
    are given, `totals` is how many in all have the answer 0, and how many 1.
    """
    labelled = ~np.isnan(truth)
    overall = weighted_rate(truth[labelled], 1 / chances[labelled]).estimate
    answers, counts = np.unique(verdicts, return_counts=True)
    if totals is not None:
        answers, counts = np.flatnonzero(totals), totals[totals > 0]
    judged = int(counts.sum())
    shares, rows = counts / judged, []
    for answer in answers:
        if (here := labelled & (verdicts == answer)).any():
            share, worth = _share_and_worth(truth[here], 1 / chances[here])
            # Jeffreys' interval. Wilson's is too wide for the handful of errors in each part.
            shape = worth * share + 0.5, worth * (1 - share) + 0.5
            low, high = scipy.special.betaincinv(*shape, [TAIL, 1 - TAIL])
            rows.append((share, min(share, low), max(share, high)))
        else:
            rows.append((overall, 0.0, 1.0))
    rates, lows, highs = np.array(rows, float).T
    estimate = float(shares @ rates)
    of_shares = z_of(TAIL) * sqrt(shares @ (rates - estimate) ** 2 / judged)
    down, up = (hypot(of_shares, *(shares * (rates - ends))) for ends in (lows, highs))
    ends = (max(0.0, estimate - down), min(1.0, estimate + up))
    return Estimate.of(estimate, ends, int(labelled.sum()), judged)
