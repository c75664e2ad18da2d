"""Transcription by Deepgram, with key terms."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from earwitness.core.errors import ProviderError
from earwitness.core.transcriber import RATE_HZ, Recognised
from earwitness.core.transcript import Word
from earwitness.net.keys import key_from
from earwitness.net.retry import ATTEMPTS
from earwitness.net.web import Web
from earwitness.providers.endpoint import as_wav


class Deepgram:
    word_times = False

    def __init__(
        self, model: str, base_url: str | None, api_key_env: str | None, key_terms: Sequence[str]
    ) -> None:
        key = key_from(api_key_env or "DEEPGRAM_API_KEY")
        self._web = Web(
            base_url or "https://api.deepgram.com", {"Authorization": f"Token {key}"}, redirects=0
        )
        # Each generation of model takes only its own parameter.
        terms = "keyterm" if model.startswith(("nova-3", "flux")) else "keywords"
        self._asked = {"model": model, "mip_opt_out": "true", terms: list(key_terms) or None}
        self.name = f"{model} at Deepgram"

    def transcribe(self, samples: NDArray[np.float32], language: str | None) -> Recognised:
        reply = self._web.json(
            "/v1/listen", self._asked | {"language": language}, as_wav(samples), attempts=ATTEMPTS
        )
        try:
            words = reply["results"]["channels"][0]["alternatives"][0]["transcript"].split()
        except LookupError, TypeError, AttributeError:
            raise ProviderError(f"{self.name} did not answer with a transcript") from None
        end_ms = len(samples) * 1000 // RATE_HZ
        return Recognised([Word(text=each, start_ms=0, end_ms=end_ms) for each in words], language)
