"""The caller that needs no model. It answers from its facts, and corrects a wrong read-back."""

from collections.abc import Sequence
from dataclasses import replace

from earwitness.core.caller import ActKind, Move, Situation
from earwitness.core.scenario import PLACEHOLDER, filled
from earwitness.simulation.understanding import ANSWERS, LINES, Understood, turn_of
from earwitness.simulation.values import kind_of_fact, spelt

_MOST_CORRECTIONS = 2
"""Of one fact. Beyond that it may be we who mishear."""
_MOST_REFUSALS = 2


def line(name: str, kind: ActKind = "says") -> Move:
    return Move(kind, LINES[name], ends="finished" if kind == "says_goodbye" else None)


def templated(template: str, values: dict[str, str]) -> Move:
    names = [name for name in PLACEHOLDER.findall(template) if not name.startswith("old_")]
    return Move("says", filled(template, values), tuple(n for n in names if n in values))


def answer(situation: Situation, names: Sequence[str]) -> Move:
    texts = []
    for name in names:
        kind = kind_of_fact(situation.scenario, name)
        template = situation.scenario.facts[name].said or ANSWERS.get(kind, ANSWERS["other"])
        texts.append(template.replace("{value}", f"{{{name}}}"))
    return replace(templated(" ".join(texts), situation.facts), gives=tuple(names))


def opening(situation: Situation) -> Move:
    scenario = situation.scenario
    text = scenario.opening or ""
    if scenario.manner.terse:
        text = turn_of(text).sentences[0].text
    return templated(text, situation.facts)


def untold(heard: Understood) -> list[str]:
    """The expected facts that have not come up."""
    return [name for name in heard.expected if name not in heard.given]


def _spelling(heard: Understood, name: str) -> str:
    return f" {LINES['spelt']} {', '.join(spelt(heard.facts[name]))}."


def correction(heard: Understood) -> Move | None:
    situation = heard.situation
    made = [name for each in situation.moves if each.kind == "corrects" for name in each.gives]
    if not (names := [name for name in heard.wrong if made.count(name) < _MOST_CORRECTIONS]):
        return None
    text = f"{LINES['wrong']} {answer(situation, names).text}"
    for name in names:
        if heard.kinds[name] == "name" and situation.unclear.isdisjoint(spelt(heard.facts[name])):
            text += _spelling(heard, name)
    return Move("corrects", text, tuple(names))


def declined(heard: Understood) -> Move | None:
    """It takes no other day or time, since the agent would be marked wrong for booking that."""
    if not (names := heard.refused):
        return None
    if sum(each.kind == "declines" for each in heard.situation.moves) >= _MOST_REFUSALS:
        return line("leaves_it", "says_goodbye")
    wanted = ", ".join(heard.facts[name] for name in names)
    return Move("declines", f"{LINES['declines']} {wanted}.", tuple(names))


def by_rules(situation: Situation) -> Move:
    heard = Understood(situation)
    said = [
        each for each in situation.moves if each.kind in {"says", "corrects", "talks_over_greeting"}
    ]
    spoken = [each for each in said if each.text != LINES["hello"]]
    if not spoken and situation.scenario.opening:
        return opening(situation)
    if objection := correction(heard) or declined(heard):
        return objection
    named = [name for name in heard.asked or heard.given[::-1] if heard.kinds[name] == "name"]
    if named and heard.asks("spell"):
        move = answer(situation, named[:1])
        return replace(move, text=move.text + _spelling(heard, named[0]))
    if heard.asked:
        return answer(situation, heard.asked[: 1 if situation.scenario.manner.terse else None])
    if said and heard.says("again") and not heard.asks("confirms"):
        return replace(said[-1], kind="says", beat=None)
    if heard.asks("there"):
        return line("here")
    return _unasked(heard)


def _unasked(heard: Understood) -> Move:
    situation = heard.situation
    if heard.wraps_up:
        return line("goodbye", "says_goodbye")
    if (heard.asks("open") or heard.asks("errands")) and situation.scenario.opening:
        return templated(situation.scenario.opening, heard.facts)
    if heard.question and not (heard.asks("invites") and untold(heard)):
        return line(_short_answer(heard, heard.question.text))
    if left := untold(heard):
        return answer(situation, left[:1])
    is_done = any(each.text == LINES["okay"] for each in situation.moves[-1:])
    return line("goodbye", "says_goodbye") if is_done else line("okay")


def _short_answer(heard: Understood, question: str) -> str:
    """To a question that none of its facts answers. It claims only what it rang about."""
    if heard.asks("or") and heard.asks("prefers") and not heard.asks("denied"):
        return "either"
    if heard.asks("wh") or heard.asks("wants_detail"):
        return "either" if heard.asks("prefers") and heard.asks("which") else "unknown"
    if heard.asks("confirms") and not heard.asks("denied"):
        return "yes"
    if heard.asks("proposes"):
        return "no" if heard.asks("denied") else "please"
    if any(heard.mentions(name, question) for name in heard.given) and not heard.asks("denied"):
        return "yes"
    if heard.asks("denied") or (heard.asks("of_fact") and not heard.asks("willing")):
        return "indeed" if heard.is_in_story else "no"
    if heard.asks("(is|was) that") or (heard.says("reads_back") and not heard.asks("yes_or_no")):
        return "yes"
    return "indeed" if heard.asks("yes_or_no") else "unknown"
