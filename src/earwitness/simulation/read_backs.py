"""The values that an agent puts to a caller as theirs, apart from the others that it mentions."""

import re
from collections.abc import Iterator
from itertools import takewhile

from earwitness.scorers.conversation import Sentence
from earwitness.simulation.sentences import CUES, clauses, has
from earwitness.text import spelling
from earwitness.text.entities import Reader
from earwitness.text.spotting import Spotted, spot

_TITLE = r"(?:(?:Mr|Mrs|Ms|Miss)\.? )?"
_CAPITALS = r"((?:[A-Z][\w'\u2019-]+ ?)+)"
_NAMED = re.compile(
    rf"\b(?:under|(?<![Mm]y )name(?: is| of| as)?)[ ,:]+{_TITLE}{_CAPITALS}"
    rf"|\bfor (?!Dr|Doctor|The )(?=[A-Z]\S+ [A-Z]){_TITLE}{_CAPITALS}"
    rf"|, (?=M(?:rs?|s|iss)\b){_TITLE}{_CAPITALS}"
)
_ADDRESSED = re.compile(
    rf"(?:Thanks|Thank you|Okay|Great|Perfect|Got it),? (?!Bye|Good|Thank|Sir|Ma'am|Madam){_TITLE}"
    rf"{_CAPITALS}(?:[,.!]|$)"
)
_NAMED_IN_LOWER_CASE = re.compile(
    r"\b(?:under the name(?: of)?|(?:your|the) name (?:is|as)) ([a-z'-]+(?: [a-z'-]+)?)"
)
_ENDING = re.compile(r"\bend(?:s|ing) (?:in|with) (.*)", re.IGNORECASE)
_ONE_BY_ONE = re.compile(r"\b\d(?:[-, ]+\d\b){6,}")
_YEAR_IN_HALVES = re.compile(r"\b(19|20) (\d\d)$")
_JOINERS = {"and", "at", "on", "for", "with", "is"}


def own_part(sentence: Sentence) -> str:
    """Up to where it turns to the business's own hours, rules or numbers."""
    parts = clauses(sentence.text)
    return "".join(takewhile(lambda each: not has(each, *CUES["aside"], *CUES["wait"]), parts))


def stated(reader: Reader, kind: str, text: str, *, by_ear: bool = False) -> list[str]:
    spotted = spot(reader, text)
    if kind == "name":
        dated = " ".join(each.text for each in spotted if each.kind == "date").casefold()
        # A first name alone is too easily misheard to be held against the agent.
        addressed = [found[1] for found in [_ADDRESSED.match(text)] if found and not by_ear]
        return [
            each for each in (*_names(text), *addressed) if each.split()[0].casefold() not in dated
        ]
    if kind == "phone" and (digits := _ONE_BY_ONE.search(text)):
        return [re.sub(r"\D", "", digits[0])]
    meant = [s.text for s in spotted if s.kind == kind and not s.negated and _is_meant(s, text)]
    return [_YEAR_IN_HALVES.sub(r"\1\2", each) for each in meant]


def _names(text: str) -> Iterator[str]:
    yield from ("".join(groups).strip() for groups in _NAMED.findall(text))
    for found in _NAMED_IN_LOWER_CASE.findall(text) if text.islower() else ():
        if words := list(takewhile(lambda each: each not in _JOINERS, found.split())):
            yield " ".join(words)


def _is_meant(found: Spotted, text: str) -> bool:
    """Not every number is a party's size, nor every "first" or "today" a date."""
    if found.kind == "count" and found.text.isdecimal():
        counted, measured = (
            has(text, *(each.replace("#", found.text) for each in CUES[cue]))
            for cue in ("counted", "measured")
        )
        return counted and not measured
    if found.kind == "date" and found.text == "today":
        return has(text, *CUES["booked_today"])
    if found.kind == "date" and re.fullmatch(r"\d(\W+\d)+", found.text):
        return False  # digits, said one by one
    is_lone_day = found.kind == "date" and re.fullmatch(r"the \w+", found.text)
    return not is_lone_day or has(text, found.text)


def last_digits(reader: Reader, text: str) -> str:
    found = _ENDING.search(text)
    return next(iter(spelling.runs(reader.pieces(found[1]), digits=True)), "") if found else ""
