"""The calls in the files that a user names, each with its recording."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from earwitness.audio.pairing import Take
from earwitness.core.arrival import FILE, Arrival
from earwitness.core.errors import InputError
from earwitness.importers import naming, traces
from earwitness.importers.document import Document, Reading, Skipped, problem
from earwitness.importers.documents import TABLES, read_document
from earwitness.importers.groups import Group, groups_of
from earwitness.importers.joining import joined
from earwitness.importers.recordings import Recordings, distinct
from earwitness.importers.table_documents import CallRow, call_rows, kind_of

Found = Arrival | InputError | Skipped
type Stored = Callable[[str, str], list[str]]
"""The originals that are stored under a source and an id."""

_UNMATCHED_ROWS = 1000  # past these, a table that has matched nothing is about something else


def find_calls(paths: Iterable[Path], reading: Reading, stored: Stored) -> Iterator[Found]:
    finder = _Finder(paths, reading)
    for group in list(finder.groups.values()):
        for path in [path for path in group.documents if path.suffix.lower() in TABLES]:
            yield from finder.table_of_calls(group, path)
    for group in finder.groups.values():
        yield from finder.calls_of(group)
    yield from finder.traces(stored)
    yield from finder.lone_recordings()


class _Finder:
    def __init__(self, paths: Iterable[Path], reading: Reading) -> None:
        self.reading = reading
        self.groups = groups_of(paths, any_suffix=bool(reading.importers))
        self.recordings = Recordings(take for each in self.groups.values() for take in each.takes)
        self._used: set[Path] = set()
        self._under = cache(Recordings.under)

    def _use(self, files: Iterable[Path]) -> None:
        self._used.update(file.absolute() for file in files)

    def _with_audio(self, call: Arrival, found: Sequence[Take]) -> Iterator[Found]:
        """Of several different recordings, none is taken."""
        if not call.audio and len(forms := distinct(found)) == 1:
            [(best, others)] = forms.items()
            call = replace(call, audio=best.files)
            yield from self._passed_over(others)
        if call.audio:
            self._use(call.audio)
            call = replace(call, copies=call.copies + _places(call.audio))
        yield call

    def _passed_over(self, others: list[Take]) -> Iterator[Skipped]:
        for file in (file for take in others for file in take.files):
            if file.absolute() not in self._used:
                self._use([file])
                yield Skipped(file, "it is another form of a recording")

    def _matched(self, call: Arrival, folder: Path, beside: Sequence[Take] = ()) -> Iterator[Found]:
        """With the recording that it names, or that has its id, or else one of those beside it."""
        if not (call.audio or call.audio_urls or beside or self.recordings.all):
            yield call
            return
        name = next((each for each in call.audio_urls if "://" not in each), None)
        if name and not call.audio:
            if len(distinct(found := self._under(folder).named(name))) != 1:
                yield _unclear(call.place, name, folder, found)
                return
        else:
            ids = naming.ids_in(call.source_id) if call.named_by_file else [call.source_id]
            found = [take for id_ in ids for take in self.recordings.with_id(id_, folder)]
        yield from self._with_audio(replace(call, audio_urls=()) if name else call, found or beside)

    def table_of_calls(self, own: Group, path: Path) -> Iterator[Found]:
        """Its rows are handed to the groups that they describe."""
        document, named = Document(path, self.reading), own.documents[path]
        try:
            if kind_of(document) != "calls":
                return
        except InputError:
            return  # it is reported when it is read
        del own.documents[path]
        unmatched, described = list[InputError](), set[tuple[Path, ...] | int]()
        try:
            for row in call_rows(document):
                if row.has_turns or "://" in (row.audio or ""):
                    described.add(0)
                    call = row.read()
                    yield from (
                        self._matched(call, path.parent) if isinstance(call, Arrival) else [call]
                    )
                elif isinstance(about := self._about(row, path.parent), InputError):
                    unmatched.append(about)
                    if len(unmatched) > _UNMATCHED_ROWS and not described:
                        break
                elif (subject := about[1] or id(about[0])) in described:
                    yield InputError(
                        f"{row.place}: an earlier row is about the same call; keep one"
                    )
                else:
                    described.add(subject)
                    if isinstance(call := row.read(), Arrival):
                        about[0].rows.append(replace(call, audio=about[1], audio_urls=()))
                    else:
                        self._use(about[1])
                        yield call
        except InputError as error:
            unmatched.insert(0, error)
        if described or named:
            yield from (
                unmatched if described else unmatched[:1] or [InputError(f"{path}: it has no rows")]
            )
        else:
            yield Skipped(path, "none of its rows names a recording or a transcript")

    def _about(self, row: CallRow, folder: Path) -> tuple[Group, tuple[Path, ...]] | InputError:
        there = self._under(folder)
        found = there.named(row.audio) if row.audio else there.with_id(row.id or "", None)
        if len(forms := distinct(found)) == 1:
            take = next(iter(forms))
            return self.groups.setdefault(naming.key_of(take.stem), Group()), take.files
        key = naming.Key(
            naming.scope_of(folder), naming.comparable(row.id or naming.stem_of(row.audio or ""))
        )
        if not found and key in self.groups and self.groups[key].documents:
            return self.groups[key], ()
        return _unclear(row.place, row.audio or row.id or "", folder, found)

    def calls_of(self, group: Group) -> Iterator[Found]:
        parts, stems, failed = list(group.rows), {}, False
        audio = group.takes + group.beside
        for path, named in group.documents.items():
            # A shell's `*` names a call's notes too, and that is no reason to fail.
            alone = named and len(group.documents) + len(audio) == 1
            found = read_document(Document(path, self.reading), named=alone)
            first = list(islice(found, 2))
            if len(first) == 1 and isinstance(first[0], Arrival):
                parts.append(first[0])
                stems[first[0].place] = path.parent / path.stem
                continue
            failed |= len(first) == 1 and isinstance(first[0], InputError)
            for each in chain(first, found):
                yield from self._matched(each, path.parent) if isinstance(each, Arrival) else [each]
        if failed:
            # Its record may be what says which channel is the caller's.
            self._use(file for take in audio for file in take.files)
            return
        calls = joined(parts)
        for call in calls:
            stem = stems.get(call.place, Path())
            beside = [take for take in audio if take.stem == stem]
            if len(calls) == 1 and (not beside or len(distinct(audio)) == 1):
                beside = audio
            if call.read_as == "metadata" and not (beside or call.audio_urls):
                yield Skipped(Path(call.place), "it describes no call that is here")
            else:
                yield from self._matched(call, stem.parent, beside)

    def traces(self, stored: Stored) -> Iterator[Found]:
        """With the spans that earlier imports brought."""
        if "spans" not in vars(self.reading):
            return
        foreign, ours = set[str](), set[str]()
        with closing(self.reading.spans) as spool:
            for trace, rows in spool.groups():
                files = tuple(dict.fromkeys(file for file, _ in rows))
                kept = (
                    json.loads(each) for source in traces.SOURCES for each in stored(source, trace)
                )
                earlier = [span for each in kept if isinstance(each, list) for span in each]
                try:
                    call = traces.read_trace(trace, [*earlier, *(span for _, span in rows)])
                except ValueError as error:
                    yield problem(f"{files[0]}, trace {trace}", error)
                    continue
                (ours if call else foreign).update(files)
                if call:
                    yield from self._matched(
                        replace(call, place=files[0], copies=files), Path(files[0]).parent
                    )
        for file in sorted(foreign - ours):
            yield Skipped(Path(file), "its spans are of neither LiveKit nor Pipecat")

    def lone_recordings(self) -> Iterator[Found]:
        for group in self.groups.values():
            for take, others in distinct(group.takes).items():
                forms = [take, *others]
                if not any(
                    self._used.issuperset(f.absolute() for f in each.files) for each in forms
                ):
                    name = naming.text_of(take.stem.name)
                    yield Arrival(
                        str(take.files[0]),
                        FILE,
                        name,
                        True,
                        audio=take.files,
                        location=naming.location(take.stem),
                        copies=_places(take.files),
                        aliases=naming.ids_in(name),
                    )
                    self._use(take.files)
                yield from self._passed_over(forms)


def _places(files: Iterable[Path]) -> tuple[str, ...]:
    return tuple(naming.text_of(file.absolute()) for file in files)


def _unclear(place: str, name: str, folder: Path, found: Sequence[Take]) -> InputError:
    if found:
        return InputError(
            f"{place}: {name!r} may be {found[0].files[0]} or {found[1].files[0]}; add its folder"
        )
    return InputError(
        f"{place}: no recording under {folder.absolute()} is called {name!r}; to add a table to "
        "stored calls, use --facts; a table of turns needs the columns speaker and text, and a "
        "transcript needs its speakers, as in `Agent: Hello`"
    )
