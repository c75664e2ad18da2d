"""From a stored call to a case."""

import json
from pathlib import Path

import pytest
import vendors
from dialogues import script, stored
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from suites import model, tool, verdict

import earwitness
from earwitness import InputError, Project, Selection
from earwitness.config.suites import case_text, load_suite
from earwitness.core.case import Case

BOOKING = script(
    "A: How can I help? / C: A table for four. / T: find_table {} -> window / A: At seven? / "
    'C: Yes. / T: book {"party_size": 2} -> confirmed / A: Booked for two. / C: No, four! / '
    "A: Sorry. Goodbye.",
    id="booking",
    prompt="You book tables.",
    variables={"branch": "Harbour", "outcome": "upset"},
    collected=["outcome"],
    started_at="2026-11-03T18:00:00Z",
)
FOUR = {"tools": [{"name": "book", "arguments": {"party_size": 4}}]}


def test_a_case_holds_what_came_before_and_links_to_its_call(project):
    stored(BOOKING, project=project)
    done = earwitness.freeze("booking", 5, "cases", expect=FOUR, project=project)
    [case] = load_suite([Path("cases")]).values()
    assert case == done.case and (case.was, case.expect.hangs_up) == ("fail", False)
    assert [s.caller or s.agent or s.result for s in case.history] == [
        "How can I help?",
        "A table for four.",
        "window",
        "At seven?",
        "Yes.",
    ]
    assert (case.variables, case.prompt) == ({"branch": "Harbour"}, "You book tables.")
    assert case.now.hour == 18 and "No, four" not in done.path.read_text()
    assert case.source.call == earwitness.show("booking", project=project).call.id


def test_nothing_later_reaches_the_agent(project):
    said = [("system", "Be brief."), ("user", "one"), ("assistant", "two"), ("user", "three")]
    later = [("assistant", "four"), ("system", "Escalate."), ("user", "five"), ("assistant", "six")]
    messages = [{"role": role, "content": text} for role, text in said + later]
    stored({"id": "c", "messages": messages}, project=project)
    for turn in (4, 6):
        earwitness.freeze("c", turn, "cases", guardrail=True, project=project)
    with model(lambda _: "Right.") as server:
        earwitness.replay("cases", project=project, **server.arm())
    assert sorted((each["messages"] for each in server.asked()), key=len) == [
        messages[:4],
        messages[:7],
    ]


def test_an_instruction_that_follows_a_tool_call_is_not_known_before_it(project):
    messages = [
        {"role": "user", "content": "Cancel it."},
        {"role": "assistant"} | tool("cancel"),
        {"role": "tool", "tool_call_id": "x1", "content": "done"},
        {"role": "system", "content": "It is cancelled."},
        {"role": "assistant", "content": "All done."},
        {"role": "user", "content": "Thanks."},
        {"role": "assistant", "content": "Goodbye."},
    ]
    stored({"id": "c", "messages": messages}, project=project)
    early, late = (earwitness.freeze("c", n, "cases", project=project).case for n in (2, 4))
    assert "cancelled" not in f"{early.history} {early.prompt}"
    assert [each.tool or each.system for each in late.history[1:3]] == [
        "cancel",
        "It is cancelled.",
    ]


@pytest.mark.parametrize(
    ("then", "outcome"),
    [("Booked.", "pass"), (tool("book", party_size=9), "fail"), (tool("transfer_call"), "fail")],
)
def test_a_guardrail_forbids_acts_that_the_original_did_not_make(project, then, outcome):
    stored(BOOKING, project=project)
    earwitness.freeze("booking", 5, "cases", guardrail=True, project=project)
    with model(
        lambda r: then if r["messages"][-1]["role"] == "tool" else tool("book", party_size=2)
    ) as server:
        assert earwitness.replay("cases", project=project, **server.arm()).verdict == outcome


def test_a_guardrail_that_checks_no_words_says_so(project):
    stored(BOOKING, project=project)
    earwitness.freeze("booking", 1, "cases", guardrail=True, project=project)
    with model(lambda _: "Banana.") as server:
        [note] = earwitness.replay("cases", project=project, **server.arm()).notes
    assert note.startswith("Any words would pass 1 case")


def test_a_needless_transfer_is_fixed_by_making_none(project):
    stored(
        script("C: When do you open? / T: transfer_call / A: One moment.", id="c"), project=project
    )
    earwitness.score(project=project)
    earwitness.freeze_all(Selection(scores=["contained=fail"]), "cases", project=project)
    with model(lambda _: "At nine.") as server:
        assert (
            earwitness.replay("cases", project=project, **server.arm()).cases[0].change == "fixed"
        )


