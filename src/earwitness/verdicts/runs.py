"""A run's verdict: a pure function of its plan, its trials and their scores."""

from dataclasses import dataclass, field, replace

import numpy as np

from earwitness.core.metric import Metric
from earwitness.core.plan import PASSED, Plan
from earwitness.core.run import Run
from earwitness.core.score import Score
from earwitness.core.units import Direction, Unit
from earwitness.stats.sequential import Looks
from earwitness.tables.table import Coder, Column
from earwitness.verdicts.integrity import cases_done, problems
from earwitness.verdicts.outcomes import Measure, Outcomes
from earwitness.verdicts.question import Question
from earwitness.verdicts.results import Comparison, Verdict
from earwitness.verdicts.suites import CaseResult, case_results, suite_verdict


@dataclass(frozen=True)
class Ruled:
    verdict: Verdict
    reason: str
    cases: list[CaseResult] = field(default_factory=list)
    comparison: Comparison | None = None
    is_sound: bool = True


def question_of(plan: Plan, cases: int) -> Question:
    metric = Metric.parse(plan.metric or PASSED)
    gates, counters = (list(map(Metric.parse, each)) for each in (plan.gates, plan.counters))
    # However well an arm does on another metric, it cannot win by getting the cases wrong.
    if (
        metric.threshold is None
        and len(plan.arms) > 1
        and PASSED not in {each.name for each in (metric, *gates, *counters)}
    ):
        counters.insert(0, Metric(PASSED))
    return Question(
        replace(metric, margin=plan.margin) if plan.margin else metric,
        plan.baseline,
        plan.candidates,
        gates,
        counters,
        plan.tried,
        Looks(plan.looks, cases) if plan.looks else None,
        least_gain=plan.threshold,
    )


def _column(name: str, texts: list[str]) -> Column:
    codes = (coder := Coder()).encode(texts)
    return Column(name, codes, list(map(str, coder.values)))


def _measure(scores: list[Score | None], unit: Unit, better: Direction | None) -> Measure:
    """Where scores have observations, such as reply gaps, a percentile is taken over those."""
    observed = any(each.observations for each in scores if each)
    rows = []
    for at, score in enumerate(scores):
        own: list[float] = []
        if score and not isinstance(score.value, str | None):
            own = [each.value for each in score.observations] if observed else [score.value]
        applies = bool(own) or score is None or score.status != "not_applicable"
        rows += [(at, float(value), applies) for value in own or [np.nan]]
    trials, values, applicable = zip(*rows, strict=True) if rows else ((), (), ())
    given = np.array(trials, int), np.array(values, float), np.array(applicable, bool)
    return Measure(*given, unit, better, "p50" if observed else "mean")


def outcomes_of(run: Run, cases: int) -> Outcomes:
    """Of the first so many cases. A trial with no score is missing, and is never a number."""
    listing = run.listing
    assert run.scoring
    trials = [each for each in listing.trials if each.case < cases]

    measures = {}
    for name, (unit, better) in run.scoring.metrics.items():
        scores = [
            scored.scores.get(name) if (scored := run.scores.get(at)) else None
            for at in range(len(trials))
        ]
        measures[name] = _measure(scores, unit, better)
    return Outcomes(
        _column("case", [case.id if (case := run.cases[each.case]) else "" for each in trials]),
        _column("arm", [listing.codes[each.arm] for each in trials]),
        measures,
        _column("condition", [each.condition for each in trials])
        if listing.plan.conditions
        else None,
        _column("repeat", [str(each.repeat) for each in trials])
        if listing.plan.repeats > 1
        else None,
    )


def compared(run: Run, cases: int) -> Comparison:
    from earwitness.verdicts.compare import compare

    return compare(outcomes_of(run, cases), question_of(run.listing.plan, len(run.cases)))


def shifted(before: Run, after: Run, arm: str) -> Comparison:
    """One arm's primary metric in a later run, against its own in an earlier one."""
    from earwitness.verdicts.compare import compare

    metric = replace(Metric.parse(after.listing.plan.metric or PASSED), threshold=None, margin=None)
    rows = [
        (
            case.id if (case := run.cases[trial.case]) else "",
            f"{arm} {when}",
            trial,
            scored.scores.get(metric.name) if scored else None,
        )
        for when, run in (("then", before), ("now", after))
        for at in sorted(run.ended())
        for trial, scored in [(run.listing.trials[at], run.scores.get(at))]
        if run.listing.codes[trial.arm] == arm
    ]
    assert after.scoring
    outcomes = Outcomes(
        _column("case", [each[0] for each in rows]),
        _column("arm", [each[1] for each in rows]),
        {metric.name: _measure([each[3] for each in rows], *after.scoring.metrics[metric.name])},
        _column("condition", [each[2].condition for each in rows]),
        _column("repeat", [str(each[2].repeat) for each in rows]),
    )
    return compare(outcomes, Question(metric, f"{arm} then", [f"{arm} now"]))


def stops_at(run: Run) -> int | None:
    """The first planned look that decides the run, as a number of cases."""
    plan, done = run.listing.plan, cases_done(run)
    for size in (
        Looks(plan.looks, len(run.cases)).sizes[:-1] if plan.looks and None not in run.cases else ()
    ):
        if size <= done and compared(run, size).verdict in {"pass", "fail"}:
            return size
    return None


def ruled(run: Run) -> Ruled:
    plan, results = run.listing.plan, case_results(run)
    due = stops_at(run) or len(run.cases)
    if found := list(problems(run, due)):
        return Ruled(
            "invalid", f"This run cannot be decided: {'; '.join(found)}.", results, is_sound=False
        )
    if plan.metric is None:
        return Ruled(*suite_verdict(results, plan.candidates), results)
    comparison = compared(run, due)
    if run.listing.registered:
        from earwitness.verdicts.award import no_award

        if why := no_award(run.reliability):
            return Ruled(
                "invalid", why, results, replace(comparison, verdict="invalid", reason=why)
            )
    excluded = [each.problem for each in run.ended().values() if each.problem]
    cause = (
        f" The first trial left out: {excluded[0]}."
        if comparison.verdict == "invalid" and excluded
        else ""
    )
    return Ruled(comparison.verdict, comparison.reason + cause, results, comparison)
