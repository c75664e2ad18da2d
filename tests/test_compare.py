from pathlib import Path

import numpy as np
import pytest
from arms import compare, paired_cells, rows_of, saved
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import earwitness
from earwitness import InputError, Layout, Looks


def passing(count, of=100):
    return (np.arange(of) < count).astype(int)


def test_the_command_gives_the_verdict_as_its_exit_code(cli):
    words = ["compare", saved(paired_cells(60, 1, 14, 25)), "--metric", "m", "--json"]
    [result] = cli(*words, "--baseline", "a", "--candidate", "b").rows
    assert result["verdict"] == "pass" and result["reason"].startswith("b is better than a on m")
    assert result["difference"]["estimate"] == approx(0.13) and result["p_value"] < 0.001
    assert (result["arms"]["a"]["n"], result["arms"]["b"]["estimate"]) == (100, approx(0.74))
    cli(*words, "--baseline", "B", "--candidate", "A", code=1)
    cli(*words, "--baseline", "a", "--lower-is-better", code=1)
    cli(*words, "--baseline", "b", "--margin", "10%", code=3)
    assert "the arms are a, b" in cli(*words, "--baseline", "c", code=2).stderr


def test_the_terminal_plot_shows_which_side_of_zero_the_interval_is(cli):
    def plot(*cells, code):
        shown = cli("compare", saved(paired_cells(*cells)), "--metric=m", "--baseline=a", code=code)
        return next(line for line in shown.stdout.splitlines() if line.startswith("b minus a"))

    clear, unclear = plot(3000, 0, 6, 0, code=0), plot(60, 5, 9, 25, code=3)
    assert clear.index("|") < clear.index("[") < clear.index("]")
    assert unclear.index("[") < unclear.index("|") < unclear.index("]")


@pytest.mark.parametrize(
    ("cells", "verdict"),
    [((900, 20, 20, 60), "pass"), ((15, 0, 0, 5), "inconclusive"), ((700, 150, 20, 130), "fail")],
)
def test_with_a_margin_no_significant_loss_is_not_enough(cells, verdict):
    assert compare(paired_cells(*cells), "m:margin=0.05").verdict == verdict


def test_a_margin_follows_the_metrics_direction():
    a = np.random.default_rng(0).normal(900, 80, 60)
    rows = rows_of(a, a + np.random.default_rng(1).normal(50, 20, 60))
    verdicts = [
        compare(rows, f"m:lower{more}").verdict for more in ("", ":margin=100", ":margin=20")
    ]
    assert verdicts == ["fail", "pass", "fail"]


@pytest.mark.parametrize(
    ("metric", "verdict"),
    [("m>=0.75", "pass"), ("m>=0.85", "inconclusive"), ("m>=95%", "fail"), ("m<=0.95", "pass")],
)
def test_one_arm_against_a_threshold(metric, verdict):
    assert compare(rows_of(passing(170, 200)), metric, None).verdict == verdict


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.sampled_from([0, 1, 1, 2, 3.5, 40])] * 2), min_size=1, max_size=30),
    st.sampled_from(["m", "m:lower", "m:margin=0.5", "m:p50:lower"]),
    st.booleans(),
)
def test_the_interval_never_contradicts_the_verdict_and_swapping_mirrors_it(pairs, metric, paired):
    rows = rows_of(*zip(*pairs, (2, 3), strict=True), paired=paired)
    result, swapped = compare(rows, metric), compare(rows, metric, "b")
    ends = [np.inf * side if end is None else end for side, end in _ends(result)]
    assert (
        ends[0] <= result.difference.estimate + 1e-9
        and result.difference.estimate <= ends[1] + 1e-9
    )
    assert [-np.inf * s if end is None else -end for s, end in _ends(swapped)] == approx(ends[::-1])
    least, most = sorted(end * (-1 if "lower" in metric else 1) for end in ends)
    bar = -0.5 if "margin" in metric else 0
    assert result.verdict == ("pass" if least > bar else "fail" if most < bar else "inconclusive")
    assert (result.p_value <= 0.05) == (least > 0 or most < 0)


