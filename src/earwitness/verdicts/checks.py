"""Decide one metric for several candidates at once, sharing the risk by Holm's method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from earwitness.core.metric import Metric
from earwitness.stats import means
from earwitness.stats.estimate import TAIL, Ends
from earwitness.stats.multiplicity import holm
from earwitness.stats.sequential import Looks
from earwitness.verdicts.contest import Contest
from earwitness.verdicts.matching import Match
from earwitness.verdicts.outcomes import Outcomes
from earwitness.verdicts.results import Check, Role, Verdict


@dataclass(frozen=True)
class Risk:
    """What else shares the 5% chance of a false verdict."""

    tried: int = 1
    looks: Looks | None = None
    look: int = 0

    def tail(self, undecided: int) -> float:
        overall = TAIL / undecided
        return self.looks.tail(self.look, overall) if self.looks and self.look else overall


class Decision(NamedTuple):
    verdict: Verdict
    ends: Ends | None
    tail: float = TAIL
    caveat: str | None = None


def step_down(contests: Sequence[Contest], risk: Risk) -> list[Decision]:
    """Holm's method on intervals: each that is decided leaves more of the risk for the others."""
    decisions = [Decision("invalid", None, caveat=c.match.too_much_missing()) for c in contests]
    undecided = [at for at, each in enumerate(decisions) if each.caveat is None]
    left = max(risk.tried, len(contests))
    while undecided:
        for at in undecided:
            ends, caveat = contests[at].decide(tail := risk.tail(left), TAIL / left)
            if risk.looks and not risk.look:
                ends, caveat = means.OPEN, None
            decisions[at] = Decision(contests[at].verdict(ends), ends, tail, caveat)
        still = [at for at in undecided if decisions[at].verdict == "inconclusive"]
        left -= len(undecided) - len(still)
        undecided = still if len(still) < len(undecided) else []
    return decisions


def checks(
    outcomes: Outcomes, role: Role, metric: Metric, matches: Sequence[Match], risk: Risk
) -> list[Check]:
    measure = outcomes.measures[metric.name]
    contests = [Contest(each, metric, measure) for each in matches]
    decisions = step_down(contests, risk)
    p_values = [
        contest.contrast.p_value() if decision.ends else 1.0
        for contest, decision in zip(contests, decisions, strict=True)
    ]
    found = []
    for contest, (verdict, ends, tail, caveat), p_value, p_adjusted in zip(
        contests, decisions, p_values, holm(p_values, risk.tried), strict=True
    ):
        arms = contest.match.arms
        check = Check(
            role,
            metric,
            measure.shown_in,
            candidate=arms[-1].name,
            baseline=arms[0].name if len(arms) > 1 else None,
            verdict=verdict,
            arms=contest.arm_results(),
            paired=contest.match.paired,
            missing={
                name: list(map(outcomes.cell_name, cells.tolist()))
                for name, cells in contest.match.gaps.items()
                if len(cells)
            },
            caveat=caveat,
        )
        if ends:
            is_open = verdict == "inconclusive" and not caveat and not risk.looks
            check = replace(
                check,
                difference=contest.difference(ends),
                level=1 - 2 * tail,
                p_value=p_value,
                p_adjusted=p_adjusted,
                method=contest.contrast.method,
                need=contest.need(tail) if is_open else None,
            )
        found.append(check)
    return found
