"""The documentation's examples run, and its reference is current."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from suites import model, numbered

import earwitness

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_page(cli, monkeypatch, capsys):
    cli("demo", "--into", ".")
    monkeypatch.setattr(sys, "path", list(sys.path))
    timing, workflow, comparing, own_scorer = blocks("python.md", "python")
    exec(timing + workflow + comparing, {})
    printed = capsys.readouterr().out
    assert "slow-lookup median of 4 replies" in printed and "pass new is better" in printed

    Path("my_scorers.py").write_text(own_scorer)
    Path("earwitness.yaml").write_text("transcriber: off\n" + blocks("python.md", "yaml")[0])
    Path("booking.json").write_text(blocks("importing.md", "json")[0])
    cli("score", "booking.json")
    assert earwitness.show("call-1042").scores["party_fits"].reason == "booked for 4"


@pytest.mark.parametrize("example", blocks("importing.md", "json"))
def test_the_json_examples_import(example):
    Path("example.json").write_text(example)
    assert earwitness.import_calls("example.json").errors == []
    [stored] = earwitness.calls()
    assert [each.turn for each in stored.call.tool_calls] == [2]


@pytest.mark.parametrize(
    "example",
    [
        b
        for p in (
            "configuration",
            "scorers",
            "rules",
            "judges",
            "privacy",
            "service",
            "alerts",
            "deployment",
            "transports",
        )
        for b in blocks(f"{p}.md", "yaml")
    ],
)
def test_the_settings_examples_load(example, monkeypatch):
    monkeypatch.setenv("TRANSCRIBER_KEY", "k")
    Path("earwitness.yaml").write_text(example)
    project = earwitness.Project()
    assert "reply_gap" in project.versions and project.transcriber().name


def test_the_home_made_examples_import():
    for suffix, language in [("txt", "text"), ("csv", "csv")]:
        Path(f"{language}.{suffix}").write_text(blocks("home-made.md", language)[0])
    earwitness.import_calls(".")
    found = [
        (each.call.source_id, len(each.call.supplied.utterances)) for each in earwitness.calls()
    ]
    assert found == [("visit-7", 2), ("visit-8", 2)]


def test_the_reference_pages_are_current():
    written = dict(runpy.run_path(ROOT / "scripts" / "write_reference.py")["pages"]())
    assert len(written) == 3 and written == {path: path.read_text() for path in written}


def test_every_scorer_is_documented():
    page = (ROOT / "docs" / "scorers.md").read_text()
    assert [n for n in earwitness.Project().catalogue.listings if f"| `{n}` |" not in page] == []


@pytest.mark.parametrize(
    ("page", "table"), [("comparing.md", "runs.csv"), ("agreement.md", "labels.csv")]
)
def test_the_commands_on_tables_run(cli, page, table):
    Path(table).write_text(blocks(page, "csv")[0])
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line, comments=True)[1:]
        if table in words or words[0] == "power":
            assert cli(*words, code=3 if words[0] == "compare" else 0).stdout


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_a_bad_call_is_a_failing_test_in_three_commands(cli):
    Path("call.json").write_text(blocks("importing.md", "json")[0])
    with model(lambda _: "That is booked.") as server:
        lines = blocks("replay.md", "sh")[0].replace("http://localhost:8080/v1", server.url)
        for line, code in zip(lines.splitlines(), [0, 0, 1], strict=True):
            cli(*shlex.split(line)[1:], code=code)
    assert "<failure" in Path("junit.xml").read_text()


def test_the_example_case_and_function(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    case, agents, *_ = blocks("replay.md", "yaml")
    Path("case.yaml").write_text(case)
    Path("earwitness.yaml").write_text(agents)
    Path("my_agent.py").write_text(blocks("replay.md", "python")[0])
    assert earwitness.replay("case.yaml", "ours").cases[0].change == "fixed"


def test_the_example_plan(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    numbered(200, expect={"tools": "book"})
    Path("my_agent.py").write_text(blocks("replay.md", "python")[0])
    Path("earwitness.yaml").write_text("agents: {current: {use: 'my_agent:respond'}}")
    Path("plan.yaml").write_text(blocks("plans.md", "yaml")[0])
    for line in blocks("plans.md", "sh")[0].splitlines():
        assert cli(*shlex.split(line, comments=True)[1:]).stdout
