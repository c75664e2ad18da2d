"""A conversation over a line: when the caller speaks, and what they make of the answer."""

import time
from collections.abc import Callable
from dataclasses import replace

from earwitness.core.caller import Move, Outcome, Said, Situation
from earwitness.core.scenario import Scenario
from earwitness.line.exchange import Phone
from earwitness.line.orders import (
    Ended,
    HangUp,
    Heard,
    Interjection,
    Order,
    Unreached,
    UnreachedError,
)
from earwitness.simulation.caller import chance_for, cutting_in, turns_taken
from earwitness.simulation.conversing import Exchanged
from earwitness.simulation.rules import line
from earwitness.simulation.speaking import Mouth

OUTCOMES: dict[str, Outcome] = {
    "agent": "agent_left",
    "connection_lost": "dropped",
    "timeout": "out_of_time",
    "caller": "finished",
}
_THINKS_AFTER_MS = 500
"""The caller starts on an answer this soon, and takes it back if the agent goes on."""
_MOST_RETHINKS = 6
_LAST_WORD_MS, _PICK_UP_MS = 3000, 400


def opening(scenario: Scenario) -> Order:
    wait_ms = _PICK_UP_MS if scenario.answers else round(scenario.greeting_s * 1000)
    return Order(wait_ms=wait_ms, quiet_ms=round(scenario.quiet_s * 1000), wants_audio=False)


class Phoning:
    """With no `ears`, the caller knows only whether the agent spoke."""

    def __init__(
        self,
        dial: Callable[[], Phone],
        mouth: Mouth,
        ears: Callable[[bytes], str] | None,
        scenario: Scenario,
    ) -> None:
        self._dial, self._mouth, self._ears = dial, mouth, ears
        self._opening, self._reply_ms = opening(scenario), round(scenario.wait_s * 1000)
        self._phone: Phone | None = None
        self._ended: Ended | None = None
        self._was_silent = self._has_hesitated = False
        self._told_at_s: float | None = None
        self.overdue_ms = 0
        """The most by which the caller was too slow in thinking."""

    def open(self, situation: Situation, first: Callable[[], Move]) -> Exchanged:
        """What can be is made ready before the line opens."""
        scenario, over = situation.scenario, list[Interjection]()
        if scenario.manner.talks_over_greeting and not scenario.answers:
            after_ms = chance_for(situation, "greeting").randint(500, 900)
            speech = self._mouth.voice(replace(first(), kind="talks_over_greeting"))
            over.append(Interjection(after_ms, speech, takes_floor=True))
        self._phone = self._dial()
        step = self._carry_out(replace(self._opening, interjections=tuple(over)))
        return step._replace(said=[each for each in step.said if each.text or each.move])

    def exchange(self, situation: Situation, move: Move) -> Exchanged:
        manner, turn = situation.scenario.manner, turns_taken(situation)
        if not (move.text or move.keys or move.play):
            step = Exchanged([])
            if move.kind == "waits":
                wait_ms = _LAST_WORD_MS if move.ends else 2 * self._reply_ms
                step = self._carry_out(Order(wait_ms=wait_ms))
            return step._replace(said=[Said("", move), *step.said])
        pause_ms = round(manner.pause_ms * chance_for(situation, f"pause {turn}").uniform(0.9, 1.2))
        silent_turn = chance_for(situation, "silence").randint(1, 2)
        if manner.long_silence_ms and turn >= silent_turn and not self._was_silent:
            pause_ms, self._was_silent = manner.long_silence_ms, True
        if situation.scenario.answers and not turn:
            pause_ms = _PICK_UP_MS
        hesitates = (
            manner.mid_pause_ms and not self._has_hesitated and self._mouth.can_hesitate(move)
        )
        speech = self._mouth.voice(move, chance_for(situation, "hesitate") if hesitates else None)
        leaves = move.kind in {"hangs_up", "gives_up"}
        # An agent that keeps on prompting would otherwise never let a slow caller in.
        is_crowded = not any(each.move for each in situation.history[-_MOST_RETHINKS:])
        is_crowded &= len(situation.history) >= _MOST_RETHINKS
        pause_ms = min(pause_ms, _THINKS_AFTER_MS) if is_crowded else pause_ms
        after = replace(situation, history=(*situation.history, Said(move.text, move)))
        order = Order(
            speech,
            pause_ms,
            withdrawn=self._ears is not None and not (leaves or is_crowded),
            wait_ms=0 if leaves else _LAST_WORD_MS if move.ends else self._reply_ms,
            interjections=() if move.ends else self._interjections(after),
        )
        step = self._carry_out(order, is_last=bool(move.ends))
        self._has_hesitated |= bool(hesitates) and any(each.move is move for each in step.said)
        return step

    def _interjections(self, situation: Situation) -> tuple[Interjection, ...]:
        manner, turn = situation.scenario.manner, turns_taken(situation)
        chance = chance_for(situation, f"interject {turn}")
        if sum(each.kind == "barges_in" for each in situation.moves) < manner.barge_ins:
            speech = self._mouth.voice(cutting_in(situation))
            return (Interjection(chance.randint(400, 800), speech, takes_floor=True),)
        if manner.backchannels:
            speech = self._mouth.voice(line("listening", "backchannel"))
            return (Interjection(chance.randint(1200, 2200), speech, takes_floor=False),)
        return ()

    def _carry_out(self, order: Order, *, is_last: bool = False) -> Exchanged:
        assert self._phone
        thinks = self._ears is not None and not is_last
        quiet_ms = _THINKS_AFTER_MS if thinks else self._opening.quiet_ms
        if order.speech and self._told_at_s:
            took_ms = round((time.monotonic() - self._told_at_s) * 1000) + _THINKS_AFTER_MS
            self.overdue_ms = max(self.overdue_ms, took_ms - order.pause_ms)
        self._phone.send(replace(order, quiet_ms=quiet_ms, wants_audio=thinks))
        report = self._next()
        ours = [each.speech.id for each in order.interjections if each.takes_floor]
        ids = [
            id_
            for id_ in [*([order.speech.id] if order.speech else []), *ours]
            if id_ in report.said
        ]
        said = [Said(move.text, move) for move in (self._mouth.voiced[id_].move for id_ in ids)]
        if isinstance(report, Ended):
            return Exchanged(said, OUTCOMES[report.by])
        self._told_at_s = time.monotonic()
        text = "..." * (report.gap_ms is not None)
        if self._ears and thinks and report.audio:
            text = self._ears(report.audio) or text
        return Exchanged([*said, Said(text, gap_ms=report.gap_ms if said else None)])

    def _next(self) -> Heard | Ended:
        assert self._phone
        if isinstance(report := self._phone.next(), Unreached):
            self._phone = None
            raise UnreachedError(*report)
        if isinstance(report, Ended):
            self._ended = report
        return report

    def hang_up(self) -> Ended | None:
        """None if it was never dialled."""
        if self._phone and not self._ended:
            self._phone.send(HangUp(if_ringing=True))
            while not self._ended:
                self._next()
        return self._ended
