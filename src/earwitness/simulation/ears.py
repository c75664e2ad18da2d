"""Words from a few seconds of a call that is under way."""

import numpy as np

from earwitness.audio.impairing import resampled
from earwitness.audio.pcm import Floats
from earwitness.core.errors import EarwitnessError, ProviderError
from earwitness.core.transcriber import RATE_HZ, WINDOW_MS, Transcriber


def heard(transcriber: Transcriber, samples: Floats, rate_hz: int, language: str) -> str:
    """Of a long speech, the end."""
    if not samples.any():
        return ""
    given = resampled(samples, rate_hz, RATE_HZ)[-(WINDOW_MS - 1000) * RATE_HZ // 1000 :]
    given = np.pad(given * np.float32(0.5 / np.abs(given).max()), RATE_HZ // 10)
    try:
        return " ".join(word.text for word in transcriber.transcribe(given, language).words)
    except EarwitnessError:
        raise
    except Exception as error:  # it may be the user's own
        raise ProviderError(f"the transcriber raised {type(error).__name__}: {error}") from None
