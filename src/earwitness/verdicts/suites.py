"""A run as a test suite: how each case went for each arm, and whether all is well."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from earwitness.core.agent import Turn
from earwitness.core.case import Case
from earwitness.core.plan import PASSED
from earwitness.core.run import Run
from earwitness.core.score import Score
from earwitness.core.units import plural
from earwitness.verdicts.results import Verdict
from earwitness.verdicts.words import listed

Status = Literal["pass", "fail", "error"]
CHANGES = (
    "newly broken",
    "flaky",
    "still failing",
    "failing",
    "error",
    "fixed",
    "passing",
    "still passing",
)
"""Worst first. `failing` and `passing` are for a case that nothing is known of before."""

_CHANGE: dict[tuple[str | None, str], str] = {
    ("pass", "pass"): "still passing",
    ("pass", "fail"): "newly broken",
    ("fail", "pass"): "fixed",
    ("fail", "fail"): "still failing",
    (None, "pass"): "passing",
    (None, "fail"): "failing",
}


@dataclass(frozen=True)
class CaseResult:
    case: Case
    arm: str
    status: Status
    """`pass` on every try; `fail` on any; otherwise `error`."""
    change: str
    passes: int
    tries: int
    reason: str
    judged: bool
    turn: Turn | None
    """Of the try that the reason is about."""
    before: Turn | None
    """The baseline's, or else the original."""

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def is_known(self) -> bool:
        return self.status == "fail" and self.case.known_failure is not None


def case_results(run: Run) -> list[CaseResult]:
    """For each arm, worst first. Cases that were never reached are left out."""
    listing = run.listing
    tries: dict[tuple[int, str], list[tuple[Score, Turn | None]]] = defaultdict(list)
    for at, attempt in sorted(run.ended().items()):
        trial = listing.trials[at]
        scored = run.scores.get(at)
        score = (
            scored.scores[PASSED] if scored else Score.error(attempt.problem or "it was not scored")
        )
        if trial.condition:
            score = score.model_copy(update={"reason": f"{trial.condition}: {score.reason}"})
        tries[trial.case, listing.codes[trial.arm]].append((score, attempt.turn))
    due = listing.plan.repeats * max(1, len(listing.plan.conditions))
    found = {
        key: _result(case, key[1], each, due)
        for key, each in tries.items()
        if (case := run.cases[key[0]])
    }
    results = []
    for (at, arm), result in found.items():
        other = found.get((at, listing.plan.baseline or ""))
        was: str | None = result.case.was
        if other and arm != other.arm and other.status != "error":
            was, result = other.status, replace(result, before=other.turn)
        results.append(replace(result, change=result.change or _CHANGE[was, result.status]))
    arms = list(listing.plan.arms)
    return sorted(
        results, key=lambda each: (arms.index(each.arm), CHANGES.index(each.change), each.id)
    )


def _result(case: Case, arm: str, tries: list[tuple[Score, Turn | None]], due: int) -> CaseResult:
    values = [score.value for score, _ in tries]
    if len(tries) < due and False not in values:
        tries, values = (
            [*tries, (Score.error("not all its tries were made"), None)],
            [*values, None],
        )
    worst = next(each for each in (False, None, True) if each in values)
    status: Status = "error" if worst is None else "pass" if worst else "fail"
    change = "error" if worst is None else "flaky" if worst is False and True in values else ""
    score, turn = tries[values.index(worst)]
    original = Turn(
        steps=case.original, heard=case.history[-1].caller if case.clip and case.history else None
    )
    return CaseResult(
        case,
        arm,
        status,
        change,
        values.count(True),
        due,
        score.reason,
        bool(score.judges),
        turn,
        None if case.scenario else original,
    )


def suite_verdict(results: list[CaseResult], candidates: list[str]) -> tuple[Verdict, str]:
    """A failure that is not marked as known fails it. Otherwise an error makes it invalid."""
    verdicts: list[Verdict] = []
    reasons = []
    for arm in candidates:
        own = [each for each in results if each.arm == arm]
        failed = sum(each.status == "fail" and not each.is_known for each in own)
        errors = [each for each in own if each.status == "error"]
        verdicts.append("fail" if failed else "invalid" if errors or not own else "pass")
        counts = [
            f"{count:,} {change}"
            for change in CHANGES
            if (count := sum(each.change == change for each in own))
        ]
        known = sum(each.is_known for each in own)
        reason = (
            f"{arm} passes {sum(each.status == 'pass' for each in own):,} of "
            f"{plural(len(own), 'case')}: {listed(counts, 8)}."
        )
        reason += f" {plural(known, 'failure is', 'failures are')} known." * bool(known)
        reasons.append(
            reason
            + (f" First error: {errors[0].reason}." if verdicts[-1] == "invalid" and errors else "")
        )
    order: list[Verdict] = ["fail", "invalid", "pass"]
    return min(verdicts, key=order.index), " ".join(reasons)
