"""Plans, and the ways in which a run can mislead."""

import json
import random
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from dialogues import script, stored
from suites import model, number_of, numbered, verdict, write_case

import earwitness
from earwitness import InputError, Plan, Project, Selection
from earwitness.net import retry


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(retry, "MAX_WAIT_S", 0)


def passing(**counts):
    """Each arm passes its first so many cases."""
    return model(lambda r: "Certainly." if number_of(r) < counts[r["model"]] else "No.")


def plan_of(server, *names, **more):
    arms = {name: server.arm(name) for name in names or ("old", "new")}
    return {"suite": "cases", "arms": arms, "baseline": "old", "metric": "passed"} | more


def ran(server, *names, aa=False, project=None, **more):
    return earwitness.run(Plan(**plan_of(server, *names, **more)), aa=aa, project=project)


def test_a_verdict_is_that_of_compare():
    numbered(40)
    with passing(old=20, new=32) as server:
        result = ran(server, repeats=2)
    rows = [
        {"case": case, "arm": arm, "passed": case < count}
        for arm, count in {"old": 20, "new": 32}.items()
        for case in [*range(40)] * 2
    ]
    expected = earwitness.compare(rows, metric="passed", baseline="old", candidate="new")
    assert (result.verdict, result.trials) == ("pass", 160)
    assert result.comparison.difference.low == pytest.approx(expected.difference.low)


def test_arms_are_interleaved_by_the_seed():
    numbered(20)
    orders = []
    for seed in (1, 1, 2):
        with passing(old=0, new=0) as server:
            ran(server, seed=seed, concurrency=1)
        orders.append([(number_of(each), each["model"]) for each in server.asked()])
    assert orders[0] == orders[1] != orders[2]
    assert [case for case, _ in orders[0][::2]] == [case for case, _ in orders[0][1::2]]
    assert {arm for _, arm in orders[0][::2]} == {"old", "new"}


def test_the_hash_follows_content_alone():
    numbered(3)
    Path("p.txt").write_text("Be brief.")
    arms = {name: {"base_url": "http://127.0.0.1:1", "model": name} for name in "ab"}
    arms["a"]["prompt"] = "p.txt"

    def hashed(**more):
        return earwitness.dry_run(Plan(**{"suite": "cases", "arms": arms} | more)).plan_hash

    first = hashed()
    assert hashed(arms=dict(reversed(arms.items())), concurrency=9, suite="./cases/") == first
    others = [hashed(repeats=2), hashed(seed=1)]
    Path("p.txt").write_text("Be long.")
    others.append(hashed())
    write_case("case-0", "Something else")
    assert len({first, *others, hashed()}) == 5


def test_a_silent_agent_fails_and_is_not_tried_again():
    numbered(20)
    with model(lambda request: "Certainly." * (request["model"] == "old")) as server:
        result = ran(server)
    assert (result.verdict, len(server.requests)) == ("fail", 40)
    assert result.comparison.arms["new"].estimate == 0


def test_no_winner_among_arms_that_never_connected():
    numbered(20)
    with model(lambda r: 503 if r["model"] == "old" or number_of(r) else "Certainly.") as server:
        result = ran(server)
    assert result.verdict == "invalid" and "503" in result.reason


def test_the_best_of_three_on_eight_calls_is_no_discovery():
    numbered(8)
    with passing(old=1, a=7, b=1, c=1) as server:
        alone, among = ran(server, "old", "a"), ran(server, "old", "a", "b", "c")
        confessed = ran(server, "old", "a", tried=3)
    assert alone.verdict == "pass" and among.verdict == confessed.verdict == "inconclusive"


def test_correctness_comes_before_style():
    numbered(30)
    with model(lambda r: "No." if r["model"] == "new" else "Certainly, at some length.") as server:
        result = ran(server, metric="words:lower")
    assert result.verdict == "fail" and "passed" in result.reason


