"""An audit as its report shows it. The report holds no caller's words, and no case."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from earwitness.core.metric import Metric
from earwitness.core.registration import sha256_of
from earwitness.core.units import amount, plural, span
from earwitness.render import numbers
from earwitness.render.comparison import plots
from earwitness.stats.estimate import Estimate
from earwitness.stats.summary import Summary
from earwitness.verdicts import transports
from earwitness.verdicts.independence import Facts, Item, Test

MEASURED = (
    "task_correct",
    "reply_gap",
    "reported_gap",
    "contained",
    "entities",
    "wer",
    "ai_disclosed",
    "recording_notice",
    "outbound_consent",
)
_THEIRS = re.compile(
    r"(hook failed|function failed|caller failed|no clip for|answered \d+)\b.*", re.DOTALL
)


@dataclass(frozen=True)
class Audit:
    independent: bool
    conclusion: str
    tests: list[Test]
    checklist: list[Item]
    verdict: str
    reason: str
    facts: Facts
    verified: dict[str, Any]
    version: str

    @property
    def score(self) -> int:
        return sum(each.score for each in self.tests)

    @property
    def notes(self) -> list[str]:
        return transports.mixed(transports.of_arms(self.facts.run.listing))

    @property
    def history(self) -> list[dict[str, Any]]:
        """Every run of the plan, the oldest first, with its figures if it was closed."""
        events = self.facts.plan_events
        closed = {each.told["run"]: each.told for each in events if each.kind == "unblinded"}
        return [
            closed.get(e.told["run"], {"verdict": None, "arms": {}}) | e.told
            for e in events
            if e.kind == "run"
        ]


class Claim(NamedTuple):
    vendor: str
    what: str
    claimed: str
    measured: str
    finding: str


def impersonal(reason: str) -> str:
    """What a hook, a server or a caller said may name somebody."""
    return _THEIRS.sub(r"\1.", reason)


def _estimate(metric: Metric, found: Summary | None) -> Estimate | None:
    estimates = found.estimates if found else {}
    return (
        estimates.get(metric.statistic or "")
        if metric.share
        else next(iter(estimates.values()), None)
    )


def claims(facts: Facts) -> Iterator[Claim]:
    for arm, vendor in facts.terms.vendors.items() if facts.terms else ():
        for text, claimed in vendor.claims.items():
            metric = Metric.parse(text)
            found = facts.summaries[arm].get(metric.name)
            what, unit = (
                numbers.title(metric.name) + f", {metric.statistic}" * bool(metric.share),
                found.unit if found else "",
            )
            if (own := _estimate(metric, found)) is None:
                yield Claim(vendor.name or arm, what, f"{claimed:g}", "none", "Not measured")
                continue
            is_low, is_high = (
                own.low is not None and claimed < own.low,
                own.high is not None and claimed > own.high,
            )
            finding = (
                "Measured higher"
                if is_low
                else "Measured lower"
                if is_high
                else "Within the interval"
            )
            measured = (
                f"{amount(own.estimate, unit)} ({numbers.interval(own, unit)}), on "
                f"{plural(own.n, 'call')}"
            )
            yield Claim(vendor.name or arm, what, amount(claimed, unit), measured, finding)


def contract(facts: Facts) -> Iterator[tuple[str, str]]:
    if (terms := facts.terms) is None:
        return
    content, split = facts.content, facts.content["held_out"]
    size, listing = content["sample_size"], facts.run.listing
    yield (
        "Who evaluates",
        f"{terms.evaluator.name} evaluates, on the buyer's instruction alone. No vendor may "
        "choose, pay or direct them.",
    )
    yield (
        "The plan",
        (
            f"The plan whose SHA-256 is {listing.plan_hash} governs. It has "
            f"{plural(size['cases'], 'case')} and "
            f"{plural(size['trials'], 'trial')}. It changes only by an amendment that has a "
            "date and a hash, and that every vendor is sent."
        ),
    )
    yield "What decides", f"{content['primary']['formula']} {content['decision_rule']}"
    kept = f", whose manifest has the SHA-256 {split['sha256']}" if split else ""
    yield (
        "Data",
        f"Vendors may tune on the development set. They are scored on another set{kept}. They "
        "must not seek it, keep it, or put anything from it into a model, a prompt or a list "
        "of terms.",
    )
    pinned = "; ".join(
        f"{v.name or arm}: "
        f"{', '.join(f'{k} {e}' for k, e in v.versions.items()) or 'none declared'}"
        for arm, v in terms.vendors.items()
    )
    yield (
        "Versions",
        f"Each vendor warrants that these versions take every scored call. {pinned}. A run "
        "during which one changes counts for nothing.",
    )
    yield (
        "Blinding",
        "Those who score know each vendor by a code until scoring closes. No vendor may "
        "approach them before then.",
    )
    yield (
        "Measurement",
        "A reply is timed in the recording, from the caller's last sound to the agent's "
        "first. An outcome counts if the buyer's own system shows it. Each figure comes with "
        "its 95% interval.",
    )
    yield (
        "Reliability",
        "A model's opinion may decide only if it agrees with people at a kappa of 0.80 or "
        "more on 100 calls, and those people agree with each other as well.",
    )
    again = [f"every {terms.retest_days} days"] * bool(terms.retest_days) + [
        f"when {each}" for each in terms.retest_when
    ]
    yield (
        "Testing again",
        f"The chosen vendor gives {terms.notice_days} working days' notice of a change to any "
        "model that it relies on. It takes the held-out set again "
        f"{', and '.join(again) or 'when the buyer asks'}.",
    )
    yield (
        "Evidence",
        f"The evaluator keeps the signed evidence of each run for {terms.retention_months} "
        "months, and gives it to the buyer on request.",
    )


def shown(audit: Audit) -> dict[str, Any]:
    facts, listing = audit.facts, audit.facts.run.listing
    left_out = Counter(
        (listing.codes[listing.trials[at].arm], impersonal(each.problem or ""))
        for at, each in facts.run.ended().items()
        if each.outcome == "excluded"
    )
    return {
        "a": audit,
        "facts": facts,
        "terms": facts.terms,
        "listing": listing,
        "reason": impersonal(audit.reason),
        "plots": plots(facts.comparison) if facts.comparison and facts.is_intact else [],
        "remarks": [],
        "amendments": list(zip(facts.documents, map(sha256_of, listing.registered), strict=False))[
            1:
        ],
        "claims": list(claims(facts)),
        "measured": [name for name in MEASURED if facts.scored(name)],
        "left_out": sorted(left_out.items()),
        "contract": list(contract(facts)),
        "amount": amount,
        "span": span,
    }
