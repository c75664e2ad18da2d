"""What counts as speech in a clean clip, and ways to make one voice sound like many."""

import numpy as np
from scipy import fft, ndimage

from earwitness.audio.spectrum import RATE

STEP = RATE // 100


def hertz(size):
    return fft.rfftfreq(size, 1 / RATE).astype(np.float32)


def passband(hz, low, high, steep=True):
    """The magnitude of a Butterworth band-pass, falling 48 dB an octave or else 24."""
    hz = np.maximum(hz, 1)
    below, above = np.square(np.square(float(low) / hz)), np.square(np.square(hz / float(high)))
    return 1 / ((1 + below**2) * (1 + above**2) if steep else (1 + below) * (1 + above))


def filtered(samples, response):
    """Apply a zero-phase filter, given as a function of frequency."""
    size = fft.next_fast_len(len(samples) + 200, real=True)
    return fft.irfft(fft.rfft(samples, size) * response(hertz(size)), size)[: len(samples)]


def colour(rng, depth_db):
    """A random smooth frequency response, as of a microphone or a room."""
    knots = np.array([0, 150, 300, 500, 800, 1200, 1800, 2600, 3300, 4000])
    gains = rng.normal(0, depth_db / 2, len(knots)) + np.linspace(-1, 1, len(knots)) * rng.normal(
        0, depth_db
    )
    return lambda hz: np.interp(hz, knots, 10 ** (gains / 20)).astype(np.float32)


def at_speed(samples, speed):
    """Play faster or slower, which moves pitch and formants together."""
    size = fft.next_fast_len(len(samples) + 200, real=True)
    stretched = fft.next_fast_len(int(size / speed), real=True)
    return fft.irfft(fft.rfft(samples, size), stretched)[: len(samples) * stretched // size]


def spoken_frames(samples):
    """Which 10 ms frames are audible speech.

    They are within 30 dB of the loudest frame and 12 dB above the clip's floor, for 40 ms on
    end. Pauses under 200 ms are part of it. A stretch with no voicing is a breath or a click.
    """
    voice = filtered(samples, lambda hz: passband(hz, 200, 3800))
    frames = voice[: len(voice) // STEP * STEP].reshape(-1, STEP)
    level = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-12)
    loud = level > max(level.max() - 30, np.percentile(level, 5) + 12)
    loud = ndimage.binary_opening(np.pad(loud, 20), np.ones(4))
    spoken = ndimage.binary_closing(loud, np.ones(20))[20:-20]
    for (run,) in ndimage.find_objects(ndimage.label(spoken)[0]):
        if level[run].max() < level.max() - 12 and not _voiced(
            voice[run.start * STEP : run.stop * STEP]
        ):
            spoken[run] = False
    return spoken


def _voiced(samples):
    if len(samples) < 400:
        return False
    frames = np.lib.stride_tricks.sliding_window_view(samples, 400)[::STEP]
    echoes = fft.irfft(np.abs(fft.rfft(frames, 512)) ** 2)
    return np.sum(echoes[:, 22:112].max(axis=1) > 0.55 * echoes[:, 0]) >= 3


def room(rng, decay_s, direct_db):
    """An impulse response: the direct sound, `direct_db` above a diffuse tail."""
    seconds = np.arange(int(decay_s * RATE) + 2) / RATE
    tail = rng.normal(size=len(seconds)) * 10 ** (-3 * seconds / decay_s)
    tail *= 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    tail[0] += 1
    return (tail / np.linalg.norm(tail)).astype(np.float32)
