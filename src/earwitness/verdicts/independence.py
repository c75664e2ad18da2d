"""The six tests of an independent evaluation and the buyer's checklist, from a run's evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from earwitness.core.registration import DEMONSTRATION, Event, Registered, Terms, sha256_of
from earwitness.core.run import Run
from earwitness.core.units import plural
from earwitness.stats.summary import Summary
from earwitness.verdicts.award import reliability_of
from earwitness.verdicts.integrity import version_changes
from earwitness.verdicts.judges import rounded_down
from earwitness.verdicts.results import Comparison

NEEDED, GATING = 10, 6
_RETEST_DAYS = 60


@dataclass(frozen=True)
class Facts:
    run: Run
    documents: Sequence[Registered]
    plan_events: Sequence[Event]
    set_events: Sequence[Event]
    comparison: Comparison | None
    is_intact: bool
    calls: int
    early_calls: int
    """That began before the plan was registered."""
    undated_calls: int
    unversioned_calls: int
    """That were imported, and do not say which version took them."""
    with_facts: int
    missing_clips: int
    summaries: Mapping[str, Mapping[str, Summary]]
    """By arm, and then by scorer."""

    @property
    def terms(self) -> Terms | None:
        return self.run.listing.plan.registration if self.documents else None

    @property
    def content(self) -> dict[str, Any]:
        return self.documents[-1].content if self.documents else {}

    def scored(self, name: str) -> int:
        return sum(each[name].counts["ok"] for each in self.summaries.values() if name in each)


class Test(NamedTuple):
    name: str
    score: int
    why: str


class Item(NamedTuple):
    text: str
    answer: bool
    basis: Literal["proved", "declared"]
    why: str


def _versions(document: Registered) -> dict[str, Any]:
    vendors = document.content["plan"]["registration"]["vendors"]
    return {arm: each.get("versions") for arm, each in vendors.items()}


def _retried(facts: Facts, own: int) -> str | None:
    """An earlier run with a result, since which nothing has happened to call for another."""
    assert facts.terms
    before = facts.plan_events[:own]
    decided = {e.told["run"] for e in before if e.kind == "unblinded" and e.told["arms"]}
    if facts.content["held_out"]:  # a fresh set is a new test
        decided &= {each.told.get("run") for each in facts.set_events}
    documents = dict(
        zip(map(sha256_of, facts.run.listing.registered), facts.documents, strict=False)
    )
    soon = timedelta(facts.terms.retest_days or _RETEST_DAYS) / 2
    for told in (e.told for e in before if e.kind == "run" and e.told["run"] in decided):
        then, now = (datetime.fromisoformat(e["at"]) for e in (told, facts.plan_events[own].told))
        was, versions = _versions(documents[told["plan_hash"]]), _versions(facts.documents[-1])
        if now - then < soon and all(was[arm] == versions[arm] for arm in was.keys() & versions):
            return f"Run {told['run']} of {told['at'][:10]}"
    return None


def _registration(facts: Facts) -> tuple[int, str]:
    if not facts.documents:
        return 0, "The plan was not registered."
    if facts.early_calls:
        return 0, f"{plural(facts.early_calls, 'call')} began before the plan was registered."
    kinds = [each.kind for each in facts.plan_events]
    own = next(
        (
            at
            for at, e in enumerate(facts.plan_events)
            if e.kind == "run" and e.told["run"] == facts.run.id
        ),
        0,
    )
    unfinished = kinds[:own].count("run") - kinds[:own].count("unblinded")
    if unfinished > 0:
        return (
            1,
            f"{plural(unfinished, 'earlier run')} of it never closed, so this may be the best "
            "of several.",
        )
    if earlier := _retried(facts, own):
        return (
            1,
            f"{earlier} had a result already, and no new test was due, so this may be the best "
            "of several.",
        )
    if strays := facts.plan_events and facts.plan_events[own].told.get("unchosen"):
        return (
            1,
            f"{plural(strays, 'imported call')} of its cases went to no arm, so the rest may "
            "have been picked.",
        )
    first = kinds.index("run") if "run" in kinds else own
    later = facts.documents[kinds[:first].count("registered") :]
    scoring = "scoring.settings", "scoring.judges", "primary"
    if rescored := [n for each in later for n in each.changed if n.startswith(scoring)]:
        return 1, f"How it is scored was amended after a run had been seen ({rescored[0]})."
    if facts.undated_calls:
        return (
            1,
            f"{plural(facts.undated_calls, 'call has', 'calls have')} no start time to show "
            "that the plan came first.",
        )
    amended = f", with {plural(len(facts.documents) - 1, 'amendment')}" * bool(facts.documents[1:])
    number = kinds[:own].count("run") + 1
    again = f" This is run {number} of it." * (number > 1)
    return 2, f"It was hashed before its first call{amended}.{again}"


def _held_out(facts: Facts) -> tuple[int, str]:
    if not (split := facts.content.get("held_out")):
        return 0, "No held-out set was registered."
    if leaks := {arm: count for arm, count in split["leaked_names"].items() if count}:
        return (
            0,
            f"{plural(sum(leaks.values()), 'held-out name is', 'held-out names are')} in the "
            f"prompt or key terms of {', '.join(leaks)}.",
        )
    ours = {each.told["run"] for each in facts.plan_events if each.kind == "run"}
    uses = [each.told for each in facts.set_events if each.kind == "use"]
    until = next((at for at, each in enumerate(uses) if each.get("run") == facts.run.id), len(uses))
    if others := [each for each in uses[:until] if each.get("run") not in ours]:
        return (
            1,
            f"It was used {plural(len(others), 'time')} outside this plan, first on "
            f"{others[0]['at'][:10]} ({others[0]['what']}).",
        )
    if split["duplicates"]:
        return (
            1,
            f"{plural(split['duplicates'], 'case has its', 'cases have their')} near twin in "
            "the development set.",
        )
    if made_up := split["used"] - split["from_real_calls"]:
        return 1, f"{plural(made_up, 'case')} did not come from the buyer's calls."
    return (
        2,
        f"All {plural(split['used'], 'case')} came from the buyer's calls, and no other use "
        "of them is logged.",
    )


def _blinding(facts: Facts) -> tuple[int, str]:
    if not (facts.terms and facts.terms.blind):
        return 0, "The arms were not coded."
    if not facts.run.unblinded:
        return 1, "The arms were coded, and the log does not show when they were named."
    return (
        2,
        "Names were hidden from judges and raters, and the arms were named after scoring closed.",
    )


def _reliability(facts: Facts) -> tuple[int, str]:
    found = facts.run.reliability
    if found is None:
        return 0, "Nothing shows how reliable the primary metric is."
    if found.rubric is None and not found.is_judged:
        return 2, "The primary metric is a measurement by code, with no rater to disagree."
    own, people = reliability_of(found)
    alpha = (
        f" The people's alpha is {rounded_down(people.alpha.estimate)}."
        if people and people.alpha
        else ""
    )
    if own.status == "validated":
        return 2, f"Its scorer is {own.words}.{alpha}"
    if own.status == "unmeasured" and not found.is_judged:
        return 1, f"Code scores it, and has not been checked against people: {own.reason}."
    return int(
        own.status == "tentative"
    ), f"Its scorer is not validated ({own.words}; {own.reason}).{alpha}"


def _reproducible(facts: Facts) -> tuple[int, str]:
    if not facts.is_intact:
        return 0, "The evidence does not verify."
    if not facts.documents:
        return 1, "The evidence verifies, and no registered document fixes its scorers."
    if facts.missing_clips:
        return 1, f"The evidence lacks {plural(facts.missing_clips, 'clip')} that its cases play."
    scoring, caller = facts.content["scoring"], facts.run.listing.plan.caller
    own = [
        name
        for name in scoring["versions"]
        if ":" in str((scoring["settings"].get(name) or {}).get("use"))
    ]
    if own := own + [caller.use] * bool(caller.use):
        return (
            1,
            f"It rests on the evaluator's own code ({', '.join(own)}), which the evidence "
            "does not hold.",
        )
    return 2, "The evidence verifies, and holds the plan, the cases and the scorers' settings."


def _pinning(facts: Facts) -> tuple[int, str]:
    if changes := list(version_changes(facts.run)):
        return 0, f"{changes[0][0].upper()}{changes[0][1:]}."
    vendors = facts.terms.vendors if facts.terms else {}
    if not any(each.versions for each in vendors.values()):
        return 0, "No vendor's versions were registered."
    if lacking := [name for name, each in vendors.items() if not each.versions]:
        return 1, f"No versions were registered for {', '.join(lacking)}."
    if facts.unversioned_calls:
        return (
            1,
            f"{plural(facts.unversioned_calls, 'imported call')} cannot be tied to a pinned "
            "version.",
        )
    return 2, "Each vendor's versions were registered, and no change was seen during the run."


_SIX = (
    (
        "A registered plan",
        "The plan had its date and hash before any scored call.",
        _registration,
        "proved",
    ),
    (
        "Held-out data",
        "The cases are the buyer's own, and no vendor tuned on them.",
        _held_out,
        "declared",
    ),
    ("Blind scoring", "Whoever scored saw codes in place of vendors.", _blinding, "proved"),
    (
        "Reliable scoring",
        "Agreement on the primary metric is given, and is 0.80 or more.",
        _reliability,
        "proved",
    ),
    (
        "A reproducible harness",
        "Someone else could run it again from what is provided.",
        _reproducible,
        "proved",
    ),
    (
        "Pinned versions",
        "Each scored call belongs to a fixed model, prompt and configuration.",
        _pinning,
        "declared",
    ),
)


def tests(facts: Facts) -> list[Test]:
    return [Test(name, *test(facts)) for name, _, test, _ in _SIX]


def checklist(facts: Facts) -> list[Item]:
    """What a vendor was never sent, and what runs behind its number, can only be declared."""
    first = [
        Item(text, found.score == 2, basis if found.score == 2 else "proved", found.why)  # type: ignore[arg-type]
        for (_, text, _, basis), found in zip(_SIX, tests(facts), strict=True)
    ]
    return [*first, *_the_rest(facts)]


def _the_rest(facts: Facts) -> Iterator[Item]:
    terms, calls, silent = facts.terms, facts.calls, "Nothing was declared."
    who = terms.evaluator if terms else None

    def measured(text: str, name: str, what: str, *, holds: bool = True) -> Item:
        each_arm = all(
            name in each and each[name].counts["ok"] for each in facts.summaries.values()
        )
        return Item(
            text,
            bool(calls and each_arm and holds),
            "proved",
            f"{facts.scored(name):,} of {plural(calls, 'call')} have {what}.",
        )

    yield Item(
        "The evaluator has named every commercial tie to the vendors.",
        bool(who),
        "declared",
        f"Declared: {who.relationships}" if who else silent,
    )
    is_flat = bool(who and not who.fees_depend_on_winner)
    yield Item(
        "The evaluator is paid the same whoever wins.",
        is_flat,
        "declared",
        "So the evaluator declares." if is_flat else "It is not so declared.",
    )
    yield measured(
        "Latency is as the caller heard it, at p50, p95 and p99.",
        "reply_gap",
        "gaps measured from their audio",
    )
    checked = f"a task result, and {facts.with_facts:,} the system of record's facts"
    yield measured(
        "Outcomes are checked in the system of record, and not by the lack of a transfer.",
        "task_correct",
        checked,
        holds=facts.with_facts >= facts.scored("task_correct"),
    )
    yield measured(
        "Names and numbers are scored apart from word error rate.", "entities", "an entity score"
    )
    checks = (
        [each for each in facts.comparison.checks if each.role == "primary"]
        if facts.comparison
        else []
    )
    methods = ", ".join(dict.fromkeys(each.method or "each arm's own interval" for each in checks))
    is_paired = bool(checks) and all(each.paired or each.baseline is None for each in checks)
    yield Item(
        "Each rate has an interval, and paired arms a paired test.",
        is_paired,
        "proved",
        f"By {methods}." if checks else "No comparison was made.",
    )
    tried = (
        ", ".join(f"{name} {each.tried}" for name, each in terms.vendors.items()) if terms else ""
    )
    yield Item(
        "Each vendor has said how many configurations it tried.",
        bool(terms),
        "declared",
        f"Declared: {tried}." if terms else silent,
    )
    left_out = sum(each.outcome == "excluded" for each in facts.run.attempts)
    yield Item(
        "Calls that were left out are listed, with reasons.",
        facts.is_intact,
        "proved",
        f"{plural(left_out, 'trial was', 'trials were')} left out.",
    )
    notices = [facts.scored(each) for each in ("ai_disclosed", "recording_notice")]
    has_consent = all(
        "outbound_consent" in each and not each["outbound_consent"].counts["unscored"]
        for each in facts.summaries.values()
    )
    yield Item(
        "Disclosure and consent were tested on every call.",
        bool(calls and min(notices) == calls and has_consent),
        "proved",
        f"Of {plural(calls, 'call')}, {notices[0]:,} were tested for AI disclosure and "
        f"{notices[1]:,} for a recording notice.",
    )
    is_set = bool(terms and terms.retest_days and terms.retest_when)
    when = (
        f"Every {terms.retest_days} days, and when {'; or '.join(terms.retest_when)}."
        if terms and is_set
        else "No schedule and triggers were registered."
    )
    yield Item(
        "There is a schedule for testing again, and a list of what sets that off.",
        is_set,
        "declared",
        when,
    )


def conclusion(facts: Facts) -> tuple[bool, str]:
    scores, terms = [each.score for each in tests(facts)], facts.terms
    failed = [str(at) for at, each in enumerate(checklist(facts)[:GATING], 1) if not each.answer]
    if terms and terms.demonstration:
        return False, f"This is a {DEMONSTRATION}."
    reasons = {
        f"it scores {sum(scores)} of 12, and needs {NEEDED}": sum(scores) < NEEDED,
        "a test scores zero": 0 in scores,
        f"the checklist has a no at {', '.join(failed)}": failed,
        "the evaluator declares a stake in the result": terms
        and not terms.evaluator.is_independent,
    }
    if why := [reason for reason, holds in reasons.items() if holds]:
        return False, f"This evaluation is not independent: {'; '.join(why)}."
    return (
        True,
        "This evaluation is independent, by its evidence and what was declared. It scores "
        f"{sum(scores)} of 12.",
    )
