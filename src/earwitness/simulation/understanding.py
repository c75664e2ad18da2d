"""What the agent's last turn asked for, and what it got wrong. It is all done with phrases."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import cast

from rapidfuzz import fuzz

from earwitness.core.caller import Situation
from earwitness.core.transcript import Utterance
from earwitness.scorers.conversation import Sentence, Turn, sentences_of
from earwitness.simulation.values import kind_of_fact
from earwitness.text.entities import Reader, key_words
from earwitness.text.spotting import spot
from earwitness.text.vocabularies import Vocabulary, vocabulary
from earwitness.text.words import unaccented

REVISION = Path(__file__).with_name("english.json").read_text("utf-8")
_BOOK = json.loads(REVISION)
CUES: dict[str, list[str]] = _BOOK["cues"]
LINES: dict[str, str] = _BOOK["lines"]
ANSWERS: dict[str, str] = _BOOK["answers"]
ENGLISH = cast("Vocabulary", vocabulary("en"))

_NAMED = re.compile(r"\b(?:under|name(?: is| of| as)?|for)[ ,:]+((?:[A-Z][\w'\u2019-]+ ?)+)")
_SOUNDS_ALIKE = 75
_TELLS_NOTHING = {"number", "name", "date", "day", "time", "of", "the", "size"}


def turn_of(text: str) -> Turn:
    return Turn("agent", sentences_of(Utterance(turn=0, speaker="agent", text=text), ENGLISH))


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, unaccented(text).casefold()))


class Understood:
    def __init__(self, situation: Situation) -> None:
        self.situation, self.facts = situation, situation.facts
        self.turn, self.reader = turn_of(situation.heard), Reader(ENGLISH, situation.today)
        self.kinds = {name: kind_of_fact(situation.scenario, name) for name in self.facts}
        self.given = [name for each in situation.moves for name in each.gives]
        asking = [s for s in self.turn.sentences if s.asks or s.has(*CUES["request"])]
        self.question = asking[-1] if asking else None

    def says(self, cue: str) -> bool:
        return self.turn.find(*CUES.get(cue, [cue])) is not None

    def asks(self, cue: str) -> bool:
        return self.question is not None and self.question.has(*CUES.get(cue, [cue]))

    def mentions(self, name: str, text: str) -> bool:
        return self.reader.mentions(self.kinds[name], self.facts[name], text).correct

    @cached_property
    def asked(self) -> list[str]:
        """The facts that its last question is after. One that states a value is not after that."""
        if (
            (question := self.question) is None
            or self.asks("@anything_else")
            or self.asks("checks")
        ):
            return []
        ranked = {name: rank for name in self.facts if (rank := self._rank(name, question))}
        best: dict[str, str] = {}
        for name in sorted(ranked, key=lambda each: (-ranked[each], each in self.given)):
            best.setdefault(name if self.kinds[name] == "text" else self.kinds[name], name)
        found = [name for name in ranked if name in best.values()]
        checks = self.asks("confirms") or self.asks("yes_or_no")
        return [name for name in found if not (checks and self.mentions(name, question.text))]

    def _rank(self, name: str, question: Sentence) -> int:
        """Its own phrases count most, then the words of its name, and then those of its type."""
        if question.has(*self.situation.scenario.facts[name].asked):
            return 3
        parts, kind = key_words(name), self.kinds[name]
        of_birth = kind == "date" and bool({"birth", "birthday", "dob"} & set(parts))
        if of_birth or (kind == "date" and question.has(*_BOOK["asks"]["birth"])):
            return 2 * (of_birth and question.has(*_BOOK["asks"]["birth"]))
        telling = [each for each in parts if each not in _TELLS_NOTHING and len(each) > 2]
        named = bool(telling) and all(question.has(f"{each}*") for each in telling)
        typed = question.has(*_BOOK["asks"].get(kind, ()))
        return named + typed if typed or kind in {"text", "code"} else 0

    @cached_property
    def wrong(self) -> list[str]:
        """The facts that it had been given, and stated as something else."""
        if not (self.says("reads_back") or self.asks("confirms") or self.asks("yes_or_no")):
            return []
        text, found = self.turn.text, list[str]()
        for name in dict.fromkeys(reversed(self.given)):
            kind = self.kinds[name]
            if kind in {self.kinds[each] for each in found} or self.mentions(name, text):
                continue
            alike = [each for each in self.facts if self.kinds[each] == kind]
            if any(not any(self._is(n, each) for n in alike) for each in self._stated(kind)):
                found.append(name)
        return found[::-1]

    def _stated(self, kind: str) -> Iterator[str]:
        for sentence in self.turn.sentences:
            spotted = spot(self.reader, sentence.text)
            if kind == "name":
                dated = " ".join(each.text for each in spotted if each.kind == "date").casefold()
                named = (each.strip() for each in _NAMED.findall(sentence.text))
                yield from (each for each in named if each.split()[0].casefold() not in dated)
            elif not sentence.has(*CUES["wait"]):
                yield from (s.text for s in spotted if s.kind == kind and not s.negated)

    def _is(self, name: str, stated: str) -> bool:
        value = self.facts[name]
        if self.kinds[name] != "name":
            return self.reader.same(self.kinds[name], value, stated).correct
        if not self.situation.by_ear:
            return self.reader.mentions("name", stated, value).correct
        # We may have misheard the agent, so only a name that sounds unlike is taken for wrong.
        ours = value, self.situation.sounds_like.get(value, value), *value.split()
        return any(fuzz.ratio(_letters(stated), _letters(each)) >= _SOUNDS_ALIKE for each in ours)

    @property
    def wraps_up(self) -> bool:
        if self.question:
            return self.asks("@anything_else")
        return any(map(self.says, ["@closes", "@claims_success", "@reassures"]))

    @property
    def hands_over(self) -> bool:
        return not self.question and bool(self.turn.find("@hands_over", unless=["@conditional"]))
