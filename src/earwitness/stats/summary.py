"""One scorer's scores over many calls: how many of each status, and the estimates."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np

from earwitness.core.score import Score, Status, Value
from earwitness.core.units import CEILINGS, Unit
from earwitness.stats.estimate import TAIL, Estimate, Floats, Sample
from earwitness.stats.means import mean, rate, score_interval
from earwitness.stats.percentiles import percentile

PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
_LABELS_SHOWN = 12


@dataclass(frozen=True)
class Summary:
    name: str
    description: str
    unit: Unit
    """Of the estimates, which for a count or a yes-or-no is a share of calls."""
    counts: dict[str, int]
    """Calls by status, and `unscored` for those with no score of today's version."""
    estimates: dict[str, Estimate]
    judges: tuple[str, ...] = ()
    """The models that it rests on, whose agreement with people must be shown with it."""
    flags: dict[str, int] = field(default_factory=dict)
    agreement: tuple[str, ...] = ()
    """Its judges' with people, which may differ by language."""

    @property
    def applies(self) -> bool:
        return self.counts["not_applicable"] < sum(self.counts.values())


@dataclass(frozen=True)
class Group:
    """Calls with one kind of caller. Groups are never pooled."""

    kind: str
    calls: int
    summaries: dict[str, Summary]


def summary(
    name: str,
    description: str,
    unit: Unit,
    scores: Sequence[Score | None],
    apart: Container[int] = (),
) -> Summary:
    """Those at the positions `apart` are counted, and are in no estimate."""
    statuses = Counter(score.status if score else "unscored" for score in scores)
    counts = {status: statuses[status] for status in (*get_args(Status), "unscored")}
    given = [
        each for at, each in enumerate(scores) if each and each.status == "ok" and at not in apart
    ]
    unit, estimates = _estimates(given, unit) if given else (unit, {})
    for part in dict.fromkeys(part for score in given for part in score.parts):
        values = [score.parts[part] for score in given if part in score.parts]
        estimates[part] = _of_values(values, unit)
    if given and isinstance(given[0].value, str) and given[0].parts:
        estimates = {part: estimates[part] for part in given[0].parts}
    judges = tuple(dict.fromkeys(judge for score in given for judge in score.judges))
    flags = Counter(flag for score in given for flag in score.flags)
    agreement = tuple(dict.fromkeys(score.agreement for score in given if score.agreement))
    return Summary(
        name, description, unit, counts, estimates, judges, dict(flags.most_common()), agreement
    )


def _of_values(values: Sequence[Value | None], unit: Unit) -> Estimate:
    if all(isinstance(value, bool) for value in values):
        return rate(values.count(True), len(values))
    return _mean(np.array(values, float), unit)


def _mean(values: Floats, unit: Unit) -> Estimate:
    sample = Sample(values, np.ones(len(values), int), values)
    least, most = float(sample.values.min()), float(sample.values.max())
    if least >= 0 and most <= CEILINGS.get(unit, -1):
        ends = score_interval(sample.values, (0, CEILINGS[unit]))(TAIL)
        return Estimate.of(sample.values.mean(), ends, len(sample))
    found = mean(sample, is_rate=False)
    return replace(found, low=0.0) if (found.low or 0) < 0 <= least else found


def _estimates(scores: list[Score], unit: Unit) -> tuple[Unit, dict[str, Estimate]]:
    values = [score.value for score in scores]
    if any(score.observations for score in scores):
        by_call = Sample.of([[each.value for each in score.observations] for score in scores])
        return unit, {label: percentile(by_call, share) for label, share in PERCENTILES.items()}
    if any(isinstance(value, str) for value in values):
        commonest = Counter(map(str, values)).most_common(_LABELS_SHOWN)
        return "share", {label: rate(count, len(values)) for label, count in commonest}
    if all(isinstance(value, bool) for value in values):
        return "share", {"passed": rate(values.count(True), len(values))}
    if unit == "count":
        return "share", {"calls with any": rate(sum(map(bool, values)), len(values))}
    return unit, dict([middle(np.array(values, float), unit)])


def middle(values: Floats, unit: Unit) -> tuple[str, Estimate]:
    """Of one number for each call, with what it is called."""
    if unit not in {"ms", "wpm"}:
        return "mean", _mean(values, unit)
    return "median call", percentile(Sample(values, np.ones(len(values), int), values), 0.5)
