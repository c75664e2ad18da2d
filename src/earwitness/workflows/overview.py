"""What the dashboard's first page shows of some calls, all with one kind of caller."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.selection import Selection
from earwitness.render.dashboard import Failures, Measure, Overview, Point, Series, Slice, Trend
from earwitness.scorers.outcomes import MATTERS
from earwitness.stats.means import rate
from earwitness.stats.summary import PERCENTILES
from earwitness.store.columns import FAILED, NO_TIME, OK, Category, Columns, Mask, Places
from earwitness.store.mirror import Mirror
from earwitness.verdicts.calibration import group_of
from earwitness.workflows.calibrate import correction, labelled_scorers
from earwitness.workflows.measuring import Gauge, sampled
from earwitness.workflows.project import Project

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
_PERIODS_MS = [
    _HOUR_MS,
    6 * _HOUR_MS,
    *(days * _DAY_MS for days in (1, 7, 28, 91, 364, 3640, 364_000)),
]
_A_MONDAY_MS = 4 * _DAY_MS
_MOST_PERIODS, _MOST_LINES, _MOST_SLICES, _MOST_INTENTS = 31, 4, 12, 10
_MOST_KINDS = 50
_SAMPLE_A_SLICE, _SAMPLE_A_LINE = 5000, 8000


@dataclass(frozen=True)
class Dimension:
    name: str
    """`agent`, `agent_version`, `ended_by`, `tag`, `field:NAME` or `score:NAME`."""
    category: Category[str] | None
    """None for tags, of which a call may have several."""


def dimensions(columns: Columns) -> dict[str, Dimension]:
    found: dict[str, Category[str] | None] = {
        n: columns.of_calls[n] for n in ("agent", "agent_version")
    }
    found |= {f"score:{name}": each.labels for name, each in columns.scores.items() if each.labels}
    found |= {"tag": None, "ended_by": columns.of_calls["ended_by"]}
    addressable = (name for name in columns.fields if "=" not in name and name == name.strip())
    found |= {f"field:{name}": columns.fields[name] for name in sorted(addressable)}
    return {name: Dimension(name, each) for name, each in found.items()}


def intent_of(columns: Columns) -> Dimension | None:
    known = {name.lower(): each for name, each in dimensions(columns).items()}
    return next(
        (known[n] for n in ("score:intent", *(f"field:{m}" for m in MATTERS)) if n in known), None
    )


def values_of(
    dimension: Dimension, columns: Columns, mask: Mask, most: int
) -> list[tuple[str | None, int]]:
    if dimension.category:
        return dimension.category.commonest(mask, most)
    counts: Counter[str | None] = Counter()
    for tags, count in columns.tags.commonest(mask, 2000):
        counts.update(dict.fromkeys(sorted(tags) if tags else [None], count))
    return counts.most_common(most)


def _having(dimension: Dimension, columns: Columns, value: str | None) -> Mask:
    if dimension.category:
        return dimension.category.equals(value)
    return (
        columns.tags.equals(None)
        if value is None
        else columns.tags.where(lambda tags: value in tags)
    )


def _parts(
    dimension: Dimension, mirror: Mirror, mask: Mask, most: int
) -> Iterator[tuple[str | None, Mask]]:
    agents: list[Mask] = []
    for value, _ in values_of(dimension, mirror.columns, mask, most):
        if dimension.name != "agent" or value is None:
            yield value, mask & _having(dimension, mirror.columns, value)
            continue
        own = mask & mirror.mask(Selection(agent=value))  # as its link will: in any case, or by id
        if not any(np.array_equal(own, each) for each in agents):
            agents.append(own)
            yield value, own


def overview(
    selection: Selection, metric: str | None, by: str | None, mirror: Mirror, project: Project
) -> Overview:
    """With no `kind` in the selection, it is real callers, or else the commonest kind."""
    project.check(selection)
    project.standings.refresh()
    with mirror.current() as columns:
        everyone = mirror.mask(selection.model_copy(update={"kind": None}))
        kinds = {
            str(kind): count
            for kind, count in columns.of_calls["kind"].commonest(everyone, _MOST_KINDS)
        }
        kind = selection.kind or next(
            (each for each in ("production", *kinds) if each in kinds), "production"
        )
        mask = everyone & columns.of_calls["kind"].equals(kind)
        gauges = _gauges(columns, project)
        measures = _measures(gauges, mask, kind, mirror, project)
        known = dimensions(columns)
        if by and by not in known:
            raise InputError(f"there is nothing called {by!r} to slice by")
        gauge = _chosen(metric, gauges, measures)
        found = Overview(
            kind,
            kinds,
            int(np.count_nonzero(mask)),
            measures,
            list(known),
            failures=_failures(
                columns, mask, [name for name, each in measures.items() if each.counts["failed"]]
            ),
            intent=intent.name if (intent := intent_of(columns)) else None,
        )
        if gauge is None:
            return found
        parts = list(_parts(known[by], mirror, mask, _MOST_SLICES)) if by else []
        slices = [
            Slice(
                value,
                int(np.count_nonzero(own)),
                gauge.estimate(own, _SAMPLE_A_SLICE),
                gauge.counts(own),
            )
            for value, own in parts
        ]
        return replace(
            found, trend=_trend(gauge, columns, mask, parts[:_MOST_LINES]), slices=slices
        )


def summaries(
    selection: Selection, mirror: Mirror, project: Project
) -> list[tuple[str, int, dict[str, Measure]]]:
    """Each kind of caller, with how many calls it has and their measures."""
    project.check(selection)
    project.standings.refresh()
    with mirror.current() as columns:
        mask, kinds, gauges = (
            mirror.mask(selection),
            columns.of_calls["kind"],
            _gauges(columns, project),
        )
        return [
            (
                str(kind),
                count,
                _measures(gauges, mask & kinds.equals(kind), str(kind), mirror, project),
            )
            for kind, count in kinds.commonest(mask, _MOST_KINDS)
        ]


def _gauges(columns: Columns, project: Project) -> dict[str, Gauge]:
    return {name: Gauge(name, each, columns.scores[name]) for name, each in project.scorers.items()}


def _few(mask: Mask) -> Places | None:
    """Their places, if to pick them out is quicker than a pass over all the calls."""
    return np.flatnonzero(mask) if np.count_nonzero(mask) < len(mask) // 30 else None


def _measures(
    gauges: dict[str, Gauge], mask: Mask, kind: str, mirror: Mirror, project: Project
) -> dict[str, Measure]:
    """Those that apply to any of the calls."""
    languages = mirror.columns.of_calls["language"].commonest(mask, 20)
    groups = [group_of(kind, language or "en") for language, _ in languages]
    labelled, found = labelled_scorers(project), {}
    places = _few(mask)
    own = mask if places is None else np.ones(len(places), bool)
    for name, whole in gauges.items():
        gauge = whole if places is None else replace(whole, column=whole.column.at(places))
        counts = gauge.counts(own)
        if not (counts["ok"] or counts["pending"] or counts["error"]):
            continue
        estimates = {}
        labels = gauge.column.labels
        if name in labelled and project.standings.is_only_retested(
            name, counts["ok"], counts["unscored"]
        ):
            continue
        if labels:
            total = int(np.count_nonzero(valued := gauge.valued(own)))
            estimates = {str(v): rate(n, total) for v, n in labels.commonest(valued, 6)}
        else:
            for each in [gauge, replace(gauge, statistic="p95")][
                : 1 + gauge.column.has_observations
            ]:
                estimates |= {each.label: estimate} if (estimate := each.estimate(own)) else {}
        is_judged = bool(project.standings.judges_under(name))
        fixed = (
            correction(name, mask, mirror, project)
            if name in labelled and gauge.is_verdict
            else None
        )
        found[name] = Measure(
            name,
            project.catalogue.listings[name].topic,
            gauge.scorer.description,
            gauge.unit,
            counts,
            estimates,
            "label"
            if labels
            else "verdict"
            if gauge.is_verdict
            else "count"
            if gauge.is_rate
            else "number",
            project.standings.of(name, groups) if is_judged else None,
            fixed.raw if fixed else None,
            fixed.corrected if fixed else None,
        )
    return found


def _chosen(
    metric: str | None, gauges: dict[str, Gauge], measures: dict[str, Measure]
) -> Gauge | None:
    name, _, statistic = (metric or "").partition(":")
    if metric and (
        name not in gauges or gauges[name].column.labels or (statistic or "p50") not in PERCENTILES
    ):
        raise InputError(f"{metric!r} is no number to chart; give a scorer, such as reply_gap:p95")
    usable = [n for n, each in measures.items() if each.estimates and each.form != "label"]
    name = name or next(
        (each for each in ("reply_gap", "task_correct", *usable) if each in usable), ""
    )
    if name and name not in measures and np.count_nonzero(gauges[name].column.state >= OK):
        return None
    return replace(gauges[name], statistic=statistic or "p50") if name else None


def _trend(
    gauge: Gauge, columns: Columns, mask: Mask, parts: list[tuple[str | None, Mask]]
) -> Trend:
    valued, started = gauge.valued(mask), columns.started_ms
    dated = valued & (started != NO_TIME)
    undated = int(np.count_nonzero(valued) - np.count_nonzero(dated))
    named = gauge.name, gauge.label, gauge.unit, undated
    if not dated.any():
        return Trend(*named, [], [])
    times = started[dated]
    first, last = int(times.min()), int(times.max())
    period = next(each for each in _PERIODS_MS if (last - first) // each + 2 <= _MOST_PERIODS + 1)
    edges = list(range(first - (first - _A_MONDAY_MS) % period, last + period + 1, period))
    periods = np.zeros(len(mask), np.uint8)
    periods[dated] = (times - edges[0]) // period
    lines = [
        Series(value, list(_points(gauge, periods, own & dated, edges)))
        for value, own in parts or [(None, mask)]
    ]
    return Trend(*named, edges, lines)


def _points(
    gauge: Gauge, of_all: np.typing.NDArray[np.uint8], mask: Mask, edges: list[int]
) -> Iterator[Point]:
    places = np.flatnonzero(mask)
    periods = of_all.take(places)
    if gauge.is_rate:
        both = np.bincount(
            2 * periods + gauge.column.nonzero.take(places), minlength=2 * len(edges)
        )
        for at, (no, yes) in enumerate(both.reshape(-1, 2).tolist()):
            yield from [Point(edges[at], edges[at + 1], rate(yes, no + yes))] if no + yes else []
        return
    ordered = places[np.argsort(periods, kind="stable")]
    ends = np.cumsum([0, *np.bincount(periods)])
    for at, (start, end) in enumerate(pairwise(ends)):
        if estimate := gauge.of(
            sampled(ordered[start:end], max(400, 2 * _SAMPLE_A_LINE // len(edges)))
        ):
            yield Point(edges[at], edges[at + 1], estimate)


def _packed(mask: Mask) -> np.typing.NDArray[np.uint64]:
    bits = np.packbits(mask)
    return np.pad(bits, (0, -len(bits) % 8)).view(np.uint64)


def _failures(columns: Columns, mask: Mask, names: list[str]) -> list[Failures]:
    """By what the caller wanted, with the most failing calls first."""
    if not names:
        return []
    intent = intent_of(columns)
    wanted = intent.category if intent and intent.category else Category[str](len(mask))
    at = slice(None) if (places := _few(mask)) is None else places
    mask, codes = mask[at], wanted.codes[at]
    size, scored, any_failed = len(wanted.values), np.zeros_like(mask), np.zeros_like(mask)
    by_scorer = {}
    for name, column in columns.scores.items():
        scored |= (state := column.state[at]) >= OK
        if name in names:
            any_failed |= (failed := (state == FAILED) & mask)
            by_scorer[name] = _packed(failed)
    failing = np.bincount(codes.take(np.flatnonzero(any_failed)), minlength=size)
    everyone = _packed(scored & mask)
    found = []
    for code in np.argsort(-failing, kind="stable")[:_MOST_INTENTS]:
        if count := int(failing[code]):
            own = _packed(codes == int(code))
            calls = int(np.bitwise_count(own & everyone).sum())
            worst = +Counter(
                {n: int(np.bitwise_count(own & e).sum()) for n, e in by_scorer.items()}
            )
            found.append(
                Failures(
                    wanted.values[code],
                    count,
                    rate(count, calls),
                    dict(worst.most_common(4)),
                )
            )
    return found
