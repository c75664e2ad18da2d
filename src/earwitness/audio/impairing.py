"""What a bad line does to a voice: noise, a codec and lost packets."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from earwitness.audio.decode import Decoded
from earwitness.audio.pcm import FRAME_MS, TELEPHONE, Floats
from earwitness.core.errors import InputError

CodecName = Literal["g711", "opus"]
CODEC_HZ: dict[str | None, int] = {"g711": 8000, "opus": 16000}
SPEECH_DB = -23.0
"""The level of an ordinary voice while it speaks, against full scale."""

_ACTIVE_DB = -25
_LOWEST_HZ = 100
_MOST_NOISE_S = 600


def resampled(samples: Floats, from_hz: int, to_hz: int) -> Floats:
    return samples if from_hz == to_hz else soxr.resample(samples, from_hz, to_hz)


def mono(path: Path, rate_hz: int, most_s: int) -> Floats:
    """The whole file, or else a little more than `most_s` of it."""
    blocks = []
    for block in Decoded([path], "mixed", rate_hz):
        blocks.append(block[0])
        if sum(map(len, blocks)) > most_s * rate_hz:
            break
    return np.concatenate(blocks)


def _powers(samples: Floats, size: int) -> NDArray[np.float64]:
    frames = np.pad(samples, (0, -len(samples) % size or size * (not len(samples))))
    return np.asarray(np.square(frames.reshape(-1, size), dtype=float).mean(axis=1))


def active_power(samples: Floats, rate_hz: int) -> float:
    """Of the frames with speech in them, so that pauses do not make a voice seem quiet."""
    powers = _powers(samples, rate_hz * FRAME_MS // 1000)
    return float(powers[powers >= powers.max() * 10 ** (_ACTIVE_DB / 10)].mean())


def levelled(samples: Floats, rate_hz: int) -> Floats:
    power = active_power(samples, rate_hz)
    return samples * np.float32((10 ** (SPEECH_DB / 10) / power) ** 0.5 if power else 1)


def sounding(samples: Floats, rate_hz: int, within_db: float) -> slice:
    """From its first sound to its last, of those within so much of its loudest."""
    powers = _powers(samples, size := rate_hz // 100)
    loud = np.flatnonzero(powers >= powers.max() * 10 ** (-within_db / 10))
    return slice(int(loud[0]) * size, min(len(samples), (int(loud[-1]) + 1) * size))


def noise(
    source: str | Sequence[Path], count: int, rate_hz: int, chance: np.random.Generator
) -> Floats:
    """With a power of one. It is a kind to generate, or files of which one is drawn.

    Nothing lies below the telephone's band, where it would count as noise and mask nothing.
    """
    if isinstance(source, str):
        made = _generated(source, count, rate_hz, chance)
    else:
        whole = mono(path := source[int(chance.integers(len(source)))], rate_hz, _MOST_NOISE_S)
        made = np.resize(np.roll(whole, -chance.integers(len(whole))), count).astype(float)
        in_band = np.fft.rfftfreq(count, 1 / rate_hz) >= _LOWEST_HZ
        if (made := np.fft.irfft(np.fft.rfft(made) * in_band, count)).std() < 1e-6:
            raise InputError(f"{path}: it is silent, and so is no noise")
    return np.asarray(made / np.sqrt(np.mean(made**2)), np.float32)


def _generated(
    kind: str, count: int, rate_hz: int, chance: np.random.Generator
) -> NDArray[np.float64]:
    hz = np.fft.rfftfreq(count, 1 / rate_hz)

    def shaped(gains: NDArray[Any]) -> NDArray[np.float64]:
        made = np.fft.irfft(np.fft.rfft(chance.standard_normal(count)) * gains, count)
        return np.asarray(made / made.std())

    slope = {"white": 0, "pink": 0.5, "brown": 1, "street": 0.7}[kind]
    made = shaped((hz >= _LOWEST_HZ) / np.maximum(hz, 2 * _LOWEST_HZ) ** slope)
    swell_db = 3 * shaped((hz > 0) & (hz < 0.3)) if kind == "street" else 0
    return np.asarray(made * np.power(10, swell_db / 20))


def coded(samples: Floats, rate_hz: int, codec: CodecName) -> Floats:
    """Through a codec and back, at the same rate and time."""
    given = resampled(samples, rate_hz, CODEC_HZ[codec])
    if codec == "g711":
        made = TELEPHONE.decode(TELEPHONE.encode(given))
    else:
        soundfile.write(file := io.BytesIO(), given, CODEC_HZ[codec], "OPUS", format="OGG")
        made = soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0]
    return fitted(resampled(made, CODEC_HZ[codec], rate_hz), len(samples))


def fitted(samples: Floats, count: int) -> Floats:
    return np.pad(samples[:count], (0, max(0, count - len(samples))))


def lost_frames(
    count: int, share: float, burst_frames: float, chance: np.random.Generator
) -> NDArray[np.bool_]:
    """Just that share of them, in bursts whose lengths are geometric about that mean."""
    lost, total = np.zeros(count, bool), round(count * share)
    ends = np.minimum(np.cumsum(chance.geometric(1 / burst_frames, total)), total)
    ends = np.unique(ends)[: count - total]
    kept_before = np.sort(chance.choice(count - total, len(ends), replace=False))
    for kept, start, end in zip(kept_before, [0, *ends], ends, strict=False):
        lost[kept + start : kept + end] = True
    return lost


def key_tone(digit: str, count: int, rate_hz: int) -> Floats:
    row, column = divmod("123456789*0#".index(digit), 3)
    turns = 2 * np.pi * np.arange(count) / rate_hz
    pair = np.sin(turns * (697, 770, 852, 941)[row]) + np.sin(turns * (1209, 1336, 1477)[column])
    return np.asarray(0.15 * pair, np.float32)
