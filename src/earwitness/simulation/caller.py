"""A whole caller: the scenario's own lines, a mood and a manner, around a driver."""

import random
import re
from dataclasses import replace
from itertools import pairwise

from earwitness.core.caller import SCRIPT_DONE, ActKind, Caller, Mood, Move, Outcome, Situation
from earwitness.core.scenario import Scenario
from earwitness.simulation import mood as moods
from earwitness.simulation.owing import is_owed
from earwitness.simulation.rules import answer, line, templated, untold
from earwitness.simulation.understanding import CUES, LINES, Understood, turn_of
from earwitness.simulation.values import kind_of_fact

_MOST_WAITS = 2
_WEEK = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()


def chance_for(situation: Situation, purpose: str) -> random.Random:
    """One for each purpose, so that no draw depends on how many an arm has caused before it."""
    return random.Random(f"{situation.seed} {purpose}")


def turns_taken(situation: Situation) -> int:
    return sum(each.kind != "waits" for each in situation.moves)


def unsaid(situation: Situation) -> list[int]:
    """The lines that must still be said. One with `when` need not be."""
    done = {each.beat for each in situation.moves}
    return [at for at, beat in enumerate(situation.scenario.beats) if not (at in done or beat.when)]


def beat_move(situation: Situation, at: int) -> Move:
    beat = situation.scenario.beats[at]
    values = situation.facts_after([*(each.beat for each in situation.moves), at])
    move = _classed(templated(beat.say or "", values))
    kind: ActKind = (
        "hangs_up"
        if beat.hang_up
        else "presses"
        if beat.press
        else "corrects"
        if beat.set
        else move.kind
    )
    ends = "finished" if beat.hang_up else None
    return replace(move, kind=kind, keys=beat.press or "", play=beat.play, beat=at, ends=ends)  # type: ignore[arg-type]


def _classed(move: Move) -> Move:
    """Words that someone else wrote are logged as what they are."""
    turn = turn_of(move.text)
    if move.kind == "says" and turn.find("@asks_for_person", unless=["@not_asking_for_person"]):
        return replace(move, kind="asks_for_person")
    if move.kind == "says" and turn.find("@asks_for_repeat"):
        return replace(move, kind="asks_to_repeat")
    return move


def next_move(situation: Situation, driver: Caller, mood: Mood) -> Move:
    scenario, moves, history = situation.scenario, situation.moves, situation.history
    if scenario.script:
        if left := unsaid(situation):
            return beat_move(situation, left[0])
        return Move("hangs_up", ends="silence" if _was_ignored(situation) else "finished")
    if not moves:
        return line("hello") if scenario.answers else _driven(situation, driver)
    heard = Understood(situation)
    if heard.hands_over:
        return Move("waits", ends="finished")
    if not history[-1].text:
        if moves[-1].kind == "prompts":
            return Move("hangs_up", ends="silence")
        return line("there", "prompts")
    if turns_taken(situation) >= scenario.max_turns:
        return Move("hangs_up", ends="finished" if heard.wraps_up else "out_of_turns")
    waited = all(each.kind == "waits" for each in moves[-_MOST_WAITS:])
    last = turn_of(history[-1].text).sentences[-1:]
    if last and not (waited or last[0].asks) and last[0].has(*CUES["wait"]):
        return Move("waits")
    if mood == "moving" and (burst := moods.outburst(heard)):
        return burst
    if (at := _due(heard)) is not None:
        return beat_move(situation, at)
    if _is_lost(heard):
        return line("pardon", "asks_to_repeat")
    move = _driven(situation, driver)
    if move.ends and (left := unsaid(situation)):
        return beat_move(situation, left[0])
    return _keyed(moods.coloured(move, heard) if mood == "moving" else move, heard)


def why_ended(scenario: Scenario, outcome: Outcome) -> str | None:
    """A script that has run out of lines has not walked out on the agent."""
    is_done = outcome == "finished" and not any(each.hang_up for each in scenario.script)
    return SCRIPT_DONE if scenario.script and is_done else None


def _was_ignored(situation: Situation) -> bool:
    return any(
        ours.move and is_owed(ours.move.kind, ours.move.text) and not (theirs.move or theirs.text)
        for ours, theirs in pairwise(situation.history)
    )


def _driven(situation: Situation, driver: Caller) -> Move:
    return _with_slip(_classed(driver(situation)), situation)


def _due(heard: Understood) -> int | None:
    situation = heard.situation
    beats, done = situation.scenario.beats, {each.beat for each in situation.moves}
    for at, beat in enumerate(beats):
        if beat.when and at not in done and heard.turn.find(*beat.when):
            return at
    for at in unsaid(situation)[:1]:
        beat = beats[at]
        is_time = turns_taken(situation) + 1 >= (beat.turn or 0)
        if (beat.turn or beat.after) and is_time and set(beat.after) <= set(heard.given):
            return at
    return None


def _is_lost(heard: Understood) -> bool:
    situation = heard.situation
    count, turns = situation.scenario.manner.asks_to_repeat, turns_taken(situation)
    asked = sum(each.text == LINES["pardon"] for each in situation.moves)
    due = chance_for(situation, "pardon").randint(1, 2) + 2 * asked
    return asked < count and turns >= due and heard.question is not None


def _with_slip(move: Move, situation: Situation) -> Move:
    """Once in a call, the wrong count or day comes out first."""
    slipped = any(LINES["slip"] in each.text for each in situation.moves)
    if slipped or not situation.scenario.manner.corrects_self:
        return move
    for name in move.gives:
        value = situation.facts[name]
        others = [each for each in situation.scenario.facts[name].one_of if each != value]
        if value.isdecimal() and len(value) < 3:
            others = [str(int(value) + 1)]
        elif value in _WEEK:
            others = [each for each in _WEEK if each != value]
        if others and kind_of_fact(situation.scenario, name) in {"count", "date", "time"}:
            wrong = chance_for(situation, f"slip {name}").choice(others)
            said = f"{wrong}, {LINES['slip']} {value}".replace("\\", "")
            return replace(
                move, text=re.sub(rf"\b{re.escape(value)}\b(?!:)", said, move.text, count=1)
            )
    return move


def _keyed(move: Move, heard: Understood) -> Move:
    keys = heard.situation.scenario.manner.uses_keypad or heard.says("keypad")
    if not (
        keys
        and move.kind == "says"
        and [heard.kinds[n] for n in move.gives] in (["phone"], ["code"])
    ):
        return move
    digits = re.sub(r"[ ()+.-]", "", heard.facts[move.gives[0]])
    is_keyable = digits.isascii() and digits.isdecimal()
    return Move("presses", gives=move.gives, keys=digits) if is_keyable else move


def cutting_in(situation: Situation) -> Move:
    """What it says over the agent. It has not heard the question, so it offers a detail."""
    scenario = situation.scenario
    told = answer(situation, [] if scenario.script else untold(Understood(situation))[:1])
    return replace(told, kind="barges_in", text=f"{LINES['cut_in']} {told.text}".strip())
