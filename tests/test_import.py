import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from stage import Stage, talk, write_json

import earwitness

pytestmark = pytest.mark.usefixtures("project")

MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Where is my order?"}]},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": '{"code": "007"}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "shipped"},
    {"role": "assistant", "content": "It has shipped."},
    {"role": "user", "content": "Get me a person."},
    {
        "role": "assistant",
        "content": "One moment.",
        "tool_calls": [{"id": "1", "function": {"name": "transfer", "arguments": "{bad"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "ringing"},
]


def counts(*paths, **options):
    done = earwitness.import_calls(paths, **options)
    return done.imported, done.updated, done.duplicates, done.failed


def stored(name):
    return earwitness.show(name).call


def test_a_recording_imported_twice_or_renamed_is_one_call():
    path = Stage().booking().write("a.wav")
    assert counts(path, caller="left") == (1, 0, 0, 0)
    assert counts(path, shutil.copy(path, "copy.wav")) == (0, 0, 2, 0)
    [blob] = Path(".earwitness/audio").rglob("*.wav")
    assert (
        blob.read_bytes() == path.read_bytes()
        and blob.stem == stored("a").recording.files[0].sha256
    )


@pytest.mark.parametrize("mode", [0o444, 0o000])
@pytest.mark.parametrize("words", [("import", "--caller", "left"), ("replay", "--agent", "a:b")])
@pytest.mark.full
def test_a_folder_that_may_not_be_read_is_named_and_not_passed_over(mode, words):
    (locked := Path("in/locked")).mkdir(parents=True)
    for name in "call.wav", "case.yaml":
        (locked / name).touch()
    locked.chmod(mode)
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*as_user, sys.executable, "-m", "earwitness", *words, "in"]
    done = subprocess.run(command, capture_output=True, text=True)
    locked.chmod(0o755)
    assert done.returncode == 2
    assert "in/locked" in done.stderr and "Permission denied" in done.stderr


def test_two_recordings_of_one_name_are_two_calls():
    for folder, gap in [("monday", 500), ("tuesday", 900)]:
        Stage().booking(gaps=[gap] * 3).write(f"{folder}/call.wav")
    assert counts(".", caller="left") == (2, 0, 0, 0)
    assert counts(".", caller="left") == (0, 0, 2, 0)


def test_a_later_record_adds_to_the_call():
    stage = Stage().booking()
    counts(stage.write("a.wav"), caller="left", tags=["first"])
    before = stored("a")
    stage.write(
        "a.wav", record={"id": "call-9", "agent": "desk", "tags": ["second"], "site": "north"}
    )
    assert counts("a.json") == (0, 1, 0, 0)
    after = stored("call-9")
    assert (after.id, after.recording) == (before.id, before.recording)
    assert (after.agent, after.tags, after.fields) == (
        "desk",
        ("first", "second"),
        {"site": "north"},
    )
    assert len(after.supplied.utterances) == 7


def test_an_earlier_export_does_not_undo_a_later_one():
    counts(write_json("late.json", talk("Hello.", "I need a taxi.", "Where to?", id="1")))
    assert counts(write_json("early.json", talk("Hello.", "I need a taxi.", id="1"))) == (
        0,
        0,
        1,
        0,
    )
    assert len(stored("1").supplied.utterances) == 3


def test_one_id_for_two_conversations_is_refused_until_their_sources_differ():
    counts(write_json("a.json", talk("Hello.", "I need a taxi.", id=1)))
    other = write_json("b.json", talk("Hello.", "Cancel my table, please.", id=1))
    assert "belongs to a different call" in earwitness.import_calls(other).errors[0]
    assert counts(other, source="restaurant") == (1, 0, 0, 0)
    with pytest.raises(earwitness.InputError, match="several sources"):
        stored("1")


def test_settings_fill_in_new_calls_and_never_relabel_old_ones():
    path = write_json("a.json", talk("Hello."))
    for version in ("1", "2"):
        earwitness.import_calls(path, project=earwitness.Project(agent_version=version))
    assert stored("a").agent_version == "1"


def test_message_lists_keep_their_tool_calls_in_turn(cli):
    record = {
        "id": "m-1",
        "messages": MESSAGES,
        "success": False,
        "expected_actions": [{"name": "find"}],
        "ended_by": "Agent",
    }
    Path("calls.jsonl").write_text(f"{json.dumps(record)}\n\n{json.dumps(MESSAGES)}\n")
    assert cli("import", "calls.jsonl", "--json").rows[0]["imported"] == 2
    [shown] = cli("show", "m-1", "--json").rows
    assert [(u["turn"], u["speaker"], u["start_ms"]) for u in shown["utterances"]] == [
        (1, "caller", None), (2, "agent", None), (3, "caller", None), (4, "agent", None),
    ]  # fmt: skip
    assert [(t["turn"], t["name"], t["arguments"], t["result"]) for t in shown["tool_calls"]] == [
        (2, "find", {"code": "007"}, "shipped"),
        (4, "transfer", "{bad", "ringing"),
    ]
    assert (shown["prompt"], shown["ended_by"], shown["fields"]) == (
        "Be brief.",
        "agent",
        {"success": False},
    )
    assert shown["expected"] == {"actions": [{"name": "find"}]}
    assert stored("calls:3").tool_calls == stored("m-1").tool_calls


def test_tool_calls_are_placed_among_utterances_by_time():
    utterances = [
        {"speaker": "agent", "text": "Done.", "start_ms": 5000},
        {"speaker": "Customer", "text": "Book it.", "start_ms": 0},
    ]
    counts(
        write_json(
            "a.json", {"utterances": utterances, "tool_calls": [{"name": "book", "start_ms": 3000}]}
        )
    )
    call = stored("a")
    assert [(line.turn, getattr(line, "text", "tool")) for line in call.lines(call.supplied)] == [
        (1, "Book it."),
        (2, "tool"),
        (2, "Done."),
    ]


def test_a_callers_number_is_hashed_with_an_owner_only_key_and_never_stored(project):
    numbers = ["+353 87 123 4567", "353-87-1234567", "+353 87 123 4568"]
    counts(
        write_json(
            "a.json", [talk("Hi.", id=f"n{at}", caller=number) for at, number in enumerate(numbers)]
        )
    )
    keys = [stored(f"n{at}").caller_key for at in range(3)]
    assert keys[0] == keys[1] != keys[2]
    assert stat.S_IMODE(Path(".earwitness/caller.key").stat().st_mode) == 0o600
    assert not any(b"123 4567" in path.read_bytes() for path in Path(".earwitness").glob("*.db*"))


def test_a_json_file_saved_on_windows_reads_the_same():
    text = json.dumps(
        {
            "ID": "w",
            "Utterances": [{"Speaker": " CALLER ", "Text": "Héllo", "start_ms": 10.0}],
            "Agent": None,
        },
        indent=1,
        ensure_ascii=False,
    )
    Path("w.JSON").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert counts("w.JSON") == (1, 0, 0, 0)
    [utterance] = stored("w").supplied.utterances
    assert (utterance.speaker, utterance.text, utterance.start_ms) == ("caller", "Héllo", 10)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"utterances": [', "not valid JSON"),
        ('{"hello": 1}', "no call here"),
        (
            '{"utterances": [{"speaker": "bot", "text": "Hi"}]}',
            "utterances[0].speaker: cannot tell who 'bot' is",
        ),
        (
            '{"utterances": [{"speaker": "agent", "text": "Hi", "start": 25}]}',
            "start_s or start_ms",
        ),
        (
            '{"utterances": [{"speaker": "agent", "text": "Hi", "start_ms": 9, "end_ms": 2}]}',
            "no later",
        ),
        ('{"utterances": [], "started_at": "01/02/2027"}', "cannot be sure"),
        ('{"utterances": [], "language": "Klingon"}', "no language code"),
        ('{"messages": [{"role": "tool", "tool_call_id": "9", "content": ""}]}', "messages[0]"),
        ('{"audio": "../elsewhere.wav"}', "inside the JSON file's folder"),
        ('{"audio": "missing.wav"}', "no such file"),
        ('{"utterances": [], "x": ' + "[" * 100 + "]" * 100 + "}", "nested"),
    ],
)
def test_a_bad_record_names_its_place_and_the_rest_are_imported(cli, content, message):
    Path("calls.jsonl").write_text(
        f"{json.dumps(talk('Hi.'))}\n{content}\n{json.dumps(talk('Bye.'))}\n"
    )
    result = cli("import", "calls.jsonl", "--json", code=2)
    assert (result.rows[0]["imported"], result.rows[0]["failed"]) == (2, 1)
    assert message in result.stderr and "calls.jsonl, line 2" in result.stderr


