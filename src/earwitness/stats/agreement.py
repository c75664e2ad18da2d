"""Agreement beyond chance. Each coefficient is one less observed over expected disagreement.

Labels are codes from 0. `places` puts each code on a line, and distance is then squared; without
it, all different labels are equally far apart. A coefficient is None if only one label was used.
"""

import numpy as np

from earwitness.stats.estimate import TAIL, Estimate, Floats, Ints
from earwitness.stats.means import score_interval, t_interval, variance, widest


def cohen(
    first: Ints, second: Ints, places: Floats | None = None, weights: Floats | None = None
) -> Estimate | None:
    """`weights` undo a sample that took some kinds of item more often than others."""
    if len(first) == 0:
        return None
    weights = np.ones(len(first)) if weights is None else weights / weights.mean()
    observed = first != second if places is None else (places[first] - places[second]) ** 2
    by_chance = (
        _distance(first, second, places, weights) + _distance(second, first, places, weights)
    ) / 2
    unlike = float(np.mean(weights * _distance(first, second, None, weights)))
    unlike *= len(np.union1d(first, second)) > 1  # rounding must not make one label into two
    return _coefficient(weights * observed, weights * by_chance, weights, unlike / weights.max())


def krippendorff(
    items: Ints, labels: Ints, places: Floats | None = None, *, ordinal: bool = False
) -> Estimate | None:
    """Alpha, from each label and the item that it was given to. Lone labels do not count."""
    return _pooled(items, labels, places, ordinal=ordinal, without_replacement=True)


def fleiss(items: Ints, labels: Ints) -> Estimate | None:
    """If items have different numbers of labels, each weighs as much as it has labels."""
    return _pooled(items, labels, None, ordinal=False, without_replacement=False)


def _pooled(
    items: Ints, labels: Ints, places: Floats | None, *, ordinal: bool, without_replacement: bool
) -> Estimate | None:
    shared = np.bincount(items)[items] > 1
    if not shared.any():
        return None
    items, labels = np.unique(items[shared], return_inverse=True)[1], labels[shared]
    sizes, used = np.bincount(items).astype(float), np.bincount(labels)
    if ordinal:
        places = used.cumsum() - used / 2
    if places is None:
        pairs, alike = np.unique(items * len(used) + labels, return_counts=True)
        apart = sizes**2 - np.bincount(pairs // len(used), alike**2)
    else:
        centres = np.bincount(items, places[labels]) / sizes
        apart = 2 * sizes * np.bincount(items, (places[labels] - centres[items]) ** 2)
    by_chance = np.bincount(items, _distance(labels, labels, places)).astype(float)
    if without_replacement:
        by_chance = by_chance * len(labels) / (len(labels) - 1)
    unlike = float(_distance(labels, labels, None).mean())
    return _coefficient(apart / (sizes - 1), by_chance, sizes, unlike)


def _distance(
    labels: Ints, others: Ints, places: Floats | None, weights: Floats | None = None
) -> Floats:
    """From each label to one drawn at random from the others. `weights` have a mean of one."""
    if places is None:
        shares = np.bincount(others, weights, minlength=labels.max() + 1) / len(others)
        return np.asarray(1 - shares[labels], float)
    centre = np.average(places[others], weights=weights)
    spread = np.average((places[others] - centre) ** 2, weights=weights)
    return np.asarray((places[labels] - centre) ** 2 + spread)


def _coefficient(
    observed: Floats, by_chance: Floats, weights: Floats, unlike: float
) -> Estimate | None:
    """From each item's share of the two disagreements. `unlike` is the chance of any at all.

    The interval is that for the mean of each item's influence on the ratio. Being a score
    interval, it does not shrink to nothing when all agree.
    """
    if unlike <= 0:
        return None
    n, expected = len(observed), by_chance.mean()
    ratio = float(observed.mean() / expected)
    pull = (observed - 2 * ratio * by_chance) / expected + ratio * weights / weights.mean()
    influence = ratio + pull
    bounds = (min(0.0, float(influence.min())), max(1 / unlike, float(influence.max())))
    error = (variance(influence) / n) ** 0.5
    low, high = widest(score_interval(influence, bounds), t_interval(ratio, error, n - 1))(TAIL)
    ends = (min(1 - ratio, max(-1.0, 1 - high)), min(1.0, 1 - low))
    return Estimate.of(1 - ratio, ends, n, round(weights.sum()))
