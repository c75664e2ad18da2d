"""A project: a folder, its optional settings, and its store."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from earwitness.config.plugins import load_object
from earwitness.config.settings import DEFAULT_MODEL, FILE_NAME, Settings, load_settings
from earwitness.core.call import Recording
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.core.scorer import EVIDENCE, FunctionScorer, Scorer
from earwitness.core.selection import ScoreTest, Selection
from earwitness.core.transcriber import Transcriber
from earwitness.scorers import BUILT_IN
from earwitness.store import Store

STORE_FOLDER = ".earwitness"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Project:
    """Keyword arguments are settings, and take the place of those in `earwitness.yaml`."""

    def __init__(self, folder: str | os.PathLike[str] = ".", **settings: Any) -> None:
        self.folder = Path(folder).absolute()
        if not self.folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.settings = Settings.checked(**(dict(load_settings(self.folder)) | settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "store" in vars(self):
            self.store.close()

    @property
    def has_store(self) -> bool:
        return (self.folder / STORE_FOLDER / "earwitness.db").exists()

    @cached_property
    def store(self) -> Store:
        return Store(self.folder / STORE_FOLDER)

    def ids(self, selection: Selection | None) -> list[str]:
        """The selected calls, oldest first."""
        selection = selection or Selection()
        for test in selection.scores:
            if isinstance(test, ScoreTest) and test.scorer not in self.scorers:
                known = ", ".join(self.scorers)
                raise InputError(f"there is no scorer {test.scorer!r}; choose from {known}")
        versions = self.versions if selection.scores else {}
        return self.store.calls.ids(selection, versions) if self.has_store else []

    def audio_paths(self, recording: Recording) -> list[Path]:
        return [self.store.blobs.path(file) for file in recording.files]

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        """The built-in scorers that are not switched off, and then the user's own."""
        built_in = {each.name: each for each in BUILT_IN}
        for name in self.settings.scorers.keys() - built_in.keys():
            if self.settings.scorers[name] is None:
                self._scorer(name, {}, built_in)  # a misspelt name would switch nothing off
        chosen = {
            name: self.settings.scorers.get(name, {})
            for name in [*built_in, *self.settings.scorers]
        }
        return {
            name: self._scorer(name, dict(settings), built_in)
            for name, settings in chosen.items()
            if settings is not None
        }

    def _scorer(
        self, name: str, settings: dict[str, Any], built_in: dict[str, FunctionScorer]
    ) -> Scorer:
        use = settings.pop("use", name)
        if isinstance(use, str):
            if ":" not in use and use not in built_in:
                raise InputError(
                    f"{FILE_NAME}: no scorer is called {use!r}; choose from "
                    f"{', '.join(built_in)}, or name your own with `use: module:function`"
                )
            use = built_in.get(use) or load_object(use, self.folder)
        if isinstance(use, FunctionScorer):
            return use.using(**settings)
        if not isinstance(use, Scorer) or settings:
            raise InputError(
                f"{FILE_NAME}: scorers.{name} must name a function decorated with @scorer"
            )
        return use

    @cached_property
    def versions(self) -> dict[str, str]:
        """Each scorer's version. That of one which reads the audio changes with the listener."""
        from earwitness.audio.listener import version

        def hears(scorer: Scorer) -> bool:
            return any(
                {"listening", "aligned", "heard"} & set(EVIDENCE[need]) for need in scorer.needs
            )

        return {
            name: digest(each.version, version()) if hears(each) else each.version
            for name, each in self.scorers.items()
        }

    def transcriber(self, workers: int = 1, threads: int = 1) -> Transcriber | None:
        chosen = self.settings.transcriber
        if chosen is None:
            return None
        if chosen.use:
            found = load_object(chosen.use, self.folder)
            if not isinstance(found, Transcriber):
                raise InputError(
                    f"{FILE_NAME}: {chosen.use} needs name, word_times and transcribe()"
                )
            return found
        if chosen.base_url:
            from earwitness.providers.endpoint import Endpoint

            if not chosen.model:
                raise InputError(
                    f"{FILE_NAME}: set transcriber.model to the endpoint's name for its model"
                )
            return Endpoint(chosen.base_url, chosen.model, chosen.api_key_env, chosen.word_times)
        from earwitness.providers.whisper import Whisper

        return Whisper(self.whisper_model, workers, threads)

    @property
    def whisper_model(self) -> str:
        model = (self.settings.transcriber and self.settings.transcriber.model) or DEFAULT_MODEL
        folder = self.folder / Path(model).expanduser()
        is_model = any((folder / name).is_file() for name in ("model.bin", "model.safetensors"))
        return str(folder) if is_model else model
