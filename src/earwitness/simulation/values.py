"""A caller's facts: their types, and how they are said and spelt."""

import re

from earwitness.core.scenario import Scenario
from earwitness.text.entities import Kind, kind_of
from earwitness.text.saying import digit_by_digit
from earwitness.text.vocabularies import Vocabulary
from earwitness.text.words import unaccented

_ALPHABET = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar "
    "papa quebec romeo sierra tango uniform victor whiskey x-ray yankee zulu"
)
_CALL_SIGNS = {each[0].upper(): each for each in _ALPHABET.split()}


def kind_of_fact(scenario: Scenario, name: str) -> Kind:
    return kind_of(scenario.facts[name].type or name)


def spelt(name: str) -> list[str]:
    """Each of its words, as `A-N-N`."""
    parts = ("-".join(re.findall("[A-Z]", each)) for each in unaccented(name).upper().split())
    return [each for each in parts if "-" in each]


def aloud(written: str, words: Vocabulary) -> list[str]:
    """Ways to say a number, a code or a spelling, the most natural first."""
    marks = re.findall(r"[^\W_]|\+", written.upper())
    said = [
        "plus" if each == "+" else digit_by_digit(each, words) if each.isdecimal() else each
        for each in marks
    ]
    if any(map(str.isalpha, marks)):
        plain = ", ".join("eh" if each == "A" else each for each in said)
        signs = ", ".join(_CALL_SIGNS.get(each, each) for each in said)
        return [f"{plain}.", f"{signs}."][: 2 if words.language == "en" else 1]
    starts = list(range(0, max(1, len(said) - 1), 3))
    groups = [" ".join(said[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]
    return [", ".join(groups) + ".", ", ".join(said) + "."]
