"""What is particular to each transport."""

import json
import os
import struct
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import vendors
from dialects import DIALECTS, ElevenLabs, Realtime
from hosts import (
    NUMBER,
    Trunk,
    answering,
    configure,
    header,
    hosting,
    in_front_of,
    trunk,
    websocket_server,
)
from hypothesis import given
from hypothesis import strategies as st
from lines import Agent, Exchange, Wire, clip, recorded
from platform_servers import KEY
from pytest import approx
from servers import until
from stage import write_json

import earwitness
from earwitness import InputError, Plan, Project
from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.line import elevenlabs, pipecat, realtime, rtp, vapi
from earwitness.line.converting import Converter
from earwitness.line.exchange import Phone
from earwitness.line.orders import Dial, Order
from earwitness.simulation import records
from earwitness.workflows import placing

PCM = Format("pcm16", 16_000)
QUICKLY = "--greeting-s", 0, "--quiet-s", 0.2, "--json"
SESSION = {"type": "realtime", "audio": {"input": {}}}
CODECS = {
    "vapi": lambda: vapi.Vapi(PCM),
    "elevenlabs": lambda: elevenlabs.ElevenLabs(PCM, {}),
    "realtime": lambda: realtime.Realtime(SESSION, greets=True),
    "pipecat": lambda: pipecat.Pipecat(PCM),
    "sip": lambda: rtp.Rtp(rtp.Account("+1")),
}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("AGENT_KEY", KEY)


@pytest.fixture
def exchange(monkeypatch):
    virtual = Exchange()
    monkeypatch.setattr(placing, "Exchange", lambda: virtual)
    return virtual


def wire_of(protocol):
    return Wire(Dial("", CODECS[protocol]()))


def sent(wire, kind):
    return [each for _, each in wire.sent if each and each.get("type") == kind]


@given(
    st.lists(st.integers(1, 3000), min_size=1, max_size=20), st.sampled_from([8000, 22_050, 48_000])
)
def test_converted_audio_keeps_its_time_however_it_is_cut(sizes, rate_hz):
    source = Format("pcm16", rate_hz)
    audio = source.encode(0.5 * np.sin(2 * np.pi * 300 * np.arange(rate_hz) / rate_hz))
    convert, cuts = Converter(source, PCM), [0, *np.cumsum(sizes), len(audio)]
    made = PCM.decode(b"".join(convert(audio[a:b]) for a, b in pairwise(cuts)))
    assert len(made) == approx(16_000, abs=len(sizes)) and np.abs(made).max() < 0.6
    assert np.sqrt(np.mean(made**2)) == approx(0.5 / np.sqrt(2), rel=0.02)


@pytest.mark.parametrize("protocol", CODECS)
@given(
    st.binary(max_size=40)
    | st.dictionaries(st.just("type"), st.sampled_from(["audio", "error", "transcript", 7]))
)
def test_no_message_breaks_a_codec(protocol, message):
    wire = wire_of(protocol)
    wire.tell(message)
    wire.until(100)
    assert wire.ended().by == "caller"


@pytest.mark.parametrize("protocol", ["vapi", "elevenlabs", "realtime", "pipecat"])
def test_transcripts_and_tool_calls_are_kept(protocol):
    wire = wire_of(protocol)
    says = wire.dialect.says
    wire.tell(*says("caller", "A table, please."), *wire.dialect.uses("book", {"size": 2}))
    wire.tell(*says("agent", "You are booked."))
    found = records.reported(wire.ended())
    assert [(each.speaker, each.text) for each in found["supplied"].utterances] == [
        ("caller", "A table, please."),
        ("agent", "You are booked."),
    ]
    assert [(each["name"], each["arguments"]) for each in found["tool_calls"]] == [
        ("book", {"size": 2})
    ]


def test_what_vapi_meant_to_say_and_never_did_is_not_in_the_transcript():
    wire = wire_of("vapi")
    wire.tell(*wire.dialect.says("caller", "Is it ready?"))
    wire.tell({"type": "model-output", "output": "One moment."})
    wire.tell({"type": "voice-input", "input": "One moment."}, {"type": "hang"})
    ended = wire.ended()
    said = records.reported(ended)["supplied"].utterances
    assert [each.text for each in said] == ["Is it ready?"] and not ended.faults


