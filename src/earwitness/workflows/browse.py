"""Read stored calls and their scores."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from earwitness.core.call import Call
from earwitness.core.errors import InputError
from earwitness.core.score import Score
from earwitness.core.selection import ScoreTest, Selection
from earwitness.store.database import batches
from earwitness.workflows.project import Project


@dataclass(frozen=True)
class ScoredCall:
    call: Call
    scores: dict[str, Score]
    """By scorer. One is absent until `score` has run with today's version and evidence."""


def calls(
    selection: Selection | None = None,
    *,
    sort: str | None = None,
    limit: int | None = None,
    project: Project | None = None,
) -> Iterator[ScoredCall]:
    """The selected calls with their scores, oldest first. They are loaded as they are needed.

    `sort` is `newest`, or a scorer's name for the worst first.
    """
    project = project or Project()
    ids = project.ids(selection)
    if sort == "newest":
        ids = project.store.calls.newest_first(ids) if ids else ids
    elif sort:
        project.check(Selection(scores=(ScoreTest(scorer=sort),)))
        found = project.store.scores.numbers(ids, sort, project.versions[sort]) if ids else {}
        sign = -1 if project.scorers[sort].better != "higher" else 1
        values = {id_: sign * each.number for id_, each in found.items() if each.number is not None}
        ids.sort(key=lambda id_: values.get(id_, math.inf))
    return loaded(project, ids[:limit])


def originals(name: str, *, project: Project | None = None) -> list[Any]:
    """What the call's sources wrote, oldest first. Our own JSON has none, as it is kept whole."""
    project = project or Project()
    return list(map(json.loads, project.store.calls.originals(resolve(name, project))))


def show(name: str, *, project: Project | None = None) -> ScoredCall:
    """The call that has this id, ours or its source's."""
    project = project or Project()
    return next(loaded(project, [resolve(name, project)]))


def resolve(name: str, project: Project | None = None) -> str:
    project = project or Project()
    require_calls(project)
    return project.store.calls.resolve(name)


def none_match(selection: Selection | None) -> InputError:
    is_timed = selection and (selection.since or selection.until)
    hint = ", and one with no start time matches no date" if is_timed else ""
    return InputError(f"no stored call matches{hint}; `earwitness calls` lists them")


def require_calls(project: Project) -> None:
    if not project.has_store:
        raise InputError(f"{project.folder} has no calls yet; start with `earwitness score FOLDER`")


def loaded(project: Project, ids: list[str]) -> Iterator[ScoredCall]:
    for batch in batches(ids, 100):
        if not project.store.scores.any_of(batch):  # the scorers then need not be loaded
            yield from (ScoredCall(each.call, {}) for each in project.store.calls.get(batch))
            continue
        scores = project.store.scores.current(batch, project.versions)
        if project.catalogue.judged:
            project.standings.refresh()
        for stored in project.store.calls.get(batch):
            found = scores[stored.call.id]
            if project.catalogue.judged:
                found = project.standings.added_to(stored.call, found)
            yield ScoredCall(
                stored.call, {name: found[name] for name in project.scorers if name in found}
            )
