"""Synthetic sounds that are not speech: tones, tunes, breaths, coughs, clicks and hum."""

import numpy as np

from earwitness.audio.spectrum import RATE
from training.speech import colour, filtered, passband

_RINGS = [(440, 480), (400, 450), (425,), (350, 440), (480, 620), (1000,), (1400,), (440,)]
_KEY_ROWS, _KEY_COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477)


def _seconds(duration_s):
    return np.arange(int(duration_s * RATE), dtype=np.float32) / RATE


def _sines(frequencies, duration_s):
    return sum(np.sin(2 * np.pi * float(hz) * _seconds(duration_s)) for hz in frequencies)


def white(rng, size):
    return rng.standard_normal(size, dtype=np.float32)


def ringing(rng):
    """A call-progress tone or a beep, in its cadence."""
    known = _RINGS[rng.integers(len(_RINGS))]
    frequencies = known if rng.random() < 0.7 else rng.uniform(200, 2500, rng.integers(1, 4))
    on = _sines(frequencies, rng.choice([0.15, 0.25, 0.4, 0.5, 1.0, 2.0]))
    off = np.zeros(int(rng.choice([0.2, 0.25, 0.5, 2.0]) * RATE), np.float32)
    return np.tile(np.concatenate([on, off]), rng.integers(1, 4))[: -len(off)]


def key_presses(rng):
    parts = []
    for _ in range(rng.integers(1, 8)):
        key = rng.choice(_KEY_ROWS), rng.choice(_KEY_COLUMNS)
        parts += [_sines(key, rng.uniform(0.06, 0.3)), np.zeros(int(rng.uniform(0.05, 0.4) * RATE))]
    return np.concatenate(parts[:-1]).astype(np.float32)


def tune(rng, duration_s):
    """Notes of one made-up instrument, with harmonics and vibrato, alone or in chords."""
    out = np.zeros(int((duration_s + 2) * RATE), np.float32)
    partials = rng.random(8) / np.arange(1, 9) ** rng.uniform(0.3, 2.5)
    beat, decay, vibrato = rng.uniform(0.12, 0.5), rng.uniform(0, 8), rng.choice([0, 0, 0.008])
    for _ in range(rng.integers(1, 4)):
        at, root = 0.0, rng.uniform(110, 500)
        while at < duration_s:
            length = beat * rng.choice([1, 1, 2, 3])
            t = _seconds(length)
            pitch = root * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 12]) / 12)
            phase = 2 * np.pi * float(pitch) * (t + float(vibrato) * np.sin(35 * t) / 35)
            note = sum(a * np.sin(k * phase) for k, a in enumerate(partials, 1) if k * pitch < 3900)
            envelope = np.minimum(1, np.minimum(t, t[::-1]) * 60) * np.exp(-decay * t)
            out[int(at * RATE) :][: len(t)] += note * envelope
            at += length
    return out[: int(duration_s * RATE)]


def _throat(rng):
    centres = rng.uniform([250, 700, 1400, 2200, 3000], [700, 1400, 2200, 3000, 3900])
    widths, gains = rng.uniform(0.5, 1.5, 5) * rng.uniform(40, 300), 10 ** rng.uniform(-1, 0, 5)
    peaks = list(zip(centres, widths, gains, strict=True))
    return lambda hz: sum(g / np.sqrt(1 + ((hz - c) / w) ** 4) for c, w, g in peaks)


def siren(rng):
    """A horn, an alarm or a siren: harmonics that hold, step or sweep."""
    t = _seconds(rng.uniform(0.3, 3))
    swing = np.sin(2 * np.pi * rng.uniform(0.2, 4) * t + rng.uniform(0, 6))
    swing = np.sign(swing) if rng.random() < 0.4 else swing
    pitch = rng.uniform(350, 1200) * (1 + rng.choice([0, 0.15, 0.3]) * swing)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    return sum(rng.random() / k * np.sin(k * phase) * (k * pitch < 3900) for k in range(1, 8))


