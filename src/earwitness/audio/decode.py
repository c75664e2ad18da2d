"""A call's audio at the rate and in the channel order that we want, in constant memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import numpy as np
import soxr

from earwitness.audio.formats import MAX_HOURS, Stream, open_audio, too_long
from earwitness.audio.spectrum import Floats
from earwitness.core.errors import InputError
from earwitness.core.listening import Layout

BLOCK_S = 10


@dataclass
class Decoded:
    """A recording's blocks of `[channel, sample]` at one rate, the caller's channel first.

    Once it has been read to the end, it knows each file's length and which were cut short.
    """

    paths: Sequence[Path]
    layout: Layout
    rate_hz: int
    lengths_ms: dict[Path, int] = field(default_factory=dict)
    starts_ms: dict[Path, int] = field(default_factory=dict)
    cut_short: list[Path] = field(default_factory=list)

    def __iter__(self) -> Iterator[Floats]:
        if self.layout == "per_speaker":
            for pair in zip_longest(*map(self._file, self.paths)):
                size = max(block.shape[1] for block in pair if block is not None)
                both = np.zeros((2, size), np.float32)
                for row, block in zip(both, pair, strict=True):
                    if block is not None:
                        row[: block.shape[1]] = block.mean(axis=0)
                yield both
        else:
            for block in self._file(self.paths[0]):
                if self.layout == "mixed":
                    block = block.mean(axis=0, keepdims=True)
                yield block[::-1] if self.layout == "caller_right" else block

    def _file(self, path: Path) -> Iterator[Floats]:
        """Blocks of exactly `BLOCK_S` seconds, and then the rest."""
        size, samples = self.rate_hz * BLOCK_S, 0
        with open_audio(path) as stream:
            held: list[Floats] = []
            for block in self._resampled(path, stream):
                held.append(block.T)
                samples += len(block)
                if samples > MAX_HOURS * 3600 * self.rate_hz:
                    raise too_long(path)
                while sum(part.shape[1] for part in held) >= size:
                    joined = _join(held)
                    held = [joined[:, size:]]
                    yield joined[:, :size]
            if not samples:
                raise InputError(
                    f"{path}: it has a header and no sound; export the recording again"
                )
            if (rest := _join(held)).size:
                yield rest
        self.lengths_ms[path] = samples * 1000 // self.rate_hz
        self.starts_ms[path] = stream.start_ms
        if stream.damaged or samples / self.rate_hz < (stream.promised_s or 0) - 0.5:
            self.cut_short.append(path)

    def _resampled(self, path: Path, stream: Stream) -> Iterator[Floats]:
        resampler = soxr.ResampleStream(stream.rate_hz, self.rate_hz, stream.channels, quality="MQ")
        for block in stream.blocks:
            if stream.codec in {"float", "double"} and not np.abs(block).max() < 1e6:
                raise InputError(
                    f"{path}: some samples are not finite numbers; export it again as PCM"
                )
            same = stream.rate_hz == self.rate_hz
            yield block if same else resampler.resample_chunk(np.ascontiguousarray(block))
        if stream.rate_hz != self.rate_hz:
            yield resampler.resample_chunk(np.zeros((0, stream.channels), np.float32), last=True)


def _join(parts: list[Floats]) -> Floats:
    joined = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), np.float32)
    return np.concatenate(parts, axis=1, out=joined)
