"""How many calls a comparison needs: by the textbook, and by the tests that we decide with."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import scipy

from earwitness.stats.contrasts import combined
from earwitness.stats.estimate import TAIL, Floats, Ints
from earwitness.stats.exact import log_choose
from earwitness.stats.means import score_interval, t_of, wilson, z_of
from earwitness.stats.sequential import Looks, boundary, inflation

_ENUMERATED = 20_000
_SIMULATED_RUNS = 40_000


@dataclass(frozen=True)
class Size:
    """Calls in each arm."""

    textbook: int
    recommended: int
    method: str
    looks: list[int] | None = None
    average: int | None = None
    """What a run with looks takes on average, if the change is real."""


@dataclass(frozen=True)
class Aim:
    power: float = 0.8
    tail: float = TAIL
    looks: int = 1

    def textbook(self, change: float, null_variance: float, variance: float) -> int:
        reach = z_of(self.tail) * sqrt(null_variance) + z_of(1 - self.power) * sqrt(variance)
        return max(1, ceil((reach / change) ** 2))

    def fewest(self, power_at: Callable[[int], float], start: int) -> int:
        """Exact tests gain power in steps, and may lose a little again, so it must hold on."""
        sizes = range(max(2, start), 3 * start + 50)
        return sizes.start + bisect_left(
            sizes, self.power, key=lambda n: min(power_at(n), power_at(n + 1))
        )

    def size(self, textbook: int, fixed: int, method: str) -> Size:
        if self.looks == 1:
            return Size(textbook, fixed, method)
        most, mean = inflation(self.looks, self.power, self.tail)
        looks = Looks(self.looks, max(self.looks, ceil(fixed * most)))
        return Size(textbook, looks.planned, method, looks.sizes, ceil(fixed * mean))


def for_scores(sd: float, change: float, correlation: float | None, aim: Aim) -> Size:
    """Paired if there is a correlation."""
    variance = 2 * sd**2 * (1 - (correlation or 0))
    textbook = aim.textbook(change, variance, variance)

    def power_at(n: int) -> float:
        freedom = 2 * n - 2 if correlation is None else n - 1
        limit, shift = t_of(aim.tail, freedom), abs(change) * sqrt(n / variance)
        return 1 - float(np.nan_to_num(scipy.special.nctdtr(freedom, shift, limit)))

    fixed = aim.fewest(power_at, textbook)
    if correlation is None:
        return aim.size(textbook, fixed + 1, "Welch interval")
    # The guards against skew cost about one case, and no sign-flip test rejects on very few.
    fixed = max(fixed + 1, 1 + ceil(-np.log2(aim.tail)))
    return aim.size(textbook, fixed, "paired t interval")


def for_rates(rate: float, change: float, aim: Aim) -> Size:
    other = rate + change
    variance = rate * (1 - rate) + other * (1 - other)
    textbook = aim.textbook(change, variance, variance)
    if textbook > _ENUMERATED:
        fixed = textbook + ceil(2 / abs(change))  # the continuity correction
    else:
        low, high = sorted([rate, other])
        fixed = aim.fewest(lambda n: _fisher_power(n, low, high, aim.tail), textbook)
    return aim.size(textbook, fixed, "Fisher exact test")


def for_paired_rates(discordant: float, change: float, aim: Aim) -> Size:
    change, method = abs(change), "exact McNemar test"
    textbook = aim.textbook(change, discordant, discordant - change**2)
    if textbook * discordant > 50 * _ENUMERATED:
        return aim.size(textbook, textbook + ceil(2 / change), method)
    wins = min(1.0, (1 + change / discordant) / 2)

    def power_at(n: int) -> float:
        differing = _likely(n, discordant)
        allowed = _losses_allowed(differing, aim.tail)
        rejects = np.where(
            allowed >= 0, scipy.special.bdtr(allowed.clip(0), differing, 1 - wins), 0
        )
        return float(_binomial(n, differing, discordant) @ rejects)

    if aim.looks == 1:
        return Size(textbook, aim.fewest(power_at, textbook), method)
    planned = max(aim.looks, ceil(textbook * inflation(aim.looks, aim.power, aim.tail)[0]))
    while True:
        looks = Looks(aim.looks, planned)
        power, average = _simulate(looks, discordant, wins, aim.tail)
        if power >= aim.power + 2 * sqrt(aim.power * (1 - aim.power) / _SIMULATED_RUNS):
            return Size(textbook, planned, method, looks.sizes, round(average))
        planned += ceil(planned / 100)


def for_margin(margin: float, rate: float, discordant: float | None, aim: Aim) -> Size:
    """To show that a rate is no worse, when it is in truth the same.

    It is where the interval still clears the margin on a run as unlucky as the power allows.
    """
    variance = 2 * rate * (1 - rate) if discordant is None else discordant

    def clears(n: int) -> bool:
        loss = z_of(1 - aim.power) * sqrt(variance / n) + 0.5 / n
        if discordant is None:
            a = min(1, max(loss, rate + loss / 2))
            interval = combined(a, wilson(a, n), a - loss, wilson(a - loss, n))
        else:
            won = max(0, discordant - loss) / 2
            counts = n * np.array([won + loss, max(0, 1 - 2 * won - loss), won])
            interval = score_interval(np.array([-1.0, 0, 1]), (-1, 1), counts)
        return interval(aim.tail)[0] > -margin

    fixed = 4 + bisect_left(range(4, 10**10), True, key=clears)
    method = "Newcombe interval" if discordant is None else "Tango interval"
    return aim.size(aim.textbook(margin, variance, variance), fixed, method)


def _likely(n: int, share: float) -> Ints:
    reach = 6 * sqrt(n * share * (1 - share)) + 6
    return np.arange(max(0, int(n * share - reach)), min(n, int(n * share + reach)) + 1)


def _binomial(n: int, k: Ints, share: float) -> Floats:
    kept = k.clip(0, n)
    logs = (
        log_choose(n, k)
        + scipy.special.xlogy(kept, share)
        + scipy.special.xlog1py(n - kept, -share)
    )
    return np.asarray(np.exp(logs))


def _losses_allowed(differing: Ints, tail: float) -> Ints:
    """The most pairs that may go the other way while McNemar's test rejects, or -1."""
    distinct, back = np.unique(differing, return_inverse=True)
    guess = np.floor((distinct - z_of(tail) * np.sqrt(distinct)) / 2).astype(int)
    near = guess[:, None] + np.arange(-3, 4)
    chance = scipy.special.bdtr(near.clip(0, distinct[:, None]), distinct[:, None], 0.5)
    return np.asarray(np.where((near >= 0) & (chance <= tail), near, -1).max(axis=1)[back])


