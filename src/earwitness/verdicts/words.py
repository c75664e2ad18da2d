"""A check as a sentence that someone can act on."""

from collections.abc import Sequence

from earwitness.core.units import Unit, amount, change, plural, span
from earwitness.stats.estimate import Estimate
from earwitness.verdicts.results import Check


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _reach(difference: Estimate, unit: Unit, threshold: float | None = None) -> str:
    ends = difference.low, difference.high
    if ends == (None, None):
        return "of any size"
    low, high = (None if end is None else end + (threshold or 0) for end in ends)
    return span(low, high, unit, signed=threshold is None)


def sentence(check: Check, noun: str) -> str:
    metric, unit, candidate = check.metric, check.unit, check.candidate
    if check.difference is None:
        cure = "Fill them in or run them again."
        if check.paired and all(arm.missing == 0 for arm in check.arms.values()):
            cure = (
                "It must apply to the same cases in both arms. A timing needs recordings, and a "
                "table of different cases needs --unpaired."
            )
        return f"No verdict on {metric.label}: {check.caveat}, and the limit is 20%. {cure}"
    values = [amount(arm.estimate or 0, unit) for arm in reversed(check.arms.values())]
    if check.baseline is None:
        bar = metric.threshold or 0
        limit = amount(bar, unit)
        good, bad = ("at most", "above") if metric.better == "lower" else ("at least", "below")
        claim = {
            "pass": f"{candidate}'s {metric.label} is {good} {limit}, as required",
            "fail": f"{candidate}'s {metric.label} is {bad} the {limit} required",
        }.get(check.verdict, f"Cannot tell whether {candidate}'s {metric.label} is {good} {limit}")
        figures = f"it is {values[0]}, and could truly be {_reach(check.difference, unit, bar)}"
    else:
        against = f"than {check.baseline} on {metric.label}"
        good, bad, open_ = "better", "worse", "better or worse"
        if metric.margin:
            margin = change(metric.margin, unit, signed=False)
            good = open_ = f"no more than {margin} worse"
            bad = f"more than {margin} worse"
        claim = {
            "pass": f"{candidate} is {good} {against}",
            "fail": f"{candidate} is {bad} {against}",
        }.get(check.verdict, f"Cannot tell whether {candidate} is {open_} {against}")
        figures = (
            f"{values[0]} against {values[1]}, and the true difference could be "
            f"{_reach(check.difference, unit)}"
        )
    left_out = ""
    if lost := sum(arm.missing for arm in check.arms.values()):
        left_out = f" {plural(lost, 'call')} had no value."
    return f"{claim}: {figures}.{left_out}{_next_step(check, noun)}"


def _next_step(check: Check, noun: str) -> str:
    if check.caveat:
        return f" That allows for what is missing: {check.caveat}, enough to change the answer."
    if check.difference and check.difference.low == check.difference.high == 0:
        return " The values are too coarse for a percentile; compare their mean."
    if check.need is None or check.difference is None:
        return ""
    more = plural(check.need.cases, f"more {noun}") + (" in each arm" if check.baseline else "")
    calls = "" if check.need.calls == check.need.cases else f"{check.need.calls:,} more calls; "
    each = "in each" if check.baseline else "in all"
    more += f" ({calls}making {plural(check.need.total_cases, noun)} {each})"
    if check.difference.low is None or check.difference.high is None:
        return f" It takes at least {more} to put limits on it."
    distance = change(check.need.distance, check.unit, signed=False)
    if check.metric.margin:
        return f" About {more} would settle it, if the truth is {distance} from the margin."
    return f" About {more} would settle a difference of {distance}."
