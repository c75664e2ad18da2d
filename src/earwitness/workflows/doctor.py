"""Check that this machine can do the work."""

import sqlite3
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from earwitness.config.settings import FILE_NAME
from earwitness.core.errors import EarwitnessError
from earwitness.text.language import language_tag
from earwitness.workflows.project import Project, cores

type Outcome = tuple[Literal["ok", "note", "fail"], str]


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "note", "fail"]
    detail: str


def doctor(folder: Path, *, download: bool = False) -> list[Check]:
    """Try each part. Nothing is downloaded, and no endpoint is called, unless `download` is set."""
    checks: dict[str, Callable[[], Outcome]] = {
        "machine": _machine,
        "audio": _audio,
        "settings": lambda: _settings(Project(folder)),
        "store": lambda: _store(Project(folder)),
        "transcriber": lambda: _transcriber(Project(folder), download),
    }
    return [Check(name, *_attempt(check)) for name, check in checks.items()]


def _attempt(check: Callable[[], Outcome]) -> Outcome:
    try:
        return check()
    except (EarwitnessError, ValueError) as error:
        return "fail", str(error)
    except Exception as error:
        return "fail", f"{type(error).__name__}: {error}"


def _machine() -> Outcome:
    found = f"Python {sys.version.split()[0]}, SQLite {sqlite3.sqlite_version}, {cores()} cores"
    return (
        ("ok", found)
        if sqlite3.sqlite_version_info >= (3, 35)
        else ("fail", f"{found}; SQLite 3.35 is needed")
    )


def _audio() -> Outcome:
    import av
    import numpy as np

    from earwitness.audio import activity, listener

    for codec in ("mp3", "opus", "vorbis", "aac"):
        av.Codec(codec, "r")
    av.Codec("libmp3lame", "w")
    activity.lanes([np.zeros((2, 8000), np.float32)])
    return "ok", f"the decoders load, and listener {listener.version()} runs"


def _settings(project: Project) -> Outcome:
    where = (
        FILE_NAME if (project.folder / FILE_NAME).exists() else f"no {FILE_NAME}, so the defaults"
    )
    language_tag(project.settings.language or "en")
    if project.settings.caller is None:
        return "note", f"{where}: {len(project.scorers)} scorers; stereo files will need --caller"
    return (
        "ok",
        f"{where}: {len(project.scorers)} scorers; the caller is on the {project.settings.caller}",
    )


def _store(project: Project) -> Outcome:
    if not project.has_store:
        return "ok", "none yet; the first import makes it"
    with project:
        if problem := project.store.database.problem():
            return "fail", f"the database is damaged ({problem}); restore it from a backup"
        ids = project.ids(None)
        lost = [
            each.call.source_id
            for each in project.store.calls.get(ids)
            if each.call.recording
            and not all(map(project.store.blobs.has, each.call.recording.files))
        ]
    if lost:
        return (
            "fail",
            f"{len(lost)} calls have lost their audio, such as {lost[0]}; import it again",
        )
    return "ok", f"{len(ids)} calls"


def _transcriber(project: Project, download: bool) -> Outcome:
    import numpy as np

    from earwitness.providers.whisper import Whisper
    from earwitness.providers.whisper_files import is_ready

    transcriber = project.transcriber(threads=cores())
    if transcriber is None:
        return "note", "off; timing works without it"
    if not download and not isinstance(transcriber, Whisper):
        return "note", f"{transcriber.name} was not tried; --download sends it a second of silence"
    if not download and not is_ready(project.whisper_model):
        return "note", f"{transcriber.name} downloads on first use, or now with --download"
    transcriber.transcribe(np.zeros(16_000, np.float32), "en")
    return "ok", f"{transcriber.name} answers"
