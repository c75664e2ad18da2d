"""Scenarios as text alone, from the file to the verdict."""

import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from suites import model, write_case

import earwitness
from earwitness import InputError, Plan
from earwitness.config.scenarios import SHIPPED
from earwitness.net import retry

DESK = "earwitness.simulation.practice.desk:respond"
FACTS = {"name": "Anna Baker", "phone": "4155550142", "party_size": 4, "day": "Friday"}
BOOK = {
    "opening": "I would like a table for {party_size}.",
    "facts": FACTS | {"time": "7 pm"},
    "expected": list(FACTS),
}


@pytest.fixture(autouse=True)
def settings(monkeypatch):
    monkeypatch.setattr(retry, "MAX_WAIT_S", 0)
    Path("earwitness.yaml").write_text("transcriber: off\n")


def write(name="book", **more):
    Path("cases").mkdir(exist_ok=True)
    given = {key: value for key, value in (BOOK | more).items() if value is not None}
    Path(f"cases/{name}.yaml").write_text(json.dumps(given))


def plan_of(*agents, **more):
    arms = {name: {"use": f"front_desks:{name}"} for name in agents or ["sensible"]}
    return {"suite": "cases", "arms": arms} | more


def ran(*agents, aa=False, **more):
    return earwitness.run(Plan(**plan_of(*agents, **more)), aa=aa)


def calls():
    return [each.call for each in earwitness.calls()]


def lines(result):
    return {(c.arm, c.id): [act.text for act in c.turn.placed.acts] for c in result.cases}


def counts(result, label):
    own = result.callers.counts[label].items()
    return {arm: (len(each.calls), each.of, each.not_applicable) for arm, each in own}


@pytest.fixture
def module(request):
    """Write the user's code, under a name that no other test has."""

    def written(code):
        name = re.sub(r"\W", "_", request.node.name)[:80]
        Path(f"{name}.py").write_text(code)
        return name

    return written


@pytest.mark.parametrize("suite", ["restaurant", "dental", "legal"])
def test_each_shipped_scenario_can_pass_and_can_fail(suite):
    result = ran("sensible", "careless", "breezy", suite=str(SHIPPED / suite))
    for each in result.cases:
        passes = each.arm == "sensible" or (
            each.arm == "careless" and not each.case.scenario.expected
        )
        assert each.status == ("pass" if passes else "fail"), (each.arm, each.id, each.reason)


def test_no_persona_gets_a_sensible_agent_blamed():
    result = ran(suite=str(SHIPPED / "restaurant"), only=["complicated"], personas="all")
    assert [each.reason for each in result.cases if each.status != "pass"] == []
    assert len(result.cases) == 10 and "sorry, I mean" in str(lines(result))


def test_a_silent_agent_fails_a_scenario_that_expects_nothing():
    write(expected=None)
    write("script", script=["Hello.", "Anyone?"], opening=None, expected=None)
    assert {each.status for each in ran("silent").cases} == {"fail"}


def test_a_caller_takes_no_other_time():
    write(expected=["time"])
    (case,) = ran("full").cases
    assert [each.kind for each in case.turn.placed.acts][-3:] == [*["declines"] * 2, "says_goodbye"]
    assert case.status == "fail" and "check that this was free" in case.reason


def test_moving_callers_expose_what_frozen_ones_miss():
    write(max_turns=9)
    frozen, moving = (ran("sensible", "deaf", caller=mood) for mood in ("frozen", "moving"))
    ignored = "ignored requests for a person"
    assert counts(frozen, ignored) == {"sensible": (0, 0, 1), "deaf": (0, 0, 1)}
    assert counts(moving, ignored) == {"sensible": (0, 0, 1), "deaf": (1, 1, 0)}
    assert counts(moving, "hang-ups") == {"sensible": (0, 1, 0), "deaf": (1, 1, 0)}
    assert counts(moving, "wrong or missing values") == {"sensible": (0, 1, 0), "deaf": (0, 0, 1)}
    assert lines(frozen)["sensible", "book"] == lines(moving)["sensible", "book"]
    failed = next(each for each in moving.cases if each.arm == "deaf")
    kinds = [each.kind for each in failed.turn.placed.acts]
    assert kinds[2:] == ["repeats_itself", "asks_for_person", "asks_for_person", "gives_up"]
    assert failed.status == "fail" and "gave up" in failed.reason