def breath(rng):
    t = np.linspace(0, 1, int(rng.uniform(0.15, 0.9) * RATE))
    shape = _throat(rng) if rng.random() < 0.7 else lambda hz: 1 / (1 + hz / rng.uniform(80, 600))
    return filtered(white(rng, len(t)), shape) * np.sin(np.pi * t ** rng.uniform(0.5, 1.6)) ** 2


def cough(rng):
    """One to four bursts. Each is a blast of air, a rush that fades, and often a falling grunt."""
    bursts, throat, pitch_hz = [], _throat(rng), rng.uniform(140, 480)
    for _ in range(rng.integers(1, 5)):
        t = _seconds(rng.uniform(0.18, 0.5))
        blast = np.minimum(1, t / rng.uniform(0.003, 0.02)) * np.exp(-t / rng.uniform(0.02, 0.07))
        rush = rng.uniform(0.05, 0.5) * np.minimum(1, t * 50) * (1 - t / t[-1]) ** rng.uniform(1, 3)
        pitch = (
            pitch_hz
            * (1 - rng.uniform(0, 1.2) * t)
            * (1 + rng.uniform(0, 0.6) * white(rng, len(t)))
        )
        pulses = np.diff(np.floor(np.cumsum(pitch) / RATE), prepend=0)
        grunt = np.exp(-(((t - rng.uniform(0.4, 0.8) * t[-1]) / rng.uniform(0.02, 0.06)) ** 2))
        voice = (blast * rng.choice([0, 2, 5]) + grunt * rng.choice([0, 1, 3])) * rng.uniform(
            0.5, 1
        )
        burst = white(rng, len(t)) * (blast + rush) + filtered(
            pulses * voice, lambda hz: 2 / (1 + hz / 800)
        )
        bursts.append(
            filtered(burst, throat if rng.random() < 0.7 else _throat(rng)) * rng.uniform(0.5, 1)
        )
    return np.concatenate(bursts)


def sneeze(rng):
    """A rush of air, and then a shout that starts high and falls."""
    t = _seconds(rng.uniform(0.25, 0.5))
    rush_s, throat = rng.uniform(0.03, 0.12), _throat(rng)
    after = (t - rush_s).clip(0) / (t[-1] - rush_s)
    pitch = rng.uniform(330, 720) * (
        1 + rng.uniform(0, 1) * after - rng.uniform(0.5, 1.1) * after**1.5
    )
    phase = 2 * np.pi * np.cumsum(pitch.clip(120)) / RATE
    tilt = rng.uniform(0.5, 2)
    shout = sum(np.sin(k * phase) * (k * pitch < RATE / 2) / k**tilt for k in range(1, 12))
    shout *= np.minimum(1, after * 12) * (1 - after) ** rng.uniform(1.5, 4)
    rush = white(rng, len(t)) * np.minimum(1, t * 80) * np.exp(-t / rng.uniform(0.05, 0.2))
    shout = filtered(shout.astype(np.float32), throat if rng.random() < 0.5 else colour(rng, 6))
    return shout / shout.std() + rush.astype(np.float32) * rng.uniform(0.1, 1.5)


def clicks(rng):
    """A tap, a burst of typing, or a handset being handled."""
    out = np.zeros(int(rng.uniform(0.1, 1.5) * RATE) + 800, np.float32)
    for at in rng.integers(0, len(out) - 800, rng.choice([1, 1, 2, 5, 15])):
        out[at : at + 800] += (
            white(rng, 800) * np.exp(-np.arange(800) / rng.uniform(8, 200)) * rng.random()
        )
    return filtered(out, colour(rng, 12))


def hiss(rng, size):
    tilt, top, shape = rng.uniform(0, 1.2), rng.uniform(1500, 8000), colour(rng, 5)
    return filtered(
        white(rng, size),
        lambda hz: shape(hz) * passband(hz, 30, top, steep=False) / (1 + hz / 200) ** tilt,
    )


def hum(rng, size):
    period = int(RATE / rng.choice([50, 60, 100, 120, rng.uniform(70, 300)]))
    return filtered(np.resize(white(rng, period), size), lambda hz: 1 / (1 + hz / 400) ** 2)
