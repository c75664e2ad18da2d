"""One match on one metric: its method, its interval, and what would settle it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf, isfinite

import numpy as np

from earwitness.core.metric import Metric
from earwitness.core.units import CEILINGS
from earwitness.stats import contrasts, means, power
from earwitness.stats.estimate import Ends, Estimate
from earwitness.stats.percentiles import calls_to_bound, percentile
from earwitness.verdicts.matching import Match
from earwitness.verdicts.outcomes import Arm, Measure
from earwitness.verdicts.results import ArmResult, Need, Verdict


def arm_result(arm: Arm, used: Arm, metric: Metric, measure: Measure) -> ArmResult:
    """The counts of the whole arm, and the estimate from the part of it that is used."""
    counts = arm.calls, arm.missing, arm.not_applicable
    if not used.known.any():
        return ArmResult(None, None, None, 0, *counts)
    if metric.share is None:
        found = means.mean(used.sample, is_rate=measure.is_rate, seen=measure.extent)
    else:
        found = percentile(used.sample, metric.share)
    low = found.low
    if low is not None and low < 0 <= measure.extent[0]:
        low = 0.0  # of a count, a cost or a time
    high, ceiling = found.high, CEILINGS.get(measure.unit, -inf)
    if high is not None and high > ceiling >= measure.extent[1]:
        high = ceiling
    return ArmResult(found.estimate, low, high, found.n, *counts)


@dataclass(frozen=True)
class Contest:
    """A match on one metric, before any level is chosen."""

    match: Match
    metric: Metric
    measure: Measure

    @cached_property
    def used(self) -> tuple[Arm, ...]:
        return self.match.complete()

    @cached_property
    def contrast(self) -> contrasts.Contrast:
        samples = [arm.sample for arm in self.used]
        share, is_rate = self.metric.share, self.measure.is_rate
        if len(samples) == 1:
            limit = self.metric.threshold or 0.0
            return contrasts.from_threshold(samples[0], limit, share, is_rate=is_rate)
        baseline, candidate = samples
        if share is not None:
            return contrasts.of_percentiles(
                baseline, candidate, share, are_paired=self.match.paired
            )
        method = contrasts.paired if self.match.paired else contrasts.independent
        return method(baseline, candidate, is_rate=is_rate)

    def arm_results(self) -> dict[str, ArmResult]:
        return {
            arm.name: arm_result(arm, used, self.metric, self.measure)
            for arm, used in zip(self.match.given, self.used, strict=True)
        }

    def difference(self, ends: Ends) -> Estimate:
        n = min(len(arm.sample) for arm in self.used)
        values = sum(len(arm.sample.values) for arm in self.used)
        return Estimate.of(self.contrast.estimate, ends, n, values)

    def gain(self, difference: float) -> float:
        """How far a difference is on the good side of what must be beaten."""
        toward = -difference if self.metric.better == "lower" else difference
        return toward + (self.metric.margin or 0)

    def verdict(self, ends: Ends) -> Verdict:
        least, most = sorted(map(self.gain, ends))
        # A percentile of coarse values, such as ratings, can be shown to be just at a threshold.
        meets = least == 0 and self.metric.threshold is not None and self.metric.share is not None
        return "pass" if least > 0 or meets else "fail" if most < 0 else "inconclusive"

    def decide(self, tail: float, exact_tail: float) -> tuple[Ends, str | None]:
        """The deciding interval, widened if values that one arm lacks could turn the verdict."""
        ends = self.contrast.ends(tail, exact_tail)
        if self.verdict(ends) == "inconclusive" or not (lopsided := self.match.lopsided()):
            return ends, None
        arm, more, fillings = lopsided
        others = [replace(self, match=each).contrast.ends(tail, exact_tail) for each in fillings]
        if all(self.verdict(other) == self.verdict(ends) for other in others):
            return ends, None
        lows, highs = zip(ends, *others, strict=True)
        return (min(lows), max(highs)), f"{arm} has {more:,} more calls without a value"

    def need(self, tail: float) -> Need | None:
        """If the difference seen is the true one. One close to nothing would take for ever."""
        estimate, have = self.contrast.estimate, min(len(arm.sample) for arm in self.used)
        distance = self.gain(estimate)
        least, most = sorted(map(self.gain, self.contrast.interval(tail)))
        reach = distance - least if distance > 0 else most - distance
        if reach <= 0:
            return None
        if isfinite(reach):
            distance = max(abs(distance), reach / 3)
            total = have * (reach / distance * (1 + means.z_of(0.2) / means.z_of(tail))) ** 2
            if self.contrast.textbook and self.match.paired and not self.metric.margin:
                first, second = (arm.sample.means for arm in self.used)
                differing = max(distance, float(np.mean(first != second)))
                total = power.for_paired_rates(
                    differing, distance, power.Aim(tail=tail)
                ).recommended
        else:
            share = self.metric.share or 0.5
            total = max(2 * have, calls_to_bound(max(share, 1 - share), tail))
        more = max(ceil(total) - have, ceil(have / 10), 2)
        step = 10 ** max(0, len(str(more)) - 2)
        more = ceil(more / step) * step
        calls = sum(arm.calls / len(arm.sample) for arm in self.used)
        return Need(more, have + more, round(more * calls), abs(distance))