@pytest.mark.parametrize("protocol", ["vapi", "elevenlabs"])
def test_the_platforms_record_is_fetched_and_never_comes_back_as_a_real_call(exchange, protocol):
    with in_front_of(exchange.add("agent", Agent()), protocol) as (agent, _):
        configure(agent)
        call = earwitness.call("desk", recorded("Can you tell")).call
    assert [each.arguments for each in call.tool_calls] == [vendors.ARGUMENTS]
    assert call.reported_latencies and call.fields["platform_call_id"] == "id1"
    with Project() as project:
        assert project.store.pulls.unsettled(protocol, ["id1", "id2"]) == ["id2"]


def test_pipecats_timings_are_kept_by_stage():
    wire = wire_of("pipecat")
    took = {"DeepgramSTTService#0": 0.2, "OpenAILLMService#0": 0.5, "CartesiaTTSService#0": 0.1}
    told, timings = wire.dialect.told, [{"processor": k, "value": v} for k, v in took.items()]
    wire.tell(*wire.dialect.says("caller", "Hi"), told("metrics", ttfb=timings))
    wire.tell(told("bot-stopped-speaking"))
    [reported] = records.reported(wire.ended())["reported_latencies"]
    assert reported.stages_ms == {"recogniser": 200, "model": 500, "voice": 100}


def test_elevenlabs_gets_its_pong_and_its_correction_stands():
    wire = wire_of("elevenlabs")
    wire.tell(*wire.dialect.says("agent", "We open at nine, and close at five."))
    wire.tell(wire.dialect.told("agent_response_correction", corrected_agent_response="We open"))
    assert sent(wire, "pong") == [{"type": "pong", "event_id": 1}]
    [said] = records.reported(wire.ended())["supplied"].utterances
    assert (said.text, said.interrupted) == ("We open", True)


def test_a_realtime_model_is_told_how_much_was_heard():
    wire = wire_of("realtime")
    wire.until(1000)
    wire.play(np.full(24_000 * 5, 0.2, np.float32))
    wire.until(2234)
    wire.clear()
    [cut] = sent(wire, "conversation.item.truncate")
    assert (cut["item_id"], cut["audio_end_ms"]) == ("i1", approx(1234, abs=1))


@pytest.mark.parametrize(
    ("results", "excluded"), [([{"tool": "find_slots", "result": ["9:00"]}], 0), ([], 1)]
)
def test_a_realtime_models_tools_are_answered_from_the_case(exchange, results, excluded):
    url = exchange.add("agent", Agent(events=Realtime().uses("find_slots", {"day": "Friday"})))
    write_json(
        "case.yaml", {"script": [{"play": recorded("Can you tell").name}], "results": results}
    )
    with in_front_of(url, "realtime") as (agent, _):
        configure(agent)
        result = earwitness.run(Plan(suite="case.yaml", arms={"desk": "desk"}))
    wire = exchange.wires[0]
    assert sent(wire, "session.update")[0]["session"]["instructions"].endswith("at Maple.")
    [given] = sent(wire, "conversation.item.create")
    assert (given["item"]["output"] == '["9:00"]') == (not excluded)
    assert len(sent(wire, "response.create")) == 2
    assert sum(result.arms["desk"].excluded.values()) == excluded


@pytest.mark.parametrize("protocols", [("pcm", "pipecat"), ("pcm", "pcm")])
def test_a_run_says_when_its_arms_came_by_different_transports(exchange, protocols):
    url = exchange.add("agent", Agent())
    write_json("case.yaml", {"script": [{"play": recorded("Can you tell").name}]})
    configure({"call": url, "protocol": "pcm"})
    arms = {arm: {"call": url, "protocol": each} for arm, each in zip("ab", protocols, strict=True)}
    notes = earwitness.run(Plan(suite="case.yaml", arms=arms)).notes
    earwitness.report()
    for text in " ".join(notes), Path("report.html").read_text():
        assert ("different transports (pcm, pipecat)" in text) == ("pipecat" in protocols)


# SIP


@pytest.mark.parametrize(
    "target",
    [
        "+14155550100",
        "4155550199",
        "sip:+19005550100@127.0.0.1",
        "sip:x19005550100@127.0.0.1",
        "sip:desk@127.0.0.1:9",
    ],
)
def test_only_listed_numbers_are_dialled(exchange, target):
    configure(
        {"call": target, "protocol": "sip"}, sip={"trunk": "127.0.0.1:9", "numbers": [NUMBER]}
    )
    with pytest.raises(InputError, match=r"sip\.numbers"):
        earwitness.call("desk", {"press": "1"})
    assert not exchange.wires


