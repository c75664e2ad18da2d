"""Values and estimates as people read them."""

import json

from earwitness.core.score import Score, Value
from earwitness.core.units import Unit, amount, span
from earwitness.stats.estimate import Estimate
from earwitness.stats.summary import Summary

STATUSES = {
    "ok": "ok",
    "not_applicable": "not applicable",
    "pending": "pending",
    "error": "error",
    "unscored": "not yet scored",
}


def quantity(value: Value, unit: Unit) -> str:
    if isinstance(value, bool):
        return "pass" if value else "fail"
    return value if isinstance(value, str) else amount(value, unit)


def score_text(score: Score, unit: Unit) -> str:
    return STATUSES[score.status] if score.value is None else quantity(score.value, unit)


def interval(estimate: Estimate, unit: Unit) -> str:
    return span(estimate.low, estimate.high, unit)


def statuses(summary: Summary) -> str:
    return ", ".join(
        f"{count:,} {STATUSES[status]}" for status, count in summary.counts.items() if count
    )


def title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def data(value: object) -> str:
    """A tool's arguments or result."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
