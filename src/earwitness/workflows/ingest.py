"""Import calls from files. One bad file is reported, and the rest are done."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from earwitness.audio.formats import open_audio
from earwitness.core.arrival import Arrival
from earwitness.core.call import AudioFile, Record, Recording
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError
from earwitness.core.listening import Side
from earwitness.importers.files import Skipped, find_calls
from earwitness.store.admitting import admit
from earwitness.text.language import language_tag
from earwitness.workflows.channels import layout_of
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project

_BATCH, _BATCH_S = 200, 1.0

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# Carriers give these for a withheld number. They are many people, and not one who keeps ringing.
_WITHHELD = frozenset(
    {"anonymous", "unknown", "restricted", "private", "unavailable", "withheld", "blocked"}
    | {"+266696687", "+7378742833", "+8656696", "+2562533", "+86282452253"}
)


@dataclass
class Imported:
    imported: int = 0
    updated: int = 0
    """Known calls, to which a fuller or corrected record was added."""
    duplicates: int = 0
    errors: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """JSON files that are in no format of ours, and second formats of a recording."""
    ids: list[str] = field(default_factory=list)
    """Of every call in the files, new or not."""

    @property
    def failed(self) -> int:
        return len(self.errors)


def import_calls(
    paths: Paths,
    *,
    caller: Side | None = None,
    source: str | None = None,
    agent: str | None = None,
    agent_version: str | None = None,
    language: str | None = None,
    tags: Sequence[str] = (),
    project: Project | None = None,
    progress: Progress = silently,
) -> Imported:
    """Import recordings and transcripts. The options speak for calls whose own JSON does not."""
    project = project or Project()
    settings = project.settings
    given = _record(agent, agent_version, language, tags)
    defaults = _record(settings.agent, settings.agent_version, settings.language, ())
    result, batch, stored_at = Imported(), [], time.monotonic()
    for count, found in enumerate(
        find_calls(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    ):
        progress("Importing", count, None)
        if isinstance(found, Skipped):
            result.skipped.append(str(found.path))
        elif isinstance(found, InputError):
            result.errors.append(str(found))
        else:
            found = replace(
                found,
                record=found.record.added_to(given),
                defaults=defaults,
                source=source or found.source,
            )
            try:
                batch.append(_complete(project, found, caller))
            except InputError as error:
                named = str(error).startswith(found.place)
                result.errors.append(str(error) if named else f"{found.place}: {error}")
        if len(batch) == _BATCH or time.monotonic() > stored_at + _BATCH_S:
            _admit(project, batch, result)
            stored_at = time.monotonic()
    _admit(project, batch, result)
    result.ids = list(dict.fromkeys(result.ids))
    if not result.ids and not result.errors:
        foreign = f", and {result.skipped[0]} is in no format of ours" if result.skipped else ""
        raise InputError(
            f"there are no calls there{foreign}; name recordings, call JSON files, or a folder"
        )
    return result


def _record(
    agent: str | None, version: str | None, language: str | None, tags: Sequence[str]
) -> Record:
    try:
        language = language and language_tag(language)
    except ValueError as error:
        raise InputError(f"language: {error}") from None
    stated: dict[str, Any] = {
        "agent": agent,
        "agent_version": version,
        "stated_language": language,
        "tags": [tags] if isinstance(tags, str) and tags else tags,
    }
    return Record(**{name: value for name, value in stated.items() if value})


def _complete(project: Project, arrival: Arrival, caller: Side | None) -> Arrival:
    """Store its audio, and hash its caller."""
    added: dict[str, Any] = {}
    if arrival.audio:
        files = tuple(map(_describe, arrival.audio))
        # What was said of this very recording outranks the project's default.
        known = (
            project.store.calls.layout_of(files) if not (arrival.caller_channel or caller) else None
        )
        side = arrival.caller_channel or caller or project.settings.caller
        added["recording"] = Recording(files=files, layout=known or layout_of(arrival.audio, side))
        for path, file in zip(arrival.audio, files, strict=True):
            project.store.blobs.put(path, file)
    if arrival.caller and arrival.caller.strip().casefold() not in _WITHHELD:
        added["caller_key"] = project.store.keys.caller_key(arrival.caller)
    return replace(arrival, record=arrival.record.model_copy(update=added), caller=None)


def _describe(path: Path) -> AudioFile:
    with open_audio(path) as stream:
        if next(stream.blocks, None) is None:
            raise InputError(f"{path}: it has a header and no sound; export the recording again")
        described = {"codec": stream.codec, "rate_hz": stream.rate_hz, "channels": stream.channels}
        return AudioFile.model_validate(
            {"sha256": file_sha256(path), "suffix": stream.suffix} | described
        )


def _admit(project: Project, batch: list[Arrival], result: Imported) -> None:
    if not batch:
        return
    with project.store.database.writing() as connection:
        for arrival in batch:
            try:
                call_id, outcome = admit(connection, arrival)
            except InputError as error:
                result.errors.append(str(error))
                continue
            result.ids.append(call_id)
            result.imported += outcome == "imported"
            result.updated += outcome == "updated"
            result.duplicates += outcome == "duplicate"
    batch.clear()
