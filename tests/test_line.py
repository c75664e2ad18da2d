"""The line and its callers, on a virtual clock."""

import io
import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
import stage
from dialects import media
from hypothesis import given
from hypothesis import strategies as st
from lines import Agent, Exchange, Wire, clip, recorded
from platform_servers import serving
from pytest import approx

import earwitness
from earwitness import InputError, Plan, Project, Recognised, Selection, Word
from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.line.orders import Dial, Order, Speech
from earwitness.line.plain import Plain
from earwitness.line.playout import Playout
from earwitness.line.twilio import Twilio
from earwitness.workflows import placing

QUESTIONS = "Can you tell", "Tuesday is", "It's Daniel"
LONG = "Our prices"


@pytest.fixture(autouse=True)
def exchange(monkeypatch):
    virtual = Exchange()
    monkeypatch.setattr(placing, "Exchange", lambda: virtual)
    return virtual


@pytest.fixture
def call(exchange, project):
    def place(agent, *lines, protocol="twilio", **options):
        url, lines = exchange.add("agent", agent), lines or map(recorded, QUESTIONS)
        return earwitness.call(url, *lines, protocol=protocol, project=project, **options)

    return place


def gaps(called):
    return [each.gap.duration_ms for each in called.replies]


def twilio(**more):
    return Wire(Dial("", Twilio("CA1", {"table": "9"}), **more))


def plain(**more):
    return Wire(Dial("", Plain(Format("pcm16", 8000)), **more))


def level(ms, value=0.25):
    return np.full(ms * 8, value, np.float32)


def sounding_ms(ended, format_=TELEPHONE):
    loud = np.flatnonzero(format_.decode(ended.played))
    return loud[0] / 8, (loud[-1] + 1) / 8


# Time


@pytest.mark.parametrize("sends", ["burst", "paced", "silence", "noise"])
@pytest.mark.parametrize(
    ("delay_ms", "protocol"), [(300, "twilio"), (1130, "pcm"), (3000, "twilio")]
)
def test_a_programmed_delay_is_measured(call, project, sends, delay_ms, protocol):
    called = call(Agent(delay_ms=delay_ms, sends=sends), protocol=protocol)
    assert gaps(called) == approx([delay_ms] * 3, abs=30)
    assert (called.call.ended_by, called.unsaid, called.fault) == ("caller", 0, None)
    both, rate_hz = soundfile.read(project.audio_paths(called.call.recording)[0])
    ours, theirs = (np.flatnonzero(each) / rate_hz for each in (abs(both) > [0.01, 0.02]).T)
    ends = ours[np.diff(ours, append=np.inf) > 1]
    on_the_line_ms = [(theirs[theirs > end][0] - end) * 1000 for end in ends]
    assert on_the_line_ms == approx([delay_ms] * 3, abs=15)


def test_a_callers_last_consonant_is_not_part_of_the_gap(call):
    """The k of "next week" comes after 120 ms of silence."""
    called = call(Agent(delay_ms=1000), *map(recorded, ["I'd like", "Yes, I can", "What does"]))
    assert gaps(called) == approx([1000] * 3, abs=30)


def test_silence_at_the_start_of_a_reply_is_part_of_the_gap(call):
    assert gaps(call(Agent(delay_ms=500, lead_ms=1800))) == approx([2300] * 3, abs=30)


@pytest.mark.parametrize("make", [twilio, plain])
def test_our_buffering_adds_nothing(make):
    wire = make()
    wire.until(113)
    wire.play(level(100))
    wire.until(400)
    assert sounding_ms(wire.ended(), wire.format) == approx((113, 213), abs=0.2)


def test_a_stream_of_silence_that_stalls_and_catches_up_adds_nothing_later():
    wire = twilio()
    for due_ms in range(0, 2000, 20):
        wire.until(580 if 500 <= due_ms < 580 else due_ms)
        wire.play(level(20, 0.25 * (due_ms >= 1500)))
    assert sounding_ms(wire.ended())[0] == approx(1500, abs=0.2)


