"""Which audio files are the two sides of one call."""

import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from earwitness.audio.formats import open_audio
from earwitness.core.errors import InputError

_SIDE = re.compile(r"(?:(.*)[-_. ])?(?:(caller|customer|user)|agent|assistant)", re.IGNORECASE)


class Take(NamedTuple):
    """The audio of one call."""

    stem: Path
    """Its path with no suffix and no speaker's name. Its JSON is `stem` and `.json`."""
    files: tuple[Path, ...]
    """One file, or the caller's and then the agent's."""


def takes(paths: Iterable[Path]) -> list[Take]:
    """Mono files named `NAME-caller` and `NAME-agent` are one call. Any other is its own."""
    given = list(dict.fromkeys(paths))
    sides: dict[Path, dict[bool, list[Path]]] = {}
    for path in given:
        if (match := _SIDE.fullmatch(path.stem)) and _is_mono(path):
            # The folder names a call whose files are just `caller.wav` and `agent.wav`.
            stem = path.with_name(match[1] or path.absolute().parent.name or "call")
            sides.setdefault(stem, {True: [], False: []})[bool(match[2])].append(path)
    paired = {
        file: Take(stem, (*found[True], *found[False]))
        for stem, found in sides.items()
        if len(found[True]) == len(found[False]) == 1
        for file in found[True] + found[False]
    }
    return list(
        dict.fromkeys(paired.get(path) or Take(path.parent / path.stem, (path,)) for path in given)
    )


def _is_mono(path: Path) -> bool:
    try:
        with open_audio(path) as stream:
            return stream.channels == 1
    except InputError:
        return True  # the call then fails as a whole, with this file's message


def files_under(paths: Iterable[Path], suffixes: Container[str] | None) -> list[tuple[Path, bool]]:
    """Each file, and whether it was named itself. A folder gives those of the wanted kinds."""
    found = {}
    for path in paths:
        if not path.is_dir():
            found[path] = True
            continue
        for file in sorted(_walk(path, set())):
            if (suffixes is None or file.suffix.lower() in suffixes) and file.is_file():
                found.setdefault(file, False)
    return list(found.items())


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """What is not hidden, at any depth. A linked folder is entered once."""
    if (real := folder.resolve()) not in seen:
        seen.add(real)
        for path in sorted(folder.iterdir()):  # `glob` would pass over one that we may not list
            if path.name.startswith(".") or path.name == "lost+found":
                continue
            path.lstat()  # raises if we may not enter its folder, where `is_dir` would say no
            yield from _walk(path, seen) if path.is_dir() else [path]
