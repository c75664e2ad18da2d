"""Score a bundle's calls again. Only our own scorers run: no code that a bundle names is loaded."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earwitness.core.call import Call
from earwitness.core.case import Case
from earwitness.core.errors import EarwitnessError
from earwitness.core.listening import Listening
from earwitness.core.plan import PASSED
from earwitness.core.run import Attempt
from earwitness.core.score import Score
from earwitness.core.scorer import LATER_CALLS, restricted, scores_read
from earwitness.scorers import TEMPLATES
from earwitness.scorers.scenarios import ALWAYS, breakdown
from earwitness.workflows.bundle import audio_of
from earwitness.workflows.dossier import Dossier, Kept
from earwitness.workflows.evidence import listened
from earwitness.workflows.grading import safely
from earwitness.workflows.project import Project
from earwitness.workflows.trials import OF_A_TURN, Grader

_STEP_MS = 20


def _harmless(settings: dict[str, Any], ours: set[str]) -> dict[str, Any]:
    """Any that names a module or asks a model is switched off."""
    found = {}
    for name, own in settings.items():
        use = own.get("use", name if name in ours else "rule") if isinstance(own, dict) else None
        is_ours = isinstance(use, str) and use in ours | TEMPLATES.keys()
        if is_ours and not any(
            own.get(each) for each in ("extract", "judged", "criteria", "rule", "panel")
        ):
            found[name] = own
        elif name in ours:
            found[name] = None
    return found


class Recomputer:
    """`scratch` is an empty folder."""

    def __init__(self, dossier: Dossier, scratch: Path) -> None:
        self._dossier, self._scratch, self._run = dossier, scratch, dossier.run
        ours = set(Project(scratch).catalogue.listings)
        self._project = Project(
            scratch, transcriber=None, scorers=_harmless(dossier.about["scorers"], ours)
        )
        self._registered: dict[str, str] = dossier.content.get("scoring", {}).get("versions", {})
        self.skipped: set[str] = set()
        """The scorers of which some score was taken as it stands."""
        self.listened = 0

    def _is_as_then(self, name: str, stated: str | None) -> bool:
        """Another version of a scorer may rightly give another answer."""
        project = self._project
        version = self._registered.get(name, stated or project.versions.get(name))
        return (
            name in project.scorers
            and project.versions[name] == version
            and LATER_CALLS not in project.scorers[name].needs
        )

    def problems(self, at: int, attempt: Attempt) -> Iterator[str]:
        turn = attempt.turn
        id_ = turn.placed.call if turn and turn.placed else attempt.call
        case = self._run.cases[self._run.listing.trials[at].case]
        if id_ and f"calls/{id_}/call.json" not in self._dossier.archive:
            yield f"the call {id_} of trial {at} has been dropped"
            return
        again: dict[str, Score] = {}
        if id_:
            call, kept = self._dossier.call(id_)
            yield from self._of_audio(call, kept)
            own, changed = self._scored(call, kept)
            yield from (
                f"the {name} score of call {id_} is not what its evidence gives" for name in changed
            )
            yield from [f"the call {id_} was left out, and is scored as a trial"] * bool(
                call.excluded and turn
            )
            if turn and case:
                again = {
                    name: each
                    for name, each in own.items()
                    if name not in self._run.listing.plan.metrics
                }
                again |= self._of_trial(case, attempt, call, own)
        elif (
            turn
            and case
            and not case.rule
            and all(self._is_as_then(n, None) for n in case.expect.passes)
        ):
            again = self._grader(case).scored(case, attempt).scores
        for name, logged in (
            self._run.scores[at].scores.items() if turn and at in self._run.scores else ()
        ):
            if name not in again:
                self.skipped.add(name)
            elif _essence(again[name]) != _essence(logged):
                yield f"the log's {name} score of trial {at} is not what its evidence gives"

    def _grader(self, case: Case) -> Grader:
        metrics = self._run.listing.plan.metrics
        known = [name for name in metrics if name in OF_A_TURN or self._is_as_then(name, None)]
        return Grader(self._project, [] if case.scenario else [case], known, is_offline=True)

    def _of_trial(
        self, case: Case, attempt: Attempt, call: Call, own: dict[str, Score]
    ) -> dict[str, Score]:
        """A metric that we cannot compute must at least be the one that its call has."""
        found = self._grader(case).of_call(case, attempt, call, own)
        is_broken = attempt.turn and breakdown(call, attempt.turn)
        found |= {
            n: own[n]
            for n in self._run.listing.plan.metrics
            if n in own and n not in found and not is_broken
        }
        if case.rule or any(
            name not in own for name in (*ALWAYS, *case.expect.passes) if name in self._registered
        ):
            del found[PASSED]
        return found

    def _scored(self, call: Call, kept: list[Kept]) -> tuple[dict[str, Score], list[str]]:
        """Each score, recomputed where it can be, and the names of those that differ."""
        scorers, theirs = (
            self._project.scorers,
            {each.scorer: each for each in kept if each.version},
        )
        found = {name: each.score for name, each in theirs.items()}
        names = [
            n
            for n in dict.fromkeys([*theirs, *self._registered])
            if self._is_as_then(n, theirs[n].version if n in theirs else None)
        ]
        self.skipped |= theirs.keys() - set(names)
        changed = []
        for name in (
            ()
            if call.excluded
            else sorted(names, key=lambda each: bool(scores_read(scorers[each].needs)))
        ):
            needs = scorers[name].needs
            read = {each: found[each] for each in scores_read(needs) if each in found}
            found[name] = again = safely(scorers[name], restricted(call, needs, scores=read))
            if name in theirs and _essence(again) != _essence(theirs[name].score):
                changed.append(name)
        return found, changed

    def _of_audio(self, call: Call, kept: list[Kept]) -> Iterator[str]:
        archive, names = self._dossier.archive, audio_of(call)
        version = next(
            (e.version for e in kept if e.scorer == "reply_gap" and e.version), "unknown"
        )
        if wrong := [
            name for name, file in names.items() if archive.hashes.get(name) != file.sha256
        ]:
            yield f"{wrong[0]} is not the audio that was scored"
        elif (
            call.recording
            and call.listening
            and not call.redacted
            and self._is_as_then("reply_gap", version)
        ):
            paths = [self._scratch / f"audio-{at}" for at, _ in enumerate(call.recording.files)]
            for name, path in zip(names, paths, strict=False):
                with archive.open(name) as source, path.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
            try:
                is_same = _is_close(listened(call, paths), call.listening)
            except EarwitnessError:
                is_same = False
            self.listened += 1
            yield from [f"the timing of call {call.id} is not what its audio gives"] * (not is_same)


def _essence(score: Score) -> object:
    return score.status, score.value, [each.value for each in score.observations]


def _is_close(ours: Listening, theirs: Listening) -> bool:
    """Another processor's arithmetic may move an edge by a step."""
    edges = [
        [edge for reply in each.replies for edge in vars(reply).values()] for each in (ours, theirs)
    ]
    return len(edges[0]) == len(edges[1]) and all(
        abs(a - b) <= _STEP_MS for a, b in zip(*edges, strict=True)
    )
