"""Whether a run's log can bear a verdict."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from earwitness.core.run import Run
from earwitness.core.units import plural


def cases_done(run: Run) -> int:
    """How many cases, from the first on, have all their trials ended."""
    ended, trials = run.ended(), run.listing.trials
    return next((each.case for at, each in enumerate(trials) if at not in ended), len(run.cases))


def problems(run: Run, cases_due: int) -> Iterator[str]:
    """`cases_due` is fewer than all if the run stopped at a planned look."""
    listing, ended = run.listing, run.ended()
    if erased := run.cases.count(None):
        yield f"{plural(erased, 'case')} of it went in an erasure"
        return
    if not run.is_intact:
        yield "its log has been altered, or a case was erased from it"
    endings = Counter(each.trial for each in run.attempts if each.outcome != "refused")
    if any(count > 1 or not 0 <= at < len(listing.trials) for at, count in endings.items()):
        yield "a trial ended twice, or was never listed"
        return
    due = [at for at, each in enumerate(listing.trials) if each.case < cases_due]
    if (done := sum(at in ended for at in due)) < len(due):
        covered = f"{cases_done(run):,} of {plural(cases_due, 'case')}"
        yield f"only {done:,} of its {plural(len(due), 'trial')} are done, which covers {covered}"
    answered = [at for at, each in ended.items() if each.turn]
    pipeline = run.scoring and run.scoring.pipeline
    if any(at not in run.scores or run.scores[at].pipeline != pipeline for at in answered):
        yield "its trials were not all scored in one way; `runs score` scores them again"
    yield from version_changes(run)


def version_changes(run: Run) -> Iterator[str]:
    listing, ended = run.listing, run.ended()
    for change in run.changes:
        was = listing.pinned[change.arm]
        keys = sorted(key for key in was | change.pinned if was.get(key) != change.pinned.get(key))
        yield f"the {', '.join(keys)} of {listing.codes[change.arm]} changed while it ran"
    models = defaultdict(set)
    for at, each in ended.items():
        if each.turn and each.turn.model:
            models[listing.trials[at].arm].add(each.turn.model)
    for code, named in models.items():
        pinned = listing.pinned[code]
        if "imported" in pinned and named != {pinned.get("version", min(named))}:
            versions = ", ".join(sorted(named | {pinned.get("version", min(named))}))
            yield f"the version of {listing.codes[code]} did not stay as it was pinned: {versions}"
        elif len(named) > 1:
            yield f"{listing.codes[code]} had several models: {', '.join(sorted(named))}"
