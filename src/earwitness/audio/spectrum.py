"""The short-time spectrum that the speech detector reads: 40 bands, every 20 ms, at 8 kHz."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]

RATE = 8000
FRAME_MS = 20
HOP = RATE * FRAME_MS // 1000
WINDOW = 240
BANDS = 40

# Close enough to resolve a voice's harmonics below 2 kHz, and sparser above.
_BIN_HZ = np.concatenate([np.arange(80, 2001, 40), np.arange(2060, 3861, 60)])
_BINS_PER_BAND = [1] * 16 + [2] * 12 + [3] * 8 + [4] * 4
_BAND_OF_BIN = np.repeat(np.arange(BANDS), _BINS_PER_BAND)
_PITCH_BINS = slice(1, 49)


def _fourier_bases() -> tuple[Floats, Floats]:
    offsets = np.arange(WINDOW // 2) - (WINDOW - 1) / 2
    taper = np.hanning(WINDOW + 2)[1 : WINDOW // 2 + 1]
    # Scaled so that the bands of a frame add up to about its mean square.
    taper *= np.sqrt(40 / RATE / np.sum(taper**2))
    phase = 2 * np.pi * np.outer(_BIN_HZ, offsets) / RATE
    return (np.cos(phase) * taper).astype(np.float32), (np.sin(phase) * taper).astype(np.float32)


def _pitch_combs() -> Floats:
    periods_s = np.arange(20, 104, 2) / RATE
    combs = np.cos(2 * np.pi * np.outer(periods_s, _BIN_HZ[_PITCH_BINS]))
    return np.asarray(combs - combs.mean(axis=1, keepdims=True), np.float32)


_COSINES, _SINES = _fourier_bases()
_COMBS = _pitch_combs()
_POOL = (np.arange(BANDS)[:, None] == _BAND_OF_BIN).astype(np.float32)


def _analyse(samples: Floats) -> Floats:
    size = (len(samples) - WINDOW + HOP) // HOP * HOP
    # The taper is symmetric, so folding each frame halves the work. Two small matrix
    # products then beat NumPy's FFT, which computes bins that nothing reads.
    early = samples[:size].reshape(-1, HOP)[:, : WINDOW // 2]
    late = samples[WINDOW - HOP :][:size].reshape(-1, HOP)[:, ::-1][:, : WINDOW // 2].copy()
    power, imaginary = _COSINES @ (early + late).T, _SINES @ (early - late).T
    power *= power
    imaginary *= imaginary
    power += imaginary
    magnitude = np.sqrt(power[_PITCH_BINS])
    voicing = (_COMBS @ magnitude).max(axis=0) / (magnitude.sum(axis=0) + 1e-5)
    return np.vstack([_POOL @ power, voicing])


def spectra(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Turn blocks of `[channel, sample]` into blocks of `[channel, row, frame]`.

    The rows are each band's power and, last, how voiced the frame is. Frame `i` is
    centred on the 20 ms that start at `i * 20` ms, however the audio is cut into blocks.
    """
    overhang = (WINDOW - HOP) // 2
    pending: Floats | None = None
    for block in blocks:
        if pending is None:
            pending = np.zeros((len(block), overhang), np.float32)
        pending = np.concatenate([pending, block], axis=1)
        if pending.shape[1] >= WINDOW:
            spectrum = np.stack([_analyse(channel) for channel in pending])
            pending = pending[:, spectrum.shape[2] * HOP :]
            yield spectrum
    if pending is not None and pending.shape[1] > overhang:
        tail = np.pad(pending, ((0, 0), (0, WINDOW - overhang - 1)))
        yield np.stack([_analyse(channel) for channel in tail])


def decibels(power: Floats) -> Floats:
    """Power in dB of full scale. Digital silence reads as -110 dB."""
    level: Floats = np.log(power + np.float32(1e-11))
    level *= np.float32(10 / np.log(10))
    return level


def voice_level(spectrum: Floats) -> Floats:
    """Each frame's level in dB from 200 Hz up, where mains hum and rumble do not count."""
    return decibels(spectrum[..., 3:BANDS, :].sum(axis=-2))
