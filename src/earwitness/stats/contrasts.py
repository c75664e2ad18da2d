"""The difference between two arms, or between an arm and a threshold, by the method that fits."""

from bisect import bisect_left
from dataclasses import dataclass
from math import inf, isinf, sqrt

import numpy as np
import scipy

from earwitness.stats import means
from earwitness.stats.estimate import Ends, Floats, Interval, Sample
from earwitness.stats.exact import binomial_p, fisher_p, sign_flip_p
from earwitness.stats.percentiles import excess_below, percentile_interval


@dataclass(frozen=True)
class Contrast:
    estimate: float
    method: str
    interval: Interval
    exact_p: float = 0.0
    """Of a test that must also reject before the interval may leave out zero."""
    textbook: bool = False
    """Whether that test is the usual one for such data, and so gives the p-value by itself."""

    def ends(self, tail: float, exact_tail: float | None = None) -> Ends:
        low, high = self.interval(tail)
        if self.exact_p > 2 * (exact_tail or tail):
            return min(low, 0.0), max(high, 0.0)
        return low, high

    def p_value(self) -> float:
        """For no difference: one less the level at which the interval reaches zero."""
        if self.textbook:
            return self.exact_p

        def reaches_zero(millionths: int) -> bool:
            low, high = self.interval(float(scipy.special.ndtr(-millionths / 1e6)))
            return low <= 0 <= high

        z = bisect_left(range(10**7), True, key=reaches_zero) / 1e6
        return max(self.exact_p, 2 * float(scipy.special.ndtr(-z)))


def _whole(*arrays: Floats) -> bool:
    return all(bool(np.all((values == 0) | (values == 1))) for values in arrays)


def differences(baseline: Floats, candidate: Floats) -> Floats:
    """Rounded, so that the last bits of two equal means make no difference, and equal ones tie."""
    scale = max(np.abs(baseline).max(), np.abs(candidate).max()) or 1.0
    step = 10.0 ** (np.floor(np.log10(scale)) - 12)
    return np.asarray(np.rint((candidate - baseline) / step) * step)


def paired(baseline: Sample, candidate: Sample, *, is_rate: bool) -> Contrast:
    gaps = differences(baseline.means, candidate.means)
    estimate, exact_p = float(gaps.mean()), sign_flip_p(gaps)
    if is_rate:
        whole = _whole(baseline.means, candidate.means)
        method = (
            "exact McNemar test, with Tango's interval"
            if whole
            else "sign-flip test on each case's rate, with Tango's interval"
        )
        return Contrast(estimate, method, means.score_interval(gaps, (-1, 1)), exact_p, whole)
    reach = float(np.abs(gaps).max() or np.ptp(baseline.values))
    plain = means.unbounded_interval(gaps, (-reach, reach))
    # The unseen tail of skewed values holds the largest differences. The 3 is from simulation.
    spread = min(2, max(means.log_spread(baseline.means), means.log_spread(candidate.means)))
    stretch = 1 + 3 * spread / len(gaps)

    def interval(tail: float) -> Ends:
        low, high = plain(tail)
        if estimate > 0:
            return low, estimate + stretch * (high - estimate)
        return estimate + (stretch if estimate else 1) * (low - estimate), high

    return Contrast(estimate, "paired t interval, with a sign-flip test", interval, exact_p)


def independent(baseline: Sample, candidate: Sample, *, is_rate: bool) -> Contrast:
    a, b = baseline.means, candidate.means
    seen = (float(min(a.min(), b.min())), float(max(a.max(), b.max())))
    first, second = (
        means.score_interval(each, (0, 1) if is_rate else means.likely_range(each, seen))
        for each in (a, b)
    )
    estimate = float(b.mean() - a.mean())
    joint = combined(float(a.mean()), first, float(b.mean()), second)
    if is_rate and _whole(a, b):
        exact_p = fisher_p(int(a.sum()), len(a), int(b.sum()), len(b))
        method = "Fisher's exact test, with Newcombe's interval"
        return Contrast(estimate, method, joint, exact_p, textbook=True)
    method = "Welch's t interval, for independent samples"
    if min(len(a), len(b)) < 2:
        return Contrast(estimate, method, lambda _: means.OPEN)
    va, vb, na, nb = means.variance(a), means.variance(b), len(a), len(b)
    welch = va / na + vb / nb
    share = va / na / welch if welch else 0.5
    freedom = 1 / (share**2 / (na - 1) + (1 - share) ** 2 / (nb - 1))
    # Welch's alone is too sure of a small skewed arm beside a large one. Student's is not.
    student = ((na - 1) * va + (nb - 1) * vb) / (na + nb - 2) * (1 / na + 1 / nb)
    interval = means.widest(
        joint,
        means.t_interval(estimate, sqrt(welch), max(1, freedom)),
        means.t_interval(estimate, sqrt(student), na + nb - 2),
    )
    return Contrast(estimate, method, interval)


def of_percentiles(
    baseline: Sample, candidate: Sample, share: float, *, are_paired: bool
) -> Contrast:
    first, second = (float(np.quantile(each.values, share)) for each in (baseline, candidate))
    correlation = 0.0
    if are_paired:
        a, b = excess_below(baseline, first), excess_below(candidate, second)
        # Few cases lie in a tail, so one more in which the arms part is allowed for.
        extra = float(max(np.abs(a).max(), np.abs(b).max())) ** 2
        correlation = max(0.0, float(a @ b) / (sqrt((a @ a + extra) * (b @ b + extra)) or 1))
    interval = combined(
        first,
        percentile_interval(baseline, share),
        second,
        percentile_interval(candidate, share),
        correlation,
    )
    method = f"order statistics, for {'paired' if are_paired else 'independent'} samples"
    return Contrast(second - first, method, interval)


def combined(a: float, of_a: Interval, b: float, of_b: Interval, r: float = 0.0) -> Interval:
    """An interval for b less a, from one for each (Newcombe; Zou and Donner)."""

    def reach(x: float, y: float) -> float:
        return inf if isinf(x) or isinf(y) else sqrt(max(0, x * x + y * y - 2 * r * x * y))

    def ends(tail: float) -> Ends:
        (a_low, a_high), (b_low, b_high) = of_a(tail), of_b(tail)
        return b - a - reach(b - b_low, a_high - a), b - a + reach(b_high - b, a - a_low)

    return ends


def from_threshold(
    sample: Sample, threshold: float, share: float | None, *, is_rate: bool
) -> Contrast:
    """Of a percentile if `share` is given, and otherwise of the mean."""
    if share is not None:
        value, interval = np.quantile(sample.values, share), percentile_interval(sample, share)
    else:
        value, interval = sample.means.mean(), means.mean_interval(sample.means, is_rate=is_rate)

    def shifted(tail: float) -> Ends:
        low, high = interval(tail)
        return low - threshold, high - threshold

    gap = float(value) - threshold
    if share is not None:
        return Contrast(gap, "order statistics", shifted)
    if is_rate and _whole(sample.means):
        exact_p = binomial_p(int(sample.means.sum()), len(sample), threshold)
        return Contrast(gap, "exact binomial test, with Wilson's interval", shifted, exact_p, True)
    return Contrast(
        gap, "Wilson's interval on each case's rate" if is_rate else "t interval", shifted
    )
