"""A run's result, as every face shows it."""

import json
from dataclasses import dataclass, field

from earwitness.core.agent import Turn
from earwitness.core.case import Step
from earwitness.core.run import Spread
from earwitness.core.score import UNMEASURED
from earwitness.verdicts.callers import Callers
from earwitness.verdicts.results import Comparison, Verdict
from earwitness.verdicts.suites import CaseResult


@dataclass(frozen=True)
class ArmTally:
    code: str
    pinned: dict[str, object]
    answered: int
    excluded: dict[str, int]
    """Trials that were left out, by their reason."""
    refusals: int
    """Attempts in which the agent never got its turn."""
    tokens: int


@dataclass(frozen=True)
class RunResult:
    id: str
    verdict: Verdict
    reason: str
    plan_hash: str
    cases: list[CaseResult]
    """The candidates', worst first."""
    arms: dict[str, ArmTally]
    baseline: str | None
    trials: int
    comparison: Comparison | None = None
    """If the plan has a metric."""
    noise: dict[str, Spread] = field(default_factory=dict)
    """From an A/A test."""
    notes: list[str] = field(default_factory=list)
    is_sound: bool = True
    """Whether its log passed the checks of integrity."""
    callers: Callers | None = None
    """If it ran scenarios."""
    baseline_cases: list[CaseResult] = field(default_factory=list)

    @property
    def side_by_side(self) -> dict[str, dict[str, CaseResult]]:
        """By case, and then by arm. Those on which the arms differ come first."""
        found: dict[str, dict[str, CaseResult]] = {}
        for each in self.cases + self.baseline_cases:
            found.setdefault(each.id, {})[each.arm] = each
        return dict(
            sorted(found.items(), key=lambda row: len({a.status for a in row[1].values()}) < 2)
        )


def callers_table(callers: Callers) -> list[list[str]]:
    """With its header first."""
    arms = list(next(iter(callers.counts.values())))
    rows = [[f"{callers.mood.capitalize()} callers", *arms]]
    for label, counts in callers.counts.items():
        cells = [
            f"{len(each.calls)} of {each.of}"
            + f" ({each.not_applicable} n/a)" * bool(each.not_applicable)
            for each in counts.values()
        ]
        rows.append([label, *cells])
    return rows


def step_text(step: Step) -> str:
    if step.tool:
        return f"{step.tool}({json.dumps(step.arguments or {}, ensure_ascii=False)})"
    return step.agent or step.caller or step.system or ""


def turn_lines(turn: Turn | None) -> list[str]:
    if turn is None:
        return ["(no turn)"]
    heard = [] if turn.heard is None else [f"(heard) {turn.heard}"]
    ending = ["(hangs up)"] * turn.hung_up + [f"({turn.failure})"] * bool(turn.failure)
    said = [
        f"{'Caller: ' if each.caller else 'Agent: ' if each.agent else ''}{step_text(each)}"
        if turn.placed
        else step_text(each)
        for each in turn.steps
    ]
    return [*heard, *said, *ending] or ["(nothing)"]


def why(result: CaseResult) -> str:
    tries = f"{result.passes} of {result.tries} tries pass; " * (
        result.tries > 1 and result.status != "pass"
    )
    known = f" (known: {result.case.known_failure})" * result.is_known
    known += f" (call {result.turn.placed.call})" if result.turn and result.turn.placed else ""
    return f"{tries}{result.reason}{f' (a judge; {UNMEASURED})' * result.judged}{known}"
