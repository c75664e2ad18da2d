"""What a browser or a softphone does to a voice: suppress its noise, and duck it under echo.

Speech that overlaps the other side's then arrives in fragments, with holes in its spectrum.
"""

import numpy as np
from scipy import ndimage, signal

from training.speech import STEP

_FRAMES = {"nperseg": 3 * STEP, "noverlap": 2 * STEP}


def _stft(samples):
    return signal.stft(samples.astype(np.float32), **_FRAMES)[2]


def _field(rng, shape):
    """Smooth random values about zero, in patches a few hundred hertz by a syllable or less."""
    patch = int(rng.uniform(9, 45)), int(rng.uniform(5, 20))
    coarse = rng.normal(size=(shape[0] // patch[0] + 2, shape[1] // patch[1] + 2))
    coarse += rng.normal(size=coarse.shape[1])
    return ndimage.zoom(coarse, patch, order=1)[: shape[0], : shape[1]]


def suppress(rng, heard, voice, speech, other_speech):
    """The processed channel, and which of its speech frames are still audible."""
    mixed, clean = _stft(heard), np.abs(_stft(voice)) ** 2
    rest = ndimage.uniform_filter(np.abs(_stft(heard - voice)) ** 2, (3, 15)).clip(0)
    wanted = ndimage.uniform_filter(clean, (5, 3)).clip(0)
    gains = (wanted / (wanted + rest * rng.uniform(0.5, 4) + 1e-16)) ** rng.uniform(0.5, 1.5)
    gains = np.maximum(gains, 10 ** (-rng.uniform(12, 70) / 20))
    own = slice(len(speech))
    if rng.random() < 0.75:
        echoing = ndimage.maximum_filter1d(other_speech, 25, origin=10)
        tilt = np.linspace(0, rng.uniform(0, 1.5), len(gains))[:, None]
        depth = np.clip(_field(rng, gains[:, own].shape) + tilt + rng.uniform(-0.6, 0.8), 0, None)
        gains[:, own] *= 10 ** (-depth * echoing * rng.uniform(10, 40) / 20)
    before, after = (power[5:].sum(axis=0)[own] for power in (clean, clean * gains**2))
    lost = (after < before / 100) & (after < ndimage.maximum_filter1d(before, 150) / 3000)
    audible = ndimage.binary_closing(np.pad(speech & ~lost, 20), np.ones(20))[20:-20]
    return signal.istft(mixed * gains, **_FRAMES)[1][: len(heard)].astype(np.float32), audible
