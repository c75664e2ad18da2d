"""Time a recording, with no project, store or model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.audio import formats
from earwitness.audio.listener import listen
from earwitness.audio.pairing import files_under, takes
from earwitness.core.errors import InputError
from earwitness.core.listening import PARTIES, Fault, Overlap, Party, Reply, Side, exclusion
from earwitness.core.timeline import Timeline
from earwitness.core.units import plural
from earwitness.workflows.channels import layout_of

if TYPE_CHECKING:
    from earwitness.core.score import Status


@dataclass(frozen=True)
class Timing:
    file: str
    status: Status
    reason: str
    duration_ms: int | None = None
    speech: dict[Party, Timeline] = field(default_factory=dict)
    replies: tuple[Reply, ...] = ()
    unmeasured: tuple[Reply, ...] = ()
    overlaps: tuple[Overlap, ...] = ()
    faults: tuple[Fault, ...] = ()


def timing(
    file: str | os.PathLike[str],
    agent_file: str | os.PathLike[str] | None = None,
    *,
    caller: Side | None = None,
) -> Timing:
    """Speech, reply gaps and overlaps in a stereo file, or in the caller's file and the agent's.

    Raises `InputError` if a file cannot be read, or is stereo and `caller` is not given.
    """
    files = [Path(each) for each in (file, agent_file) if each is not None]
    heard, name = listen(files, layout_of(files, caller)), os.fspath(file)
    if reason := exclusion(heard.faults):
        return Timing(name, "error", reason, heard.duration_ms, faults=heard.faults)
    if heard.untimeable:
        return Timing(
            name, "not_applicable", heard.untimeable, heard.duration_ms, faults=heard.faults
        )
    speech = {party: heard.lanes[party].speech for party in PARTIES}
    notes = [f"{plural(len(heard.replies), 'reply', 'replies')} measured"]
    notes += [f"the {party} never speaks" for party in PARTIES if not speech[party]]
    if heard.unmeasured:
        notes.append(
            f"{len(heard.unmeasured)} left unmeasured, since the caller may have spoken softly"
        )
    notes += [fault.reason for fault in heard.faults]
    found = heard.replies, heard.unmeasured, heard.overlaps, heard.faults
    return Timing(name, "ok", "; ".join(notes), heard.duration_ms, speech, *found)


def recordings(paths: Iterable[Path]) -> list[tuple[Path, ...]]:
    """The calls among some files and folders: a file each, or a file for each speaker."""
    found = takes(path for path, _ in files_under(paths, formats.SUFFIXES))
    if not found:
        raise InputError(
            "there are no recordings there; name WAV, FLAC, MP3, Ogg, M4A or WebM files"
        )
    return [take.files for take in found]


def configured_caller(folder: Path) -> Side | None:
    # Reading settings loads pydantic, which takes longer than timing a call does.
    if not (folder / "earwitness.yaml").exists():
        return None
    from earwitness.config.settings import load_settings

    return load_settings(folder).caller
