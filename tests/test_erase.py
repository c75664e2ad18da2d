import time
from pathlib import Path

import pytest
import vendors
from dialogues import script
from stage import Stage, write_json
from test_judges import server as server

import earwitness
from earwitness import Project, Selection

pytestmark = pytest.mark.usefixtures("project")


def stored_bytes():
    return b"".join(
        path.read_bytes() for path in Path(".earwitness").rglob("*") if path.is_file()
    ).lower()


def names():
    return sorted(each.call.source_id for each in earwitness.calls())


@pytest.mark.sqlite
def test_no_byte_of_an_erased_call_is_left(cli, server):
    stage, project = Stage().booking(), Project(judges=server.settings(), transcriber=None)
    lines = [
        vendors.LINES[0],
        ("caller", 2.6, 4.1, "I keep a quokka named Zebulon."),
        vendors.LINES[2],
    ]
    stage.write("in/xylophone.wav")
    write_json(
        "in/xylophone.json", vendors.vapi("xylophone", lines=lines, metadata={"pet": "marsupial"})
    )
    earlier = vendors.vapi("earlier", vendors.T0 - 3600)
    others = [script(f"A: Hello {n}. / C: Hi.", id=n) for n in range(300)]
    write_json("in/others.json", [earlier, *others])
    earwitness.import_calls("in", project=project)
    both = Selection(source="vapi")
    earwitness.score(both, project=project)
    earwitness.judge_pair("earlier", "xylophone", project=project)
    earwitness.report(both, project=project)
    call = earwitness.show("xylophone").call
    traces = [
        b"quokka",
        b"zebulon",
        b"marsupial",
        b"xylophone",
        call.id.encode(),
        call.recording.files[0].sha256.encode(),
    ]
    assert all(each in stored_bytes() for each in traces)
    assert "xylophone" in earwitness.show("earlier", project=project).scores["resolved"].reason

    [done] = cli("calls", "erase", "xylophone", "--json").rows
    assert [each for each in traces if each in stored_bytes()] == []
    assert not list(Path(".earwitness/audio").glob("*/*")) and len(names()) == 301
    assert [Path(each).name for each in done["copies"][:3]] == [
        "xylophone.json",
        "xylophone.wav",
        "report.html",
    ]
    assert done["copies"][3].startswith("the judge m at")
    assert len(list(earwitness.calls(Selection(words="hello")))) == 300


@pytest.mark.parametrize("number", ["+1 (415) 555-0142", "415 555 0142"])
def test_a_caller_is_erased_however_the_number_is_written(cli, number):
    calls = [
        vendors.vapi("a"),
        vendors.retell("b"),
        vendors.retell("c", from_number="+14155550143"),
    ]
    earwitness.import_calls(write_json("a.json", calls))
    assert "Would erase 2 calls" in cli("calls", "erase", "--caller", number, "--dry-run").stdout
    cli("calls", "erase", "--caller", number)
    assert names() == ["c"] and b"5550142" not in stored_bytes()
    assert "no call has the caller" in cli("calls", "erase", "--caller", number, code=2).stderr


def test_a_recording_that_another_call_has_stays():
    stage = Stage().booking()
    for name in "ab":
        stage.write(f"{name}.wav", record={"id": name})
    ids = earwitness.import_calls(".", caller="left").ids
    assert earwitness.erase(Selection(ids=ids[:1])).shared_recordings == 1
    earwitness.score()
    assert earwitness.show("b").scores["reply_gap"].status == "ok"


def test_many_calls_are_erased_only_on_purpose(cli):
    earwitness.import_calls(write_json("a.json", [vendors.vapi("a"), vendors.vapi("b")]))
    assert "say which" in cli("calls", "erase", "--yes", code=2).stderr
    assert "add --yes" in cli("calls", "erase", "--agent", "jenny", code=2).stderr
    assert (
        "after `erase`"
        in cli("calls", "--tag", "x", "erase", "--agent", "jenny", "--yes", code=2).stderr
    )
    assert names() == ["a", "b"]
    cli("calls", "erase", "--agent", "jenny", "--yes")
    assert names() == []


def test_retention():
    now = int(time.time())
    calls = [vendors.vapi(str(days), now - days * 86_400) for days in (1, 29, 31)]
    write_json("a.json", [*calls, script("A: Hi.", id="undated")])
    assert earwitness.import_calls("a.json", project=Project(retention_days=30)).expired == 1
    assert len(earwitness.erase(older_than_days=7).ids) == 1
    assert names() == ["1", "undated"]
