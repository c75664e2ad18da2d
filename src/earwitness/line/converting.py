"""A stream of audio in another format, with no delay, since any would add to every gap."""

import numpy as np
import soxr

from earwitness.audio.pcm import Format


class Converter:
    """A resampler must see ahead. It is shown a guess, where a streaming one would wait."""

    def __init__(self, source: Format, target: Format) -> None:
        self.source, self._target, self._odd = source, target, b""
        self._before = np.zeros(source.frame_samples, np.float32)

    def __call__(self, audio: bytes) -> bytes:
        source, target = self.source, self._target
        audio = self._odd + audio  # a stream may be cut in the middle of a sample
        whole = len(audio) - len(audio) % source.width
        audio, self._odd = audio[:whole], audio[whole:]
        if source == target or not audio:
            return audio
        new, margin = source.decode(audio), len(self._before)
        known = np.concatenate([self._before, new])
        self._before = known[-margin:]
        guessed = np.pad(known, (0, margin), "reflect", reflect_type="odd")
        made = soxr.resample(guessed, source.rate_hz, target.rate_hz)[target.frame_samples :]
        return target.encode(made[: round(len(new) * target.rate_hz / source.rate_hz)])
