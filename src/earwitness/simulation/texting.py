"""A scenario as text alone, against an agent that a moment can be replayed against."""

from collections.abc import Callable
from dataclasses import replace

from earwitness.agents.messages import messages_of
from earwitness.core.agent import Agent, Moment, RefusalError, SetUpError, Turn
from earwitness.core.caller import Act, Move, Said, Situation
from earwitness.core.case import Case, Step
from earwitness.net import retry
from earwitness.scorers import actions
from earwitness.scorers.expectations import hangs_up, tools_of
from earwitness.simulation.conversing import Exchanged
from earwitness.simulation.tools import LOOPING, UNANSWERED, Results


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
        turn = self._respond(results := Results(self._case))
        self.turns.append(turn)
        self.steps += turn.steps
        said.append(Said(turn.said))
        self.failure = LOOPING if results.is_looping else turn.failure
        if self.failure:
            return Exchanged(said, "dropped")
        if any(map(actions.is_transfer, tools_of(turn))):
            return Exchanged(said, "finished")
        if hangs_up(turn):
            return Exchanged(said, "agent_left")
        if turn.stopped_at:
            raise SetUpError(UNANSWERED.format(turn.stopped_at))
        return Exchanged(said)

    def _respond(self, results: Results) -> Turn:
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
