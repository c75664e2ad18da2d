"""What is asked of some outcomes, and whether it can be asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.metric import Metric, Percent
from earwitness.stats.sequential import Looks
from earwitness.verdicts.outcomes import Measure, Outcomes
from earwitness.verdicts.results import Role

MAX_ARMS = 100
MAX_RANKED = 30


@dataclass(frozen=True)
class Question:
    metric: Metric
    baseline: str | None = None
    candidates: Sequence[str] = ()
    """None named is every other arm. With no baseline or threshold, they are ranked."""
    gates: Sequence[Metric] = ()
    counters: Sequence[Metric] = ()
    tried: int = 1
    looks: Looks | None = None
    least_gain: float | None = None
    """On the primary metric, for a candidate to pass."""

    @property
    def metrics(self) -> list[tuple[Role, Metric]]:
        roles: list[tuple[Role, Sequence[Metric]]] = [
            ("gate", self.gates),
            ("primary", [self.metric]),
            ("counter", self.counters),
        ]
        return [(role, metric) for role, metrics in roles for metric in metrics]

    @property
    def ranks(self) -> bool:
        return self.baseline is None and self.metric.threshold is None

    @property
    def arms(self) -> list[str]:
        return [*([] if self.baseline is None else [self.baseline]), *self.candidates]

    def contests(self, role: Role, metric: Metric) -> list[tuple[str, ...]]:
        if metric.threshold is not None:
            return [(name,) for name in self.candidates]
        if self.baseline is not None:
            return [(self.baseline, name) for name in self.candidates]
        return list((combinations if role == "primary" else permutations)(self.candidates, 2))


def settled(outcomes: Outcomes, question: Question) -> Question:
    """With its defaults filled in, and refused if it makes no sense."""
    others = [name for name in outcomes.arms.texts if name != question.baseline]
    candidates = list(dict.fromkeys(question.candidates)) or others
    if question.baseline in candidates or not candidates:
        raise InputError(f"{question.baseline} cannot be compared with itself; name another arm")
    if len(candidates) > (most := MAX_RANKED if question.ranks else MAX_ARMS):
        raise InputError(
            f"{len(candidates):,} arms are too many; the limit here is {most}. "
            "Choose some with --candidate, or check that the arm column is the right one"
        )
    if question.tried < 1:
        raise InputError("--tried counts configurations, so it is 1 or more")
    if question.baseline is not None and question.metric.threshold is not None:
        raise InputError("give a baseline or a threshold, not both; a threshold can be a --gate")
    if question.ranks and question.metric.margin:
        raise InputError("a margin needs a --baseline to be measured from")
    for role, each in question.metrics:
        if role == "gate" and each.margin is None and each.threshold is None:
            raise InputError(
                f"the gate {each.name} needs a limit: write '{each.name}>=0.9', or "
                f"'{each.name}:margin=0.05' for no more than that much worse than the baseline"
            )
        alone = question.metric.threshold is not None or len(outcomes.arms.texts) == 1
        if role != "primary" and alone and each.threshold is None:
            raise InputError(f"with no baseline, {each.name} needs a threshold: '{each.name}>=0.9'")

    def settle(metric: Metric) -> Metric:
        return _settled_metric(metric, outcomes.measures[metric.name])

    return replace(
        question,
        metric=settle(question.metric),
        candidates=candidates,
        gates=list(map(settle, question.gates)),
        counters=list(map(settle, question.counters)),
    )


def _settled_metric(metric: Metric, measure: Measure) -> Metric:
    name = metric.name
    metric = replace(
        metric,
        better=metric.better or measure.better,
        statistic=metric.statistic or measure.statistic,
    )
    if metric.better is None:
        raise InputError(f"say which way {name} is better: write {name}:lower or {name}:higher")
    limit, is_share = metric.margin or metric.threshold or 0, measure.shown_in == "share"
    if np.isnan(measure.values).all():
        return metric
    is_fraction = measure.extent[0] >= 0 and measure.extent[1] <= 1 and measure.unit == ""
    if isinstance(limit, Percent) and not (is_share or is_fraction):
        raise InputError(f"{name} is no rate, so give its limit in its own unit, with no %")
    if measure.is_rate and metric.share is not None:
        raise InputError(f"{name} is pass or fail, so it has no percentiles")
    if is_share and (metric.margin or measure.extent[1] <= 1) and not 0 <= limit < 1:
        raise InputError(
            f"{name} is a rate, so its limit is a fraction under 1, such as 0.05 or 5%, "
            f"and not {limit:g}"
        )
    return metric
