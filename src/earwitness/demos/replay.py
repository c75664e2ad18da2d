"""Find misdialled transfers, freeze them, and hold a fix and a model swap against them."""

import json
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from earwitness.config.settings import FILE_NAME
from earwitness.core.errors import InputError
from earwitness.core.selection import Selection
from earwitness.core.units import plural
from earwitness.demos import intake_agent
from earwitness.workflows.freeze import freeze_all
from earwitness.workflows.ingest import import_calls
from earwitness.workflows.project import Project
from earwitness.workflows.replay import replay
from earwitness.workflows.run_results import RunResult, report_run
from earwitness.workflows.score import score

_CALLERS = [
    ["I was in a crash in 2026 and my neck still hurts."],
    ["Hello, I need a lawyer.", "I fell at the supermarket, thanks."],
    ["I was fired after asking about overtime."],
    ["I have a question about invoice 4471."],
    ["Who can I talk to?", "Thank you. My boss owes me wages."],
    ["I was charged twice last month."],
    ["I got hurt at 1200 Mission Street, thank you for picking up."],
    ["Is this the law office?", "My son was injured on a school bus."],
]
_SETTINGS = f"""\
transcriber: off

scorers:
  transfer_listed:
    directory: {json.dumps(list(intake_agent.DIRECTORY.values()))}

agents:
  current: {{use: "intake_agent:current"}}
  fixed: {{use: "intake_agent:fixed"}}
  swapped: {{use: "intake_agent:swapped"}}
"""


def _call(number: int, lines: list[str]) -> dict[str, Any]:
    """As the current agent takes it."""
    messages: list[dict[str, Any]] = [
        {"role": "assistant", "content": "Alder Law. How can I help?"}
    ]
    for line in lines:
        messages.append({"role": "user", "content": line})
        reply = intake_agent.current(SimpleNamespace(messages=messages))
        messages.append(
            {"role": "assistant"} | ({"content": reply} if isinstance(reply, str) else reply)
        )
    messages.append({"role": "tool", "content": "connected"})
    return {"id": f"call-{number}", "agent": "intake", "language": "en", "messages": messages}


def run(folder: Path) -> Iterator[tuple[str, str | RunResult]]:
    """Each step, as its command and what came of it. It leaves a working project in `folder`."""
    files = {
        "intake_agent.py": Path(intake_agent.__file__).read_text(),
        "calls.jsonl": "".join(json.dumps(_call(*each)) + "\n" for each in enumerate(_CALLERS, 1)),
        FILE_NAME: _SETTINGS,
    }
    if not (folder / "intake_agent.py").exists() and any(
        (folder / name).exists() for name in (*files, ".earwitness", "cases")
    ):
        raise InputError(f"{folder}: a project is already there; choose another folder with --into")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if not (folder / name).exists():
            (folder / name).write_text(text)
    with Project(folder) as project:
        calls = len(import_calls(folder / "calls.jsonl", project=project).ids)
        score(project=project)
        bad, good = (Selection(scores=(f"transfer_listed={each}",)) for each in ("fail", "pass"))
        yield (
            "score calls.jsonl",
            f"{len(project.ids(bad))} of {calls} transfers dialled a number that is not the "
            "firm's.",
        )
        failures = freeze_all(bad, folder / "cases", project=project).cases
        yield (
            "freeze --score transfer_listed=fail --suite cases",
            f"Froze {plural(len(failures), 'failure')}.",
        )
        guardrails = freeze_all(good, folder / "cases", guardrail=True, project=project).cases
        yield (
            "freeze --score transfer_listed=pass --guardrail --suite cases",
            f"Froze {plural(len(guardrails), 'transfer')} that worked.",
        )
        for agent, baseline, page in (
            ("fixed", "current", "report.html"),
            ("swapped", "fixed", "swapped.html"),
        ):
            result = replay(folder / "cases", agent, baseline=baseline, project=project)
            report_run(result, folder / page, project=project)
            yield f"replay cases --agent {agent} --baseline {baseline} -o {page}", result
