"""Move a project to the storage that its settings name, back it up, and restore it."""

import os
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from earwitness.config.settings import FILE_NAME
from earwitness.core.errors import InputError
from earwitness.store import DATABASE, INBOX, Elsewhere, Store, workers
from earwitness.store.copying import copy_store, is_empty
from earwitness.store.engines import is_open_elsewhere
from earwitness.workflows.erase import BACKUPS
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import STORE_FOLDER, Project


@dataclass(frozen=True)
class Copied:
    calls: int
    folder: Path
    """The backup, or what was moved out of the way."""
    lost_audio: list[str]
    """The hashes of recordings that calls name, and that were not there to copy."""


def _copied(
    source: Store, target: Store, folder: Path, progress: Progress, *, rows: bool = True
) -> Copied:
    lost = copy_store(
        source, target, lambda what, done: progress(f"Copying {what}", done, None), rows=rows
    )
    return Copied(target.calls.count(), folder, lost)


def _note(store: Store, folder: Path) -> None:
    """Erasure cannot reach it, and lists it."""
    store.marks.change(BACKUPS, lambda known: sorted({*(known or ()), f"the backup {folder}"}))


def _refuse_if_served(store: Store) -> None:
    if store.has_tasks and workers.alive(store.tasks.database):
        raise InputError("a worker is running; stop `earwitness serve` first")


def back_up(
    folder: str | os.PathLike[str], *, project: Project | None = None, progress: Progress = silently
) -> Copied:
    """Into a new folder, while the service runs. The folder appears only once it is whole."""
    project, target = project or Project(), Path(folder).absolute()
    if not project.has_store:
        raise InputError("there is nothing here to back up")
    if target.exists():
        raise InputError(f"{folder}: it exists; name a new folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    project.store.keys.secret  # noqa: B018  (a backup with no key, or the wrong one, is of no use)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".unfinished-") as scratch:
        with closing(Store(draft := Path(scratch, "backup"), durable=True)) as copy:
            done = _copied(project.store, copy, target, progress)
        draft.rename(target)
    _note(project.store, target)
    return done


def restore(
    folder: str | os.PathLike[str], *, project: Project | None = None, progress: Progress = silently
) -> Copied:
    """Into the project's storage, which must be empty."""
    project, source = project or Project(), Path(folder).absolute()
    if not (source / DATABASE).is_file():
        raise InputError(f"{folder}: it is no backup; `earwitness admin backup` makes one")
    if not is_empty(project.store):
        raise InputError(
            f"{project.store.database.name} is not empty; restore into a new project or database"
        )
    _refuse_if_served(project.store)
    with closing(Store(source)) as backup:
        done = _copied(backup, project.store, source, progress)
    _note(project.store, source)
    return done


def move(*, project: Project | None = None, progress: Progress = silently) -> Copied:
    """What was moved is kept aside, as a backup, until its owner deletes it."""
    project = project or Project()
    folder, elsewhere = project.folder / STORE_FOLDER, project.elsewhere
    rows = bool(elsewhere.database) and (folder / DATABASE).exists()
    audio = bool(elsewhere.audio) and any(folder.glob("audio/??/*"))
    if not (rows or audio):
        raise InputError(f"nothing here belongs elsewhere; set `storage` in {FILE_NAME} first")
    if is_open_elsewhere(folder / INBOX):
        raise InputError("the service is running; stop `earwitness serve` first")
    here = Elsewhere(None if rows else elsewhere.database, None if audio else elsewhere.audio)
    with closing(Store(folder, here)) as source, closing(Store(folder, elsewhere)) as target:
        _refuse_if_served(source)
        if rows and not is_empty(target):
            raise InputError(
                f"{target.database.name} is not empty; name a new one, or if these calls are "
                f"there already, take {folder / DATABASE} away"
            )
        aside = Path(tempfile.mkdtemp(dir=folder, prefix="moved-"))
        try:
            done = _copied(source, target, aside, progress, rows=rows)
        except BaseException:
            aside.rmdir()
            raise
        _note(target, aside)
    names = [DATABASE, INBOX, "jobs.db"] * rows + ["audio"] * audio
    for path in (path for name in names for path in folder.glob(f"{name}*")):
        path.rename(aside / path.name)
    for path in folder.glob("*.key"):
        shutil.copy(path, aside)
    return done
