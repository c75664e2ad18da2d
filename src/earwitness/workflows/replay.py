"""Replay a suite against candidates. It is a plan with no metric, so every case must pass."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from earwitness.core.agent import AgentSettings
from earwitness.core.errors import InputError
from earwitness.core.frozen import explain
from earwitness.core.plan import Plan
from earwitness.workflows.planning import settings_of
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.run_results import RunResult
from earwitness.workflows.running import run

UNCHANGED = "unchanged"
PathLike = str | os.PathLike[str]


def replay(
    suite: PathLike | Sequence[PathLike],
    agents: str | Sequence[str] = (),
    *,
    baseline: str | None = None,
    repeats: int = 1,
    only: Sequence[str] = (),
    concurrency: int = 4,
    resume: bool = False,
    project: Project | None = None,
    progress: Progress = silently,
    **changes: Any,
) -> RunResult:
    """Have agents take each frozen turn again.

    Each agent is a name in the settings, or `module:function`.

    `changes` are an agent's settings, such as `base_url`, `model` and `prompt`. They make the
    candidate, or alter each. The baseline `unchanged` is the first without them; or, if they make
    the candidate, without `prompt`.
    """
    project = project or Project()
    changes = {name: value for name, value in changes.items() if value is not None}
    changes |= {
        name: str(Path(changes[name]).absolute()) for name in ("prompt", "tools") if name in changes
    }
    names = [agents] if isinstance(agents, str) else list(agents)
    if not (names or "base_url" in changes):
        raise InputError(
            "say what to replay against: --agent NAME, or --base-url URL with --model NAME"
        )
    given = {name: _stated(name, project) for name in names} or {
        changes.get("model", "candidate"): {k: v for k, v in changes.items() if k != "prompt"}
    }
    arms: dict[str, dict[str, Any]] = {name: each | changes for name, each in given.items()}
    if baseline == UNCHANGED and baseline not in project.settings.agents:
        arms = {baseline: next(iter(given.values()))} | arms
    elif baseline:
        name = f"{baseline} as it is" if baseline in arms else baseline
        arms, baseline = {name: _stated(baseline, project)} | arms, name
    folders = [suite] if isinstance(suite, str | os.PathLike) else suite
    try:
        plan = Plan(
            suite=tuple(str(Path(each).absolute()) for each in folders),
            only=tuple(only),
            arms={name: AgentSettings.model_validate(each) for name, each in arms.items()},
            baseline=baseline,
            repeats=repeats,
            concurrency=concurrency,
        )
    except ValidationError as error:
        raise InputError(explain(error)) from None
    return run(plan, resume=resume, project=project, progress=progress)


def _stated(name: str, project: Project) -> dict[str, Any]:
    return settings_of(name, project).model_dump(exclude_unset=True)