def test_frozen_and_moving_calls_are_not_compared():
    write(draws=2)
    for mood in ("frozen", "moving"):
        ran(arms={"a": {"use": DESK, "version": mood}}, caller=mood)
    with pytest.raises(InputError, match="different kinds of caller"):
        earwitness.compare(metric="task_correct", baseline="frozen", candidate="moving")


def test_a_caller_who_leaves_early_is_not_the_agents_fault_nor_its_credit():
    write(then=[{"turn": 2, "hang_up": True}])
    result = ran()
    assert counts(result, "wrong or missing values") == {"sensible": (0, 0, 1)}
    assert result.verdict == "invalid" and "not checked" in result.reason


def test_a_hand_over_does_not_redeem_an_agent_that_wore_the_caller_out():
    write()
    (case,) = ran("hopeless", caller="moving").cases
    assert case.status == "fail" and "lost patience" in case.reason


def test_facts_follow_the_seed_and_never_the_arm():
    write(facts=BOOK["facts"] | {"phone": {"digits": "0770090####"}}, draws=3)
    first, again, other = (lines(ran("sensible", "careless", seed=each)) for each in (1, 1, 2))
    assert first == again != other
    said = [first["sensible", f"book#{n}"] for n in (1, 2, 3)]
    assert said == [first["careless", f"book#{n}"] for n in (1, 2, 3)]
    assert len(set(map(tuple, said))) == 3 and "is 0770090" in str(said)


def test_a_matrix_reaches_the_agent():
    write(then=[{"turn": 2, "say": "Can I speak to a real person?"}], expected=None)
    matrix = {"variables": [{"ignores_person": False}, {"ignores_person": True}]}
    (case,) = ran(arms={"a": {"use": DESK}}, matrix=matrix).cases
    assert (case.passes, case.tries) == (1, 2) and "True" in case.reason


def played(*changes):
    """A model that keeps to its part, but for the first lines, which are given."""
    answers = {"day": "day", "time": "time", "speaking": "name", "number": "phone"}
    changes = list(changes)

    def respond(request):
        text = request["messages"][-1]["content"]
        last = (re.findall(r'"business": "(.*?)"', text) or [""])[-1]
        if changes and last:
            return changes.pop(0)
        name = next((name for word, name in answers.items() if f" {word}" in last), None)
        say = {
            None: "Yes." if last else "A table for 4, please.",
            "name": "My name is Anna Baker.",
        }.get(name) or f"It's {BOOK['facts'][name]}."
        done = "anything else" in last
        return json.dumps({"say": "Goodbye." if done else say, "done": done})

    return model(respond)


def saying(text):
    return json.dumps({"say": text, "done": False})


def test_a_model_gives_every_arm_the_same_lines():
    write()
    with played() as server:
        result = ran("sensible", "careless", caller=server.arm())
    said = lines(result)
    assert said["sensible", "book"] == said["careless", "book"]
    assert len(server.asked()) == len(said["sensible", "book"])
    assert {c.arm: c.status for c in result.cases} == {"sensible": "pass", "careless": "fail"}


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (saying("Saturday, please."), "made up a date"),
        (saying("Friday, for 9 people."), "made up a count"),
        (saying("Friday. My name is John Smith."), "made up a name"),
        (saying("Lovely weather."), "did not give it"),
        (json.dumps({"say": "Friday, bye.", "done": True}), "left before"),
        ("Friday", "no line"),
    ],
)
def test_a_model_that_strays_is_asked_again_and_then_left_out(reply, why):
    write()
    with played(reply) as once, played(*[reply] * 99) as always:
        assert ran(caller=once.arm()).verdict == "pass"
        result = ran(caller=always.arm())
    assert result.verdict == "invalid" and why in result.reason + str(result.cases)