def test_our_lateness_leaves_a_call_out(call):
    late, slight = (call(Agent(stall=(4000, ms))) for ms in (300, 15))
    assert (late.call.excluded, late.replies) == (placing.LATE, ())
    assert late.call.fields["late_max_ms"] == approx(300, abs=1)
    assert not any(each.status == "ok" for each in late.scores.values())
    assert (slight.call.excluded, len(slight.replies)) == (None, 3)


@given(st.lists(st.tuples(st.integers(0, 150), st.sampled_from("aacm"), st.integers(1, 200))))
def test_the_queue_plays_in_order_and_never_early(steps):
    """Each chunk is at a level of its own, so the track shows where it was put."""
    format_ = Format("pcm16", 8000)
    queue, now_ms, waiting = Playout(format_, 3600), 0, []
    for number, (wait_ms, action, ms) in enumerate(steps):
        now_ms += wait_ms
        now_s, before = now_ms / 1000, bytes(queue.track)
        now = queue.place(now_s)
        if action == "a":
            queue.add(chunk := format_.encode(level(ms, (1000 + number) / 32768)), now_s)
            start = len(queue.track) - len(chunk)
            assert queue.track.startswith(before) and queue.track.endswith(chunk)
            assert start in {len(before), max(now, len(before))}
            assert start >= now - queue.place(0.02)
            assert not any(queue.track[len(before) : start])
        elif action == "c":
            queue.clear(now_s)
            assert queue.track == before[:now]
            waiting = [(0, echo) for _, echo in waiting]
        else:
            queue.mark(echo := (b"%d" % number, True))
            waiting.append((len(before), echo))
        assert queue.reached(now_s) == [echo for at, echo in waiting if at <= now]
        waiting = [(at, echo) for at, echo in waiting if at > now]


# Protocols


def test_a_mark_comes_back_once_its_audio_has_played():
    wire = twilio()
    wire.until(100)
    for name, ms in ("at once", 0), ("first", 490), ("second", 1000):
        wire.play(level(ms))
        wire.tell({"event": "mark", "mark": {"name": name}})
    wire.until(3000)
    echoes = [(at, each["name"]) for at, each in wire.events("mark")]
    assert echoes == [(100, "at once"), (600, "first"), (1600, "second")]


def test_a_clear_returns_the_marks_and_keeps_the_rest_out_of_the_recording():
    wire = twilio()
    wire.play(level(5000))
    wire.tell({"event": "mark", "mark": {"name": "end"}})
    wire.until(1005)
    wire.clear()
    wire.until(6000)
    assert wire.events("mark") == [(1005, {"name": "end"})]
    assert sounding_ms(wire.ended()) == approx((0, 1005), abs=0.2)


def test_twilios_messages_have_its_shapes_and_counters(call, exchange):
    call(Agent(), recorded("I'd like"), {"press": "1#"}, caller_id="+14155550123")
    [wire] = exchange.wires
    connected, *rest = (each for _, each in wire.sent)
    assert connected == {"event": "connected", "protocol": "Call", "version": "1.0.0"}
    assert [each["sequenceNumber"] for each in rest] == [str(n + 1) for n in range(len(rest))]
    assert {each["streamSid"] for each in rest} == {wire.start["streamSid"]}
    assert wire.start["mediaFormat"] == {
        "encoding": "audio/x-mulaw",
        "sampleRate": 8000,
        "channels": 1,
    }
    assert wire.start["tracks"] == ["inbound"]
    assert wire.start["customParameters"]["from_number"] == "+14155550123"
    for number, (at_ms, each) in enumerate(wire.events("media"), 1):
        assert (each["track"], each["chunk"]) == ("inbound", str(number))
        assert each["timestamp"] == str(at_ms) == str(20 * number)
    assert {len(audio) for _, audio in wire.frames()} == {160}
    assert wire.frames()[0][1] == b"\xff" * 160
    keys = [each for _, each in wire.events("dtmf")]
    assert keys == [{"track": "inbound_track", "digit": each} for each in "1#"]
    assert rest[-1]["stop"] == {name: wire.start[name] for name in ("accountSid", "callSid")}


