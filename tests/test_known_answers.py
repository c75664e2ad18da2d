"""Published figures, and other libraries' answers."""

from itertools import product

import numpy as np
import pytest
from arms import compare, paired_cells, rows_of
from pytest import approx
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater, multitest, proportion
from statsmodels.stats.contingency_tables import mcnemar

import earwitness
from earwitness.stats import agreement, exact, means, multiplicity, sequential


def test_overlapping_intervals_can_still_differ():
    result = compare(paired_cells(300, 18, 40, 42))
    assert result.verdict == "pass" and result.p_value == approx(0.0054, abs=5e-5)
    assert result.arms["b"].low < result.arms["a"].high
    assert compare(paired_cells(2, 1, 11, 7)).p_value == approx(0.006, abs=5e-4)
    found = means.rate(170, 200)
    assert (found.low, found.high) == approx((0.794, 0.893), abs=5e-4)


@pytest.mark.parametrize(
    ("cells", "level", "expected"),
    [
        ((4, 9, 3, 16), 0.95, (-0.027, 0.39)),  # Tango 1998, table VII
        ((43, 0, 1, 0), 0.9, (-0.096, 0.037)),  # table V
        ((1, 1, 7, 12), 0.95, (-0.517, -0.026)),  # Fagerland, Lydersen and Laake 2014
        ((0, 3, 0, 0), 0.95, (-0.123, 1.0)),
    ],
)
def test_tangos_interval(cells, level, expected):
    gaps = np.repeat([0.0, 1, -1, 0], cells)
    assert means.score_interval(gaps, (-1, 1))((1 - level) / 2) == approx(expected, abs=6e-4)


def test_the_interval_reaches_zero_where_mcnemar_does_not_reject():
    result = compare(paired_cells(59, 16, 6, 80))  # Tango's alone ends at -0.0054
    assert result.verdict == "inconclusive" and result.p_value == approx(0.052479, abs=1e-6)
    assert (result.difference.low, result.difference.high) == (approx(-0.124, abs=5e-4), 0)


@pytest.mark.parametrize(("worse", "better"), list(product([0, 1, 5, 18], [0, 6, 13, 40])))
def test_paired_rates_agree_with_statsmodels(worse, better):
    result = compare(paired_cells(20, worse, better, 5))
    p = mcnemar([[20, worse], [better, 5]], exact=True).pvalue
    assert result.p_value == approx(p)
    assert (result.verdict != "inconclusive") == (p <= 0.05)
    assert (result.difference.low > 0) == (result.verdict == "pass")
    assert (result.difference.high < 0) == (result.verdict == "fail")


@pytest.mark.parametrize(
    ("a", "of_a", "b", "of_b"), [(48, 80, 56, 70), (0, 10, 9, 12), (5, 9, 5, 9)]
)
def test_independent_rates_agree_with_scipy_and_statsmodels(a, of_a, b, of_b):
    result = compare(rows_of(np.arange(of_a) < a, np.arange(of_b) < b, paired=False))
    assert result.p_value == approx(stats.fisher_exact([[a, of_a - a], [b, of_b - b]]).pvalue)
    newcombe = proportion.confint_proportions_2indep(b, of_b, a, of_a, method="newcomb")
    assert (result.difference.low, result.difference.high) == approx(newcombe, abs=1e-7)


@pytest.mark.parametrize("paired", [True, False])
def test_ordinary_scores_get_all_but_the_t_test(paired):
    random = np.random.default_rng(0)
    a = random.normal(50, 6, 80)
    b = a + random.normal(1.5, 6, 80)
    test = stats.ttest_rel(b, a) if paired else stats.ttest_ind(b, a, equal_var=False)
    result, (low, high) = compare(rows_of(a, b, paired=paired)), test.confidence_interval()
    assert result.difference.low <= low + 1e-9 and result.difference.high >= high - 1e-9
    assert (result.difference.low, result.difference.high) == approx((low, high), abs=0.05)
    assert result.p_value == approx(test.pvalue, rel=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_the_sign_flip_test_is_exact(seed):
    gaps = np.random.default_rng(seed).integers(-2, 5, 11) / 4
    expected = stats.permutation_test([gaps], np.sum, permutation_type="samples").pvalue
    assert exact.sign_flip_p(gaps) == approx(expected)


def test_holm_and_the_best_of_k():
    p = [0.04, 0.001, 0.03, 0.5]
    assert multiplicity.holm(p) == approx(multitest.multipletests(p, method="holm")[1])
    best = [multiplicity.expected_best(k) for k in (5, 10, 27)]
    assert best == approx([1.16, 1.54, 2.00], abs=0.005)


def test_the_boundary_is_that_of_wang_and_tsiatis():
    """Jennison and Turnbull, Group Sequential Methods, tables 2.9 and 2.10."""
    assert [sequential.boundary(k)[-1] for k in (2, 5, 10)] == approx(
        [2.038, 2.136, 2.199], abs=1e-3
    )
    assert sequential.inflation(10, 0.8)[0] == approx(1.089, abs=0.002)


@pytest.mark.parametrize(
    ("given", "textbook"),
    [
        ({"rate": 0.8, "change": 0.05}, 903),
        ({"rate": 0.8, "change": 0.05, "discordant": 0.15}, 469),
        ({"sd": 10, "change": 5}, 63),
        ({"sd": 6.2, "change": 3}, 68),
    ],
)
def test_textbook_sizes(given, textbook):
    size = earwitness.power(**given)
    assert size.textbook == textbook < size.recommended < 1.1 * textbook


def test_the_twenty_call_kappa():
    person = np.array(list("11010110110111010111"), int)
    judge = np.array(list("11011110100111010111"), int)
    assert agreement.cohen(person, judge).estimate == approx(0.76, abs=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_kappas_agree_with_scikit_learn_and_statsmodels(seed):
    random = np.random.default_rng(seed)
    labels = (random.integers(0, 5, (60, 1)) + random.integers(-1, 2, (60, 4))).clip(0, 4)
    first, second = labels.T[:2]
    assert agreement.cohen(first, second).estimate == approx(cohen_kappa_score(first, second))
    assert agreement.cohen(first, second, np.arange(5.0)).estimate == approx(
        cohen_kappa_score(first, second, weights="quadratic")
    )
    assert agreement.fleiss(np.repeat(np.arange(60), 4), labels.ravel()).estimate == approx(
        inter_rater.fleiss_kappa(inter_rater.aggregate_raters(labels)[0])
    )


@pytest.mark.parametrize(
    ("scale", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)]
)
def test_krippendorffs_own_example(scale, alpha):
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rows = [
        {"item": item, "rater": rater, "kind": "person", "label": label.strip(".")}
        for rater, labels in enumerate(observers)
        for item, label in enumerate(labels)
    ]
    people = earwitness.agreement(rows, scale=scale).people
    assert (people.n, people.alpha.estimate) == (11, approx(alpha, abs=5e-4))
