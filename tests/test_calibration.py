import json
import time
from pathlib import Path

import httpx2
import numpy as np
import pytest
from clinic import RUDE, SLY, clinic, served, settle, truth
from dialogues import script
from labelling import RATERS, items, label, start
from sklearn.metrics import cohen_kappa_score
from suites import model, numbered

import earwitness
from earwitness import InputError, Plan, Project
from earwitness.core.labelling import Rubric
from earwitness.stats.agreement import cohen
from earwitness.stats.corrected import corrected_rate
from earwitness.verdicts.calibration import Labelled, standing
from earwitness.workflows.calibrate import calibration, classify
from earwitness.workflows.rounds import shares

RUBRIC = Rubric(scorer="j", criteria={"rule": ""})
ARMS = {"baseline": "agent_version=aurora-v1", "candidate": "agent_version=borealis-v2"}


def contrary(text):
    return "pass" if RUDE in text else "fail"


def as_judged(text):
    return "fail" if RUDE in text else "pass"


def rows(count, people, judge, *, is_fair=True, weight=1):
    given = dict.fromkeys(RATERS, people)
    return [Labelled("", 0, "", ("", ""), given, judge, is_fair, is_fair, weight, weight)] * count


@pytest.mark.parametrize("levels", [2, 11])
def test_the_weighted_kappa_is_scikit_learns(levels):
    chance = np.random.default_rng(0)
    first, weights = chance.integers(levels, size=200), chance.uniform(1, 30, 200)
    second = np.where(chance.random(200) < 0.7, first, chance.integers(levels, size=200))
    for places, kind in (None, None), (np.arange(levels, dtype=float), "quadratic"):
        expected = cohen_kappa_score(first, second, weights=kind, sample_weight=weights)
        assert cohen(first, second, places, weights).estimate == pytest.approx(expected)


def test_a_judge_that_misses_most_failures_is_not_flattered_and_the_intervals_cover():
    chance, found = np.random.default_rng(0), []
    real = (chance.random(20_000) > 0.1).astype(int)
    said = (chance.random(20_000) > np.where(real, 0.005, 0.3)).astype(int)
    kappa, sizes = cohen(real, said).estimate, np.bincount(said)
    counts = shares(sizes.tolist(), 100)
    chances, bands = np.repeat(counts / sizes, counts), [np.flatnonzero(said == n) for n in (0, 1)]
    for _ in range(300):
        at = np.concatenate([chance.choice(bands[n], counts[n], replace=False) for n in (0, 1)])
        own = cohen(real[at], said[at], None, 1 / chances)
        rate = corrected_rate(said[at], real[at].astype(float), chances, sizes)
        covered = own.low <= kappa <= own.high, rate.low <= real.mean() <= rate.high
        found.append((own.estimate, cohen(real[at], said[at]).estimate, *covered))
    weighted, plain, *coverage = np.mean(found, axis=0)
    assert weighted == pytest.approx(kappa, abs=0.05)
    assert plain > kappa + 0.25
    assert min(coverage) > 0.92


def test_a_sample_too_small_to_have_met_the_missed_failures_validates_nothing():
    caught, passed = rows(14, "fail", "fail", weight=2), rows(86, "pass", "pass", weight=12)
    found = standing(RUBRIC, caught + passed)
    assert (found.status, found.kappa.estimate) == ("tentative", 1)
    assert standing(RUBRIC, (caught + passed) * 5).status == "validated"


def test_the_open_calls_can_sink_a_changed_judge_and_cannot_raise_it():
    right, wrong = (("pass", "pass"), ("fail", "fail")), (("pass", "fail"), ("fail", "pass"))

    def status(held, open_):
        fair = [row for each in held for row in rows(20, *each)]
        tuned = [row for each in open_ for row in rows(200, *each, is_fair=False)]
        return standing(RUBRIC, fair + tuned).status

    assert status(right, right) == "tentative"
    assert status(wrong, right) == status(right, wrong) == "unfit"
    assert status((), right) == "unmeasured"


def test_a_round_that_nobody_has_begun_moves_no_figure(cli):
    with clinic(120):
        label(start(size=60)[0], lambda text: "fail" if "bill" in text else truth(text))
        before = cli("agreement", "--json").rows
        start(size=60)
        assert cli("agreement", "--json").rows == before


def test_kinds_of_caller_and_languages_stand_apart():
    said = f"A: Hola. {RUDE} / C: Adios."
    others = script(said, id="es", language="es"), script(said, id="re", origin="replay")
    with clinic(40, *others):
        label(start()[0], as_judged)
        found = {(e.kind, e.language): e.standing.status for e in calibration("polite").parts}
        assert found == {
            ("production", "en"): "tentative",
            ("production", "es"): "unmeasured",
            ("replay", "en"): "unmeasured",
        }
        assert earwitness.show("es").scores["polite"].agreement == "agreement not yet measured"


