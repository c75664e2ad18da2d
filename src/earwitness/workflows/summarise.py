"""Each scorer's estimates over a selection of calls."""

from collections import defaultdict
from collections.abc import Iterable

from earwitness.core.draw import out_of_turn
from earwitness.core.score import Score
from earwitness.core.scorer import Scorer
from earwitness.core.selection import Selection
from earwitness.stats.summary import Group, Summary, summary
from earwitness.workflows.browse import ScoredCall, calls
from earwitness.workflows.calibrate import labelled_scorers
from earwitness.workflows.project import Project


def summarise(selection: Selection | None = None, *, project: Project | None = None) -> list[Group]:
    """Each scorer's estimates over the selected calls.

    One group for each kind of caller, the largest first."""
    project = project or Project()
    return groups_of(calls(selection, project=project), project)


def groups_of(scored: Iterable[ScoredCall], project: Project) -> list[Group]:
    by_kind: dict[str, list[dict[str, Score]]] = defaultdict(list)
    ids: dict[str, list[str]] = defaultdict(list)
    for each in scored:
        ids[each.call.caller_kind].append(each.call.id)
        by_kind[each.call.caller_kind].append(each.scores)
    for name in labelled_scorers(project) if project.has_store else ():
        for members in by_kind.values():
            count = sum(name in each for each in members)
            if project.standings.is_only_retested(name, count, len(members) - count):
                members[:] = [{k: v for k, v in each.items() if k != name} for each in members]
    return [
        Group(
            kind,
            len(members),
            {
                name: _summary(name, scorer, ids[kind], [scores.get(name) for scores in members])
                for name, scorer in project.scorers.items()
            },
        )
        for kind, members in sorted(by_kind.items(), key=lambda item: -len(item[1]))
    ]


def _summary(name: str, scorer: Scorer, ids: list[str], scores: list[Score | None]) -> Summary:
    late = out_of_turn(
        {id_: each.passed_over for id_, each in zip(ids, scores, strict=True) if each}
    )
    apart = {at for at, id_ in enumerate(ids) if id_ in late} if late else ()
    return summary(name, scorer.description, scorer.unit, scores, apart)
