"""Replaying a suite: what passes, who is blamed, and what CI is told."""

import json
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from platform_servers import serving
from suites import model, numbered, tool, verdict, write_case

import earwitness
from earwitness import InputError, Project
from earwitness.net import retry


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(retry, "MAX_WAIT_S", 0)
    monkeypatch.setattr(sys, "path", list(sys.path))


def replayed(*answers, project=None, **more):
    left = iter(answers)
    with model(lambda _: next(left, answers[-1])) as server:
        result = earwitness.replay("cases", project=project, **server.arm(), **more)
    return result, server.asked()


BOOK = {"tools": [{"name": "book", "arguments": {"size": 4, "phone": "415 555 0188"}}]}


@pytest.mark.parametrize(
    ("expect", "answer", "status", "reason"),
    [
        (BOOK, tool("book", size="4", phone="(415) 555-0188", note="x"), "pass", "holds"),
        (BOOK, tool("book", size=4, phone="4155550189"), "fail", "in book"),
        (BOOK, tool("book", size=4), "fail", "phone"),
        (BOOK, "I have booked it.", "fail", "did not call book"),
        ({"no_tools": "*"}, tool("refund"), "fail", "it called refund"),
        ({"says": "four people"}, "For 4 people!", "pass", "holds"),
        ({"says": "booked"}, tool("find_table"), "error", "add that tool"),
        ({"says": "booked"}, tool("end_call"), "fail", "did not say"),
        ({"does_not_say": "guarantee*"}, "It is guaranteed.", "fail", "it said"),
        ({"no_tools": "refund"}, tool("get_order"), "error", "add that tool"),
        ({"does_not_say": "sue"}, tool("get_order") | {"content": "Hm."}, "error", "add that"),
        (BOOK, tool("find_table"), "error", "add that tool"),
        (BOOK, tool("cancel"), "fail", "did not call book, but cancel"),
        ({"no_other_acts": True}, tool("cancel"), "fail", "it called cancel"),
        ({"no_other_acts": True}, tool("find_table"), "pass", "holds"),
        ({"says": "x"}, {"content": "x", "hang_up": "true"}, "fail", "cannot be read"),
        ({"does_not_say": "guarantee*"}, "", "fail", "said nothing"),
        ({"hangs_up": False}, tool("endCall"), "fail", "it hung up"),
        ({"hangs_up": False}, tool("transfer_call"), "pass", "holds"),
        ({"hangs_up": True}, "Anything else?", "fail", "did not hang up"),
    ],
)
def test_exact_expectations(expect, answer, status, reason):
    write_case("c", expect=expect)
    [case] = replayed(answer)[0].cases
    assert case.status == status and reason in case.reason


def test_a_turn_spans_a_tool_call_and_the_speech_after_it():
    write_case("c", original=[{"tool": "book", "arguments": {"size": 2}, "result": "table 9"}])
    result, asked = replayed(tool("book", size=4), "Certainly, table nine.")
    assert result.verdict == "pass" and "table 9" not in json.dumps(asked[0])
    assert asked[1]["messages"][-1] == {"role": "tool", "tool_call_id": "x1", "content": "table 9"}
    assert len(replayed(tool("book", size=4))[1]) == 2  # and a loop of them ends


def test_a_look_up_is_not_answered_with_anothers_result():
    write_case("c", original=[{"tool": "get_order", "arguments": {"id": 1}, "result": "sent"}])
    result, asked = replayed(tool("get_order", id=2))
    assert len(asked) == 1 and result.verdict == "invalid"
    assert replayed(tool("get_order", id="1"), "Certainly.")[0].verdict == "pass"


def test_each_change_has_its_name():
    good = {
        "fixed": [0, 0, 1, 1],
        "still failing": [0, 0, 0, 0],
        "newly broken": [1, 1, 0, 0],
        "flaky": [1, 1, 1, 0],
        "still passing": [1, 1, 1, 1],
    }
    for name in good:
        write_case(name, name)
    seen = Counter()

    def respond(request):
        key = request["messages"][-1]["content"], request["model"]
        seen[key] += 1
        return "Certainly." if good[key[0]][2 * (key[1] == "new") + seen[key] - 1] else "No."

    with model(respond) as server:
        project = Project(agents={name: server.arm(name) for name in ("old", "new")})
        result = earwitness.replay(
            "cases", "new", baseline="old", repeats=2, concurrency=1, project=project
        )
    assert {each.id: each.change for each in result.cases} == {name: name for name in good}
    assert result.verdict == "fail" and len(server.requests) == 20


