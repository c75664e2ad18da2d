"""A scenario as text alone, against an agent that a moment can be replayed against."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from earwitness.agents.messages import messages_of
from earwitness.core.agent import Agent, Moment, RefusalError, SetUpError, Turn
from earwitness.core.caller import Act, Move, Said, Situation
from earwitness.core.case import Case, Step
from earwitness.net import retry
from earwitness.scorers import actions
from earwitness.scorers.expectations import hangs_up, tools_of
from earwitness.scorers.recorded_results import RecordedResults
from earwitness.simulation.conversing import Exchanged

_MOST_TOOL_CALLS = 20


class _Results:
    """What the scenario says, as often as it is asked for. Any other act is simply done."""

    def __init__(self, case: Case) -> None:
        self._case, self._count, self.offered = case, 0, list(case.results)

    def take(self, name: str, arguments: Any) -> Step | None:
        self._count += 1
        tool = tools_of(Turn(steps=(Step(tool=name, arguments=arguments),)))[0]
        if self.is_looping or actions.is_hang_up(tool) or actions.is_transfer(tool):
            return None
        done = None if actions.is_lookup(tool) else Step(tool=name, result={"success": True})
        return RecordedResults(self._case).take(name, arguments) or done

    @property
    def is_looping(self) -> bool:
        return self._count > _MOST_TOOL_CALLS


class Texting:
    """The caller speaks first, since a model cannot be asked to answer nothing."""

    def __init__(self, agent: Agent, case: Case, start: Moment) -> None:
        self._agent, self._case, self._start = agent, case, start
        self.steps: list[Step] = []
        self.turns: list[Turn] = []
        self.acts: list[Act] = []
        self.failure: str | None = None

    def open(self, situation: Situation, first: Callable[[], Move]) -> Exchanged:
        return Exchanged([])

    def exchange(self, situation: Situation, move: Move) -> Exchanged:
        if move.play and not move.text:
            raise SetUpError("a recording cannot be sent as text; give its words under `say`")
        said, text = [Said(move.text, move)], move.text or move.keys
        if text or move.beat is not None:
            self.acts.append(Act(kind=move.kind, text=text, gives=move.gives))
        self.steps += [Step(caller=text)] * bool(text)
        if not text or move.kind in {"hangs_up", "gives_up"}:
            return Exchanged([*said, Said("")])
        turn = self._respond(results := _Results(self._case))
        self.turns.append(turn)
        self.steps += turn.steps
        said.append(Said(turn.said))
        self.failure = "it kept on calling tools" if results.is_looping else turn.failure
        if self.failure:
            return Exchanged(said, "dropped")
        if any(map(actions.is_transfer, tools_of(turn))):
            return Exchanged(said, "finished")
        if hangs_up(turn):
            return Exchanged(said, "agent_left")
        if turn.stopped_at:
            raise SetUpError(f"it called {turn.stopped_at}; add that to the scenario's `results`")
        return Exchanged(said)

    def _respond(self, results: _Results) -> Turn:
        """Once it has begun, only the one request is repeated."""
        moment = replace(self._start, messages=messages_of(self.steps))
        for number in range(retry.ATTEMPTS if self.turns else 0):
            try:
                return self._agent.respond(moment, results)
            except RefusalError as error:
                if number == retry.ATTEMPTS - 1:
                    raise SetUpError(str(error)) from None
                retry.pause(number, error.wait_s)
        return self._agent.respond(moment, results)
