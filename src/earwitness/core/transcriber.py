"""The protocol of a speech recogniser."""

from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from earwitness.core.transcript import Word

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

RATE_HZ = 16_000
WINDOW_MS = 30_000


class Recognised(NamedTuple):
    """What a transcriber gives: its words, and their language if it knows that."""

    words: list[Word]
    language: str | None


@runtime_checkable
class Transcriber(Protocol):
    """It gets audio and nothing else, so that no expected value can bias what it hears."""

    @property
    def name(self) -> str:
        """The model and whatever else decides its output. A new name makes new transcripts."""

    @property
    def word_times(self) -> bool:
        """If false, it is given one stretch of speech at a time, and its times are not read."""

    def transcribe(self, samples: NDArray[np.float32], language: str | None) -> Recognised:
        """Words in up to 30 s of 16 kHz mono audio. It is called from several threads."""
