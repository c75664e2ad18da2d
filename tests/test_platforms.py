import base64
import json
from pathlib import Path

import pytest
import vendors
from google.protobuf.json_format import ParseDict
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from pytest import approx
from stage import Stage, write_json
from vendors import LINES, T0

import earwitness
from earwitness import Selection

pytestmark = pytest.mark.usefixtures("project")

RECORDS = {
    "vapi": vendors.vapi(),
    "vapi report": vendors.vapi_report(vendors.vapi()),
    "vapi list": [vendors.vapi()],
    "retell": vendors.retell(),
    "retell event": {"event": "call_ended", "call": vendors.retell()},
    "retell page": {"items": [vendors.retell()], "has_more": False},
    "elevenlabs": vendors.elevenlabs(),
    "elevenlabs event": {"type": "post_call_transcription", "data": vendors.elevenlabs()},
    "livekit": vendors.livekit(),
    "livekit trace": vendors.otlp(vendors.LIVEKIT_SPANS),
    "pipecat trace": vendors.otlp(vendors.PIPECAT_SPANS),
    "connect": vendors.contact_lens(),
}


def only_call():
    [found] = earwitness.calls()
    return found.call


def imported(*records, **options):
    for number, record in enumerate(records):
        assert earwitness.import_calls(write_json(f"{number}.json", record), **options).errors == []
    return only_call()


@pytest.mark.parametrize("name", RECORDS)
def test_turns_times_and_tools(name):
    call, platform = imported(RECORDS[name]), name.split()[0]
    said = call.supplied.utterances
    assert call.source == platform
    assert [(u.speaker, u.text) for u in said] == [(who, text) for who, *_, text in LINES]
    starts = [int(s) * 1000 if platform == "elevenlabs" else round(s * 1000) for _, s, *_ in LINES]
    ends = [
        None if platform in {"elevenlabs", "pipecat"} else round(e * 1000) for *_, e, _ in LINES
    ]
    assert ([u.start_ms for u in said], [u.end_ms for u in said]) == (starts, ends)
    if platform != "connect":
        [tool] = call.tool_calls
        assert (tool.turn, tool.name, tool.arguments, tool.result) == (
            3,
            "book",
            vendors.ARGUMENTS,
            "booked",
        )
        assert call.started_at.timestamp() == T0
        assert [(each.turn, each.total_ms) for each in call.reported_latencies] == [(3, 1300)]


@pytest.mark.parametrize("name", ["vapi", "vapi report", "retell", "elevenlabs"])
def test_what_the_platform_says_of_the_call(project, name):
    call = imported(RECORDS[name])
    assert (call.agent, call.agent_version, call.ended_by, call.direction) == (
        "Jenny",
        "7",
        "caller",
        "inbound",
    )
    assert (call.cost_usd, call.duration_ms, call.variables["site"]) == (0.12, 8000, "north")
    assert call.supplied.utterances[-1].node == "booking"
    assert call.caller_key == project.store.keys.caller_key(vendors.CALLER)
    [original] = earwitness.originals(call.id)
    assert original.keys() == RECORDS[name].keys()
    assert not any(b"hunter2" in path.read_bytes() for path in Path(".earwitness").glob("*.db*"))


def test_a_later_record_adds_and_an_earlier_one_takes_nothing_away():
    whole = vendors.retell()
    began = {key: whole[key] for key in ("call_id", "agent_id")} | {"call_status": "ongoing"}
    midway = vendors.retell(lines=LINES[:2], call_status="ongoing", disconnection_reason=None)
    call = imported(began, whole | {"call_analysis": {"call_summary": "A booking."}}, midway)
    assert (len(call.supplied.utterances), call.ended_by, call.fields["summary"]) == (
        3,
        "caller",
        "A booking.",
    )
    assert len(earwitness.originals(call.id)) == 3


