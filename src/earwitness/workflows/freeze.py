"""Turn a moment of a real call into a case."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from earwitness.config import suites
from earwitness.core.call import Call
from earwitness.core.case import Case, Expect, Source
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.core.frozen import explain
from earwitness.core.selection import ScoreTest, Selection
from earwitness.core.timeline import extent
from earwitness.redaction.calls import Redaction, unknown_language
from earwitness.store.calls import StoredCall
from earwitness.workflows import moments
from earwitness.workflows.browse import require_calls, resolve
from earwitness.workflows.implied import as_it_did, located
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.redact import Redactor
from earwitness.workflows.trials import Grader

_CLIP_MARGIN_MS = 250


@dataclass(frozen=True)
class FrozenCase:
    path: Path
    case: Case
    reason: str
    """Why the original turn passes or fails, or why it could not be tried."""


@dataclass(frozen=True)
class _Wanted:
    suite: Path
    rule: str | None
    expect: Expect
    guardrail: bool
    known_failure: str | None
    redact: bool


def _wanted(
    suite: str | os.PathLike[str], rule: str | None, expect: Mapping[str, Any] | None, *rest: Any
) -> _Wanted:
    try:
        return _Wanted(
            Path(suite), (rule or "").strip() or None, Expect.model_validate(expect or {}), *rest
        )
    except ValidationError as error:
        raise InputError(f"expect: {explain(error)}") from None


def freeze(
    name: str,
    turn: int,
    suite: str | os.PathLike[str],
    *,
    rule: str | None = None,
    expect: Mapping[str, Any] | None = None,
    guardrail: bool = False,
    known_failure: str | None = None,
    clip: bool = False,
    redact: bool = True,
    project: Project | None = None,
) -> FrozenCase:
    """Freeze all before this turn of the agent's. With nothing to expect, it must do as it did."""
    project = project or Project()
    wanted = _wanted(suite, rule, expect, guardrail, known_failure, redact)
    if clip != bool(wanted.expect.hears):
        raise InputError(
            "--hears and --clip go together. A clip is the caller's voice, and is never redacted"
        )
    stored = next(project.store.calls.get([resolve(name, project)]))
    return _freeze(project, Redactor(project), stored, turn, wanted)


def _freeze(
    project: Project,
    redactor: Redactor,
    stored: StoredCall,
    turn: int,
    wanted: _Wanted,
    *,
    is_failure: bool = False,
) -> FrozenCase:
    call, hears = stored.call, wanted.expect.hears
    redaction = None
    if wanted.redact and not call.redacted and not hears:
        if reason := unknown_language(call):
            raise InputError(f"{reason}; add --no-redact to freeze it as it is")
        redaction = redactor.of(call)
        call = redaction.call()
    found = moments.cut(call, turn)
    case = _case(call, turn, found, wanted, redaction)
    if hears and case.asks_agent and wanted.redact:
        raise InputError(
            "a clip holds the real details, so with a rule or other expectations it takes "
            "--no-redact"
        )
    score = Grader(project, [case]).passed(case, found.original)
    if score.value is True and is_failure and case.expect.passes:
        raise InputError(
            f"{case.expect.passes[0]} cannot fail one turn without the rest of the call's record; "
            "say what the turn should do, as with --expect-tool or --rule"
        )
    if score.value is True and (is_failure or (case.rule and not wanted.guardrail)):
        raise InputError(
            f"the {'rule' if case.rule else 'case'} lets the original turn pass "
            f"({score.reason}), so it would not catch this failure; "
            "reword it, or add --guardrail if the turn was right"
        )
    if score.value is False and wanted.guardrail:
        raise InputError(f"the original turn fails ({score.reason}), so it is no guardrail")
    if score.value is None and project.settings.judges and case.rule:
        raise InputError(f"the rule could not be tried on the original turn: {score.reason}")
    was = "pass" if score.value or wanted.guardrail else None if score.value is None else "fail"
    case = case.model_copy(update={"was": was})
    name = f"{call.source_id}-turn-{turn}"
    wanted.suite.mkdir(parents=True, exist_ok=True)
    if hears:
        case = case.model_copy(
            update={"clip": _write_clip(project, redactor, stored, found, wanted.suite, name)}
        )
    path = suites.free_path(wanted.suite, name, text := suites.case_text(case))
    path.write_bytes(text.encode())
    if not (wanted.suite / suites.CASE_SCHEMA).exists():
        suites.write_schema(wanted.suite, suites.CASE_SCHEMA, Case.model_json_schema())
    for each in (path, *[wanted.suite / (case.clip or "")] * bool(case.clip)):
        project.store.copies.add([call.id], f"{each.absolute()}{' (redacted)' * call.redacted}")
    return FrozenCase(path, case.model_copy(update={"id": path.stem}), score.reason)


