"""How well people agree with each other, and judges with them, and so whether one may decide."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from earwitness.stats.agreement import cohen, fleiss, krippendorff
from earwitness.stats.corrected import corrected_rate, weighted_rate
from earwitness.stats.estimate import Bools, Estimate, Floats, Ints, Sample
from earwitness.stats.exact import binomial_p
from earwitness.stats.means import mean, rate
from earwitness.verdicts.labels import (
    NONE,
    Agreement,
    Band,
    Corrected,
    Disagreement,
    Judge,
    Labels,
    People,
    Rater,
    Status,
)

FIT, GOOD = 0.667, 0.8
ITEMS_TO_MEASURE, ITEMS_TO_VALIDATE = 30, 100
_OTHERS = 5
_MOST_LEVELS = 12
_MOST_PAIRED = 8


def agreement(labels: Labels, rate_of: int | None = None) -> Agreement:
    """`rate_of` is a level whose rate over all judged items is wanted."""
    items = np.concatenate([each.items[each.labels != NONE] for each in labels.people.values()])
    given = np.concatenate([each.labels[each.labels != NONE] for each in labels.people.values()])
    majority = _majority(items, given, labels)
    people = _people(labels, items, given, majority)
    truth = None
    if rate_of is not None:
        # Leaving out the items that people split on would leave out the hard ones.
        counts = np.bincount(items, minlength=len(majority))
        votes = np.bincount(items, given == rate_of, len(majority)) / np.maximum(counts, 1)
        truth = np.where(majority != NONE, majority == rate_of, np.where(counts, votes, np.nan))
    judges = {
        name: _judge(labels, rater, majority, people, _rate(labels, rater, truth, rate_of))
        for name, rater in labels.judges.items()
    }
    return Agreement(labels.scale, labels.levels, people, judges)


def _majority(items: Ints, given: Ints, labels: Labels) -> Ints:
    """Each item's commonest label, or its median on a scale with an order. `NONE` for a tie."""
    count = len(labels.items)
    majority = np.full(count, NONE)
    order = np.lexsort((given, items))
    items, given = items[order], given[order]
    if labels.scale != "nominal":
        which, starts, sizes = np.unique(items, return_index=True, return_counts=True)
        low, high = given[starts + (sizes - 1) // 2], given[starts + sizes // 2]
        settled = (low == high) | labels.meets_halfway
        majority[which[settled]] = np.rint((low + high) / 2)[settled]  # halves go up and down alike
        return majority
    starts = np.flatnonzero(np.diff(items, prepend=-1) | np.diff(given, prepend=-1))
    votes, most = np.diff(starts, append=len(items)), np.zeros(count, int)
    np.maximum.at(most, items[starts], votes)
    leaders = starts[votes == most[items[starts]]]
    alone = leaders[np.bincount(items[leaders])[items[leaders]] == 1]
    majority[items[alone]] = given[alone]
    return majority


def _people(labels: Labels, items: Ints, given: Ints, majority: Ints) -> People:
    counts = np.bincount(items, minlength=len(majority))
    n = int(np.sum(counts > 1))
    alpha = krippendorff(items, given, labels.places, ordinal=labels.scale == "ordinal")
    reliable = False
    if n == 0:
        reason = "No item has two people's labels, so no judge can be more than tentative."
    elif alpha is None:
        reason = "The people gave one label throughout, so their agreement cannot be measured."
    elif alpha.estimate < GOOD:
        reason = (
            f"The people disagree with each other (alpha {rounded_down(alpha.estimate)}, under "
            f"{GOOD:.2f}). The rubric is at fault: mend it and label again. No judge is validated."
        )
    elif n < ITEMS_TO_MEASURE:
        reason = (
            f"The people agree so far, on just {n} shared items. To validate a judge, "
            f"two of them must label at least {ITEMS_TO_MEASURE} of the same."
        )
    else:
        reliable, reason = True, "The people agree well enough to judge a judge by."
    pairs = {}
    if len(labels.people) <= _MOST_PAIRED:
        for (one, first), (other, second) in combinations(labels.people.items(), 2):
            a, b = (_by_item(each, len(majority)) for each in (first, second))
            both = (a != NONE) & (b != NONE)
            if kappa := cohen(a[both], b[both], labels.places_between(a[both], b[both])):
                pairs[f"{one} and {other}"] = kappa
    labelled = int(np.sum(counts > 0))
    split = labelled - int(np.sum(majority != NONE))
    names, blank = (
        list(labels.people),
        sum(len(r.items) for r in labels.people.values()) - len(items),
    )
    if labels.scale == "nominal" and len(labels.levels) > 2 and "".join(labels.levels).isdigit():
        reason += " This takes the labels as unordered. If they are ratings, add --scale ordinal."
    return People(
        names, n, labelled, split, blank, alpha, fleiss(items, given), pairs, reliable, reason
    )


def rounded_down(coefficient: float) -> str:
    """To three places, and never up onto a bar that it misses."""
    shown = round(coefficient, 3)
    return f"{shown - 0.001 if coefficient < shown and shown in {FIT, GOOD} else shown:.3f}"


def _by_item(rater: Rater, count: int) -> Ints:
    labels = np.full(count, NONE)
    labels[rater.items] = rater.labels
    return labels


def status(
    kappa: Estimate | None, truth: Ints, blank: int, people: People, *, is_weighted: bool = False
) -> tuple[Status, str]:
    n = len(truth)
    if n < ITEMS_TO_MEASURE:
        return "unmeasured", f"it shares {n} items with the people, and needs {ITEMS_TO_MEASURE}"
    if kappa is None:
        return "unmeasured", "it and the people gave one label throughout; label some of each kind"
    if kappa.estimate < FIT:
        return "unfit", f"its kappa is under {FIT}"
    shortfalls = {
        f"its kappa is under {GOOD:.2f}": kappa.estimate < GOOD - 1e-12,
        f"it was checked on under {ITEMS_TO_VALIDATE} items": n < ITEMS_TO_VALIDATE,
        f"under {_OTHERS} items have any label but the commonest": (
            n - np.bincount(truth).max() < _OTHERS
        ),
        "it left over a fifth of the items unanswered": blank > 0.2 * (n + blank),
        # A weighted kappa can hang on the few calls that stand for the most.
        f"its interval reaches under {FIT}": is_weighted and (kappa.low or 0) < FIT,
        "the people are not shown to agree": not people.reliable,
    }
    if reasons := [reason for reason, holds in shortfalls.items() if holds]:
        return "tentative", "; ".join(reasons)
    return "validated", f"its kappa is {GOOD:.2f} or more on {n:,} items"


def _judge(
    labels: Labels, rater: Rater, majority: Ints, people: People, corrected: Corrected | None
) -> Judge:
    known = majority[rater.items] != NONE
    both = known & (rater.labels != NONE)
    items, said = rater.items[both], rater.labels[both]
    truth, levels, places = majority[items], labels.levels, labels.places
    n, blank = len(items), int(np.sum(known & ~both))
    weights = None if labels.weights is None else labels.weights[items]
    kappa = cohen(truth, said, labels.places_between(truth, said), weights)
    confusion: dict[str, dict[str, int]] = {}
    for cell, count in zip(*np.unique(truth * len(levels) + said, return_counts=True), strict=True):
        row, column = divmod(int(cell), len(levels))
        confusion.setdefault(levels[row], {})[levels[column]] = int(count)
    wrong = np.flatnonzero(truth != said)
    if places is not None:
        wrong = wrong[np.argsort(-np.abs(places[truth] - places[said])[wrong], kind="stable")]
    return Judge(
        *status(kappa, truth, blank, people, is_weighted=weights is not None),
        n,
        blank,
        kappa,
        kappa if places is None else cohen(truth, said, None, weights),
        _share(truth == said, weights) if n else None,
        _bands(labels, truth, said, weights),
        confusion,
        [
            Disagreement(labels.items[item], levels[theirs], levels[its])
            for item, theirs, its in np.stack([items, truth, said], 1)[wrong].tolist()
        ],
        corrected,
    )


def _share(hits: Bools, weights: Floats | None) -> Estimate:
    return (
        rate(int(hits.sum()), len(hits))
        if weights is None
        else weighted_rate(hits.astype(float), weights)
    )


def _bands(labels: Labels, truth: Ints, said: Ints, weights: Floats | None) -> list[Band]:
    """One for each label. A long scale has a low, a middle and a high third."""
    used, places = np.unique(truth), labels.places
    groups: Sequence[Ints] = list(used[:, None])[:_MOST_LEVELS]
    if places is not None and len(used) > 5:
        third = np.minimum(2, (3 * (places[used] - places[0]) / np.ptp(places)).astype(int))
        groups = [used[third == at] for at in np.unique(third)]
    bands = []
    for group in groups:
        rows = np.isin(truth, group)
        name = " to ".join(dict.fromkeys([labels.levels[group[0]], labels.levels[group[-1]]]))
        offset = None
        if places is not None:
            gaps = places[said[rows]] - places[truth[rows]]
            reach = float(np.abs(gaps).max() or np.diff(places).min(initial=1))
            sample = Sample(gaps, np.ones(len(gaps), int), gaps)
            offset = mean(sample, is_rate=False, seen=(-reach, reach))
        bands.append(
            Band(
                name,
                _share(truth[rows] == said[rows], None if weights is None else weights[rows]),
                offset,
            )
        )
    return bands


def _rate(
    labels: Labels, rater: Rater, truth: Floats | None, level: int | None
) -> Corrected | None:
    if truth is None or level is None:
        return None
    truth, answered = truth[rater.items], rater.labels != NONE
    if not (labelled := ~np.isnan(truth)).any() or not answered.any():
        return None
    chances = np.ones(len(truth)) if labels.chances is None else labels.chances[rater.items]
    verdicts = np.where(answered, rater.labels == level, NONE)
    said = verdicts == 1
    is_random = binomial_p(int(said[labelled].sum()), int(labelled.sum()), said.mean()) > 0.001
    alone = weighted_rate(truth[labelled], 1 / chances[labelled])
    return Corrected(
        labels.levels[level],
        corrected_rate(verdicts, truth, chances),
        rate(int(np.sum(verdicts == 1)), int(answered.sum())),
        alone if is_random or labels.chances is not None else None,
    )