@pytest.mark.parametrize(("protocol", "pitches"), [("pcm", {770, 1336}), ("twilio", set())])
def test_a_key_is_a_tone_only_where_there_is_no_event_for_it(call, exchange, protocol, pitches):
    call(Agent(), {"press": "5"}, protocol=protocol)
    [wire] = exchange.wires
    sent = wire.format.decode(b"".join(audio for _, audio in wire.frames()))
    spectrum = np.abs(np.fft.rfft(np.trim_zeros(sent) if sent.any() else sent, wire.format.rate_hz))
    assert {
        hz for hz in (697, 770, 852, 1209, 1336) if spectrum[hz] > spectrum.max() / 2
    } == pitches


def test_pcm_that_is_cut_in_the_middle_of_a_sample_is_put_together():
    wire = plain()
    audio = wire.format.encode(clip("Maple"))
    for at in range(0, len(audio), 333):
        wire.line.receive(audio[at : at + 333], False)
    wire.until(3000)
    assert wire.ended().played == audio


@pytest.mark.parametrize(
    ("make", "message", "fault"),
    [
        (twilio, b"\0\1", "binary data"),
        (twilio, [], "not one of Twilio's"),
        (twilio, {"event": "media", "media": {"payload": 7}}, "not one of Twilio's"),
        (twilio, media(b"\xff", "another"), "lacks the streamSid"),
        (twilio, media(b"RIFF....WAVE", ""), "WAV header"),
        (plain, media(b"\xff", ""), "check the protocol"),
    ],
)
def test_a_broken_protocol_is_named(make, message, fault):
    wire, is_text = make(), not isinstance(message, bytes)
    wire.line.receive(json.dumps(message).encode() if is_text else message, is_text)
    assert fault in wire.ended().faults[0]


# Endings


@pytest.mark.parametrize(
    ("agent", "options", "by", "unsaid"),
    [
        (Agent(), {}, "caller", 0),
        (Agent(ends=(7000, "agent")), {}, "agent", 2),
        (Agent(ends=(7000, "connection_lost")), {}, "connection_lost", 2),
        (Agent(replies=("Of course",)), {}, "timeout", 0),
        (Agent(), {"max_s": 7}, "timeout", 2),
        (Agent(delay_ms=70_000), {"wait_s": 90}, "caller", 0),
    ],
)
def test_endings_are_distinct_and_a_quiet_call_survives(call, agent, options, by, unsaid):
    called = call(agent, **options)
    assert (called.call.ended_by, called.unsaid) == (by, unsaid)


@pytest.mark.parametrize(("make", "heard_ms"), [(twilio, 500), (plain, 2000)])
def test_what_is_queued_at_a_hang_up_plays_only_on_pcm(make, heard_ms):
    wire = make()
    wire.play(level(2000))
    wire.until(500)
    wire.line.end("agent")
    assert sounding_ms(wire.ended(), wire.format) == approx((0, heard_ms), abs=0.2)


def test_odd_events_from_the_agent_do_not_lose_the_call(call):
    events = [
        {"type": "transcript", "role": "caller", "text": "A table."},
        {"type": "transcript", "role": ["agent"], "text": 7},
        {"type": "tool_call", "name": "book", "arguments": {"size": 2}, "result": {"ok": 1}},
        {"type": "tool_call", "name": "note", "arguments": [1]},
        {"type": "tool_call", "name": ""},
        {"type": "tool_call"},
        {"type": ["clear"]},
    ]
    called = call(Agent(events=events), recorded("Great"), protocol="pcm")
    assert [each.text for each in called.call.supplied.utterances] == ["A table."]
    assert [each.name for each in called.call.tool_calls] == ["book", "note"]
    assert called.call.tool_calls[0].arguments == {"size": 2}


# Conditions


def test_jitter_holds_frames_back_and_keeps_their_order(call, exchange):
    for line in {}, {"jitter_ms": 100}:
        call(Agent(replies=()), recorded("I'd like"), line=line, wait_s=1)
    clean, shaken = (each.frames() for each in exchange.wires)
    held_ms = {b[0] - a[0] for a, b in zip(clean, shaken, strict=False)}
    assert len(held_ms) > 2 and held_ms <= set(range(0, 101, 20))
    assert [audio for _, audio in shaken] == [audio for _, audio in clean[: len(shaken)]]