def _case(
    call: Call, turn: int, found: moments.Cut, wanted: _Wanted, redaction: Redaction | None
) -> Case:
    expect, rule, known = wanted.expect, wanted.rule, found.known
    given: dict[str, Any] = {
        "rule": rule,
        "expect": expect.model_dump(exclude_defaults=True),
        "known_failure": wanted.known_failure,
    }
    given = redaction.data(given) if redaction else given
    only_hears = bool(expect.hears) and not rule and given["expect"].keys() == {"hears"}
    if (
        not rule
        and given["expect"].keys() <= {"passes"}
        and (wanted.guardrail or not expect.passes)
    ):
        given["expect"] |= as_it_did(found)
    elif found.goes_on and not only_hears:
        given["expect"].setdefault("hangs_up", False)  # or hanging up would pass for not saying it
    if expect.hears:
        if not found.last_said:
            raise InputError(f"the caller says nothing just before turn {turn}")
        before = [] if only_hears else known["history"][: -len(found.last_said)]
        known = ({"language": known["language"]} if only_hears else known) | {
            "history": [*before, {"caller": found.original.heard}],
            "clip": "clip",
        }
    source = Source(call=call.id, source_id=call.source_id, turn=turn, redacted=call.redacted)
    try:
        return Case.model_validate(
            given
            | known
            | {"source": source, "original": () if only_hears else found.original.steps}
        )
    except ValidationError as error:
        raise InputError(explain(error)) from None


def _write_clip(
    project: Project,
    redactor: Redactor,
    stored: StoredCall,
    found: moments.Cut,
    folder: Path,
    name: str,
) -> str:
    from earwitness.audio.playback import caller_clip

    call = redactor.heard(stored).call
    turns, timed = {each.turn for each in found.last_said}, call.aligned or call.heard
    spans = [
        u.span
        for u in (timed.utterances if timed else ())
        if u.turn in turns and u.span and u.audible is not False
    ]
    if not (call.recording and spans) or call.redacted:
        raise InputError(
            f"{call.source_id}: it has no recording in which the caller's words can be found"
        )
    sound = caller_clip(
        project.audio_paths(call.recording),
        call.recording.layout,
        extent(spans).padded(_CLIP_MARGIN_MS),
    )
    path = folder / f"{suites.file_stem(name)}-{digest(sound.hex())[:6]}.wav"
    path.write_bytes(sound)
    return path.name


@dataclass
class FrozenCases:
    cases: list[FrozenCase] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Each call that gave no case, and why."""


def freeze_all(
    selection: Selection,
    suite: str | os.PathLike[str],
    *,
    rule: str | None = None,
    expect: Mapping[str, Any] | None = None,
    guardrail: bool = False,
    known_failure: str | None = None,
    redact: bool = True,
    limit: int | None = None,
    project: Project | None = None,
    progress: Progress = silently,
) -> FrozenCases:
    """One turn of each selected call: where the selection's first scorer points.

    For guardrails with no such scorer, it is the first act, or tool call, or else the last turn.
    """
    project, result = project or Project(), FrozenCases()
    require_calls(project)
    wanted, redactor = (
        _wanted(suite, rule, expect, guardrail, known_failure, redact),
        Redactor(project),
    )
    scorer = next((each.scorer for each in selection.scores if isinstance(each, ScoreTest)), None)
    if not (scorer or guardrail) or wanted.expect.hears:
        raise InputError(
            "name a call and its --turn; or choose failures, as with --score NAME=fail; or "
            "add --guardrail"
        )
    ids = project.ids(selection)
    for done, stored in enumerate(project.store.calls.get(ids)):
        progress("Freezing", done, len(ids))
        try:
            turn, implied = located(project, stored.call, scorer, guardrail=guardrail)
            own = wanted if rule or expect else replace(wanted, expect=implied)
            result.cases.append(
                _freeze(project, redactor, stored, turn, own, is_failure=not guardrail)
            )
        except InputError as error:
            result.skipped.append(f"{stored.call.source_id}: {error}")
        if len(result.cases) == limit:
            break
    if not ids:
        raise InputError(
            "no stored call matches; `earwitness calls` lists them, and `earwitness score` "
            "scores them"
        )
    return result