def test_a_call_that_never_connected_is_not_contained():
    unanswered = vendors.vapi(endedReason="customer-did-not-answer", startedAt=None, artifact={})
    name = imported(unanswered).id
    earwitness.score()
    assert earwitness.show(name).scores["contained"].status == "not_applicable"


def test_a_tool_that_its_platform_says_failed_backs_no_claim():
    record = vendors.retell()
    record["transcript_with_tool_calls"][4]["successful"] = False
    name = imported(record).id
    earwitness.score()
    assert earwitness.show(name).scores["claims_backed"].value is False


def test_other_webhook_events_are_no_errors():
    report = RECORDS["vapi report"]
    update = {"message": {"type": "status-update", "call": report["message"]["call"]}}
    Path("hooks.log").write_text("\n".join(map(json.dumps, [update, report, update])))
    done = earwitness.import_calls("hooks.log")
    assert (done.imported, done.errors) == (1, [])


def protobuf(spans):
    request = vendors.otlp(spans)
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in ("traceId", "spanId", "parentSpanId"):
            span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
    return ParseDict(request, TracesData()).SerializeToString()


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0, 1)])
def test_a_trace_may_come_in_parts_over_several_imports(order):
    for part in order:
        Path(f"{part}.bin").write_bytes(protobuf(vendors.LIVEKIT_SPANS[part::3]))
        earwitness.import_calls(f"{part}.bin")
    call = only_call()
    assert [(u.start_ms, u.text) for u in call.supplied.utterances] == [
        (s * 1000, t) for _, s, _, t in LINES
    ]
    assert imported(vendors.livekit()).id == call.id


def recorded(builder, **more):
    stage = Stage().booking(gaps=(1700, 1800, 1900))
    lines = [
        (u["speaker"], u["start_ms"] / 1000, u["end_ms"] / 1000, u["text"])
        for u in stage.utterances
    ]
    return stage, builder(lines=lines, **more)


@pytest.mark.parametrize(
    "order", [["in"], ["in/audio", "in/all.json"], ["in/all.json", "in/audio"]]
)
def test_a_recording_finds_its_record_by_the_id_in_its_name(order):
    stage, record = recorded(vendors.vapi)
    write_json("in/all.json", [record, vendors.vapi("other")])
    stage.write(f"in/audio/{record['id']}-1790000000-stereo.wav")
    stage.write(f"in/audio/{record['id']}-1790000000-mono.wav", stage.samples().mean(axis=1))
    for path in order:
        assert earwitness.import_calls(path, caller=None if path == "in" else "left").errors == []
    assert {
        each.call.source_id: each.call.recording and each.call.recording.layout
        for each in earwitness.calls()
    } == {record["id"]: "caller_left", "other": None}


@pytest.mark.parametrize(("step", "layout"), [(1, "caller_left"), (-1, "caller_right")])
def test_retells_word_times_show_which_channel_is_the_callers(step, layout):
    stage, record = recorded(vendors.retell)
    stage.write("0.wav", stage.samples()[:, ::step])
    assert imported(record).recording.layout == layout


def test_elevenlabs_audio_comes_in_a_webhook_of_its_own():
    stage = Stage().booking()
    sound = base64.b64encode(
        stage.write("a.mp3", stage.samples().mean(axis=1)).read_bytes()
    ).decode()
    record = vendors.elevenlabs()
    audio = {
        "type": "post_call_audio",
        "data": {"conversation_id": record["conversation_id"], "full_audio": sound},
    }
    call = imported(audio, record)
    assert (call.recording.layout, len(call.supplied.utterances)) == ("mixed", 3)


