"""Whisper on this machine, through faster-whisper."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earwitness.core.errors import ProviderError
from earwitness.core.transcriber import RATE_HZ, Recognised
from earwitness.core.transcript import Word
from earwitness.providers.whisper_files import prepare, repository

_WINDOW_FRAMES, _LEAST_FRAMES, _SPARE_FRAMES = 3000, 1000, 400
_TOKENS_PER_S = 12
_SURE_OF_LANGUAGE = 0.9
_ENOUGH_FOR_LANGUAGE_S = 4
_LOOPING = 2.4
"""Text that compresses by more than this is one phrase over and over."""


class Whisper:
    """Loads on first use. `workers` calls can run at once, on `threads` cores each.

    One that is `live` is for a conversation under way. It encodes little more than the audio that
    it is given, which is three times as quick and a little less accurate, and times no words.
    """

    def __init__(
        self,
        model: str,
        workers: int = 1,
        threads: int = 1,
        key_terms: Sequence[str] = (),
        *,
        live: bool = False,
    ) -> None:
        self.word_times = not live
        self._key_terms = ", ".join(key_terms) or None
        self._model_name, self._workers, self._threads = model, workers, threads
        self._lock = threading.Lock()
        self._loaded: Any = None
        self.name = Path(model).name if Path(model).is_absolute() else repository(model)

    def load(self) -> Any:
        with self._lock:
            if self._loaded is None:
                try:
                    self._loaded = self._load()
                except ProviderError as error:
                    self._loaded = error  # so that a batch does not wait on the hub for each call
        if isinstance(self._loaded, ProviderError):
            raise ProviderError(str(self._loaded))
        return self._loaded

    def _load(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from faster_whisper import WhisperModel

        try:
            folder = str(prepare(self._model_name))
            return WhisperModel(
                folder,
                "cpu",
                compute_type="int8",
                cpu_threads=self._threads,
                num_workers=self._workers,
            )
        except (OSError, RuntimeError, KeyError, ValueError) as error:
            raise ProviderError(f"cannot load {self.name} as a Whisper model: {error!r}") from error

    def transcribe(self, samples: NDArray[np.float32], language: str | None) -> Recognised:
        """One pass of the encoder serves the language, the words and their times.

        `WhisperModel.transcribe` would run it for each, and again on what follows the last word.
        """
        from faster_whisper.audio import pad_or_trim
        from faster_whisper.tokenizer import Tokenizer

        model, duration_s = self.load(), len(samples) / RATE_HZ
        features = model.feature_extractor(samples)[:, :-1]
        frames = min(_WINDOW_FRAMES, max(_LEAST_FRAMES, features.shape[1] // 2 * 2 + _SPARE_FRAMES))
        encoded = model.encode(pad_or_trim(features, _WINDOW_FRAMES if self.word_times else frames))
        language = language or self._language(encoded, duration_s)
        if language not in model.supported_languages:
            raise ProviderError(f"{self.name} does not know the language {language!r}")
        tokenizer = Tokenizer(
            model.hf_tokenizer, model.model.is_multilingual, "transcribe", language
        )
        tokens = self._decode(encoded, tokenizer, duration_s)
        if not tokens:
            return Recognised([], language)
        if not self.word_times:
            said = tokenizer.decode(tokens).split()
            return Recognised([Word(text=each, start_ms=0, end_ms=0) for each in said], language)
        [timed] = model.find_alignment(tokenizer, [tokens], encoded, features.shape[1])
        return Recognised(_words(timed), language)

    def _language(self, encoded: Any, duration_s: float) -> str:
        """English, unless it is plainly not. Told to expect English, Whisper would translate."""
        engine = self.load().model
        if not engine.is_multilingual or duration_s < _ENOUGH_FOR_LANGUAGE_S:
            return "en"
        token, probability = engine.detect_language(encoded)[0][0]
        return str(token[2:-2]) if probability >= _SURE_OF_LANGUAGE else "en"

    def _decode(self, encoded: Any, tokenizer: Any, duration_s: float) -> list[int]:
        from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

        model = self.load()
        prompt = model.get_prompt(tokenizer, [], without_timestamps=True, hotwords=self._key_terms)
        # CTranslate2 generates at most half of max_length.
        limit = min(
            model.max_length,
            2 * (16 + round(duration_s * _TOKENS_PER_S)) + len(prompt) * bool(self._key_terms),
        )
        shared = {"max_length": limit, "suppress_tokens": get_suppressed_tokens(tokenizer, [-1])}
        for search in [
            {"beam_size": 1},
            {"beam_size": 5},
            {"beam_size": 5, "no_repeat_ngram_size": 6},
        ]:
            [result] = model.model.generate(encoded, [prompt], **shared, **search)
            tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
            if (
                len(tokens) < limit // 2
                and get_compression_ratio(tokenizer.decode(tokens)) <= _LOOPING
            ):
                break
        return tokens


def _words(timed: list[dict[str, Any]]) -> list[Word]:
    """Whisper splits at punctuation too: the pieces of `5:30,` are joined up again."""
    words: list[Word] = []
    for piece in timed:
        text, start_ms, end_ms = (
            piece["word"],
            round(piece["start"] * 1000),
            round(piece["end"] * 1000),
        )
        if words and not text.startswith(" "):
            before = words.pop()
            spoken = any(map(str.isalnum, text))
            text, start_ms, end_ms = (
                before.text + text,
                before.start_ms,
                end_ms if spoken else before.end_ms,
            )
        if text.strip():
            words.append(Word(text=text.strip(), start_ms=start_ms, end_ms=max(start_ms, end_ms)))
    return words