def _ends(result):
    return [(-1, result.difference.low), (1, result.difference.high)]


def test_repeats_and_turns_do_not_count_as_cases():
    once = compare(paired_cells(10, 1, 5, 4))
    many = compare([row | {"turn": turn} for row in paired_cells(10, 1, 5, 4) for turn in range(9)])
    assert (many.verdict, many.p_value, many.arms["a"].n) == ("inconclusive", once.p_value, 20)
    assert many.deciding.need.calls == 9 * once.deciding.need.calls


def test_arms_are_paired_within_a_condition():
    """Leaving out its noisy calls must not flatter b."""
    rows = [
        {"case": case, "condition": condition, "arm": arm, "m": int(condition == "clean")}
        for case in range(60)
        for condition in ("clean", "noisy")
        for arm in "ab"
        if not (arm == "b" and condition == "noisy" and case < 20)
    ]
    result = compare(rows)
    assert result.difference.estimate == 0 and result.arms["b"].n == 60
    assert result.deciding.missing["b"][:2] == ["0 (noisy)", "1 (noisy)"]


def test_a_percentile_sees_a_tail_that_the_median_misses():
    random = np.random.default_rng(0)
    a, b = random.lognormal(7, 0.2, (2, 300, 5))
    b[random.random(b.shape) < 0.12] *= 3
    assert compare(rows_of(a, b), "m:p95:lower").verdict == "fail"
    assert compare(rows_of(a, b), "m:median:lower:margin=100").verdict == "pass"
    few = compare(rows_of(a[:30], b[:30]), "m:p95:lower")
    assert few.verdict == "inconclusive" and few.arms["a"].high is None
    assert few.deciding.need.cases >= 42


def test_the_calls_that_it_asks_for_do_settle_it():
    need = compare(paired_cells(70, 6, 12, 12)).deciding.need
    runs = np.random.default_rng(0).multinomial(100 + need.cases, [0.06, 0.12, 0.82], 20_000)
    lost, won, _ = runs.T
    assert 0.79 < np.mean(stats.binom.cdf(lost, lost + won, 0.5) <= 0.025) < 0.83


@pytest.mark.parametrize(("lost", "verdict"), [(20, "pass"), (21, "invalid")])
@pytest.mark.parametrize("blank", [True, False])
def test_missing_sides_are_listed_and_too_many_void_it(lost, verdict, blank):
    rows = rows_of(passing(25), [None] * lost + [1] * (100 - lost))
    result = compare(rows if blank else [row for row in rows if row["m"] is not None])
    assert result.verdict == verdict
    assert result.deciding.missing == {"b": [str(case) for case in range(lost)]}
    assert (result.difference is None) == (verdict == "invalid")


def test_an_arm_cannot_win_by_losing_its_bad_calls():
    a = [0] * 15 + [0] * 8 + [1] * 77
    result = compare(rows_of(a[::-1], [None] * 15 + [1] * 70 + [0] * 15))
    assert result.verdict == "inconclusive" and result.difference.low <= 0
    assert "b has 15 more calls without a value" in result.reason


def test_calls_that_never_connected_give_no_winner():
    tries = [[1, None, None]] * 40
    assert compare(rows_of([[0, 0, 0]] * 40, tries)).verdict == "invalid"
    assert compare(rows_of(passing(9, 40), [None] * 40), baseline=None).verdict == "invalid"
    assert compare(rows_of([None] * 5, [None] * 5)).verdict == "invalid"


def test_a_case_to_which_a_metric_does_not_apply_is_not_missing():
    moot = ["not_applicable"] * 30
    result = compare(rows_of([0] * 10 + moot, [1] * 10 + moot))
    assert (result.verdict, result.arms["a"].n, result.arms["a"].not_applicable) == ("pass", 10, 30)


