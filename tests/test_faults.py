"""Faults of recordings and of supplied transcripts, from files to scores."""

import numpy as np
import pytest
from pytest import approx
from stage import WITH_PARROT, Stage

import earwitness

BOTH_WAYS = pytest.mark.parametrize(
    "transcriber", [None, WITH_PARROT], ids=["by times", "by words"]
)


def scored(stage, transcriber=None, samples=None, caller="left", **record):
    with earwitness.Project(transcriber=transcriber) as project:
        assert not earwitness.import_calls(
            stage.write("call.wav", samples, record), caller=caller, project=project
        ).errors
        assert not earwitness.score(project=project).problems
        return earwitness.show("call", project=project)


def shifted(utterances, by_ms):
    return [
        u | {"start_ms": u["start_ms"] + by_ms, "end_ms": u["end_ms"] + by_ms} for u in utterances
    ]


@BOTH_WAYS
def test_a_sound_call_has_no_fault(transcriber):
    stage = Stage().booking()
    scores = scored(stage, transcriber, duration_ms=stage.now_ms).scores
    assert scores["recording_ok"].value is scores["transcript_matches_audio"].value is True


def test_a_file_a_tenth_longer_than_its_record_is_left_out():
    stage = Stage().booking()
    scores = scored(stage, duration_ms=round((stage.now_ms + 800) / 1.1)).scores
    assert scores["recording_ok"].value is False
    assert scores["reply_gap"].status == "error" and "its record says" in scores["reply_gap"].reason


@BOTH_WAYS
@pytest.mark.parametrize(("channel", "party"), [(0, "caller"), (1, "agent")])
def test_a_dead_track_is_a_recording_fault_and_not_dead_air(transcriber, channel, party):
    stage = Stage().booking().booking()
    samples = stage.samples()
    samples[(stage.utterances[7]["start_ms"] - 300) * 8 :, channel] = 0
    scores = scored(stage, transcriber, samples).scores
    assert f"the {party}'s track is dead" in scores["recording_ok"].reason
    assert scores["dead_air"].status == scores["unanswered_turns"].status == "error"


def test_an_agent_that_goes_silent_has_failed():
    stage = Stage().booking()
    stage.say("Could I move")
    stage.say("Can you tell", after=6000)
    samples = stage.samples()
    samples[stage.utterances[-2]["start_ms"] * 8 :, 1] = 0
    scores = scored(stage, samples=samples).scores
    assert (scores["recording_ok"].value, scores["unanswered_turns"].value) == (True, 1)


def test_clipping_is_reported_and_the_call_is_still_timed():
    stage = Stage().booking()
    scores = scored(stage, samples=np.clip(stage.samples() * 12, -1, 1)).scores
    assert "clipped" in scores["recording_ok"].reason and scores["reply_gap"].status == "ok"


@BOTH_WAYS
@pytest.mark.parametrize("offset_ms", [-3500, 4000])
def test_a_transcript_off_the_clock_that_omits_the_notice(transcriber, offset_ms):
    stage = Stage()
    notice = stage.say("Our prices", at=200)
    stage.booking()
    result = scored(stage, transcriber, utterances=shifted(stage.utterances[1:], offset_ms))
    aligned = result.call.aligned
    assert aligned.offset_ms == approx(-offset_ms, abs=150)
    assert [u.start_ms for u in aligned.utterances] == approx(
        [u["start_ms"] for u in stage.utterances[1:]], abs=100
    )
    [(speaker, span)] = aligned.omitted
    assert (speaker, span.start_ms) == ("agent", approx(notice["start_ms"], abs=100))
    assert result.scores["transcript_matches_audio"].value is False
    assert result.scores["recording_ok"].value is True


@BOTH_WAYS
def test_a_reply_that_never_played_was_not_said(transcriber):
    stage = Stage().booking()
    at = stage.utterances[5]["end_ms"] + 400
    cancelled = {
        "speaker": "agent",
        "start_ms": at,
        "end_ms": at + 1200,
        "text": "This call is recorded.",
    }
    result = scored(stage, transcriber, utterances=[*stage.utterances, cancelled])
    assert [u.text for u in result.call.aligned.utterances if not u.audible] == [
        "This call is recorded."
    ]
    assert not any("recorded" in u.text for u in result.call.said.utterances)
    assert any("recorded" in u.text for u in result.call.supplied.utterances)
    assert "never audible" in result.scores["transcript_matches_audio"].findings[0].note


