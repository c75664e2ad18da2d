"""Labels from people and judges, and what is found of their agreement."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from earwitness.stats.estimate import Estimate, Floats, Ints

Scale = Literal["nominal", "ordinal", "interval"]
Status = Literal["unmeasured", "unfit", "tentative", "validated"]

NONE = -1


@dataclass(frozen=True)
class Rater:
    items: Ints
    labels: Ints
    """Places in `Labels.levels`, or `NONE` for an empty answer."""


@dataclass(frozen=True)
class Labels:
    items: list[str]
    levels: list[str]
    """In order, unless the scale is nominal."""
    scale: Scale
    places: Floats | None
    people: dict[str, Rater]
    judges: dict[str, Rater]
    chances: Floats | None = None
    """How likely each item was to be picked for people to label."""
    evenly_spaced: bool = False
    weights: Floats | None = None
    """How many calls each item stands for. A judge's agreement is then over all of those."""
    meets_halfway: bool = False
    """On a long scale two people seldom give the very same, and only the easy calls would count."""

    def places_between(self, first: Ints, second: Ints) -> Floats | None:
        """Ranks are of the labels that these two used, so that no other rater can move them."""
        if self.scale != "ordinal" or self.evenly_spaced:
            return self.places
        used = np.bincount(np.concatenate([first, second]), minlength=len(self.levels)) > 0
        return used.cumsum().astype(float)


@dataclass(frozen=True)
class People:
    raters: list[str]
    n: int
    """Items with two or more people's labels."""
    labelled: int
    no_majority: int
    blank: int
    """Empty labels."""
    alpha: Estimate | None
    fleiss: Estimate | None
    pairs: dict[str, Estimate]
    """Cohen's kappa."""
    reliable: bool
    reason: str


@dataclass(frozen=True)
class Band:
    band: str
    """Of the people's label."""
    agreement: Estimate
    offset: Estimate | None
    """The judge's label less the people's, on a scale that has an order."""


@dataclass(frozen=True)
class Disagreement:
    item: str
    people: str
    judge: str


@dataclass(frozen=True)
class Corrected:
    label: str
    corrected: Estimate
    judge_alone: Estimate
    labels_alone: Estimate | None
    """None if the labelled items were plainly picked by the judge's answer."""


@dataclass(frozen=True)
class Judge:
    status: Status
    reason: str
    n: int
    blank: int
    """Items with a majority to which it gave an empty answer."""
    kappa: Estimate | None
    """With quadratic weights, unless the scale is nominal. The status rests on it."""
    plain_kappa: Estimate | None
    agreement: Estimate | None
    bands: list[Band]
    confusion: dict[str, dict[str, int]]
    """By the people's label, and then the judge's."""
    disagreements: list[Disagreement]
    rate: Corrected | None


@dataclass(frozen=True)
class Agreement:
    scale: Scale
    levels: list[str]
    people: People
    judges: dict[str, Judge]
