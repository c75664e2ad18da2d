"""Sort files by their names into groups, each of which is likely to be one call."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from earwitness.audio import formats
from earwitness.audio.pairing import Take, files_under, takes
from earwitness.core.arrival import Arrival
from earwitness.importers.documents import SUFFIXES, is_document
from earwitness.importers.naming import Key, comparable, key_of, scope_of, without_side


@dataclass
class Group:
    documents: dict[Path, bool] = field(default_factory=dict)
    """Each with whether the user named it."""
    takes: list[Take] = field(default_factory=list)
    beside: list[Take] = field(default_factory=list)
    """Recordings that were not asked for, and are imported only with a record."""
    rows: list[Arrival] = field(default_factory=list)
    """What tables of calls say of it."""


def groups_of(paths: Iterable[Path], *, any_suffix: bool) -> dict[Key, Group]:
    files = dict(files_under(paths, None if any_suffix else formats.SUFFIXES | SUFFIXES))
    is_audio = {
        path: path.suffix.lower() in formats.SUFFIXES
        or (named and not any_suffix and not is_document(path))
        for path, named in files.items()
    }
    groups = _sorted(
        [p for p in files if is_audio[p]], {p: files[p] for p in files if not is_audio[p]}
    )

    @cache
    def listed(folder: Path) -> dict[Key, Group]:
        there = sorted(folder.glob("[!.]*"))
        audio = [path for path in there if path.suffix.lower() in formats.SUFFIXES]
        return _sorted(audio, {path: False for path in there if path.suffix.lower() in SUFFIXES})

    for key, group in groups.items():
        own = [*group.documents, *(take.files[0] for take in group.takes)]
        for path in (path for path in own if files[path]):
            _bring_siblings(group, path, listed(path.parent).get(key, Group()))
    _join_by_folder(groups)
    return groups


def _sorted(audio: list[Path], documents: dict[Path, bool]) -> dict[Key, Group]:
    groups: dict[Key, Group] = {}
    for path, named in documents.items():
        groups.setdefault(key_of(path.parent / without_side(path.stem)), Group()).documents[
            path
        ] = named
    for take in takes(audio):
        groups.setdefault(key_of(take.stem), Group()).takes.append(take)
    return groups


def _bring_siblings(group: Group, named: Path, there: Group) -> None:
    """A recording brings its record, and a record its recording."""

    def belongs(stem: str) -> bool:
        return bool(comparable(named.stem)) or stem == named.stem

    if not group.documents:
        group.documents = {path: False for path in there.documents if belongs(path.stem)}
    if not group.takes:
        group.beside = [take for take in there.takes if belongs(take.stem.name)]


def _join_by_folder(groups: dict[Key, Group]) -> None:
    """`transcript.txt` goes with its folder's one recording, and `audio.wav` with its record."""
    inside: dict[Path, list[Key]] = {}
    for key in groups:
        inside.setdefault(key.scope, []).append(key)
    for scope, keys in inside.items():
        own = groups.get(key_of(scope_of(scope) / "call"))
        if own is None or bool(own.takes) == bool(own.documents):
            continue
        others = [
            key for key in keys if (groups[key].takes if own.documents else groups[key].documents)
        ]
        if len(others) == 1 and not (groups[others[0]].takes and groups[others[0]].documents):
            other = groups[others[0]]
            own.takes, own.documents = own.takes + other.takes, own.documents | other.documents
            other.takes, other.documents = [], {}
