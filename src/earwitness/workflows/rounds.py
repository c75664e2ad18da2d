"""Labelling rounds: draw the calls, and keep each rater's queue."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.labelling import HELD_BACK_ONE_IN, Item, Round, Rubric, person
from earwitness.core.score import Score, Subject
from earwitness.core.selection import Selection
from earwitness.store.columns import Columns, Mask, Places
from earwitness.store.database import now_ms
from earwitness.store.mirror import Mirror
from earwitness.workflows.blind import blinding
from earwitness.workflows.browse import require_calls
from earwitness.workflows.project import Project
from earwitness.workflows.standings import rubric_of

MAX_ITEMS, MAX_RATERS = 2000, 20


@dataclass(frozen=True)
class Status:
    round: Round
    items: int
    done: dict[str, int]
    """By rater."""


def shares(sizes: Sequence[int], wanted: int) -> list[int]:
    """By the roots of their sizes, so that a rare band is well seen and no call weighs too much."""
    found, left, roots = [0] * len(sizes), wanted, sum(map(sqrt, sizes))
    for at in sorted(range(len(sizes)), key=sizes.__getitem__):
        found[at] = min(sizes[at], max(1, round(left * sqrt(sizes[at]) / roots)))
        left, roots = left - found[at], roots - sqrt(sizes[at])
    return found


def _strata(columns: Columns, mask: Mask, rubric: Rubric) -> Iterator[Places]:
    """Each band of the score, within each kind of caller."""
    column, places = columns.scores[rubric.scorer], np.flatnonzero(mask)
    number = column.number[places]
    steps = np.minimum(number // 2, 4) if rubric.scale == "ten" else number
    bands = column.labels.codes[places] if column.labels else steps.astype(int)
    keys = columns.of_calls["kind"].codes[places] * (int(bands.max()) + 1) + bands
    yield from (places[keys == each] for each in np.unique(keys))


def start_round(
    scorer: str,
    raters: Sequence[str],
    *,
    size: int = 100,
    selection: Selection | None = None,
    project: Project | None = None,
    mirror: Mirror | None = None,
) -> list[Round]:
    """A random sample across the score's range; and, if a panel was split on others, a review."""
    project, selection = project or Project(), selection or Selection()
    require_calls(project)
    project.check(selection)
    rubric, names = rubric_of(scorer, project), tuple(dict.fromkeys(map(person, raters)))
    if not 2 <= len(names) <= MAX_RATERS:
        raise InputError(
            f"a round takes 2 to {MAX_RATERS} raters, since people are checked against each "
            "other first"
        )
    if not 1 <= size <= MAX_ITEMS:
        raise InputError(f"a round has 1 to {MAX_ITEMS:,} calls")
    if selection.words or selection.ids is not None or selection.scorers or selection.failing:
        raise InputError(
            "a round samples across all the scores; choose calls by time, agent, tag or field"
        )
    mirror, chance = (
        mirror or Mirror(project.store.calls, {scorer: project.versions[scorer]}),
        np.random.default_rng(),
    )
    with mirror.current() as columns:
        column = columns.scores[scorer]
        mask = column.counted(mirror.mask(selection))
        if not mask.any():
            raise InputError(f"none of these calls has a value of {scorer}; run `earwitness score`")
        if rubric.scale == "verdict" and column.is_numeric:
            raise InputError(
                f"{scorer} gives numbers; people label a judge, an intent or a pass and fail"
            )
        strata, drawn = list(_strata(columns, mask, rubric)), dict[int, float | None]()
        for places, count in zip(strata, shares(list(map(len, strata)), size), strict=True):
            drawn |= dict.fromkeys(
                chance.choice(places, count, replace=False).tolist(), count / len(places)
            )
        split = [at for at in np.flatnonzero(mask & column.split)[::-1].tolist() if at not in drawn]
        shared = {
            "rubric": rubric,
            "version": project.versions[scorer],
            "raters": names,
            "selection": selection,
            "population": int(mask.sum()),
            "last_serial": int(np.flatnonzero(columns.present)[-1]),
        }
    reviewed = dict.fromkeys(split[:size])
    ids = list(project.store.calls.numbered([*drawn, *reviewed]).values())
    shared |= blinding([each.call for each in project.store.calls.get(ids)], rubric, project)
    return [
        _begun(project, purpose, each, shared)
        for purpose, each in (("sample", drawn), ("review", reviewed))
        if each
    ]


def _begun(
    project: Project, purpose: str, drawn: Mapping[int, float | None], shared: dict[str, Any]
) -> Round:
    store, rubric = project.store, shared["rubric"]
    ids = store.calls.numbered(list(drawn))
    round_ = Round.model_validate(
        shared | {"id": f"l{secrets.token_hex(4)}", "started_ms": now_ms(), "purpose": purpose}
    )
    items = [
        Item(
            secrets.token_hex(8), round_.id, id_, drawn[serial], _is_held_back(project, id_, rubric)
        )
        for serial, id_ in ids.items()
    ]
    store.labels.begin(round_, items)
    return round_


def _is_held_back(project: Project, call_id: str, rubric: Rubric) -> bool:
    """It is the same in every round, so that no call passes from one part to the other."""
    return (
        int(project.store.keys.hashed("held back", rubric.scorer, call_id), 16) % HELD_BACK_ONE_IN
        == 0
    )


def round_named(id_: str, project: Project) -> Round:
    for each in project.store.labels.rounds() if project.has_store else ():
        if id_ == each.id or (id_ == "last" and each.purpose == "sample"):
            return each
    raise InputError(f"there is no round {id_!r}; `earwitness label` lists them")


def given(round_: Round, project: Project) -> dict[tuple[str, str], Score]:
    """By rater and call."""
    return {
        (each.rater, each.call_id): each.score for each in project.store.labels.on(round_.rubric)
    }


def rounds(*, project: Project | None = None) -> list[Status]:
    """Newest first."""
    project, found = project or Project(), []
    for round_ in project.store.labels.rounds() if project.has_store else ():
        items, labels = project.store.labels.items([round_.id]), given(round_, project)
        done = {
            name: sum((name, each.call_id) in labels for each in items) for name in round_.raters
        }
        found.append(Status(round_, len(items), done))
    return found


def queue(round_: Round, rater: str, project: Project) -> list[tuple[Item, Score | None]]:
    """In an order of their own, which says nothing of any call. Each has their label, if any."""
    if rater not in round_.raters:
        raise InputError(
            f"{rater} is no rater of round {round_.id}; its raters are {', '.join(round_.raters)}"
        )
    labels, items = given(round_, project), project.store.labels.items([round_.id])
    items.sort(key=lambda each: project.store.keys.hashed("order", rater, each.id))
    return [(each, labels.get((rater, each.call_id))) for each in items]


def put_labels(
    round_: Round, rater: str, labels: Sequence[tuple[Item, Score]], project: Project
) -> None:
    scorer = round_.rubric.scorer
    project.store.labels.put(
        [(Subject((item.call_id,)), scorer, rater, score) for item, score in labels]
    )
