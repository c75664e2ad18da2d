"""Hold a bundle to the six tests and the checklist, and write the committee's report."""

import os
import tempfile
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from earwitness.core.errors import InputError
from earwitness.core.metric import Metric
from earwitness.core.score import Score
from earwitness.core.units import Unit
from earwitness.evidence.archive import Reader
from earwitness.render.audit import MEASURED, Audit, shown
from earwitness.render.pages import templates
from earwitness.stats.summary import Summary, summary
from earwitness.verdicts import independence
from earwitness.verdicts.runs import ruled
from earwitness.workflows.bundle import bundle
from earwitness.workflows.dossier import Dossier
from earwitness.workflows.held_out import clip_hashes
from earwitness.workflows.pages import page_path, write_page
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.run_results import stored
from earwitness.workflows.verify import checked


def audit(
    source: str | os.PathLike[str] = "last",
    path: str | os.PathLike[str] | None = None,
    *,
    plan_hash: str | None = None,
    project: Project | None = None,
    progress: Progress = silently,
) -> Audit:
    """Score an evaluation's independence.

    `source` is a bundle, which needs no project, or a run. Any report goes to `path`."""
    target = page_path(path, "audit.html") if path else None
    with tempfile.TemporaryDirectory() as scratch:
        units = {name: each.unit for name, each in Project(scratch).scorers.items()}
        if Path(source).suffix or Path(source).is_file():
            found = _audited(Path(source), plan_hash, units, progress)
        else:
            project = project or Project()
            stored(os.fspath(source), project)
            with project.store.blobs.scratch() as private:
                made = bundle(
                    os.fspath(source),
                    Path(private, "evidence.zip"),
                    project=project,
                    progress=progress,
                    is_kept=False,
                )
                found = _audited(made.path, plan_hash, units, progress)
    if target:
        write_page(target, templates().get_template("audit.html").generate(shown(found)))
    return found


def _audited(
    path: Path, plan_hash: str | None, units: dict[str, Unit], progress: Progress
) -> Audit:
    with Reader(path) as archive:
        verified, dossier = checked(archive, plan_hash, progress)
        try:
            assert dossier
            facts = _facts(dossier, units, is_intact=verified.intact)
            findings = independence.tests(facts), independence.checklist(facts)
        except Exception:
            if verified.intact:
                raise
            raise InputError(
                f"{path}: it is too damaged to audit: {verified.problems[0]}"
            ) from None
    found = ruled(facts.run)
    verdict, reason = (
        (found.verdict, found.reason)
        if verified.intact
        else ("invalid", "There is no award, since the evidence does not verify.")
    )
    return Audit(
        *independence.conclusion(facts),
        *findings,
        verdict,
        reason,
        facts,
        vars(verified),
        str(dossier.about["earwitness"]),
    )


def _facts(dossier: Dossier, units: dict[str, Unit], *, is_intact: bool) -> independence.Facts:
    run, listing, hashes = dossier.run, dossier.run.listing, dossier.archive.hashes
    vendors = listing.plan.registration.vendors.values() if listing.plan.registration else ()
    names = [*MEASURED, *(Metric.parse(each).name for vendor in vendors for each in vendor.claims)]
    registered = datetime.fromisoformat(dossier.documents[-1].at) if dossier.documents else None
    scores: dict[str, dict[str, list[Score | None]]] = {
        arm: defaultdict(list) for arm in listing.plan.arms
    }
    counts = dict.fromkeys(
        ["calls", "early_calls", "undated_calls", "unversioned_calls", "with_facts"], 0
    )
    for at, attempt in run.ended().items():
        if not attempt.turn:
            continue
        call, kept = dossier.call(attempt.turn.placed.call) if attempt.turn.placed else (None, [])
        code, own = listing.trials[at].arm, {e.scorer: e.score for e in kept if e.version}
        own |= run.scores[at].scores if at in run.scores else {}
        for name in dict.fromkeys(names):
            scores[listing.codes[code]][name].append(own.get(name))
        if call is None:
            continue
        is_imported = "imported" in listing.pinned[code]
        counts["calls"] += 1
        counts["early_calls"] += bool(
            is_imported
            and registered
            and call.started_at
            and call.started_at < registered.replace(microsecond=0)
        )
        counts["undated_calls"] += is_imported and call.started_at is None
        counts["unversioned_calls"] += is_imported and not (
            call.agent_version and listing.pinned[code].get("version")
        )
        counts["with_facts"] += bool(call.facts)
    units = units | (
        {name: unit for name, (unit, _) in run.scoring.metrics.items()} if run.scoring else {}
    )
    summaries: dict[str, dict[str, Summary]] = {
        arm: {name: summary(name, "", units.get(name, ""), each) for name, each in own.items()}
        for arm, own in scores.items()
    }
    return independence.Facts(
        run=run,
        documents=dossier.documents,
        plan_events=dossier.plan_events,
        set_events=dossier.set_events,
        comparison=ruled(run).comparison,
        is_intact=is_intact,
        missing_clips=sum(hashes.get(f"clips/{each}") != each for each in clip_hashes(run.cases)),
        summaries=summaries,
        **counts,
    )
