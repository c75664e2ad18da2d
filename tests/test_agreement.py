import numpy as np
import pytest
from arms import saved
from pytest import approx

import earwitness
from earwitness import InputError


def labels(**raters):
    return [
        {"item": item, "rater": name, "kind": name.rstrip("0123456789"), "label": label}
        for name, given in raters.items()
        for item, label in enumerate(given)
    ]


def flipped(truth, count):
    return [1 - label if at < count else label for at, label in enumerate(truth)]


TRUTH = [0, 1] * 50


@pytest.mark.parametrize(
    ("items", "second_person", "errors", "status", "reason"),
    [
        (100, 0, 10, "validated", "0.80 or more on 100"),
        (100, 0, 12, "tentative", "under 0.80"),
        (100, 0, 18, "unfit", "under 0.667"),
        (99, 0, 0, "tentative", "under 100 items"),
        (29, 0, 0, "unmeasured", "needs 30"),
        (100, None, 0, "tentative", "people are not shown to agree"),
    ],
)
def test_a_judges_status(items, second_person, errors, status, reason):
    raters = {"person1": TRUTH, "judge": flipped(TRUTH, errors)[:items]}
    if second_person is not None:
        raters["person2"] = TRUTH
    judge = earwitness.agreement(labels(**raters)).judges["judge"]
    assert judge.status == status and reason in judge.reason
    assert judge.kappa.low < judge.kappa.estimate <= judge.kappa.high <= 1


def test_people_who_disagree_validate_no_judge():
    result = earwitness.agreement(
        labels(person1=TRUTH, person2=TRUTH, person3=flipped(TRUTH, 30), judge=TRUTH)
    )
    assert "rubric is at fault" in result.people.reason
    assert (result.judges["judge"].kappa.estimate, result.judges["judge"].status) == (
        1,
        "tentative",
    )


def test_a_judge_that_always_says_pass(cli):
    table = saved(labels(person=["PASS"] * 90 + ["fail"] * 10, judge=["pass"] * 100))
    [result] = cli("agreement", table, "--json").rows
    judge = result["judges"]["judge"]
    assert (judge["n"], judge["kappa"], judge["status"]) == (100, approx(0), "unfit")
    assert judge["agreement"]["estimate"] == 0.9 and result["people"]["alpha"] is None
    assert judge["confusion"] == {"fail": {"PASS": 10}, "PASS": {"PASS": 90}}
    assert [band["agreement"]["estimate"] for band in judge["bands"]] == [0, 1]
    assert [each["item"] for each in judge["disagreements"]] == list(map(str, range(90, 100)))
    assert "unfit" in cli("agreement", table, "--judge", "Judge", "--rate", "1").stdout


def test_one_label_throughout_measures_nothing():
    result = earwitness.agreement(labels(person1=[1] * 120, person2=[1] * 120, judge=[1] * 120))
    assert result.people.alpha is None
    assert (result.judges["judge"].kappa, result.judges["judge"].status) == (None, "unmeasured")


def test_empty_answers_and_ties_are_counted_and_not_scored():
    result = earwitness.agreement(
        labels(person1=[1, 1, 0, 0, 1], person2=[1, 0, 0, None], judge=[1, 1, "", 0, 0])
    )
    judge = result.judges["judge"]
    assert (result.people.n, result.people.no_majority, judge.n, judge.blank) == (3, 1, 3, 1)


def test_a_judge_that_skips_the_hard_items_is_not_validated():
    result = earwitness.agreement(
        labels(person1=TRUTH * 2, person2=TRUTH * 2, judge=TRUTH + [""] * 100)
    )
    assert result.judges["judge"].status == "tentative"


def test_a_judge_that_is_wrong_only_in_the_middle(cli):
    truth = list(range(11)) * 10
    table = saved(labels(person=truth, judge=[t + 2 if 4 <= t <= 6 else t for t in truth]))
    judge = earwitness.agreement(table, scale="interval").judges["judge"]
    bands = [(band.band, band.agreement.estimate, band.offset.estimate) for band in judge.bands]
    assert bands == [("0 to 3", 1, 0), ("4 to 6", 0, 2), ("7 to 10", 1, 0)]
    assert judge.kappa.estimate > 0.9 > judge.plain_kappa.estimate
    assert "It is off by" in cli("agreement", table, "--scale", "ordinal").stdout


