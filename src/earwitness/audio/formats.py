"""Open an audio file of any supported format as a stream of blocks."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import soundfile

from earwitness.audio.spectrum import Floats
from earwitness.core.errors import InputError

if TYPE_CHECKING:
    import av

SUFFIXES = frozenset({".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".webm"})
MAX_HOURS = 12
RATES_HZ = range(4000, 384_001)
_JITTER_S = 0.04

# FFmpeg would also follow a playlist to other files and to the network.
_CONTAINERS = {
    "mp3": ".mp3",
    "ogg": ".ogg",
    "mov": ".m4a",
    "matroska": ".webm",
    "wav": ".wav",
    "flac": ".flac",
}
_FORMATS = "WAV, FLAC, MP3, Ogg, M4A or WebM"


@dataclass
class Stream:
    """An open audio file."""

    suffix: str
    codec: str
    rate_hz: int
    channels: int
    promised_s: float | None
    """Its length by its own header, where the header is exact."""
    blocks: Iterator[Floats]
    """`[sample, channel]`, of any length."""
    damaged: bool = False
    start_ms: int = 0
    """Where its own stamps put its first sample."""


@contextmanager
def open_audio(path: Path) -> Iterator[Stream]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with path.open("rb") as file:
            magic, unfinished = file.read(4), _understates_length(file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not magic:
        raise InputError(f"{path}: the file is empty; export the recording again")
    # libsndfile reads these several times faster than FFmpeg does, and loads sooner.
    reader = (
        _lossless
        if magic in {b"RIFF", b"RF64", b"fLaC"} and not (magic == b"RIFF" and unfinished)
        else _compressed
    )
    with reader(path) as stream:
        if stream.channels > 2:
            raise InputError(
                f"{path}: it has {stream.channels} channels; keep the caller's and the agent's"
            )
        if stream.rate_hz not in RATES_HZ:
            raise InputError(f"{path}: a rate of {stream.rate_hz} Hz is outside 4 to 384 kHz")
        if (stream.promised_s or 0) > MAX_HOURS * 3600:
            raise too_long(path)
        yield stream


def _understates_length(file: BinaryIO) -> bool:
    """A recorder that crashes leaves a WAV header that is out of date, with sound past its end."""
    file.seek(8 + int.from_bytes(file.read(4), "little"))
    rest = file.read(4096)
    return len(rest) == 4096 and not rest.lstrip(b"\0").upper().startswith((b"ID3", b"LIST"))


def too_long(path: Path) -> InputError:
    return InputError(f"{path}: it is over {MAX_HOURS} hours long; split it into calls")


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path}: not a readable {_FORMATS} recording; export it again as one of these"
    )


@contextmanager
def _lossless(path: Path) -> Iterator[Stream]:
    def blocks() -> Iterator[Floats]:
        # NumPy makes floats of 16-bit samples several times as fast as libsndfile does.
        is_short = file.subtype in {"PCM_16", "ULAW", "ALAW"}
        kind = "int16" if is_short else "float32"
        try:
            while len(block := file.read(file.samplerate * 4, kind, always_2d=True)):
                yield block * np.float32(2**-15) if is_short else block
        except soundfile.LibsndfileError:
            stream.damaged = True

    try:
        file = soundfile.SoundFile(bytes(path))
    except soundfile.LibsndfileError:
        raise _unreadable(path) from None
    with file:
        # libsndfile shortens a WAV's length to fit the file, and says so only in its log. A
        # recorder that streams cannot know the length, and writes the largest number instead.
        sizes = re.search(r"data : (\d+) \(should be (\d+)\)", file.extra_info)
        cut = sizes is not None and int(sizes[2]) + 1024 < int(sizes[1]) < 0x7FFF0000
        suffix = ".flac" if file.format == "FLAC" else ".wav"
        promised = file.frames / file.samplerate if file.frames < 2**62 else None
        stream = Stream(
            suffix, file.subtype.lower(), file.samplerate, file.channels, promised, blocks(), cut
        )
        yield stream


@contextmanager
def _compressed(path: Path) -> Iterator[Stream]:
    import av

    def blocks() -> Iterator[Floats]:
        try:
            yield from _in_real_time(container.decode(audio), coded.rate, coded.layout)
        except av.FFmpegError, ValueError:
            stream.damaged = True

    with path.open("rb") as file:
        # An MP3's length is a guess from its bit rate unless it has a Xing or Info frame.
        counted = re.search(rb"Xing|Info", file.read(4096))
        file.seek(0)
        try:
            only = {"format_whitelist": ",".join(_CONTAINERS), "ignore_length": "1"}
            container = av.open(file, "r", options=only)
        except av.FFmpegError, OSError:
            raise _unreadable(path) from None
        with container:
            if len(container.streams.audio) > 1:
                raise InputError(f"{path}: it has several audio tracks; save each as its own file")
            if not any(each.cctx and each.cctx.channels for each in container.streams.audio):
                raise _unreadable(path)
            audio = container.streams.audio[0]
            coded = audio.cctx
            suffix, promised = _CONTAINERS[container.format.name.partition(",")[0]], None
            exact = counted if suffix == ".mp3" else suffix != ".wav"
            if container.duration and len(container.streams) == 1 and exact:
                promised = (container.duration - max(0, container.start_time or 0)) / av.time_base
            codec = coded.codec.canonical_name
            cut = suffix == ".ogg" and _ends_in_mid_page(path)
            stream = Stream(suffix, codec, coded.rate, coded.channels, promised, blocks(), cut)
            if suffix == ".webm":
                stream.start_ms = (container.start_time or 0) * 1000 // av.time_base
            yield stream


def _ends_in_mid_page(path: Path) -> bool:
    """An Ogg file states no length, but each of its pages does."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2**16))
        page = file.read().rpartition(b"OggS\0")[2]
    return len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])


def _in_real_time(
    frames: Iterator[av.AudioFrame], rate_hz: int, layout: av.AudioLayout
) -> Iterator[Floats]:
    """Some recorders write nothing during silence, and leave it to the timestamps."""
    import av

    planar = av.AudioResampler("fltp", layout, rate_hz)
    waiting = av.AudioFifo()
    due_s: float | None = None

    def drained() -> Iterator[Floats]:
        if (held := waiting.read()) is not None:
            yield np.asarray(held.to_ndarray().T, np.float32)

    for frame in frames:
        if (start_s := frame.time) is not None:
            if due_s is not None and start_s - due_s > _JITTER_S:
                yield from drained()
                yield from _silence(round((start_s - due_s) * rate_hz), layout.nb_channels)
                due_s = start_s
            due_s = (start_s if due_s is None else due_s) + frame.samples / frame.rate
        frame.pts = None
        for converted in planar.resample(frame):
            waiting.write(converted)
        if waiting.samples >= rate_hz:
            yield from drained()
    yield from drained()


def _silence(samples: int, channels: int) -> Iterator[Floats]:
    for start in range(0, samples, 100_000):
        yield np.zeros((min(100_000, samples - start), channels), np.float32)