def test_an_untimed_transcript_is_placed_by_its_words():
    stage = Stage().booking()
    untimed = [{"speaker": u["speaker"], "text": u["text"]} for u in stage.utterances]
    untimed.insert(4, {"speaker": "agent", "text": "Be aware that I am an automated system."})
    aligned = scored(stage, WITH_PARROT, utterances=untimed).call.aligned.utterances
    assert [u.audible for u in aligned] == [True] * 4 + [False] + [True] * 3
    assert [u.start_ms for u in aligned if u.audible] == approx(
        [u["start_ms"] for u in stage.utterances], abs=100
    )


@BOTH_WAYS
def test_the_wrong_side_is_caught_by_the_supplied_transcript_and_can_be_corrected(transcriber):
    stage = Stage().booking()
    wrong = scored(stage, transcriber, caller="right").scores["reply_gap"]
    assert wrong.status == "error" and "other side" in wrong.reason
    assert scored(stage, WITH_PARROT, caller="left").scores["reply_gap"].value == approx(
        1200, abs=100
    )


def test_a_mono_mix_gets_a_transcript_and_no_timing():
    stage = Stage().booking()
    result = scored(stage, WITH_PARROT, stage.samples().sum(axis=1), caller=None)
    assert result.scores["reply_gap"].status == "not_applicable"
    assert {u.speaker for u in result.call.heard.utterances} == {"unknown"}
    assert "Daniel Moore" in " ".join(u.text for u in result.call.heard.utterances)


def test_speaking_rate_counts_only_the_words_that_played():
    rates = []
    for folder, cut_ms in [("whole", None), ("cut", 3300)]:
        stage = Stage()
        stage.say("Our prices", cut_ms=cut_ms)
        stage.say("Wait, stop", after=-300)
        with earwitness.Project(transcriber=WITH_PARROT) as project:
            earwitness.import_calls(
                stage.write(f"{folder}.wav", record={}), caller="left", project=project
            )
            earwitness.score(project=project)
            rates.append(earwitness.show(folder, project=project).scores["speaking_rate"].value)
    assert rates[1] == approx(rates[0], rel=0.15)


@pytest.mark.parametrize("channels", [[1], [0, 1]])
def test_tracks_that_die_into_hiss_are_a_recording_fault(channels):
    stage = Stage().booking().booking()
    samples = stage.samples()
    dead = samples[(stage.utterances[7]["start_ms"] - 300) * 8 :]
    dead[:, channels] = np.random.default_rng(1).normal(0, 3e-4, (len(dead), len(channels)))
    assert "track is dead" in scored(stage, samples=samples).scores["reply_gap"].reason


def test_a_disclosure_in_whose_place_we_heard_other_words_was_not_audible():
    stage = Stage().booking()
    stage.utterances[6]["text"] = "This call is recorded and I am an automated assistant."
    result = scored(stage, WITH_PARROT)
    assert [u.turn for u in result.call.aligned.utterances if not u.audible] == [7]
    assert "turn 7 has other words" in result.scores["transcript_matches_audio"].reason


def test_turns_by_an_unknown_speaker_omit_nothing():
    stage = Stage().booking()
    result = scored(stage, utterances=[u | {"speaker": "unknown"} for u in stage.utterances])
    assert result.call.aligned.omitted == ()


@pytest.mark.parametrize(
    ("lag", "gain", "leak"), [(1, 1, 1), (160, 1, 1), (0, 0.2, 1), (0, 1, 0.5)]
)
def test_channels_that_hold_much_of_each_other_are_one_mix(lag, gain, leak):
    stage = Stage().booking()
    left, right = (stage.samples() @ [[1, leak], [leak, 1]]).T
    path = stage.write("a.wav", np.stack([left, gain * np.roll(right, lag)], axis=1))
    assert "share one channel" in earwitness.timing(path, caller="left").reason


@pytest.mark.parametrize("stated", [0, 100_000])
def test_a_wav_whose_header_was_never_brought_up_to_date_is_read_whole(stated):
    path = Stage().booking().write("a.wav")
    whole, content = earwitness.timing(path, caller="left"), bytearray(path.read_bytes())
    content[4:8], content[40:44] = (size.to_bytes(4, "little") for size in (36 + stated, stated))
    path.write_bytes(content)
    assert earwitness.timing(path, caller="left") == whole
