"""Voices that are not made here: an OpenAI-compatible speech endpoint, and recorded clips."""

import io
from pathlib import Path

import soundfile

from earwitness.audio.formats import SUFFIXES
from earwitness.audio.impairing import mono
from earwitness.audio.pcm import Floats
from earwitness.config.yaml_files import load_mapping
from earwitness.core.digest import digest, file_sha256
from earwitness.core.errors import InputError, ProviderError
from earwitness.providers.openai_api import Connection
from earwitness.text.words import words

MAX_CLIP_S = 600
_CLIP_HZ, _TIMEOUT_S = 24_000, 30


def clip(path: Path, rate_hz: int) -> Floats:
    if len(samples := mono(path, rate_hz, MAX_CLIP_S)) > MAX_CLIP_S * rate_hz:
        raise InputError(f"{path}: a clip is up to {MAX_CLIP_S // 60} minutes long")
    return samples


class SpeechEndpoint:
    def __init__(self, base_url: str, model: str, api_key_env: str | None) -> None:
        self._connection = Connection("voice", base_url, model, api_key_env, _TIMEOUT_S)
        self._model, self.name = model, self._connection.name

    def say(self, text: str, voice: str, speed: float) -> tuple[Floats, int]:
        reply = self._connection.request(
            lambda client: client.audio.speech.create(
                model=self._model, voice=voice, input=text, speed=speed, response_format="wav"
            )
        )
        try:
            samples, rate_hz = soundfile.read(
                io.BytesIO(reply.content), dtype="float32", always_2d=True
            )
        except soundfile.LibsndfileError:
            raise ProviderError(f"{self.name} did not answer with a WAV file") from None
        return samples.mean(axis=1), rate_hz

    def close(self) -> None:
        pass


class Clips:
    """Each file is named for its words, or `clips.yaml` gives the file for each line."""

    def __init__(self, folder: Path) -> None:
        named = {p.stem: p for p in sorted(folder.glob("*")) if p.suffix.lower() in SUFFIXES}
        if (index := folder / "clips.yaml").exists():
            named |= {text: folder / str(name) for text, name in load_mapping(index).items()}
        if lost := [path for path in named.values() if not path.is_file()]:
            raise InputError(
                f"{index}: there is no file {lost[0]}; record it, or take its line out"
            )
        if not named:
            raise InputError(f"{folder}: there are no clips there")
        self._folder = folder
        self._files = {_key(text): path for text, path in named.items()}
        self.name = f"clips {digest({k: file_sha256(path) for k, path in self._files.items()})}"

    def has(self, text: str) -> bool:
        return _key(text) in self._files

    def say(self, text: str, voice: str, speed: float) -> tuple[Floats, int]:
        if not self.has(text):
            raise ProviderError(f"{self._folder} has no clip for {text!r}; record one")
        return clip(self._files[_key(text)], _CLIP_HZ), _CLIP_HZ

    def close(self) -> None:
        pass


def _key(text: str) -> str:
    return "".join(words(text.replace("_", " "))).replace("'", "")
