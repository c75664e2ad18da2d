"""The recordings of an import, and which of them a record is about."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from earwitness.audio import formats
from earwitness.audio.pairing import Take, files_under, takes
from earwitness.core.errors import InputError
from earwitness.importers import naming


class Recordings:
    def __init__(self, found: Iterable[Take]) -> None:
        self.all = list(found)
        self._by_name: dict[str, list[Take]] = {}
        for take in self.all:
            names = {
                naming.key_of(take.stem).name,
                naming.comparable(take.stem.name),
                *naming.ids_in(take.stem.name),
            }
            for name in names - {""}:
                self._by_name.setdefault(name, []).append(take)

    @classmethod
    def under(cls, folder: Path) -> Recordings:
        return cls(takes(path for path, _ in files_under([folder], formats.SUFFIXES)))

    def with_id(self, id_: str, near: Path | None) -> list[Take]:
        """A short id, such as `7`, counts only beside its record."""
        if not self._by_name:
            return []
        if naming.ids_in(id_) == (id_,) and id_ in self._by_name:
            return self._by_name[id_]
        found = self._by_name.get(naming.comparable(id_), [])
        scope = near and naming.scope_of(near)
        return [take for take in found if scope in {None, naming.key_of(take.stem).scope}]

    def named(self, name: str) -> list[Take]:
        """As a table names one: perhaps with no suffix, or with the folders of another machine."""
        stem, parts = naming.stem_of(name), re.split(r"[/\\]", name.casefold())
        found = [
            take
            for take in self._by_name.get(naming.comparable(stem), self.all)
            if stem.casefold() in {take.stem.name.casefold(), take.files[0].stem.casefold()}
        ]

        def shared(take: Take) -> int:
            ours = [part.casefold() for part in take.files[0].parts]
            return sum(a == b for a, b in zip(parts[::-1], ours[::-1], strict=False))

        best = max(map(shared, found), default=0)
        return [take for take in found if shared(take) == best]


def distinct(found: Sequence[Take]) -> dict[Take, list[Take]]:
    """The best form of each recording, with its other forms: a mono mix, or a lossy copy."""
    if len(found) < 2:
        return {take: [] for take in found}
    forms = {take: _form(take) for take in found}
    best: dict[Take, list[Take]] = {}
    for take in sorted(found, key=lambda take: (-forms[take][0], not _is_lossless(take))):
        same = (
            each
            for each in best
            if abs(forms[each][1] - forms[take][1]) < 0.5 and _is_form_of(each, take)
        )
        if (better := next(same, None)) is None:
            best[take] = []
        else:
            best[better].append(take)
    return best


def _is_form_of(one: Take, other: Take) -> bool:
    ids = set(naming.ids_in(one.stem.name)) & set(naming.ids_in(other.stem.name))
    return bool(ids) or naming.key_of(one.stem) == naming.key_of(other.stem)


def _is_lossless(take: Take) -> bool:
    return take.files[0].suffix.lower() in {".wav", ".flac"}


def _form(take: Take) -> tuple[int, float]:
    """Its channels and its seconds."""
    try:
        with formats.open_audio(take.files[0]) as stream:
            return stream.channels * len(take.files), sum(map(len, stream.blocks)) / stream.rate_hz
    except InputError:
        return 0, float("nan")
