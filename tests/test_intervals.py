import numpy as np
import pytest
from pytest import approx
from scipy import stats

from earwitness.stats import percentiles
from earwitness.stats.estimate import Sample
from earwitness.stats.means import rate
from earwitness.stats.percentiles import calls_to_bound


def percentile(by_call, share):
    return percentiles.percentile(Sample.of(by_call), share)


@pytest.mark.parametrize(("successes", "calls"), [(170, 200), (0, 6), (6, 6), (1, 3)])
def test_a_rate_has_wilsons_interval(successes, calls):
    estimate, expected = (
        rate(successes, calls),
        stats.binomtest(successes, calls).proportion_ci(method="wilson"),
    )
    assert (estimate.low, estimate.high) == approx((expected.low, expected.high))


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_with_one_value_a_call_it_is_the_textbook_interval(share):
    values = np.random.default_rng(0).lognormal(size=150)
    estimate, expected = (
        percentile(values[:, None], share),
        stats.quantile_test(values, p=share).confidence_interval(),
    )
    assert (estimate.low, estimate.high) == (expected.low, expected.high)


def test_many_replies_from_too_few_calls_leave_the_upper_end_open():
    assert [calls_to_bound(share) for share in (0.5, 0.95, 0.99)] == [6, 72, 368]
    replies = np.random.default_rng(0).lognormal(size=(72, 50))
    assert percentile(replies[:71], 0.95).high is None
    assert percentile(replies, 0.95).high is not None


def test_a_percentile_is_over_replies_and_not_over_calls():
    estimate = percentile([[1] * 9, [100], []], 0.5)
    assert (estimate.estimate, estimate.n, estimate.observations) == (1, 2, 10)


@pytest.mark.parametrize(("calls", "share"), [(8, 0.5), (30, 0.5), (30, 0.95), (100, 0.95)])
@pytest.mark.parametrize("likeness", [0, 0.3, 0.9])
def test_the_interval_covers_when_a_calls_replies_resemble_each_other(calls, share, likeness):
    rng, truth, covered = np.random.default_rng(1), stats.norm.ppf(share), 0
    for _ in range(400):
        by_call = [
            rng.normal() * likeness**0.5 + rng.normal(size=size) * (1 - likeness) ** 0.5
            for size in rng.integers(1, 20, calls)
        ]
        found = percentile(by_call, share)
        covered += (found.low is None or found.low <= truth) and (
            found.high is None or truth <= found.high
        )
    assert covered / 400 >= 0.93
