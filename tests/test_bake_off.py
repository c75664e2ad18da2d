import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from bakeoffs import EVALUATOR, VENDORS, held_out, place, plan, write
from clinic import RUDE, SLY, judge, settle
from dialogues import script
from labelling import RATERS, items
from suites import model, numbered

import earwitness
from earwitness import InputError, Project, Selection
from earwitness.config.yaml_files import load_mapping
from earwitness.demos.vendor_calls import buyers_calls
from earwitness.redaction import sayable
from earwitness.workflows import rounds
from earwitness.workflows.blind import blind


def labelled(scorer, answer, raters=RATERS, size=100):
    """`answer` takes the call and the scorer's own answer."""
    with Project() as project:
        theirs = Selection(tags=("theirs",))
        [round_] = rounds.start_round(scorer, raters, selection=theirs, size=size, project=project)
        given = []
        for item in items(round_):
            shown = earwitness.show(item.call_id, project=project)
            said = answer(shown.call, round_.rubric.level(shown.scores[scorer]))
            given.append((item, round_.rubric.score(dict.fromkeys(round_.rubric.criteria, said))))
        for name in raters:
            rounds.put_labels(round_, name, given, project)
    return round_


def agreeing(_, level):
    return level


# Splitting


def test_a_split_is_seeded_stratified_and_keeps_each_caller_on_one_side():
    write("ours.json", buyers_calls(200))
    earwitness.import_calls("ours.json")
    first, again, other = (earwitness.split(n, seed=s) for n, s in [("a", 1), ("b", 1), ("c", 2)])
    ids = [{each.id for each in found.manifest.held_out} for found in (first, again, other)]
    assert ids[0] == ids[1] != ids[2] and len(ids[0]) == 100
    sides = first.manifest.development, first.manifest.held_out
    assert not set.intersection(*({each.caller for each in side} for side in sides))
    assert len(first.strata) == 4 and all(abs(a - b) <= 2 for a, b in first.strata.values())


def test_a_refresh_retires_the_held_out_set_and_draws_from_new_callers():
    old = held_out(10)
    plan()
    earwitness.register("plan.yaml")
    write("more.json", buyers_calls(44)[20:])
    earwitness.import_calls("more.json")
    new = earwitness.split("split", refresh=True).manifest
    assert old.keys() <= {each.id for each in new.development}
    assert len(new.held_out) == 12 and all(int(each.id[-3:]) > 20 for each in new.held_out)
    with pytest.raises(InputError, match="since it was registered"):
        earwitness.run("plan.yaml")


def test_a_recorded_turn_with_a_pause_in_it_is_one_line():
    said = [("caller", "I would like"), ("caller", "a table"), ("agent", "Yes"), ("caller", "Bye")]
    utterances = [
        {"speaker": who, "text": text, "start_ms": 1500 * at, "end_ms": 1500 * at + 700}
        for at, (who, text) in enumerate(said)
    ]
    Path("in").mkdir()
    for name in "ab":
        sound = np.zeros((48_000, 2))
        for at, (who, _) in enumerate(said):
            tone = np.sin(np.arange(5600) * ord(name) / 400) * np.hanning(5600) / 2
            sound[12_000 * at :][:5600, int(who == "agent")] = tone
        soundfile.write(f"in/{name}.wav", sound, 8000)
        write(f"in/{name}.json", {"caller_channel": "left", "utterances": utterances})
    write("earwitness.yaml", {"transcriber": "off"})
    earwitness.import_calls("in")
    earwitness.score()
    earwitness.split("split", recorded=True, redact=False)
    [path] = Path("split/held-out").glob("*.yaml")
    assert [e["say"] for e in load_mapping(path)["script"]] == ["I would like a table", "Bye"]


def test_twins_across_the_sets_and_names_in_key_terms_are_found():
    Path("cases").mkdir()
    for at, name in enumerate(["Niamh Geraghty", "Oisin Fogarty"] * 2):
        opening = "Hello there, I would like to book a table for Friday evening" + "!" * at
        write(
            f"cases/{at}.yaml",
            {"opening": opening, "facts": {"name": name}, "expected": {"name": name}},
        )
    found = [earwitness.split(f"s{seed}", "cases", seed=seed).manifest for seed in range(8)]
    for each in found:
        is_apart = len({int(case.id) % 2 for case in each.held_out}) == 1
        assert len(each.duplicates) == 2 * (not is_apart)
    seed = next(at for at, each in enumerate(found) if not each.duplicates)
    terms = {"manifest": f"s{seed}/manifest.json"}
    plan(terms, {"key_terms": ["Geraghty", "Fogarty"]}, suite=f"s{seed}/held-out")
    assert [len(each) for each in earwitness.register("plan.yaml").leaks.values()] == [1, 1]


