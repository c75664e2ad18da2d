"""What the agent is sent in one call. Every draw comes from the seed, and none from the timing."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np

from earwitness.audio import impairing
from earwitness.audio.formats import SUFFIXES
from earwitness.audio.pairing import files_under
from earwitness.audio.pcm import FRAME_MS, Floats, Format
from earwitness.core.errors import InputError
from earwitness.core.scenario import NOISES, Impairments
from earwitness.line.orders import Speech

_BED_FRAMES = 1000


def noise_files(line: Impairments, folder: Path) -> list[Path]:
    named = [folder / each for each in line.noise if each not in NOISES]
    for path in named:
        if not path.exists():
            raise InputError(f"{path}: no such noise; name a file, or one of {', '.join(NOISES)}")
    found = sorted(path for path, _ in files_under(named, SUFFIXES))
    if named and not found:
        raise InputError(f"{named[0]}: there are no recordings of noise there")
    return found


class Channel:
    """Noise, losses and delays are laid out once on a loop of 20 s, which is the bed.

    Each utterance has its own place on it, so it is the same bytes whenever it is said, and so is
    the noise after it, in which the agent must find its end.
    """

    def __init__(
        self, line: Impairments, format_: Format, seed: str, files: Sequence[Path] = ()
    ) -> None:
        self._line, self.format, self._seed = line, format_, seed
        self._band_hz = min(format_.rate_hz, impairing.CODEC_HZ.get(line.codec, format_.rate_hz))
        self._size = self._band_hz * FRAME_MS // 1000
        self.bed = self.delays = b""
        self.echo = None if line.echo_db is None else (line.echo_ms, 10 ** (line.echo_db / 20))
        if not line.impairs:
            return
        self._noise = np.zeros(_BED_FRAMES * self._size, np.float32)
        if line.snr_db is not None:
            source = files or (line.noise[0] if line.noise else "pink")
            made = impairing.noise(source, len(self._noise), self._band_hz, self._chance("noise"))
            self._noise = made * np.float32(10 ** ((impairing.SPEECH_DB - line.snr_db) / 20))
        self._lost = impairing.lost_frames(
            _BED_FRAMES, line.loss, line.burst_frames, self._chance("loss")
        )
        if line.jitter_ms:
            held = self._chance("jitter").integers(line.jitter_ms // FRAME_MS + 1, size=_BED_FRAMES)
            self.delays = held.astype(np.uint8).tobytes()
        self.bed = self._impaired(np.zeros_like(self._noise), 0)

    def _chance(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(list(sha256(f"{self._seed} {purpose}".encode()).digest()))

    def speech(self, id_: int, samples: Floats, keys: dict[int, str] | None = None) -> Speech:
        """`samples` are at the line's rate."""
        samples = np.pad(samples, (0, -len(samples) % self.format.frame_samples))
        clean, frames = self.format.encode(samples), len(samples) // self.format.frame_samples
        if not self.bed:
            return Speech(id_, clean, 0, keys or {})
        voice = impairing.resampled(samples, self.format.rate_hz, self._band_hz)
        if self._line.snr_db is not None:
            voice = impairing.levelled(voice, self._band_hz)
        at = int(self._chance(sha256(clean).hexdigest()).integers(_BED_FRAMES))
        audio = self._impaired(impairing.fitted(voice, frames * self._size), at)
        return Speech(id_, audio, at, keys or {})

    def _impaired(self, voice: Floats, at: int) -> bytes:
        line, format_, frames = self._line, self.format, len(voice) // self._size
        under = self._noise.take(np.arange(len(voice)) + at * self._size, mode="wrap")
        mixed = ((voice + under) * np.float32(10 ** (line.level_db / 20))).clip(-1, 1)
        if line.codec:
            mixed = impairing.coded(mixed, self._band_hz, line.codec)
        sent = impairing.resampled(mixed, self._band_hz, format_.rate_hz)
        framed = impairing.fitted(sent, frames * format_.frame_samples).reshape(frames, -1)
        framed[self._lost.take(np.arange(frames) + at, mode="wrap")] = 0
        return format_.encode(framed.ravel())
