"""What a plan would cost, and the smallest change that it could show."""

from bisect import bisect_left
from dataclasses import dataclass

from earwitness.core.metric import Metric
from earwitness.core.plan import PASSED, Plan
from earwitness.core.units import Unit
from earwitness.stats.estimate import TAIL
from earwitness.stats.power import Aim, for_paired_rates
from earwitness.workflows.planning import Prepared, differences
from earwitness.workflows.trials import moment_of

_FEWEST_CASES = 6
_CHARACTERS_A_TOKEN, _REPLY_TOKENS, _JUDGE_PROMPT_TOKENS = 4, 100, 150
_ASSUMED_DISCORDANT = 0.2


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


def _smallest_change(plan: Plan, cases: int) -> float | None:
    """In whole points, by the test that will decide. The arms differ on at least that many."""
    aim = Aim(tail=TAIL / max(plan.tried, len(plan.candidates)), looks=plan.looks or 1)

    def is_found(change: float) -> bool:
        return for_paired_rates(max(_ASSUMED_DISCORDANT, change), change, aim).recommended <= cases

    changes = [points / 100 for points in range(1, 100)]
    return next(iter(changes[bisect_left(changes, True, key=is_found) :]), None)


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
    if prepared.simulator or prepared.by_hand:  # how long a conversation runs cannot be foreseen
        bills = [(0, 0, None, None)]
        prepared.notes += prepared.simulator.notes() if prepared.simulator else ()
    costs = [
        (given * a + made * b) / 1e6
        for given, made, a, b in bills
        if a is not None and b is not None
    ]
    notes = differences(listing) + prepared.notes
    smallest = prepared.spread.smallest_change if prepared.spread else None
    if smallest is None and plan.metric and Metric.parse(plan.metric).name == PASSED:
        smallest = _smallest_change(plan, len(prepared.cases))
        notes += ["These cases are too few to show any change."] * (smallest is None)
    elif smallest is None and plan.metric and Metric.parse(plan.metric).share is None:
        notes += ["To know the smallest change that it can see, run it with --aa first."]
    if plan.metric and len(prepared.cases) < _FEWEST_CASES:
        notes += [f"A verdict takes at least {_FEWEST_CASES} cases."]
    return Forecast(
        listing.plan_hash,
        len(prepared.cases),
        dict.fromkeys(plan.arms, "coded") if plan.registration else listing.arms,
        len(listing.trials),
        tries * sum(given + made for given, made, *_ in bills),
        tries * sum(costs) if len(costs) == len(bills) else None,
        smallest,
        prepared.unit,
        prepared.spread is not None,
        notes,
    )
