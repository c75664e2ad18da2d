"""How much of one channel's voice comes back on the other, as echo or cross-talk."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.spectrum import BANDS, Floats, decibels, voice_level

MAX_DELAY_FRAMES = 40
_MIN_FRAMES = 10
_SILENT_DB = -110.0


@dataclass(frozen=True)
class Levels:
    """A channel in decibels: 20 double-width bands, their floors, and the whole voice band."""

    bands: Floats
    floor: Floats
    voice: Floats

    @classmethod
    def of(cls, spectrum: Floats) -> Levels:
        bands = decibels(spectrum[0:BANDS:2] + spectrum[1:BANDS:2])
        return cls(bands, noise_floor(bands), voice_level(spectrum))


def noise_floor(bands: Floats) -> Floats:
    """The level that each band exceeds 85% of the time, as a column."""
    sample = np.sort(bands[:, :: 1 + bands.shape[1] // 1000], axis=1)
    return sample[:, [sample.shape[1] * 15 // 100]]


def peak_level(voice: Floats) -> float:
    """The level that the loudest 160 ms reach, so that a click does not set it.

    A channel's only word may be shorter than that, so its loudest 80 ms set a lower limit.
    """
    ordered = np.sort(voice)
    return float(max(ordered[-min(8, len(voice))], ordered[-min(4, len(voice))] - 6))


def expected_leak(own: Levels, source: Levels) -> tuple[Floats, float]:
    """The band levels that `source` alone would put on `own`, and how well they correlate.

    This compares envelopes, not waveforms: codecs, jitter buffers and echo cancellers
    leave an echo that no linear filter predicts, though it still follows its source.
    """
    leading = source.voice > own.voice
    if leading.sum() < _MIN_FRAMES:
        return np.full_like(own.bands, _SILENT_DB), 0.0
    leading &= source.voice > peak_level(source.voice[leading]) - 30
    delay, correlation = _delay(own, source, leading)
    frames = len(own.voice)
    heard = np.flatnonzero(leading[: frames - delay])
    leak = np.full_like(own.bands, _SILENT_DB)
    if len(heard) >= _MIN_FRAMES:
        heard = heard[:: 1 + len(heard) // 600]
        gain = _gain(own.bands[:, heard + delay], own.floor, source.bands[:, heard])
        leak[:, delay:] = source.bands[:, : frames - delay] + gain
    return leak, correlation


def _delay(own: Levels, source: Levels, leading: np.ndarray) -> tuple[int, float]:
    def changes(levels: Levels) -> Floats:
        lowest = np.maximum(levels.floor[3::2], peak_level(levels.voice) - 60)
        envelope = np.maximum(levels.bands[3::2], lowest)
        steps = np.clip(envelope[:, 2:] - envelope[:, :-2], -12, 12)
        return np.pad(steps, ((0, 0), (2, MAX_DELAY_FRAMES)))

    mask = np.pad(leading, (0, MAX_DELAY_FRAMES)).astype(np.float32)
    cause, effect = (changes(source) * mask).ravel(), changes(own)
    flat = effect.ravel()
    match = [cause[: len(cause) - lag] @ flat[lag:] for lag in range(MAX_DELAY_FRAMES + 1)]
    delay = int(np.argmax(match))
    energy = float(np.square(effect).sum(axis=0)[delay:] @ mask[: len(mask) - delay])
    return delay, float(match[delay] / np.sqrt(energy * float(cause @ cause) + 1e3))


def _gain(own: Floats, floor: Floats, source: Floats) -> Floats:
    """Each band's gain, from low quantiles so that double talk does not raise it."""
    loudest = np.argsort(source, axis=1)[:, -source.shape[1] * 2 // 5 :]
    rank = [loudest.shape[1] * 3 // 10]
    sent = np.take_along_axis(source, loudest, axis=1)[:, rank]
    received = np.sort(np.take_along_axis(own, loudest, axis=1), axis=1)[:, rank]
    noise = 10 ** (floor / 10)
    above_noise = np.maximum(10 ** (received / 10) - 2 * noise, noise / 30)
    return np.asarray(np.minimum(decibels(above_noise) - sent, 0), np.float32)
