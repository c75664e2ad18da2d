"""Piper voices on this machine. Piper is under the GPL, so it is run as a separate program."""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, cast

import soundfile

from earwitness.audio.pcm import Floats
from earwitness.core.errors import InputError, ProviderError

VOICES = {
    "": "en_US-john-medium",
    "female": "en_US-ljspeech-medium",
    "british": "en_GB-cori-high",
}
_REPOSITORY = "rhasspy/piper-voices"
_MOST_PROGRAMS = 8


@cache
def _model(voice: str) -> Path:
    if voice.endswith(".onnx"):
        return Path(voice)
    if len(parts := voice.split("-")) != 3:
        raise InputError(
            f"there is no voice {voice!r}; give female, british, a Piper voice such as "
            f"{VOICES['']}, or its .onnx file"
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    name, found = "/".join([parts[0].partition("_")[0], *parts, voice]), ""
    try:
        for file in f"{name}.onnx.json", f"{name}.onnx":
            kept = try_to_load_from_cache(_REPOSITORY, file)
            found = kept if isinstance(kept, str) else str(hf_hub_download(_REPOSITORY, file))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise ProviderError(f"cannot download {voice} from huggingface.co ({cause})") from error
    return Path(found)


class _Program:
    """It keeps one voice loaded. With no noise, the same text gives the same bytes."""

    def __init__(self, voice: str, speed: float) -> None:
        model, self._folder = _model(voice), tempfile.TemporaryDirectory()
        options = ["--noise-scale", "0", "--noise-w-scale", "0", "--length-scale", str(1 / speed)]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "piper", "-m", model, "-d", self._folder.name, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1", "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,
        )
        self._texts = cast("IO[str]", self._process.stdin)
        self._log = cast("IO[str]", self._process.stderr)
        self.lock = threading.Lock()

    def say(self, text: str) -> tuple[Floats, int] | str:
        """Or why it has stopped."""
        last = "it said nothing of why"
        with suppress(OSError, ValueError):
            self._texts.write(" ".join(text.split()) + "\n")
            self._texts.flush()
        for line in () if self._log.closed else self._log:
            if line.startswith("INFO:__main__:Wrote "):
                path = Path(line.partition("Wrote ")[2].strip())
                samples, rate_hz = soundfile.read(path, dtype="float32")
                path.unlink()
                return samples, rate_hz
            last = line.strip() or last
        return last[:200]

    def close(self) -> None:
        with self.lock, suppress(OSError), self._log, self._texts, self._folder:
            self._process.kill()
            self._process.wait()


class Piper:
    name = "piper"

    def __init__(self) -> None:
        self._programs: dict[tuple[str, float], _Program] = {}
        self._lock = threading.Lock()

    def say(self, text: str, voice: str, speed: float) -> tuple[Floats, int]:
        if not find_spec("piper"):
            raise InputError(
                'speaking takes a voice: run `pip install ".[voice]"` in the clone, or set `voice`'
            )
        with self._lock:
            key = voice, speed
            program = self._programs.pop(key) if key in self._programs else _Program(*key)
            self._programs[key] = program  # now the last to be closed
            if len(self._programs) > _MOST_PROGRAMS:
                self._programs.pop(next(iter(self._programs))).close()
        with program.lock:
            said = program.say(text)
        if isinstance(said, str):
            with self._lock:
                self._programs.pop(key, program).close()
            raise ProviderError(f"Piper could not speak with {voice}: {said}")
        return said

    def close(self) -> None:
        with self._lock:
            while self._programs:
                self._programs.popitem()[1].close()
