"""Planned looks at a growing run, on a Wang-Tsiatis boundary."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from math import ceil, pi, sqrt

import numpy as np
import scipy

from earwitness.core.errors import InputError
from earwitness.stats.estimate import TAIL, Floats
from earwitness.stats.means import z_of

MAX_LOOKS = 20
_SHAPE = 0.25  # 0 would be O'Brien and Fleming's, and 0.5 Pocock's


@dataclass(frozen=True)
class Looks:
    """Evenly spaced, with the last at `planned` cases."""

    count: int
    planned: int

    def __post_init__(self) -> None:
        if not 2 <= self.count <= MAX_LOOKS:
            raise InputError(f"plan 2 to {MAX_LOOKS} looks, not {self.count}")
        if self.planned < self.count:
            raise InputError(f"{self.count} looks need at least {self.count} planned cases")

    @property
    def sizes(self) -> list[int]:
        return [ceil(self.planned * look / self.count) for look in range(1, self.count + 1)]

    def tail(self, look: int, overall: float = TAIL) -> float:
        """The tail to use at a look, counted from 1, so that all of them add up to `overall`."""
        return float(scipy.special.ndtr(-boundary(self.count, overall)[look - 1]))


@cache
def boundary(count: int, tail: float = TAIL) -> Floats:
    """The z to pass at each look."""
    shape = (np.arange(1, count + 1) / count) ** (_SHAPE - 0.5)

    def is_safe(step: int) -> bool:
        return bool(crossings(shape * step / 1e4).sum() <= tail)

    return shape * bisect_left(range(10**5), True, key=is_safe) / 1e4


def crossings(z: Floats, drift: float = 0.0) -> Floats:
    """The chance of first leaving the boundary upwards at each look.

    `drift` is the mean of z at the last look. The density of the running sum is carried from
    look to look by numerical integration (Armitage, McPherson and Rowe).
    """
    step = drift / sqrt(len(z))
    at, mass, chances = np.zeros(1), np.ones(1), []
    for look, limit in enumerate(z * np.sqrt(np.arange(1, len(z) + 1))):
        chances.append(mass @ scipy.special.ndtr(at + step - limit))
        if look < len(z) - 1:
            nodes, weights = _nodes()
            density = np.exp(-((limit * nodes[:, None] - at - step) ** 2) / 2) / sqrt(2 * pi)
            at, mass = limit * nodes, limit * weights * (density @ mass)
    return np.array(chances)


@cache
def _nodes() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(96)


def inflation(count: int, power: float, tail: float = TAIL) -> tuple[float, float]:
    """The most and the mean that such a run takes, as multiples of one with a single look."""
    z = boundary(count, tail)
    drift = bisect_left(range(20_000), power, key=lambda at: crossings(z, at / 1e3).sum()) / 1e3
    most = (drift / (z_of(tail) + z_of(1 - power))) ** 2
    saved = crossings(z, drift) @ (1 - np.arange(1, count + 1) / count)
    return most, most * (1 - float(saved))
