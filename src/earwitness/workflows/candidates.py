"""Calls or cases as things to split: their strata, their callers, and how each is written."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from earwitness.config.suites import file_stem, load_suite
from earwitness.config.yaml_files import dumped
from earwitness.core.call import Call
from earwitness.core.case import Case
from earwitness.core.errors import InputError
from earwitness.core.registration import Manifest
from earwitness.core.selection import Selection
from earwitness.redaction.calls import unknown_language
from earwitness.redaction.keys import ROOT, kind_of_key
from earwitness.redaction.sayable import renamed, sayable
from earwitness.scorers.outcomes import matter
from earwitness.text.entities import kind_of
from earwitness.workflows.as_scenario import as_scenario, with_recordings
from earwitness.workflows.browse import ScoredCall, calls
from earwitness.workflows.held_out import clips_of
from earwitness.workflows.project import Project
from earwitness.workflows.redact import Redactor

_NOISY = 6
"""On a waveform's scale of 35, which is about 27 dB below its peak."""


@dataclass(frozen=True)
class Candidate:
    id: str
    stratum: dict[str, str]
    links: list[str]
    """Whatever tells its caller from others. The first, if any, is their key."""
    words: str
    details: tuple[str, ...]
    write: Callable[[Path], None]
    call: str | None = None
    is_real: bool = False


def _noise(call: Call) -> str | None:
    lane = call.listening.lanes.get("caller") if call.listening else None
    if not (lane and lane.loudness):
        return None
    quietest = sorted(int(each, 36) for each in lane.loudness)[: len(lane.loudness) // 3 + 1]
    return "noisy" if median(quietest) >= _NOISY else "quiet"


def _of_call(scored: ScoredCall, name: str) -> str | None:
    """A field of that name, or else what the call itself shows."""
    call = scored.call
    if (stated := {k.lower(): v for k, v in call.fields.items()}.get(name.lower())) is not None:
        return str(stated)
    rate_hz = call.recording.files[0].rate_hz if call.recording else None
    return {
        "intent": matter(call, scored.scores.get("intent")),
        "accent": call.stated_language,
        "noise": _noise(call),
        "line": None if rate_hz is None else "narrowband" if rate_hz <= 8000 else "wideband",
        "agent": call.agent,
    }.get(name)


def _cases_split(project: Project) -> set[str]:
    found = (
        Manifest.model_validate_json(e.told["manifest"])
        for _, e in project.store.ledger.all("split")
    )
    return {member.id for each in found for member in (*each.development, *each.held_out)}


def of_calls(
    selection: Selection, by: Sequence[str], project: Project, *, redact: bool, recorded: bool
) -> Iterator[Candidate | InputError]:
    redactor, acted = Redactor(project), _cases_split(project)
    for scored in calls(selection, project=project):
        try:
            if str(scored.call.fields.get("case")) in acted:
                raise InputError("it acts out a case of an earlier split, and is no real caller's")
            yield _from_call(scored, by, project, redactor if redact else None, recorded=recorded)
        except InputError as error:
            yield InputError(f"{scored.call.source_id}: {error}")


def _from_call(
    scored: ScoredCall,
    by: Sequence[str],
    project: Project,
    redactor: Redactor | None,
    *,
    recorded: bool,
) -> Candidate:
    call = scored.call
    real = as_scenario(call)
    scenario = as_scenario(redactor.of(call).call()) if redactor and not call.redacted else real
    if (redactor or call.redacted) and not unknown_language(call):
        scenario = _with_sayable_names(scenario, {} if call.redacted else real, call.language)
    if recorded and not (
        call.recording and call.recording.layout != "mixed" and (call.heard or call.aligned)
    ):
        raise InputError(
            "it has no transcribed recording with the caller on a channel of their own"
            + "; try `earwitness score` first" * bool(call.recording and not call.listening)
        )
    id_ = call.id

    def write(path: Path) -> None:
        whole = scenario
        if recorded:
            whole = with_recordings(
                scenario, next(project.store.calls.get([id_])).call, path, project
            )
        path.write_text(dumped(whole), "utf-8")

    facts = real.get("facts", {})
    links = [
        call.caller_key,
        *(each.sha256 for each in (call.recording.files if call.recording else ())),
    ]
    return Candidate(
        file_stem(scenario["source"]["source_id"]),
        {name: value for name in by if (value := _of_call(scored, name))},
        [*filter(None, links), *_phones(facts, project)],
        " ".join(each.text for each in call.said.by("caller")) if call.said else "",
        tuple(sorted(facts.values())),
        write,
        id_,
        call.origin == "production",
    )


def _with_sayable_names(
    scenario: dict[str, Any], real: dict[str, Any], language: str
) -> dict[str, Any]:
    """Only stand-ins change. A drug's or a plan's name is none."""
    facts, names = scenario.get("facts", {}), dict[str, str]()
    for key, value in facts.items():
        if kind_of_key(key, ROOT) == "name" and value != real.get("facts", {}).get(key):
            names = sayable(value, is_surname=bool(re.search("last|sur|family", key, re.I))) | names
    said = partial(renamed, names=names, code=language)
    changed = {key: said(scenario[key]) for key in ("goal", "opening")}
    return scenario | changed | ({"facts": {k: said(v) for k, v in facts.items()}} if facts else {})


def _phones(facts: dict[str, str], project: Project) -> list[str]:
    return [
        project.store.keys.caller_key(value)
        for name, value in facts.items()
        if kind_of(name) == "phone"
    ]


def of_cases(suite: Path, by: Sequence[str], project: Project) -> Iterator[Candidate]:
    cases = load_suite([suite])
    ids = [each.source.call for each in cases.values() if each.source]
    stored = {each.call.id: each for each in calls(Selection(ids=tuple(ids)), project=project)}
    for path, case in cases.items():
        yield _from_case(
            path, case, stored.get(case.source.call) if case.source else None, by, project
        )


def _from_case(
    path: Path, case: Case, scored: ScoredCall | None, by: Sequence[str], project: Project
) -> Candidate:
    scenario, own = case.scenario, {name: str(value) for name, value in case.variables.items()}
    facts = (
        {name: each.value for name, each in scenario.facts.items() if each.value}
        if scenario
        else {}
    )
    said = [each.caller for each in case.history]
    if scenario:
        line = scenario.manner.line
        shown = {
            "accent": scenario.manner.voice or scenario.persona,
            "noise": line.snr_db,
            "line": line.codec,
        }
        own = {name: str(value) for name, value in shown.items() if value is not None} | own
        said = [scenario.opening or scenario.goal, *(each.say for each in scenario.beats)]
    own = ({"intent": case.id.rpartition("/")[0]} if "/" in case.id else {}) | own

    def write(target: Path) -> None:
        shutil.copyfile(path, target)
        for name in clips_of(case):
            (target.parent / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path.parent / name, target.parent / name)

    number = scenario and scenario.caller_id and project.store.keys.caller_key(scenario.caller_id)
    links = [scored and scored.call.caller_key, number, case.source and case.source.call]
    return Candidate(
        case.id,
        {
            name: value
            for name in by
            if (value := own.get(name) or (scored and _of_call(scored, name)))
        },
        [*(each for each in links if isinstance(each, str)), *_phones(facts, project)],
        " ".join(filter(None, said)),
        tuple(sorted(facts.values())),
        write,
        case.source.call if case.source else None,
        bool(scored and scored.call.origin == "production"),
    )
