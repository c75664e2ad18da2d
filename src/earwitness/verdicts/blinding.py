"""A run with its arms known by their codes alone."""

from dataclasses import replace

from earwitness.core.run import Attempt, Listing, Run, Scored
from earwitness.text.hiding import hidden


def code_name(code: str) -> str:
    return f"arm {code}"


def names_of(listing: Listing) -> tuple[str, ...]:
    """Those that were declared, and each arm's own model and version."""
    terms = listing.plan.registration
    own = {each.get(key) for each in listing.pinned.values() for key in ("model", "version")}
    return tuple(sorted({*(terms.names if terms else ()), *map(str, filter(None, own))}))


def blinded(run: Run) -> Run:
    """Its verdict is the same, in other names."""
    listing, plan = run.listing, run.listing.plan
    if not (run.is_blind and plan.registration):
        return run
    names, codes = (
        names_of(listing),
        {code: code_name(code) for code in sorted(listing.codes)},
    )
    changed = {
        "arms": dict.fromkeys(codes.values(), ""),
        "baseline": plan.baseline and codes[listing.arms[plan.baseline]],
    }
    coded = {
        "plan": plan.model_copy(update=changed),
        "codes": codes,
        "pinned": {code: {} for code in codes},
    }

    def attempt(each: Attempt) -> Attempt:
        turn, told = (
            each.turn,
            {"problem": each.problem and "its reason is hidden until it is unblinded"},
        )
        if turn:
            steps = [type(s).model_validate(hidden(s.model_dump(), names)) for s in turn.steps]
            model = turn.model and f"model {sorted(models).index(turn.model) + 1}"
            told["turn"] = turn.model_copy(
                update={"steps": tuple(steps), "model": model, "failure": turn.failure and "hidden"}
            )  # type: ignore[assignment]
        return each.model_copy(update=told)

    def scored(each: Scored) -> Scored:
        own = {
            n: s.model_copy(update={"reason": hidden(s.reason, names)})
            for n, s in each.scores.items()
        }
        return each.model_copy(update={"scores": own})

    models = {each.turn.model for each in run.attempts if each.turn and each.turn.model}
    return replace(
        run,
        listing=listing.model_copy(update=coded),
        attempts=list(map(attempt, run.attempts)),
        scores={at: scored(each) for at, each in run.scores.items()},
        changes=[each.model_copy(update={"pinned": {"configuration": 1}}) for each in run.changes],
    )
