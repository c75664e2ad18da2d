"""A record on its way from an importer to the store."""

from dataclasses import dataclass, field
from pathlib import Path

from earwitness.core.call import Record
from earwitness.core.listening import Side

FILE = "file"
"""The source of a call that names none."""

_NOTHING = Record()


@dataclass(frozen=True)
class Arrival:
    place: str
    """The file, and the line, to name in a message."""
    source: str
    source_id: str
    named_by_file: bool
    """The source gave no id, so `source_id` is the file's name."""
    record: Record = field(default=_NOTHING)
    audio: tuple[Path, ...] = ()
    """One file, or the caller's and then the agent's."""
    caller_channel: Side | None = None
    caller: str | None = None
    """The caller's number or id, of which a keyed hash goes into the record."""
    location: str = ""
    """A digest of where its file lies."""
    defaults: Record = field(default=_NOTHING)
    """From the project's settings. They fill in a new call, and never change a known one."""
    read_as: str = "recording"
    """Its format, in words."""
    originals: tuple[str, ...] = ()
    """The JSON of what the source wrote, less its secrets."""
    copies: tuple[str, ...] = ()
    """The files or the service that it came from, which erasing it does not reach."""
    from_platform: bool = False
    """A platform never gives two calls one id, and its own records may disagree."""
    aliases: tuple[str, ...] = ()
    """Ids that other records of this call may have."""
    usual_channel: Side | None = None
    """Where its platform puts the caller."""
    timed_by_audio: bool = False
    """Whether the transcript's times are on the recording's own clock."""
    audio_urls: tuple[str, ...] = ()
    """Like `audio`. They are fetched only if the user asks."""
    embedded_audio: bytes | None = None
    ongoing: bool = False
    """Whether its platform has more to say of it."""
