import json
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from stage import Stage, talk, write_json

import earwitness
from earwitness.cli import main
from earwitness.demos.timing import CALLS


def modules_after(*words):
    code = (
        "import sys; from earwitness.cli import main; "
        "main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    return set(
        subprocess.run(
            [sys.executable, "-c", code, *words], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_help_and_timing_load_no_more_than_they_need():
    assert not modules_after("--help") & {"numpy", "pydantic", "rich"}
    path = Stage().booking().write("a.wav")
    assert not modules_after("timing", path, "--caller", "left") & {
        "pydantic",
        "sqlalchemy",
        "scipy",
        "av",
    }
    assert not Path(".earwitness").exists()


@pytest.mark.parametrize("name", main.commands)
def test_every_command_has_an_example_and_json(cli, name):
    text = cli(name, "--help").stdout
    assert f"earwitness {name} " in text.partition("Example:")[2] and "--json" in text


def test_timing_reports_a_bad_file_and_does_the_rest(cli):
    stage = Stage().booking()
    stage.say("Wait, stop", at=stage.utterances[-1]["start_ms"] + 500)
    Path("bad.wav").write_text("no")
    result = cli("timing", "bad.wav", stage.write("a.wav"), "--caller", "left", "--json", code=2)
    bad, good = result.rows
    assert (bad["file"], bad["status"], bad["replies"]) == ("bad.wav", "error", [])
    assert "bad.wav" in result.stderr
    assert [r["agent_start_ms"] - r["caller_end_ms"] for r in good["replies"]] == approx(
        [600, 1200, 2500], abs=100
    )
    assert good["speech"][0] == {
        "speaker": "agent",
        "start_ms": approx(700, abs=50),
        "end_ms": good["speech"][0]["end_ms"],
    }
    assert [each["by"] for each in good["overlaps"]] == ["caller"]


def test_init_then_score_in_one_go(cli):
    Stage().booking().write("in/a.wav")
    assert "--caller left or --caller right" in cli("score", "in", "--no-transcribe", code=2).stderr
    cli("init", "--caller", "left")
    assert "caller" in json.loads(Path("earwitness.schema.json").read_text())["properties"]
    [result] = cli("score", "in", "--no-transcribe", "--tag", "trial", "--json").rows
    assert (result["imported"], result["calls"], Path(result["report"]).is_file()) == (1, 1, True)
    assert [row["source_id"] for row in cli("calls", "--tag", "trial", "--json").rows] == ["a"]
    assert "median gap" in cli("timing", "in").stdout
    assert "already exists" in cli("init", code=2).stderr


def test_the_demo_finds_what_was_planted(cli):
    cli("demo", "--into", "demo")
    found = {
        each.call.source_id: each.scores
        for each in earwitness.calls(project=earwitness.Project("demo"))
    }
    assert {
        name: sorted(scorer for scorer, score in scores.items() if score.findings)
        for name, scores in found.items()
    } == {
        "smooth-booking": [],
        "noisy-echo": [],
        "slow-lookup": ["dead_air", "reply_gap"],
        "talks-over-caller": ["talk_over"],
        "will-not-yield": ["time_to_yield"],
        "goes-silent": ["dead_air", "time_to_greeting", "unanswered_turns"],
        "dead-track": ["recording_ok"],
    }
    assert found["noisy-echo"]["backchannels"].value == 1
    lines = json.loads((CALLS / "slow-lookup.json").read_text())["utterances"]
    planted = [
        answer["start_ms"] - question["end_ms"]
        for question, answer in zip(lines[1::2], lines[2::2], strict=True)
    ]
    assert [each.value for each in found["slow-lookup"]["reply_gap"].observations] == approx(
        planted, abs=80
    )
    assert "report.html" in cli("demo", "--into", "demo").stdout


@pytest.mark.usefixtures("project")
def test_the_demo_leaves_a_users_project_alone(cli):
    assert "already there" in cli("demo", "--into", ".", code=2).stderr


@pytest.mark.usefixtures("project")
def test_a_transcript_cannot_drive_the_terminal(cli):
    cli("import", write_json("a.json", talk("[bold]Hi\x1b]0;title\x07")))
    shown = cli("show", "a").stdout
    assert "[bold]Hi" in shown and "\x1b" not in shown


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["show", "nobody"], "no call has the id"),
        (["import", "missing.wav"], "missing.wav: no such file"),
        (["calls", "--since", "01/02/2027"], "write it like 2027-01-31"),
        (["calls", "--score", "reply_gap>2s"], "plain number"),
        (["calls", "--score", "reply_gaps>2"], "no scorer"),
        (["score", "--score", "reply_gaps>2"], "no scorer"),
        (["calls", "--field", "site"], "NAME=VALUE"),
        (["report", "--tag", "none"], "no stored call matches"),
        (["score", "--caller", "left"], "name the files too"),
    ],
)
def test_bad_usage_gets_one_message(cli, words, message):
    cli("import", write_json("a.json", talk("Hi.")))
    assert message in cli(*words, code=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("caler: left", "caler: no such setting"),
        ("caller: middle", "'left' or 'right'"),
        ("caller: left\ncaller: right", "line 2: not valid YAML: caller is set twice"),
        ("caller: [", "not valid YAML"),
        ("agent: &a x\nlanguage: *a", "aliases"),
        ("scorers: {reply_gaps: on}", "no scorer is called"),
        ("scorers: {reply_gaps: off}", "no scorer is called"),
        ("scorers: {reply_gap: {slow: 1}}", "it takes slow_ms"),
        ("scorers: {mine: {use: 'nowhere:f'}}", "cannot load nowhere:f"),
        ("transcriber: {base_url: 'https://me:key@host/v1', model: m}", "any key in api_key_env"),
    ],
)
def test_doctor_explains_bad_settings(cli, text, message):
    Path("earwitness.yaml").write_text(text)
    assert message in cli("doctor", code=1).stdout


def test_settings_stay_as_typed():
    Path("earwitness.yaml").write_text(
        "agent: no\nagent_version: 1.10\ncaller: Left\nscorers:\n  talk_ratio: off\n"
    )
    project = earwitness.Project()
    assert (project.settings.agent, project.settings.agent_version, project.settings.caller) == (
        "no",
        "1.10",
        "left",
    )
    assert "talk_ratio" not in project.scorers


def test_doctor_passes_on_a_sound_machine(cli):
    assert {check["status"] for check in cli("doctor", "--json").rows[0]["checks"]} <= {
        "ok",
        "note",
    }
