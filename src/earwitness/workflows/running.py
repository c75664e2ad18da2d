"""The one runner. The work is the listed trials less those that have ended, so it resumes."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from functools import partial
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
from earwitness.workflows.drift import known_answers, missed
from earwitness.workflows.forecast import Forecast, forecast
from earwitness.workflows.held_out import note_use
from earwitness.workflows.planning import Prepared, prepare
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.run_results import RunResult, decided, stored
from earwitness.workflows.trials import Grader

PlanOrPath = Plan | str | os.PathLike[str]
type Spread = Callable[[Path, Run, list[int], Project, Callable[[int], None]], None]
"""Has these trials of a plan's run done elsewhere, and tells how many of the run's have ended."""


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
    spread: Spread | None = None,
) -> RunResult:
    """Run a plan. `resume` goes on with its latest unfinished run, and `aa` measures its noise."""
    project = project or Project()
    prepared, runs = _prepared(plan, project, aa=aa), project.store.runs
    listing, scoring = prepared.listing, prepared.grader.scoring
    unfinished = _unfinished(prepared, project)
    if listing.registered or prepared.by_hand:
        spread = None  # its terms are checked, and its names hidden, in this process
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
    if misses := missed(project, known_answers(project)):
        raise InputError(
            f"no run can be trusted while a known answer is missed: {misses[0].call} should have "
            f"{misses[0].expected}; `earwitness score` lists them"
        )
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
            ended, count = record.ended(), len(listing.trials)
            due = [at for at, t in enumerate(listing.trials) if t.case < size and at not in ended]
            if spread and not isinstance(plan, Plan):
                spread(Path(plan), record, due, project, partial(_told, progress, 0, count))
                record = runs.get(record.id)
            else:
                _attempt(
                    record, prepared, due, project, partial(_told, progress, len(ended), count)
                )
            if size < len(record.cases) and stops_at(record):
                break
    prepared.notes += prepared.simulator.notes() if prepared.simulator else ()
    runs.append(record, _changes(prepared))
    if len(record.ended()) < len(listing.trials):  # another process may have done some
        record = runs.get(record.id)
    return _decided(record, project, prepared.notes)


def _told(progress: Progress, before: int, count: int, done: int) -> None:
    progress("Running", before + done, count)


def _unfinished(prepared: Prepared, project: Project) -> list[str]:
    own = (e for e in project.store.runs.headings() if e.plan_hash == prepared.listing.plan_hash)
    return [each.id for each in own if not each.verdict]


def has_unfinished(plan: Path, project: Project) -> bool:
    return bool(_unfinished(_prepared(plan, project, aa=False), project))


def attempt_some(plan: Path, run_id: str, trials: Sequence[int], project: Project) -> None:
    """A worker's share of a run that another process has begun."""
    record = project.store.runs.get(run_id)
    prepared, ended = _prepared(plan, project, aa=record.listing.is_aa), record.ended()
    if (prepared.listing.plan_hash, prepared.grader.scoring) != (
        record.listing.plan_hash,
        record.scoring,
    ):
        raise InputError(
            f"{plan}: this worker's plan, cases, agents or scorers differ from those of run "
            f"{run_id}"
        )
    with prepared.simulator.started(silently) if prepared.simulator else nullcontext():
        _attempt(
            record, prepared, [at for at in trials if at not in ended], project, lambda _: None
        )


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
    record: Run, prepared: Prepared, due: list[int], project: Project, tell: Callable[[int], None]
) -> None:
    listing = record.listing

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

    _logged(record, one, due, listing.plan.concurrency, project, tell)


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
