import csv
import json
import sys
from datetime import datetime, time
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stage import Stage, talk, write_json

import earwitness
from earwitness import Project
from earwitness.tables import json_rows

pytestmark = pytest.mark.usefixtures("project")

SAID = [
    ("agent", "Oak Vets, how can I help?"),
    ("caller", "My cat is due: her jabs."),
    ("agent", "Friday at 9:30?"),
]
A, B, C = (text for _, text in SAID)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())
    return path


def stored(*paths, **options):
    done = earwitness.import_calls(paths or ".", **options)
    assert done.errors == []
    return {each.call.source_id: each.call for each in earwitness.calls()}


def turns(call):
    return [(u.speaker, u.text) for u in call.supplied.utterances], [
        u.start_ms for u in call.supplied.utterances
    ]


TIMED, UNTIMED = [1000, 4000, 69_000], [None] * 3


@pytest.mark.parametrize(
    ("name", "text", "starts"),
    [
        ("a.txt", f"Agent: {A}\nCustomer: {B}\nAgent: {C}\n", UNTIMED),
        (
            "a.txt",
            f"\ufeffAGENT: {A}\r\n\r\nPATIENT:\r\nMy cat is due:\r\nher jabs.\r\nAGENT: {C}",
            UNTIMED,
        ),
        (
            "a.md",
            f"# A call\n\n**Assistant:** {A}\n\n**User**: {B}\n\n**Assistant:** {C}\n",
            UNTIMED,
        ),
        (
            "a.txt",
            f"Agent: Jenny\nSite: north\n-----\nAgent (Jenny): {A}\nClient: {B}\nAgent: {C}\nDuration: 1:12",
            UNTIMED,
        ),
        (
            "a.txt",
            f"[00:01] AGENT: {A} [confidence: 0.9]\n[00:04] CLIENT   {B}\n[00:30] AGENT: [silence]\n[01:09] AGENT {C}\n[01:11] <hangup>",
            TIMED,
        ),
        ("a.log", f"Agent (0:01): {A}\nCaller (0:04): {B}\nAgent (1:09): {C}", TIMED),
        ("a.txt", f"Agent  00:01\n{A}\n\nCaller  00:04\n{B}\n\nAgent  01:09\n{C}", TIMED),
        (
            "a.txt",
            f"Started: 2027-01-02 09:30:00\n09:30:01 agent: {A}\n09:30:04 user: {B}\n09:31:09 agent: {C}",
            TIMED,
        ),
        (
            "a.txt",
            f"[1.0s - 3.0s] agent: {A}\n[4.0s - 6.0s] user: {B}\n[69.0s - 70.0s] agent: {C}",
            TIMED,
        ),
        ("a.csv", f'speaker,text,start\nagent,"{A}",1\ncaller,{B},4\nagent,{C},69\n', TIMED),
        (
            "a.csv",
            f"Calls\n\nWho;Start (s);Utterance\nAgent;1,0;{A}\n;;\nAgent;69,0;{C}\nClient;4,0;{B}\n",
            TIMED,
        ),
        (
            "a.tsv",
            f"id\trole\tcontent\tat\n1\tassistant\t{A}\t1000\n2\tuser\t{B}\t4000\n3\tassistant\t{C}\t69000",
            TIMED,
        ),
        ("a.csv", f'turn,speaker,text\n2,caller,{B}\n3,agent,{C}\n1,agent,"{A}"', UNTIMED),
        (
            "a.jsonl",
            "\n".join(
                json.dumps({"t": t / 1000, "from": w, "message": s})
                for t, (w, s) in zip(TIMED, SAID, strict=True)
            ),
            TIMED,
        ),
        (
            "a.txt",
            json.dumps(
                {
                    "started": "2027-01-02T09:30:00Z",
                    "turns": [
                        {"timestamp": 1798882200000 + t, "role": w, "content": s}
                        for t, (w, s) in zip(TIMED, SAID, strict=True)
                    ],
                }
            ),
            TIMED,
        ),
        ("a.json", json.dumps({"transcript": f"Agent: {A}\nCaller: {B}\nAgent: {C}"}), UNTIMED),
        ("a.csv", f'call_id,transcript\na,"Agent: {A}\nCaller: {B}\nAgent: {C}"', UNTIMED),
    ],
)
def test_one_conversation_however_it_is_saved(name, text, starts):
    assert turns(stored(write(name, text))["a"]) == (SAID, starts)


