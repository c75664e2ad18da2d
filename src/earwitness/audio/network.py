"""The speech network's forward pass in NumPy. `training/` holds its PyTorch twin.

It is a one-dimensional U-Net over 20, 40 and 80 ms frames that sees about 1.5 s each way.
"""

from functools import cache
from pathlib import Path

import numpy as np

from earwitness.audio.spectrum import Floats

WEIGHTS = Path(__file__).with_name("speech.npz")

# Each stage's residual blocks, by dilation.
DILATIONS = {"fine": (1,), "middle": (1, 2), "coarse": (1, 2, 4, 8), "rise": (1,), "top": (1,)}


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def _linear(name: str, *parts: Floats) -> Floats:
    """One matrix product over stacked inputs. The last column of a weight is its bias."""
    ones = np.ones((1, parts[0].shape[1]), np.float32)
    product: Floats = _weights()[name] @ np.concatenate([*parts, ones])
    return product


def _relu(x: Floats) -> Floats:
    # NumPy vectorises a maximum against an array, and not against a scalar.
    np.maximum(x, np.zeros(x.shape[1], np.float32), out=x)
    return x


def _stage(name: str, x: Floats) -> Floats:
    width, frames = x.shape
    taps = np.empty((3 * width + 1, frames), np.float32)
    before, now, after = taps[:width], taps[width : 2 * width], taps[2 * width : -1]
    now[:], taps[-1] = x, 1
    for block, reach in enumerate(DILATIONS[name]):
        before[:, :reach], before[:, reach:] = 0, now[:, :-reach]
        after[:, -reach:], after[:, :-reach] = 0, now[:, reach:]
        now += _relu(_weights()[f"{name}{block}"] @ taps)
    return now


def _down(name: str, x: Floats) -> Floats:
    return _relu(_linear(name, x[:, 0::2], x[:, 1::2]))


def _up(name: str, x: Floats, skip: Floats) -> Floats:
    even, odd = np.split(_linear(name, x), 2)
    skip[:, 0::2] += even
    skip[:, 1::2] += odd
    return skip


def logits(features: Floats) -> tuple[Floats, Floats]:
    """The log-odds, every 10 ms, of the channel's own speech and of tones or music."""
    frames = features.shape[1]
    if frames % 4:
        features = np.pad(features, ((0, 0), (0, -frames % 4)), mode="edge")
    fine = _stage("fine", _relu(_linear("inlet", features)))
    middle = _stage("middle", _down("to_middle", fine))
    coarse = _stage("coarse", _down("to_coarse", middle))
    middle = _stage("rise", _up("from_coarse", coarse, middle))
    out = _linear("outlet", _stage("top", _up("from_middle", middle, fine)))[:, :frames]
    return out[:2].T.ravel(), np.repeat(out[2], 2)
