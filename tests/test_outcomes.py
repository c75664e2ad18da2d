"""Facts, callbacks, known answers, and scoring again."""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from dialogues import script, stored
from pytest import approx

import earwitness
from earwitness import Project
from earwitness.scorers import outcomes
from earwitness.store import upkeep
from earwitness.workflows import grading

START = datetime(2026, 3, 2, tzinfo=UTC)


def call(name, hours=0, caller="555 0100", text="", **more):
    when = (START + timedelta(hours=hours)).isoformat()
    return script(text, id=name, caller=caller, started_at=when, **{"ended_by": "agent"} | more)


def resolved(name, **project):
    score = earwitness.show(name, **project).scores["resolved"]
    return score.status if score.value is None else score.value


def test_containment_beside_verified_resolution(project):
    """The article's example, at a hundredth of its size. Seven of the transfers are callbacks."""
    endings = [{"ended_reason": "transferred"}] * 38 + [{"ended_by": "caller"}] * 9 + [{}] * 53
    callers = [f"555 {1000 + at}" for at in [*range(47, 54), *range(7, 100)]]
    stored(
        *(call(str(at), 30 * (at < 7), callers[at], **endings[at]) for at in range(100)),
        project=project,
    )
    earwitness.score()
    found = earwitness.summarise()[0].summaries
    assert found["contained"].estimates["passed"].estimate == 0.62
    shares = {name: each.estimate for name, each in found["resolved"].estimates.items()}
    assert shares == approx(
        {"passed": 0.46, "transferred": 0.38, "unfinished": 0.09, "called back": 0.07}
    )


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({"hours": 71}, False),
        ({"hours": 73}, True),
        ({"hours": -1}, True),
        ({"hours": 5, "caller": "(555) 01-00"}, False),
        ({"hours": 5, "caller": "555 0199"}, True),
        ({"hours": 5, "direction": "outbound"}, True),
        ({"hours": 5, "origin": "simulation"}, True),
        ({"hours": 5, "matter": "Billing"}, False),
        ({"hours": 5, "facts": {"issue": "opening hours"}}, True),
        ({"hours": 5, "text": "C: About my bill."}, False),
        ({"hours": 5, "text": "C: I want to book."}, True),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_what_counts_as_a_callback(later, expected, together):
    project = Project(
        transcriber=None, scorers={"intent": {"intents": {"billing": "bill", "booking": "book"}}}
    )
    stored(call("first", matter="billing"), project=project)
    if not together:
        earwitness.score(project=project)
        assert resolved("first", project=project) is True
    stored(call("second", **later), project=project)
    only = None if together else earwitness.Selection(ids=[earwitness.show("second").call.id])
    earwitness.score(only, project=project)
    assert resolved("first", project=project) is expected


def test_withheld_numbers_are_not_one_caller(project):
    stored(call("a", caller="Anonymous"), call("b", 1, caller="Anonymous"), project=project)
    earwitness.score()
    assert resolved("a") == "not_applicable"


def test_a_call_is_pending_until_its_window_closes(project, monkeypatch):
    now = datetime.now(UTC)
    stored(call("a") | {"started_at": now.isoformat(), "ended_by": "caller"}, project=project)
    earwitness.score()
    assert earwitness.show("a").scores["resolved"].due == now + timedelta(hours=72)
    assert earwitness.score().computed == 0
    later = now + timedelta(hours=73)
    monkeypatch.setattr(outcomes, "datetime", type("Clock", (), {"now": lambda _: later}))
    for module in (upkeep, grading):
        monkeypatch.setattr(module, "now_ms", lambda: later.timestamp() * 1000)
    assert earwitness.score().computed == 1 and resolved("a") is False


def test_a_later_call_breaks_an_opt_out(project):
    text = "C: Stop calling me. / A: We won't call again."
    stored(call("a", text=text), call("b", 900, direction="outbound"), project=project)
    earwitness.score()
    assert "called again in b" in earwitness.show("a").scores["opt_out_honoured"].reason


@pytest.mark.usefixtures("project")
def test_facts_from_a_file_outdate_only_what_reads_them(cli, project):
    stored(
        call("7", ended_by="caller", expected={"phone": "0871234567"}, tool_calls=[]),
        project=project,
    )
    everything = earwitness.score().computed
    Path("crm.csv").write_text("Export\nID;Phone;Resolved\n7.0;0871234567;yes\n8;0;no\n")
    assert "row 4: no call has the id '8'" in cli("import", "--facts", "crm.csv", code=2).stderr
    assert 0 < earwitness.score().computed < everything / 2
    assert earwitness.show("7").scores["task_correct"].value is True and resolved("7") is True
    Path("crm.jsonl").write_text(json.dumps({"id": 7, "resolved": False}))
    cli("import", "--facts", "crm.jsonl")
    earwitness.score()
    assert resolved("7") is False


