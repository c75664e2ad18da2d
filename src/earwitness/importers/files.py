"""Group the files that a user names into calls."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from earwitness.audio import formats
from earwitness.audio.pairing import Take, files_under, takes
from earwitness.core.arrival import Arrival
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.importers.call_json import SOURCE, calls_in, read_call
from earwitness.tables import json_rows


@dataclass(frozen=True)
class Skipped:
    """JSON in no format of ours that was not asked for, or a second format of a recording."""

    path: Path


Found = Arrival | InputError | Skipped


def find_calls(paths: Iterable[Path]) -> Iterator[Found]:
    """A recording brings the JSON file of its name, and a JSON file brings its recording."""
    files = dict(files_under(paths, formats.SUFFIXES | json_rows.SUFFIXES))
    documents = {
        path: named for path, named in files.items() if path.suffix.lower() in json_rows.SUFFIXES
    }
    recordings = takes(path for path in files if path not in documents)
    folders = _Folders()
    for take in recordings:
        if sidecar := folders.sidecar(take):
            documents.setdefault(sidecar, False)

    described: set[Path] = set()
    for path, named in documents.items():
        beside = folders.best(path.parent / path.stem) if path.suffix.lower() == ".json" else ()
        # A shell's `*` names a recording's foreign JSON too, and that is no reason to fail.
        for found in _read(path, named and not beside, beside):
            if isinstance(found, Arrival):
                described.update(file.absolute() for file in found.audio)
            elif isinstance(found, InputError):
                # Its record may be what says which channel is the caller's.
                described.update(file.absolute() for file in beside)
            yield found
    for take in recordings:
        if described.issuperset(file.absolute() for file in take.files):
            continue
        best = folders.best(take.stem)
        if (
            take.files != best
            and best
            and best[0] in files
            and _same_length(take.files[0], best[0])
        ):
            yield from map(Skipped, take.files)
        else:
            place, name = str(take.files[0]), _text(take.stem.name)
            yield Arrival(
                place, SOURCE, name, True, audio=take.files, location=_location(take.stem)
            )


def _text(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _location(stem: Path) -> str:
    return digest(_text(str(stem.resolve())))


def _same_length(*paths: Path) -> bool:
    try:
        with formats.open_audio(paths[0]) as one, formats.open_audio(paths[1]) as other:
            a, b = (sum(map(len, each.blocks)) / each.rate_hz for each in (one, other))
    except InputError:
        return False
    return abs(a - b) < 0.5


class _Folders:
    """Each folder is listed once, however many of its files are named."""

    def __init__(self) -> None:
        self._listed: dict[Path, tuple[dict[str, list[Take]], dict[str, Path]]] = {}

    def _list(self, folder: Path) -> tuple[dict[str, list[Take]], dict[str, Path]]:
        if folder not in self._listed:
            files = sorted(folder.glob("*"))
            audio: dict[str, list[Take]] = {}
            for take in takes(file for file in files if file.suffix.lower() in formats.SUFFIXES):
                audio.setdefault(take.stem.name, []).append(take)
            self._listed[folder] = (
                audio,
                {file.stem: file for file in files if file.suffix.lower() == ".json"},
            )
        return self._listed[folder]

    def sidecar(self, take: Take) -> Path | None:
        return self._list(take.stem.parent)[1].get(take.stem.name)

    def best(self, stem: Path) -> tuple[Path, ...]:
        """If a call was saved in two formats, the lossless one is taken."""
        best = min(
            self._list(stem.parent)[0].get(stem.name, []),
            key=lambda take: take.files[0].suffix.lower() not in {".wav", ".flac"},
            default=None,
        )
        return best.files if best else ()


def _read(path: Path, required: bool, beside: tuple[Path, ...]) -> Iterator[Found]:
    any_call, foreign, location = False, [], _location(path.parent / path.stem)
    for row in json_rows.read_json(path):
        if isinstance(row, InputError):
            any_call = True
            yield row
            continue
        place, values = json_rows.place(path, row.line), calls_in(row.value)
        if not values:
            foreign.append(place)
        for number, value in enumerate(values, 1):
            any_call, alone = True, len(values) == 1
            name = ":".join(
                str(part) for part in (_text(path.stem), row.line, not alone and number) if part
            )
            try:
                arrival = read_call(
                    value, path, place if alone else f"{place}, call {number}", name
                )
                audio = arrival.audio or (beside if alone else ())
                yield replace(arrival, audio=audio, location=location)
            except InputError as error:
                yield error
    if not (any_call or required):
        yield Skipped(path)
        return
    for place in foreign if any_call else [str(path)]:
        yield InputError(
            f"{place}: no call here; a call has `utterances` with `text`, `messages` with "
            "`content`, or `audio`"
        )