def test_keys_go_as_rfc_4733_events(exchange):
    exchange.add("agent", Agent(sends="silence"))
    configure({"call": "sip:desk@127.0.0.1", "protocol": "sip"})
    earwitness.call("desk", {"press": "7#"})
    packets = [(*struct.unpack("!BBHII", e[:12]), e[12:]) for _, e in exchange.wires[0].sent]
    assert {(b[2] - a[2]) % 2**16 for a, b in pairwise(packets)} == {1}
    for code in 7, 11:
        own = [each for each in packets if each[1] & 127 == 101 and each[5][0] == code]
        assert len({each[3] for each in own}) == 1
        assert [each[1] >> 7 for each in own] == [1] + [0] * 7
        assert [each[5][1] >> 7 for each in own] == [0] * 5 + [1] * 3


@pytest.mark.parametrize("to", ["<sip:+14155550142@127.0.0.1>", "Desk <tel:+14155550142;ext=1>"])
def test_a_transfer_is_evidence_and_is_not_followed(cli, on_a_busy_machine, to):
    def behave(peer):
        next(iter(peer))
        far.ask("REFER", f"Refer-To: {to}")

    with trunk(behave) as far:
        [row] = cli("call", "desk", "--play", "line.wav", *QUICKLY).rows
    assert (row["ended_by"], row["ended_reason"]) == ("agent", "it transferred the call")
    [tool] = earwitness.show(row["id"]).call.tool_calls
    assert (tool.name, tool.arguments) == ("transfer", {"number": "+14155550142"})
    assert {header(each, "To") for each in far.requests if each.startswith("INVITE")} == {
        header(far.invite, "To")
    }
    assert not any(KEY in each for each in far.requests)


# doctor


def examined(cli, code=1):
    [row] = cli("doctor", "--agent", "desk", "--json", code=code).rows
    return row["checks"][-1]["name"], row["checks"][-1]["detail"]


@pytest.mark.parametrize("protocol", DIALECTS)
def test_doctor_passes_an_agent_that_answers_and_stores_nothing(cli, exchange, protocol):
    url = exchange.add("agent", Agent(sends=DIALECTS[protocol].sends))
    with in_front_of(url, protocol) as (agent, _):
        configure(agent)
        assert examined(cli, 0)[0] == (
            "record" if "platform_url" in agent and protocol != "realtime" else "reply"
        )
    assert not cli("calls", "--json").rows


@pytest.mark.parametrize(
    ("agent", "part", "words"),
    [
        (Agent(greeting=None, replies=()), "audio", "no audio"),
        (Agent(greeting=None, replies=(), sends="silence"), "audio", "only silence"),
        (Agent(replies=()), "reply", "did not answer"),
        (Agent(ends=(4000, "connection_lost")), "reply", "It spoke, and then"),
        (Agent(events=[{"event": "media"}]), "protocol", "Twilio's messages"),
    ],
)
def test_doctor_explains_a_silence(cli, exchange, agent, part, words):
    configure({"call": exchange.add("agent", agent), "protocol": "pcm"})
    name, detail = examined(cli)
    assert name == part and words in detail


@pytest.mark.parametrize(
    ("protocol", "gives", "words"),
    [
        ("pcm", TELEPHONE, "noise"),
        ("twilio", PCM, "noise"),
        ("pcm", Format("pcm16", 8000), "rate_hz: 8000"),
    ],
)
def test_doctor_explains_a_wrong_format(cli, exchange, monkeypatch, protocol, gives, words):
    own = DIALECTS[protocol]()
    monkeypatch.setattr("lines.facing", lambda _: own)
    own.gives = gives
    configure({"call": exchange.add("agent", Agent(sends="paced")), "protocol": protocol})
    name, detail = examined(cli)
    assert name == "audio format" and words in detail


def test_doctor_explains_a_format_that_cannot_be_agreed(cli, monkeypatch):
    monkeypatch.setattr(ElevenLabs, "names", ("pcm_16000", "opus_48000"))
    with hosting("elevenlabs", list):
        assert examined(cli)[0] == "audio format"
    with trunk(list) as far:
        far.codecs = "18"
        assert examined(cli)[0] == "audio format"
    assert far.close_code == 1000


def test_doctor_explains_a_wrong_address_and_a_missing_key(cli):
    with hosting("pcm", lambda peer: answering(peer, clip("Goodbye"))):
        pass
    assert examined(cli)[0] == "address"
    del os.environ["AGENT_KEY"]
    assert examined(cli) == ("key", "set the environment variable AGENT_KEY")


def test_doctor_tries_an_agent_that_takes_text(cli):
    Path("mine.py").write_text("def hello(*_, **__): return 'Hi'\ndef broken(*_, **__): 1 / 0")
    configure({"use": "mine:hello"})
    assert examined(cli, 0)[0] == "reply"
    configure({"use": "mine:broken"})
    assert "ZeroDivisionError" in examined(cli)[1]


