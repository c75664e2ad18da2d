"""A bundle, read as data: its run, its registration and its ledgers, and where they disagree."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

from earwitness.core.call import Call
from earwitness.core.case import Case
from earwitness.core.registration import Event, Registered, chained, sha256_of
from earwitness.core.run import Listing, Run
from earwitness.core.score import Score
from earwitness.evidence.archive import Reader
from earwitness.verdicts.award import DECIDING, bound, differences
from earwitness.workflows.bundle import configuration_of, exclusions_of
from earwitness.workflows.register import documents


@dataclass(frozen=True)
class Kept:
    """A score as the bundle has it."""

    scorer: str
    version: str | None
    """None for a person's label."""
    score: Score


def _events(archive: Reader, name: str) -> Iterator[Event]:
    if name in archive:
        with archive.open(name) as file:
            yield from (Event(**json.loads(line)) for line in file)


class Dossier:
    """It raises whatever a member that is missing or malformed makes it raise."""

    def __init__(self, archive: Reader) -> None:
        self.archive = archive
        self.about: dict[str, Any] = json.loads(archive.text("about.json"))
        listing = Listing.model_validate_json(
            next(e.body for e in _events(archive, "log.jsonl") if e.kind == "Listing")
        )
        names = [f"suite/{each}.json" for each in listing.cases]
        cases = [
            Case.model_validate_json(archive.text(each)) if each in archive else None
            for each in names
        ]
        self.run = Run(str(self.about["run"]), int(self.about["started_ms"]), listing, cases)
        self.run.read((each.kind, each.hash, each.body) for each in _events(archive, "log.jsonl"))
        self.texts = [archive.text(each) for each in archive.names("plan/")]
        self.documents = list(map(Registered.model_validate_json, self.texts))
        self.plan_events, self.set_events = (
            list(_events(archive, f"ledger/{n}.jsonl")) for n in ("plan", "held-out")
        )

    @property
    def content(self) -> dict[str, Any]:
        return self.documents[-1].content if self.documents else {}

    def call(self, id_: str) -> tuple[Call, list[Kept]]:
        rows = json.loads(self.archive.text(f"calls/{id_}/scores.json"))
        kept = [
            Kept(row["scorer"], row["version"], Score.model_validate(row["score"])) for row in rows
        ]
        return Call.model_validate_json(self.archive.text(f"calls/{id_}/call.json")), kept

    def problems(self) -> Iterator[str]:
        run, listing, archive = self.run, self.run.listing, self.archive
        if not run.is_intact:
            yield "log.jsonl has been reordered or edited: its chain of hashes is broken"
        for each in listing.cases:
            if archive.hashes.get(f"suite/{each}.json") != each:
                yield f"suite/{each}.json is not the case that was run"
        plan = listing.plan
        due = product(
            range(len(listing.cases)),
            plan.conditions or [""],
            range(1, plan.repeats + 1),
            listing.codes,
        )
        if len(listing.trials) != len(set(listing.trials)) or not _is_all(set(listing.trials), due):
            yield "the log does not list every trial of the plan, once each"
        for name, value in (
            ("configuration", configuration_of(run)),
            ("exclusions", exclusions_of(run)),
        ):
            if json.loads(archive.text(f"{name}.json")) != value:
                yield f"{name}.json is not as the log has it"
        for name, events in ("plan", self.plan_events), ("held-out", self.set_events):
            befores = ["", *(each.hash for each in events)]
            if any(
                chained(b, e.kind, e.body) != e.hash for b, e in zip(befores, events, strict=False)
            ):
                yield f"ledger/{name}.jsonl has been reordered or edited"
        if self.texts or listing.registered or plan.registration:
            yield from self._of_registration()

    def _of_registration(self) -> Iterator[str]:
        run, listing, texts = self.run, self.run.listing, tuple(self.texts)
        if not texts or texts != listing.registered or sha256_of(texts[-1]) != listing.plan_hash:
            yield "the plan has been edited: it is not the one that the log was begun under"
            return
        if documents(self.plan_events)[: len(texts)] != texts:
            yield "the plan is not the one in its ledger"
        for (text, old), (_, new) in pairwise(zip(texts, self.documents, strict=True)):
            changed = differences(old.content, new.content)
            if new.amends != sha256_of(text) or list(new.changed) != changed:
                yield "an amendment does not follow from the last plan, or hides what it changed"
            if f"plan.{DECIDING[0]}" in changed:
                yield "an amendment switches the primary metric"
        if any(each.signer != self.archive.key for each in self.documents) and self.archive.key:
            yield "it is signed with another key than the one that the plan registered"
        own = json.loads(json.dumps(bound(listing)))
        if changed := differences({name: self.content.get(name) for name in own}, own):
            yield f"the run does not follow the registered plan, in {', '.join(changed[:6])}"
        scoring = self.content["scoring"]
        if not run.scoring or (run.scoring.pipeline, self.about["scorers"]) != (
            scoring["pipeline"],
            scoring["settings"],
        ):
            yield "it was not scored in the way that was registered"
        if split := self.content["held_out"]:
            manifests = [
                each.told["manifest"] for each in self.set_events[:1] if each.kind == "split"
            ]
            if list(map(sha256_of, manifests)) != [split["sha256"]]:
                yield "the held-out manifest is not the one that was registered"
        ledgers = [("plan", self.plan_events, "run"), ("plan", self.plan_events, "unblinded")]
        for name, events, kind in ledgers + [("held-out", self.set_events, "use")] * bool(split):
            if not any(each.kind == kind and each.told.get("run") == run.id for each in events):
                yield f"ledger/{name}.jsonl has been cut short: it lacks this run"
                break
        if not run.unblinded:
            yield "the log ends before scoring closed"


def _is_all(listed: set[Any], due: Iterator[Any]) -> bool:
    """It stops at the first that is lacking, however many a forged plan asks for."""
    count = 0
    for count, each in enumerate(due, 1):  # noqa: B007
        if each not in listed:
            return False
    return count == len(listed)