@pytest.mark.parametrize("platform", ["vapi", "retell", "elevenlabs"])
def test_every_turn_of_a_platforms_call_is_a_guardrail(project, platform):
    stored(getattr(vendors, platform)("id1", 1_790_000_000), project=project)
    [each] = earwitness.calls(project=project)
    turns = [u.turn for u in each.call.supplied.utterances if u.speaker == "agent"]
    for turn in turns:
        case = earwitness.freeze(each.call.id, turn, "cases", guardrail=True, project=project).case
        assert sum(step.tool is None for step in case.history) == turn - 1
    assert len(load_suite([Path("cases")])) == len(turns) > 1


@pytest.mark.parametrize(
    ("answer", "more", "message"),
    [
        (verdict("pass"), {}, "lets the original turn pass"),
        (verdict("fail"), {"guardrail": True}, "no guardrail"),
        (400, {}, "could not be tried"),
    ],
)
def test_a_rule_is_tried_on_the_original_turn(answer, more, message):
    with model(lambda _: answer) as judge:
        project = Project(transcriber=None, judges={"models": [judge.arm()]})
        stored(BOOKING, project=project)
        with pytest.raises(InputError, match=message):
            earwitness.freeze("booking", 5, "cases", rule="Books for four", project=project, **more)
    shown = json.dumps(judge.asked()[0])
    assert "Booked for two" in shown and "No, four" not in shown and not Path("cases").exists()


def test_details_and_expectations_get_the_same_stand_ins(project):
    call = (
        "A: Your phone number? / C: It is 415 555 0188. / "
        'T: save {"phone": "4155550188"} / A: Saved. / C: Thanks.'
    )
    stored(script(call, id="c"), project=project)
    expect = {"tools": [{"name": "save", "arguments": {"phone": "4155550188"}}]}
    done = earwitness.freeze("c", 3, "cases", expect=expect, project=project)
    assert done.case.was == "pass" and "0188" not in done.path.read_text()
    plain = earwitness.freeze("c", 3, "cases", expect=expect, redact=False, project=project)
    assert plain.path != done.path and "415 555 0188" in plain.path.read_text()


def test_freezing_twice_adds_nothing_and_an_edited_case_is_kept(project):
    stored(BOOKING, project=project)
    first, again = (earwitness.freeze("booking", 5, "cases", project=project) for _ in "12")
    assert first.path == again.path
    first.path.write_text(edited := first.path.read_text() + "known_failure: soon\n")
    assert earwitness.freeze("booking", 5, "cases", project=project).path != first.path
    assert first.path.read_text() == edited


def test_in_bulk_the_scorer_points_at_the_turn():
    project = Project(transcriber=None, scorers={"must_not_say": {"phrases": ["guarantee*"]}})
    calls = [
        script(f"A: Hello. / C: Will I win? / A: {said} / C: Good. / A: Goodbye.", id=name)
        for name, said in {"bad": "I guarantee it.", "good": "I cannot say."}.items()
    ]
    stored(*calls, project=project)
    earwitness.score(project=project)
    [bad], [good] = (
        earwitness.freeze_all(
            Selection(scores=[f"must_not_say={each}"]),
            "cases",
            guardrail=each == "pass",
            project=project,
        ).cases
        for each in ("fail", "pass")
    )
    assert (bad.case.id, bad.case.expect.passes) == ("bad-turn-3", ("must_not_say",))
    assert (bad.case.was, good.case.was) == ("fail", "pass")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["booking", "--turn", 2], "is not the agent's; the nearest that are, are 1, 3, 5"),
        (["booking"], "name one call with its --turn"),
        (["booking", "--turn", 3, "--hears", "name=Ann"], "--hears and --clip go together"),
        (["booking", "--turn", 3, "--expect-arg", "a=1"], "goes with one --expect-tool"),
        ([], "or choose failures"),
    ],
)
def test_mistakes_are_named(project, cli, words, message):
    stored(BOOKING, project=project)
    assert message in " ".join(cli("freeze", *words, "--suite", "cases", code=2).output.split())


AWKWARD = st.sampled_from(["no", "007", "7:30", "1.10", "null", "", " a", "a\n", "*x", "1e3", "42"])
TEXT = AWKWARD | st.text(st.characters(exclude_categories=["Cs"]), max_size=20)
DATA = st.recursive(
    TEXT | st.integers(-(10**12), 10**12) | st.booleans() | st.sampled_from([None, 0.5, -12.25]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXT, DATA)
def test_a_case_reads_back_as_it_was_written(said, data):
    history = [{"caller": said}, {"tool": "t", "arguments": data, "result": data}]
    case = Case(id="c", rule="r", history=history, variables={"v": data})
    Path("c.yaml").write_bytes(case_text(case).encode())
    [read] = load_suite([Path("c.yaml")]).values()
    assert read.model_dump_json() == case.model_dump_json()
