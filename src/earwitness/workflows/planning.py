"""Make a plan ready to run: its cases, its arms, its hash, and whether it can be decided."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import sqrt
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING

from earwitness.agents.prompts import unfilled
from earwitness.agents.stepping import Stepped
from earwitness.config.scenarios import drawn
from earwitness.config.settings import FILE_NAME
from earwitness.config.suites import load_suite
from earwitness.core.agent import PRACTICE, AgentSettings, PracticeSettings
from earwitness.core.case import Case
from earwitness.core.digest import canonical_sha256
from earwitness.core.errors import InputError
from earwitness.core.metric import Metric, Percent
from earwitness.core.plan import MAX_TRIALS, PASSED, Condition, Plan
from earwitness.core.registration import Terms
from earwitness.core.run import Listing, Run, Spread, trials_of
from earwitness.core.units import Unit, change, plural
from earwitness.verdicts.award import terms_of
from earwitness.verdicts.question import settled
from earwitness.verdicts.runs import outcomes_of, question_of
from earwitness.workflows.project import Project
from earwitness.workflows.trials import Arm, Grader, moment_of

if TYPE_CHECKING:
    from earwitness.workflows.by_hand import ByHand
    from earwitness.workflows.simulating import Simulator


@dataclass
class Prepared:
    listing: Listing
    cases: list[Case]
    paths: list[Path]
    arms: dict[str, Arm]
    """By code."""
    grader: Grader
    notes: list[str] = field(default_factory=list)
    simulator: Simulator | None = None
    by_hand: ByHand | None = None
    spread: Spread | None = None
    """Of the primary metric, from an A/A test that still holds, at this plan's size."""

    @property
    def unit(self) -> Unit:
        name = Metric.parse(self.listing.plan.metric or PASSED).name
        return "share" if name == PASSED else self.grader.scoring.metrics[name][0]


def settings_of(arm: AgentSettings | str, project: Project) -> AgentSettings:
    """A name in the settings, or `module:function`."""
    known = project.settings.agents
    if not isinstance(arm, str) or arm in known:
        return known[arm] if isinstance(arm, str) else arm
    if arm == PRACTICE:
        return AgentSettings(practice=PracticeSettings())
    if ":" in arm:
        return AgentSettings(url=arm) if "://" in arm else AgentSettings(use=arm)
    cure = (
        f"choose from {', '.join(known)}"
        if known
        else f"name it under `agents` in {FILE_NAME}, or as module:function"
    )
    raise InputError(f"there is no agent {arm!r}; {cure}")


def twinned(plan: Plan) -> Plan:
    """The baseline, or else the first arm, against itself."""
    name = plan.baseline or next(iter(plan.arms))
    metric = Metric.parse(plan.metric or PASSED)
    changed = {
        "arms": {name: plan.arms[name], f"{name} again": plan.arms[name]},
        "baseline": name,
        "metric": f"{metric.name}:{metric.better or 'higher'}"
        if metric.better or metric.name == "words"
        else metric.name,
        "scorers": tuple(plan.metrics),
    }
    unused = {
        "margin": None,
        "threshold": None,
        "looks": None,
        "gates": (),
        "counters": (),
        "tried": 1,
        "registration": None,
    }
    return plan.model_copy(update=changed | unused)


def _cases(plan: Plan, folder: Path, project: Project) -> Iterator[tuple[Path, Case]]:
    for path, case in load_suite([folder / each for each in plan.suite], plan.only).items():
        folders = [project.folder, folder]
        made = drawn(case, path, plan.personas, plan.seed, folders) if case.scenario else [case]
        yield from ((path, each) for each in made)


def _simulator(
    plan: Plan,
    cases: list[Case],
    arms: dict[str, Arm],
    codes: dict[str, str],
    folder: Path,
    project: Project,
) -> Simulator | None:
    named = {codes[code]: arm.settings for code, arm in arms.items()}
    if not (
        any(each.scenario for each in cases)
        or any(each.is_phoned for each in named.values())
        or any(each.impairs for each in plan.conditions.values())
        or plan.model_fields_set & {"personas", "caller"}
    ):
        return None  # a replay then loads nothing that calls need
    from earwitness.workflows.casting import check
    from earwitness.workflows.simulating import Simulator

    check(plan, cases, named, project)
    return Simulator(plan, cases, arms, folder, project, codes) if cases[0].scenario else None