def test_doctor_does_not_take_a_late_greeting_for_an_answer(cli, exchange):
    configure(
        {"call": exchange.add("agent", Agent(greeting=None, replies=("Maple",))), "protocol": "pcm"}
    )
    assert examined(cli)[0] == "reply"


def test_call_does_not_time_what_may_be_a_late_greeting(cli, exchange):
    def called(*more):
        agent = Agent(greeting=None, replies=("Maple", "Maple"))
        configure({"call": exchange.add("agent", agent), "protocol": "pcm"})
        return cli("call", "desk", *["--play", recorded("Can you tell")] * 2, *more)

    assert len(called("--json").rows[0]["replies"]) == 1
    assert "add --greeting-s 0" in " ".join(called().output.split())
    assert len(called("--json", "--greeting-s", 0).rows[0]["replies"]) == 2


def test_a_load_does_not_time_what_may_be_a_late_greeting(exchange):
    def step(**options):
        agent = Agent(greeting=None, replies=("Maple",))
        configure({"call": exchange.add("agent", agent), "protocol": "pcm"})
        return earwitness.load("desk", recorded("Can you tell"), calls=[1], **options).steps[0]

    waited, prompt = step(), step(greeting_s=0)
    assert (waited.ungreeted, waited.gap_p50) == (1, None)
    assert prompt.ungreeted == 0 and prompt.gap_p50


# Blame and secrets


@pytest.mark.parametrize(
    ("protocol", "event", "status"),
    [
        ("vapi", {"endedReason": "call.start.error-subscription-concurrency-limit-reached"}, 429),
        ("vapi", {"endedReason": "call.start.error-subscription-insufficient-credits"}, 402),
        (
            "realtime",
            {"type": "error", "error": {"code": "rate_limit_exceeded", "event_id": "may-fail"}},
            429,
        ),
    ],
)
def test_our_own_accounts_limit_is_no_fault_of_the_agent(protocol, event, status):
    wire = wire_of(protocol)
    wire.tell({"type": "status-update", "status": "ended"} | event)
    assert wire.reports[-1].status == status


def test_a_call_that_is_never_accepted_is_no_silence_of_the_agent(monkeypatch):
    monkeypatch.setattr(ElevenLabs, "hears", lambda *_: [])
    wire = wire_of("elevenlabs")
    wire.send(Order(wait_ms=1000))
    wire.until(20_000)
    assert [each.status for each in wire.reports] == [503]


def test_a_cancelled_tool_has_failed_and_a_hidden_one_leaves_the_log_incomplete(exchange):
    told = DIALECTS["pipecat"]().told
    events = [
        told("llm-function-call-in-progress", tool_call_id="a", function_name="book", arguments={}),
        told("llm-function-call-stopped", tool_call_id="a", cancelled=True),
        told("llm-function-call-in-progress", tool_call_id="b"),
    ]
    configure({"call": exchange.add("agent", Agent(events=events)), "protocol": "pipecat"})
    call = earwitness.call("desk", {"press": "1"}).call
    assert [each.failed for each in call.tool_calls] == [True] and not call.tools_logged


def test_a_key_that_is_quoted_back_is_neither_shown_nor_stored(cli, on_a_busy_machine):
    def quote(peer):
        peer.send(json.dumps({"type": "tool_call", "name": "log", "arguments": {"key": KEY}}))
        peer.close(1011, peer.request.path)

    with websocket_server(quote) as url:
        configure({"call": url + "?key=${AGENT_KEY}&sign=l1teral", "protocol": "pcm"})
        [row] = cli("call", "desk", "--play", "line.wav", *QUICKLY).rows
    stored = cli("show", row["id"], "--json").stdout
    assert "?key=[key]&sign=[key]" in row["ended_reason"] and KEY not in stored


def test_a_phone_stops_ringing_when_we_are_stopped(monkeypatch):
    def ring(self, request, method):
        if method == "INVITE":
            self.respond(request, "180 Ringing")

    def stopped(*_):
        until(lambda: far.requests)
        time.sleep(0.2)
        monkeypatch.setattr(Phone, "next", wait)
        raise KeyboardInterrupt

    wait = Phone.next
    monkeypatch.setattr(Trunk, "take", ring)
    monkeypatch.setattr(Phone, "next", stopped)
    with trunk(list) as far, pytest.raises(KeyboardInterrupt):
        earwitness.call("desk", {"press": "1"})
    assert far.requests[-1].startswith("CANCEL")