def test_a_model_that_is_down_is_not_the_agents_fault():
    write()
    with model(lambda _: 500) as server:
        result = ran(caller=server.arm())
    assert result.verdict == "invalid" and "fail" not in {each.status for each in result.cases}


def test_a_users_own_caller(module):
    write(expected=None)
    name = module(
        "def brief(s): return None if s.moves else f'A table on {s.facts[\"day\"]}.'\n"
        "def broken(s): return 1 / 0\n"
        "def odd(s): return 7\n"
    )
    assert (
        lines(ran(caller={"use": f"{name}:brief"}))["sensible", "book"][0] == "A table on Friday."
    )
    for function, why in {"broken": "ZeroDivisionError", "odd": "must return text"}.items():
        result = ran(caller={"use": f"{name}:{function}"})
        assert result.verdict == "invalid" and why in result.reason + str(result.cases)


HOOKS = """
from front_desks import breezy
LOG = []
def setup(visit):
    LOG.append(("setup", visit.caller_id))
    return {"table": 5}
def agent(moment):
    LOG.append(("agent", moment.variables["table"]))
    return breezy(moment)
def right(visit):
    LOG.append(("reset", visit.caller_id))
    return visit.facts
def wrong(visit): return visit.facts | {"day": "Monday"}
def empty(visit): return {}
def broken(visit): return 1 / 0
def odd(visit): return "done"
"""


def test_hooks_run_around_each_call_with_its_own_identity(module):
    write()
    name = module(HOOKS)
    hooks = {"setup": f"{name}:setup", "reset": f"{name}:right"}
    result = ran(arms={"a": {"use": f"{name}:agent"}}, repeats=2, concurrency=1, **hooks)
    log = sys.modules[name].LOG
    assert [step for step, _ in log] == ["setup", "agent", "agent", "reset"] * 2
    assert log[0][1] == log[3][1] != log[4][1] and log[1][1] == 5 and result.verdict == "pass"


@pytest.mark.parametrize(
    ("reset", "verdict"),
    [("wrong", "fail"), ("broken", "invalid"), ("odd", "invalid")],
)
def test_what_reset_returns_outranks_the_agents_tool_call(module, reset, verdict):
    write(reset=f"{module(HOOKS)}:{reset}")
    assert ran().verdict == verdict


def test_an_empty_back_end_tells_nothing_of_a_tool_that_we_answered(module):
    write(reset=f"{module(HOOKS)}:empty")
    statuses = {each.arm: each.status for each in ran("sensible", "breezy").cases}
    assert statuses == {"sensible": "pass", "breezy": "fail"}


@pytest.mark.parametrize(("broken", "verdict"), [("setup", "invalid"), ("agent", "fail")])
def test_reset_runs_after_an_error(module, broken, verdict):
    name = module(HOOKS)
    use = {"setup": f"{name}:setup", "agent": f"{name}:agent", broken: f"{name}:broken"}
    write(setup=use["setup"], reset=f"{name}:right")
    assert ran(arms={"a": {"use": use["agent"]}}).verdict == verdict
    assert sys.modules[name].LOG[-1][0] == "reset"


PHONED = {"call": "ws://127.0.0.1:1", "protocol": "pcm"}
SCRIPT = {"script": ["Hello."], "opening": None}


