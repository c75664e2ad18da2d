"""What raises an alert, what does not, and where it goes."""

from pathlib import Path

import numpy as np
import pytest
from platform_servers import serving
from scipy import optimize
from serving import work
from stage import talk, write_json

import earwitness
from earwitness import Project
from earwitness.core.task import New
from earwitness.stats import watching as method
from earwitness.store import schema
from earwitness.store.database import now_ms
from earwitness.workflows.service import changes

SCORERS = """
import pathlib, earwitness
from earwitness import Score

@earwitness.scorer(needs={"fields"})
def good(call):
    if call.fields["good"] == "later":
        return Score.pending("", due="2099-01-01T00:00:00Z")
    is_good = {"yes": True, "no": False}[call.fields["good"]]
    return Score.of(is_good != pathlib.Path("flip").exists(), "said by the caller")

def respond(moment):
    return "Hello."
"""
HOUR, DAY = 3_600_000, 86_400_000


@pytest.fixture
def receiver(monkeypatch):
    Path("watched.py").write_text(SCORERS)
    off = dict.fromkeys(Project().scorers, "off") | {"good": {"use": "watched:good"}}
    alerts = {"webhook_env": "HOOK_URL", "slack_env": "SLACK_URL", "link": "https://dash.example"}
    with serving(lambda *_: (server.status, b"ok")) as server:
        server.status, server.count = 200, 0
        server.settings = lambda **more: write_json(
            "earwitness.yaml", {"transcriber": "off", "scorers": off, "alerts": alerts} | more
        )
        server.settings()
        monkeypatch.setenv("HOOK_URL", f"{server.url}/hook")
        monkeypatch.setenv("SLACK_URL", f"{server.url}/T0/s3cret")
        yield server


def arrive(receiver, answers, **more):
    calls = [
        talk("Hi.", id=f"n{receiver.count + n}", good=each, **more)
        for n, each in enumerate(answers)
    ]
    receiver.count += len(calls)
    earwitness.import_calls(write_json("calls.json", calls))
    earwitness.score()


def looked(receiver, kind="watch", subject="calls"):
    """What the webhook is newly sent."""
    before = len(receiver.requests)
    with Project() as project:
        project.store.tasks.add([New(kind, subject, subject)])
    work(["watch", "chore", "alert"])
    return [body for path, body, _ in receiver.requests[before:] if path == "/hook"]


def passing(share, count, seed=0):
    return np.where(np.random.default_rng(seed).random(count) < share, "yes", "no").tolist()


def test_the_ratio_is_the_one_that_an_optimiser_finds(monkeypatch):
    monkeypatch.setattr(method, "_RISES", {2.25: 1.0})
    monkeypatch.setattr(method, "_limit", lambda *_: 0.0)
    failed = np.array(passing(0.9, 500) + passing(0.7, 90)) == "no"
    rise = method.strongest_rise(failed, 1e-6)

    def best(factor):
        def cost(base):
            logit = base + np.log(factor) * (np.arange(590) >= rise.at)
            return np.sum(np.log1p(np.exp(logit)) - failed * logit)

        return -optimize.minimize_scalar(cost).fun

    assert rise.excess == pytest.approx(best(2.25) - best(1)) and 480 < rise.at < 530


@pytest.mark.parametrize("share", [0.99, 0.9, 0.5])
def test_a_steady_series_seldom_alarms_however_often_it_is_looked_at(share):
    alarms = 0
    for seed in range(40):
        failed = np.array(passing(share, 1500, seed)) == "no"
        rises = (method.strongest_rise(failed[:end], 0.05 / 1500) for end in range(50, 1500, 10))
        alarms += any(each and each.excess > 0 for each in rises)
    assert alarms <= 4


def test_a_fall_is_told_once_with_examples_and_no_word_of_a_call(receiver):
    arrive(receiver, passing(0.9, 900), agent="<!channel>")
    arrive(receiver, passing(0.5, 100), agent="a harder job")
    assert looked(receiver) == []
    arrive(receiver, passing(0.5, 100, 1), agent="<!channel>")
    earwitness.import_calls(write_json("unscored.json", talk("Hi.", started_at="2020-01-01")))
    [told] = looked(receiver)
    assert (told["kind"], told["agent"], told["scorer"]) == ("regression", "<!channel>", "good")
    assert [earwitness.show(each["id"]).scores["good"].value for each in told["examples"]] == [
        False
    ] * 5
    [slack] = [body["text"] for path, body, _ in receiver.requests if path != "/hook"]
    assert "&lt;!channel&gt;" in slack and f"<{told['examples'][0]['url']}|n1" in slack
    assert "said by" not in str(receiver.requests)
    arrive(receiver, passing(0.5, 100, 2), agent="<!channel>")
    assert looked(receiver) == []


