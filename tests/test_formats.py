"""Every format gives the same timing, and a bad file gives a clear message."""

import re
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from pytest import approx
from stage import RATE, Stage

import earwitness
from earwitness.audio.decode import Decoded
from earwitness.audio.excerpts import excerpts
from earwitness.core.timeline import Span


@pytest.fixture(scope="module")
def stage():
    return Stage().booking()


def encode(path, samples, rate, codec, skip=range(0)):
    """`skip` is the 20 ms frames to leave out, as a recorder that sends nothing in silence does."""
    audio = soxr.resample(samples, RATE, rate).astype(np.float32)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout="stereo")
        packets = []
        for start in range(0, len(audio), rate):
            frame = av.AudioFrame.from_ndarray(
                np.ascontiguousarray(audio[start : start + rate].T), "fltp", "stereo"
            )
            frame.rate, frame.pts, frame.time_base = rate, start, Fraction(1, rate)
            packets += stream.encode(frame)
        container.mux(
            [each for at, each in enumerate(packets + stream.encode(None)) if at not in skip]
        )
    if codec == "libmp3lame":  # FFmpeg's header may not have LAME's true delay, of 576 samples
        data = bytearray(Path(path).read_bytes())
        at = re.search(rb"Xing|Info", data).start() + 141
        data[at : at + 2] = 576 >> 4, data[at + 1] & 15
        Path(path).write_bytes(data)
    return Path(path)


def assert_timed(result, stage):
    assert (result.status, result.faults) == ("ok", ())
    assert [r.agent_start_ms for r in result.replies] == approx(
        [u["start_ms"] for u in stage.utterances[2::2]], abs=60
    )
    assert [r.gap.duration_ms for r in result.replies] == approx([600, 1200, 2500], abs=100)


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [
        ("a.wav", "PCM_16", 16_000),
        ("a.WAV", "PCM_24", 44_100),
        ("a.wav", "FLOAT", 48_000),
        ("a.wav", "ULAW", 8000),
        ("a.wav", "ALAW", 8000),
        ("a.wav", "PCM_16", 11_025),
        ("a.flac", "PCM_16", 22_050),
        ("a.ogg", "VORBIS", 16_000),
        ("a.ogg", "OPUS", 48_000),
        ("a.mp3", "MPEG_LAYER_III", 24_000),
    ],
)
def test_what_libsndfile_writes(stage, name, subtype, rate):
    with soundfile.SoundFile(name, "w", rate, 2, subtype) as file:
        for block in np.array_split(soxr.resample(stage.samples(), RATE, rate), 20):
            file.write(block)
    assert_timed(earwitness.timing(name, caller="left"), stage)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.m4a", "aac", 44_100), ("a.webm", "libopus", 48_000), ("a.mp3", "libmp3lame", 8000)],
)
def test_what_ffmpeg_writes_whatever_its_name(stage, name, codec, rate):
    path = encode(name, stage.samples(), rate, codec).rename("misnamed.wav")
    assert_timed(earwitness.timing(path, caller="left"), stage)


def test_silence_that_a_recorder_left_out_still_counts(stage):
    first = stage.utterances[5]["end_ms"] // 20 + 25
    path = encode("a.webm", stage.samples(), 48_000, "libopus", skip=range(first, first + 75))
    assert_timed(earwitness.timing(path, caller="left"), stage)


def test_a_file_for_each_speaker_at_different_rates(stage, cli):
    caller, agent = stage.samples().T
    soundfile.write("x-customer.wav", caller, RATE)
    soundfile.write("x-agent.flac", soxr.resample(agent, RATE, 24_000), 24_000)
    assert_timed(earwitness.timing("x-customer.wav", "x-agent.flac"), stage)
    [row] = cli("timing", ".", "--json").rows
    assert len(row["replies"]) == 3


def test_speakers_files_that_may_not_start_together_are_a_fault(stage):
    caller, agent = stage.samples().T
    result = earwitness.timing(
        stage.write("c.wav", caller[3 * RATE :]), stage.write("a.wav", agent)
    )
    assert (result.status, result.replies) == ("error", ())
    assert "differ in length by 3.0 s" in result.reason


def test_a_streamed_wav_with_no_length_is_whole(stage):
    content = bytearray(stage.write("a.wav").read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    Path("a.wav").write_bytes(content)
    assert_timed(earwitness.timing("a.wav", caller="left"), stage)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.webm", "a.ogg"])
def test_a_truncated_file_is_a_recording_fault(stage, name):
    path = (
        encode(name, stage.samples(), 48_000, "libopus")
        if name[2:] in {"webm", "ogg"}
        else stage.write(name)
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    result = earwitness.timing(path, caller="left")
    assert (result.status, result.replies) == ("error", ())
    assert "truncated" in result.reason


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"hello, world\n" * 50, "not a readable"),
        (b"RIFF" + bytes(60), "not a readable"),
        (np.random.default_rng(0).bytes(50_000), "not a readable"),
        (b"ffconcat version 1.0\nfile real.wav\n", "not a readable"),
    ],
    ids=["empty", "text", "header", "random", "playlist"],
)
def test_what_is_not_audio_is_refused_by_name(stage, content, message):
    stage.write("real.wav")
    Path("bad.wav").write_bytes(content)
    with pytest.raises(earwitness.InputError, match=f"bad.wav: .*{message}"):
        earwitness.timing("bad.wav", caller="left")


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros((0, 2)), "no sound"),
        (np.zeros((800, 3)), "3 channels"),
        (np.full((800, 2), np.nan), "not finite"),
    ],
)
def test_audio_that_cannot_be_a_call_is_refused(samples, message):
    soundfile.write("bad.wav", samples, RATE, "FLOAT")
    with pytest.raises(earwitness.InputError, match=message):
        earwitness.timing("bad.wav", caller="left")


@pytest.mark.parametrize("samples", [1, 100, 3000, 80_000])
@pytest.mark.parametrize("level", [0, 0.02])
def test_silence_and_hiss_hold_no_speech(samples, level):
    soundfile.write("quiet.wav", np.random.default_rng(0).normal(0, level, (samples, 2)), RATE)
    result = earwitness.timing("quiet.wav", caller="left")
    assert (result.status, result.reason) == (
        "not_applicable",
        "no speech was heard on either channel",
    )


def test_excerpts_are_exact_across_blocks(stage):
    path, spans = (
        stage.write("a.wav"),
        [Span(9000, 12_000), Span(0, 500), Span(9500, 9600), Span(19_000, 99_000)],
    )
    whole = soundfile.read(path, dtype="float32")[0].T
    cut = dict(excerpts(Decoded([path], "caller_left", RATE), spans))
    for index, span in enumerate(spans):
        assert np.array_equal(cut[index], whole[:, span.start_ms * 8 : span.end_ms * 8])