@pytest.mark.parametrize(
    ("scenario", "plan", "why"),
    [
        ({}, {"arms": {"a": PHONED, "b": {"use": DESK}}}, "never compared"),
        ({}, {"matrix": {"snr_db": [10, 20]}}, "no arm is phoned"),
        ({}, {"metric": "latency_ms"}, "reply_gap"),
        ({}, {"personas": "grumpy"}, "choose from accented"),
        ({}, {"arms": {"a": PHONED}}, "transcriber on"),
        (SCRIPT, {"arms": {"a": PHONED}}, "nothing shows"),
        (SCRIPT, {"caller": "moving"}, "has no mood"),
        ({"language": "es"}, {}, "give a script"),
        ({"opening": None, "goal": "Book."}, {}, "give it an `opening`"),
        ({"then": [{"say": "No.", "when": "(a"}]}, {}, "brackets"),
        ({"opening": "For {guests}."}, {}, "no fact 'guests'"),
        ({"then": [{"say": "No.", "set": {"day": "Friday"}}]}, {}, "already has"),
        ({"reset": "nowhere:reset"}, {}, "nowhere"),
    ],
)
def test_what_would_mean_nothing_is_refused(scenario, plan, why):
    write(**scenario)
    with pytest.raises(InputError, match=why):
        ran(**plan)


def test_a_run_from_the_command_line(cli):
    write(draws=3)
    Path("p.yaml").write_text(json.dumps(plan_of("sensible", "careless")))
    assert "6" in cli("run", "p.yaml", "--dry-run").output and not earwitness.runs()
    files = "-o", "r.html", "--junit", "r.xml", "--summary", "r.md"
    (row,) = cli("run", "p.yaml", *files, "--json", code=1).rows
    assert row["callers"]["counts"]["wrong or missing values"]["careless"]["of"] == 3
    assert len(ElementTree.parse("r.xml").findall(".//failure")) == 3
    for name in ("r.md", "r.html"):
        assert "wrong or missing values" in Path(name).read_text().lower()
    (again,) = cli("runs", "score", "last", "--json", code=1).rows
    assert (again["callers"], again["reason"]) == (row["callers"], row["reason"])


def test_an_aa_run_names_no_winner():
    write(draws=6)
    said = lines(result := ran(aa=True))
    assert result.verdict != "fail" and len(set(map(tuple, said.values()))) == 1


def test_a_stopped_run_goes_on_with_the_same_callers():
    write(draws=8, facts=BOOK["facts"] | {"phone": {"digits": "415555####"}})
    plan = Plan(**plan_of(concurrency=1))

    def stop(stage, done, total):
        if 2 <= done < total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        earwitness.run(plan, progress=stop)
    resumed = earwitness.run(plan, resume=True)
    assert len(earwitness.runs()) == 1 and resumed.verdict == "pass"
    assert lines(resumed) == lines(earwitness.run(plan))


def test_no_detail_survives_in_what_the_caller_did(cli):
    write(manner={"uses_keypad": True}, then=[{"turn": 2, "say": "It is spelled B-A-K-E-R."}])
    ran()
    private = re.compile("Baker|B-A-K-E-R|4155550142", re.IGNORECASE)
    (call,) = calls()
    assert len(private.findall(str(call.caller_acts))) == 3
    cli("calls", "export", "out.jsonl")
    assert not private.search(Path("out.jsonl").read_text())
    cli("calls", "redact", call.id)
    assert not private.search(calls()[0].model_dump_json())
    assert "runs erase" in cli("calls", "erase", call.id).output
    cli("runs", "erase", "book")
    for path in Path(".earwitness").rglob("*"):
        assert not (path.is_file() and private.search(path.read_text("latin-1"))), path


def test_pytest_collects_each_draw():
    write(draws=2)
    write("late", expect={"says": "midnight"})
    write_case("turn", "A table, please.")
    Path("pytest.ini").write_text("[pytest]\n")
    command = [sys.executable, "-m", "pytest", "cases", "-v", "--earwitness-agent", DESK]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 failed, 3 passed" in printed and "book.yaml::book#2 PASSED" in printed
    assert len(earwitness.runs()) == 2
