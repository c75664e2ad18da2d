"""A scorer against people's stored labels."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from earwitness.core.errors import InputError
from earwitness.core.labelling import CAUSES, MAX_NOTE, NOT_APPLICABLE, Round, Rubric, person
from earwitness.core.score import Score, Subject
from earwitness.core.selection import Selection
from earwitness.stats.corrected import corrected_rate
from earwitness.stats.estimate import Estimate
from earwitness.stats.means import rate
from earwitness.store.columns import UNSCORED, Mask
from earwitness.store.mirror import Mirror
from earwitness.verdicts.calibration import Labelled, Standing, fair, judge_in, measured, standing
from earwitness.verdicts.labels import Agreement, Judge
from earwitness.workflows.project import Project
from earwitness.workflows.rounds import given
from earwitness.workflows.standings import rubric_of

_LEAST_LABELS = 10
_MOST_GROWTH = 1.05


@dataclass(frozen=True)
class Part:
    """The labelled calls of one kind of caller, in one language."""

    kind: str
    language: str
    standing: Standing
    agreement: Agreement
    """The people's is on all the calls. The judge's is on those that it was not tuned on."""
    tuning: Judge | None
    """If it has changed, the judge on the other calls, which may flatter it."""


@dataclass(frozen=True)
class Dispute:
    call_id: str
    name: str
    people: dict[str, str]
    notes: dict[str, str]
    judge: str | None
    reason: str
    cause: str | None


@dataclass(frozen=True)
class Correction:
    """Both rates are of the calls that the round was drawn from."""

    round_id: str
    raw: Estimate
    corrected: Estimate


@dataclass(frozen=True)
class Calibration:
    rubric: Rubric
    parts: list[Part]
    untested: int
    """Labelled calls that today's version has not answered."""
    held_back: int
    versions_tried: int
    disagreements: list[Dispute]
    """None is of a held-back call."""
    causes: dict[str, int]
    reviewed: list[Dispute]
    """Calls on which the panel was split, and that people then labelled."""


def labelled_scorers(project: Project) -> list[str]:
    rounds = project.store.labels.rounds() if project.has_store else []
    return [
        name
        for name in dict.fromkeys(each.rubric.scorer for each in rounds)
        if name in project.scorers
    ]


def retest(project: Project) -> None:
    """Have each scorer that has changed answer the labelled calls again."""
    from earwitness.workflows.score import score

    if labelled_scorers(project):
        score(Selection(ids=()), project=project)


def calibration(scorer: str, *, project: Project | None = None) -> Calibration:
    """How far a judge agrees with the people who labelled its rounds."""
    project = project or Project()
    rubric = rubric_of(scorer, project)
    project.standings.refresh()
    labelled = project.standings.labelled(scorer)
    groups = [group for group, _ in Counter(each.group for each in labelled).most_common()]
    open_ = {each.call_id: each for each in labelled if not each.held_back}
    disputed = [
        open_[each.item]
        for group in groups
        if (judge := judge_in(measured(rubric, [e for e in open_.values() if e.group == group])))
        for each in judge.disagreements
    ]
    disagreements = _disputes(disputed, scorer, project)
    ids = [each.call_id for each in labelled]
    return Calibration(
        rubric,
        [_part(rubric, [each for each in labelled if each.group == group]) for group in groups],
        sum(each.judge is None for each in labelled),
        len(labelled) - len(open_),
        project.store.labels.versions_tried(scorer, ids) if ids else 0,
        disagreements,
        dict(Counter(each.cause for each in disagreements if each.cause)),
        _disputes(list(_reviewed(rubric, set(ids), project)), scorer, project),
    )


def _part(rubric: Rubric, labelled: list[Labelled]) -> Part:
    def judged(chosen: list[Labelled]) -> Judge | None:
        found = judge_in(measured(rubric, chosen))
        return found and replace(found, disagreements=[])  # they would name held-back calls

    whole, untuned = measured(rubric, labelled), judged(fair(labelled))
    assert whole
    found = replace(whole, judges={rubric.scorer: untuned} if untuned else {})
    tuning = judged([each for each in labelled if not each.is_fair])
    return Part(*labelled[0].group, standing(rubric, labelled), found, tuning)


