"""What is wrong with the audio that an agent sent, if anything is."""

from collections.abc import Sequence

import numpy as np

from earwitness.audio.pcm import Format

_RATES_HZ = 8000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000
_STEADY_S, _PAUSE_S, _NEAR = 1, 0.25, 0.03
_AUDIBLE = 0.003
_LOUD, _DEAFENING, _ROUGH = 0.2, 0.35, 0.5
"""Bytes that are misread are louder than any speech, and jump about from one to the next."""


def is_audible(audio: bytes, format_: Format) -> bool:
    return bool(np.any(np.abs(format_.decode(audio)) > _AUDIBLE))


def is_garbled(audio: bytes, format_: Format) -> bool:
    """As it is when mu-law is taken for PCM, or the other way, or either is compressed."""
    samples = format_.decode(audio)
    samples = samples[samples != 0]
    energy = np.dot(samples, samples)
    level, is_rough = (
        np.sqrt(energy / len(samples)),
        np.dot(samples[1:], samples[:-1]) < _ROUGH * energy,
    )
    return bool(level > _DEAFENING or (level > _LOUD and is_rough))


def paced_rate(arrivals: Sequence[tuple[float, int]], format_: Format) -> int | None:
    """The rate for which its longest stretch of audio came in real time, if it did for any."""
    times, sizes = np.array(arrivals).T
    stretch = max(
        np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > _PAUSE_S) + 1), key=len
    )
    later = stretch[len(stretch) // 4 :]  # many send their first frames at once
    if times[later[-1]] - times[later[0]] < _STEADY_S:
        return None
    found_hz = np.polyfit(times[later], np.cumsum(sizes[later]), 1)[0] / format_.width
    return next((hz for hz in _RATES_HZ if abs(found_hz / hz - 1) < _NEAR), None)
