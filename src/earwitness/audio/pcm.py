"""Raw audio as a line carries it: 16-bit PCM, or G.711 mu-law."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earwitness.audio.spectrum import Floats as Floats

FRAME_MS = 20

_BIAS, _CLIP = 0x84, 32635


def _expanded() -> Floats:
    code = ~np.arange(256) & 0xFF
    size = ((((code & 15) << 3) + _BIAS) << ((code >> 4) & 7)) - _BIAS
    return np.asarray(np.where(code & 0x80, -size, size) / 32768, np.float32)


def _compressed() -> NDArray[np.uint8]:
    sample = np.arange(65536, dtype=np.uint16).view(np.int16).astype(int)
    size = np.minimum(np.abs(sample), _CLIP) + _BIAS
    segment = np.frexp(size)[1] - 8
    code = ((sample < 0) << 7) | (segment << 4) | ((size >> (segment + 3)) & 15)
    return np.asarray(~code & 0xFF, np.uint8)


_EXPANDED, _COMPRESSED = _expanded(), _compressed()


class Format(NamedTuple):
    encoding: Literal["mulaw", "pcm16"]
    rate_hz: int

    @property
    def width(self) -> int:
        return 1 if self.encoding == "mulaw" else 2

    @property
    def frame_samples(self) -> int:
        return self.rate_hz * FRAME_MS // 1000

    def silence(self, samples: int) -> bytes:
        return (b"\xff" if self.encoding == "mulaw" else b"\0\0") * samples

    def encode(self, samples: Floats) -> bytes:
        whole = np.rint(samples * 32768).clip(-32768, 32767).astype("<i2")
        return (_COMPRESSED[whole.view("<u2")] if self.encoding == "mulaw" else whole).tobytes()

    def decode(self, data: bytes | bytearray) -> Floats:
        if self.encoding == "mulaw":
            return _EXPANDED.take(np.frombuffer(data, np.uint8))
        return np.asarray(np.frombuffer(data, "<i2", len(data) // 2) * np.float32(1 / 32768))

    def power(self, data: bytes | bytearray) -> float:
        samples = self.decode(data)
        return float(samples.dot(samples)) / (len(samples) or 1)


TELEPHONE = Format("mulaw", 8000)
