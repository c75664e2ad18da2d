"""What an agent's tools return in a scenario. None is ever really run."""

from typing import Any

from earwitness.core.agent import Turn
from earwitness.core.case import Case, Step
from earwitness.line.orders import Answered, Asked
from earwitness.scorers import actions
from earwitness.scorers.expectations import tools_of
from earwitness.scorers.recorded_results import RecordedResults

LOOPING = "it kept on calling tools"
UNANSWERED = "it called {}; add that to the scenario's `results`"
_MOST_TOOL_CALLS = 20


def _ends_call(name: str, arguments: Any) -> bool:
    tool = tools_of(Turn(steps=(Step(tool=name, arguments=arguments),)))[0]
    return actions.is_hang_up(tool) or actions.is_transfer(tool)


class Results:
    """What the scenario says, as often as it is asked for. Any other act is simply done."""

    def __init__(self, case: Case | None, turns: int = 1) -> None:
        self._case, self.count, self.offered = case, 0, list(case.results if case else ())
        self._most = _MOST_TOOL_CALLS * turns

    def take(self, name: str, arguments: Any) -> Step | None:
        self.count += 1
        if self.is_looping or _ends_call(name, arguments):
            return None
        tool = tools_of(Turn(steps=(Step(tool=name, arguments=arguments),)))[0]
        done = None if actions.is_lookup(tool) else Step(tool=name, result={"success": True})
        return (self._case and RecordedResults(self._case).take(name, arguments)) or done

    @property
    def is_looping(self) -> bool:
        return self.count > self._most


class Answering:
    """For a call over a line. `turn` is called at each of the caller's, unless `turns` is given."""

    def __init__(self, case: Case | None, turns: int = 1) -> None:
        self._results, self._has_case = Results(case, turns), case is not None
        self.failure: str | None = None
        self.excluded: str | None = None

    def turn(self) -> None:
        self._results.count = 0

    def __call__(self, asked: Asked) -> Answered:
        if found := self._results.take(asked.name, asked.arguments):
            return Answered(asked.id, found.result)
        if self._results.is_looping:
            self.failure = LOOPING
        elif not _ends_call(asked.name, asked.arguments):
            if self._has_case:
                self.excluded = self.excluded or UNANSWERED.format(asked.name[:100])
            return Answered(asked.id, {"error": "there is no result"}, is_error=True)
        return Answered(asked.id, ends=True)
