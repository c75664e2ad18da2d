"""From many checks to one verdict, for named candidates or for a leaderboard."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from earwitness.core.metric import Metric
from earwitness.core.units import Unit, amount, plural
from earwitness.verdicts.results import ArmResult, Check, Look, Place, Verdict
from earwitness.verdicts.words import listed


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    deciding: Check | None
    leaderboard: list[Place] = field(default_factory=list)


def _ruled(checks: Sequence[Check]) -> tuple[Verdict, Check]:
    """One candidate's verdict, and the check that it turns on.

    A gate must be shown to hold. A counter-metric only must not be shown to be worse.
    """
    for verdict in ("fail", "invalid", "inconclusive"):
        for check in checks:
            is_doubt = check.role == "counter" and verdict == "inconclusive"
            if check.verdict == verdict and not is_doubt:
                return check.verdict, check
    return "pass", next((check for check in checks if check.role == "primary"), checks[0])


def _because(check: Check) -> str:
    lead = {
        ("gate", "fail"): "A gate failed. ",
        ("gate", "inconclusive"): "A gate is not yet shown to hold. ",
        ("counter", "fail"): "A counter-metric rules it out. ",
    }
    return lead.get((check.role, check.verdict), "") + check.reason


def _gain(check: Check) -> float:
    if check.difference is None:
        return float("-inf")
    return check.difference.estimate * (-1 if check.metric.better == "lower" else 1)


def of_candidates(checks: Sequence[Check]) -> Ruling:
    """It passes if any candidate does, and fails if all do."""
    primary = sorted((c for c in checks if c.role == "primary"), key=_gain, reverse=True)
    own = {p.candidate: [c for c in checks if c.candidate == p.candidate] for p in primary}
    ruled = {name: _ruled(each) for name, each in own.items()}
    order = ["pass", "inconclusive", "invalid", "fail"]
    best = min(primary, key=lambda check: order.index(ruled[check.candidate][0]))
    verdict, turning = ruled[best.candidate]
    reason = _because(turning)
    if verdict == "pass":
        sides = own[best.candidate]
        if gates := [c.metric.label for c in sides if c.role == "gate"]:
            reason += f" It clears the {'gates' if gates[1:] else 'gate'} on {listed(gates)}."
        if doubts := [c.metric.label for c in sides if c.verdict == "inconclusive"]:
            reason += f" A loss on {listed(doubts)} is neither shown nor ruled out."
    if len(primary) > 1:
        tally = [
            f"{each}: {listed(names)}"
            for each in order
            if (names := [name for name in ruled if ruled[name][0] == each])
        ]
        reason += f" Of {len(primary)} candidates, {'; '.join(tally)}."
    return Ruling(verdict, reason, best)


def ranked(
    checks: Sequence[Check], arms: dict[str, ArmResult], metric: Metric, unit: Unit
) -> Ruling:
    """It passes if one arm clears its gates and beats every other that is not out."""
    pairs = [check for check in checks if check.role == "primary"]
    sides = {n: [c for c in checks if c.candidate == n and c.role != "primary"] for n in arms}
    if not pairs:
        [(name, arm)] = arms.items()
        if arm.estimate is None:
            return Ruling("invalid", f"{name} has no values for {metric.label}.", None)
        reason = (
            f"{name} is the only arm, and its {metric.label} is {amount(arm.estimate, unit)}. "
            "For a verdict, add an arm or give a --threshold."
        )
        return Ruling("inconclusive", reason, None)
    out = {
        name: f"fails on {failed[0].metric.label}"
        for name, own in sides.items()
        if (failed := [check for check in own if check.verdict == "fail"])
    }
    pairs = [check for check in pairs if not {check.baseline, check.candidate} & out.keys()]
    if broken := [check for check in pairs if check.verdict == "invalid"]:
        reason = f"{broken[0].candidate} cannot be ranked against {broken[0].baseline}. "
        return Ruling("invalid", reason + broken[0].reason, broken[0])
    places = _places(pairs, [name for name in arms if name not in out], arms, metric)
    board = places + [Place(name, None, [], why) for name, why in out.items()]
    dropped = "".join(f" {name} is out: it {why}." for name, why in out.items())
    if not places:
        return Ruling("fail", f"No arm is left.{dropped}", None, board)
    first = places[0].arm
    own = [check for check in pairs if first in {check.baseline, check.candidate}]
    unbeaten = [check for check in own if check.verdict == "inconclusive"]
    closest = min(unbeaten or own, key=lambda check: abs(_gain(check)), default=None)
    if closest and (unbeaten or places[1].rank == 1):
        tied = listed([first, *places[0].tied_with])
        reason = f"No winner: {tied} are tied on {metric.label}. {closest.reason}{dropped}"
        return Ruling("inconclusive", reason, closest, board)
    if sides[first] and (held := _ruled(sides[first]))[0] != "pass":
        return Ruling(held[0], f"{first} leads. {_because(held[1])}{dropped}", closest, board)
    reason = f"{first} is the best arm on {metric.label}. {closest.reason}" if closest else ""
    return Ruling("pass", (reason or f"{first} is the only arm left.") + dropped, closest, board)


def _places(
    pairs: Sequence[Check], names: list[str], arms: dict[str, ArmResult], metric: Metric
) -> list[Place]:
    sign = 1 if metric.better == "lower" else -1
    names = sorted(names, key=lambda name: sign * (arms[name].estimate or 0))
    losers = [c.baseline if c.verdict == "pass" else c.candidate for c in pairs if _is_decided(c)]
    ties = [{check.baseline, check.candidate} for check in pairs if not _is_decided(check)]
    places = [
        Place(name, 1 + losers.count(name), [other for other in names if {name, other} in ties])
        for name in names
    ]
    return sorted(places, key=lambda place: place.rank or 0)


def _is_decided(check: Check) -> bool:
    return check.verdict in {"pass", "fail"}


def at_look(verdict: Verdict, look: Look, noun: str) -> str:
    if look.number == 0:
        return f" The first look comes at {plural(look.next_at or 0, noun)}; go on until then."
    where = f" This is look {look.number} of {look.of}, on the first {plural(look.cases, noun)}"
    if look.next_at is None:
        return f"{where}, and the last."
    if verdict in {"pass", "fail"}:
        return f"{where}, and the run can stop."
    return f"{where}; look again at {look.next_at:,}."
