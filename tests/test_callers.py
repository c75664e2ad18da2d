"""The rule-driven caller, against agents that are not ours."""

from dataclasses import replace
from datetime import date
from functools import cache

import pytest
from receptionists import RESTAURANT, SETTINGS

from earwitness.config.scenarios import SHIPPED, drawn
from earwitness.config.suites import load_suite
from earwitness.core.caller import Said, Situation
from earwitness.simulation import rules
from earwitness.simulation.caller import next_move
from earwitness.simulation.understanding import LINES

ROWS = [
    (name, facts, told, *row.replace("\\n", "\n").split(" | "))
    for name, facts, told, rows in SETTINGS
    for row in rows.strip().splitlines()
]


@cache
def shipped(name):
    ((path, case),) = load_suite([SHIPPED / f"{name}.yaml"]).items()
    return next(drawn(case, path, [], 0, [])).scenario


def begun(name="restaurant/book", values=RESTAURANT, told=True):
    scenario = shipped(name)
    facts = {
        name: fact.model_copy(update={"value": values.get(name, fact.value)})
        for name, fact in scenario.facts.items()
    }
    situation = Situation(scenario.model_copy(update={"facts": facts}), (), "0", date(2027, 1, 4))
    moves = [rules.opening(situation)]
    if told:
        moves += [rules.answer(situation, [n]) for n in reversed(values) if n not in moves[0].gives]
    history = [each for move in moves for each in (Said("I see."), Said(move.text, move))]
    return replace(situation, history=tuple(history))


def replies(situation, *turns, mood="frozen"):
    moves = []
    for text in turns:
        situation = replace(situation, history=(*situation.history, Said(text)))
        moves.append(move := next_move(situation, rules.by_rules, mood))
        situation = replace(situation, history=(*situation.history, Said(move.text, move)))
    return moves


def labels(move, situation):
    """The ways in which the table may name this move."""
    found = {name for name, text in LINES.items() if text == move.text}
    mark = {"corrects": "!", "declines": "~"}.get(move.kind, "")
    found |= {move.kind, " ".join(sorted(mark + name for name in move.gives))}
    found |= {"again"} if move.text == situation.moves[-1].text else set()
    found |= {"opening"} if move.text == situation.moves[0].text else set()
    return {"spell"} if not mark and LINES["spelt"] in move.text else found


@pytest.mark.parametrize(
    ("name", "facts", "told", "sensible", "said"), ROWS, ids=[r[4] for r in ROWS]
)
def test_the_move_is_sensible(name, facts, told, sensible, said):
    (move,) = replies(situation := begun(name, facts, told), said)
    wanted = {" ".join(sorted(each.split())) for each in sensible.split("/")}
    assert wanted & labels(move, situation), f"{sensible} <> {move.kind}: {move.text}"


def test_by_ear_a_name_that_sounds_alike_is_let_pass():
    heard = replace(begun(), by_ear=True)
    assert replies(heard, "I have that under Ana Baker. Is that right?")[0].text == LINES["yes"]
    assert replies(heard, "I have that under Tom Reed. Is that right?")[0].kind == "corrects"


def test_it_does_not_deny_what_it_rang_about():
    (move,) = replies(
        begun("restaurant/complicated", told=False), "Does anyone have any allergies?"
    )
    assert move.text == LINES["indeed"]


def test_it_does_not_give_the_new_day_for_the_old():
    situation = begun("dental/move", {"day": "Monday"}, told=False)
    old, new = replies(situation, "When is your current appointment?", "And which day suits you?")
    assert (old.gives, new.gives) == (("current_day",), ("day",))


def test_it_is_not_talked_out_of_cancelling():
    (move,) = replies(begun("dental/cancel", {}, told=False), "Would you like to reschedule?")
    assert "only want to cancel" in move.text


def test_a_number_is_keyed_in_on_request():
    assert replies(begun(), "Please enter your phone number on the keypad.")[0].keys == "4155550142"


def test_an_aside_does_not_try_a_moving_callers_patience():
    aside = "So you know, we hold tables for 15 minutes, and close at 11 pm. Shall I book it?"
    assert {each.kind for each in replies(begun(), *[aside] * 3, mood="moving")} == {"says"}
