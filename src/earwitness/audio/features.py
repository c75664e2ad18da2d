"""What the network sees of each channel. Training and inference share this code."""

import numpy as np

from earwitness.audio.leak import Levels, expected_leak, noise_floor, peak_level
from earwitness.audio.spectrum import BANDS, Floats, decibels

FEATURES = 2 * BANDS + 4


def features(spectrum: Floats) -> list[Floats]:
    """For each channel of `[channel, row, frame]`, an array of `[feature, frame]`.

    Levels are taken against the channel's own floor and peak, so that a quiet caller looks
    like a loud one, and against what the other channel is expected to leak into it.
    """
    levels = [Levels.of(channel) for channel in spectrum]
    others: list[Levels | None] = [levels[1], levels[0]] if len(levels) == 2 else [None]
    return [_of_channel(*channel) for channel in zip(spectrum, levels, others, strict=True)]


def _of_channel(spectrum: Floats, own: Levels, other: Levels | None) -> Floats:
    rows = np.empty((FEATURES, spectrum.shape[1]), np.float32)
    above_floor, below_peak = rows[:BANDS], rows[BANDS : BANDS * 3 // 2]
    above_leak = rows[BANDS * 3 // 2 : 2 * BANDS]
    peak = peak_level(own.voice)

    bands = decibels(spectrum[:BANDS])
    # A gated or digitally silent line has no floor of its own.
    np.subtract(bands, np.maximum(noise_floor(bands), peak - 70), out=above_floor)
    np.clip(above_floor, -10, 70, out=above_floor)
    np.clip(own.bands - (peak - 35), -35, 40, out=below_peak)
    if other is None:
        above_leak[:], rows[-4] = 0, 0
    else:
        leak, correlation = expected_leak(own, other)
        np.clip(leak - own.bands + 25, 0, 35, out=above_leak)
        rows[-4] = correlation * 40
    rows[-3] = np.clip(own.voice - (peak - 30), -30, 35)
    rows[-2] = min(peak + 45, 0)  # only a faint channel is told how faint it is
    rows[-1] = spectrum[BANDS] * 80 - 20
    rows *= np.float32(1 / 20)
    return rows
