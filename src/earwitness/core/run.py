"""A run: one execution of a plan. It lists every trial first, and then logs every attempt."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, NamedTuple, get_args

from earwitness.core.agent import Turn
from earwitness.core.call import SimulatedCaller
from earwitness.core.case import Case
from earwitness.core.frozen import Frozen
from earwitness.core.labelling import Rubric
from earwitness.core.plan import Plan
from earwitness.core.registration import chained
from earwitness.core.score import Score
from earwitness.core.units import Direction, Unit

REACTIONS = ("task_correct", "human_request", "repeat_request", "caller_stayed")
"""Scores that are logged for every simulated call, whatever the plan measures."""


class Trial(NamedTuple):
    case: int
    """Its place in the run's cases."""
    condition: str
    repeat: int
    arm: str
    """Its code."""


class Listing(Frozen):
    """The first entry of a run's log."""

    plan: Plan
    plan_hash: str
    is_aa: bool = False
    codes: dict[str, str]
    """Each arm's name, by its code."""
    pinned: dict[str, dict[str, Any]]
    """Each arm's configuration, by its code."""
    cases: tuple[str, ...]
    """Their digests, in the order in which they are run."""
    trials: tuple[Trial, ...]
    caller: SimulatedCaller | None = None
    registered: tuple[str, ...] = ()
    """The plan as it was registered, and then each amendment, as canonical JSON."""

    @property
    def arms(self) -> dict[str, str]:
        """Each arm's code, by its name."""
        return {name: code for code, name in self.codes.items()}


class Attempt(Frozen):
    trial: int
    outcome: Literal["answered", "refused", "excluded"]
    """A trial ends with its first that is not `refused`."""
    turn: Turn | None = None
    problem: str | None = None
    latency_ms: int | None = None
    call: str | None = None
    """One that was placed, and then excluded."""


class Scoring(Frozen):
    """How the scores after it in the log were made."""

    pipeline: str
    """A digest of the checks, the scorers and the judges."""
    metrics: dict[str, tuple[Unit, Direction | None]]
    judges: dict[str, str] = {}
    """The version of each scorer that asks a model."""


class Scored(Frozen):
    trial: int
    pipeline: str
    scores: dict[str, Score]


class Changed(Frozen):
    """An arm's configuration was not as pinned when it was read again."""

    arm: str
    pinned: dict[str, Any]


class Spread(Frozen):
    """What an A/A test measured of one metric."""

    tries: int
    """In each arm."""
    safe_threshold: float
    smallest_change: float


class Decided(Frozen):
    verdict: str
    noise: dict[str, Spread] = {}


class Rated(Frozen):
    people: dict[str, str]
    judge: str | None
    is_fair: bool
    weight: float


class Reliability(Frozen):
    """People's labels on the primary metric of a registered run, as they stood."""

    rubric: Rubric | None = None
    """None if it is a measurement, which nobody rates."""
    is_judged: bool = False
    rated: tuple[Rated, ...] = ()
    scripted: int = 0
    """How many labels came from scripts, and so count for nothing."""


class Unblinded(Frozen):
    at: str


Entry = Listing | Attempt | Scoring | Scored | Changed | Decided | Reliability | Unblinded
KINDS: dict[str, type[Entry]] = {kind.__name__: kind for kind in get_args(Entry)}


@dataclass
class Run:
    """A run's log, read."""

    id: str
    started_ms: int
    listing: Listing
    cases: list[Case | None]
    """None where a case has been erased."""
    attempts: list[Attempt] = field(default_factory=list)
    scores: dict[int, Scored] = field(default_factory=dict)
    """The latest, by trial."""
    scoring: Scoring | None = None
    changes: list[Changed] = field(default_factory=list)
    decisions: list[Decided] = field(default_factory=list)
    reliability: Reliability | None = None
    unblinded: Unblinded | None = None
    is_intact: bool = True
    """Whether each entry follows from the one before."""

    @property
    def is_blind(self) -> bool:
        terms = self.listing.plan.registration
        return bool(self.listing.registered and terms and terms.blind and not self.unblinded)

    def read(self, log: Iterable[Sequence[str]]) -> str:
        """Each entry's kind, hash and body, from the listing on. Gives the last hash."""
        before = ""
        for at, (kind, stated, body) in enumerate(log):
            self.is_intact &= (before := chained(before, kind, body)) == stated
            self.is_intact &= (kind == "Listing") == (at == 0)
            if kind != "Listing":
                self.add(KINDS[kind].model_validate_json(body))
        return before

    def add(self, entry: Entry) -> None:
        if self.unblinded:  # scoring had closed
            self.is_intact = False
        if isinstance(entry, Reliability):
            self.reliability = entry
        elif isinstance(entry, Unblinded):
            self.unblinded = entry
        elif isinstance(entry, Attempt):
            self.attempts.append(entry)
        elif isinstance(entry, Scored):
            self.scores[entry.trial] = entry
        elif isinstance(entry, Scoring):
            self.scoring = entry
        elif isinstance(entry, Changed):
            self.changes.append(entry)
        elif isinstance(entry, Decided):
            self.decisions.append(entry)

    def ended(self) -> dict[int, Attempt]:
        return {each.trial: each for each in self.attempts if each.outcome != "refused"}


def trials_of(plan: Plan, cases: int, codes: list[str]) -> tuple[Trial, ...]:
    """Case by case, so that each planned look has whole cases, with the arms in random order."""
    chance, found = random.Random(f"trials {plan.seed}"), list[Trial]()
    for case, condition, repeat in product(
        range(cases), plan.conditions or [""], range(1, plan.repeats + 1)
    ):
        found += [Trial(case, condition, repeat, code) for code in chance.sample(codes, len(codes))]
    return tuple(found)
