"""A copy of a recording with some stretches silenced."""

from collections.abc import Sequence
from pathlib import Path

import soundfile

from earwitness.audio.decode import Decoded
from earwitness.core.listening import Layout
from earwitness.core.timeline import Span, Timeline, touching


def write_muted(
    paths: Sequence[Path], layout: Layout, rate_hz: int, muted: Timeline, target: Path
) -> Layout:
    """As FLAC, with the caller on the left. Both sides go, since each may echo the other."""
    done, rate_hz, channels = 0, min(rate_hz, 48_000), 1 if layout == "mixed" else 2
    with soundfile.SoundFile(
        target, "w", rate_hz, channels, "PCM_16", format="FLAC", compression_level=0
    ) as file:
        for block in Decoded(paths, layout, rate_hz):
            samples, size = block.T.clip(-1, 1), block.shape[1]
            for span in touching(
                muted, Span(done * 1000 // rate_hz, (done + size) * 1000 // rate_hz + 1)
            ):
                samples[
                    max(0, span.start_ms * rate_hz // 1000 - done) : max(
                        0, span.end_ms * rate_hz // 1000 + 1 - done
                    )
                ] = 0
            file.write(samples)
            done += size
    return "mixed" if layout == "mixed" else "caller_left"