def _reviewed(rubric: Rubric, sampled: set[str], project: Project) -> Iterator[Labelled]:
    store = project.store
    for round_ in store.labels.rounds() if project.has_store else ():
        if round_.purpose == "review" and round_.rubric.asks_as(rubric):
            labels = given(round_, project)
            ids = [
                each.call_id
                for each in store.labels.items([round_.id])
                if not (each.held_back or each.call_id in sampled)  # a later sample may draw it
            ]
            sampled.update(ids)
            for id_, about in store.labels.about(ids).items():
                levels = {name: rubric.level(labels.get((name, id_))) for name in round_.raters}
                if people := {name: level for name, level in levels.items() if level}:
                    yield Labelled(
                        id_, about.serial, about.source_id, ("", ""), people, None, False, False
                    )


def _disputes(labelled: list[Labelled], scorer: str, project: Project) -> list[Dispute]:
    if not labelled:
        return []
    store, version, rubric = project.store, project.versions[scorer], rubric_of(scorer, project)
    scores = store.scores.current([each.call_id for each in labelled], {scorer: version})
    notes = {
        (each.call_id, each.rater): each.score.reason for each in store.labels.get("call", scorer)
    }
    causes = {
        e.call_id: str(e.score.value)
        for e in store.labels.get("disagreement", scorer)
        if e.part == version
    }
    return [
        Dispute(
            each.call_id,
            each.name,
            dict(each.people),
            {name: note for name in each.people if (note := notes.get((each.call_id, name)))},
            rubric.level(score := scores[each.call_id].get(scorer)),
            score.reason if score else "",
            causes.get(each.call_id),
        )
        for each in labelled
    ]


def classify(
    scorer: str, call_id: str, cause: str, by: str, note: str = "", *, project: Project
) -> None:
    """Say why today's judge and the people differ on a call. It changes no figure."""
    if cause not in CAUSES:
        raise InputError(f"the cause is one of {', '.join(CAUSES)}")
    if call_id not in {each.call_id for each in calibration(scorer, project=project).disagreements}:
        raise InputError(f"{call_id} is not among the disagreements of {scorer}")
    subject = Subject((call_id,), "disagreement", project.versions[scorer])
    project.store.labels.put([(subject, scorer, person(by), Score.of(cause, note[:MAX_NOTE]))])


def _drawn_from(round_: Round, mirror: Mirror) -> Mask | None:
    """None unless today's version has scored those calls, and few besides.

    A changed judge answers the labelled calls first, and their rate is not that of the rest.
    """
    state = mirror.columns.scores[round_.rubric.scorer].state
    chosen = mirror.mask(round_.selection) & mirror.columns.present
    chosen[round_.last_serial + 1 :] = False
    valued = mirror.columns.scores[round_.rubric.scorer].counted(chosen)
    had_no_value = max(0, int(np.count_nonzero(chosen)) - round_.population)
    is_scored = np.count_nonzero(chosen & (state == UNSCORED)) <= had_no_value
    has_grown = np.count_nonzero(valued) > _MOST_GROWTH * round_.population
    return valued if is_scored and not has_grown else None


def correction(scorer: str, mask: Mask, mirror: Mirror, project: Project) -> Correction | None:
    """The pass rate of these calls, by the latest round that has enough labels among them."""
    column, standings = mirror.columns.scores[scorer], project.standings
    labelled = fair(standings.labelled(scorer))
    for round_ in standings.samples(scorer):
        own = [each for each in labelled if round_.id in each.stands_for]
        if round_.rubric.scale != "verdict" or len(own) < _LEAST_LABELS:
            continue
        if (drawn_from := _drawn_from(round_, mirror)) is None:
            continue
        within, rows = mask & drawn_from, []
        for each in own:
            votes = [level == "pass" for level in each.people.values() if level != NOT_APPLICABLE]
            if votes and each.serial < len(within) and within[each.serial]:
                chance = 1 / each.stands_for[round_.id]
                rows.append((column.number[each.serial], fmean(votes), chance))
        if len(rows) >= _LEAST_LABELS:
            verdicts, truth, chances = np.array(rows, float).T
            judged, passed = (
                np.count_nonzero(within),
                np.count_nonzero(within & (column.number == 1)),
            )
            corrected = corrected_rate(
                verdicts.astype(int), truth, chances, np.array([judged - passed, passed])
            )
            return Correction(round_.id, rate(int(passed), int(judged)), corrected)
    return None


def corrections(scorer: str, mirror: Mirror, project: Project) -> dict[str, Correction]:
    """By kind of caller."""
    with mirror.current() as columns:
        kinds = columns.of_calls["kind"]
        found = {
            str(kind): correction(scorer, kinds.equals(kind) & columns.present, mirror, project)
            for kind, _ in kinds.commonest(columns.present, 20)
        }
    return {kind: each for kind, each in found.items() if each}
