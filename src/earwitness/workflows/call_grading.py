"""Listen to a simulated call and score it, as any other, while its run goes on."""

from earwitness.core.agent import SetUpError, Turn
from earwitness.core.call import Call
from earwitness.core.score import Score
from earwitness.core.scorer import scores_read
from earwitness.scorers.scenarios import steps_of
from earwitness.simulation.owing import is_left_unanswered
from earwitness.workflows.evidence import Gathered, gather, keep
from earwitness.workflows.facts import FactFinder
from earwitness.workflows.grading import grade
from earwitness.workflows.project import Project, cores


class CallGrader:
    """Every scorer that needs no judge is run, and those of `wanted` that do."""

    def __init__(self, project: Project, wanted: set[str]) -> None:
        self._project, self._finder = project, FactFinder(project)
        scorers, judged = project.scorers, project.catalogue.judged
        free = {n for n, s in scorers.items() if judged.isdisjoint([n, *scores_read(s.needs)])}
        self._names = (
            free | wanted | {n for each in wanted for n in scores_read(scorers[each].needs)}
        )
        self._transcriber = project.transcriber(cores())
        self.hearing = self._transcriber.name if self._transcriber else ""

    def _gathered(self, id_: str) -> Gathered | None:
        project = self._project
        for stored in project.store.calls.get([id_]):
            gathered = gather(project, self._finder.add_to(stored), self._transcriber)
            keep(project, gathered)
            return gathered
        return None

    def told(self, turn: Turn, run: str) -> Turn:
        """With the conversation as it was heard. Raises `SetUpError` if it is left out."""
        assert turn.placed
        gathered = self._gathered(id_ := turn.placed.call)
        if gathered is None or gathered.call.excluded:
            grade(self._project, [gathered] if gathered else [], only=self._names)
            raise SetUpError(
                str(gathered.call.excluded) if gathered else "its call was erased", id_
            )
        self._project.store.copies.add(
            [id_], f"run {run}, until `earwitness runs erase` of its case"
        )
        heard = {"acts": gathered.call.caller_acts, "unanswered": is_left_unanswered(gathered.call)}
        placed = turn.placed.model_copy(update=heard)
        return turn.model_copy(update={"steps": steps_of(gathered.call), "placed": placed})

    def scores(self, id_: str) -> tuple[Call, dict[str, Score]] | None:
        """None if the call has been erased."""
        if (gathered := self._gathered(id_)) is None:
            return None
        project = self._project
        # A score from before the names were hidden must not stand.
        afresh = bool(project.judges and project.judges.hide)
        new = grade(project, [gathered], only=self._names, afresh=afresh).new
        kept = project.store.scores.current([id_], project.versions)[id_]
        return gathered.call, kept | {name: score for (_, name), score in new.items()}