def test_stages_that_do_not_add_up_are_shown_with_the_remainder():
    stage, record = recorded(vendors.vapi, endedAt=None)
    stages = {"modelLatency": 700, "voiceLatency": 250, "transcriberLatency": 150}
    record["artifact"]["performanceMetrics"]["turnLatencies"] = [stages | {"turnLatency": 1100}] * 3
    stage.write("0.wav")
    name = imported(record).id
    earwitness.score()
    scores = earwitness.show(name).scores
    assert (scores["reported_gap"].value, scores["reply_gap"].value) == (1100, approx(1800, abs=80))
    assert scores["unreported_gap"].value == scores["reply_gap"].value - 1100
    assert scores["unreported_gap"].parts["model_ms"] == 700
    assert "1,100 ms reported" in scores["unreported_gap"].reason


@pytest.mark.parametrize(
    ("name", "gap"),
    [("vapi", 1800), ("elevenlabs", None), ("pipecat trace", None), ("seconds", None)],
)
def test_coarse_times_yield_no_latency(name, gap):
    rounded = [
        {"speaker": who, "text": text, "start": round(s), "end": round(e)}
        for who, s, e, text in LINES
    ]
    call = imported(RECORDS.get(name, rounded))
    earwitness.score()
    scores = earwitness.show(call.id).scores
    assert (scores["transcript_gap"].value, scores["reply_gap"].value) == (gap, None)


def test_a_complaint_leads_to_its_call(cli):
    tuesday = Selection(on="tuesday", timezone="America/Los_Angeles").since.timestamp()
    hours = {"before": -1, "early": 1, "late": 23, "after": 25}
    calls = [vendors.retell(name, tuesday + hour * 3600) for name, hour in hours.items()]
    calls[2]["latency"]["e2e"]["values"] = [4000]
    earwitness.import_calls(
        write_json("a.json", [*calls, vendors.retell("other", tuesday, agent_name="Max")])
    )
    earwitness.score()
    asked = "calls", "--agent", "jenny", "--on", "Tuesday", "--timezone", "America/Los_Angeles"
    assert [row["source_id"] for row in cli(*asked, "--sort", "reported_gap", "--json").rows] == [
        "late",
        "early",
    ]
    assert (
        "2 caller: Book me in"
        in cli(*asked, "--words", "me in", "--words", "maple", "--limit", 1).stdout
    )
    assert cli("calls", "--words", 'booked" OR "maple', "--json").rows == []
    assert len(cli("calls", "--ended-reason", "HANGUP", "--agent", "agent_1", "--json").rows) == 5


JUNK = st.sampled_from(
    [
        None,
        "",
        "x",
        "9" * 30,
        -1,
        0,
        1.5,
        1e300,
        10**30,
        True,
        [],
        [None],
        [[]],
        {},
        {"a": {}},
        "\0",
    ]
)


def places(value):
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, each in items:
        yield value, key
        yield from places(each)


OTHERS = [
    vendors.twilio(call=vendors.TWILIO_CALL),
    {"id": "m", "messages": vendors.HISTORY},
    {
        "call_id": "e",
        "events": [
            {
                "at_s": 1,
                "event": {
                    "type": "transcript",
                    "role": "user",
                    "transcriptType": "final",
                    "transcript": "Hi",
                },
            }
        ],
    },
    {
        "started": "2 Jan 2027 09:30",
        "tags": "a",
        "turns": [{"who": w, "start": s, "end": e, "said": t, "turn": 1} for w, s, e, t in LINES],
    },
    {
        "caller_channel": "left",
        "utterances": [{"speaker": "agent", "text": "Hi", "start_ms": 1}],
        "tool_calls": [{"name": "a", "turn": 1}],
    },
]


@settings(max_examples=1200)
@given(st.data())
def test_a_damaged_record_gives_a_call_or_a_message(data):
    record = json.loads(json.dumps(data.draw(st.sampled_from([*RECORDS.values(), *OTHERS]))))
    for _ in range(data.draw(st.integers(1, 3))):
        spots = list(places(record))
        holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        holder[key] = json.loads(json.dumps(data.draw(JUNK)))
    found = list(earwitness.preview(write_json("a.json", record)))
    assert all("a.json" in str(each) for each in found)
