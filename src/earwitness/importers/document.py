"""A file that is being read, and what reading it can give."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError

from earwitness.core.arrival import Arrival
from earwitness.core.errors import InputError
from earwitness.core.frozen import explain
from earwitness.importers import naming
from earwitness.importers.call_json import read_call
from earwitness.importers.home_made.plain_text import Written
from earwitness.importers.home_made.turns import Spelling, call_of
from earwitness.importers.platforms.payload import original
from earwitness.importers.roles import Roles
from earwitness.importers.traces import otlp
from earwitness.tables.spool import Spool

NO_CALL = "no call here; it needs speakers and their words, or to be a platform's record"


class Importer(Protocol):
    def __call__(self, path: Path, /) -> dict[str, Any] | Iterable[dict[str, Any]] | None:
        """A file's calls, in our own JSON. None if it is in another format."""


class Skipped(NamedTuple):
    path: Path
    reason: str = "it holds no call"


class Doubt(NamedTuple):
    """An error if its file is one of calls, and otherwise a reason to pass the file over."""

    error: InputError


class Noted(NamedTuple):
    """Spans, which are read as calls at the end, or an event that tells nothing."""


Read = Arrival | InputError | Doubt | Noted


@dataclass
class Reading:
    """What all the files of one import share."""

    roles: Roles = field(default_factory=Roles)
    importers: Sequence[Importer] = ()
    sheet: str | None = None

    @cached_property
    def spans(self) -> Spool:
        """By trace, each with its file."""
        return Spool()


def problem(place: str, error: ValueError) -> InputError:
    said = explain(error) if isinstance(error, ValidationError) else str(error)
    return InputError(
        f"{place}{', ' if re.match(r'(line|row|item) [0-9]+: ', said) else ': '}{said}"
    )


def attempt(place: str, read: Callable[..., Arrival], *given: Any) -> Arrival | InputError:
    try:
        return read(place, *given)
    except ValueError as error:
        return problem(place, error)


class Document:
    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        self.stem = path.parent / path.stem
        self.whence: dict[str, Any] = {
            "location": naming.location(self.stem),
            "copies": (naming.text_of(path.absolute()),),
        }
        self._name, self._folder = naming.text_of(path.stem), path.parent

    def name(self, numbers: Iterable[object], *, alone: str | None = None) -> str:
        """For a call with no id: the file's, and its line or its place in a list."""
        parts = [str(each) for each in numbers if each]
        return ":".join([self._name, *parts]) if parts else alone or naming.call_name(self.stem)

    def own(
        self, place: str, value: dict[str, Any], read_as: str, numbers: Iterable[object]
    ) -> Arrival:
        name = self.name(numbers, alone=self._name)
        return read_call(
            value,
            self._folder,
            self.reading.roles,
            place=place,
            source_id=name,
            read_as=read_as,
            **self.whence,
        )

    def home_made(
        self,
        place: str,
        written: Written,
        read_as: str,
        kept: object,
        spelling: Spelling = Spelling(),  # noqa: B008
        numbers: Iterable[object] = (),
    ) -> Arrival:
        """`kept` is its original."""
        call = call_of(*written, self.reading.roles, spelling)
        audio = call.pop("audio", None)
        call.pop("transcript", None)
        found = self.own(place, call, read_as, numbers)
        if found.named_by_file:
            found = replace(found, source_id=naming.stem_of(audio) if audio else self.name(numbers))
        return replace(found, originals=(original(kept),), audio_urls=(audio,) if audio else ())

    def note_spans(self, request: dict[str, Any]) -> Noted:
        file = self.whence["copies"][0]
        self.reading.spans.add([(each["trace"], (file, each)) for each in otlp.spans_in(request)])
        return Noted()
