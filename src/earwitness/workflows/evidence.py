"""Draw the evidence that a call lacks from its recording: listening, transcript, alignment."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from earwitness.audio import listener
from earwitness.core.call import Call
from earwitness.core.digest import code_digest, digest
from earwitness.core.errors import EarwitnessError
from earwitness.core.listening import Fault, Listening
from earwitness.core.transcriber import Transcriber
from earwitness.store.calls import Drawn, StoredCall
from earwitness.text import alignment
from earwitness.text.language import primary
from earwitness.workflows.project import Project
from earwitness.workflows.transcribe import script_of, transcribe

_MUTED = Fault("muted", "it is a redacted copy, in which some speech is silenced", excludes=True)


@dataclass
class Gathered:
    call: Call
    records: int
    new: dict[Drawn, str] = field(default_factory=dict)
    """Each new piece of evidence, with a digest of what it was drawn from."""
    failed: dict[Drawn, str] = field(default_factory=dict)
    """Each piece that could not be had, and why."""


@cache
def aligner_version() -> str:
    return code_digest(sys.modules[alignment.__name__])


def listened(call: Call, paths: Sequence[Path]) -> Listening:
    assert call.recording
    if not (acts := call.caller_acts):
        return listener.listen(paths, call.recording.layout)
    from earwitness.simulation.owing import doubting

    ends = [each.end_ms for each in acts if each.end_ms]
    return doubting(listener.listen(paths, call.recording.layout, ends), acts)


def gather(project: Project, stored: StoredCall, transcriber: Transcriber | None) -> Gathered:
    """Only what is missing or outdated is drawn. No transaction is open meanwhile."""
    result = Gathered(stored.call, stored.records)
    recording = stored.call.recording
    if recording is None or (stored.call.redacted and stored.call.listening):
        return result  # what was drawn before the muting cannot be drawn again

    def outdated(kind: Drawn, *inputs: object) -> bool:
        if stored.bases.get(kind) == (basis := digest(*inputs)):
            return False
        result.new[kind] = basis
        return True

    def hold(kind: Drawn, evidence: object) -> None:
        result.call = result.call.model_copy(update={kind: evidence})

    def give_up(kind: Drawn, error: Exception) -> None:
        del result.new[kind]
        ours = isinstance(error, EarwitnessError)
        result.failed[kind] = str(error) if ours else f"{type(error).__name__}: {error}"

    paths = project.audio_paths(recording)
    if outdated("listening", recording, listener.version()):
        try:
            found = listened(stored.call, paths)
            muted = (_MUTED,) * stored.call.redacted
            hold("listening", replace(found, faults=found.faults + muted))
        except EarwitnessError as error:
            give_up("listening", error)
            return result
    listening, stated = result.call.listening, result.call.stated_language
    assert listening is not None
    speech = [lane.speech for lane in listening.lanes.values()]
    language = primary(stated) if stated else None
    if transcriber and outdated(
        "heard", recording, speech, transcriber.name, transcriber.word_times, language
    ):
        try:
            known = script_of(stored.call.caller_acts)
            hold(
                "heard",
                transcribe(paths, recording.layout, listening, transcriber, language, known),
            )
        except Exception as error:  # it may be the user's own, and timing must go on without it
            give_up("heard", error)
    supplied, heard = result.call.supplied, result.call.heard
    if supplied and outdated("aligned", supplied, listening, heard, aligner_version()):
        hold("aligned", alignment.align(supplied, listening, heard))
    return result


def keep(project: Project, gathered: Gathered) -> None:
    if gathered.new:
        project.store.calls.add_evidence(gathered.call, gathered.new)
    if "heard" in gathered.new and (used := project.settings.transcriber) and used.base_url:
        project.store.copies.add([gathered.call.id], f"the transcriber at {used.base_url}")