# Registering


def test_a_change_takes_an_amendment_and_the_outcome_cannot_be_switched():
    cases = held_out(12)
    plan()
    with pytest.raises(InputError, match="earwitness register"):
        earwitness.run("plan.yaml")
    first = earwitness.register("plan.yaml")
    assert earwitness.register("plan.yaml").plan_hash == first.plan_hash
    plan(metric="caller_stayed")
    with pytest.raises(InputError, match="cannot be switched"):
        earwitness.register("plan.yaml", amend="It looks better")
    plan(vendor={"tried": 5})
    for step in earwitness.run, earwitness.register:
        with pytest.raises(InputError, match="--amend"):
            step("plan.yaml")
    assert earwitness.register("plan.yaml", amend="Recounted").document.amends == first.plan_hash
    place(cases)
    assert any("Amendment 1" in e and "Recounted" in e for e in earwitness.run("plan.yaml").notes)
    plan(vendor={"tried": 5}, gates=["task_correct>=50%"])
    with pytest.raises(InputError, match="once a run has begun"):
        earwitness.register("plan.yaml", amend="It is close")
    earwitness.unblind()
    assert earwitness.audit("last", "audit.html", plan_hash=first.plan_hash).verified["intact"]
    assert "Recounted" in Path("audit.html").read_text()


def test_a_version_that_is_not_the_pinned_one_voids_the_run():
    cases = held_out(12)
    plan()
    earwitness.register("plan.yaml")
    ids = list(cases)
    place({each: cases[each] for each in ids[:6]})
    place({each: cases[each] for each in ids[6:]}, agent_version="build-8")
    assert earwitness.run("plan.yaml").verdict == "invalid"
    assert "build-8" in earwitness.unblind().reason


def test_no_vendor_is_named_to_judges_raters_or_the_evaluator_until_unblinding(cli):
    names = re.compile("|".join(VENDORS), re.IGNORECASE)
    with model(judge) as server:
        settle(server.url)
        cases = held_out(12)
        plan(vendor={"versions": {"prompt": "p3"}}, scorers=["polite"])
        earwitness.register("plan.yaml")
        place(cases, tone=lambda *_: "I am build 7.")
        shown = cli("run", "plan.yaml", "-o", "run.html", "--json").output
        assert len(server.requests) >= 12 and not names.search(str(server.requests))
        assert not names.search(shown + Path("run.html").read_text())
        with Project() as project:
            one = Selection(agent=VENDORS[0])
            [round_] = rounds.start_round("polite", RATERS, selection=one, project=project)
            rated = str(blind(items(round_)[0], round_, project))
            assert not names.search(rated) and "I am [hidden]" in rated
        assert "unblind" in cli("bundle", code=2).output
        assert VENDORS[0] in cli("runs", "unblind").output


# Auditing


def evaluated(lacking=None):
    cases = held_out(50)
    terms = {"held-out": {"manifest": None}, "blind": {"blind": False}}.get(lacking, {})
    plan(terms, {"versions": {}} if lacking == "pinned" else {})
    if lacking == "harness":
        Path("own_scorers.py").write_text(
            "import earwitness\n@earwitness.scorer(needs=())\n"
            "def own(call): return earwitness.Score.of(True, '')"
        )
        write(
            "earwitness.yaml",
            {"transcriber": "off", "scorers": {"own": {"use": "own_scorers:own"}}},
        )
        plan(scorers=["own"])
    plan_hash = earwitness.register("plan.yaml").plan_hash
    place(cases, **{"started_at": "2020-01-01T00:00:00Z"} if lacking == "plan" else {})
    earwitness.run("plan.yaml")
    if lacking != "labels":
        labelled("task_correct", agreeing)
    earwitness.unblind()
    earwitness.bundle()
    return earwitness.audit("evidence.zip", "audit.html", plan_hash=plan_hash)


def test_complete_evidence_scores_twelve():
    found = evaluated()
    assert (found.score, found.independent, found.verdict) == (12, True, "pass")
    assert len(found.checklist) == 16
    assert {each.basis for each in found.checklist} == {"proved", "declared"}


