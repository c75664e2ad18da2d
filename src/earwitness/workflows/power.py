"""How many calls a comparison needs, from what is assumed or from measured noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.metric import Percent
from earwitness.core.units import Unit
from earwitness.stats import power as sizes
from earwitness.stats.estimate import TAIL
from earwitness.stats.means import t_of
from earwitness.stats.noise import Noise
from earwitness.stats.noise import noise as measure_noise
from earwitness.stats.power import Aim, Size
from earwitness.stats.sequential import Looks
from earwitness.tables.reading import Source
from earwitness.verdicts.outcomes import Outcomes
from earwitness.workflows.outcome_table import Layout, read_outcomes

MAX_CALLS = 10**9
_RATE_CHANGE = 0.05


def _aim(power: float, looks: int, tried: int) -> Aim:
    if not 0.5 <= power <= 0.999:
        raise InputError(f"--power is a fraction from 0.5 to 0.999, and not {power:g}")
    if tried < 1:
        raise InputError("--tried counts candidates, so it is 1 or more")
    if looks != 1:
        Looks(looks, planned=MAX_CALLS)
    return Aim(power, TAIL / tried, looks)


def _require_visible(change: float, sd: float) -> None:
    if not abs(change) * sqrt(MAX_CALLS) > 4 * sd:
        raise InputError(f"a change of {change:g} is too small for any number of calls to show")


def power(
    *,
    change: float | None = None,
    margin: float | None = None,
    rate: float | None = None,
    sd: float | None = None,
    discordant: float | None = None,
    correlation: float | None = None,
    power: float = 0.8,
    looks: int = 1,
    tried: int = 1,
) -> Size:
    """Calls in each arm. `discordant` pairs the arms for a rate, and `correlation` for a score."""
    aim = _aim(power, looks, tried)
    if (change is None) == (margin is None):
        raise InputError("give the --change to find or a --margin, as in --rate 0.8 --change 0.05")
    change = change or margin or 0
    if sd is not None:
        if isinstance(change, Percent):
            raise InputError("with --sd, give the change in the score's own unit, with no %")
        if rate is not None or discordant is not None:
            raise InputError("--sd is for scores, and --rate and --discordant for pass or fail")
        if not 0 < sd < 1e100:
            raise InputError(f"--sd must be above 0, and is {sd:g}")
        if correlation is not None and not -1 <= correlation < 1:
            raise InputError(f"--correlation lies from -1 to under 1, and is {correlation:g}")
        _require_visible(change, sd)
        return sizes.for_scores(sd, change, correlation, aim)
    if correlation is not None:
        raise InputError("--correlation goes with --sd; for a rate, give --discordant")
    if margin is not None:
        shares = [each for each in (rate, discordant) if each is not None]
        if not shares or not 0 < margin < 1 or not all(0 <= each <= 1 for each in shares):
            raise InputError("write fractions, such as --rate 0.9 --margin 0.03")
        _require_visible(margin, 0.5)
        return sizes.for_margin(margin, rate or 0, discordant, aim)
    if rate is not None and not (0 <= rate <= 1 and -1e-9 <= rate + change <= 1 + 1e-9):
        raise InputError(
            f"a rate cannot go from {rate:g} to {rate + change:g}; write fractions, "
            "such as --rate 0.8 --change 0.05"
        )
    _require_visible(change, 0.5)
    if discordant is not None:
        most = 1 if rate is None else 1 - abs(2 * rate + change - 1)
        if not abs(change) - 1e-9 <= discordant <= most + 1e-9:
            raise InputError(
                f"--discordant is the share of cases in which the arms differ, which here "
                f"lies from {abs(change):g} to {most:g}, and is not {discordant:g}"
            )
        return sizes.for_paired_rates(max(discordant, abs(change)), change, aim)
    if rate is None:
        raise InputError("give --rate for pass or fail, --sd for a score, or --from a table")
    return sizes.for_rates(rate, min(1 - rate, max(-rate, change)), aim)


@dataclass(frozen=True)
class MetricNoise:
    unit: Unit
    cases: int
    mean: float
    sd: float
    correlation: float | None
    """None if no case was run twice. All else is then for independent arms."""
    discordant: float | None
    gap: float | None
    """The widest seen between two arms, or two repeats."""
    smallest_change: float
    """What a run of `cases` in each arm finds as often as the power asks."""
    safe_threshold: float
    """Noise alone moves the difference less than this 19 times in 20, and did so here."""
    change: float
    size: Size | None
    calls_range: tuple[int, int] | None
    """What the uncertainty in the noise allows. None, like `size`, if nothing varied."""
    notes: list[str]


def noise(
    table: Source,
    *,
    metrics: str | Sequence[str] = (),
    change: float | None = None,
    power: float = 0.8,
    looks: int = 1,
    tried: int = 1,
    layout: Layout | None = None,
) -> dict[str, MetricNoise]:
    """Measure how far each metric moves by chance.

    From repeats, if the table has them, and otherwise from arms that are the same agent."""
    aim = _aim(power, looks, tried)
    metrics = [metrics] if isinstance(metrics, str) else metrics
    outcomes = read_outcomes(table, metrics or None, (), layout or Layout())
    if not outcomes.measures:
        raise InputError("the table has no column of numbers or outcomes")
    return {name: _of_metric(outcomes, name, change, aim) for name in outcomes.measures}


def _of_metric(outcomes: Outcomes, name: str, change: float | None, aim: Aim) -> MetricNoise:
    measure, arm_count = outcomes.measures[name], len(outcomes.arms.texts)
    known = ~np.isnan(measure.values)
    arms, cases = outcomes.arms.codes[known], outcomes.cases.codes[known]
    repeats = outcomes.repeats.codes[known] if outcomes.repeats else np.zeros_like(arms)
    twins = cases * arm_count + arms
    # Turns and conditions are averaged first, as `compare` does.
    tries = twins * (repeats.max(initial=0) + 1) + repeats
    _, first, which = np.unique(tries, return_index=True, return_inverse=True)
    values = np.bincount(which, measure.values[known]) / np.bincount(which)
    arms, cases, repeats, twins = arms[first], cases[first], repeats[first], twins[first]
    repeated = len(np.unique(twins)) < len(twins)
    is_rate = bool(measure.is_rate and np.all(values == values.round()))
    found = None
    if len(values):
        found = measure_noise(values, arms, twins if repeated else cases, is_rate=is_rate)
    if found is None:
        raise InputError(f"{name} has too few values to measure its noise")
    n = max(2, round(len(np.unique(twins)) / len(np.unique(arms))))
    gaps = []
    for rows in [arms == arm for arm in np.unique(arms)] if repeated else [arms >= 0]:
        runs = (repeats if repeated else arms)[rows]
        whole = np.bincount(runs) > len(np.unique(cases[rows])) / (2 if repeated else 2 * arm_count)
        if whole.sum() > 1:
            gaps.append(np.ptp(np.bincount(runs, values[rows])[whole] / np.bincount(runs)[whole]))
    gap, error = float(max(gaps)) if gaps else None, sqrt(found.variance / n)
    if change is None:
        change = _RATE_CHANGE if measure.is_rate else float(f"{found.sd / 2:.1g}")
    elif measure.is_rate and abs(change) >= 1:
        raise InputError(f"{name} is a rate, so --change is a fraction; choose one with --metric")
    elif isinstance(change, Percent) and measure.extent[1] > 1:
        raise InputError(f"{name} is no rate, so give --change in its own unit, with no %")
    notes = []
    if (rows_each := known.sum() / len(values)) > 1.05:
        notes.append(
            f"A call here is a case's {rows_each:.1f} rows, averaged. If they are separate tries, "
            "number them in a repeat column."
        )
    if not repeated and gap and gap > 4 * error:
        notes.append("These arms differ by more than noise, so they are not one agent run twice.")
    size, calls_range = None, None
    if found.variance > 0:
        _require_visible(change, sqrt(found.variance))
        size, low, high = (
            _size(found, variance, change, aim, is_rate=is_rate)
            for variance in (found.variance, *found.variance_range)
        )
        calls_range = low.recommended, high.recommended
    return MetricNoise(
        measure.shown_in,
        n,
        found.mean,
        found.sd,
        found.correlation,
        found.variance if is_rate and found.correlation is not None else None,
        gap,
        (t_of(aim.tail, n - 1) + t_of(1 - aim.power, n - 1)) * (error or _unseen(found, n)),
        max(t_of(aim.tail, n - 1) * (error or _unseen(found, n)), gap or 0),
        change,
        size,
        calls_range,
        notes,
    )


def _unseen(found: Noise, n: int) -> float:
    """The standard error that a rate which never varied may still have."""
    return sqrt(found.variance_range[1] / n)


def _size(found: Noise, variance: float, change: float, aim: Aim, *, is_rate: bool) -> Size:
    if is_rate and found.correlation is not None:
        return sizes.for_paired_rates(min(1, max(variance, abs(change))), change, aim)
    if is_rate:
        rate = 0.5 - sqrt(max(0, 0.25 - variance / 2))
        return sizes.for_rates(min(rate, 1 - abs(change)), abs(change), aim)
    return sizes.for_scores(
        sqrt(variance / 2), change, None if found.correlation is None else 0.0, aim
    )
