"""A scorer against the labels of its rounds, and whether it has earned the right to decide."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from earwitness.core.labelling import Item, Rubric
from earwitness.core.score import UNMEASURED
from earwitness.stats.estimate import Estimate
from earwitness.verdicts.judges import agreement, rounded_down
from earwitness.verdicts.labels import NONE, Agreement, Judge, Labels, Rater, Scale, Status

_ENOUGH_TO_TELL = 10


@dataclass(frozen=True)
class Labelled:
    call_id: str
    serial: int
    name: str
    group: tuple[str, str]
    """Its kind of caller, and its language."""
    people: Mapping[str, str]
    judge: str | None
    held_back: bool
    is_fair: bool
    """Whether today's judge cannot have been tuned on it."""
    weight: float = 1
    """The less likely it was to be drawn, the more calls it stands for."""
    fair_weight: float = 1
    """Its weight among the fair calls alone."""
    stands_for: Mapping[str, float] = field(default_factory=dict)
    """By round, how many calls, among the fair ones."""


@dataclass(frozen=True)
class Standing:
    status: Status = "unmeasured"
    kappa: Estimate | None = None
    reason: str = "nobody has labelled these calls"

    @property
    def words(self) -> str:
        if self.status == "unmeasured" or self.kappa is None:
            return UNMEASURED
        return (
            f"{self.status}: kappa {rounded_down(self.kappa.estimate)} with people on "
            f"{self.kappa.n:,} calls"
        )


def group_of(kind: str, language: str) -> tuple[str, str]:
    """A new voice or model for a simulated caller does not make it another kind to a judge."""
    return (kind.rpartition(" ")[0] if "," in kind else kind), language.partition("-")[0].lower()


def stands_for(items: Sequence[Item], labelled: Collection[str]) -> dict[Item, float]:
    """How many calls each labelled item of a sample stands for. `items` are of all the rounds.

    A call that another round has too may have its labels from there. Such calls are mostly of the
    rare bands, so they count only as far as the rest of the round has been labelled.
    """
    rounds_of, found = Counter(each.call_id for each in items), {}
    for round_id in dict.fromkeys(each.round_id for each in items):
        drawn = [each for each in items if each.round_id == round_id]
        own = [each for each in drawn if rounds_of[each.call_id] == 1]
        told_by = own if len(own) >= _ENOUGH_TO_TELL else drawn
        progress = sum(each.call_id in labelled for each in told_by) / len(told_by)
        for each in drawn:
            share = progress if rounds_of[each.call_id] > 1 else 1
            if each.probability and share and each.call_id in labelled:
                found[each] = share / each.probability
    return found


def fair(labelled: Sequence[Labelled]) -> list[Labelled]:
    return [replace(each, weight=each.fair_weight) for each in labelled if each.is_fair]


def measured(rubric: Rubric, labelled: Sequence[Labelled]) -> Agreement | None:
    if not labelled:
        return None
    levels, everyone = list(rubric.answers), np.arange(len(labelled))

    def rater(answers: Sequence[str | None], *, whole: bool) -> Rater:
        codes = np.array([NONE if each is None else levels.index(each) for each in answers])
        return (
            Rater(everyone, codes)
            if whole
            else Rater(everyone[codes != NONE], codes[codes != NONE])
        )

    names = sorted({name for each in labelled for name in each.people})
    people = {
        name: rater([each.people.get(name) for each in labelled], whole=False) for name in names
    }
    judges = {rubric.scorer: rater([each.judge for each in labelled], whole=True)}
    ids = [each.call_id for each in labelled]
    places, weights = (
        np.arange(11.0) if rubric.scale == "ten" else None,
        np.array([e.weight for e in labelled]),
    )
    scale: Scale = "nominal" if places is None else "interval"
    return agreement(
        Labels(ids, levels, scale, places, people, judges, weights=weights, meets_halfway=True)
    )


def judge_in(found: Agreement | None) -> Judge | None:
    return next(iter(found.judges.values())) if found else None


def standing(rubric: Rubric, labelled: Sequence[Labelled]) -> Standing:
    """By the labels that it cannot have been tuned on. Tuning only flatters, so any can sink it."""
    found = judge_in(measured(rubric, fair(labelled)))
    if not all(each.is_fair for each in labelled) and not (found and found.status == "unfit"):
        everything = judge_in(measured(rubric, labelled))
        found = everything if everything and everything.status == "unfit" else found
    if found is None:
        return (
            Standing(reason="it has changed, and no held-back call is labelled")
            if labelled
            else Standing()
        )
    return Standing(found.status, found.kappa, found.reason)


def worst(standings: Sequence[Standing]) -> Standing:
    order = ["unfit", "unmeasured", "tentative", "validated"]
    return min(standings, key=lambda each: order.index(each.status), default=Standing())
