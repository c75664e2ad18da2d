"""A conversation between a caller and whatever carries its words: a line, or plain text."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

from earwitness.core.caller import Move, Outcome, Said, Situation

_MOST_ROUNDS = 1000


class Exchanged(NamedTuple):
    said: list[Said]
    """By both, in order. It lacks the move if the agent went on before that could be said."""
    ended: Outcome | None = None


class Medium(Protocol):
    def open(self, situation: Situation, first: Callable[[], Move]) -> Exchanged:
        """Up to the caller's first turn. `first` is what they would say over the greeting."""

    def exchange(self, situation: Situation, move: Move) -> Exchanged: ...


def converse(
    situation: Situation, medium: Medium, think: Callable[[Situation], Move]
) -> tuple[Situation, Outcome]:
    step = medium.open(situation, lambda: think(situation))
    for _ in range(_MOST_ROUNDS):
        situation = replace(situation, history=(*situation.history, *step.said))
        ends = [each.move.ends for each in step.said if each.move and each.move.ends]
        if outcome := next(iter(ends), step.ended):
            return situation, outcome
        step = medium.exchange(situation, think(situation))
    return situation, "out_of_turns"
