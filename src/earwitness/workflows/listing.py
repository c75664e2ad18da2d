"""A page of calls, from the mirror."""

from dataclasses import dataclass

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.selection import ScoreTest, Selection
from earwitness.store.columns import OK
from earwitness.store.mirror import Mirror
from earwitness.workflows.browse import ScoredCall, loaded
from earwitness.workflows.project import Project

MAX_PAGE, MAX_OFFSET = 200, 100_000


@dataclass(frozen=True)
class Page:
    total: int
    calls: list[ScoredCall]


def page(
    selection: Selection,
    sort: str | None,
    offset: int,
    limit: int,
    mirror: Mirror,
    project: Project,
) -> Page:
    """Newest first, or with a scorer to `sort` by, worst first."""
    if not (0 <= offset <= MAX_OFFSET and 1 <= limit <= MAX_PAGE):
        raise InputError(
            f"a page has up to {MAX_PAGE} calls, and begins within the first {MAX_OFFSET:,}"
        )
    project.check(selection)
    project.check(Selection(scores=(ScoreTest(scorer=sort),) if sort else ()))
    with mirror.current() as columns:
        places = np.flatnonzero(mirror.mask(selection))[::-1]
        if sort:
            column, sign = (
                columns.scores[sort],
                1 if project.scorers[sort].better == "higher" else -1,
            )
            keys: np.ndarray = np.where(
                column.state.take(places) >= OK, sign * column.number.take(places), np.inf
            )
        else:
            keys = ~columns.started_ms.take(places)
    total, end = len(places), offset + limit
    if (
        total > end
    ):  # ties at the edge are broken as a whole sort would, so that pages never overlap
        edge = np.partition(keys, end - 1)[end - 1]
        before = np.flatnonzero(keys < edge)
        kept = np.concatenate([before, np.flatnonzero(keys == edge)[: end - len(before)]])
        places, keys = places[kept], keys[kept]
    serials = places[np.argsort(keys, kind="stable")][offset:end].tolist()
    ids = project.store.calls.numbered(serials)
    return Page(total, list(loaded(project, [ids[each] for each in serials if each in ids])))