def test_ids_that_coincide_need_not_be_pairs():
    rows = rows_of(passing(20, 40), passing(90))
    assert "--unpaired" in compare(rows).reason
    result = compare(rows, layout=Layout(unpaired=True))
    assert result.verdict == "pass" and "Fisher" in result.deciding.method


@pytest.mark.parametrize(
    ("correct", "verdict", "opening"),
    [
        (90, "pass", "b is better"),
        (86, "inconclusive", "A gate is not yet shown"),
        (60, "fail", "A gate failed"),
    ],
)
def test_a_gate_must_be_shown_to_hold(correct, verdict, opening):
    rows = rows_of(passing(40), passing(80), correct=[passing(90), passing(correct)])
    result = compare(rows, gates=["correct:margin=0.05"])
    assert result.verdict == verdict and result.reason.startswith(opening)


@pytest.mark.parametrize(("hang_ups", "verdict"), [(12, "pass"), (30, "fail")])
def test_a_counter_metric_vetoes_only_when_shown_to_be_worse(hang_ups, verdict):
    rows = rows_of(passing(40), passing(80), hung_up=[passing(10), passing(hang_ups)])
    result = compare(rows, counters=["hung_up:lower"])
    assert result.verdict == verdict and "hung_up" in result.reason


def test_the_best_of_several_is_corrected_for_the_others():
    rows = rows_of(*map(passing, [50, 57, 50, 51]))
    alone = compare(rows, candidate="b")
    assert alone.verdict == "pass" and "--tried 3" in alone.notes[0]
    assert compare(rows, candidate="b", tried=5).verdict == "inconclusive"
    result = compare(rows_of(*map(passing, [50, 56, 50, 51])))
    assert result.verdict == "inconclusive" and result.deciding.p_adjusted == approx(3 / 32)
    assert result.best_of.inflation == approx(0.846 * 0.05, rel=0.05)


def test_holm_gives_a_decided_arms_share_to_the_rest():
    result = compare(rows_of(*map(passing, [50, 56, 80, 90])))
    assert [check.verdict for check in result.checks] == ["pass"] * 3
    assert result.deciding.candidate == "d"


def test_a_leaderboard_shows_ties_as_ties():
    result = compare(rows_of(*map(passing, [40, 82, 80])), baseline=None)
    board = [(place.arm, place.rank, place.tied_with) for place in result.leaderboard]
    assert board == [("b", 1, ["c"]), ("c", 1, ["b"]), ("a", 3, [])]
    assert result.verdict == "inconclusive" and "b and c are tied" in result.reason
    assert compare(rows_of(*map(passing, [40, 95, 80])), "m:lower", None).reason.startswith("a is")


def test_an_arm_that_gets_names_wrong_does_not_win_on_naturalness():
    rows = rows_of(*map(passing, [95, 70, 30]), correct=list(map(passing, [40, 99, 99])))
    for gate in ("correct>=0.9", "correct:margin=0.1"):
        result = compare(rows, baseline=None, gates=[gate])
        assert result.verdict == "pass" and result.reason.startswith("b is the best")
        assert (result.leaderboard[-1].arm, result.leaderboard[-1].rank) == ("a", None)


def test_slices_have_intervals_and_decide_nothing():
    intents = ["book"] * 50 + ["Cancel"] * 25 + ["cancel "] * 25
    rows = rows_of([1] * 50 + [0] * 50, [0] * 50 + [1] * 50, intent=[intents, intents])
    result = compare(rows, by="intent")
    assert result.verdict == "inconclusive"
    assert [(s.value, s.difference.estimate, s.difference.n) for s in result.slices] == [
        ("book", -1, 50),
        ("Cancel", 1, 50),
    ]


def test_pass_k():
    result = compare(rows_of([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]]), baseline=None)
    assert [each.estimate for each in result.pass_k["a"].values()] == approx(
        [1 / 2, (1 + 1 / 6) / 3, 1 / 3, 1 / 3]
    )
    assert result.verdict == "inconclusive"


