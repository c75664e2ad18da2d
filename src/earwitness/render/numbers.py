"""Values and estimates as people read them."""

from earwitness.core.score import Score, Value
from earwitness.core.scorer import Unit
from earwitness.stats.intervals import Estimate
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
    if isinstance(value, str):
        return value
    if unit == "ms":
        return f"{value / 1000:.2f} s"
    if unit == "share":
        # A rare event must not round to never, nor a rare miss to always.
        return f"{value:.0%}" if value in {0, 1} or 0.01 <= value <= 0.99 else f"{value:.2%}"
    if unit == "wpm":
        return f"{value:.0f} wpm"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def score_text(score: Score, unit: Unit) -> str:
    return STATUSES[score.status] if score.value is None else quantity(score.value, unit)


def interval(estimate: Estimate, unit: Unit) -> str:
    low, high = (
        None if end is None else quantity(end, unit) for end in (estimate.low, estimate.high)
    )
    if low is None:
        return f"up to {high}" if high else "too few calls"
    return f"{low} to {high}" if high else f"{low} or more"


def plural(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def statuses(summary: Summary) -> str:
    return ", ".join(
        f"{count:,} {STATUSES[status]}" for status, count in summary.counts.items() if count
    )


def title(name: str) -> str:
    return name.replace("_", " ").capitalize()
