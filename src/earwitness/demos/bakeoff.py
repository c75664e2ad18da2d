"""A whole bake-off between two made-up vendors, from the split to the committee's report."""

import json
from collections.abc import Iterator
from pathlib import Path

from earwitness.config.settings import FILE_NAME
from earwitness.config.yaml_files import load_mapping
from earwitness.core.errors import InputError
from earwitness.core.selection import Selection
from earwitness.core.units import plural
from earwitness.demos import vendor_calls
from earwitness.workflows import rounds, running
from earwitness.workflows.audit import audit
from earwitness.workflows.bundle import bundle
from earwitness.workflows.closing import unblind
from earwitness.workflows.ingest import import_calls
from earwitness.workflows.project import Project
from earwitness.workflows.register import register
from earwitness.workflows.run_results import RunResult
from earwitness.workflows.split import split

_PLAN = """\
suite: split/held-out
arms:
  northwind: {imported: agent=northwind, version: nw-4.2}
  solstice: {imported: agent=solstice, version: so-2027.1}
metric: task_correct
counters: ["reply_gap:margin=300"]
registration:
  title: Front-desk bake-off
  demonstration: true
  manifest: split/manifest.json
  scenarios_by: earwitness, from made-up calls
  retest_days: 30
  retest_when: [a vendor changes a model or a prompt]
  evaluator:
    name: The earwitness demo
    technical: false
    managerial: false
    financial: true
    built_or_tuned: true
    fees_depend_on_winner: false
    relationships: It made both vendors up.
  vendors:
    northwind:
      versions: {agent: nw-4.2}
      tried: 2
      claims: {task_correct: 95%, "reply_gap:p50": 500}
    solstice:
      versions: {agent: so-2027.1}
      tried: 9
      claims: {task_correct: 97%, "reply_gap:p50": 800}
"""
_RATERS = "scripted-a", "scripted-b"


def _label(project: Project) -> int:
    """They copy the scorer's own answer, which is why they can show nothing."""
    [round_] = rounds.start_round(
        "task_correct", _RATERS, selection=Selection(tags=("bake-off",)), project=project
    )
    items = project.store.labels.items([round_.id])
    scores = project.store.scores.current([each.call_id for each in items], project.versions)
    answers = [str(round_.rubric.level(scores[each.call_id]["task_correct"])) for each in items]
    labels = [
        (item, round_.rubric.score({"task_correct": each}))
        for item, each in zip(items, answers, strict=True)
    ]
    for rater in _RATERS:
        rounds.put_labels(round_, rater, labels, project)
    return len(items)


def run(folder: Path) -> Iterator[tuple[str, str | RunResult]]:
    """Each step, as its command and what came of it. It leaves `evidence.zip` in `folder`."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: a bake-off is run once; choose an empty folder with --into")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FILE_NAME).write_text("transcriber: off\n")
    (folder / "our-calls.json").write_text(json.dumps(vendor_calls.buyers_calls(120)))
    (plan := folder / "bakeoff.yaml").write_text(_PLAN)
    with Project(folder) as project:
        import_calls(folder / "our-calls.json", project=project)
        manifest = split(folder / "split", project=project).manifest
        yield (
            "split --into split",
            f"{len(manifest.held_out)} cases are held out, and {len(manifest.development)} "
            "are for the vendors.",
        )
        plan_hash = register(plan, project=project).plan_hash
        yield "register bakeoff.yaml", f"Every party is sent {plan_hash}"
        for each in manifest.held_out:
            case = load_mapping(folder / "split/held-out" / f"{each.id}.yaml")
            for name in vendor_calls.VENDORS:
                vendor_calls.write_call(
                    folder / "vendor-calls",
                    name,
                    each.id,
                    case["opening"],
                    case["facts"]["patient_number"],
                )
        count = import_calls(folder / "vendor-calls", tags=["bake-off"], project=project).imported
        yield (
            "import vendor-calls --tag bake-off",
            f"{plural(count, 'call')}, as if they were made by hand.",
        )
        yield "run bakeoff.yaml", running.run(plan, project=project).reason
        yield (
            "label start task_correct --tag bake-off ...",
            f"Two scripts labelled {plural(_label(project), 'call')}, which validates nothing.",
        )
        yield "runs unblind last", unblind(project=project)
        made = bundle(path=folder / "evidence.zip", project=project)
        yield "bundle last", f"{plural(made.calls, 'call')} are signed into evidence.zip."
    found = audit(made.path, folder / "report.html", plan_hash=plan_hash)
    checked = (
        "It is intact, and its signer is verified"
        if found.verified["intact"] and found.verified["signer_verified"]
        else "It does not verify"
    )
    yield (
        f"audit evidence.zip --plan-hash {plan_hash[:8]}... -o report.html",
        f"{checked}. It scores {found.score} of 12. {found.conclusion}",
    )