def test_a_threshold_under_the_noise_is_refused_until_that_expires():
    numbered(40, rule="Is polite")
    chance = random.Random(3)
    with (
        model(lambda _: chance.choice(["Certainly.", "No."])) as server,
        model(lambda _: verdict("pass")) as judge,
    ):
        first, second = (Project(judges={"models": [judge.arm(name)]}) for name in "ab")
        twins = ran(server, aa=True, concurrency=1, project=first)
        assert {each["model"] for each in server.asked()} == {"old"}
        noise = twins.noise["passed"].safe_threshold
        assert twins.verdict == "pass" and 0.1 < noise < 0.4
        with pytest.raises(InputError, match=rf"below the noise.* up to {noise * 100:.1f}"):
            ran(server, threshold="5%", project=first)
        plan = Plan(**plan_of(server, threshold=0.5))
        assert earwitness.dry_run(plan, project=first).noise_measured
        assert "has expired" in ran(server, threshold="5%", project=second).notes[0]


def test_a_gain_under_the_threshold_does_not_pass():
    numbered(60)
    with passing(old=30, new=42) as server:
        verdicts = [ran(server, threshold=each).verdict for each in (0.1, 0.25, 0.6)]
    assert verdicts == ["pass", "inconclusive", "fail"]
    with passing(old=0, a=20, b=60) as server:
        assert "pass: b; fail: a" in ran(server, "old", "a", "b", threshold=0.8).reason


def test_a_clear_result_stops_at_a_planned_look():
    numbered(100)
    with passing(old=0, new=100) as server:
        result = ran(server, looks=5)
    assert (result.verdict, len(server.requests)) == ("pass", 40)
    assert earwitness.show_run().verdict == "pass"


def test_conditions_replace_variables():
    numbered(2, variables={"tone": "plain"})
    Path("p.txt").write_text("{{tone}}")
    conditions = {"as is": {}, "warm": {"variables": {"tone": "warm"}}}
    with model(lambda r: "No" if r["messages"][0]["content"] == "warm" else "Certainly") as server:
        arms = {"a": server.arm(prompt="p.txt")}
        result = earwitness.run(Plan(suite="cases", arms=arms, conditions=conditions))
    assert [(each.passes, each.tries, each.reason[:5]) for each in result.cases] == [
        (1, 2, "warm:")
    ] * 2


def test_a_dry_run_asks_nobody_and_names_confounds(cli):
    numbered(50)
    with passing() as server:
        plan = plan_of(server, repeats=2)
        plan["arms"]["new"]["options"] = {"temperature": 1}
        for arm in plan["arms"].values():
            arm |= {"input_price": 2, "output_price": 2}
        Path("plan.yaml").write_text(json.dumps(plan))
        [found] = cli("run", "plan.yaml", "--dry-run", "--json").rows
        assert "It finds a change of" in cli("run", "plan.yaml", "--dry-run").stdout
    assert found["trials"] == 200 and found["cost"] == pytest.approx(found["tokens"] * 2e-6)
    smallest = found["smallest_change"]
    needed = [
        earwitness.power(rate=0.5, change=c, discordant=max(0.2, c)).recommended
        for c in (smallest, smallest - 0.01)
    ]
    assert needed[0] <= 50 < needed[1]
    assert "2 things: model, temperature" in found["notes"][0]
    assert server.requests == [] and earwitness.runs() == []


@pytest.mark.sqlite
def test_a_killed_run_has_no_verdict_and_resumes_with_each_trial_once(cli):
    numbered(22)
    reached, free = threading.Event(), threading.Event()

    def respond(_):
        if len(server.requests) > 20 and not free.is_set():
            reached.set()
            free.wait(30)
        return "Certainly."

    with model(respond) as server:
        Path("plan.yaml").write_text(json.dumps(plan_of(server, margin=0.3, concurrency=2)))
        with subprocess.Popen([sys.executable, "-m", "earwitness", "run", "plan.yaml"]) as process:
            assert reached.wait(60)
            process.kill()
        free.set()
        killed = earwitness.show_run()
        done = sum(arm.answered for arm in killed.arms.values())
        assert killed.verdict == "invalid" and 0 < done <= 20
        assert f"only {done} of its 44 trials" in killed.reason and "of 22 cases" in killed.reason
        server.requests.clear()
        [resumed] = cli("run", "plan.yaml", "--resume", "--json").rows
    assert resumed["id"] == killed.id and len(server.requests) == 44 - done
    attempts = Project().store.runs.get(killed.id).attempts
    assert Counter(each.trial for each in attempts) == Counter(range(44))
    assert "no unfinished run" in cli("run", "plan.yaml", "--resume", code=2).output


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE run_log SET body = replace(body, 'false', 'true')",
        "DELETE FROM run_log WHERE position = (SELECT max(position) FROM run_log)",
    ],
)
@pytest.mark.sqlite
def test_an_altered_log_is_invalid(edit):
    numbered(10)
    with passing(old=10, new=0) as server:
        assert ran(server).verdict == "fail"
    with closing(sqlite3.connect(".earwitness/earwitness.db")) as database, database:
        database.execute(edit)
    assert "has been altered" in earwitness.show_run().reason