@pytest.mark.parametrize(
    ("answers", "more"),
    [
        (["yes"] * 200, {}),
        (["later", "no"] * 100, {}),
        (["no"] * 100, {"origin": "simulation"}),
        (["no"] * 100, {"started_at": "2020-01-01T00:00:00Z"}),
    ],
    ids=["a rise", "fails that settle first", "simulated calls", "old calls"],
)
def test_what_is_no_regression(receiver, answers, more):
    arrive(receiver, passing(0.9, 400))
    arrive(receiver, answers, **more)
    assert looked(receiver) == []


def test_a_scorer_that_keeps_failing_is_told_of_when_the_receiver_is_back(receiver, cli):
    arrive(receiver, ["yes"] * 20 + ["broken"] * 9)
    assert looked(receiver) == []
    arrive(receiver, ["broken"])
    receiver.status = 500
    looked(receiver)
    assert "s3cret" not in (shown := cli("admin", "status").stdout) and "SLACK_URL" in shown
    receiver.status = 200
    cli("admin", "retry")
    assert [each["kind"] for each in looked(receiver)] == ["scorer"] and looked(receiver) == []


@pytest.mark.parametrize(("were_busy", "kinds"), [(True, ["silence"]), (False, [])])
def test_a_silence_counts_only_if_those_hours_were_busy_before(receiver, were_busy, kinds):
    arrive(receiver, ["yes"] * 33)
    ages = [8 * DAY, 5 * HOUR, *[7 * DAY + (2 if were_busy else 9) * HOUR] * 31]
    with Project() as project, project.store.database.writing() as connection:
        for serial, age in enumerate(ages, 1):
            own = schema.calls.update().where(schema.calls.c.serial == serial)
            connection.execute(own, {"added_ms": now_ms() - age})
    assert [each["kind"] for each in looked(receiver)] == kinds and looked(receiver) == []


def test_a_known_answer_that_drifts(receiver):
    arrive(receiver, ["yes"])
    receiver.settings(known_answers={"n0": "good=pass"})
    assert looked(receiver, "chore", "known answers") == []
    Path("flip").touch()
    [told] = looked(receiver, "chore", "known answers")
    assert (told["kind"], told["examples"][0]["source_id"]) == ("drift", "n0")


def test_retention_is_a_chore(receiver):
    arrive(receiver, ["yes"], started_at="2020-01-01T00:00:00Z")
    arrive(receiver, ["yes"])
    receiver.settings(retention_days=30)
    looked(receiver, "chore", "retention")
    assert [each.call.source_id for each in earwitness.calls()] == ["n1"]


def test_a_new_model_or_prompt_starts_a_run_and_a_filled_in_template_does_not(receiver):
    Path("plan.yaml").touch()
    receiver.settings(schedules=[{"run": "plan.yaml", "on_change": "Desk"}])

    def runs(name, day, model="m1", rule="Be brief."):
        prompt = f"You greet {name}. {rule}\nToday is Monday, January {day}, 2027 9:0{day} AM"
        arrive(
            receiver,
            ["yes"] * changes.AGREEING,
            agent="desk",
            prompt=prompt,
            variables={"name": name},
            model=model,
        )
        looked(receiver)
        with Project() as project:
            found = project.store.tasks.about(["plan.yaml"])
            project.store.tasks.call_off("plan.yaml")
        return len(found)

    assert [runs("Ann", 1), runs("Bo", 2), runs("Bo", 2, "m2"), runs("Cy", 3, "m2")] == [0, 0, 1, 0]
    assert [runs("Cy", 3), runs("Cy", 3, "m2")] == [0, 0]
    assert [runs("Cy", 3, "m2", "Charge 5 euros."), runs("Cy", 3, "m2", "Charge 6 euros.")] == [
        1,
        1,
    ]
