"""A reviewer confirms or dismisses a finding. Confirmed ones become cases, or a bug report."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from earwitness.core.call import Call
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.core.labelling import MAX_NOTE, Label, person
from earwitness.core.score import Finding, Score, Subject
from earwitness.core.selection import Selection
from earwitness.redaction.calls import unknown_language
from earwitness.render import bugs
from earwitness.render.moments import Moment, moments
from earwitness.workflows.browse import loaded
from earwitness.workflows.freeze import FrozenCases, freeze, freeze_all
from earwitness.workflows.implied import located
from earwitness.workflows.moments import agent_turns
from earwitness.workflows.project import Project
from earwitness.workflows.redact import Redactor


def key_of(moment: Moment) -> str:
    """By its place and what it says, so that another finding at that place is not taken for it."""
    return digest(moment.scorer, moment.finding.model_dump(mode="json", exclude={"severity"}))


def keyed(found: Iterable[Moment]) -> dict[str, Moment]:
    """Findings that say the same at one place are reviewed, and counted, as one."""
    return {key_of(each): each for each in found}


def reviews_of(call_id: str | None, project: Project) -> dict[tuple[str, str], Label]:
    """By call and finding. The latest reviewer's word stands."""
    return {
        (each.call_id, each.part): each
        for each in project.store.labels.get("finding", call_id=call_id)
    }


def review(
    call_id: str, key: str, *, confirms: bool, by: str, note: str = "", project: Project
) -> None:
    """`note` may be a rule that the turn broke, with which it will be frozen."""
    for each in loaded(project, [call_id]):
        for moment in moments(each.call, each.scores):
            if key_of(moment) == key:
                label = Score.of(confirms, " ".join(note.split())[:MAX_NOTE])
                subject = Subject((call_id,), "finding", key)
                return project.store.labels.put([(subject, moment.scorer, person(by), label)])
    raise InputError("that finding is no longer there; the call has been scored again")


@dataclass(frozen=True)
class Confirmed:
    moment: Moment
    label: Label
    turn: int | None
    """The agent's, as `freeze` counts."""


def turn_of(call: Call, score: Score, finding: Finding) -> int | None:
    """A score may count its turns in our transcript, and a case counts in the agent's."""
    turns, counted = agent_turns(call), call.supplied or call.heard
    is_ours = (score.transcript or "").startswith("heard")
    if finding.turn and counted and is_ours == (counted.kind == "heard"):
        return next((each for each in turns if each >= finding.turn), None)
    timed = call.aligned if call.supplied else call.heard
    spoken = (each for each in (timed.by("agent") if timed else ()) if each.span and finding.span)
    return next(
        (
            each.turn
            for each in spoken
            if finding.span and (each.end_ms or 0) > finding.span.start_ms
        ),
        None,
    )


def confirmed(project: Project, most: int | None = None) -> Iterator[Confirmed]:
    """Newest first. One that today's scorers no longer find is left out."""
    labels = reviews_of(None, project) if project.has_store else {}
    newest = sorted(
        (each for each in labels.values() if each.score.value), key=lambda each: -each.at_ms
    )
    for each in loaded(project, list(dict.fromkeys(label.call_id for label in newest))[:most]):
        for key, moment in keyed(moments(each.call, each.scores)).items():
            if (label := labels.get((each.call.id, key))) and label.score.value:
                yield Confirmed(
                    moment, label, turn_of(each.call, each.scores[moment.scorer], moment.finding)
                )


def freeze_confirmed(
    suite: str | os.PathLike[str], *, project: Project | None = None
) -> FrozenCases:
    """Make a case of each confirmed finding.

    Each with its reviewer's rule, or else held to the scorer that found it."""
    project, result = project or Project(), FrozenCases()
    for each in confirmed(project):
        call, scorer, rule = each.moment.call, each.moment.scorer, each.label.score.reason
        try:
            if rule and each.turn:
                result.cases.append(
                    freeze(call.id, each.turn, Path(suite), rule=rule, project=project)
                )
            elif rule or not each.moment.finding.turn:
                raise InputError(f"this finding of {scorer} is at no turn that can be replayed")
            elif located(project, call, scorer, guardrail=False)[0] != each.turn:
                raise InputError(f"{scorer} points first at another turn; give this finding a rule")
            else:
                own = freeze_all(
                    Selection(ids=(call.id,), scores=(f"{scorer}=ok",)), suite, project=project
                )
                result.cases += own.cases
                result.skipped += own.skipped
        except InputError as error:
            result.skipped.append(f"{call.source_id}: {error}")
    result.cases = list({each.path: each for each in result.cases}.values())
    return result


def bug_report(*, project: Project | None = None) -> str:
    """The confirmed findings as Markdown, redacted."""
    project, found = project or Project(), []
    redactor = Redactor(project)
    for each in confirmed(project):
        call, notes = each.moment.call, [each.moment.finding.note, each.label.score.reason]
        if not call.redacted and unknown_language(call):
            found.append(
                bugs.Bug(
                    each.moment.scorer,
                    call.id,
                    each.moment.finding,
                    "Its words cannot be redacted",
                    "",
                    None,
                    None,
                )
            )
            continue
        if not call.redacted:
            redaction = redactor.of(call)
            call, notes = redaction.call(), list(map(redaction.text, notes))
        found.append(
            bugs.Bug(
                each.moment.scorer,
                call.id,
                each.moment.finding,
                notes[0],
                notes[1],
                call,
                each.turn,
            )
        )
        project.store.copies.add([call.id], "a bug report (redacted)")
    return bugs.markdown(found)
