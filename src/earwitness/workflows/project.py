"""A project: a folder, its optional settings, and its store."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from earwitness.config.plugins import load_object
from earwitness.config.settings import DEFAULT_MODEL, FILE_NAME, Settings, load_settings
from earwitness.core.call import Recording
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.core.scorer import Scorer, fields_for, scores_read
from earwitness.core.selection import Selection
from earwitness.core.transcriber import Transcriber
from earwitness.net.keys import key_from
from earwitness.store import DATABASE, Elsewhere, Store

if TYPE_CHECKING:
    from earwitness.workflows.catalogue import Catalogue
    from earwitness.workflows.judging import Judges
    from earwitness.workflows.standings import Standings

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
    def elsewhere(self) -> Elsewhere:
        storage = self.settings.storage
        return Elsewhere(storage.database_env and key_from(storage.database_env), storage.audio)

    @property
    def has_store(self) -> bool:
        return bool(self.elsewhere.database) or (self.folder / STORE_FOLDER / DATABASE).exists()

    @cached_property
    def store(self) -> Store:
        return self.open_store()

    def open_store(self, *, durable: bool = False) -> Store:
        folder, elsewhere = self.folder / STORE_FOLDER, self.elsewhere
        if (elsewhere.database and (folder / DATABASE).exists()) or (
            elsewhere.audio and any(folder.glob("audio/??/*"))
        ):
            raise InputError(
                f"{FILE_NAME} names other storage, and calls are still in {folder}; run "
                "`earwitness admin move`"
            )
        return Store(folder, elsewhere, durable=durable)

    def changed_at(self) -> list[tuple[int, int]]:
        """It differs once a file of settings has been saved."""
        paths = (self.folder / each for each in (FILE_NAME, *self.settings.packs))
        return [(at.st_mtime_ns, at.st_size) for at in map(Path.stat, filter(Path.exists, paths))]

    def check(self, selection: Selection) -> None:
        for name in selection.scorers:
            if name not in self.scorers:
                raise InputError(
                    f"there is no scorer {name!r}; choose from {', '.join(self.scorers)}"
                )

    def ids(self, selection: Selection | None) -> list[str]:
        """The selected calls, oldest first."""
        self.check(selection := selection or Selection())
        versions = self.versions if selection.scorers or selection.failing else {}
        return self.store.calls.ids(selection, versions) if self.has_store else []

    def audio_paths(self, recording: Recording) -> list[Path]:
        return [self.store.blobs.path(file) for file in recording.files]

    @cached_property
    def judges(self) -> Judges | None:
        from earwitness.workflows.judging import Judges

        return Judges(self.settings.judges, lambda: self.store) if self.settings.judges else None

    @cached_property
    def standings(self) -> Standings:
        from earwitness.workflows.standings import Standings

        return Standings(self)

    @cached_property
    def catalogue(self) -> Catalogue:
        from earwitness.workflows.catalogue import catalogue

        return catalogue(self.settings, self.folder, self.judges)

    @property
    def scorers(self) -> dict[str, Scorer]:
        """The built-in scorers that are on, and then the user's own."""
        return self.catalogue.scorers

    @cached_property
    def versions(self) -> dict[str, str]:
        """Each scorer's version. It changes with the listener, and with any score that it reads."""
        from earwitness.audio.listener import version

        def of(scorer: Scorer) -> str:
            hears = {"listening", "aligned", "heard"}.intersection(fields_for(scorer.needs))
            read = [of(self.scorers[n]) for n in scores_read(scorer.needs) if n in self.scorers]
            return digest(scorer.version, version() if hears else None, read)

        return {name: of(each) for name, each in self.scorers.items()}

    def transcriber(
        self, workers: int = 1, threads: int = 1, *, live: bool = False
    ) -> Transcriber | None:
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

        return Whisper(self.whisper_model, workers, threads, live=live)

    @property
    def whisper_model(self) -> str:
        model = (self.settings.transcriber and self.settings.transcriber.model) or DEFAULT_MODEL
        folder = self.folder / Path(model).expanduser()
        is_model = any((folder / name).is_file() for name in ("model.bin", "model.safetensors"))
        return str(folder) if is_model else model
