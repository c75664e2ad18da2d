"""What a comparison gives."""

from dataclasses import dataclass, field
from typing import Literal

from earwitness.core.metric import Metric
from earwitness.core.units import Unit
from earwitness.stats.estimate import Estimate

Verdict = Literal["pass", "fail", "inconclusive", "invalid"]
Role = Literal["gate", "primary", "counter", "slice"]


@dataclass(frozen=True)
class ArmResult:
    estimate: float | None
    low: float | None
    high: float | None
    n: int
    """The cases that the estimate rests on."""
    calls: int
    missing: int
    not_applicable: int


@dataclass(frozen=True)
class Need:
    """What would settle an inconclusive check four times in five."""

    cases: int
    total_cases: int
    calls: int
    """How many more, over all its arms."""
    distance: float
    """If the truth lies this far from what must be beaten."""


@dataclass(frozen=True)
class Check:
    """One candidate on one metric, against a baseline or the metric's threshold."""

    role: Role
    metric: Metric
    unit: Unit
    candidate: str
    baseline: str | None
    verdict: Verdict
    arms: dict[str, ArmResult]
    paired: bool
    missing: dict[str, list[str]]
    """For each arm, the cases in which it has no value."""
    reason: str = ""
    difference: Estimate | None = None
    level: float = 0.95
    """Of the difference's interval. It is higher where several arms or looks share the risk."""
    p_value: float | None = None
    p_adjusted: float | None = None
    method: str | None = None
    need: Need | None = None
    caveat: str | None = None
    """Why it is invalid, or why missing values leave it open."""


@dataclass(frozen=True)
class Slice:
    """Exploratory: it decides nothing, and its interval allows for no other slice."""

    by: str
    value: str
    candidate: str
    baseline: str | None
    arms: dict[str, ArmResult]
    difference: Estimate | None
    caveat: str | None
    """Why it has no difference."""
    exploratory: bool = True


@dataclass(frozen=True)
class Place:
    arm: str
    rank: int | None
    """One more than the number of arms shown to be better. None if the arm is out."""
    tied_with: list[str]
    out: str | None = None


@dataclass(frozen=True)
class BestOf:
    """How far the best of several equal configurations is expected to overstate itself."""

    tried: int
    standard_errors: float
    inflation: float | None


@dataclass(frozen=True)
class Look:
    number: int
    """The latest planned look that the data reaches, or 0."""
    of: int
    cases: int
    next_at: int | None


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    reason: str
    metric: Metric
    unit: Unit
    arms: dict[str, ArmResult]
    noun: str = "case"
    """What `n` counts."""
    deciding: Check | None = None
    """The primary check of the candidate that the verdict is about."""
    checks: list[Check] = field(default_factory=list)
    leaderboard: list[Place] = field(default_factory=list)
    slices: list[Slice] = field(default_factory=list)
    pass_k: dict[str, dict[int, Estimate]] = field(default_factory=dict)
    best_of: BestOf | None = None
    look: Look | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def difference(self) -> Estimate | None:
        return self.deciding.difference if self.deciding else None

    @property
    def p_value(self) -> float | None:
        return self.deciding.p_value if self.deciding else None