def test_the_agent_hears_its_echo_and_the_recording_does_not(call, project):
    agent = Agent(replies=())
    called = call(agent, {"press": "1"}, line={"echo_db": -20, "echo_ms": 200}, wait_s=1)
    recording = called.call.recording
    both, _ = soundfile.read(project.audio_paths(recording)[0])
    sent, _ = soundfile.read(project.store.blobs.path(recording.sent))
    assert sent[1600:24_000] == approx(both[:22_400, 1] / 10, abs=0.003)
    assert both[:24_000, 1].any() and not both[:24_000, 0].any()


def test_an_echo_of_one_frame_ago_is_whole():
    wire = twilio(bed=TELEPHONE.silence(160), echo=(20, 1))
    wire.play(level(1000))
    wire.until(1000)
    assert TELEPHONE.decode(b"".join(audio for _, audio in wire.frames())).min() > 0.2


def test_a_caller_waits_out_an_agent_that_goes_on():
    wire = twilio()
    wire.play(clip(LONG))
    wire.send(Order(Speech(0, TELEPHONE.encode(level(100))), pause_ms=1000))
    wire.until(10_000)
    assert wire.ended().said[0] == approx(len(clip(LONG)) / 8 + 1000, abs=100)


# Scenarios


class Mishearing:
    name, word_times = "mishearing", True

    def transcribe(self, samples, language):
        return Recognised([Word(text="4155550199", start_ms=0, end_ms=100)], "en")


mishearing = Mishearing()
BOOKING = {"opening": "I'd like to book a check-up.", "facts": {"name": "Daniel Moore"}}
BOOKER = Agent(replies=("And the name", "You're booked", "Goodbye"))
SCRIPT = {"script": ["I'd like to book a check-up.", "The name is Daniel Moore."]}
CLIPS = {
    "I'd like to book a check-up.": "I'd like",
    "The name is Daniel Moore.": "It's Daniel",
    "That's all, thank you. Goodbye.": "Thank you",
    "Hello?": "Great",
    "Hello? Are you still there?": "Can you tell",
    "Sorry, let me stop you there.": "Wait, stop",
    "Okay, thank you.": "Great",
}
visits = []


def nothing(visit):
    visits.append(visit)
    return {}


def misheard(visit):
    return {"name": "Somebody Else"}


@pytest.fixture
def run(exchange, tmp_path):
    """Gives the result, with each arm's stored `calls` and its `cases` by the arm's name."""
    Path("clips").mkdir()
    index = {text: recorded(opening, "clips").name for text, opening in CLIPS.items()}
    soundfile.write("clips/right.wav", clip("Tuesday is")[:2400], stage.RATE)
    stage.write_json("clips/clips.yaml", index)

    def start(scenario, arms, *, ears=None, **plan):
        transcriber = {"use": ears} if ears else "off"
        stage.write_json("earwitness.yaml", {"transcriber": transcriber})
        stage.write_json("case.yaml", scenario)
        arms = {"agent": arms} if isinstance(arms, Agent) else arms
        phoned = {n: {"call": exchange.add(n, a), "protocol": "twilio"} for n, a in arms.items()}
        plan = {"suite": "case.yaml", "arms": phoned, "voice": {"clips": "clips"}} | plan
        with Project(tmp_path) as project:
            result = earwitness.run(Plan(**plan), project=project)
            attempts = project.store.runs.get(result.id).attempts
            ids = [
                each.call or each.turn.placed.call for each in attempts if each.call or each.turn
            ]
            calls = [each.call for each in project.store.calls.get(ids)]
        return Ran(result, calls)

    return start


class Ran:
    def __init__(self, result, calls):
        self.result, self.calls = result, calls
        self.cases = {each.arm: each for each in result.cases}

    def acts(self, kind=None):
        return [each for each in self.calls[0].caller_acts if kind in {None, each.kind}]


@pytest.fixture
def any_words():
    """A voice that answers any text with the same second of speech."""
    soundfile.write(wav := io.BytesIO(), clip("Tuesday is"), stage.RATE, format="WAV")
    with serving(lambda *_: (200, wav.getvalue())) as server:
        yield {"base_url": server.url, "model": "m", "name": "v"}


@pytest.mark.parametrize("sends", ["silence", "noise"])
def test_endless_silence_ends_a_turn(run, sends):
    ran = run(BOOKING, replace(BOOKER, sends=sends), ears="stage:parrot")
    assert [each.text for each in ran.acts()] == [*CLIPS][:3]
    assert ran.result.verdict == "pass"