def test_held_back_calls_are_never_named_and_the_rest_are_classed(cli):
    with clinic(40), Project() as project, served() as url:
        drawn = items(label(start()[0], contrary))
        held, open_ = ([e.call_id for e in drawn if e.held_back == is_] for is_ in (True, False))
        classify("polite", open_[0], "rubric_gap", "lead", project=project)
        with pytest.raises(InputError, match="not among"):
            classify("polite", held[0], "rubric_gap", "lead", project=project)
        found = cli("agreement", "--json")
        assert found.rows[0]["causes"] == {"rubric_gap": 1}
        assert {each["call_id"] for each in found.rows[0]["disagreements"]} == set(open_)
        page = httpx2.get(f"{url}/judges/polite").text
        shown = found.output + page + cli("agreement", "--judge", "polite").output
        names = [each.source_id for each in project.store.labels.about(held).values()]
        assert not [each for each in held if each in shown]
        assert not [e for e in names if any(e + end in shown for end in ' "<')]


def test_a_changed_judge_is_tested_at_once_and_has_no_rate_until_all_is_scored(cli):
    sly = [script(f"A: {SLY} / C: Bye.", id=f"sly-{n}", language="en") for n in range(10)]
    with clinic(70, *sly) as judge:
        label(start(size=50)[0], as_judged)
        [before] = cli("agreement", "--json").rows
        assert before["parts"][0]["standing"]["status"] == "tentative"
        assert before["rates"]["production"]["raw"]["n"] == 80
        settle(judge.url, "Be lenient.")
        stale = calibration("polite")
        assert (stale.untested, stale.parts[0].standing.status) == (50, "unmeasured")
        [after] = cli("agreement", "--json").rows
        assert (after["untested"], after["parts"][0]["standing"]["status"]) == (0, "unfit")
        assert after["rates"] == {}
        assert earwitness.summarise()[0].summaries["polite"].estimates == {}
        with served() as url:
            assert "polite" not in httpx2.get(f"{url}/api/scores").text
        settle(judge.url, judges={"models": [{"model": "k", "base_url": judge.url}]})
        earwitness.score(earwitness.Selection(ids=()))
        assert calibration("polite").untested == 0
        with served() as url:
            settle(judge.url, "No sarcasm.")
            httpx2.get(f"{url}/judges")
            while "being tested" in httpx2.get(f"{url}/judges/polite").text:
                time.sleep(0.1)
        found = calibration("polite")
        assert (found.untested, found.versions_tried) == (0, 4)


def test_a_tentative_judge_gates_and_says_so_and_an_unfit_one_decides_nothing(cli):
    with clinic(40), model(lambda _: "certainly") as agent, served() as url:
        [round_] = start()
        label(round_, as_judged)
        words = "tentative: kappa 1.000 with people on 40 calls"
        cli("report", "-o", "report.html")
        id_ = items(round_)[0].call_id
        for shown in (
            cli("show", id_).output,
            Path("report.html").read_text(),
            httpx2.get(f"{url}/api/calls/{id_}").text,
            str(earwitness.compare(metric="polite", **ARMS).notes),
        ):
            assert words in " ".join(shown.split())
        numbered(3, expect={"passes": "polite"})
        run = earwitness.replay("cases", **agent.arm())
        assert run.verdict == "pass"
        assert "polite rests on a judge: agreement not yet measured." in run.notes

        label(round_, contrary)
        assert earwitness.show_run(run.id).verdict == "invalid"
        with pytest.raises(InputError, match="unfit"):
            earwitness.replay("cases", **agent.arm())
        numbered(3)
        arms = {"old": agent.arm(), "new": agent.arm("n")}
        for role in "metric", "gates", "counters":
            with pytest.raises(InputError, match="unfit"):
                earwitness.compare(**{"metric": "human_request", role: "polite"}, **ARMS)
            asked = {"metric": "passed", role: "polite"}
            with pytest.raises(InputError, match="unfit"):
                earwitness.run(Plan(suite="cases", arms=arms, baseline="old", **asked))


def test_naturalness_falls_with_the_judge_that_it_reads():
    with clinic(40):
        path = Path("earwitness.yaml")
        settings = json.loads(path.read_text())
        rule = {"criteria": {"rule": "Be polite."}, "scale": "verdict"}
        settings["scorers"] |= {"polite": "off", "quality": rule}
        path.write_text(json.dumps(settings).replace('"polite": "off", ', ""))
        earwitness.score()
        label(start("quality")[0], contrary)
        with Project() as project, pytest.raises(InputError, match=r"naturalness .* unfit"):
            project.standings.notes(["naturalness"], [("production", "en")])