def test_a_workbook_of_turns_with_several_calls():
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    book.active.append(["Call ID", "Date", "Site", "Time", "Speaker", "Text"])
    for second, (who, text) in zip((1, 4, 69), SAID, strict=True):
        for id_ in (7, 8):
            book.active.append(
                [
                    id_,
                    datetime.fromisoformat("2027-01-02 09:30"),
                    f"site {id_}",
                    time(0, *divmod(second, 60)),
                    who,
                    text,
                ]
            )
    book.save("turns.xlsx")
    calls = stored()
    assert [turns(calls[name]) for name in "78"] == [(SAID, TIMED)] * 2
    assert (calls["8"].fields, calls["8"].started_at.isoformat()) == (
        {"Site": "site 8"},
        "2027-01-02T09:30:00+00:00",
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", f"BOT: {A}\nUser: {B}", "a.txt, line 1: cannot tell who 'BOT' is; add --role"),
        ("a.txt", f"Agent: {A}\nUser: {B}\nMaria: {C}", "line 3: cannot tell who 'Maria' is"),
        ("a.txt", f"Ann: {A}\nBo: {B}\nAnn: {C}\nBo: Yes.", "cannot tell who 'Ann' is"),
        ("a.txt", f"Date: 01/02/2027\nAgent: {A}\nUser: {B}", "its day or its month first"),
        ("a.csv", "call_id,speaker,text\n1,agent,Hi\n,caller,Hello", "row 3: it has no call_id"),
        ("a.csv", "speaker,text\nagent,Hi\n,Hello", "row 3: it has words and no speaker"),
        (
            "a.csv",
            "time,speaker,text\n00:01:00,agent,Hi there\n00:04:00,caller,Hello",
            "has no seconds",
        ),
        (
            "a.csv",
            "lot,at,speaker,text\nx,1,agent,Hi\nx,5,agent,Yes\ny,1,agent,Hi\ny,6,agent,No",
            "add a call_id column",
        ),
    ],
)
def test_what_is_unclear_gets_a_message_even_in_a_folder(name, text, message):
    write(f"in/{name}", text)
    assert message in earwitness.import_calls("in").errors[0]


def test_a_mapping_and_a_dry_run(cli):
    write("in/a.txt", f"Bot: {A}\nHuman: {B}\nBot: {C}")
    write("in/todo.txt", "Call the plumber.")
    mapping = "--role", "bot=agent", "--role", "Human=caller"
    call, skipped = cli("import", "in", "--dry-run", "--json", *mapping).rows
    assert [u["speaker"] for u in call["utterances"]] == ["agent", "caller", "agent"]
    assert skipped["skipped"] == "in/todo.txt" and not Path(".earwitness").exists()
    assert "a: text, 3 utterances" in cli("import", "in", "--dry-run", *mapping).stdout
    assert turns(stored(project=Project(roles={"bot": "agent", "human": "caller"}))["a"])[0] == SAID


def test_files_are_grouped_by_folder_or_id_and_the_rest_are_passed_over():
    text = f"Agent: {A}\nCaller: {B}"
    for number, (recording, transcript) in enumerate(
        [
            ("flat/recording-T1.wav", "flat/transcript-T1.txt"),
            ("each/T2/2027-01-02.wav", "each/T2/transcript.txt"),
            ("apart/recordings/T3.wav", "apart/transcripts/T3.txt"),
            ("each/T4/audio.wav", "each/T4/transcript.txt"),
        ]
    ):
        Stage().booking(gaps=[500 + 100 * number] * 3).write(recording)
        write(transcript, text)
    write_json("flat/metadata-T1.json", {"scenario": "jabs", "agent": "desk"})
    unrelated = {
        "README.md": "# Calls\nNote: these are tests.\nAuthor: QA\nThe agent: it is slow.\n",
        "tsconfig.json": "{ // comment\n}",
        "flat/notes-T1.md": "It was slow.",
        "prices.csv": "id,date,price\n1,01/02/2027,4\n",
        "server.log": "INFO: up\nWARN: slow\nINFO: up\nWARN: slow\n",
    }
    for each in unrelated.items():
        write(*each)
    done = earwitness.import_calls(".", caller="left")
    assert (done.errors, sorted(done.skipped)) == ([], sorted(unrelated))
    calls = stored()
    assert sorted(calls) == ["T1", "T2", "T3", "T4"]
    assert all(call.recording and len(call.supplied.utterances) == 2 for call in calls.values())
    assert (calls["T1"].agent, calls["T1"].fields) == ("desk", {"scenario": "jabs"})
    assert earwitness.originals("T2") == [text]


