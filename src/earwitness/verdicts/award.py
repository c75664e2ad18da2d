"""A registered plan's terms, and whether its primary metric may decide an award."""

from typing import Any

from earwitness.core.plan import Plan
from earwitness.core.registration import canonical, sha256_of
from earwitness.core.run import Listing, Reliability
from earwitness.verdicts.calibration import Labelled, Standing, measured, standing
from earwitness.verdicts.labels import People

DECIDING = (
    "metric",
    "margin",
    "threshold",
    "gates",
    "counters",
    "baseline",
    "looks",
    "check_values",
)
"""No amendment may change these once a run has begun, nor the first of them ever."""
_SHORT = 80


def terms_of(plan: Plan) -> dict[str, Any]:
    return plan.model_dump(
        mode="json", exclude={"suite", "only", "arms", "concurrency"}, exclude_defaults=True
    )


def bound(listing: Listing) -> dict[str, Any]:
    """The part of a registration that a run's listing must agree with.

    A prompt or a list of key terms is there as its hash, since every vendor is sent the document.
    """
    plan = terms_of(listing.plan)
    for vendor in plan.get("registration", {}).get("vendors", {}).values():
        if "key_terms" in vendor:
            vendor["key_terms"] = [f"sha256:{sha256_of(canonical(vendor['key_terms']))}"]
    arms = {
        listing.codes[code]: {
            name: value
            if len(text := canonical(value)) <= _SHORT
            and not name.endswith(("prompt", "key_terms"))
            else f"sha256:{sha256_of(text)}"
            for name, value in pinned.items()
        }
        for code, pinned in listing.pinned.items()
    }
    return {
        "plan": plan,
        "arms": arms,
        "cases": sorted(listing.cases),
        "sample_size": {"cases": len(listing.cases), "trials": len(listing.trials)},
        "caller": listing.caller.model_dump() if listing.caller else None,
    }


def differences(old: dict[str, Any], new: dict[str, Any], depth: int = 3) -> list[str]:
    """Their places, such as `arms.acme.model`."""
    found = []
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if depth > 1 and isinstance(before, dict) and isinstance(after, dict):
            found += [f"{key}.{each}" for each in differences(before, after, depth - 1)]
        elif before != after:
            found.append(key)
    return found


def reliability_of(found: Reliability | None) -> tuple[Standing, People | None]:
    if found is None or found.rubric is None or not found.rated:
        scripted = found and found.scripted
        return Standing(reason="its raters were scripts") if scripted else Standing(), None
    labelled = [
        Labelled(
            str(at), at, "", ("", ""), each.people, each.judge, False, each.is_fair, each.weight
        )
        for at, each in enumerate(found.rated)
    ]
    whole = measured(found.rubric, labelled)
    return standing(found.rubric, labelled), whole.people if whole else None


def no_award(found: Reliability | None) -> str | None:
    """Why there is none, whatever the comparison shows."""
    if found is None:
        return "There is no award: nothing shows whether its primary metric rests on a judge."
    own = reliability_of(found)[0]
    if not found.is_judged or own.status == "validated":
        return None
    return (
        "There is no award: only a validated judge may decide the primary metric, and this "
        f"one is not ({own.words}; {own.reason})."
    )
