"""Register a plan, amend it, and hold each run of it to what was registered."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earwitness.config.suites import load_plan, load_suite
from earwitness.config.yaml_files import load_mapping
from earwitness.core.case import Case
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError
from earwitness.core.metric import Metric
from earwitness.core.plan import PASSED, Plan
from earwitness.core.registration import Event, Registered, Terms, canonical, sha256_of
from earwitness.core.units import plural
from earwitness.evidence.signing import public_key
from earwitness.render import rules_of_award
from earwitness.store.ledger import now
from earwitness.verdicts.award import DECIDING, bound, differences
from earwitness.verdicts.runs import question_of
from earwitness.workflows import held_out
from earwitness.workflows.planning import Prepared, prepare
from earwitness.workflows.project import Project


@dataclass(frozen=True)
class Registration:
    plan_hash: str
    path: Path
    """Of the document to share, whose SHA-256 is the hash."""
    document: Registered
    leaks: dict[str, list[str]]
    """Held-out names that each vendor has."""


def subject_of(terms: Terms) -> str:
    """A plan is known by its title, so that no edit of it can begin a clean record."""
    return f"plan {' '.join(terms.title.casefold().split())}"


def documents(events: list[Event]) -> tuple[str, ...]:
    return tuple(each.told["document"] for each in events if each.kind == "registered")


def scorer_settings(project: Project) -> dict[str, Any]:
    """With any packs written out."""
    found: dict[str, Any] = {}
    for pack in project.settings.packs:
        found |= {
            name: {"use": "rule"} | each
            for name, each in load_mapping(project.folder / pack).items()
        }
    for name, own in project.settings.scorers.items():
        found[name] = None if own is None else found.get(name, {}) | own
    return dict(json.loads(canonical(found)))


def _held_out(
    prepared: Prepared, terms: Terms, folder: Path, project: Project
) -> tuple[dict[str, Any] | None, dict[str, list[str]]]:
    if terms.manifest is None:
        return None, {}
    sha256, manifest = held_out.read_manifest(path := folder / terms.manifest, project)
    members = {each.sha256: each for each in manifest.held_out}
    files = {each: file_sha256(each) for each in set(prepared.paths)}
    if strays := sorted(each for each, own in files.items() if own not in members):
        raise InputError(
            f"{strays[0]}: it is not in the held-out set as that was made; put it back, or "
            "split your edited cases"
        )
    seen = path.parent / held_out.DEVELOPMENT
    names = (
        held_out.names_in(prepared.cases),
        held_out.names_in(load_suite([seen]).values() if seen.exists() else ()),
    )
    leaks = {}
    for arm, vendor in terms.vendors.items():
        pinned = prepared.listing.pinned[prepared.listing.arms[arm]]
        prompt = (folder / vendor.prompt).read_text("utf-8", "replace") if vendor.prompt else ""
        own = [term for key, value in pinned.items() if key.endswith("key_terms") for term in value]
        leaks[arm] = held_out.leaked(
            *names, f"{prompt}\n{pinned.get('prompt', '')}", [*vendor.key_terms, *own]
        )
    used = [members[each] for each in files.values()]
    found = {
        "sha256": sha256,
        "cases": len(members),
        "used": len(used),
        "from_real_calls": sum(each.is_real for each in used),
        "duplicates": len({each for each, _ in manifest.duplicates} & {each.id for each in used}),
        "leaked_names": {arm: len(each) for arm, each in leaks.items()},
    }
    return found, leaks


def _check_primary(name: str, cases: list[Case], project: Project) -> None:
    from earwitness.workflows.closing import judge_of

    scenarios = [each.scenario for each in cases if each.scenario]
    if name == "task_correct" and scenarios and not any(each.expected for each in scenarios):
        raise InputError(
            "no case has `expected` values for task_correct to check; add them to a copy of the "
            "cases and split that, or choose another metric"
        )
    if (
        judge_of(name, project) not in {None, name}
        or (
            name == PASSED
            and any(
                case.rule or any(map(project.standings.judges_under, case.expect.passes))
                for case in cases
            )
        )
        or (name == PASSED and project.standings.judges_under("task_correct"))
    ):
        raise InputError(
            f"{name} blends in a judge that cannot be validated on its own; make the judge's "
            "scorer the metric"
        )


def content_of(
    prepared: Prepared, folder: Path, project: Project
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    plan, grader = prepared.listing.plan, prepared.grader
    terms, metric = plan.registration, Metric.parse(plan.metric or PASSED)
    assert terms
    _check_primary(metric.name, prepared.cases, project)
    split, leaks = _held_out(prepared, terms, folder, project)
    scorer, unit = project.scorers.get(metric.name), grader.scoring.metrics[metric.name][0]
    judges = project.settings.judges.models if project.settings.judges else ()
    question = question_of(plan, len(prepared.cases))
    found = bound(prepared.listing) | {
        "primary": {
            "metric": plan.metric,
            "formula": terms.formula or rules_of_award.formula(metric, scorer),
        },
        "test": rules_of_award.test(plan, metric, unit),
        "decision_rule": rules_of_award.decision(question, unit),
        "exclusion_rules": list(rules_of_award.EXCLUSIONS),
        "held_out": split,
        "prompts": {
            arm: file_sha256(folder / each.prompt)
            for arm, each in terms.vendors.items()
            if each.prompt
        },
        "scoring": {
            "pipeline": grader.scoring.pipeline,
            "versions": {name: project.versions[name] for name in grader.scorers},
            "settings": scorer_settings(project),
            "judges": [
                each.model_dump(include={"model", "temperature", "hears"}) for each in judges
            ],
        },
        "noise": prepared.simulator.noise_digests if prepared.simulator else [],
    }
    clips = {
        f"{case.id} {name}": file_sha256(path.parent / name)
        for case, path in zip(prepared.cases, prepared.paths, strict=True)
        for name in held_out.clips_of(case)
        if (path.parent / name).is_file()
    }
    found |= {"clips": sha256_of(canonical(clips))} if clips else {}
    return json.loads(canonical(found)), leaks


def register(
    plan: str | os.PathLike[str], *, amend: str | None = None, project: Project | None = None
) -> Registration:
    """Fix a plan before any result. `amend` is the reason for changing one that is registered."""
    project, path = project or Project(), Path(plan)
    given: Plan = load_plan(path)
    if given.registration is None:
        raise InputError(f"{path}: it needs a `registration`; docs/bake-off.md has one to copy")
    content, leaks = content_of(prepare(given, path.parent, project), path.parent, project)
    ledger, subject = project.store.ledger, subject_of(given.registration)
    earlier = documents(events := ledger.of(subject))
    last = Registered.model_validate_json(earlier[-1]) if earlier else None
    changed = differences(last.content, content) if last else []
    if last is None or changed:
        _check_amendment(
            changed,
            amend,
            is_first=last is None,
            has_run=any(each.kind == "run" for each in events),
        )
        document = Registered(
            at=now(),
            signer=public_key(project.store.signing.secret),
            content=content,
            amends=sha256_of(earlier[-1]) if earlier else None,
            reason=amend and " ".join(amend.split())[:2000],
            changed=tuple(changed),
        )
        earlier += (canonical(document.model_dump(mode="json")),)
        ledger.add(subject, "registered", document=earlier[-1])
    name = (
        f"{path.stem}.registered.json"
        if len(earlier) == 1
        else f"{path.stem}.amendment-{len(earlier) - 1}.json"
    )
    (target := path.with_name(name)).write_bytes(earlier[-1].encode())
    return Registration(
        sha256_of(earlier[-1]), target, Registered.model_validate_json(earlier[-1]), leaks
    )


def _check_amendment(
    changed: list[str], reason: str | None, *, is_first: bool, has_run: bool
) -> None:
    if is_first:
        if reason:
            raise InputError("no plan of this title is registered; leave out --amend")
        return
    fixed = {f"plan.{each}" for each in (DECIDING if has_run else DECIDING[:1])}
    if switched := [each for each in changed if each in fixed]:
        when = "once a run has begun" if switched != ["plan.metric"] else "once it is registered"
        raise InputError(
            f"the outcome cannot be switched: {', '.join(switched)} may not change {when}"
        )
    if not (reason or "").strip():
        raise InputError(f"it is registered, and {_listed(changed)}; add --amend with your reason")


def _listed(changed: list[str]) -> str:
    return f"{plural(len(changed), 'thing has', 'things have')} changed ({', '.join(changed[:6])})"


def as_registered(prepared: Prepared, folder: Path, project: Project) -> tuple[str, ...]:
    """Its documents, if it is just as the last of them says."""
    terms = prepared.listing.plan.registration
    assert terms
    if not (found := documents(project.store.ledger.of(subject_of(terms)))):
        raise InputError("it has a `registration`; run `earwitness register` on it first")
    registered = Registered.model_validate_json(found[-1]).content
    if changed := differences(registered, content_of(prepared, folder, project)[0]):
        raise InputError(
            f"since it was registered, {_listed(changed)}; put that back, or use `earwitness "
            "register --amend`"
        )
    if (split := registered["held_out"]) and any(
        each.kind == "retired" for each in project.store.ledger.of(split["sha256"])
    ):
        raise InputError("its held-out set has been retired; amend it to use the new one")
    return found
