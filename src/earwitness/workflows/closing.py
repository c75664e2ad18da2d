"""The end of a registered run: its reliability, its unblinding, and its place in the history."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from earwitness.core.errors import InputError
from earwitness.core.labelling import SCRIPTED
from earwitness.core.metric import Metric
from earwitness.core.plan import PASSED
from earwitness.core.registration import Event, Registered
from earwitness.core.run import Decided, Rated, Reliability, Run, Unblinded
from earwitness.store.ledger import now
from earwitness.verdicts.calibration import group_of
from earwitness.verdicts.runs import ruled, shifted
from earwitness.workflows.project import Project
from earwitness.workflows.register import subject_of
from earwitness.workflows.run_results import RunResult, result_of, stored
from earwitness.workflows.standings import rubric_of


def judge_of(name: str, project: Project) -> str | None:
    return next(iter(project.standings.judges_under(name)), None)


def calls_of(record: Run) -> list[str]:
    """Those that were left out too."""
    found = (
        each.turn.placed.call if each.turn and each.turn.placed else each.call
        for each in record.attempts
    )
    return list(filter(None, found))


def evidence_of_registered_runs(project: Project) -> set[str]:
    """Their own calls, and those that their cases were made from."""
    found, runs = set[str](), project.store.runs
    for id_ in {event.told["run"] for _, event in project.store.ledger.all("run")}:
        if (record := runs.get(id_)).listing.registered:
            found.update(calls_of(record))
            found.update(each.source.call for each in record.cases if each and each.source)
    return found


def reliability(record: Run, project: Project) -> Reliability:
    """By the labels on calls like the run's own. For `passed`, those on task_correct."""
    name = Metric.parse(record.listing.plan.metric or PASSED).name
    name = "task_correct" if name == PASSED else name
    is_judged = judge_of(name, project) is not None or any(
        each.scores[name].judges for each in record.scores.values() if name in each.scores
    )
    try:
        rubric = rubric_of(name, project)
    except InputError:
        return Reliability(is_judged=is_judged)
    project.standings.refresh()
    labels = project.store.labels
    groups = {
        group_of(each.kind, each.language) for each in labels.about(calls_of(record)).values()
    }
    labelled = [each for each in project.standings.labelled(name) if each.group in groups]
    raters = {
        rater: f"rater {at}"
        for at, rater in enumerate(sorted({r for e in labelled for r in e.people}), 1)
    }
    rated = (
        Rated(
            people={raters[r]: level for r, level in e.people.items()},
            judge=e.judge,
            is_fair=e.is_fair,
            weight=e.weight,
        )
        for e in labelled
    )
    is_whole = groups <= {
        each.group for each in labelled
    }  # it holds only for those that were labelled
    scripted = sum(each.rater.startswith(SCRIPTED) for each in labels.get("call", name))
    return Reliability(
        rubric=rubric,
        is_judged=is_judged,
        rated=tuple(rated) if is_whole else (),
        scripted=scripted,
    )


def unblind(name: str = "last", *, project: Project | None = None) -> RunResult:
    """Close its scoring, take the labels as they stand, and name the arms. It cannot be undone."""
    project = project or Project()
    record = stored(name, project)
    terms = record.listing.plan.registration
    if not (record.listing.registered and terms):
        raise InputError(f"run {record.id} is of no registered plan, so its arms have their names")
    if not record.decisions:
        raise InputError(
            f"run {record.id} is unfinished, and scoring has not closed; go on with --resume"
        )
    if not record.unblinded:
        registered = Registered.model_validate_json(record.listing.registered[-1]).content[
            "scoring"
        ]
        is_same = all(project.versions.get(n) == v for n, v in registered["versions"].items())
        # Labels set against another version of the scorer say nothing of the one that scored.
        project.store.runs.append(record, [reliability(record, project)] * is_same)
        project.store.runs.append(
            record, [Decided(verdict=ruled(record).verdict), Unblinded(at=now())]
        )
        events = project.store.ledger.of(subject := subject_of(terms))
        project.store.ledger.add(
            subject, "unblinded", run=record.id, **_figures(record, events, project)
        )
    result = result_of(record, project)
    return replace(
        result,
        notes=[*result.notes, *_since(project.store.ledger.of(subject_of(terms)), record.id)],
    )


def _figures(record: Run, events: list[Event], project: Project) -> dict[str, Any]:
    """Each arm's figure, and how it has moved since the first sound run, which is the baseline."""
    found = ruled(record)
    if not (found.is_sound and found.comparison):
        return {"verdict": found.verdict, "arms": {}}
    arms = {name: vars(each) for name, each in found.comparison.arms.items()}
    first = next(
        (each.told["run"] for each in events if each.kind == "unblinded" and each.told["arms"]),
        None,
    )
    baseline = project.store.runs.get(first) if first else None
    for name in arms if baseline and ruled(baseline).is_sound else ():
        assert baseline
        if name in baseline.listing.arms:
            moved = shifted(baseline, record, name)
            difference = vars(moved.difference) if moved.difference else None
            arms[name] = arms[name] | {
                "moved": {
                    "verdict": moved.verdict,
                    "reason": moved.reason,
                    "difference": difference,
                }
            }
    return {
        "verdict": found.verdict,
        "unit": found.comparison.unit,
        "baseline": first,
        "arms": arms,
    }


def _since(events: list[Event], run: str) -> Iterator[str]:
    for told in (
        each.told for each in events if each.kind == "unblinded" and each.told["run"] == run
    ):
        for arm in told["arms"].values():
            yield from (
                [f"Against the baseline run {told['baseline']}: {arm['moved']['reason']}"]
                if "moved" in arm
                else []
            )