def test_a_model_that_changes_in_mid_run_is_invalid():
    numbered(10)
    with model(lambda r: {"content": "Certainly.", "model": f"v{number_of(r) // 5}"}) as server:
        result = ran(server)
    assert result.verdict == "invalid" and "several models: v0, v1" in result.reason


def test_a_rejected_run_is_kept_and_can_be_scored_again(cli):
    numbered(2, rule="Is polite")
    with model(lambda r: verdict(r["model"])) as judge:
        harsh, mild = (Project(judges={"models": [judge.arm(name)]}) for name in ("fail", "pass"))
        with model(lambda _: "Certainly.") as server:
            first = earwitness.replay("cases", project=harsh, **server.arm())
        assert [each["verdict"] for each in cli("runs", "--json").rows] == ["fail"]
        again = earwitness.rescore(first.id, project=mild)
    assert again.verdict == "pass" and "Its verdict was once fail." in again.notes


def test_erasing_a_call_takes_its_turns_from_runs(project):
    stored(script("A: Hello. / C: My quokka is ill. / A: Oh dear.", id="pet"), project=project)
    path = earwitness.freeze("pet", 3, "cases", expect={"says": "vet"}, project=project).path
    with model(lambda _: "Poor quokka.") as server:
        earwitness.replay("cases", project=project, **server.arm())
    id_ = earwitness.show("pet", project=project).call.id
    assert path.name in str(earwitness.erase(Selection(ids=[id_]), project=project).copies)
    assert "went in an erasure" in earwitness.show_run(project=project).reason
    assert not any(b"quokka" in each.read_bytes() for each in Path(".earwitness").glob("*.db*"))


@pytest.mark.parametrize("how", ["erase", "redact", "runs erase"])
def test_a_case_from_another_store_can_be_erased(project, cli, how):
    source = {"call": "c0", "source_id": "pet", "turn": 3, "redacted": False}
    write_case("c", "My number is 4155550188.", source=source)
    with model(lambda request: request["messages"][0]["content"]) as server:
        earwitness.replay("cases", project=project, **server.arm())
    if how == "runs erase":
        cli("runs", "erase", "c")
    else:
        stored(script("C: Hello.", id="pet"), project=project)
        getattr(earwitness, how)(Selection(source="file"), project=project)
    assert not any(b"4155550188" in each.read_bytes() for each in Path(".earwitness").glob("*.db*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"baseline": "none"}, "the baseline must be one of"),
        ({"metric": None, "margin": 0.1}, "margin goes with a metric"),
        ({"metric": "words:lower", "threshold": "95%"}, "words is no rate"),
        ({"only": ["case-1", "case-9"]}, "no case that matches case-9"),
        ({"margin": 5}, "fraction under 1"),
        ({"metric": "sparkle"}, "no scorer 'sparkle'"),
        ({"arms": ["old", "new"]}, "there is no agent"),
        ({"arms": {"old": {"base_url": "http://x"}, "new": "a:b"}}, "arms.old: "),
        ({"repeat": 3}, "repeat"),
        ({"suite": "elsewhere"}, "no such folder"),
    ],
)
def test_a_bad_plan_is_refused_before_any_request(cli, change, message):
    numbered(2)
    with passing() as server:
        Path("plan.yaml").write_text(json.dumps(plan_of(server) | change))
        assert message in " ".join(cli("run", "plan.yaml", code=2).output.split())
    assert server.requests == []
