"""What a run's simulated callers did, and how each arm reacted. These are counts, with no judge."""

from collections import defaultdict
from dataclasses import dataclass

from earwitness.core.run import Run

_FAILURES = {
    "human_request": "ignored requests for a person",
    "repeat_request": "failed repeats",
    "caller_stayed": "hang-ups",
    "task_correct": "wrong or missing values",
}


@dataclass(frozen=True)
class Count:
    calls: list[str]
    """Those in which it happened."""
    of: int
    """The calls in which it could have."""
    not_applicable: int


@dataclass(frozen=True)
class Callers:
    mood: str
    digest: str
    counts: dict[str, dict[str, Count]]
    """By what happened, and then by arm."""
    shared: int
    """The utterances that two or more arms got, in the same case, condition and repeat."""
    matched: int
    """Those that were the same bytes in each."""


def callers_of(run: Run) -> Callers | None:
    listing = run.listing
    if listing.caller is None:
        return None
    placed = {
        at: each.turn.placed for at, each in run.ended().items() if each.turn and each.turn.placed
    }
    counts: dict[str, dict[str, Count]] = defaultdict(dict)
    for name, label in _FAILURES.items():
        for arm in listing.plan.arms:
            own = {
                placed[at].call: each.scores[name]
                for at, each in sorted(run.scores.items())
                if listing.codes[listing.trials[at].arm] == arm
                and name in each.scores
                and at in placed
            }
            statuses = [each.status for each in own.values()]
            failed = [call for call, each in own.items() if each.value is False]
            counts[label][arm] = Count(
                failed, statuses.count("ok"), statuses.count("not_applicable")
            )
    sent: dict[object, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for at, each in placed.items():
        trial = listing.trials[at]
        for act in each.acts:
            if act.sha256 and act.text:
                sent[trial[:3], act.text][trial.arm].add(act.sha256)
    shared = [list(arms.values()) for arms in sent.values() if len(arms) > 1]
    matched = sum(bool(set.intersection(*each)) for each in shared)
    return Callers(listing.caller.mood, listing.caller.digest, dict(counts), len(shared), matched)