def test_foreign_json_beside_a_recording_is_ignored():
    Stage().booking().write("a.wav")
    write_json("a.json", {"segments": [], "caller": {"name": "x"}})
    done = earwitness.import_calls(["a.wav", "a.json"], caller="left")
    assert (done.imported, done.errors, done.skipped) == (1, [], ["a.json"])


def test_a_recordings_own_json_says_where_the_caller_is():
    Stage().booking().write("a.wav", record={"caller_channel": "right"})
    counts("a.wav", caller="left")
    assert stored("a").recording.layout == "caller_right"


def test_a_file_for_each_speaker_is_one_call_named_by_its_folder():
    stage = Stage().booking()
    for name, track in zip(["caller", "agent"], stage.samples().T, strict=True):
        stage.write(f"visit-7/{name}.wav", track)
    assert counts("visit-7") == (1, 0, 0, 0)
    earwitness.score()
    assert earwitness.show("visit-7").scores["reply_gap"].value == pytest.approx(1200, abs=100)


@pytest.mark.parametrize(
    "other",
    [
        talk("Hello.", "A taxi, please."),
        talk("Hello.", started_at="2027-01-02"),
        talk("Hello.", agent_version="2"),
        talk("Hello.", tool_calls=[{"name": "hang_up"}]),
    ],
)
def test_two_records_that_share_only_a_files_name_are_two_calls(other):
    write_json("a/call.json", talk("Hello.", started_at="2027-01-01", agent_version="1"))
    write_json("b/call.json", other)
    assert counts(".") == (2, 0, 0, 0)
    assert counts(".") == (0, 0, 2, 0)


