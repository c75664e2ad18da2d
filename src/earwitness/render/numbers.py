"""Values and estimates as people read them."""

import json
import re
from typing import TYPE_CHECKING

from earwitness.core.score import UNMEASURED, Finding, Score, Value
from earwitness.core.timeline import clock
from earwitness.core.units import Unit, amount, plural, span
from earwitness.stats.estimate import Estimate

if TYPE_CHECKING:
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
    return re.sub(r"^(Ai|Wer)\b", lambda m: m[0].upper(), name.replace("_", " ").capitalize())


def data(value: object) -> str:
    """A tool's arguments or result."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def caveats(summary: Summary) -> list[str]:
    agreement = "; ".join(summary.agreement) or UNMEASURED
    judged = [f"judged by {', '.join(summary.judges)}; {agreement}"] if summary.judges else []
    return judged + [f"{flag}: {plural(count, 'call')}" for flag, count in summary.flags.items()]


def explanation(score: Score) -> str:
    """Its reason, with what a reader must know of any judges."""
    return "; ".join(
        [score.reason, *score.flags, *[score.agreement or UNMEASURED] * bool(score.judges)]
    )


def where(finding: Finding) -> str:
    return clock(finding.span.start_ms) if finding.span else f"turn {finding.turn}"


def coefficient(found: Estimate | None) -> str:
    """A kappa or an alpha, with its interval."""
    from earwitness.verdicts.judges import rounded_down

    if found is None:
        return "none"
    low = "up" if found.low is None else f"{found.low:.2f}"
    return f"{rounded_down(found.estimate)} ({low} to {found.high:.2f})"


def share(found: Estimate) -> str:
    return f"{amount(found.estimate, 'share')} ({interval(found, 'share')})"
