"""Selections of stored calls, as arms to compare."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from earwitness.core.call import TRANSPORT
from earwitness.core.draw import out_of_turn
from earwitness.core.errors import InputError
from earwitness.core.selection import Selection
from earwitness.core.units import plural
from earwitness.stats.estimate import Ints
from earwitness.tables.table import Column
from earwitness.verdicts.calibration import group_of
from earwitness.verdicts.outcomes import Measure, Outcomes
from earwitness.verdicts.transports import mixed
from earwitness.workflows.browse import require_calls
from earwitness.workflows.outcome_table import MAX_SLICES
from earwitness.workflows.project import Project


def stored_outcomes(
    arms: Mapping[str, Selection], metrics: Sequence[str], by: Sequence[str], project: Project
) -> Outcomes:
    """Each call is a case of its own, so the arms are independent samples."""
    require_calls(project)
    ids: list[str] = []
    sizes = []
    for name, selection in arms.items():
        if not (chosen := project.ids(selection)):
            hint = (
                f"a bare word is a version, so try agent={name}"
                if name.isidentifier()
                else "`earwitness calls` lists them"
            )
            raise InputError(f"no stored call matches {name}; {hint}")
        if shared := len(set(ids) & set(chosen)):
            raise InputError(
                f"{name} shares {plural(shared, 'call')} with another arm; choose calls apart"
            )
        ids += chosen
        sizes.append(len(chosen))
    names, kinds = project.store.calls.headings(ids)
    if len(kinds) > 1:
        raise InputError(
            f"these calls have different kinds of caller ({'; '.join(sorted(kinds))}), which are "
            "never compared; choose one kind, such as with origin=production"
        )
    transports = project.store.calls.values_of(ids, TRANSPORT)
    return Outcomes(
        Column("call", np.arange(len(ids)), names),
        Column("arm", np.repeat(np.arange(len(arms)), sizes), list(arms)),
        {name: _measure(project, ids, name) for name in metrics},
        slices={name: _slices(project, ids, name) for name in by},
        noun="call",
        notes=_standings(project, ids, metrics) + mixed(chain(*transports.values())),
    )


def _standings(project: Project, ids: list[str], metrics: Sequence[str]) -> list[str]:
    if not project.catalogue.judged:
        return []
    groups = {
        group_of(each.kind, each.language) for each in project.store.labels.about(ids).values()
    }
    return project.standings.notes(metrics, list(groups))


def _measure(project: Project, ids: list[str], name: str) -> Measure:
    if (scorer := project.scorers.get(name)) is None:
        raise InputError(f"there is no scorer {name!r}; choose from {', '.join(project.scorers)}")
    found = project.store.scores.numbers(ids, name, project.versions[name])
    if not found:
        raise InputError(f"these calls have no current {name} scores; run `earwitness score`")
    observed = any(each.observations for each in found.values())
    undrawn = {id_ for id_, each in found.items() if each.passed_over}
    undrawn |= out_of_turn({id_: each.passed_over for id_, each in found.items()})
    calls, values, applicable = [], [], []
    for at, call_id in enumerate(ids):
        score = found.get(call_id)
        if score and score.status == "ok" and score.number is None:
            raise InputError(f"{name} gives labels, which have no better or worse to compare")
        given = []
        if score and score.number is not None and call_id not in undrawn:
            given = score.observations if observed else [score.number]
        calls += [at] * (len(given) or 1)
        values += given or [np.nan]
        applies = bool(given) or score is None or score.status in {"error", "pending"}
        applicable += [applies and call_id not in undrawn] * (len(given) or 1)
    return Measure(
        np.array(calls),
        np.array(values, float),
        np.array(applicable),
        scorer.unit,
        scorer.better,
        "p50" if observed else "mean",
    )


def _slices(project: Project, ids: list[str], by: str) -> dict[str, Ints]:
    values, members = project.store.calls.values_of(ids, by), defaultdict(list)
    if not values:
        raise InputError(
            f"none of these calls has {by!r}; slice by tag, agent, agent_version, language, "
            "ended_by or one of your own fields"
        )
    for at, call_id in enumerate(ids):
        for value in values.get(call_id, ["(none)"]):
            members[value].append(at)
    if len(members) > MAX_SLICES:
        raise InputError(f"{by} has {len(members):,} values; the limit is {MAX_SLICES} slices")
    return {value: np.array(calls) for value, calls in sorted(members.items())}