@pytest.mark.full
@pytest.mark.parametrize(
    ("at", "control"), list(enumerate(["plan", "held-out", "blind", "labels", "harness", "pinned"]))
)
def test_each_control_that_is_removed_lowers_its_own_test(at, control):
    found = evaluated(control)
    assert [each.score < 2 for each in found.tests] == [n == at for n in range(6)]
    assert not found.independent and not found.checklist[at].answer


def test_another_use_of_the_held_out_set_is_logged_and_a_stake_is_not_independence():
    cases = held_out(12)
    place(cases)
    plan(registration=None)
    earwitness.run("plan.yaml")
    plan({"evaluator": EVALUATOR | {"built_or_tuned": True}})
    earwitness.register("plan.yaml")
    earwitness.run("plan.yaml")
    earwitness.unblind()
    found = earwitness.audit()
    assert "used 1 time outside this plan" in found.tests[1].why and "a stake" in found.conclusion


@pytest.mark.full
def test_the_articles_400_scenarios():
    cases = held_out(400)
    plan(baseline=VENDORS[1])
    plan_hash = earwitness.register("plan.yaml").plan_hash
    # Both pass 300, the first alone 40, and the second alone 18.
    place(cases, lambda name, at: at < 340 if name == VENDORS[0] else at < 300 or 340 <= at < 358)
    earwitness.run("plan.yaml")
    found = earwitness.unblind().comparison
    assert [found.arms[name].estimate for name in VENDORS] == pytest.approx([0.85, 0.795])
    assert round(found.p_value, 4) == 0.0054
    checked = earwitness.verify(earwitness.bundle().path, plan_hash=plan_hash)
    assert (checked.problems, checked.calls, checked.verdict) == ([], 800, "pass")


@pytest.mark.full
@pytest.mark.parametrize(
    ("missed", "kappa", "verdict"), [(6, "0.76", "invalid"), (0, "1.00", "pass")]
)
def test_only_a_validated_judge_makes_an_award(missed, kappa, verdict):
    """Of 100 calls the judge fails 50, and people turn so many over on each side."""

    def people(call, level):
        is_turned = list(cases).index(call.fields["case"]) < missed
        return {"pass": "fail", "fail": "pass"}[level] if is_turned else level

    with model(judge) as server:
        settle(server.url)
        cases = held_out(50)
        plan(metric="polite")
        earwitness.register("plan.yaml")
        place(cases, lambda *_: True, tone=lambda name, _: RUDE if name == VENDORS[1] else SLY)
        assert earwitness.run("plan.yaml").verdict != "pass"
        labelled("polite", people)
        result = earwitness.unblind()
        found = earwitness.audit()
    assert result.verdict == found.verdict == verdict and f"kappa {kappa}" in found.tests[3].why
    assert ("no award" in result.reason) == bool(missed)


def test_a_later_audit_takes_later_calls_and_is_set_against_the_first():
    cases = held_out(30)
    plan()
    earwitness.register("plan.yaml")
    for is_right in (lambda name, _: name == VENDORS[0]), (lambda _, at: at % 3 == 0):
        place(cases, is_right)
        earwitness.run("plan.yaml")
        result = earwitness.unblind()
    assert any("baseline run" in each and "worse" in each for each in result.notes)
    history = earwitness.audit("last", "audit.html").history
    assert [each["arms"][VENDORS[0]]["estimate"] for each in history] == pytest.approx([1, 1 / 3])


def closed(cases, *how, **more):
    place(cases, *how, **more)
    earwitness.run("plan.yaml")
    earwitness.unblind()
    return earwitness.audit()


def test_running_again_until_it_passes_is_not_independent_unless_a_version_is_new():
    cases = held_out(12)
    plan()
    earwitness.register("plan.yaml")
    place(cases, lambda *_: False)
    assert closed(cases).tests[0].score == 2
    with pytest.raises(InputError, match="no new call"):  # the spare ones are stale
        earwitness.run("plan.yaml")
    found = closed(cases)
    assert found.tests[0].score == 1 and "best of several" in found.tests[0].why
    plan(vendor={"versions": {"agent": "build-7", "prompt": "second"}})
    earwitness.register("plan.yaml", amend="New prompts")
    assert closed(cases).tests[0][1:] == (
        2,
        "It was hashed before its first call, with 1 amendment. This is run 3 of it.",
    )


