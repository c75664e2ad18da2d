"""Phone the practice agent as it is, and with two faults planted."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from earwitness.config.settings import FILE_NAME
from earwitness.core.agent import PracticeSettings
from earwitness.core.errors import InputError
from earwitness.core.frozen import explain
from earwitness.core.selection import Selection
from earwitness.workflows import running
from earwitness.workflows.init import init
from earwitness.workflows.project import Project
from earwitness.workflows.report import report
from earwitness.workflows.run_results import RunResult, report_run

_PLAN = """\
suite: restaurant
only: [wants-a-person, book]
personas: [interrupts]
arms:
  sound: {practice: {}}
  faulty: {practice: {deaf: true, ignores_person: true}}
baseline: sound
caller: frozen
concurrency: 2
"""


def run(folder: Path) -> Iterator[tuple[str, str | RunResult]]:
    """Each step, as its command and what came of it. It leaves a working project in `folder`."""
    if not (plan := folder / "live.yaml").exists():
        if (folder / FILE_NAME).exists() or (folder / ".earwitness").exists():
            raise InputError(
                f"{folder}: a project is already there; choose another folder with --into"
            )
        init(folder, scenarios="restaurant")
        plan.write_text(_PLAN)
    yield "run live.yaml -o run.html", "Four calls, in real time. It takes about two minutes."
    with Project(folder) as project:
        result = running.run(plan, project=project)
        report_run(result, folder / "run.html", project=project)
        report(Selection(fields={"run": result.id}), project=project)
    yield "", result


def serve(switches: dict[str, Any], port: int, tell: Callable[[str], None]) -> None:
    """Run the practice agent until it is interrupted."""
    from earwitness.simulation.practice import server

    try:
        settings = PracticeSettings.model_validate(switches)
    except ValidationError as error:
        raise InputError(explain(error)) from None

    async def ready(address: str) -> None:
        tell(address)
        await asyncio.Event().wait()

    asyncio.run(server.serve(settings, port, ready))
