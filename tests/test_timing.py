"""The listener on audio, including the ways in which other harnesses got timing wrong."""

import numpy as np
import pytest
from pytest import approx
from scipy import signal
from stage import Stage, tone

import earwitness
from earwitness.audio import activity
from earwitness.audio.spectrum import spectra

GAPS = [600, 1200, 2500]


def timed(stage, samples=None):
    return earwitness.timing(stage.write("call.wav", samples), caller="left")


def gaps(result):
    return [reply.gap.duration_ms for reply in result.replies]


def test_both_edges_of_each_gap_are_found():
    stage = Stage().booking()
    result = timed(stage)
    assert [r.caller_end_ms for r in result.replies] == approx(
        [u["end_ms"] for u in stage.utterances[1::2]], abs=60
    )
    assert [r.agent_start_ms for r in result.replies] == approx(
        [u["start_ms"] for u in stage.utterances[2::2]], abs=40
    )
    assert (result.status, result.overlaps, result.faults) == ("ok", (), ())


def test_the_caller_may_be_on_the_right():
    stage = Stage().booking()
    mirrored = earwitness.timing(
        stage.write("mirrored.wav", stage.samples()[:, ::-1]), caller="right"
    )
    assert mirrored.replies == timed(stage).replies


def test_how_long_a_pause_is_bridged_does_not_move_a_gap(monkeypatch):
    stage, measured = Stage().booking(), []
    for pause_ms in (100, 500):
        monkeypatch.setattr(activity, "PAUSE_MS", pause_ms)
        measured.append(timed(stage).replies)
    assert measured[0] == measured[1] and len(measured[0]) == 3


def test_silent_audio_at_the_start_of_a_reply_lengthens_the_gap():
    stage = Stage().booking(gaps=[gap + 400 for gap in GAPS])
    for reply in stage.utterances[2::2]:
        stage.sound(
            "agent", reply["start_ms"] - 400, np.random.default_rng(1).normal(0, 3e-4, 3200)
        )
    assert gaps(timed(stage)) == approx([gap + 400 for gap in GAPS], abs=70)


@pytest.mark.parametrize("gain_db", [-10, -20, -26])
def test_a_soft_one_word_answer_never_yields_a_gap_from_an_earlier_turn(gain_db):
    stage = Stage().booking()
    stage.say("Could I move")
    stage.say("Tuesday is", after=10_500, gain_db=gain_db, cut_ms=480)
    stage.say("Yes, I have", after=900)
    result = timed(stage)
    assert gaps(result)[3:] == approx([900], abs=150) or (
        len(result.unmeasured),
        len(result.replies),
    ) == (1, 3)


def test_a_quiet_caller_is_timed_like_any_other():
    assert gaps(timed(Stage().booking(caller_db=-24))) == approx(GAPS, abs=100)


def test_steady_noise_is_not_speech():
    stage = Stage().booking()
    samples = stage.samples()
    rumble = signal.lfilter([1], [1, -0.8], np.random.default_rng(2).normal(size=len(samples)))
    samples[:, 0] += rumble / rumble.std() * 0.018
    assert gaps(timed(stage, samples)) == approx(GAPS, abs=150)


@pytest.mark.parametrize("delay_ms", [0, 120, 450])
def test_each_voice_leaking_into_the_other_channel_makes_no_turns(delay_ms):
    stage = Stage().booking()
    samples = stage.samples()
    result = timed(stage, samples + np.roll(samples[:, ::-1], delay_ms * 8, axis=0) * 0.18)
    assert gaps(result) == approx(GAPS, abs=100)
    assert result.overlaps == ()


def test_ringing_and_key_tones_are_not_speech():
    stage = Stage()
    stage.sound("agent", 300, tone(440, 480, ms=2000))
    stage.booking()
    for press in range(4):
        stage.sound(
            "caller", stage.utterances[2]["start_ms"] + 300 * press, tone(770, 1336, ms=150)
        )
    result = timed(stage)
    assert result.speech["agent"][0].start_ms == approx(stage.utterances[0]["start_ms"], abs=50)
    assert gaps(result) == approx(GAPS, abs=100) and result.overlaps == ()


def test_hold_music_is_no_reply():
    stage = Stage().booking(gaps=[600, 9000, 900])
    notes = [
        tone(hz, 2 * hz, hz * 1.5, ms=400) * np.exp(-np.arange(3200) / 2000)
        for hz in [262, 330, 392, 330] * 5
    ]
    stage.sound("agent", stage.utterances[3]["end_ms"] + 500, np.concatenate(notes))
    assert gaps(timed(stage)) == approx([600, 9000, 900], abs=100)


def test_a_barge_in_is_found_under_echo():
    stage = Stage().booking()
    speech = stage.say("Our prices")
    barge = stage.say("Wait, stop", at=speech["start_ms"] + 1500)
    samples = stage.samples()
    samples[:, 0] += np.roll(samples[:, 1], 1600) * 0.15
    [overlap] = timed(stage, samples).overlaps
    assert (overlap.by, overlap.span.start_ms) == ("caller", approx(barge["start_ms"], abs=100))


def test_a_greeting_in_the_first_40_ms_is_no_fault():
    stage = Stage()
    stage.say("Maple", at=20)
    stage.say("I'd like")
    stage.say("Of course")
    result = timed(stage)
    assert (result.status, result.faults) == ("ok", ())
    assert result.speech["agent"][0].start_ms <= 60


def test_a_long_call_loses_nothing_between_blocks():
    stage = Stage()
    for _ in range(14):
        stage.booking()
    result = timed(stage)
    assert result.duration_ms > 240_000
    assert gaps(result) == approx(GAPS * 14, abs=100)


@pytest.mark.parametrize("size", [100, 1111, 8000])
def test_the_spectrum_does_not_depend_on_how_audio_is_cut_into_blocks(size):
    audio = np.random.default_rng(0).normal(0, 0.1, (2, 12_345)).astype(np.float32)
    whole, pieces = (
        np.concatenate(list(spectra(np.split(audio, range(n, 12_345, n), axis=1))), axis=2)
        for n in (10**6, size)
    )
    assert whole.shape == (2, 41, 78)
    assert pieces == approx(whole, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(
    "mix",
    [
        lambda s: s.sum(axis=1),
        lambda s: np.outer(s.sum(axis=1), [1, 1]),
        lambda s: np.outer(s.sum(axis=1), [1, 0.6]),
    ],
)
def test_a_mix_has_no_timing_and_needs_no_caller(mix):
    stage = Stage().booking()
    result = earwitness.timing(stage.write("mix.wav", mix(stage.samples())))
    assert (result.status, result.replies) == ("not_applicable", ())
    assert "share one channel" in result.reason


def test_a_silent_agent_is_not_taken_for_a_mix():
    stage = Stage()
    stage.say("I'd like")
    result = timed(stage)
    assert (result.status, result.speech["agent"]) == ("ok", ())
    assert "the agent never speaks" in result.reason


def test_the_callers_side_is_never_guessed():
    with pytest.raises(
        earwitness.InputError,
        match=r"--caller left or --caller right.*right speaks for .*first at 0:00\.[67]",
    ):
        earwitness.timing(Stage().booking().write("call.wav"))
