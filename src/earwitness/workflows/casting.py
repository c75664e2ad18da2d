"""Who plays the caller in a plan, and whether its scenarios and arms can go together."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from earwitness.core.agent import AgentSettings
from earwitness.core.call import SimulatedCaller
from earwitness.core.caller import Caller, CallerSettings
from earwitness.core.case import Case
from earwitness.core.digest import code_digest, digest
from earwitness.core.errors import InputError
from earwitness.core.plan import Plan
from earwitness.scorers.scenarios import NOTHING_SHOWS
from earwitness.simulation import caller, phoning, understanding
from earwitness.simulation.rules import by_rules
from earwitness.text import phrases
from earwitness.text.language import primary
from earwitness.workflows.project import Project


def cast(settings: CallerSettings, folder: Path, senses: object) -> tuple[Caller, SimulatedCaller]:
    """`senses` tells its voice and ears from others."""
    driver: Caller = by_rules
    code: list[Any] = [code_digest(phoning), understanding.REVISION]
    if settings.model or settings.use:
        from earwitness.simulation import drivers

        driver = drivers.Own(settings.use, folder) if settings.use else drivers.Played(settings)
        own = sys.modules.get((settings.use or "").partition(":")[0])
        code += [code_digest(drivers), own and code_digest(own)]
    told = digest(code, settings.model, settings.options, settings.use, senses)
    think = partial(caller.next_move, driver=driver, mood=settings.mood)
    return think, SimulatedCaller(mood=settings.mood, digest=told)


def check(
    plan: Plan, cases: Sequence[Case], arms: Mapping[str, AgentSettings], project: Project
) -> None:
    """What would give a number that means nothing is refused before any call."""
    phoned = [name for name, each in arms.items() if each.is_phoned]
    if phoned and len(phoned) < len(arms):
        other = next(name for name in arms if name not in phoned)
        raise InputError(
            f"{phoned[0]} is phoned and {other} gets text, and those are never compared"
        )
    moment = next((each for each in cases if not each.scenario), None)
    if moment and (phoned or any(each.scenario for each in cases)):
        raise InputError(
            f"{moment.id} is a frozen turn, which is not run over a line or beside scenarios; "
            "give it a plan of its own"
        )
    if not phoned and (bad := [name for name, each in plan.conditions.items() if each.impairs]):
        raise InputError(f"the condition {bad[0]} changes the audio, and no arm is phoned")
    if moment:
        if plan.personas or plan.caller != CallerSettings():
            raise InputError("personas and caller are for scenarios, and the suite has none")
        return
    if "latency_ms" in plan.metrics:
        raise InputError("latency_ms is of one replayed turn; for a call, use reply_gap")
    for case in cases:
        _check_case(case, plan)
    unscripted = [each.id for each in cases if each.scenario and not each.scenario.script]
    if phoned and unscripted and project.settings.transcriber is None:
        raise InputError(
            f"the caller of {unscripted[0]} must hear the agent; turn the transcriber on"
        )
    told = (
        project.settings.facts
        or plan.reset
        or (project.settings.scorers.get("task_correct") or {}).get("extract")
    )
    if (
        plan.check_values
        and not told
        and any(arms[n].call and not arms[n].reports_tools for n in phoned)
    ):
        for case in cases:
            if case.scenario and case.scenario.expected and not case.scenario.reset:
                raise InputError(f"{case.id} expects values, and {NOTHING_SHOWS}")


def _check_case(case: Case, plan: Plan) -> None:
    scenario, settings = case.scenario, plan.caller
    assert scenario
    try:
        for each in (*scenario.facts.values(), *scenario.beats):
            for phrase in getattr(each, "asked", ()) + getattr(each, "when", ()):
                phrases.checked(phrase)
    except ValueError as error:
        raise InputError(f"{case.id}: {error}") from None
    if scenario.script and settings.mood == "moving":
        raise InputError(f"{case.id} is a script, which has no mood; run it with a frozen caller")
    if not scenario.script and primary(case.language) != "en":
        raise InputError(
            f"{case.id}: callers converse in English; in {case.language}, give a script"
        )
    if not (scenario.script or scenario.opening or settings.model or settings.use):
        raise InputError(f"{case.id}: give it an `opening`, or give the plan's caller a model")