@pytest.mark.parametrize(
    ("agent", "more", "reason"),
    [
        (Agent(sends="silence"), {"max_s": 6}, "had not finished after 6 s"),
        (Agent(sends="silence", replies=()), {}, "stopped answering"),
        (Agent(sends="silence", replies=(), greeting=None), {}, "said nothing"),
        (Agent(ends=(7000, "agent")), {}, "1 line of the scenario unsaid"),
        (Agent(ends=(7000, "connection_lost")), {}, "the agent failed"),
    ],
)
def test_an_unfinished_script_cannot_pass(run, agent, more, reason):
    ran = run(SCRIPT | more, agent)
    assert ran.result.verdict == "fail" and reason in ran.cases["agent"].reason


def test_a_script_that_is_hung_up_on_without_an_answer_fails(run):
    ran = run({"script": SCRIPT["script"][:1]}, Agent(replies=(), ends=(12_000, "agent")))
    assert ran.result.verdict == "fail" and "hung up early" in ran.cases["agent"].reason


def test_a_script_that_runs_out_of_lines_is_no_hang_up(run):
    ran = run({"script": SCRIPT["script"][:1]}, BOOKER, ears="stage:parrot")
    [hang_ups] = ran.result.callers.counts["hang-ups"].values()
    assert (hang_ups.calls, hang_ups.of) == ([], 1)


def test_music_is_no_answer(run, monkeypatch):
    at_s = np.arange(4 * stage.RATE) / stage.RATE
    notes = 0.2 * np.sin(2 * np.pi * np.where(at_s % 1 < 0.5, 440, 660) * at_s) * (at_s % 0.5 < 0.4)
    said = stage.lines() | {"Music": ("agent", notes)}
    monkeypatch.setattr(stage, "lines", lambda: said)
    ran = run({"script": SCRIPT["script"][:1]}, Agent(replies=("Music",)))
    assert ran.calls[0].ended_by == "caller"
    assert ran.result.verdict == "fail" and "stopped answering" in ran.cases["agent"].reason


@pytest.mark.parametrize(("more", "measured"), [({}, 1), ({"greeting_s": 0}, 2)])
def test_what_may_be_a_late_greeting_has_no_gap(run, more, measured):
    ran = run(SCRIPT | more, Agent(greeting=None), scorers=["reply_gap"])
    heard = ran.calls[0].listening
    assert any("greeting_s" in each for each in ran.result.notes) == (measured == 1)
    assert len(earwitness.show(ran.calls[0].id).scores["reply_gap"].observations) == measured
    assert (len(heard.replies), len(heard.unmeasured)) == (measured, 2 - measured)


def test_a_late_answer_is_not_timed_from_the_next_line(call):
    called = call(Agent(replies=("Of course",), greeting=None, lead_ms=6300), wait_s=4.2)
    assert gaps(called) == [] and len(called.call.listening.unmeasured) == 1


def test_a_reply_in_the_silence_at_the_end_of_a_clip_is_an_answer(call):
    soundfile.write("long.wav", np.pad(clip("Can you tell"), (0, 5 * stage.RATE)), stage.RATE)
    called = call(Agent(), Path("long.wav"))
    assert called.call.ended_by == "caller" and gaps(called) == [approx(700, abs=30)]


def test_loud_steady_noise_ends_a_turn():
    wire = twilio()
    wire.play(np.random.default_rng(0).normal(0, 0.07, 8 * 20_000))
    wire.send(Order())
    wire.until(4000)
    assert len(wire.reports) == 1


def test_an_interruption_with_no_overlap_is_excluded(run):
    ran = run(SCRIPT | {"manner": {"talks_over_greeting": True}}, Agent(greeting=None))
    assert ran.result.arms["agent"].excluded == {placing.NO_OVERLAP: 1}
    assert ran.result.verdict != "pass"


def test_a_barge_in_that_a_short_reply_left_no_room_for_is_excluded(run):
    scenario = {"script": SCRIPT["script"][:1], "manner": {"barge_ins": 1}}
    ran = run(scenario, Agent(replies=("Goodbye",) * 2), seed=1)
    assert ran.result.arms["agent"].excluded == {placing.NO_OVERLAP: 1}