def test_facts_from_a_function_are_asked_for_until_they_come(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_crm.py").write_text(
        "answers = [None, 1 / 1, {'resolved': False}]\nlook = lambda call: answers.pop(0)"
    )
    project = Project(transcriber=None, facts="my_crm:look")
    stored(call("a"), project=project)
    problems = [earwitness.score(project=project).problems for _ in range(4)]
    assert [len(each) for each in problems] == [0, 1, 0, 0]
    assert resolved("a", project=project) is False


def test_rescore_shows_what_a_change_did(cli, project):
    stored(script("A: I promise.", id="a"), script("A: Maybe.", id="b"), project=project)
    for phrase in ("never", "promise"):
        Path("earwitness.yaml").write_text(
            f"transcriber: off\nscorers: {{must_not_say: {{phrases: {phrase}}}}}"
        )
        [result] = cli("score", "--rescore", "--json").rows
    [change] = result["changes"]
    assert (change["call"], change["before"]["value"], change["after"]["value"]) == (
        "a",
        True,
        False,
    )
    assert "must_not_say changed on 1 of 2 calls" in cli("score", "--rescore").stdout


def test_a_known_answer_rides_in_every_batch(cli, project):
    stored(script("A: I promise.", id="known"), script("A: Maybe.", id="b"), project=project)
    settings = (
        "transcriber: off\nknown_answers: {known: [must_not_say=fail, reply_gap=not_applicable]}\n"
    )
    Path("earwitness.yaml").write_text(settings + "scorers: {must_not_say: {phrases: promise}}")
    assert "Known answers: 2 of 2 held" in cli("score", "--id=b").stdout
    Path("earwitness.yaml").write_text(settings + "scorers: {must_not_say: {phrases: promised}}")
    assert (
        "known should have must_not_say=fail, and has pass" in cli("score", "--id=b", code=1).stderr
    )


def test_the_list_says_which_scorers_are_off_and_why(cli):
    off = {row["name"]: row["off"] for row in cli("score", "--list", "--json").rows}
    assert (off["quality"], off["no_loop"]) == ("no judge is configured", None)
    assert "repeated_lines" in cli("score", "--list").stdout


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"ended_reason": "pipeline-error-eleven-labs-voice-failed"}, False),
        ({"ended_reason": "error_llm_websocket_lost_connection"}, False),
        ({"text": "A: Maple Dental."}, False),
        ({"ended_reason": "call_take_over"}, False),
        ({"ended_reason": "voicemail_reached"}, "not_applicable"),
        ({"ended_reason": "agent_hangup"}, True),
    ],
)
def test_an_outage_or_a_machine_resolves_nothing(project, more, expected):
    stored(call("a", **{"text": "C: That is all, goodbye. / A: Goodbye."} | more), project=project)
    earwitness.score()
    assert resolved("a") == expected


def test_a_known_answer_outlives_retention_and_is_checked_before_a_run(project):
    stored(call("a"), call("b"), project=project)
    settings = {
        "transcriber": "off",
        "retention_days": 1,
        "known_answers": {"a": ["contained=fail"]},
    }
    Path("earwitness.yaml").write_text(json.dumps(settings))
    assert len(earwitness.erase(older_than_days=1).ids) == 1
    Path("case.yaml").write_text("history: [{caller: Hi}]\nexpect: {says: Hi}")
    with pytest.raises(earwitness.InputError, match="known answer is missed"):
        earwitness.replay("case.yaml", base_url="http://127.0.0.1:9/v1", model="m")


def test_facts_that_a_spreadsheet_has_respelt(project):
    stored(call("a"), call("b"), project=project)
    rows = "id;total;price;day;phone\na;1\xa0250,50;1.25E+03;46400;\nb;;;;4.15556E+09\n"
    Path("facts.csv").write_text(rows)
    [error] = earwitness.import_facts("facts.csv").errors
    assert "row 3: phone was rounded" in error
    assert earwitness.show("a").call.facts == {
        "total": "1250,50",
        "price": "1250",
        "day": "2027-01-13",
    }
