"""What every transport but LiveKit must do. Time is on a virtual clock, and endings on sockets."""

import json
from contextlib import ExitStack
from dataclasses import replace
from queue import Queue

import numpy as np
import pytest
import soundfile
from dialects import DIALECTS
from hosts import answering, configure, hosting, in_front_of
from lines import Agent, Exchange, clip, recorded
from platform_servers import KEY
from pytest import approx
from stage import write_json

import earwitness
from earwitness import Plan, Project
from earwitness.simulation.transports import TRANSPORTS
from earwitness.workflows import placing

QUICKLY = "--play", "line.wav", "--greeting-s", 0, "--quiet-s", 0.2, "--json"
QUESTIONS = "Can you tell", "Tuesday is", "It's Daniel"


@pytest.fixture(params=DIALECTS)
def protocol(request, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", KEY)
    return request.param


@pytest.fixture
def virtual(protocol, monkeypatch):
    """It makes an `Agent` the project's `desk`."""
    monkeypatch.setattr(placing, "Exchange", lambda: exchange)
    exchange = Exchange()

    def install(agent):
        url = exchange.add("agent", replace(agent, sends=DIALECTS[protocol].sends))
        configure(stack.enter_context(in_front_of(url, protocol))[0])

    with ExitStack() as stack:
        yield install


def gaps(called):
    return [each.gap.duration_ms for each in called.replies]


def test_no_transport_is_left_out():
    assert {*DIALECTS, "livekit"} == {*TRANSPORTS}


@pytest.mark.parametrize("delay_ms", [330, 1490])
def test_a_programmed_delay_is_measured_within_40_ms(virtual, protocol, delay_ms):
    virtual(Agent(delay_ms=delay_ms))
    called = earwitness.call("desk", *map(recorded, QUESTIONS))
    assert gaps(called) == approx([delay_ms] * 3, abs=40)
    assert (called.call.ended_by, called.fault, called.call.excluded) == ("caller", None, None)
    assert called.call.fields["transport"] == protocol


@pytest.mark.parametrize("yields_ms", [200, None])
def test_a_barge_in_is_heard_to_stop_the_agent_or_not(virtual, yields_ms):
    virtual(Agent(replies=("Our prices", "And the name", "You're booked"), yields_ms=yields_ms))
    said = {"Hello?": "I'd like", "Sorry, let me stop you there.": "Wait, stop"}
    write_json("clips.yaml", {text: recorded(opening).name for text, opening in said.items()})
    write_json("case.yaml", {"script": ["Hello?"], "manner": {"barge_ins": 1}})
    with Project() as project:
        plan = Plan(suite="case.yaml", arms={"desk": "desk"}, voice={"clips": "."})
        [attempt] = project.store.runs.get(earwitness.run(plan, project=project).id).attempts
        call = earwitness.show(attempt.turn.placed.call, project=project).call
    [overlap] = call.listening.overlaps
    if yields_ms:
        assert overlap.holding.end_ms - overlap.entering.start_ms == approx(yields_ms, abs=120)
    else:
        assert overlap.holding.duration_ms == approx(len(clip("Our prices")) / 8, abs=100)


def test_a_call_survives_two_minutes_of_silence(virtual):
    virtual(Agent(delay_ms=120_000))
    called = earwitness.call("desk", recorded(QUESTIONS[0]), wait_s=150)
    assert gaps(called) == [approx(120_000, abs=40)] and called.call.ended_by == "caller"


def test_the_caller_hangs_up_once_it_is_answered(cli, protocol, on_a_busy_machine):
    left = Queue()

    def behave(peer):
        answering(peer, clip("Goodbye", peer.dialect.gives.rate_hz))
        left.put(peer)

    with hosting(protocol, behave):
        [row] = cli("call", "desk", *QUICKLY).rows
        peer = left.get(timeout=30)
    assert (row["ended_by"], row["fault"], len(row["replies"])) == ("caller", None, 1)
    assert peer.was_hung_up_on
    assert peer.dialect.is_left == (protocol in {"twilio", "vapi", "pipecat"})
    both, rate_hz = soundfile.read(row["recording"])
    energy = np.sum(clip("Goodbye", rate_hz) ** 2)
    assert np.sum(both[:, 1] ** 2) == approx(energy, rel=0.05)


@pytest.mark.parametrize(("way", "by"), [("hang_up", "agent"), ("drop", "connection_lost")])
def test_a_hang_up_is_told_from_a_dropped_connection(cli, protocol, on_a_busy_machine, way, by):
    def behave(peer):
        for at, _ in enumerate(peer):
            if at < 5:
                peer.play(np.zeros(peer.dialect.gives.frame_samples, np.float32))
            elif at == 10:
                getattr(peer, way)()

    with hosting(protocol, behave):
        [row] = cli("call", "desk", *QUICKLY, "--wait-s", 30).rows
    assert row["ended_by"] == by


def test_a_refused_key_is_named_as_the_cause(cli, protocol, monkeypatch, on_a_busy_machine):
    monkeypatch.setenv("AGENT_KEY", "wr0ng")
    with hosting(protocol, list):
        said = cli("call", "desk", *QUICKLY[:-1], code=2).output
        [row] = cli("doctor", "--agent", "desk", "--json", code=1).rows
    assert ("407" if protocol == "sip" else "401") in said
    assert [(each["name"], each["status"]) for each in row["checks"]] == [("key", "fail")]
    assert "wr0ng" not in said + json.dumps(row) and not cli("calls", "--json").rows
