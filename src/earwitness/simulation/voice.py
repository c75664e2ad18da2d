"""A caller's voice. Each piece of speech is made once and kept, so every arm gets the same."""

import os
import re
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from earwitness.audio.impairing import levelled, resampled, sounding
from earwitness.audio.pcm import Floats
from earwitness.core.caller import VoiceSettings
from earwitness.core.digest import canonical_sha256
from earwitness.core.errors import ProviderError
from earwitness.providers.piper import VOICES, Piper
from earwitness.providers.speech import Clips, SpeechEndpoint

_SENTENCES = re.compile(r"(?<=[.!?])(?<!\b\w\.)(?<!\b[MDS][rs]\.)(?<!\bMrs\.)\s+")
_BETWEEN_MS = 160


class Piece(NamedTuple):
    text: str
    speed: float


class Voices:
    def __init__(self, settings: VoiceSettings, folder: Path, cache: Path) -> None:
        self._settings, self._folder, self._cache = settings, folder, cache
        self._source: Piper | SpeechEndpoint | Clips = Piper()
        if settings.clips:
            self._source = Clips(folder / settings.clips)
        elif settings.base_url and settings.model:
            self._source = SpeechEndpoint(settings.base_url, settings.model, settings.api_key_env)
        self._locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)
        self.is_recorded = bool(settings.clips)
        self.identity = self._source.name, settings.name, settings.names

    def close(self) -> None:
        self._source.close()

    def warm(self, voice: str | None = None, speed: float = 1) -> None:
        """Load a local voice now, and not in the middle of a call."""
        if isinstance(self._source, Piper):
            self._source.say("Hello.", self._named(voice), speed)

    def has(self, wanted: str | None) -> bool:
        return not wanted or wanted in self._settings.names or isinstance(self._source, Piper)

    def _named(self, wanted: str | None) -> str:
        settings = self._settings
        name = settings.names.get(wanted or "") or (self.has(wanted) and wanted) or settings.name
        if not isinstance(self._source, Piper):
            return name or ""
        name = VOICES.get(name or "", name or "")
        return str(self._folder / name) if name.endswith(".onnx") else name

    def kept(self, key: object, suffix: str, make: Callable[[Path], object]) -> Path:
        """Of two processes that make it at once, the first's stands."""
        path = self._cache / f"{canonical_sha256(key)[:32]}{suffix}"
        with self._locks[path]:
            if not path.exists():
                self._cache.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=self._cache) as scratch:
                    make(made := Path(scratch, path.name))
                    with suppress(FileExistsError):
                        os.link(made, path)
        return path

    def piece(self, piece: Piece, voice: str | None, rate_hz: int) -> Floats:
        name = self._named(voice)

        def make(path: Path) -> None:
            samples, made_hz = self._source.say(piece.text, name, piece.speed)
            if not samples.any():
                raise ProviderError(f"the voice made no sound of {piece.text[:80]!r}")
            ready = levelled(samples[sounding(samples, made_hz, 40)], made_hz)
            soundfile.write(path, ready.clip(-1, 1), made_hz, "PCM_16")

        path = self.kept([self._source.name, name, *piece], ".flac", make)
        samples, made_hz = soundfile.read(path, dtype="float32")
        return resampled(samples, made_hz, rate_hz)

    def pieces(self, text: str, speed: float, exact: Mapping[str, Piece]) -> list[Piece]:
        """Its sentences. What is in `exact` stands alone, and is said just as it was tested."""
        if isinstance(self._source, Clips) and self._source.has(text):
            return [Piece(text, speed)]
        wanted = "|".join(map(re.escape, sorted(exact, key=len, reverse=True))) or "(?!)"
        found = []
        for at, part in enumerate(re.split(rf"(?<!\w)({wanted})(?!\w)", text)):
            sentences = _SENTENCES.split(part.strip().lstrip(".,;:!? "))
            own = [Piece(each, speed) for each in sentences if any(map(str.isalnum, each))]
            found += [exact[part]] if at % 2 else own
        return found

    def say(
        self,
        text: str,
        rate_hz: int,
        voice: str | None = None,
        speed: float = 1,
        exact: Mapping[str, Piece] = {},
    ) -> Floats:
        pause, parts = np.zeros(round(_BETWEEN_MS / speed * rate_hz / 1000), np.float32), []
        for piece in self.pieces(text, speed, exact):
            parts += [pause, self.piece(piece, voice, rate_hz)]
        if not parts:
            raise ProviderError(f"there are no words to say in {text[:80]!r}")
        return np.concatenate(parts[1:])
