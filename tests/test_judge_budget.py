"""Judges in the service: outages, sampling and a daily budget."""

from datetime import UTC, datetime, timedelta
from itertools import takewhile
from statistics import fmean

import pytest
from clinic import visiting
from serving import BEARER, SECRETS, work
from stage import talk, write_json
from test_judges import server  # noqa: F401

import earwitness
from earwitness import Project
from earwitness.core.draw import is_sampled, place_of
from earwitness.workflows.service import budget


@pytest.fixture
def judged(server, monkeypatch):  # noqa: F811
    """Each answer takes 600 tokens, and fails a call in which the agent says `sue`."""
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    scorers = dict.fromkeys(Project(judges=server.settings()).scorers, "off")
    scorers |= {"advice": {"rule": "Give no legal advice"}, "ai_disclosed": "on"}
    server.always = lambda asked: {
        "answer": "fail" if " sue " in str(asked) else "pass",
        "quote": "You should",
    }

    def configure(**more):
        judges = server.settings(reply_tokens=200, **more)
        write_json("earwitness.yaml", {"transcriber": "off", "scorers": scorers, "judges": judges})

    def send(numbers, bad=False):
        with visiting() as client:
            for n in numbers:
                call = talk(
                    f"You should {'sue' if bad else 'rest'} {n} times.", "Fine.", id=f"n{n}"
                )
                client.post("/api/calls", json=call, headers=BEARER)
        return work()

    server.configure, server.send = configure, send
    return server


def estimates():
    """From the report's figures, and from the dashboard's."""
    own = earwitness.summarise()[0].summaries["advice"].estimates.get("passed")
    with visiting() as client:
        shown = client.get("/api/scores").json()[0]["scores"]["advice"]["estimates"].get("passed")
    assert (own and (own.estimate, own.n)) == (shown and (shown["estimate"], shown["n"]))
    return own


def is_of_the_first_in_the_draw():
    ordered = sorted(earwitness.calls(), key=lambda each: place_of(each.call.id))
    scores = takewhile(lambda each: not each.passed_over, (e.scores["advice"] for e in ordered))
    fair, found = [each.value for each in scores], estimates()
    return (
        (found.estimate, found.n) == (pytest.approx(fmean(fair)), len(fair)) if fair else not found
    )


def test_an_outage_holds_up_no_other_score_and_is_made_good(judged, cli):
    judged.configure()
    answer, judged.always = judged.always, lambda _: {"status": 503}
    assert judged.send(range(12)) == [("judge", "retrying", 12)]
    found = {
        (e.scores["advice"].status, e.scores["ai_disclosed"].status) for e in earwitness.calls()
    }
    assert found == {("error", "ok")}
    judged.always, judged.requests[:] = answer, []
    cli("admin", "retry")
    assert work() == [] and estimates().n == len(judged.requests) == 12
    assert earwitness.score().computed == 0


def test_a_share_that_changes_does_not_tilt_the_rate(judged):
    judged.configure()
    judged.send(range(60))
    judged.configure(sample="25%")
    judged.send(range(60, 120), bad=True)
    calls = {each.call.id: each.scores["advice"] for each in earwitness.calls()}
    assert len(judged.requests) == 60 + sum(each.value is False for each in calls.values()) < 95
    assert all(is_sampled(id_, 0.25) for id_, each in calls.items() if each.value is False)
    assert is_of_the_first_in_the_draw()
    judged.configure()
    earwitness.score()
    assert (estimates().estimate, len(judged.requests)) == (0.5, 120)


def test_a_budget_is_spread_over_the_day_and_never_passed(judged, monkeypatch):
    judged.configure(daily_tokens=60_000)
    midnight = datetime(2027, 3, 1, tzinfo=UTC)
    for hour in range(0, 24, 2):
        monkeypatch.setattr(
            budget, "_now", lambda hour=hour: midnight + timedelta(hours=hour + 1.5)
        )
        left = judged.send(range(hour * 10, hour * 10 + 20), bad=hour >= 12)
    spent = len(judged.requests)
    assert 90 <= spent <= 100 and left == [("judge", "waiting", 240 - spent)]
    values = [each.scores["advice"].value for each in earwitness.calls()]
    assert values.count(False) >= 30  # the first hundred to come would all have passed
    assert is_of_the_first_in_the_draw()
    assert {e.scores["advice"].status for e in earwitness.calls()} == {"ok", "pending"}
    for day in 2, 3:
        monkeypatch.setattr(budget, "_now", lambda day=day: midnight + timedelta(day, -1))
        left = work()
    assert left == [] and (estimates().estimate, estimates().n, len(judged.requests)) == (
        0.5,
        240,
        240,
    )
