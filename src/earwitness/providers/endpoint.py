"""Transcription by any endpoint that speaks OpenAI's `/audio/transcriptions`."""

import io
import os
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import soundfile
from numpy.typing import NDArray

from earwitness.core.errors import InputError, ProviderError
from earwitness.core.transcriber import RATE_HZ, Recognised
from earwitness.core.transcript import Word
from earwitness.net.retry import TIMEOUT_S, PassingError, is_passing, with_retries


def _host(base_url: str) -> str | None:
    """None if the address is malformed, or has a part that could hold a secret."""
    try:
        address = urlsplit(base_url)
        plain = address.scheme in {"http", "https"} and address.hostname and address.port != 0
    except ValueError:
        return None
    return address.netloc if plain and "@" not in address.netloc and not address.query else None


class Endpoint:
    def __init__(
        self, base_url: str, model: str, api_key_env: str | None, word_times: bool
    ) -> None:
        import openai

        if not (host := _host(base_url)):
            raise InputError(
                "transcriber.base_url must be like https://host/v1, with any key in api_key_env"
            )
        # Only the key that the user names is sent. Left alone, the SDK sends OpenAI's to any host.
        self._key = os.environ.get(api_key_env, "").strip() if api_key_env else "unused"
        if not self._key:
            raise InputError(
                "transcriber.api_key_env must name an environment variable that is set"
            )
        self._client = openai.OpenAI(
            base_url=base_url,
            api_key=self._key,
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            max_retries=0,
            timeout=TIMEOUT_S,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._model, self._down = model, ""
        self.word_times = word_times
        self.name = f"{model} at {host}"

    def transcribe(self, samples: NDArray[np.float32], language: str | None) -> Recognised:
        if self._down:
            raise ProviderError(self._down)
        wav = io.BytesIO()
        soundfile.write(wav, samples.clip(-1, 1), RATE_HZ, "PCM_16", format="WAV")
        options: dict[str, Any] = {"language": language} if language else {}
        if self.word_times:
            options |= {"response_format": "verbose_json", "timestamp_granularities": ["word"]}
        try:
            reply = with_retries(lambda: self._request(wav.getvalue(), options))
        except PassingError as error:
            self._down = str(error)  # the rest of the batch is not made to wait as well
            raise
        return Recognised(self._words(reply, len(samples) * 1000 // RATE_HZ), language)

    def _request(self, wav: bytes, options: dict[str, Any]) -> Any:
        import openai

        try:
            return self._client.audio.transcriptions.create(
                file=("speech.wav", wav, "audio/wav"), model=self._model, temperature=0, **options
            )
        except openai.APIConnectionError as error:
            raise PassingError(f"{self.name} could not be reached: {error.message}") from None
        except openai.APIStatusError as error:
            said = error.response.text.replace(self._key, "[key]")[:200]
            message = f"{self.name} answered {error.status_code}: {said}"
            if is_passing(error.status_code):
                raise PassingError(message, error.response.headers.get("retry-after")) from None
            raise ProviderError(message) from None
        except ValueError:
            raise ProviderError(f"{self.name} did not answer with a transcript") from None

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