def _storable(plan: Plan) -> Plan:
    """A path may name a call, and an address's query or a parameter may be a key."""
    arms = {
        name: arm.model_copy(update={"call": re.split("[?#]", arm.call)[0], "parameters": {}})
        if isinstance(arm, AgentSettings) and arm.call
        else arm
        for name, arm in plan.arms.items()
    }
    return plan.model_copy(update={"suite": ("suite",), "only": (), "arms": arms})


def _lot(terms: Terms, project: Project) -> str:
    """Anyone could work a bake-off's codes out from its seed. Each unblinding renews them."""
    opened = len(project.store.ledger.all("unblinded"))
    return project.store.keys.hashed("codes", terms.title, str(opened))


def prepare(plan: Plan, folder: Path, project: Project, *, is_aa: bool = False) -> Prepared:
    """The plan's own paths are from `folder`, and a named agent's from the project's."""
    plan = twinned(plan) if is_aa else plan
    tries = len(plan.arms) * plan.repeats * max(1, len(plan.conditions))
    suite = list(islice(_cases(plan, folder, project), MAX_TRIALS // tries + 1))
    if len(suite) * tries > MAX_TRIALS:
        raise InputError(f"that is over {MAX_TRIALS:,} trials; split the plan")
    chance = random.Random(f"order {plan.seed}")
    suite = chance.sample(sorted(suite, key=lambda each: each[1].id), len(suite))
    paths, cases = [path for path, _ in suite], [case for _, case in suite]
    lot = random.Random(_lot(plan.registration, project)) if plan.registration else chance
    codes = dict(zip(ascii_uppercase, lot.sample(sorted(plan.arms), len(plan.arms)), strict=False))
    arms = {
        code: Arm(
            settings_of(given := plan.arms[name], project),
            project.folder if isinstance(given, str) else folder,
            project.settings.sip,
        )
        for code, name in codes.items()
    }
    pinned = json.loads(json.dumps({code: arm.pinned() for code, arm in arms.items()}))
    digests = tuple(
        canonical_sha256(case.model_dump(mode="json", exclude_defaults=True)) for case in cases
    )
    hashed = terms_of(plan) | {
        "cases": sorted(digests),
        "arms": {codes[code]: each for code, each in pinned.items()},
    }
    by_hand = simulator = None
    if any(arm.settings.imported for arm in arms.values()):
        from earwitness.workflows.by_hand import ByHand

        by_hand = ByHand(plan, cases, {code: arm.settings for code, arm in arms.items()}, project)
    elif simulator := _simulator(plan, cases, arms, codes, folder, project):
        hashed |= {"simulated": [simulator.caller.digest, *simulator.noise_digests]}
    listing = Listing(
        plan=_storable(plan),
        plan_hash=canonical_sha256(hashed),
        is_aa=is_aa,
        codes=codes,
        pinned=pinned,
        cases=digests,
        trials=trials_of(plan, len(cases), list(codes)),
        caller=simulator.caller if simulator else None,
    )
    prepared = Prepared(listing, cases, paths, arms, Grader(project, cases, plan.metrics))
    prepared.simulator, prepared.by_hand = simulator, by_hand
    prepared.notes += _unfilled(prepared)
    if project.settings.judges:
        from earwitness.workflows.run_standings import judge_notes

        judge_notes(listing, cases, project)  # an unfit one is refused before anything is spent
    if plan.metric:
        _check_question(prepared)
        if not is_aa:
            _check_noise(prepared, project)
    return prepared


def _unfilled(prepared: Prepared) -> list[str]:
    notes, conditions = [], list(prepared.listing.plan.conditions.values()) or [Condition()]
    known = {name for case in prepared.cases for name in case.variables}
    new = sorted({name for each in conditions for name in each.variables} - known)
    if new and not prepared.simulator:
        notes.append(f"A condition sets {', '.join(new)}, which no case has. Check the spelling.")
    for code, arm in prepared.arms.items():
        if isinstance(arm.agent, Stepped) and "{{" in (
            template := arm.agent.definition.prompt or ""
        ):
            lacking = [
                unfilled(template, moment_of(case, each)) - arm.agent.definition.defaults.keys()
                for case in prepared.cases
                for each in conditions
            ]
            if names := sorted(set().union(*lacking)):
                notes.append(
                    f"The prompt of {prepared.listing.codes[code]} has placeholders that "
                    f"{plural(sum(map(bool, lacking)) // len(conditions) or 1, 'case')} "
                    f"cannot fill: {', '.join(names)}."
                )
    return notes


def _check_question(prepared: Prepared) -> None:
    """A question that cannot be asked is refused before anything is spent."""
    empty = Run("", 0, prepared.listing, list(prepared.cases), scoring=prepared.grader.scoring)
    settled(
        outcomes_of(empty, 1), question := question_of(prepared.listing.plan, len(prepared.cases))
    )
    for _, metric in question.metrics:
        limit = (
            metric.margin
            or metric.threshold
            or (metric is question.metric and prepared.listing.plan.threshold)
            or 0
        )
        unit = prepared.grader.scoring.metrics[metric.name][0]
        if isinstance(limit, Percent) and unit not in {"", "share"}:
            raise InputError(
                f"{metric.name} is no rate, so give its limit in its own unit, with no %"
            )
        if metric.name == PASSED and (not 0 <= limit < 1 or metric.share):
            raise InputError(
                f"{PASSED} is a rate, so its limit is a fraction under 1, such as 0.05 or 5%"
            )


def _check_noise(prepared: Prepared, project: Project) -> None:
    listing, scoring = prepared.listing, prepared.grader.scoring
    plan, metric, expired = listing.plan, Metric.parse(prepared.listing.plan.metric or ""), None
    for heading in (
        project.store.runs.headings() if project.has_store and metric.share is None else ()
    ):
        if not (heading.is_aa and heading.verdict == "pass"):
            continue
        run = project.store.runs.get(heading.id)
        if (found := run.decisions[-1].noise.get(metric.name)) is None or set(
            run.listing.cases
        ).isdisjoint(listing.cases):
            continue
        is_ours = run.listing.pinned["A"] in listing.pinned.values()
        is_ours &= run.listing.caller == listing.caller
        if not (is_ours and run.scoring and run.scoring.pipeline == scoring.pipeline):
            expired = expired or run.id
            continue
        tries = len(listing.trials) // len(plan.arms)
        scale = sqrt(found.tries / tries)
        prepared.spread = Spread(
            tries=tries,
            safe_threshold=found.safe_threshold * scale,
            smallest_change=found.smallest_change * scale,
        )
        unit = prepared.unit
        if (limit := plan.threshold or plan.margin) and limit < prepared.spread.safe_threshold:
            raise InputError(
                f"the plan's {'threshold' if plan.threshold else 'margin'} of "
                f"{change(limit, unit, signed=False)} is below the noise: at this size, "
                f"{metric.name} may move by up to "
                f"{change(prepared.spread.safe_threshold, unit, signed=False)} "
                f"when nothing has changed (A/A run {run.id}); raise it, or add cases or repeats"
            )
        return
    if expired:
        prepared.notes.append(
            f"The noise that {expired} measured has expired, since the agent, caller, judges, "
            "scorers or checks changed. Measure it again with --aa."
        )
    elif (plan.threshold or plan.margin) and metric.share is None:
        prepared.notes.append("The noise of this suite has not been measured. --aa does that.")


def differences(listing: Listing) -> list[str]:
    """A win by an arm that differs in several things cannot be put down to any one of them."""
    if listing.plan.registration:  # vendors differ in everything
        return []
    pinned = {name: listing.pinned[code] for name, code in listing.arms.items()}
    first = listing.plan.baseline or next(iter(listing.plan.arms))
    notes = []
    for name in listing.plan.arms:
        keys = sorted(
            key
            for key in pinned[first] | pinned[name]
            if pinned[first].get(key) != pinned[name].get(key)
        )
        if len(keys := [key for key in keys if key != "version"]) > 1:
            notes.append(
                f"{name} differs from {first} in {len(keys)} things: {', '.join(keys)}. A "
                "change cannot be put down to one."
            )
    return notes
