"""Read stored calls and their scores."""

from collections.abc import Iterator
from dataclasses import dataclass

from earwitness.core.call import Call
from earwitness.core.errors import InputError
from earwitness.core.score import Score
from earwitness.core.selection import Selection
from earwitness.store.database import batches
from earwitness.workflows.project import Project


@dataclass(frozen=True)
class ScoredCall:
    call: Call
    scores: dict[str, Score]
    """By scorer. One is absent until `score` has run with today's version and evidence."""


def calls(
    selection: Selection | None = None, *, project: Project | None = None
) -> Iterator[ScoredCall]:
    """The selected calls with their scores, oldest first. They are loaded as they are needed."""
    project = project or Project()
    return _load(project, project.ids(selection))


def show(name: str, *, project: Project | None = None) -> ScoredCall:
    """The call that has this id, ours or its source's."""
    project = project or Project()
    return next(_load(project, [resolve(name, project)]))


def resolve(name: str, project: Project | None = None) -> str:
    project = project or Project()
    require_calls(project)
    return project.store.calls.resolve(name)


def require_calls(project: Project) -> None:
    if not project.has_store:
        raise InputError(f"{project.folder} has no calls yet; start with `earwitness score FOLDER`")


def _load(project: Project, ids: list[str]) -> Iterator[ScoredCall]:
    for batch in batches(ids, 100):
        scores = project.store.scores.current(batch, project.versions)
        for stored in project.store.calls.get(batch):
            found = scores[stored.call.id]
            yield ScoredCall(
                stored.call, {name: found[name] for name in project.scorers if name in found}
            )
