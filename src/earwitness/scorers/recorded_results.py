"""What tools return in a replayed turn: what the case says, or what they returned in the call."""

from typing import Any

from earwitness.core.call import ToolCall
from earwitness.core.case import Case, Step
from earwitness.scorers import actions
from earwitness.scorers.values import same


def as_tool_call(step: Step, turn: int = 0, position: int = 0) -> ToolCall:
    return ToolCall(
        turn=turn,
        position=position,
        name=step.tool or "",
        arguments=step.arguments,
        result=step.result,
    )


def _is_alike(one: Any, other: Any) -> bool:
    """`7731` is `"7731"`, and case does not count."""
    return all(same(None, "", *pair).correct for pair in ((one, other), (other, one)))


class RecordedResults:
    """Each is given once, so no turn goes on for ever."""

    def __init__(self, case: Case) -> None:
        recorded = [each for each in case.original if each.tool and each.result is not None]
        self.offered = [*case.results, *recorded]
        self._earlier = [
            each for each in reversed(case.history) if each.tool and actions.looks_up(each.tool)
        ]
        self._catch_all = [each for each in case.results if each.arguments is None]

    def take(self, name: str, arguments: Any) -> Step | None:
        tool = as_tool_call(Step(tool=name, arguments=arguments))
        named = [each for each in self.offered + self._earlier if each.tool == name]
        # What a look-up returned says nothing of another, but any booking may be answered "done".
        found = [each for each in named if _is_alike(each.arguments or {}, arguments or {})] or [
            each
            for each in named
            if each in self._catch_all
            or not (actions.is_lookup(tool) or actions.failed(as_tool_call(each)))
        ]
        if not found or actions.is_hang_up(tool):
            return None
        (self.offered if found[0] in self.offered else self._earlier).remove(found[0])
        return found[0]
