"""The one runner. The work is the listed trials less those that have ended, so it resumes."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

from earwitness.config.suites import load_plan
from earwitness.core.agent import Turn
from earwitness.core.errors import EarwitnessError, InputError
from earwitness.core.plan import Plan
from earwitness.core.run import Attempt, Changed, Entry, Run
from earwitness.core.units import plural
from earwitness.stats.sequential import Looks
from earwitness.verdicts.blinding import code_name
from earwitness.verdicts.runs import stops_at
from earwitness.workflows.forecast import Forecast, forecast
from earwitness.workflows.held_out import note_use
from earwitness.workflows.planning import Prepared, prepare
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.run_results import RunResult, decided, stored
from earwitness.workflows.trials import Grader

PlanOrPath = Plan | str | os.PathLike[str]


def _prepared(plan: PlanOrPath, project: Project, *, aa: bool, is_dry: bool = False) -> Prepared:
    folder = project.folder if isinstance(plan, Plan) else Path(plan).parent
    prepared = prepare(
        plan if isinstance(plan, Plan) else load_plan(Path(plan)), folder, project, is_aa=aa
    )
    if prepared.listing.plan.registration or prepared.by_hand:
        from earwitness.workflows.bake_off import hold_to_terms

        hold_to_terms(prepared, folder, project, is_dry=is_dry)
    return prepared


def dry_run(plan: PlanOrPath, *, aa: bool = False, project: Project | None = None) -> Forecast:
    """What a plan would take and could show. No agent or judge is asked."""
    return forecast(_prepared(plan, project or Project(), aa=aa, is_dry=True))


def run(
    plan: PlanOrPath,
    *,
    aa: bool = False,
    resume: bool = False,
    project: Project | None = None,
    progress: Progress = silently,
) -> RunResult:
    """Run a plan. `resume` goes on with its latest unfinished run, and `aa` measures its noise."""
    project = project or Project()
    prepared, runs = _prepared(plan, project, aa=aa), project.store.runs
    listing, scoring = prepared.listing, prepared.grader.scoring
    unfinished = [
        each.id
        for each in runs.headings()
        if each.plan_hash == listing.plan_hash and not each.verdict
    ]
    if resume and not unfinished:
        raise InputError(
            "no unfinished run has just these cases, arms and settings; leave out --resume"
        )
    if resume:
        record = runs.get(unfinished[0])
        if record.listing.codes != listing.codes:
            raise InputError(
                f"another run was unblinded since {record.id} began; leave out --resume"
            )
        if None in record.cases or not record.is_intact:
            raise InputError(f"run {record.id} has lost part of its log; leave out --resume")
    with prepared.simulator.started(progress) if prepared.simulator else nullcontext():
        if not resume:
            summary = f"{', '.join(listing.plan.arms)} on {plural(len(prepared.cases), 'case')}"
            record = runs.begin(listing, prepared.cases, summary)
            _note_run(record, prepared, project)
            prepared.notes += [
                f"Run {each} of this plan was left unfinished, and is kept."
                for each in unfinished[:1]
            ]
        if record.scoring != scoring:
            runs.append(record, [scoring])
            _score_again(record, prepared.grader, project, progress)
        _note_copies(prepared, project)
        for size in _looks(record):
            _attempt(record, prepared, size, project, progress)
            if size < len(record.cases) and stops_at(record):
                break
    prepared.notes += prepared.simulator.notes() if prepared.simulator else ()
    runs.append(record, _changes(prepared))
    if len(record.ended()) < len(listing.trials):  # another process may have done some
        record = runs.get(record.id)
    return _decided(record, project, prepared.notes)


def _decided(record: Run, project: Project, notes: list[str]) -> RunResult:
    if project.judges:
        project.judges.hide = ()
    if record.listing.registered:
        from earwitness.workflows.closing import reliability

        project.store.runs.append(record, [reliability(record, project)])
    return decided(record, project, notes)


def _note_run(record: Run, prepared: Prepared, project: Project) -> None:
    told = {"run": record.id, "plan_hash": record.listing.plan_hash}
    sources = [each.source.call for each in prepared.cases if each.source]
    note_use(project, "run", calls=sources, files=prepared.paths, **told)
    if terms := record.listing.plan.registration:
        from earwitness.workflows.register import subject_of

        unchosen = {"unchosen": prepared.by_hand.unchosen} if prepared.by_hand else {}
        project.store.ledger.add(subject_of(terms), "run", **told, **unchosen)


def _looks(record: Run) -> list[int]:
    if not (count := record.listing.plan.looks):
        return [len(record.cases)]
    return Looks(count, len(record.cases)).sizes


def _note_copies(prepared: Prepared, project: Project) -> None:
    unredacted = [
        each.source.call for each in prepared.cases if each.source and not each.source.redacted
    ]
    for arm in prepared.arms.values() if unredacted else ():
        own, ears = arm.settings, arm.settings.recogniser
        heard_at = ears and (ears.base_url or (ears.service == "deepgram" and "Deepgram"))
        for address in filter(None, [own.base_url, own.url, own.retell and "Retell", heard_at]):
            project.store.copies.add(unredacted, f"the agent at {address}")


def _attempt(
    record: Run, prepared: Prepared, cases: int, project: Project, progress: Progress
) -> None:
    listing, ended = record.listing, record.ended()

    def one(at: int) -> list[Entry]:
        trial = listing.trials[at]
        case, condition = prepared.cases[trial.case], listing.plan.conditions.get(trial.condition)
        arm, path, calls = (
            prepared.arms[trial.arm],
            prepared.paths[trial.case],
            prepared.grader.calls,
        )

        def take_turn() -> Turn:
            if prepared.by_hand and calls:
                return calls.told(prepared.by_hand.turn(trial, case), record.id)
            if not (prepared.simulator and calls):
                return arm.turn(case, path, condition)
            name = code_name(trial.arm) if record.is_blind else listing.codes[trial.arm]
            return calls.told(
                prepared.simulator.turn(at, trial, case, path, record.id, name), record.id
            )

        attempts = list(arm.attempts(at, take_turn))
        return (
            [*attempts, prepared.grader.scored(case, attempts[-1])]
            if attempts[-1].turn
            else [*attempts]
        )

    due = (at for at, each in enumerate(listing.trials) if each.case < cases and at not in ended)
    _logged(
        record,
        one,
        due,
        prepared.listing.plan.concurrency,
        project,
        lambda done: progress("Running", len(ended) + done, len(listing.trials)),
    )


def _logged(
    record: Run,
    work: Callable[[int], Sequence[Entry]],
    trials: Iterable[int],
    at_once: int,
    project: Project,
    tell: Callable[[int], None],
) -> None:
    """In order, so many at a time. What each gives is in the log as soon as it ends."""
    left, done, pool = iter(trials), 0, ThreadPoolExecutor(at_once)
    running: set[Future[Sequence[Entry]]] = set()
    try:
        while running := running | {
            pool.submit(work, at) for at in islice(left, 4 * at_once - len(running))
        }:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            project.store.runs.append(
                record, [entry for each in finished for entry in each.result()]
            )
            tell(done := done + len(finished))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _changes(prepared: Prepared) -> list[Changed]:
    found = []
    for code, arm in prepared.arms.items():
        try:
            now = Changed(arm=code, pinned=arm.pinned())
        except EarwitnessError as error:
            now = Changed(
                arm=code, pinned={"availability": str(error)} | prepared.listing.pinned[code]
            )
        found += [now] * (now.model_dump(mode="json")["pinned"] != prepared.listing.pinned[code])
    return found


def _score_again(record: Run, grader: Grader, project: Project, progress: Progress) -> None:
    answered: dict[int, Attempt] = {at: each for at, each in record.ended().items() if each.turn}

    def one(at: int) -> list[Entry]:
        case = record.cases[record.listing.trials[at].case]
        return [grader.scored(case, answered[at])] if case else []

    _logged(
        record,
        one,
        answered,
        record.listing.plan.concurrency,
        project,
        lambda done: progress("Scoring", done, len(answered)),
    )


def rescore(
    name: str, *, project: Project | None = None, progress: Progress = silently
) -> RunResult:
    """Score a stored run's turns with today's judges and scorers. No agent is asked again."""
    project = project or Project()
    record = stored(name, project)
    if not record.decisions:
        raise InputError(f"run {record.id} is unfinished; run its plan again with --resume")
    if record.listing.registered:
        raise InputError(
            f"run {record.id} is of a registered plan, whose scorers are fixed; amend it, and "
            "run it again"
        )
    grader = Grader(project, filter(None, record.cases), record.listing.plan.metrics)
    project.store.runs.append(record, [grader.scoring])
    _score_again(record, grader, project, progress)
    return decided(record, project, [])