def test_a_burst_that_is_never_cleared_plays_on_and_fails_to_yield(run):
    deaf = Agent(replies=(LONG, "And the name", "You're booked"))
    arms = {"deaf": deaf, "polite": replace(deaf, yields_ms=200)}
    ran = run(SCRIPT | {"manner": {"barge_ins": 1}}, arms)
    assert "did not give way" in ran.cases["deaf"].reason
    assert (ran.cases["deaf"].status, ran.cases["polite"].status) == ("fail", "pass")
    spoke_ms = {each.agent: each.listening.overlaps[0].holding.duration_ms for each in ran.calls}
    assert spoke_ms["deaf"] == approx(len(clip(LONG)) / 8, abs=100) and spoke_ms["polite"] < 1300


def test_a_caller_who_leaves_before_giving_its_name_is_not_applicable_in_each_arm(run):
    scenario = BOOKING | {"expected": ["name"], "then": {"turn": 2, "hang_up": True}}
    ran = run(scenario, {"a": BOOKER, "b": BOOKER}, ears="stage:parrot", reset="test_line:nothing")
    counts = ran.result.callers.counts["wrong or missing values"]
    assert [(each.calls, each.of, each.not_applicable) for each in counts.values()] == [
        ([], 0, 1)
    ] * 2


def test_a_name_that_was_given_and_taken_down_wrongly_fails(run):
    scenario = BOOKING | {"expected": ["name"]}
    ran = run(scenario, BOOKER, ears="stage:parrot", reset="test_line:misheard")
    assert ran.result.verdict == "fail" and "Somebody Else" in ran.cases["agent"].reason


@pytest.mark.parametrize(("phone", "calls"), [("4155550123", 0), ("4155550199", 1)])
def test_garbled_digits_are_found_before_the_agent_is_called(
    run, exchange, any_words, phone, calls
):
    scenario = {"script": ["It is {phone}."], "facts": {"phone": phone}}
    ran = run(scenario, Agent(), ears="test_line:mishearing", voice=any_words)
    assert len(exchange.wires) == calls and ran.result.verdict != "fail"
    assert ("garbles the phone" in str(ran.result.arms["agent"].excluded)) == (not calls)


def test_every_draw_comes_from_the_seed_and_is_alike_in_all_arms(run, exchange):
    scenario = SCRIPT | {"manner": {"barge_ins": 1}}
    line = {"rough": {"snr_db": 30, "loss": "5%", "jitter_ms": 60}}
    agent = Agent(replies=(LONG, "And the name", "You're booked"), yields_ms=200, hears=0.05)
    sent = []
    for seed in 1, 1, 2:
        exchange.wires.clear()
        run(scenario, {"a": agent, "b": agent}, conditions=line, seed=seed)
        first, second = (each.frames() for each in exchange.wires)
        assert first == second
        sent.append(first)
    assert sent[0] == sent[1] != sent[2]


def test_arms_of_different_speeds_get_identical_bytes(run, exchange):
    arms = {name: Agent(delay_ms=ms, hears=0.05) for name, ms in [("quick", 500), ("slow", 1730)]}
    ran = run(SCRIPT, arms, conditions={"noisy": {"snr_db": 30, "codec": "opus"}})
    spoken = []
    for wire in exchange.wires:
        starts, frames = wire.line.turns.said.values(), wire.frames()
        spoken.append([[audio for at, audio in frames if 0 <= at - ms < 2400] for ms in starts])
    assert spoken[0] == spoken[1] and len(spoken[0]) == 2
    assert (ran.result.callers.matched, ran.result.callers.shared) == (2, 2)


@pytest.mark.parametrize(("caller_id", "numbers"), [(None, 4), ("+14155550123", 1)])
def test_each_trial_has_its_own_identity_or_the_run_says_not(run, exchange, caller_id, numbers):
    visits.clear()
    scenario = {"script": ["Hello?"], "caller_id": caller_id}
    ran = run(scenario, {"a": Agent(), "b": Agent()}, repeats=2, reset="test_line:nothing")
    seen = {
        (w.start["callSid"], w.start["customParameters"]["from_number"]) for w in exchange.wires
    }
    assert seen == {(each.call_id, each.caller_id) for each in visits}
    assert (len(seen), len({number for _, number in seen})) == (4, numbers)
    assert any("share a caller_id" in each for each in ran.result.notes) == bool(caller_id)