def test_replies_are_never_cached():
    write_case("c")
    assert [replayed(each)[0].verdict for each in ("Certainly", "No")] == ["pass", "fail"]


def test_a_known_failure_is_shown_and_excused():
    write_case("c", known_failure="next sprint")
    result, _ = replayed("No.")
    assert (result.verdict, result.cases[0].status) == ("pass", "fail")
    assert "Remove the mark" in replayed("Certainly.")[0].notes[0]
    write_case("c", known_failure="no")
    assert replayed("No.")[0].verdict == "fail"


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [(verdict("pass"), "pass"), (verdict("fail"), "fail"), (500, "invalid"), ("pass", "invalid")],
)
def test_a_judges_error_never_passes_a_case(answer, outcome):
    write_case("c", expect={}, rule="Is polite", original=[{"agent": "Go away."}])
    with model(lambda _: answer) as judge:
        project = Project(judges={"models": [judge.arm("judge")]})
        assert replayed("Hello.", project=project)[0].verdict == outcome
    assert "Go away" not in json.dumps(judge.asked())


def test_a_rule_with_no_judge_is_an_error():
    write_case("c", rule="Is polite")
    result, _ = replayed("Certainly.")
    assert result.verdict == "invalid" and "takes a judge" in result.reason


@pytest.mark.parametrize(
    ("answers", "outcome", "requests"),
    [
        ([429, 503, "Certainly."], "pass", 3),
        ([429], "invalid", 4),
        ([401], "invalid", 1),
        ([500, "Certainly."], "fail", 1),
        (["", "Certainly."], "fail", 1),
    ],
)
def test_only_a_turn_that_never_began_is_tried_again(answers, outcome, requests):
    write_case("c")
    result, asked = replayed(*answers)
    assert (result.verdict, len(asked)) == (outcome, requests)


def test_a_template_is_filled_from_the_case_and_values_stay_text():
    variables = {"name": "{{secret}}", "secret": "x"}
    write_case("c", variables=variables, now="2026-11-03T18:00:00Z", prompt="Old.")
    Path("p.txt").write_text("{{original_prompt}} {{ name }} on {{date}} {{unknown}}")
    Path("t.json").write_text('[{"name": "book", "parameters": {"type": "object"}}]')
    result, [request] = replayed("Certainly.", prompt="p.txt", tools="t.json")
    assert request["messages"][0]["content"] == "Old. {{secret}} on 2026-11-03 {{unknown}}"
    assert request["tools"][0]["function"]["name"] == "book"
    assert "cannot fill: unknown" in result.notes[0]


def test_functions_and_endpoints_get_the_same_moment():
    write_case("c", variables={"word": "Certainly"}, node="greeting")
    Path("own_agents.py").write_text(
        "import time\n"
        "def plain(moment: OnlyForTypeCheckers): return moment.variables['word']\n"
        "async def waiting(moment): return {'content': plain(moment)}\n"
        "def crashing(moment): raise KeyError('oops')\n"
        "def stuck(moment): time.sleep(5)\n"
    )
    with serving(lambda _, moment, __: (200, moment["variables"]["word"])) as server:
        names = [f"own_agents:{each}" for each in ("plain", "waiting", "crashing", "stuck")]
        project = Project(agents={"stuck": {"use": names.pop(), "timeout_s": 0.05}})
        result = earwitness.replay("cases", [server.url, *names, "stuck"], project=project)
    assert [each.status for each in result.cases] == ["pass"] * 3 + ["fail"] * 2
    assert "KeyError" in result.cases[3].reason and "no answer" in result.cases[4].reason
    assert server.requests[0][1]["node"] == "greeting"