def test_a_transcript_joins_no_recording_in_another_folder():
    Stage().booking().write("monday/call.wav")
    write_json("tuesday/call.json", talk("Hello."))
    assert counts(".", caller="left") == (2, 0, 0, 0)


def test_a_file_that_grows_is_still_one_call():
    counts(write_json("a.json", talk("Hello.")))
    assert counts(write_json("a.json", talk("Hello.", "A taxi, please."))) == (0, 1, 0, 0)


def test_one_id_is_refused_for_two_calls_in_which_the_caller_says_little():
    write_json("a.json", talk("Hi.", "Yes.", "Cancelled.", id=1))
    write_json("b.json", talk("Hi.", "Yes, a table for nine.", "Booked.", id=1))
    assert counts(".") == (1, 0, 0, 1)


@pytest.mark.parametrize("record", [None, {}])
def test_a_call_saved_in_two_formats_is_one_call(record):
    stage = Stage().booking()
    stage.write("a.mp3"), stage.write("a.wav", record=record)
    done = earwitness.import_calls(".", caller="left")
    assert (done.imported, done.skipped) == (1, ["a.mp3"])


def test_a_name_that_is_not_text_and_a_linked_folder_are_imported():
    Stage().booking().write("kept/a.wav").rename(os.fsdecode(b"kept/caf\xe9.wav"))
    Path("in").mkdir()
    Path("in/link").symlink_to("../kept")
    Path("kept/loop").symlink_to("../in")
    assert counts("in", caller="left") == (1, 0, 0, 0)
    assert stored("caf\\xe9").recording


@pytest.mark.parametrize(
    "foreign",
    [
        {"messages": [{"level": "info", "message": "Hi"}]},
        {"audio": {"codec": "pcm"}},
        {"utterances": [{"transcript": "Hi"}]},
    ],
)
def test_foreign_json_with_our_keys_does_not_block_its_recording(foreign):
    write_json("a.json", foreign)
    assert counts(Stage().booking().write("a.wav"), caller="left") == (1, 0, 0, 0)


@pytest.mark.parametrize("when", [1798882200, "1798882200000", "2027-01-02 09:30"])
def test_a_start_time(when):
    counts(write_json("a.json", talk("Hi.", started_at=when)))
    assert stored("a").started_at.isoformat() == "2027-01-02T09:30:00+00:00"


@pytest.mark.parametrize("when", [20270102, "20270102093000"])
def test_a_compact_date_is_not_taken_for_a_unix_time(when):
    assert counts(write_json("a.json", talk("Hi.", started_at=when))) == (0, 0, 0, 1)
