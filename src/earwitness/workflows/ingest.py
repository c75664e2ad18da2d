"""Import calls from files. One bad file is reported, and the rest are done."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from earwitness.config.plugins import load_object
from earwitness.core.arrival import Arrival
from earwitness.core.errors import EarwitnessError, InputError
from earwitness.core.listening import Side
from earwitness.importers.document import Reading, Skipped
from earwitness.importers.files import Found, find_calls
from earwitness.importers.roles import Roles
from earwitness.workflows.erase import erase_expired
from earwitness.workflows.intake import Imported, Intake, labels
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project

if TYPE_CHECKING:
    from earwitness.net.web import Web

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def import_calls(
    paths: Paths,
    *,
    caller: Side | None = None,
    source: str | None = None,
    agent: str | None = None,
    agent_version: str | None = None,
    language: str | None = None,
    tags: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    sheet: str | None = None,
    fetch: bool = False,
    allow_private: bool = False,
    project: Project | None = None,
    progress: Progress = silently,
) -> Imported:
    """Import recordings and transcripts. The options speak for calls whose own records do not.

    `fetch` downloads the recordings whose addresses are in the records.
    """
    project = project or Project()
    intake = Intake(project, labels(agent, agent_version, language, tags), caller, source)
    result, passed_over = intake.result, ""
    with ExitStack() as stack:
        stack.callback(intake.flush)
        if fetch:
            from earwitness.net.web import Web

            web = stack.enter_context(Web(allow_private=allow_private))
        for count, found in enumerate(_found(paths, project, roles, sheet)):
            progress("Importing", count, None)
            if isinstance(found, Skipped):
                result.skipped.append(str(found.path))
                passed_over = passed_over or f" ({found.path}: {found.reason})"
            elif isinstance(found, InputError):
                result.errors.append(str(found))
            else:
                remote = bool(found.audio_urls) and not found.audio
                result.unfetched += remote and not fetch
                try:
                    intake.add(
                        _fetched(intake, web, found) if remote and fetch else intake.prepared(found)
                    )
                except InputError as error:
                    intake.fail(found.place, error)
    if not (result.imported or result.updated or result.duplicates or result.errors):
        raise InputError(
            f"there are no calls there{passed_over}; name recordings, transcripts, or a folder"
        )
    result.expired = erase_expired(project)
    return result


def _found(
    paths: Paths, project: Project, roles: Mapping[str, str] | None, sheet: str | None
) -> Iterator[Found]:
    settings = project.settings
    importers: list[Any] = [load_object(name, project.folder) for name in settings.importers]
    reading = Reading(Roles(settings.roles | dict(roles or {})), importers, sheet)
    return find_calls(
        map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths),
        reading,
        lambda source, name: (
            project.store.calls.originals_named(source, name) if project.has_store else []
        ),
    )


def _fetched(intake: Intake, web: Web, found: Arrival) -> Arrival:
    """A recording that cannot be had is reported, and the rest of its call is kept."""
    try:
        with intake.scratch() as folder:
            paths = tuple(Path(folder, f"recording {n}") for n, _ in enumerate(found.audio_urls, 1))
            for address, path in zip(found.audio_urls, paths, strict=True):
                web.download(address, path)
            hosts = tuple(urlsplit(each).hostname or "" for each in found.audio_urls)
            return intake.prepared(replace(found, audio=paths, copies=found.copies + hosts))
    except EarwitnessError as error:
        said = str(error).replace(f"{folder}{os.sep}", "")
        intake.result.errors.append(f"{found.place}: it is imported with no recording: {said}")
        return intake.prepared(found)


class Previewed(NamedTuple):
    """How a call would be read."""

    call: Arrival
    caller_channel: Side | None


def preview(
    paths: Paths,
    *,
    caller: Side | None = None,
    source: str | None = None,
    roles: Mapping[str, str] | None = None,
    sheet: str | None = None,
    project: Project | None = None,
) -> Iterator[Previewed | InputError | Skipped]:
    """What `import_calls` would find. Nothing is stored or fetched."""
    project = project or Project()
    intake = Intake(project, labels(None, None, None, ()), caller, source)
    for found in _found(paths, project, roles, sheet):
        yield (
            Previewed(intake.labelled(found), intake.side(found))
            if isinstance(found, Arrival)
            else found
        )
