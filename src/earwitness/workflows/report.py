"""Write the offline report for a selection of calls."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from earwitness.audio import playback
from earwitness.core.call import TRANSPORT
from earwitness.core.errors import InputError
from earwitness.core.selection import Selection
from earwitness.core.timeline import Span, merge
from earwitness.core.units import plural
from earwitness.importers.naming import text_of
from earwitness.render.moments import Moment, moments
from earwitness.render.report import Clip, Entry, report_html
from earwitness.scorers.repetition import RepeatedLine
from earwitness.stats.summary import Group
from earwitness.verdicts.transports import mixed
from earwitness.workflows.browse import calls, none_match, require_calls
from earwitness.workflows.pages import page_path, write_page
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project, cores
from earwitness.workflows.summarise import groups_of

_NO_JUDGE = "No judge is configured, so goal, quality and safety were not judged."
AUDIO_MB = 25
MAX_CALLS = 20_000
_EMBEDDED_BYTES_PER_MS = playback.BYTES_PER_S * 4 / 3 / 1000


@dataclass(frozen=True)
class Report:
    path: Path
    groups: list[Group]
    worst: list[Moment]
    repeated_lines: list[RepeatedLine]
    notes: list[str]


def report(
    selection: Selection | None = None,
    path: str | os.PathLike[str] | None = None,
    *,
    audio_mb: float = AUDIO_MB,
    project: Project | None = None,
    progress: Progress = silently,
) -> Report:
    """Write one HTML file, with up to `audio_mb` of audio inside it, from the stored scores."""
    project = project or Project()
    require_calls(project)
    target = page_path(project.folder if path is None else path, "report.html")
    if len(project.ids(selection)) > MAX_CALLS:
        raise InputError(
            f"a report holds up to {MAX_CALLS:,} calls; choose some, such as with --since"
        )
    scored = list(calls(selection, project=project))
    if not scored:
        raise none_match(selection)
    groups = groups_of(scored, project)
    entries = [Entry(each.call, each.scores, moments(each.call, each.scores)) for each in scored]
    worst = sorted(
        (each for entry in entries for each in entry.moments),
        key=lambda each: -each.finding.severity,
    )
    wanted, whole = _spans_to_embed(entries, worst, audio_mb * 1e6 / _EMBEDDED_BYTES_PER_MS)
    _attach_audio(project, entries, wanted, None if whole else target.parent, progress)
    notes = _notes(project, entries, whole=whole)
    units = {name: scorer.unit for name, scorer in project.scorers.items()}
    repeated: list[RepeatedLine] = []
    if find_repeats := project.catalogue.repeated_lines:
        for group in groups:
            repeated += find_repeats([e.call for e in entries if e.call.caller_kind == group.kind])
    topics = {name: each.topic for name, each in project.catalogue.listings.items()}
    absent = [] if project.judges else [_NO_JUDGE]
    write_page(target, report_html(entries, groups, worst, repeated, units, topics, notes, absent))
    project.store.copies.add([entry.call.id for entry in entries], text_of(target))
    return Report(target, groups, worst, repeated, notes + absent)


def _spans_to_embed(
    entries: list[Entry], worst: list[Moment], room_ms: float
) -> tuple[dict[str, list[Span]], bool]:
    """Every call whole if they all fit, and otherwise as many moments as do, worst first."""
    whole = {
        each.call.id: [Span(0, each.call.listening.duration_ms)]
        for each in entries
        if each.call.listening
    }
    if sum(spans[0].duration_ms for spans in whole.values()) <= room_ms:
        return whole, True
    chosen = defaultdict(list)
    for moment in worst:
        if window := moment.window:
            room_ms -= window.duration_ms
            if room_ms < 0:
                break
            chosen[moment.call.id].append(window)
    return chosen, False


def _attach_audio(
    project: Project,
    entries: list[Entry],
    wanted: dict[str, list[Span]],
    link_from: Path | None,
    progress: Progress,
) -> None:
    def attach(entry: Entry) -> None:
        if (recording := entry.call.recording) is None:
            return
        paths = project.audio_paths(recording)
        if link_from:
            entry.links = [
                quote(Path(os.path.relpath(path, link_from)).as_posix()) for path in paths
            ]
        if spans := merge(wanted.get(entry.call.id, ())):
            try:
                entry.clips = [
                    Clip(*each) for each in playback.clips(paths, recording.layout, spans).items()
                ]
            except InputError:
                entry.audio_lost = True

    with ThreadPoolExecutor(cores()) as pool:
        for done, _ in enumerate(pool.map(attach, entries), 1):
            progress("Writing the report", done, len(entries))


def _notes(project: Project, entries: list[Entry], *, whole: bool) -> list[str]:
    notes = mixed(str(each) for entry in entries if (each := entry.call.fields.get(TRANSPORT)))
    if unscored := sum(len(entry.scores) < len(project.scorers) for entry in entries):
        notes.append(f"Scores are missing for {plural(unscored, 'call')}. Run `earwitness score`.")
    untranscribed = sum(bool(entry.call.listening and not entry.call.heard) for entry in entries)
    if untranscribed and project.settings.transcriber:
        notes.append(
            f"We did not transcribe {plural(untranscribed, 'call')}. Timing does not need it."
        )
    if lost := sum(entry.audio_lost for entry in entries):
        notes.append(
            f"The stored audio of {plural(lost, 'call')} cannot be read. Import the files again."
        )
    if not whole:
        notes.append(
            "Only the worst moments' audio is inside the report. The rest plays from the project's "
            ".earwitness folder while the report stays where it was written."
        )
    return notes