def test_two_conversations_with_like_names_stay_two():
    write("call-1.txt", f"Agent: {A}\nCaller: {B}")
    write("conversation-1.txt", "Agent: Hello.\nCaller: I would like a refund today.")
    assert len(stored()) == 2


@pytest.mark.parametrize("path", ["in", "in/index.csv"])
def test_a_table_describes_a_folder_of_recordings(path):
    for name, gap in (("x", 500), ("y", 900)):
        Stage().booking(gaps=[gap] * 3).write(f"in/wavs/{name}.wav")
    with Path("in/index.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [
                [
                    "File",
                    "Date",
                    "Time",
                    "Agent",
                    "Caller channel",
                    "Tags",
                    "expected_name",
                    "Site",
                ],
                [
                    "C:\\calls\\x.wav",
                    "02/01/2027",
                    "09:30",
                    "desk",
                    "Left",
                    "vip, new",
                    "Daniel",
                    "north",
                ],
                ["y", "13/01/2027", "", "desk", "right", "", "", ""],
                ["z.wav", "", "", "desk", "", "", "", ""],
            ]
        )
    done = earwitness.import_calls(path)
    assert done.imported == 2 and "row 4: no recording" in done.errors[0]
    x, y = (earwitness.show(name).call for name in "xy")
    assert (x.started_at.isoformat(), x.tags, x.expected, x.fields) == (
        "2027-01-02T09:30:00+00:00",
        ("vip", "new"),
        {"name": "Daniel"},
        {"Site": "north"},
    )
    assert (x.recording.layout, y.recording.layout) == ("caller_left", "caller_right")


def test_a_long_list_is_read_an_item_at_a_time(monkeypatch):
    monkeypatch.setattr(json_rows, "_STREAMED_BYTES", 10)
    write(
        "a.json",
        "\ufeff" + json.dumps([talk("Hi.", id=1), {"x": 1}, talk("Hi.", id=2)], indent=1) + "]",
    )
    done = earwitness.import_calls("a.json")
    assert done.imported == 2 and "call 2" in done.errors[0] and "not valid JSON" in done.errors[1]


