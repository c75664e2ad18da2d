"""A scorer's estimates over calls in the mirror. Counts and rates are exact at any size."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from earwitness.core.scorer import Scorer
from earwitness.core.units import Unit
from earwitness.stats.estimate import Estimate, Sample
from earwitness.stats.means import rate
from earwitness.stats.percentiles import percentile
from earwitness.stats.summary import PERCENTILES, middle
from earwitness.store.columns import FAILED, STATES, Mask, Places, ScoreColumn

MOST_CALLS = 20_000
"""A percentile or a mean of more calls comes from a random sample of so many, and has its n."""


def sampled(places: Places, most: int) -> Places:
    if len(places) <= most:
        return places
    return np.sort(
        places[np.random.default_rng(0).choice(len(places), most, replace=False, shuffle=False)]
    )


@lru_cache(1)
def _shuffled(size: int) -> Places:
    return np.random.default_rng(0).permutation(size)


def drawn(mask: Mask, most: int) -> Places:
    """As `sampled`. Where there are many, the first that a shuffle comes to are quicker found."""
    count = int(np.count_nonzero(mask))
    if count <= 4 * most:
        return sampled(np.flatnonzero(mask), most)
    tried = _shuffled(len(mask))[: round(1.1 * most * len(mask) / count)]
    return np.sort(tried[mask.take(tried)][:most])


@dataclass(frozen=True)
class Gauge:
    """One way of reading a scorer's column as a number."""

    name: str
    scorer: Scorer
    column: ScoreColumn
    statistic: str = "p50"

    @property
    def is_verdict(self) -> bool:
        return self.scorer.unit == "" and not (self.column.is_numeric or self.column.labels)

    @property
    def is_rate(self) -> bool:
        return self.is_verdict or self.scorer.unit == "count"

    @property
    def unit(self) -> Unit:
        return "share" if self.is_rate or self.column.labels else self.scorer.unit

    @property
    def label(self) -> str:
        if self.is_rate:
            return "passed" if self.is_verdict else "calls with any"
        if self.column.has_observations:
            return self.statistic
        return "median call" if self.unit in {"ms", "wpm"} else "mean"

    def counts(self, mask: Mask) -> dict[str, int]:
        """By status, and how many of those that are ok have `failed`."""
        state = self.column.state * mask
        found = {name: int(np.count_nonzero(state == at)) for at, name in enumerate(STATES) if at}
        failed = int(np.count_nonzero(state == FAILED))
        found["ok"] += failed
        return found | {
            "unscored": int(np.count_nonzero(mask)) - sum(found.values()),
            "failed": failed,
        }

    def valued(self, mask: Mask) -> Mask:
        return self.column.counted(mask)

    def estimate(self, mask: Mask, most: int = MOST_CALLS) -> Estimate | None:
        valued = self.valued(mask)
        if not self.is_rate:
            return self.of(drawn(valued, most))
        count = int(np.count_nonzero(valued))
        return rate(int(np.count_nonzero(valued & self.column.nonzero)), count) if count else None

    def of(self, places: Places) -> Estimate | None:
        """For one that is no rate."""
        if not self.column.has_observations:
            return middle(self.column.number[places], self.unit)[1] if len(places) else None
        values, sizes = self.column.observations(places)
        if not len(values):
            return None
        sizes = sizes[sizes > 0]
        means = np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes
        return percentile(Sample(values, sizes, means), PERCENTILES[self.statistic])
