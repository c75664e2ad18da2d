"""Transcription by any endpoint that speaks OpenAI's `/audio/transcriptions`."""

import io
import re
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from earwitness.core.errors import ProviderError
from earwitness.core.transcriber import RATE_HZ, Recognised
from earwitness.core.transcript import Word
from earwitness.providers.openai_api import Connection


def as_wav(samples: NDArray[np.float32]) -> bytes:
    soundfile.write(file := io.BytesIO(), samples.clip(-1, 1), RATE_HZ, "PCM_16", format="WAV")
    return file.getvalue()


class Endpoint:
    def __init__(
        self, base_url: str, model: str, api_key_env: str | None, word_times: bool, **options: Any
    ) -> None:
        self._options = options
        self._connection = Connection("transcriber", base_url, model, api_key_env)
        self._connection.key  # noqa: B018  (a missing key should stop us before the slow part)
        self._model, self.name = model, self._connection.name
        self.word_times = word_times and not re.match("gpt-.*transcribe", model)

    def transcribe(self, samples: NDArray[np.float32], language: str | None) -> Recognised:
        options = dict(self._options)
        if language and self._model.startswith("gpt-transcribe"):
            options["extra_body"] = options.get("extra_body", {}) | {"languages": [language]}
        elif language:
            options["language"] = language
        if self.word_times:
            options |= {"response_format": "verbose_json", "timestamp_granularities": ["word"]}
        reply = self._connection.request(
            lambda client: client.audio.transcriptions.create(
                file=("speech.wav", as_wav(samples), "audio/wav"),
                model=self._model,
                temperature=0,
                **options,
            )
        )
        return Recognised(self._words(reply, len(samples) * 1000 // RATE_HZ), language)

    def _words(self, reply: Any, duration_ms: int) -> list[Word]:
        text = getattr(reply, "text", None)
        if not isinstance(text, str):
            raise ProviderError(f"{self.name} did not answer with a transcript")
        if not self.word_times or not text.strip():
            return [Word(text=word, start_ms=0, end_ms=duration_ms) for word in text.split()]
        if not getattr(reply, "words", None):
            raise ProviderError(
                f"{self.name} gave no word times; set transcriber.word_times to false"
            )
        # OpenAI's timed words have no punctuation, and its text does.
        written = (
            text.split()
            if len(text.split()) == len(reply.words)
            else [each.word for each in reply.words]
        )
        return [
            Word(
                text=word.strip(),
                start_ms=round(each.start * 1000),
                end_ms=round(max(each.start, each.end) * 1000),
            )
            for word, each in zip(written, reply.words, strict=True)
        ]
