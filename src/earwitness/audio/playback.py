"""Small clips of a recording that any browser plays."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from earwitness.audio.decode import Decoded
from earwitness.audio.excerpts import excerpts
from earwitness.audio.spectrum import RATE
from earwitness.core.listening import Layout
from earwitness.core.timeline import Span

BYTES_PER_S = 2000

# libsndfile spreads compression levels over MP3's 64 to 8 kbit/s at this rate.
_LEVEL = (64 - BYTES_PER_S * 8 / 1000) / (64 - 8)


def clips(paths: Sequence[Path], layout: Layout, spans: Sequence[Span]) -> dict[Span, bytes]:
    """Each span as a mono MP3. Its bit rate is constant, so that a browser seeks in it exactly."""
    encoded = {}
    for index, samples in excerpts(Decoded(paths, layout, RATE), spans):
        mixed, file = samples.sum(axis=0), io.BytesIO()
        mixed /= max(1, float(np.abs(mixed).max(initial=0)))
        soundfile.write(
            file, mixed, RATE, format="MP3", compression_level=_LEVEL, bitrate_mode="CONSTANT"
        )
        encoded[spans[index]] = file.getvalue()
    return encoded


def whole(paths: Sequence[Path], layout: Layout, rate_hz: int) -> bytes:
    """Both parties in one mono WAV, with none of its files' own names or tags."""
    with soundfile.SoundFile(
        file := io.BytesIO(), "w", rate_hz, 1, "PCM_16", format="WAV"
    ) as sound:
        for block in Decoded(paths, layout, rate_hz):
            sound.write(block.sum(axis=0).clip(-1, 1))
    return file.getvalue()


def agent_track(paths: Sequence[Path], layout: Layout, spans: Sequence[Span]) -> bytes:
    """These stretches of the agent's channel as one 16 kHz WAV, with a pause after each."""
    rate, file = 2 * RATE, io.BytesIO()
    parts = [samples[1] for _, samples in excerpts(Decoded(paths, layout, rate), spans)]
    joined = np.concatenate([np.pad(part, (0, rate * 7 // 10)) for part in parts])
    soundfile.write(file, joined.clip(-1, 1), rate, "PCM_16", format="WAV")
    return file.getvalue()


def caller_clip(paths: Sequence[Path], layout: Layout, span: Span) -> bytes:
    """A stretch of the caller's channel, or of the mix, as a 16 kHz WAV."""
    rate, file = 2 * RATE, io.BytesIO()
    [(_, samples)] = excerpts(Decoded(paths, layout, rate), [span])
    soundfile.write(file, samples[0].clip(-1, 1), rate, "PCM_16", format="WAV")
    return file.getvalue()
