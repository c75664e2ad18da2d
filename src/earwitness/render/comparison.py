"""A comparison as interval plots and remarks, the same for the page and the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from earwitness.core.units import Unit, amount, change, plural, span
from earwitness.render.intervals import Plot, Row
from earwitness.stats.estimate import Estimate
from earwitness.verdicts.results import ArmResult, Check, Comparison, Slice
from earwitness.verdicts.words import listed

_ROLES = {"gate": "Gate", "primary": "Difference in", "counter": "Counter-metric"}
_MISSING_SHOWN = 20
_PAIRS_SHOWN = 15


def plots(comparison: Comparison) -> list[Plot]:
    found = [_arms(comparison)]
    for _, group in groupby(comparison.checks, lambda check: (check.role, check.metric)):
        checks = list(group)
        if comparison.leaderboard and len(checks) > _PAIRS_SHOWN:
            first = comparison.leaderboard[0].arm
            checks = [check for check in checks if first in {check.candidate, check.baseline}]
        if any(check.difference for check in checks):
            found.append(_differences(comparison, checks))
    for by, slices in groupby(comparison.slices, lambda each: each.by):
        found.append(_slices(comparison, by, list(slices)))
    if comparison.pass_k:
        rows = [
            _level(f"{arm} pass^{k}", plural(each.n, comparison.noun), each, "share")
            for arm, by_k in comparison.pass_k.items()
            for k, each in by_k.items()
        ]
        found.append(Plot("Chance that k tries at a case all pass", "share", rows))
    return found


def _level(label: str, detail: str, found: Estimate | ArmResult, unit: Unit) -> Row:
    if found.estimate is None:
        return Row(label, detail, "none", "")
    value, ends = amount(found.estimate, unit), span(found.low, found.high, unit)
    return Row(label, detail, value, ends, found.estimate, found.low, found.high)


def _difference(label: str, detail: str, found: Estimate | None, unit: Unit, tone: str) -> Row:
    if found is None:
        return Row(label, detail, "none", "", tone=tone)
    value, ends = change(found.estimate, unit), span(found.low, found.high, unit, signed=True)
    return Row(label, detail, value, ends, found.estimate, found.low, found.high, tone)


def _counts(arm: ArmResult, noun: str) -> str:
    parts = [plural(arm.n, noun)]
    if arm.calls - arm.missing - arm.not_applicable >= 2 * arm.n > 0:
        parts.append(plural(arm.calls, "row"))
    counts = {"missing": arm.missing, "not applicable": arm.not_applicable}
    return ", ".join(parts + [f"{count:,} {what}" for what, count in counts.items() if count])


def _arms(comparison: Comparison) -> Plot:
    metric, unit = comparison.metric, comparison.unit
    rows = {
        name: _level(name, _counts(arm, comparison.noun), arm, unit)
        for name, arm in comparison.arms.items()
    }
    ranked = []
    for place in comparison.leaderboard:
        row, ties = rows[place.arm], place.tied_with
        standing = place.out or (f"tied with {listed(ties, 4)}" if ties else "")
        best = place.rank or 0
        rank = "out" if place.out else f"{best}-{best + len(ties)}" if ties else best
        ranked.append(
            replace(
                row,
                label=f"{rank}. {row.label}",
                detail="; ".join(filter(None, [row.detail, standing])),
                tone="out" if place.out else "",
            )
        )
    title = f"Leaderboard on {metric.label}" if ranked else metric.label
    marks = {} if metric.threshold is None else {"threshold": metric.threshold}
    legend = f"95% intervals; {metric.better} is better"
    return Plot(title, unit, ranked or list(rows.values()), marks, legend)


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.4f}"


def _differences(comparison: Comparison, checks: Sequence[Check]) -> Plot:
    adjusted = any(check.p_adjusted != check.p_value for check in checks)
    metric, unit, rows = checks[0].metric, checks[0].unit, []
    for check in checks:
        against = check.baseline or amount(metric.threshold or 0, unit)
        facts: list[str] = [check.verdict]
        if comparison.leaderboard and check.role == "primary":
            facts = [{"pass": "better", "fail": "worse"}.get(check.verdict, "tied")]
        # A p-value knows nothing of a margin, of looks or of missing values.
        if check.p_adjusted is not None and not (metric.margin or comparison.look or check.caveat):
            facts.append("adjusted " * adjusted + p_text(check.p_adjusted))
        if check.difference and abs(check.level - 0.95) > 1e-9:
            facts.append(f"{amount(check.level, 'share')} interval")
        label = f"{check.candidate} minus {against}"
        rows.append(_difference(label, ", ".join(facts), check.difference, unit, check.verdict))
    marks, legend = {"zero": 0.0}, f"{metric.better} is better"
    if metric.margin:
        marks["margin"] = metric.margin * (1 if metric.better == "lower" else -1)
        legend += f"; the broken line is the margin, {change(marks['margin'], unit)}"
    title = f"{_ROLES[checks[0].role]}{':' * (checks[0].role != 'primary')} {metric.label}"
    return Plot(title, unit, rows, marks, legend, signed=True)


def _slices(comparison: Comparison, by: str, slices: Sequence[Slice]) -> Plot:
    unit, rows = comparison.unit, []
    several = len({each.candidate for each in slices}) > 1
    for each in slices:
        label = f"{each.value}: {each.candidate}" if several else each.value
        own = each.arms[each.candidate]
        if each.baseline is None:
            row = _level(label, _counts(own, comparison.noun), own, unit)
            rows.append(replace(row, tone="exploratory"))
            continue
        values = [
            "none" if arm.estimate is None else amount(arm.estimate, unit)
            for arm in (own, each.arms[each.baseline])
        ]
        detail = each.caveat or f"{' against '.join(values)}, {_counts(own, comparison.noun)}"
        rows.append(_difference(label, detail, each.difference, unit, "exploratory"))
    baseline = slices[0].baseline
    title = f"{comparison.metric.label} by {by}"
    if baseline is not None:
        title += f": {'each' if several else slices[0].candidate} minus {baseline}"
    legend = "These decide nothing: by chance alone, one slice in twenty stands out"
    marks = {} if baseline is None else {"zero": 0.0}
    return Plot(title, unit, rows, marks, legend, "exploratory", signed=baseline is not None)


def remarks(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(_remarks(comparison)))


def _remarks(comparison: Comparison) -> Iterator[str]:
    for check in comparison.checks:
        if check.method:
            yield f"Method for {check.metric.label}: {check.method}."
    if any(check.p_adjusted != check.p_value for check in comparison.checks):
        yield "Holm's method widens the intervals, so that all the arms share one 5% risk."
    if comparison.look:
        yield "The looks share one 5% risk, on a Wang-Tsiatis boundary."
    if (best := comparison.best_of) and best.inflation:
        yield (
            f"Among {best.tried} equally good configurations, the best would be expected to "
            f"flatter itself by {change(best.inflation, comparison.unit, signed=False)} "
            f"({best.standard_errors:.2f} standard errors)."
            + " Confirm the winner on new cases."
            * (comparison.verdict == "pass")
        )
    for check in comparison.checks:
        for arm, cases in check.missing.items():
            yield (
                f"{arm} has no value for {check.metric.name} in "
                f"{plural(len(cases), comparison.noun)}: "
                f"{listed(cases, _MISSING_SHOWN)}."
            )