def test_splitting_again_under_a_new_title_clears_no_record():
    cases = held_out(12)
    plan()
    earwitness.register("plan.yaml")
    closed(cases)
    earwitness.split("again")
    plan({"title": "Afresh", "manifest": "again/manifest.json"}, suite="again/held-out")
    earwitness.register("plan.yaml")
    assert "used 1 time outside this plan" in closed(cases).tests[1].why


def test_an_arms_calls_cannot_be_picked_by_how_they_went():
    cases = held_out(12)
    for picking in "score=task_correct=pass", "ended_by=caller", "since=1h":
        plan(arms={name: {"imported": f"agent={name},{picking}"} for name in VENDORS})
        with pytest.raises(InputError, match="went badly"):
            earwitness.register("plan.yaml")
    plan(arms={name: {"imported": f"agent={name},tag=good"} for name in VENDORS})
    earwitness.register("plan.yaml")
    place(cases, lambda *_: False)
    assert "24 imported calls of its cases" in closed(cases, tags=["good"]).tests[0].why


def test_key_terms_are_not_shared_and_a_claim_on_passed_is_measured():
    cases = held_out(12)
    plan(vendor={"key_terms": ["Zanzibar"], "claims": {"passed": "95%"}})
    assert "Zanzibar" not in earwitness.register("plan.yaml").path.read_text()
    assert closed(cases).facts.summaries[VENDORS[0]]["passed"].counts["ok"] == 12


def test_a_plan_whose_metric_has_nothing_to_check_is_not_registered():
    Path("cases").mkdir()
    write("cases/a.yaml", {"opening": "Hello"})
    plan({"manifest": None}, suite="cases")
    with pytest.raises(InputError, match="no case has `expected`"):
        earwitness.register("plan.yaml")


def test_a_clip_cannot_be_swapped_once_it_is_registered():
    Path("cases").mkdir()
    write("cases/a.yaml", {"script": [{"play": "a.wav"}], "expected": {"patient_number": "123"}})
    soundfile.write("cases/a.wav", [0.1] * 8000, 8000)
    plan({"manifest": None}, suite="cases")
    earwitness.register("plan.yaml")
    soundfile.write("cases/a.wav", [0.2] * 8000, 8000)
    with pytest.raises(InputError, match="clips"):
        earwitness.run("plan.yaml")


def test_a_bundle_holds_the_clips_that_its_cases_play():
    Path("cases").mkdir()
    write("cases/a.yaml", {"script": [{"play": "a.wav"}], "expected": {"patient_number": "123"}})
    soundfile.write("cases/a.wav", [0.1] * 8000, 8000)
    plan({"manifest": None}, suite="cases")
    earwitness.register("plan.yaml")
    assert closed({"a": "123"}).tests[4].score == 2
    Path("cases/a.wav").unlink()
    assert "lacks 1 clip" in earwitness.audit().tests[4].why


def test_the_docs_plan_registers():
    held_out(10)
    page = Path(__file__).parent.parent / "docs/bake-off.md"
    Path("plan.yaml").write_text(re.search(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)[1])
    shared = json.loads(earwitness.register("plan.yaml").path.read_text())["content"]
    assert shared["sample_size"] == {"cases": 10, "trials": 20}


def test_a_replayed_suite_can_be_bundled_with_no_registration():
    numbered(3)
    with model(lambda _: "certainly") as agent:
        arms = {"only": {"base_url": agent.url, "model": "m"}}
        result = earwitness.run(earwitness.Plan(suite="cases", arms=arms))
    found = earwitness.verify(earwitness.bundle().path)
    assert (found.problems, found.verdict, found.signer_verified) == ([], result.verdict, False)


def test_a_split_has_names_that_can_be_said_and_no_call_that_acted_a_case():
    cases = held_out(6)
    place(cases)
    said = "A: Who is it? / C: My name is Xiomara Okonkwo, O-K-O-N-K-W-O, and I need Lipitor."
    expected = {"name": "Xiomara Okonkwo", "medication_name": "Lipitor"}
    write("named.json", script(said, id="named", expected=expected))
    earwitness.import_calls("named.json")
    again = earwitness.split("again")
    assert len(again.skipped) == 12 and "acts out a case" in again.skipped[0]
    [path] = Path("again").glob("*/named.yaml")
    given, family = load_mapping(path)["facts"]["name"].split()
    assert given in sayable._GIVEN and family in sayable._FAMILY
    assert "-".join(family.upper()) in load_mapping(path)["opening"]
    assert load_mapping(path)["facts"]["medication_name"] == "Lipitor"
