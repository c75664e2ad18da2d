"""Calls as a file or a data frame. A file is made to be shared, and so is redacted by default."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from earwitness.core.call import Call
from earwitness.core.errors import InputError
from earwitness.core.score import Score
from earwitness.core.selection import Selection
from earwitness.importers.naming import text_of
from earwitness.redaction.calls import Redaction, unknown_language
from earwitness.render import exports
from earwitness.render.exports import Per
from earwitness.store.database import batches
from earwitness.tables import writing
from earwitness.workflows.browse import none_match, require_calls
from earwitness.workflows.held_out import note_use
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.redact import Redactor

if TYPE_CHECKING:
    import pandas as pd

_WRITERS = {".csv": writing.write_csv, ".parquet": writing.write_parquet}


@dataclass(frozen=True)
class Exported:
    path: Path
    calls: int
    redacted: bool
    recordings: int = 0


@dataclass(frozen=True)
class _Shared:
    call: Call
    scores: dict[str, Score]
    stored: Call
    redaction: Redaction | None


def _shared(
    project: Project, ids: list[str], progress: Progress, *, redact: bool, hear: bool = False
) -> Iterator[_Shared]:
    redactor = Redactor(project)
    for number, batch in enumerate(batches(ids, 100)):
        progress("Exporting", 100 * number, len(ids))
        scores = project.store.scores.current(batch, project.versions)
        for stored in project.store.calls.get(batch):
            call = (redactor.heard(stored) if redact and hear else stored).call
            own = {
                name: scores[call.id][name] for name in project.scorers if name in scores[call.id]
            }
            if not redact or call.redacted:
                yield _Shared(call, own, call, None)
                continue
            if reason := unknown_language(call):
                raise InputError(f"{reason}; leave such calls out, or add --no-redact")
            redaction = redactor.of(call)
            for name, each in own.items():
                if each.status != "not_applicable":
                    value = (
                        redaction.text(each.value) if isinstance(each.value, str) else each.value
                    )
                    own[name] = each.model_copy(
                        update={"reason": redaction.text(each.reason), "value": value}
                    )
            yield _Shared(redaction.call(), own, call, redaction)


def _table(
    project: Project, ids: list[str], per: Per, shared: Iterator[_Shared]
) -> tuple[dict[str, type], Iterator[dict[str, Any]]]:
    if per not in get_args(Per):
        raise InputError(f"a row is of a call, a turn or a score, and not of a {per!r}")
    labelled = project.store.scores.kinds(project.versions)
    kinds: dict[str, type] = {
        name: str if labelled[name] else float for name in project.scorers if name in labelled
    }
    rows = (
        row
        for each in shared
        for row in exports.rows(per, each.call, each.scores, project.versions, kinds)
    )
    return exports.columns(per, kinds, project.store.calls.field_names(ids)), rows


def export(
    path: str | os.PathLike[str],
    selection: Selection | None = None,
    *,
    per: Per = "call",
    redact: bool = True,
    audio: bool = False,
    originals: bool = False,
    overwrite: bool = False,
    project: Project | None = None,
    progress: Progress = silently,
) -> Exported:
    """Write `.csv`, `.parquet` or `.jsonl`. Only the last, which `import` reads, takes the rest:

    `audio` puts the recordings in a folder beside it, and `originals` adds the sources' records.
    """
    project, target = project or Project(), Path(path).absolute()
    require_calls(project)
    suffix = target.suffix.lower()
    if suffix not in {*_WRITERS, ".jsonl"}:
        raise InputError(f"{path}: end its name with .csv, .jsonl or .parquet")
    if (audio or originals) and (suffix != ".jsonl" or per != "call"):
        raise InputError("recordings and originals go only with a .jsonl file of calls")
    if target.exists() and not overwrite:
        raise InputError(f"{path}: it exists; choose another name, or add --overwrite")
    if not (ids := project.ids(selection)):
        raise none_match(selection)
    shared, result = (
        _shared(project, ids, progress, redact=redact, hear=audio),
        Exported(target, len(ids), redact),
    )
    folder = target.with_name(f"{target.stem}-audio")
    with writing.replacing(target) as draft:
        if suffix in _WRITERS:
            _WRITERS[suffix](draft, *_table(project, ids, per, shared))
        else:
            lines = (
                _lines(
                    project,
                    shared,
                    draft.parent / folder.name if audio else None,
                    originals=originals,
                )
                if per == "call"
                else _table(project, ids, per, shared)[1]
            )
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(each, ensure_ascii=False) + "\n" for each in lines)
        recordings = list(draft.parent.glob("*/*.flac"))
        for each in recordings:
            folder.mkdir(exist_ok=True)
            each.replace(folder / each.name)
        for place in [target, *[folder] * bool(recordings)]:
            project.store.copies.add(ids, text_of(place) + " (redacted)" * redact)
    note_use(project, "export", calls=ids)
    return replace(result, recordings=len(recordings))


def _lines(
    project: Project, shared: Iterator[_Shared], folder: Path | None, *, originals: bool
) -> Iterator[dict[str, Any]]:
    redactor = Redactor(project)
    for each in shared:
        line = exports.as_json(each.call, each.scores, project.versions)
        if originals:
            kept = (
                each.redaction.originals()
                if each.redaction
                else map(json.loads, project.store.calls.originals(each.call.id))
            )
            line["earwitness"]["originals"] = list(kept)
        if folder and each.call.recording:
            folder.mkdir(exist_ok=True)
            redactor.write_audio(each.stored, each.redaction, folder / f"{each.call.id}.flac")
            line |= {"audio": f"{folder.name}/{each.call.id}.flac", "caller_channel": "left"}
        yield line


def data_frame(
    selection: Selection | None = None,
    *,
    per: Per = "call",
    redact: bool = False,
    project: Project | None = None,
) -> "pd.DataFrame":
    """A pandas frame with a row for each call, turn or score. It is for your own analysis."""
    pandas, project = writing.extra("pandas"), project or Project()
    require_calls(project)
    ids = project.ids(selection)
    columns, rows = _table(project, ids, per, _shared(project, ids, silently, redact=redact))
    frame = pandas.DataFrame(list(rows), columns=list(columns))
    if "started_at" in columns:
        frame["started_at"] = pandas.to_datetime(frame["started_at"], utc=True)
    return frame.astype(
        {
            name: {int: "Int64", float: "Float64"}[kind]
            for name, kind in columns.items()
            if kind in {int, float}
        }
    )