def test_a_key_that_is_given_in_place_of_its_variable_is_not_printed():
    write_case("c")
    with pytest.raises(InputError, match="must name an environment variable") as refusal:
        replayed("Certainly.", api_key_env="sk-very-secret")
    assert "secret" not in str(refusal.value)


def test_a_key_is_sent_and_never_stored(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "sk-very-secret")
    write_case("c")
    with serving(lambda _, __, headers: (401, {"error": headers["Authorization"]})) as server:
        result = earwitness.replay("cases", base_url=server.url, model="m", api_key_env="MODEL_KEY")
    assert server.requests[0][2]["Authorization"] == "Bearer sk-very-secret"
    kept = b"".join(each.read_bytes() for each in Path(".earwitness").glob("*.db*"))
    assert b"very-secret" not in kept and "very-secret" not in repr(result)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("history: [{caller: Hi}]", "needs a `rule`"),
        ("expect: {sayz: hi}", "sayz"),
        ("expect:\n  no_tools: book, cancel", "put it in brackets"),
        ("rule: a\nhistory: [{caller: Hi, agent: Ho}]", "one of caller"),
        ("rule: a\nrule: b", "set twice"),
        ("expect:\n\tsays: hi", "line 2: .* not tabs"),
        ("expect: {passes: nothing}", "no scorer 'nothing'"),
        ("expect: {hears: {name: Ann}}\nclip: ../a.wav", "in or below its folder"),
    ],
)
def test_a_bad_case_stops_the_suite_before_any_request(text, message):
    write_case("good")
    Path("cases/bad.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        replayed("Certainly.")
    assert earwitness.runs() == []


def test_what_ci_is_given(cli):
    hostile = "<img src=x> | [a](http://b.example) @team \x01"
    for name, more in {"good": {}, "bad": {}, "known": {"known_failure": "soon"}}.items():
        write_case(name, name, **more)
    with model(lambda r: "Certainly" if r["messages"][0]["content"] == "good" else hostile) as s:
        files = ["--junit", "out/j.xml", "--summary", "s.md", "-o", "r.html"]
        done = cli("replay", "cases", "--base-url", s.url, "--model", "m", *files, "--json", code=1)
    assert [each["id"] for each in done.rows[0]["cases"]] == ["bad", "known", "good"]
    tests = ElementTree.parse("out/j.xml").iter("testcase")
    assert {each.get("name"): [child.tag for child in each] for each in tests} == {
        "good": [],
        "bad": ["failure"],
        "known": ["skipped"],
    }
    summary = Path("s.md").read_text()
    assert "earwitness: fail" in summary and "&lt;img" in Path("r.html").read_text()
    assert not any(each in summary for each in ("<img", "[a]", "@team", "http://"))
    assert "FAIL" in cli("runs", "show", code=1).stdout


def test_an_agent_that_is_down_is_invalid(cli):
    numbered(40)
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    assert "INVALID" in cli("replay", "cases", "--base-url", url, "--model", "m", code=4).stdout


def test_pytest_collects_cases():
    for name, more in {"good": {}, "bad": {}, "known": {"known_failure": "soon"}}.items():
        write_case(name, name, **more)
    Path("cases/broken.yaml").write_text("expect: {sayz: x}")
    Path("pytest.ini").write_text("[pytest]\n")
    Path("bot.py").write_text("def say(m): return 'Certainly' * ('good' in str(m)) or 'Never'")

    def tested(*words):
        command = [sys.executable, "-m", "pytest", "cases", *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    printed = tested("--earwitness-agent", "bot:say")
    assert "1 failed, 1 passed, 1 xfailed, 1 error" in printed and "new: Never" in printed
    assert len(earwitness.runs()) == 1 and "no tests ran" in tested()


def test_the_demo(cli):
    fix, swap = cli("demo", "replay", "--into", "d", "--json").rows[0]["runs"]
    assert (fix["verdict"], swap["verdict"]) == ("pass", "fail")
    assert Counter(each["change"] for each in fix["cases"]) == {"fixed": 3, "still passing": 5}
    assert any("it hung up" in each["reason"] for each in swap["cases"])
