"""Small clips of a recording that any browser plays."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from earwitness.audio.decode import Decoded
from earwitness.audio.excerpts import excerpts
from earwitness.audio.spectrum import RATE, Floats
from earwitness.core.listening import Layout
from earwitness.core.timeline import Span

BYTES_PER_S = 2000


def _mp3(samples: Floats) -> bytes:
    import av

    # LAME's quick setting. At this bit rate its slow ones come no closer to the speech.
    options = {"b": str(8 * BYTES_PER_S), "compression_level": "7"}
    with av.open(file := io.BytesIO(), "w", "mp3") as container:
        stream = container.add_stream("libmp3lame", RATE, options, layout="mono")
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def clips(paths: Sequence[Path], layout: Layout, spans: Sequence[Span]) -> dict[Span, bytes]:
    """Each span as a mono MP3. Its bit rate is constant, so that a browser seeks in it exactly."""
    encoded = {}
    for index, samples in excerpts(Decoded(paths, layout, RATE), spans):
        mixed = samples.sum(axis=0)
        mixed /= max(1, float(np.abs(mixed).max(initial=0)))
        encoded[spans[index]] = _mp3(mixed) if len(mixed) else b""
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