def test_a_hang_up_and_a_lost_connection_end_trials_differently(run):
    arms = {by: Agent(ends=(7000, by)) for by in ("agent", "connection_lost")}
    ran = run({"script": SCRIPT["script"][:1]}, arms)
    assert {each.agent: each.ended_by for each in ran.calls} == {by: by for by in arms}
    assert [ran.cases[by].status for by in arms] == ["pass", "fail"]


def test_a_trial_in_which_we_ran_late_is_excluded(run):
    ran = run(SCRIPT, Agent(stall=(4000, 300)))
    assert ran.result.arms["agent"].excluded == {placing.LATE: 1}


def test_calls_under_different_callers_are_not_compared(run, tmp_path):
    for mood in "frozen", "moving":
        run(BOOKING, {mood: BOOKER}, ears="stage:parrot", caller=mood)
    sides = {
        side: Selection(agent=mood, origin="simulation")
        for side, mood in [("baseline", "frozen"), ("candidate", "moving")]
    }
    with Project(tmp_path) as project, pytest.raises(InputError, match="caller"):
        earwitness.compare(**sides, metric="reply_gap", project=project)


def test_a_caller_talks_over_the_greeting(run):
    ran = run(SCRIPT | {"manner": {"talks_over_greeting": True}}, Agent(yields_ms=200))
    [overlap] = ran.calls[0].listening.overlaps
    assert [each.kind for each in ran.acts()] == ["talks_over_greeting", "says"]
    assert overlap.by == "caller" and overlap.holding.start_ms < 400
    assert ran.result.verdict == "pass"


def test_a_backchannel_overlaps_and_takes_no_turn(run):
    ran = run(SCRIPT | {"manner": {"backchannels": True}}, Agent(replies=(LONG,) * 2, delay_ms=700))
    assert [each.kind for each in ran.acts()] == ["says", "backchannel"] * 2
    assert [each.by for each in ran.calls[0].listening.overlaps] == ["caller"] * 2
    assert len(ran.calls[0].listening.replies) == 2 and ran.result.verdict == "pass"


def test_a_long_silence_is_in_the_audio_and_is_not_the_agents_gap(run):
    ran = run(BOOKING | {"manner": {"long_silence_ms": 9000}}, BOOKER, ears="stage:parrot")
    heard = ran.calls[0].listening
    ends = [each.end_ms for each in heard.lanes["agent"].speech]
    waits = [a.start_ms - max(ms for ms in ends if ms < a.start_ms) for a in ran.acts()]
    assert [ms for ms in waits if ms > 2000] == approx([9000], abs=100)
    assert max(each.gap.duration_ms for each in heard.replies) < 800


@pytest.mark.parametrize(("delay_ms", "is_cut_off"), [(600, True), (2000, False)])
def test_a_pause_in_mid_sentence_tempts_a_hasty_agent(run, any_words, delay_ms, is_cut_off):
    scenario = {"script": SCRIPT["script"][:1], "manner": {"mid_pause_ms": 1500}}
    ran = run(scenario, Agent(delay_ms=delay_ms), voice=any_words)
    heard, [act] = ran.calls[0].listening, ran.acts()
    [(before, after)] = pairwise(heard.lanes["caller"].speech)
    assert after.start_ms - before.end_ms == approx(1500, abs=100)
    starts = [each.start_ms for each in heard.lanes["agent"].speech]
    assert any(act.start_ms < each < act.end_ms for each in starts) == is_cut_off


def test_the_one_who_answers_speaks_first(run, exchange):
    agent = replace(BOOKER, greeting=None, replies=("Maple", *BOOKER.replies))
    ran = run(BOOKING | {"answers": True}, agent, ears="stage:parrot")
    assert [each.text for each in ran.acts()] == ["Hello?", *[*CLIPS][:3]]
    assert ran.acts()[0].start_ms < 1000 and ran.calls[0].direction == "outbound"
    assert exchange.wires[0].start["customParameters"]["from_number"] == "+12025550100"
