"""From outcomes and a question to a verdict: gates, then the primary metric, then counters."""

from dataclasses import replace
from math import isfinite

import numpy as np

from earwitness.core.units import change
from earwitness.stats.estimate import TAIL, Bools, Estimate
from earwitness.stats.means import pass_k, z_of
from earwitness.stats.multiplicity import expected_best
from earwitness.verdicts import ruling
from earwitness.verdicts.checks import Risk, checks
from earwitness.verdicts.contest import Contest, arm_result
from earwitness.verdicts.matching import match
from earwitness.verdicts.outcomes import Arm, Outcomes, distinct
from earwitness.verdicts.question import Question, settled
from earwitness.verdicts.results import ArmResult, BestOf, Check, Comparison, Look, Slice
from earwitness.verdicts.words import sentence

_MOST_K = 10


def compare(outcomes: Outcomes, question: Question) -> Comparison:
    question = settled(outcomes, question)
    metric, measure = question.metric, outcomes.measures[question.metric.name]
    look, calls = _look(outcomes, question)
    split = {each.name: outcomes.split(each.name, calls) for _, each in question.metrics}
    primary = {name: split[metric.name][name] for name in question.arms}
    arms = {name: arm_result(arm, arm, metric, measure) for name, arm in primary.items()}
    if question.ranks:  # worst first, so that each pair reads as the better against the worse
        sign = -1 if metric.better == "lower" else 1
        order = sorted(arms, key=lambda name: sign * (arms[name].estimate or 0))
        question = replace(question, candidates=order)
    found: list[Check] = []
    for role, each in question.metrics:
        pairs = question.contests(role, each)
        matches = [match(*(split[each.name][name] for name in names)) for names in pairs]
        risk = Risk(question.tried if role == "primary" else 1, question.looks, look.number)
        found += checks(outcomes, role, each, matches, risk)
    found = [replace(check, reason=sentence(check, outcomes.noun)) for check in found]
    found = [_held_to(check, question.least_gain) for check in found]
    if question.ranks:
        ruled = ruling.ranked(found, arms, metric, measure.shown_in)
    else:
        ruled = ruling.of_candidates(found)
    if ruled.deciding and len(arms) <= 2:
        arms |= ruled.deciding.arms
    return Comparison(
        ruled.verdict,
        ruled.reason + (ruling.at_look(ruled.verdict, look, outcomes.noun) if look.of else ""),
        metric,
        measure.shown_in,
        arms,
        outcomes.noun,
        ruled.deciding,
        found,
        ruled.leaderboard,
        _slices(outcomes, question, calls),
        _pass_k(outcomes, primary) if measure.is_rate else {},
        _best_of(question, arms, ruled.deciding),
        look if look.of else None,
    )


def _held_to(check: Check, least_gain: float | None) -> Check:
    """A gain that is shown, but too small, fails only if the interval rules out a larger one."""
    gain = check.difference
    if not (least_gain and gain and (check.role, check.verdict) == ("primary", "pass")):
        return check
    if abs(gain.estimate) >= least_gain:
        return check
    best = gain.low if check.metric.better == "lower" else gain.high
    least = change(least_gain, check.unit, signed=False)
    return replace(
        check,
        verdict="fail" if best is not None and abs(best) < least_gain else "inconclusive",
        reason=f"The gain is under the threshold of {least}. {check.reason}",
    )


def _look(outcomes: Outcomes, question: Question) -> tuple[Look, Bools | None]:
    """The latest planned look that every arm has reached, and the calls that belong to it."""
    if question.looks is None:
        return Look(0, 0, 0, None), None
    cases, sizes = outcomes.cases.codes, question.looks.sizes
    rows = [outcomes.arms.codes == outcomes.arms.texts.index(name) for name in question.arms]
    run = [np.unique(cases[each]) for each in rows]
    have, shared = min(map(len, run)), np.unique(np.concatenate(run))
    if len(shared) < sum(map(len, run)):  # paired: a case that one arm skipped still has its turn
        have = min(int(np.searchsorted(shared, each[-1], "right")) for each in run)
        run = [shared] * len(run)
    number = int(np.searchsorted(sizes, have, "right"))
    next_at = sizes[number] if number < len(sizes) else None
    if number == 0:
        return Look(0, len(sizes), have, next_at), None
    size = sizes[number - 1]
    kept = [each & (cases <= order[size - 1]) for each, order in zip(rows, run, strict=True)]
    return Look(number, len(sizes), size, next_at), np.any(kept, axis=0)


def _slices(outcomes: Outcomes, question: Question, calls: Bools | None) -> list[Slice]:
    metric, measure = question.metric, outcomes.measures[question.metric.name]
    compared = question.baseline is not None or len(question.candidates) == 2
    groups = question.contests("primary", metric) if compared else [(n,) for n in question.arms]
    found = []
    for by, values in outcomes.slices.items():
        for value, members in values.items():
            chosen = np.zeros(len(outcomes.cells), bool)
            chosen[members] = True
            arms = outcomes.split(metric.name, chosen if calls is None else chosen & calls)
            for names in groups:
                contest = Contest(match(*(arms[name] for name in names)), metric, measure)
                difference, caveat = None, contest.match.too_much_missing()
                if len(names) == 2 and not caveat:
                    difference = contest.difference(contest.contrast.ends(TAIL))
                if any(arms[name].calls for name in names):
                    baseline = names[0] if len(names) == 2 else None
                    results = contest.arm_results()
                    found.append(Slice(by, value, names[-1], baseline, results, difference, caveat))
    return found


def _pass_k(outcomes: Outcomes, arms: dict[str, Arm]) -> dict[str, dict[int, Estimate]]:
    if outcomes.repeats is None:
        return {}
    tries = outcomes.cells * len(outcomes.repeats.texts) + outcomes.repeats.codes
    if len(np.unique(tries * len(outcomes.arms.texts) + outcomes.arms.codes)) < len(tries):
        return {}  # its rows are turns, and not tries
    found = {}
    for name, arm in arms.items():
        cases = distinct(arm.cells[arm.known]) // arm.conditions
        sample = replace(arm, conditions=1).sample if arm.known.any() else None
        if sample and (most := min(_MOST_K, int(np.median(sample.sizes)))) > 1:
            found[name] = {k: pass_k(sample, cases, k) for k in range(1, most + 1)}
    return found


def _best_of(question: Question, arms: dict[str, ArmResult], best: Check | None) -> BestOf | None:
    if (tried := max(question.tried, len(question.candidates))) < 2 or best is None:
        return None
    arm, errors = arms[best.candidate], expected_best(tried)
    width = float("inf") if arm.low is None or arm.high is None else arm.high - arm.low
    return BestOf(tried, errors, errors * width / (2 * z_of(TAIL)) if isfinite(width) else None)
