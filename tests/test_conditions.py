"""A bad line, measured at the bytes that are sent."""

import io
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earwitness import InputError
from earwitness.audio import impairing
from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.core.scenario import Impairments
from earwitness.simulation.channel import Channel, noise_files

WIDE = Format("pcm16", 16000)


def decoded(data, format_):
    subtype = {"mulaw": "ULAW", "pcm16": "PCM_16"}[format_.encoding]
    raw = {"format": "RAW", "subtype": subtype, "channels": 1, "samplerate": format_.rate_hz}
    return soundfile.read(io.BytesIO(data), **raw)[0]


def voice(rate_hz, gain=0.02):
    """A gliding vowel for a second, a pause of a second, and the vowel again."""
    time = np.arange(rate_hz) / rate_hz
    phase = 2 * np.pi * (140 * time + 30 * time**2)
    vowel = gain * sum(np.sin(n * phase) / n for n in range(1, 15))
    return np.concatenate([vowel, 0 * vowel, vowel]).astype(np.float32)


def channel(format_=TELEPHONE, seed="0", **line):
    line = Impairments(**line)
    return Channel(line, format_, seed, noise_files(line, Path()))


def sent(line, **more):
    return decoded(line.speech(0, voice(line.format.rate_hz, **more)).audio, line.format)


def db(samples):
    return 10 * np.log10(np.mean(samples**2))


def test_mu_law_is_that_of_libsndfile():
    codes, samples = bytes(range(256)), np.arange(-32767, 32768, dtype=np.int16)
    assert np.array_equal(TELEPHONE.decode(codes), decoded(codes, TELEPHONE))
    soundfile.write(theirs := io.BytesIO(), samples, 8000, "ULAW", format="RAW")
    assert TELEPHONE.encode(samples / np.float32(32768)) == theirs.getvalue()
    assert TELEPHONE.encode(np.float32([9, -9, 0])) == b"\x80\x00" + TELEPHONE.silence(1)


@pytest.mark.parametrize("format_", [TELEPHONE, WIDE], ids=["8k", "16k"])
@pytest.mark.parametrize(
    ("noise", "codec"),
    [(noise, None) for noise in ("white", "pink", "brown", "street", "hiss.wav")]
    + [("white", "g711"), ("hiss.wav", "g711")],
)
def test_the_snr_is_true(format_, noise, codec):
    """The file has an offset, and most of its power lies above the line's band."""
    soundfile.write("hiss.wav", np.random.default_rng(0).normal(0.2, 0.05, 44100), 44100)
    line = channel(format_, noise=noise, snr_db=10, codec=codec)
    first, pause, last = sent(line).reshape(3, -1)
    speech_db = 10 * np.log10(np.mean(np.r_[first, last] ** 2) - np.mean(pause**2))
    room = 1.2 if noise == "street" else 0.3
    assert speech_db - db(decoded(line.bed, format_)) == pytest.approx(10, abs=room)
    assert noise == "street" or speech_db - db(pause) == pytest.approx(10, abs=room + 0.3)


@pytest.mark.parametrize("format_", [TELEPHONE, WIDE], ids=["8k", "16k"])
def test_opus_is_given_the_true_mix_and_drops_a_little_of_its_noise(format_):
    plain, coded = (channel(format_, snr_db=10, codec=each) for each in (None, "opus"))
    assert 0 < db(decoded(plain.bed, format_)) - db(decoded(coded.bed, format_)) < 2.5
    assert db(sent(coded)[: format_.rate_hz]) == pytest.approx(
        db(sent(plain)[: format_.rate_hz]), abs=1
    )


def test_rumble_is_not_counted_as_noise():
    rumble = 0.5 * np.sin(2 * np.pi * 40 * np.arange(8000) / 8000)
    soundfile.write("van.wav", rumble + np.random.default_rng(0).normal(0, 0.01, 8000), 8000)
    bed = decoded(channel(noise="van.wav", snr_db=10).bed, TELEPHONE)
    assert db(np.diff(bed)) - 3 == pytest.approx(impairing.SPEECH_DB - 10, abs=0.5)


def test_level_moves_voice_and_noise_alike():
    plain, quiet = (sent(channel(WIDE, snr_db=10, level_db=each)) for each in (0, -12))
    assert quiet == pytest.approx(plain * 10 ** (-12 / 20), abs=1e-4)
    assert sent(channel(WIDE, snr_db=10), gain=0.2).std() == pytest.approx(plain.std(), rel=0.02)


@pytest.mark.parametrize("codec", ["opus", "g711"])
@pytest.mark.parametrize("format_", [TELEPHONE, WIDE], ids=["8k", "16k"])
def test_a_codec_adds_no_delay(format_, codec):
    clean, coded = voice(format_.rate_hz), sent(channel(format_, codec=codec))
    lags = range(-160, 161)
    lag = max(lags, key=lambda each: np.roll(clean, each) @ coded)
    assert abs(lag) <= 2 and len(coded) == len(clean) and 5 < db(clean) - db(coded - clean) < 45


@pytest.mark.parametrize(("loss", "burst"), [(0.02, 1), (0.1, 3), (0.3, 8), (0.5, 1)])
def test_losses_have_their_share_and_their_bursts(loss, burst):
    lengths = []
    for seed in "abcde":
        bed = channel(seed=seed, snr_db=0, noise="white", loss=loss, burst_frames=burst).bed
        lost = ~decoded(bed, TELEPHONE).reshape(-1, 160).any(axis=1)
        assert lost.mean() == pytest.approx(loss)
        lengths += list(np.diff(np.flatnonzero(np.diff(np.r_[0, lost, 0])))[::2])
    assert np.mean(lengths) == pytest.approx(burst, rel=0.15)


def test_the_seed_alone_decides_the_bytes():
    line = {"snr_db": 5, "noise": "street", "loss": "10%", "jitter_ms": 60, "codec": "opus"}
    one, again, other = (channel(WIDE, seed, **line) for seed in "aab")
    again.speech(0, voice(16000, 0.1))  # this arm drew out an utterance more
    assert (one.bed, one.delays) == (again.bed, again.delays) and set(one.delays) == {0, 1, 2, 3}
    assert np.array_equal(sent(one), sent(again)) and not np.array_equal(sent(one), sent(other))
    assert one.bed != other.bed and one.delays != other.delays


def test_a_clean_line_changes_nothing():
    assert channel().speech(0, voice(8000)).audio == TELEPHONE.encode(voice(8000))


def test_noise_that_is_none_is_refused():
    soundfile.write("flat.wav", np.zeros(8000), 8000)
    Path("empty").mkdir()
    for noise, why in {"flat.wav": "silent", "empty": "no recordings", "pnik": "pink"}.items():
        with pytest.raises(InputError, match=why):
            channel(noise=noise, snr_db=10)


def test_a_key_has_its_two_tones():
    spectrum = abs(np.fft.rfft(impairing.key_tone("#", 8000, 8000)))
    assert sorted(np.argsort(spectrum)[-2:]) == [941, 1477]
