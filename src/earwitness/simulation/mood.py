"""A moving caller. Its mood follows what the agent does, and it is the same for every driver."""

from dataclasses import replace

from earwitness.core.caller import Move, Situation
from earwitness.simulation.rules import line
from earwitness.simulation.understanding import LINES, Understood

SLOW_MS = 3000
_REQUESTS = 2


def asks_again(heard: Understood) -> bool:
    """For something that it was given, with no reason to."""
    told = heard.asked and set(heard.asked) <= set(heard.given)
    return bool(told) and not (heard.asks("spell") or heard.asks("confirms"))


def is_lapse(situation: Situation) -> bool:
    """Whether the agent's last turn would try a caller's patience."""
    last, heard = situation.history[-1], Understood(situation)
    slow = not last.text or (last.gap_ms or 0) >= SLOW_MS
    return slow or asks_again(heard) or bool(heard.wrong) or heard.says("again")


def lapses(situation: Situation) -> int:
    """One at most for each turn of the caller's. A slow greeting is none."""
    history = situation.history
    turns = [at for at, each in enumerate(history) if each.move and each.move.kind != "waits"]
    return sum(
        any(
            is_lapse(replace(situation, history=history[: at + 1]))
            for at in range(start + 1, end)
            if not history[at].move
        )
        for start, end in zip(turns, [*turns[1:], len(history)], strict=False)
    )


def outburst(heard: Understood) -> Move | None:
    """What it does in place of answering."""
    situation = heard.situation
    requests = [each for each in situation.moves if each.kind == "asks_for_person"]
    if requests and heard.says("@answers_for_person"):
        return None
    if requests and situation.moves[-1] is requests[-1]:
        if len(requests) < _REQUESTS:
            return line("person_again", "asks_for_person")
        return replace(line("give_up", "gives_up"), ends="gave_up")
    if not (requests or heard.wraps_up) and lapses(situation) >= situation.scenario.manner.patience:
        return line("person", "asks_for_person")
    return None


def coloured(move: Move, heard: Understood) -> Move:
    if move.kind == "says" and move.gives and asks_again(heard):
        return replace(move, kind="repeats_itself", text=f"{LINES['already']} {move.text}")
    return move
