"""Store arriving calls in batches, wherever they come from."""

import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.core.call import AudioFile, Record, Recording
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError
from earwitness.core.listening import Side
from earwitness.store.admitting import Admitted, admit_all
from earwitness.store.inserting import audio_of
from earwitness.text.language import language_tag
from earwitness.workflows.project import Project

_BATCH, _BATCH_BYTES, _BATCH_S = 500, 2**23, 1.0
_ID_BYTES = 13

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
    """Files that hold no call, and second forms of a recording."""
    unfetched: int = 0
    """Calls whose record has the address of a recording that was not fetched."""
    waiting: int = 0
    """Calls that had not ended, and are left for the next pull."""
    expired: int = 0
    """Calls that were erased for being older than `retention_days`."""
    _ids: bytearray = field(default_factory=bytearray, repr=False)

    @property
    def ids(self) -> list[str]:
        """Of every call that arrived, new or not."""
        packed = self._ids.decode()
        return list(
            dict.fromkeys(packed[at : at + _ID_BYTES] for at in range(0, len(packed), _ID_BYTES))
        )

    @property
    def failed(self) -> int:
        return len(self.errors)


def labels(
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


class Intake:
    """`given`, `caller` and `source` speak for the calls whose own records do not."""

    def __init__(
        self, project: Project, given: Record, caller: Side | None, source: str | None = None
    ) -> None:
        self.project, self.result = project, Imported()
        self._given, self._caller, self._source = given, caller, source
        settings = project.settings
        self._defaults = labels(settings.agent, settings.agent_version, settings.language, ())
        self._batch: list[Arrival] = []
        self._settled: set[str] = set()
        self.on_storing: Callable[[list[str]], None] | None = None
        self._bytes, self._stored_at = 0, time.monotonic()

    def labelled(self, arrival: Arrival) -> Arrival:
        if not (self._given.model_fields_set or self._defaults.model_fields_set or self._source):
            return arrival
        record = arrival.record.added_to(self._given)
        return replace(
            arrival, record=record, defaults=self._defaults, source=self._source or arrival.source
        )

    def side(self, arrival: Arrival) -> Side | None:
        return (
            arrival.caller_channel
            or self._caller
            or arrival.usual_channel
            or self.project.settings.caller
        )

    def prepared(self, arrival: Arrival) -> Arrival:
        """With its audio stored and its caller hashed. Any thread may call it."""
        arrival, added = self.labelled(arrival), dict[str, Any]()
        if arrival.audio:
            added["recording"] = self._recording(arrival, arrival.audio)
        elif arrival.embedded_audio:
            with self.scratch() as folder:
                (path := Path(folder, "its audio")).write_bytes(arrival.embedded_audio)
                added["recording"] = self._recording(arrival, [path])
        if arrival.caller and arrival.caller.strip().casefold() not in _WITHHELD:
            added["caller_key"] = self.project.store.keys.caller_key(arrival.caller)
        if not added:
            return arrival
        return replace(arrival, record=arrival.record.model_copy(update=added), embedded_audio=None)

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        """Inside the store, where what a crash leaves is private and is swept up."""
        return self.project.store.blobs.scratch()

    def _recording(self, arrival: Arrival, paths: Sequence[Path]) -> Recording:
        from earwitness.workflows.channels import layout_of

        files, store = tuple(map(describe, paths)), self.project.store
        # What was said of this very recording outranks what is usual.
        layout = None if arrival.caller_channel or self._caller else store.calls.layout_of(files)
        timed = arrival.record.supplied if arrival.timed_by_audio else None
        side = (arrival.caller_channel or self._caller) if timed else self.side(arrival)
        try:
            layout = layout or layout_of(paths, side, timed)
        except InputError:
            if side == self.side(arrival):
                raise
            layout = layout_of(paths, self.side(arrival))
        for path, file in zip(paths, files, strict=True):
            store.blobs.put(path, file)
        return Recording(files=files, layout=layout)

    def add(self, arrival: Arrival, *, settles: bool = False) -> None:
        """One that is prepared. `settles` is for one that no pull need fetch again."""
        self._batch.append(arrival)
        self._bytes += sum(map(len, arrival.originals))
        if settles:
            self._settled.add(arrival.source_id)
        if (
            len(self._batch) == _BATCH
            or self._bytes > _BATCH_BYTES
            or time.monotonic() > self._stored_at + _BATCH_S
        ):
            self.flush()

    def fail(self, place: str, error: Exception) -> None:
        named = str(error).startswith(place)
        self.result.errors.append(str(error) if named else f"{place}: {error}")

    def admit(self, batch: Sequence[Arrival]) -> list[Admitted]:
        """What became of each, in order."""
        store = self.project.store
        renamed = store.removal.renamed()
        known = [
            renamed.get(store.keys.hashed(a.source, a.source_id)) if renamed else None
            for a in batch
        ]
        with store.database.writing() as connection:
            new = [each for each, id_ in zip(batch, known, strict=True) if not id_]
            results = admit_all(connection, new)
        if self.on_storing:
            self.on_storing([each[0] for each in results if isinstance(each, tuple)])
        # This comes last, so that a pull that is killed before it fetches them again.
        if settled := [(a.source, a.source_id) for a in batch if a.source_id in self._settled]:
            with store.database.writing() as connection:
                store.pulls.settle(connection, settled)
        admitted = iter(results)
        store.removal.drop_unused(sha256 for each in batch for sha256 in audio_of(each.record))
        return [(id_, "duplicate") if id_ else next(admitted) for id_ in known]

    def flush(self) -> None:
        result = self.result
        for each in self.admit(self._batch) if self._batch else ():
            if isinstance(each, InputError):
                result.errors.append(str(each))
                continue
            result._ids += each[0].encode()
            result.imported += each[1] == "imported"
            result.updated += each[1] == "updated"
            result.duplicates += each[1] == "duplicate"
        self._batch, self._settled, self._bytes, self._stored_at = [], set(), 0, time.monotonic()


def describe(path: Path) -> AudioFile:
    from earwitness.audio.formats import open_audio

    with open_audio(path) as stream:
        if next(stream.blocks, None) is None:
            raise InputError(f"{path}: it has a header and no sound; export the recording again")
        described = {"codec": stream.codec, "rate_hz": stream.rate_hz, "channels": stream.channels}
        return AudioFile.model_validate(
            {"sha256": file_sha256(path), "suffix": stream.suffix} | described
        )
