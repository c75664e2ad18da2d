"""One trial: show an arm a moment, and score what it does."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from earwitness.agents import agent_for
from earwitness.agents.definitions import Definition
from earwitness.agents.messages import messages_of
from earwitness.config.settings import SipSettings
from earwitness.core.agent import AgentSettings, Moment, RefusalError, SetUpError, Turn
from earwitness.core.call import Call
from earwitness.core.case import Case, Step
from earwitness.core.digest import code_digest, digest
from earwitness.core.errors import InputError
from earwitness.core.plan import PASSED, Condition
from earwitness.core.run import REACTIONS, Attempt, Scored, Scoring
from earwitness.core.score import Score
from earwitness.core.units import Direction, Unit
from earwitness.net import retry
from earwitness.scorers import expectations, scenarios
from earwitness.scorers.recorded_results import RecordedResults
from earwitness.text import phrases
from earwitness.workflows.project import Project

OF_A_TURN: dict[str, tuple[Unit, Direction | None]] = {
    PASSED: ("", "higher"),
    "latency_ms": ("ms", "lower"),
    "words": ("count", None),
    "tokens": ("count", "lower"),
}
_GIVE_UP_AFTER = 8


def moment_of(case: Case, condition: Condition | None = None, heard: str | None = None) -> Moment:
    history = case.history if heard is None else (*case.history[:-1], Step(caller=heard))
    variables = case.variables | (condition.variables if condition else {})
    return Moment(
        messages_of(history), case.prompt, list(case.tools), variables, case.node, case.now
    )


class Arm:
    def __init__(self, settings: AgentSettings, folder: Path, sip: SipSettings) -> None:
        self.settings, self._recogniser, self.definition = settings, None, Definition()
        if settings.is_phoned:
            from earwitness.simulation.transports import check

            check(settings, sip)
            self.definition = Definition.from_files(settings, folder)
        self.agent = (
            None if settings.is_phoned or settings.imported else agent_for(settings, folder)
        )
        if settings.recogniser:
            from earwitness.agents.recognisers import recogniser_for

            self._recogniser = recogniser_for(settings.recogniser)
        self._unreached = 0

    def pinned(self) -> dict[str, Any]:
        if self.settings.imported:
            return self.settings.model_dump(include={"imported", "version"}, exclude_none=True)
        if self.settings.is_phoned:
            from earwitness.simulation.transports import pinned

            hosted = {"prompt": self.definition.prompt, "tools": self.definition.tools}
            return pinned(self.settings) | {name: each for name, each in hosted.items() if each}
        hearing = (
            self.settings.recogniser.model_dump(mode="json") if self.settings.recogniser else {}
        )
        found = {
            f"recogniser {name}": value
            for name, value in hearing.items()
            if value and name != "api_key_env"
        }
        return (self.agent.pinned() if self.agent else {}) | found

    def attempts(self, trial: int, take_turn: Callable[[], Turn]) -> Iterator[Attempt]:
        """Only a refusal is tried again. Once an arm is plainly down, nothing waits for it."""
        for number in range(retry.ATTEMPTS):
            began = time.perf_counter()
            try:
                turn = take_turn()
            except SetUpError as error:
                yield Attempt(trial=trial, outcome="excluded", problem=str(error), call=error.call)
                return
            except RefusalError as error:
                self._unreached += error.wait_s is None
                if (
                    number == retry.ATTEMPTS - 1
                    or self._unreached > _GIVE_UP_AFTER * retry.ATTEMPTS
                ):
                    yield Attempt(trial=trial, outcome="excluded", problem=str(error))
                    return
                yield Attempt(trial=trial, outcome="refused", problem=str(error))
                retry.pause(number, error.wait_s)
            else:
                self._unreached = 0
                took_ms = round((time.perf_counter() - began) * 1000)
                yield Attempt(trial=trial, outcome="answered", turn=turn, latency_ms=took_ms)
                return

    def turn(self, case: Case, path: Path, condition: Condition | None) -> Turn:
        heard = None
        if case.clip:
            from earwitness.agents import recognisers

            if self._recogniser is None:
                raise SetUpError("the case has a clip, and the agent has no `recogniser`")
            heard = recognisers.heard(self._recogniser, path.parent / case.clip, case.language)
        if not case.asks_agent:
            return Turn(heard=heard)
        if self.agent is None:
            raise SetUpError("the case asks for a turn, and the agent is only a recogniser")
        turn = self.agent.respond(moment_of(case, condition, heard), RecordedResults(case))
        return turn if heard is None else turn.model_copy(update={"heard": heard})


class Grader:
    """`metrics` are a plan's. Mistakes in them, or in the cases, are raised at once.

    One that `is_offline` is given its calls' scores, and opens no store.
    """

    def __init__(
        self,
        project: Project,
        cases: Iterable[Case],
        metrics: Iterable[str] = (PASSED,),
        *,
        is_offline: bool = False,
    ) -> None:
        self._project, self._metrics = project, list(metrics)
        self._scorers = {name: "the plan" for name in self._metrics if name not in OF_A_TURN}
        self.has_rules = has_scenarios = False
        for case in cases:
            has_scenarios |= bool(case.scenario)
            self.has_rules |= bool(case.rule)
            self._scorers |= dict.fromkeys(case.expect.passes, case.id or "the case")
            try:
                for phrase in case.expect.says + case.expect.does_not_say:
                    phrases.checked(phrase)
            except ValueError as error:
                raise InputError(f"{case.id or 'the case'}: {error}") from None
        for name, user in self._scorers.items():
            if name not in project.scorers:
                raise InputError(
                    f"{user}: there is no scorer {name!r}; choose from "
                    f"{', '.join([*OF_A_TURN, *project.scorers])}"
                )
        self.judges = (
            project.judges
            if project.settings.judges and (self.has_rules or self._scorers)
            else None
        )
        if self.judges:
            self.judges.begin_batch()
        self.panel = self.judges.panel(hears=False) if self.judges and self.has_rules else None
        self.calls = None
        if has_scenarios:
            from earwitness.workflows.call_grading import CallGrader

            held_to = (*scenarios.ALWAYS, *REACTIONS)
            self._scorers |= dict.fromkeys(filter(project.scorers.__contains__, held_to), "")
            self.calls = None if is_offline else CallGrader(project, set(self._scorers))
        self._judging = threading.Semaphore(
            self.judges.settings.concurrency if self.judges else 256
        )

    @property
    def scorers(self) -> list[str]:
        """Those that its scores rest on."""
        return sorted(self._scorers)

    @cached_property
    def scoring(self) -> Scoring:
        project = self._project
        versions = {name: project.versions[name] for name in self._scorers}
        versions |= {"transcriber": self.calls.hearing} if self.calls else {}
        return Scoring(
            pipeline=digest(code_digest(sys.modules[__name__]), repr(self.panel), versions),
            metrics={
                name: OF_A_TURN.get(name)
                or (project.scorers[name].unit, project.scorers[name].better)
                for name in self._metrics
            },
            judges={
                judge: project.versions[judge]
                for name in self._scorers
                for judge in project.standings.judges_under(name)
            },
        )

    def _by(self, name: str, case: Case, turn: Turn) -> Score:
        from earwitness.core.scorer import scores_read
        from earwitness.workflows.grading import safely

        scorers, call = self._project.scorers, expectations.as_call(case, turn)
        read = {
            n: safely(scorers[n], call) for n in scores_read(scorers[name].needs) if n in scorers
        }
        return safely(scorers[name], call.model_copy(update={"scores": read}))

    def passed(self, case: Case, turn: Turn) -> Score:
        with self._judging:
            return expectations.passed(
                case, turn, self.panel, lambda name: self._by(name, case, turn)
            )

    def scored(self, case: Case, attempt: Attempt) -> Scored:
        turn = attempt.turn
        assert turn is not None
        if turn.placed:
            scores = self._of_call(case, attempt, turn.placed.call)
            return Scored(trial=attempt.trial, pipeline=self.scoring.pipeline, scores=scores)
        scores = {name: self._score(name, case, turn, attempt) for name in self._metrics}
        return Scored(trial=attempt.trial, pipeline=self.scoring.pipeline, scores=scores)

    def _of_call(self, case: Case, attempt: Attempt, id_: str) -> dict[str, Score]:
        assert self.calls
        with self._judging:
            found = self.calls.scores(id_)
            return (
                self.of_call(case, attempt, *found)
                if found
                else dict.fromkeys(self._metrics, Score.error("its call was erased"))
            )

    def of_call(
        self, case: Case, attempt: Attempt, call: Call, own: Mapping[str, Score]
    ) -> dict[str, Score]:
        """A trial's scores, from its call's `own`."""
        turn, off = attempt.turn, Score.not_applicable("it is turned off")
        assert turn
        scores = {PASSED: scenarios.passed(case, call, turn, self.panel, lambda n: own.get(n, off))}
        scores |= {name: own[name] for name in REACTIONS if name in own}
        why = scenarios.breakdown(call, turn)
        for name in self._metrics[1:]:
            score = own.get(name) or self._score(name, case, turn, attempt)
            # A call that broke down is neither quick nor smooth.
            is_flattered = why and score.status != "error" and self.scoring.metrics[name][0]
            scores[name] = Score.error(str(why)) if is_flattered else score
        return scores

    def _score(self, name: str, case: Case, turn: Turn, attempt: Attempt) -> Score:
        if name == PASSED:
            return self.passed(case, turn)
        if why := expectations.breakdown(case, turn):
            # A crash is neither quick nor brief, and it fails whatever can be failed.
            is_verdict = self.scoring.metrics[name] == ("", "higher")
            return Score.of(False, why) if is_verdict else Score.error(why)
        if name not in OF_A_TURN:
            with self._judging:
                return self._by(name, case, turn)
        counts = {
            "latency_ms": attempt.latency_ms,
            "words": len(turn.said.split()),
            "tokens": turn.tokens and sum(turn.tokens),
        }
        found = counts[name]
        return (
            Score.of(found, "")
            if isinstance(found, int)
            else Score.not_applicable("its server reports none")
        )
