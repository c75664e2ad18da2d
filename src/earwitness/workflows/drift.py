"""Catch a scorer that has changed its mind: on calls with known answers, or on any call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from earwitness.core.errors import InputError
from earwitness.core.score import Score
from earwitness.core.scorer import scores_read
from earwitness.core.selection import ScoreTest, Selection
from earwitness.workflows.evidence import Gathered
from earwitness.workflows.grading import grade
from earwitness.workflows.project import Project


@dataclass(frozen=True)
class Miss:
    call: str
    scorer: str
    expected: str
    got: Score


@dataclass(frozen=True)
class Change:
    call: str
    scorer: str
    before: Score
    after: Score


def known_answers(project: Project) -> dict[str, dict[str, ScoreTest]]:
    """By our id for each call, and then as each was written."""
    found = {}
    for name, texts in project.settings.known_answers.items():
        try:
            selection = Selection(ids=(project.store.calls.resolve(name),), scores=texts)
            project.check(selection)
        except InputError as error:
            raise InputError(f"known_answers.{name}: {error}") from None
        tests = [each for each in selection.scores if isinstance(each, ScoreTest)]
        found[(selection.ids or ())[0]] = dict(zip(texts, tests, strict=True))
    return found


def missed(project: Project, known: Mapping[str, Mapping[str, ScoreTest]]) -> list[Miss]:
    """They are scored anew and the judges are asked anew, since a hosted model drifts unseen."""
    misses = []
    if project.judges:
        project.judges.afresh = True
    try:
        for stored in project.store.calls.get(list(known)):
            call, tests = stored.call, known[stored.call.id]
            names = {test.scorer for test in tests.values()}
            names |= {other for name in names for other in scores_read(project.scorers[name].needs)}
            given = grade(
                project, [Gathered(call, stored.records)], afresh=True, only=names, store=False
            ).new
            misses += [
                Miss(call.source_id, test.scorer, text, given[call.id, test.scorer])
                for text, test in tests.items()
                if not test.holds(given[call.id, test.scorer])
            ]
    finally:
        if project.judges:
            project.judges.afresh = False
    return misses


def changes(
    batch: Sequence[Gathered],
    before: Mapping[tuple[str, str], Score],
    after: Mapping[tuple[str, str], Score],
) -> list[Change]:
    names = {each.call.id: each.call.source_id for each in batch}
    return [
        Change(names[key[0]], key[1], was, now)
        for key, was in before.items()
        if (now := after.get(key))
        and (was.status, was.value, len(was.findings)) != (now.status, now.value, len(now.findings))
    ]
