"""Replace personal details: in a copy that is to be shared, or in the store itself."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from earwitness.core.call import Call, Recording
from earwitness.core.errors import InputError
from earwitness.core.listening import Layout
from earwitness.core.selection import Selection
from earwitness.core.transcriber import Transcriber
from earwitness.redaction.calls import Redaction
from earwitness.scorers.tools import dialled
from earwitness.store.calls import StoredCall
from earwitness.workflows.erase import forget_tasks
from earwitness.workflows.intake import describe
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project, cores


class Redactor:
    def __init__(self, project: Project) -> None:
        self._project = project
        listed = (project.settings.scorers.get("transfer_listed") or {}).get("directory", ())
        self._keep = [
            *project.settings.redaction.keep,
            *([listed] if isinstance(listed, str) else listed),
        ]

    def of(self, call: Call) -> Redaction:
        """A call's stand-ins follow from the project's key, and so are the same each time."""
        store = self._project.store
        others = [n for _, n in dialled(call) if store.keys.caller_key(n) != call.caller_key]
        return Redaction(
            call,
            store.calls.originals(call.id),
            store.keys.hashed("stand-ins", call.id),
            keep=[*self._keep, str(call.fields.get("agent_number", ""))],
            ours=[
                *others,
                str(call.variables.get("directory", "")),
            ],
            names=self._project.settings.redaction.names,
        )

    @cached_property
    def _transcriber(self) -> Transcriber | None:
        return self._project.transcriber(1, cores())

    def heard(self, stored: StoredCall) -> StoredCall:
        """With our transcript, which shows when each detail was said."""
        from earwitness.workflows.evidence import gather, keep

        if stored.call.recording is None:
            return stored
        gathered = gather(self._project, stored, self._transcriber)
        for why in gathered.failed.values():
            raise InputError(f"{stored.call.source_id}: its recording cannot be muted: {why}")
        keep(self._project, gathered)
        return next(self._project.store.calls.get([stored.call.id]))

    def write_audio(self, call: Call, redaction: Redaction | None, target: Path) -> Layout:
        from earwitness.audio.muting import write_muted

        assert call.recording
        paths, rate_hz = self._project.audio_paths(call.recording), call.recording.files[0].rate_hz
        return write_muted(
            paths, call.recording.layout, rate_hz, redaction.muted() if redaction else (), target
        )


@dataclass
class Redacted:
    calls: int = 0
    errors: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    """The files and services outside the store that had these calls, and still may."""


def redact(
    selection: Selection | None = None,
    *,
    project: Project | None = None,
    progress: Progress = silently,
) -> Redacted:
    """Redact stored calls for good. Their timing stays as it was measured before the muting."""
    project, result = project or Project(), Redacted()
    if not (ids := project.ids(selection)):
        return result
    redactor, store = Redactor(project), project.store
    forget_tasks(store, ids)
    try:
        for done, stored in enumerate(store.calls.get(ids)):
            progress("Redacting", done, len(ids))
            try:
                result.calls += not stored.call.redacted and _replace(project, redactor, stored)
            except InputError as error:
                result.errors.append(str(error))
    finally:
        store.removal.scrub()
    result.copies = store.copies.of(ids)
    return result


def _replace(project: Project, redactor: Redactor, stored: StoredCall) -> bool:
    stored, store = redactor.heard(stored), project.store
    redaction = redactor.of(stored.call)
    call = redaction.call()
    if stored.call.recording:
        with store.blobs.scratch() as folder:
            layout = redactor.write_audio(
                stored.call, redaction, path := Path(folder, "muted.flac")
            )
            store.blobs.put(path, file := describe(path))
        call = call.model_copy(update={"recording": Recording(files=(file,), layout=layout)})
    store.removal.replace(
        stored,
        call,
        [json.dumps(each, ensure_ascii=False) for each in redaction.originals()],
        store.keys.hashed(call.source, stored.call.source_id),
    )
    return True
