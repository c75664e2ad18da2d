"""Held-out sets: their manifests, each use of one, and names that have leaked from it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from earwitness.core.case import Case
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError
from earwitness.core.registration import Manifest, sha256_of
from earwitness.text.entities import kind_of
from earwitness.text.words import unaccented, words
from earwitness.workflows.project import Project

DEVELOPMENT, HELD_OUT, MANIFEST = "development", "held-out", "manifest.json"
_LEAST_LETTERS = 3


def read_manifest(path: Path, project: Project) -> tuple[str, Manifest]:
    """With its hash."""
    try:
        text = path.read_bytes().decode()
        manifest = Manifest.model_validate_json(text)
    except OSError, ValueError, ValidationError:
        raise InputError(f"{path}: it is no manifest; `earwitness split` writes one") from None
    if not (project.has_store and project.store.ledger.of(sha256_of(text))):
        raise InputError(f"{path}: it has been edited, or another project made it; split again")
    return sha256_of(text), manifest


def note_use(
    project: Project,
    what: str,
    *,
    calls: Iterable[str] = (),
    files: Iterable[Path] = (),
    **told: object,
) -> None:
    """In the ledger of each held-out set that has any of these."""
    if not (splits := project.store.ledger.all("split") if project.has_store else []):
        return
    used = {*calls, *map(file_sha256, set(files))}
    for subject, event in splits:
        members = Manifest.model_validate_json(event.told["manifest"]).held_out
        if count := sum(each.sha256 in used or each.call in used for each in members):
            project.store.ledger.add(subject, "use", what=what, cases=count, **told)


def earlier_uses(manifest: Manifest, project: Project) -> list[dict[str, Any]]:
    """Of other held-out sets with any of its cases, so that splitting again clears no record."""
    own = {key for each in manifest.held_out for key in (each.sha256, each.call) if key}
    found: dict[str, dict[str, Any]] = {}
    for subject, event in project.store.ledger.all("split"):
        members = Manifest.model_validate_json(event.told["manifest"]).held_out
        if any(each.sha256 in own or each.call in own for each in members):
            found |= {e.body: e.told for e in project.store.ledger.of(subject) if e.kind == "use"}
    return sorted(found.values(), key=lambda each: each["at"])


def clips_of(case: Case) -> list[str]:
    beats = case.scenario.beats if case.scenario else ()
    return list(filter(None, [case.clip, *(each.play for each in beats)]))


def clip_hashes(cases: Iterable[Case | None]) -> dict[str, str]:
    """Each clip's file name, by its SHA-256."""
    found: dict[str, str] = {}
    for case in filter(None, cases):
        beats = case.scenario.beats if case.scenario else ()
        pairs = [(case.clip_sha256, case.clip), *((e.play_sha256, e.play) for e in beats)]
        found |= {sha256: Path(name).name for sha256, name in pairs if sha256 and name}
    return found


def names_in(cases: Iterable[Case]) -> set[str]:
    """The names that their callers give."""
    found = set()
    for case in cases:
        given = dict(case.expect.hears) | {
            k: v for tool in case.expect.tools for k, v in tool.arguments.items()
        }
        values = [str(value) for name, value in given.items() if kind_of(name) == "name"]
        for name, fact in case.scenario.facts.items() if case.scenario else ():
            values += [fact.value, *fact.one_of] if kind_of(fact.type or name) == "name" else []  # type: ignore[list-item]
        found |= {" ".join(words(unaccented(each))) for each in values if each}
    return found


def leaked(
    held_out: set[str], development: set[str], prompt: str, key_terms: Sequence[str]
) -> list[str]:
    """The held-out names that a vendor has, and could not have got from the development set.

    In a prompt a whole name is looked for, since half of one may be an ordinary word.
    """
    fair = {word for name in development for word in name.split()}
    prose = f" {' '.join(words(unaccented(prompt)))} "
    terms = {word for each in key_terms for word in words(unaccented(each))}
    return sorted(
        name
        for name in held_out - development
        if (" " in name and f" {name} " in prose)
        or any(word in terms and len(word) >= _LEAST_LETTERS for word in set(name.split()) - fair)
    )
