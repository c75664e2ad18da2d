import numpy as np
import pytest
from arms import rows_of, saved
from pytest import approx
from scipy import stats

import earwitness
from earwitness import InputError
from earwitness.stats import contrasts
from earwitness.stats.estimate import Sample


def test_the_command(cli):
    [size] = cli("power", "--rate=80%", "--change=0.05", "--discordant=0.15", "--json").rows
    assert size["textbook"] == 469 and 490 <= size["recommended"] <= 510
    assert "textbook figure is 63" in cli("power", "--sd=10", "--change=-5").stdout
    plan = cli("power", "--rate=.8", "--change=.05", "--discordant=.15", "--looks=10", "--json")
    assert plan.rows[0]["average"] <= 380 and len(plan.rows[0]["looks"]) == 10


@pytest.mark.parametrize(("discordant", "change"), [(0.3, 0.2), (0.25, 0.25), (0.5, -0.15)])
def test_the_paired_size_is_where_mcnemar_reaches_the_power(discordant, change):
    def power_at(n):
        shares = [(discordant + abs(change)) / 2, (discordant - abs(change)) / 2, 1 - discordant]
        won, lost = np.indices((n + 1, n + 1)).reshape(2, -1)
        rejects = (stats.binom.cdf(lost, won + lost, 0.5) <= 0.025) & (won + lost <= n)
        cells = np.stack([won, lost, n - won - lost], axis=1)[rejects]
        return stats.multinomial.pmf(cells, n, shares).sum()

    n = earwitness.power(change=change, discordant=discordant).recommended
    assert power_at(n - 1) < 0.8 <= power_at(n)


def test_the_unpaired_size_is_where_fisher_reaches_the_power():
    def power_at(n):
        return sum(
            stats.binom.pmf(a, n, 0.3) * stats.binom.pmf(b, n, 0.8)
            for a in range(n + 1)
            for b in range(a, n + 1)
            if stats.fisher_exact([[a, n - a], [b, n - b]]).pvalue <= 0.05
        )

    n = earwitness.power(rate=0.3, change=0.5).recommended
    assert power_at(n - 1) < 0.8 <= power_at(n)


def test_pairing_and_more_candidates_move_the_size():
    def size(**more):
        return earwitness.power(sd=10, change=2, **more).recommended

    assert size(correlation=0.5) == approx(size() / 2, rel=0.02)
    assert size(tried=4) > size(looks=5) > size()
    assert earwitness.power(rate=0.5, change=0.001).textbook == approx(3_924_430, rel=1e-4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rate": 80, "change": 5}, "write fractions"),
        ({"rate": 0.98, "change": 0.05}, "cannot go from"),
        ({"rate": 0.8, "change": 0}, "too small"),
        ({"rate": 0.8, "change": 0.05, "discordant": 0.01}, "from 0.05 to 0.35"),
        ({"sd": 0, "change": 1}, "above 0"),
        ({"change": 0.1}, "give --rate"),
        ({"sd": 1, "change": 1, "power": 80}, "a fraction"),
        ({"sd": 1, "change": 1, "looks": 500}, "2 to 20 looks"),
    ],
)
def test_sizes_that_cannot_be(given, message):
    with pytest.raises(InputError, match=message):
        earwitness.power(**given)


@pytest.mark.parametrize("as_repeats", [False, True])
def test_noise_is_measured_from_twins_or_from_repeats(as_repeats):
    random = np.random.default_rng(0)
    a, b = 50 + random.normal(0, 6, 2000) + random.normal(0, 8, (2, 2000))
    rows = rows_of(np.stack([a, b], axis=1)) if as_repeats else rows_of(a, b)
    [noise] = earwitness.noise([row | {"intent": "book"} for row in rows], change=3).values()
    assert noise.sd == approx(10, rel=0.03)
    assert noise.correlation == approx(np.corrcoef(a, b)[0, 1], abs=0.002)
    assert noise.gap == approx(abs(a.mean() - b.mean()))
    error = np.std(a - b, ddof=1) / 2000**0.5
    assert noise.smallest_change == approx(2.8 * error, rel=0.005)
    assert noise.safe_threshold == approx(max(1.96 * error, noise.gap), rel=0.005)
    assert noise.size.textbook == approx(7.85 * 128 / 9, rel=0.05)


def test_twenty_calls_leave_the_size_uncertain(cli):
    a, b = np.random.default_rng(0).normal(50, 6.2, (2, 10))
    table = saved(rows_of(a, b, paired=False))
    [found] = cli("power", "--from", table, "--change=3", "--json").rows
    low, high = found["metrics"]["m"]["calls_range"]
    assert (low, high) == approx(
        (0.58 * found["recommended"], 2.17 * found["recommended"]), rel=0.06
    )
    assert found["metrics"]["m"]["correlation"] is None
    assert "Accept no gain smaller than" in cli("power", "--from", table).stdout


def test_a_rate_that_never_varied_is_not_called_noiseless():
    noise = earwitness.noise(rows_of([1] * 10, [1] * 10))["m"]
    assert noise.size is None and noise.safe_threshold > 0.2


@pytest.mark.parametrize(
    "given", [{"rate": 0.95, "margin": 0.04}, {"discordant": 0.05, "margin": 0.05}]
)
def test_the_size_for_a_margin_lets_an_equal_arm_pass(given):
    n, random, passes = earwitness.power(**given).recommended, np.random.default_rng(0), 0
    for _ in range(500):
        a, b = random.random((2, n, 1)) < 0.95
        if paired := "discordant" in given:
            a = random.random((n, 1)) < 0.5
            b = a ^ (random.random((n, 1)) < 0.05)
        method = contrasts.paired if paired else contrasts.independent
        low, _ = method(Sample.of(a), Sample.of(b), is_rate=True).ends(0.025)
        passes += low > -given["margin"]
    assert 0.77 < passes / 500 < 0.88