def test_a_run_is_judged_only_at_its_planned_looks():
    def at(cases, gains):
        return compare(rows_of([0] * cases, passing(gains, cases)), looks=Looks(4, 100))

    assert at(24, 24).verdict == "inconclusive" and at(24, 24).look.next_at == 25
    assert at(30, 7).verdict == "inconclusive" and "look again at 50" in at(30, 7).reason
    assert compare(rows_of([0] * 30, passing(7, 30))).verdict == "pass"
    early = at(30, 28)
    assert (early.verdict, early.arms["b"].n, early.arms["b"].estimate) == ("pass", 25, 1)
    assert at(140, 7).verdict == "pass" and at(140, 7).arms["a"].n == 100


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"metric": "m:margin=5"}, "a fraction under 1"),
        ({"metric": "m:margin=-0.1"}, "not negative"),
        ({"metric": "m:p95"}, "no percentiles"),
        ({"metric": "m>=0.9"}, "not both"),
        ({"metric": "m:lower>=0.9"}, "means that higher is better"),
        ({"metric": "score"}, "no column 'score'; its columns are case, arm, m"),
        ({"gates": ["m"]}, "needs a limit"),
        ({"candidate": "a"}, "with itself"),
        ({"metric": "m:margin=0.1", "baseline": None}, "needs a --baseline"),
    ],
)
def test_questions_that_make_no_sense(given, message):
    with pytest.raises(InputError, match=message):
        compare(paired_cells(5, 1, 1, 1), **given)


def test_the_report_keeps_names_as_text_and_other_files_safe():
    name = "<script>alert(1)</script>"
    result = compare(
        [row | {"arm": row["arm"].replace("b", name)} for row in paired_cells(5, 0, 9, 1)]
    )
    page = earwitness.report_comparison(result, ".").read_text()
    assert "<script>" not in page and "&lt;script&gt;alert(1)&lt;/script&gt; minus a" in page
    Path("mine.html").write_text("mine")
    with pytest.raises(InputError, match="no report of ours"):
        earwitness.report_comparison(result, "mine.html")


def test_coarse_values_tie_at_a_percentile():
    rows = rows_of([4] * 50 + [3, 5], [4] * 50 + [2, 5])
    assert "too coarse" in compare(rows, "m:median").reason
    assert compare(rows, "m:median>=4", None).verdict == "pass"


def test_a_percentage_is_no_limit_for_a_score():
    with pytest.raises(InputError, match="its own unit"):
        compare(rows_of([58, 61, 55]), "m>=90%", None)


def test_the_verdict_itself_says_when_a_latency_was_taken_as_a_gain():
    rows = rows_of([0] * 9, [0] * 9, latency_ms=[range(900, 909), range(1400, 1409)])
    assert "write latency_ms:lower" in compare(rows, "latency_ms").reason


def test_pass_k_keeps_conditions_apart():
    rows = [
        {"case": case, "arm": "a", "condition": line, "trial": trial, "m": line == "clean"}
        for case in range(9)
        for line in ("clean", "noisy")
        for trial in range(2)
    ]
    found = compare(rows, baseline=None).pass_k["a"]
    assert {k: (each.estimate, each.n) for k, each in found.items()} == {1: (0.5, 9), 2: (0.5, 9)}


@pytest.mark.parametrize(
    ("metric", "verdict"),
    [("latency_ms", "inconclusive"), ("latency_ms:lower", "fail"), ("latency_ms:higher", "pass")],
)
def test_a_slower_arm_does_not_pass_by_default(metric, verdict):
    rows = [
        {"case": case, "arm": arm, "latency_ms": ms + case * (2 + len(arm))}
        for arm, ms in [("old", 800), ("newer", 1800)]
        for case in range(30)
    ]
    assert (
        earwitness.compare(rows, metric=metric, baseline="old", candidate="newer").verdict
        == verdict
    )