def test_words_with_an_order():
    people, judge = [0, 1, 2, 2, 1, 0], [0, 2, 2, 1, 1, 2]
    words = ["poor", "fair", "Good"]
    rows = labels(person=[words[at] for at in people], judge=[words[at].upper() for at in judge])
    as_words = earwitness.agreement(rows, order=words).judges["judge"]
    as_numbers = earwitness.agreement(labels(person=people, judge=judge), scale="ordinal")
    assert as_words.kappa == as_numbers.judges["judge"].kappa
    assert as_words.disagreements[0].item == "5"


@pytest.mark.parametrize(
    ("rows", "given", "message"),
    [
        (labels(judge=[1]), {}, "no person gave a label"),
        (labels(robot=[1]), {}, "write person or judge"),
        (labels(person=[1]) + labels(person=[0]), {}, "row 2: person has already given item 0"),
        (labels(person=["good"]), {"scale": "ordinal"}, "--order"),
        (labels(person=["good"]), {"order": ["bad"]}, "not in --order"),
        (labels(person=[1, 0]), {"rate": "maybe"}, "the labels are 0, 1"),
        (labels(person=TRUTH, judge=["hm"]), {"scale": "interval"}, "row 101: label is 'hm'"),
    ],
)
def test_labels_that_cannot_be_used(rows, given, message):
    with pytest.raises(InputError, match=message):
        earwitness.agreement(rows, **given)


def judged(random, chances):
    """A lenient judge on 1,500 calls, of which 70% are good. Some of them get a person's label."""
    truth = random.random(1500) < 0.7
    verdicts = truth | (random.random(1500) < 0.3)
    chance = chances(truth, verdicts)
    picked = np.flatnonzero(random.random(1500) < chance)
    return labels(judge=verdicts.tolist()) + [
        {"item": at, "rater": "p", "kind": "person", "label": truth[at], "probability": chance[at]}
        for at in picked
    ]


@pytest.mark.parametrize(
    "chances",
    [
        lambda truth, verdicts: np.full(1500, 0.08),
        lambda truth, verdicts: np.where(truth, 0.05, 0.25),  # complaints get looked at
    ],
)
def test_the_corrected_rate_removes_a_judges_bias(chances):
    random = np.random.default_rng(0)
    rates = [
        earwitness.agreement(judged(random, chances), rate="pass").judges["judge"].rate
        for _ in range(60)
    ]
    assert np.mean([each.judge_alone.estimate for each in rates]) == approx(0.79, abs=0.01)
    assert np.mean([each.corrected.estimate for each in rates]) == approx(0.7, abs=0.01)
    assert np.mean([each.corrected.low <= 0.7 <= each.corrected.high for each in rates]) > 0.88
    corrected, alone = rates[0].corrected, rates[0].labels_alone
    assert corrected.high - corrected.low < alone.high - alone.low


@pytest.mark.parametrize("third", ["missing", "error", "partial"])
def test_any_word_is_a_label_beside_the_outcomes(third):
    people = ["yes", "no"] * 60 + [third] * 30
    result = earwitness.agreement(
        labels(person=people, judge1=[True, False] * 60 + [third] * 30, judge2=[1, 0] * 75)
    )
    assert [(each.n, each.agreement.estimate) for each in result.judges.values()] == [
        (150, 1),
        (150, 0.8),
    ]


def test_one_judge_does_not_move_anothers_kappa():
    raters = {"person": [1, 2, 3, 4, 5] * 8, "judge1": [1, 2, 3, 5, 4] * 8}
    alone, beside = (
        earwitness.agreement(labels(**raters, **more), scale="ordinal").judges["judge1"].kappa
        for more in ({}, {"judge2": [4.1, 4.2, 4.3]})
    )
    assert alone == beside


def test_one_failing_item_validates_no_judge():
    truth = [1] * 149 + [0]
    result = earwitness.agreement(labels(person1=truth, person2=truth, judge=truth))
    assert result.judges["judge"].status == "tentative"


def test_labelling_mostly_the_judges_failures():
    rows = labels(person=[0] * 50 + [None] * 50 + [1] * 50, judge=[0] * 100 + [1] * 900)
    rate = earwitness.agreement(rows, rate="1").judges["judge"].rate
    assert rate.corrected.estimate == approx(0.9) and rate.labels_alone is None
