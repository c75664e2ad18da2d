"""A record on its way from an importer to the store."""

from dataclasses import dataclass, field
from pathlib import Path

from earwitness.core.call import Record
from earwitness.core.listening import Side


@dataclass(frozen=True)
class Arrival:
    place: str
    """The file, and the line, to name in a message."""
    source: str
    source_id: str
    named_by_file: bool
    """The source gave no id, so `source_id` is the file's name."""
    record: Record = field(default_factory=Record)
    audio: tuple[Path, ...] = ()
    """One file, or the caller's and then the agent's."""
    caller_channel: Side | None = None
    caller: str | None = None
    """The caller's number or id, which is hashed before anything is stored."""
    location: str = ""
    """A digest of where its file lies."""
    defaults: Record = field(default_factory=Record)
    """From the project's settings. They fill in a new call, and never change a known one."""