def test_your_own_importer(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write(
        "ivr_files.py",
        "def read(path):\n if path.suffix == '.ivr':\n  return {'utterances': [{'speaker': 'agent', 'text': path.read_text()}]}",
    )
    write("in/a.ivr", "Press one.")
    assert turns(stored("in", project=Project(importers="ivr_files:read"))["a"])[0] == [
        ("agent", "Press one.")
    ]


PIECES = st.sampled_from(
    [
        *"Agent caller bot Call Date id speaker text start end file transcript turn tool tags time".split(),
        *[": ", ",", ",", ";", "\n", "\n", "\n", '"', "[", "]", " ", "-----", "\t", "\0", "é"],
        *[
            "00:04",
            "1:2:03 PM",
            "4,5",
            "1e999",
            "9" * 400,
            "²",
            "2027-13-45",
            "1/2/27",
            "1798882200",
        ],
    ]
)
HEADS = [
    "",
    "Agent: Hi\nUser: Hi\n",
    "call_id,speaker,text,start,end,date\n1,agent,Hi,",
    "id,transcript,date,time\n1,Agent: Hi,",
    "Date: ",
]


@given(
    st.sampled_from(["a.txt", "a.csv", "a.bin", "a.xlsx"]),
    st.sampled_from(HEADS),
    st.lists(PIECES, max_size=25),
    st.sampled_from(HEADS),
)
def test_any_text_gives_calls_or_a_message(name, head, pieces, tail):
    assert all(
        name in str(each)
        for each in earwitness.preview(write(name, head + "".join(pieces) + "\n" + tail))
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "Call ID: 8\nAgent: Jenny\nDate: 2027-01-02\n\nAgent: Hello.\nCaller: Hi.",
            ["Hello.", "Hi."],
        ),
        ("Call: 8\nAgent: Hello\nCaller: Hi\n\nAgent: Yes?", ["Hello", "Hi", "Yes?"]),
        (
            "Agent: Booked.\nDate: 2027-03-03\nTime: 16:00\nCaller: Thanks.",
            ["Booked. Date: 2027-03-03 Time: 16:00", "Thanks."],
        ),
        (
            "Agent: It is [ref: AB1].\nCaller: (415)\nCaller: [REDACTED]",
            ["It is [ref: AB1].", "(415)", "[REDACTED]"],
        ),
        ("Agent: Hello there. User: A table. Agent: Done.", ["Hello there.", "A table.", "Done."]),
        (
            '{"who": "user", "text": "I", "is_final": false}\n{"who": "user", "text": "I do", "is_final": true}',
            ["I do"],
        ),
    ],
)
def test_no_words_are_lost_or_made_up(text, said):
    [call] = stored(write("a.txt", text)).values()
    assert [each.text for each in call.supplied.utterances] == said


def test_calls_are_neither_merged_nor_split():
    hello = "[00:01] Agent: Hello\n[00:04] Caller: Yes\n[00:08] Agent: Bye\n"
    write("in/both.txt", f"Call 1\n{hello}\n=== Call 2 ===\n{hello}")
    write("in/mon/call_9.txt", hello), write("in/tue/call_9.txt", hello)
    write("in/t.csv", "session_id,call_id,speaker,text\nS,C1,agent,Hi\nS,C2,agent,Hi")
    write("in/u.csv", 'call_id,transcript\nU,"[{""role"":""user"",""content"":""Book""}]"')
    for who, at in (("agent", 1), ("caller", 3)):
        write_json(f"in/c7_{who}.json", [{"speaker": who, "at": at, "text": "Hello there"}])
    for _ in range(2):
        assert [len(each.supplied.utterances) for each in stored().values()] == [
            3,
            3,
            1,
            1,
            1,
            3,
            3,
            2,
        ]
    assert "begin again" in earwitness.import_calls(write("a.txt", hello * 2)).errors[0]
    tickets = "ticket,speaker,text\nT1,agent,Hi\nT1,caller,Yes\nT2,agent,Hi\nT2,caller,No"
    assert "ticket changes" in earwitness.import_calls(write("a.csv", tickets)).errors[0]
    for day in "23":
        done = earwitness.import_calls(
            write(f"{day}.csv", f"call_id,date,speaker,text\n1,2027-01-0{day},caller,Yes")
        )
    assert "a different call" in done.errors[0]


def test_times_of_day_give_the_start_of_the_call():
    call = stored(
        write("a.txt", "Date: 2027-01-02\n[14:30:03] Agent: Hello\n[14:30:07] Caller: Hi")
    )["a"]
    assert (call.started_at.isoformat(), turns(call)[1]) == ("2027-01-02T14:30:03+00:00", [0, 4000])


@pytest.mark.parametrize(
    ("written", "cost"),
    [("$0.25", 0.25), ("0,125", 0.125), ("1,250.5 USD", 1250.5), ("1,250", None), ("€2", None)],
)
def test_a_cost_as_a_spreadsheet_writes_it(written, cost):
    write("a.csv", f'call_id;cost_usd;transcript\n7;{written};"Agent: {A}\nCaller: {B}"\n')
    errors = earwitness.import_calls("a.csv").errors
    assert ("cost_usd" in errors[0]) if cost is None else stored()["7"].cost_usd == cost