def _fisher_power(n: int, low: float, high: float, tail: float) -> float:
    totals = _likely(2 * n, (low + high) / 2)[:, None]
    reach = int(n * (high - low) / 2 + 3 * sqrt(n) + 6)
    fewer = totals // 2 + np.arange(-reach, 1)
    null = np.exp(log_choose(n, fewer) + log_choose(n, totals - fewer) - log_choose(2 * n, totals))
    chances = _binomial(n, fewer, low) * _binomial(n, totals - fewer, high)
    return float(chances[null.cumsum(axis=1) <= tail].sum())


def _simulate(looks: Looks, discordant: float, wins: float, tail: float) -> tuple[float, float]:
    """The power and the mean length of runs with looks at paired rates."""
    random, sizes = np.random.default_rng(0), np.array(looks.sizes)
    new = random.binomial(np.diff(sizes, prepend=0), discordant, (_SIMULATED_RUNS, looks.count))
    differing, lost = new.cumsum(axis=1), random.binomial(new, 1 - wins).cumsum(axis=1)
    won = differing - 2 * lost > boundary(looks.count, tail) * np.sqrt(differing)
    won &= lost <= _losses_allowed(differing.ravel(), tail).reshape(lost.shape)
    ever = won.any(axis=1)
    return float(ever.mean()), float(np.where(ever, sizes[won.argmax(axis=1)], sizes[-1]).mean())
