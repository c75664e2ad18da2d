"""A candidate's speech recogniser. It gets its own key terms, and never a case's expected words."""

from pathlib import Path

import numpy as np

from earwitness.audio.decode import Decoded
from earwitness.config.settings import DEFAULT_MODEL
from earwitness.core.agent import RecogniserSettings, SetUpError
from earwitness.core.errors import EarwitnessError, InputError
from earwitness.core.transcriber import RATE_HZ, WINDOW_MS, Transcriber
from earwitness.text.language import primary


def recogniser_for(settings: RecogniserSettings) -> Transcriber:
    terms = list(settings.key_terms)
    if settings.service == "whisper" and not settings.base_url:
        from earwitness.providers.whisper import Whisper

        return Whisper(settings.model or DEFAULT_MODEL, key_terms=terms)
    if not settings.model or not (settings.base_url or settings.service == "deepgram"):
        raise InputError(
            "a hosted recogniser needs its model, and its base_url unless it is Deepgram"
        )
    if settings.service == "deepgram":
        from earwitness.providers.deepgram import Deepgram

        return Deepgram(settings.model, settings.base_url, settings.api_key_env, terms)
    from earwitness.providers.endpoint import Endpoint

    hints = (
        {"prompt": ", ".join(terms)}
        if settings.key_terms_as == "prompt"
        else {"extra_body": {"keywords": terms}}
    )
    return Endpoint(
        str(settings.base_url),
        settings.model,
        settings.api_key_env,
        False,
        **(hints if terms else {}),
    )


def heard(recogniser: Transcriber, clip: Path, language: str) -> str:
    try:
        samples = np.concatenate([block[0] for block in Decoded([clip], "mixed", RATE_HZ)])
        if len(samples) > WINDOW_MS * RATE_HZ // 1000:
            raise InputError(f"{clip}: a clip is up to {WINDOW_MS // 1000} s long")
        return " ".join(
            word.text for word in recogniser.transcribe(samples, primary(language)).words
        )
    except EarwitnessError as error:
        raise SetUpError(str(error)) from None
