"""Speech activity on each channel, from the spectrum to spans."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from earwitness.audio.features import features
from earwitness.audio.network import logits
from earwitness.audio.spectrum import FRAME_MS, Floats, spectra, voice_level
from earwitness.core.listening import Lane
from earwitness.core.timeline import Span, Timeline, merge, touching

STEP_MS = 10
PAUSE_MS = 300
"""Pauses up to this long are part of the speech. Bridging them never moves an outer edge."""

# Noise floors and leaks are estimated afresh for each block, and memory stays flat.
_BLOCK, _MARGIN, _SHORTEST = 6000, 200, 50

# In log-odds. A stretch runs as far as speech is likely, and needs a sure core.
_SURE, _SURE_STEPS = 1.0, 6
_DOUBTFUL, _DOUBTFUL_STEPS = -1.5, 12
_CLEAN_EDGE = -0.8
_LEAST_TAIL = 16  # summed over a last sound that follows a pause

# In steps. An end is worth most if it is exact, nearly as much within 70 ms, and nothing past 120.
_SOUGHT_BEFORE, _SOUGHT_AFTER, _REACH = 40, 30, 15
_WORTH = np.interp(abs(np.arange(-_REACH, _REACH + 1)), [0, 7, 10, 12], [1.3, 1.09, 0.4, 0])

_NO_SIGNAL_DB = -62
_DIGITS = np.array(list("0123456789abcdefghijklmnopqrstuvwxyz"))
_SLICES = 600


def lanes(blocks: Iterable[Floats]) -> list[Lane]:
    """What each channel of some 8 kHz audio holds."""
    # Freeing one large array makes glibc keep the memory of the many that follow, and not hand
    # each back to the kernel. That saves a quarter of the time, and is harmless elsewhere.
    np.empty(30 * 2**20, np.uint8)
    parts = [_judge(spectrum)[..., keep] for spectrum, keep in _with_margins(spectra(blocks))]
    return [_lane(*channel) for channel in np.concatenate(parts, axis=2)] if parts else []


def _with_margins(pieces: Iterable[Floats]) -> Iterator[tuple[Floats, slice]]:
    """Long blocks with context on each side, and which of each one's steps are its own."""
    held: list[Floats] = []
    lead, steps = 0, FRAME_MS // STEP_MS
    for piece in pieces:
        held.append(piece)
        while sum(each.shape[2] for each in held) > _BLOCK * 3 // 2:
            spectrum = np.concatenate(held, axis=2)
            yield spectrum[..., : _BLOCK + _MARGIN], slice(lead * steps, _BLOCK * steps)
            held, lead = [spectrum[..., _BLOCK - _MARGIN :]], _MARGIN
    if held:
        yield np.concatenate(held, axis=2), slice(lead * steps, None)


def _judge(spectrum: Floats) -> Floats:
    """`[channel, (speech, tones, level), step]`."""
    # The network needs some context. Silence around a short hiss would make it look like a word.
    frames = spectrum.shape[2]
    if frames < _SHORTEST:
        spectrum = np.pad(spectrum, ((0, 0), (0, 0), (0, _SHORTEST - frames)), mode="symmetric")
    levels = np.repeat(voice_level(spectrum), FRAME_MS // STEP_MS, axis=1)
    judged = [
        (*logits(rows), level) for rows, level in zip(features(spectrum), levels, strict=True)
    ]
    return np.array(judged)[..., : frames * FRAME_MS // STEP_MS]


def _runs(active: NDArray[np.bool_], bridge_ms: int = 0) -> Timeline:
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)) * STEP_MS
    return merge((Span(start, end) for start, end in edges.reshape(-1, 2).tolist()), bridge_ms)


def _steps(span: Span) -> slice:
    return slice(span.start_ms // STEP_MS, span.end_ms // STEP_MS)


def _median(values: Floats) -> float:
    """NumPy's own is slower than its sort, and imports masked arrays."""
    ordered, last = np.sort(values), len(values) - 1
    return float(ordered[last // 2] + ordered[(last + 1) // 2]) / 2


def _noisiness(level: Floats, sure: NDArray[np.bool_]) -> float:
    """From 0, where speech stands well clear of the rest, to 1."""
    if not sure.any():
        return 1.0
    clearance_db = _median(level[sure]) - _median(level[~sure] if not sure.all() else level)
    return float(np.interp(clearance_db, [18, 28], [1, 0]))


def _speech(odds: Floats, level: Floats) -> Timeline:
    """On a clean line a doubtful edge is mostly a soft sound of the word. In noise it is not."""
    noisiness = _noisiness(level, sure := odds > _SURE)
    runs = _runs(odds > _CLEAN_EDGE * (1 - noisiness))
    found = [s for s in merge(runs, PAUSE_MS) if np.count_nonzero(sure[_steps(s)]) >= _SURE_STEPS]
    if not (noisiness and found):
        return tuple(found)
    ended = []
    for span, next_ms in zip(found, [*(s.start_ms for s in found[1:]), 2**40], strict=True):
        own = list(touching(runs, span))
        while own[1:] and odds[_steps(own[-1])].sum() < _LEAST_TAIL * noisiness:
            own.pop()
        first, last = span.start_ms // STEP_MS + 1, (next_ms - PAUSE_MS // 2) // STEP_MS
        end = _likeliest_end(odds[first:last], own[-1].end_ms // STEP_MS - first)
        ended.append(Span(span.start_ms, (first + end) * STEP_MS))
    return tuple(ended)


def _likeliest_end(odds: Floats, guess: int) -> int:
    """Under noise a word may end at either of two places. This is near the most of that chance."""
    first = max(0, guess - _SOUGHT_BEFORE)
    if len(near := odds[first : guess + _SOUGHT_AFTER]) <= guess - first:
        return guess
    goes_on = np.maximum.accumulate(1 / (1 + np.exp(-near.clip(-30, 30)[::-1])))[::-1]
    worth = np.convolve(-np.diff(goes_on, prepend=goes_on[0]), _WORTH)[_REACH:-_REACH]
    best = int(worth.argmax())
    return first + best if worth[best] > worth[guess - first] + 0.02 else guess


def _lane(odds: Floats, tone_odds: Floats, level: Floats) -> Lane:
    speech = _speech(odds, level)
    doubtful = tuple(
        span
        for span in _runs(odds > _DOUBTFUL)
        if span.duration_ms >= _DOUBTFUL_STEPS * STEP_MS and not touching(speech, span)
    )
    tones = tuple(
        span for span in _runs((tone_odds > 0) & (odds < 0), 500) if span.duration_ms >= 80
    )
    live = np.flatnonzero(level > _NO_SIGNAL_DB)
    last_sound_ms = int(live[-1] + 1) * STEP_MS if len(live) else 0
    return Lane(speech, doubtful, tones, last_sound_ms, _loudness(level))


def _loudness(level: Floats) -> str:
    peaks = np.maximum.reduceat(level, np.arange(_SLICES) * len(level) // _SLICES)
    height = 10 ** ((peaks - peaks.max(initial=-45)) / 35)
    return "".join(_DIGITS[np.round(height * 35).astype(int)])
