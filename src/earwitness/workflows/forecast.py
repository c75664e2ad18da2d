"""What a plan would cost, and the smallest change that it could show."""

from dataclasses import dataclass
from math import sqrt

from earwitness.core.metric import Metric
from earwitness.core.plan import PASSED
from earwitness.core.units import Unit
from earwitness.workflows.planning import Prepared, differences
from earwitness.workflows.trials import moment_of

_CHARACTERS_A_TOKEN, _REPLY_TOKENS, _JUDGE_PROMPT_TOKENS = 4, 100, 150
_ASSUMED_DISCORDANT = 0.2
_Z_SUM = 2.8  # for 5% on two sides, at 80% power


@dataclass(frozen=True)
class Forecast:
    plan_hash: str
    cases: int
    arms: dict[str, str]
    """Each one's code."""
    trials: int
    tokens: int
    cost: float | None
    """None unless every model has its prices."""
    smallest_change: float | None
    """That it finds four times in five. None for a suite, or for a score with unmeasured noise."""
    unit: Unit
    noise_measured: bool
    notes: list[str]


def forecast(prepared: Prepared) -> Forecast:
    listing, grader = prepared.listing, prepared.grader
    plan, tries = listing.plan, len(listing.trials) // len(listing.plan.arms) // len(prepared.cases)
    talks = [len(str(moment_of(case).messages)) // _CHARACTERS_A_TOKEN for case in prepared.cases]
    bills: list[tuple[int, int, float | None, float | None]] = []
    for code, arm in prepared.arms.items():
        own = listing.pinned[code]
        fixed = sum(
            len(f"{own.get('prompt', case.prompt)}{own.get('tools', case.tools)}")
            for case in prepared.cases
        )
        bills.append(
            (
                sum(talks) + fixed // _CHARACTERS_A_TOKEN,
                _REPLY_TOKENS * len(talks),
                arm.settings.input_price,
                arm.settings.output_price,
            )
        )
        ruled = [
            size + _JUDGE_PROMPT_TOKENS + _REPLY_TOKENS
            for size, case in zip(talks, prepared.cases, strict=True)
            if case.rule
        ]
        for judge in grader.judges.settings.models if grader.judges and ruled else ():
            bills += [
                (sum(ruled), _REPLY_TOKENS * len(ruled), judge.input_price, judge.output_price)
            ] * (not judge.hears)
    costs = [
        (given * a + made * b) / 1e6
        for given, made, a, b in bills
        if a is not None and b is not None
    ]
    smallest = prepared.spread.smallest_change if prepared.spread else None
    if smallest is None and plan.metric and Metric.parse(plan.metric).name == PASSED:
        smallest = min(1, _Z_SUM * sqrt(_ASSUMED_DISCORDANT / len(prepared.cases)))
    return Forecast(
        listing.plan_hash,
        len(prepared.cases),
        {name: code for code, name in listing.codes.items()},
        len(listing.trials),
        tries * sum(given + made for given, made, *_ in bills),
        tries * sum(costs) if len(costs) == len(bills) else None,
        smallest,
        prepared.unit,
        prepared.spread is not None,
        differences(listing) + prepared.notes,
    )
