"""What the agent's last turn asked for, and what it got wrong. It is all done with phrases."""

from functools import cached_property

from rapidfuzz import fuzz

from earwitness.core.caller import Situation
from earwitness.core.scenario import PLACEHOLDER
from earwitness.scorers.conversation import Sentence
from earwitness.simulation.read_backs import last_digits, own_part, stated
from earwitness.simulation.sentences import BOOK, clauses, has, punctuated
from earwitness.simulation.sentences import CUES as CUES
from earwitness.simulation.sentences import ENGLISH as ENGLISH
from earwitness.simulation.sentences import REVISION as REVISION
from earwitness.simulation.sentences import turn_of as turn_of
from earwitness.simulation.values import kind_of_fact
from earwitness.text import quantities, spelling
from earwitness.text.entities import Reader, key_words
from earwitness.text.words import unaccented, words

LINES: dict[str, str] = BOOK["lines"]
ANSWERS: dict[str, str] = BOOK["answers"]

_ASKS: dict[str, list[str]] = BOOK["asks"]
_SOUNDS_ALIKE, _SPELT_ALIKE = 75, 60
_TELLS_NOTHING = {"number", "name", "date", "day", "time", "of", "the", "size"}
_EVENTS = {"incident", "accident", "injury", "loss", "purchase"}
_OWN_PHRASE = 5


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, unaccented(text).casefold()))


def _stems(text: str) -> set[str]:
    return {each[:5] for each in words(text) if len(each) > 3 and each not in BOOK["plain_words"]}


class Understood:
    def __init__(self, situation: Situation) -> None:
        self.situation, self.facts = situation, situation.facts
        self.turn = turn_of(punctuated(situation.heard))
        self.reader = Reader(ENGLISH, situation.today)
        self.kinds = {name: kind_of_fact(situation.scenario, name) for name in self.facts}
        self.given = [name for each in situation.moves for name in each.gives]
        self.questions = [s for s in self.turn.sentences if s.asks or s.has(*CUES["request"])]
        self.question = self.questions[-1] if self.questions else None

    def says(self, cue: str) -> bool:
        return self.turn.find(*CUES.get(cue, [cue])) is not None

    def asks(self, cue: str) -> bool:
        return self.question is not None and self.question.has(*CUES.get(cue, [cue]))

    def mentions(self, name: str, text: str) -> bool:
        return self.reader.mentions(self.kinds[name], self.facts[name], text).correct

    @cached_property
    def expected(self) -> list[str]:
        wanted = PLACEHOLDER.findall(str(list(self.situation.scenario.expected.values())))
        return [name for name in self.facts if name in wanted]

    @cached_property
    def asked(self) -> list[str]:
        """The facts that its questions are after."""
        if self.asks("checks") or self.wraps_up:
            return []
        found = {name for each in self.questions for name in self._after(each)}
        if not found and self.says("again"):
            lost = (each for each in self.turn.sentences if each.has(*CUES["again"]))
            found = {name for each in lost for name in self._after(each)}
        if not found and self.asks("chooses"):
            found = set(self._on_offer())
        return [name for name in self.facts if name in found]

    def _after(self, question: Sentence) -> list[str]:
        """One that states a value is not after that."""
        ranked = {name: rank for name in self.facts if (rank := self._rank(name, question))}
        best: dict[str, str] = {}
        for name in sorted(ranked, key=lambda each: (-ranked[each], each in self.given)):
            best.setdefault(name if self.kinds[name] == "text" else self.kinds[name], name)
        if "date" in best and question.has("when") and self.mentions(best["date"], question.text):
            return [name for name, kind in self.kinds.items() if kind == "time"][:1]
        if question.has(*CUES["wh"], *CUES["chooses"]):
            return list(best.values())
        return [
            name
            for name in best.values()
            if not self.mentions(name, question.text)
            and not (self.kinds[name] == "phone" and last_digits(self.reader, question.text))
        ]

    def _rank(self, name: str, question: Sentence) -> int:
        """Its own phrases count most, then the words of its name, and then those of its type."""
        if question.has(*self.situation.scenario.facts[name].asked):
            return _OWN_PHRASE
        parts, kind = key_words(name), self.kinds[name]
        if self._is_birth(name) or (kind == "date" and question.has(*_ASKS["birth"])):
            return 3 * (self._is_birth(name) and question.has(*_ASKS["birth"]))
        telling = [each for each in parts if each not in _TELLS_NOTHING and len(each) > 2]
        named = bool(telling) and all(question.has(f"{each}*") for each in telling)
        typed = question.has(*_ASKS.get(kind, ()))
        if kind == "name" and not named and question.has(*CUES["name_of_another"]):
            typed = question.has(*CUES["own_name"])
        if kind in {"date", "time"} and not named and question.has(*CUES["other_time"]):
            typed = False
        return (
            2 * named + typed + (typed and not telling) if typed or kind in {"text", "code"} else 0
        )

    def _is_birth(self, name: str) -> bool:
        return self.kinds[name] == "date" and bool(
            {"birth", "birthday", "dob"} & {*key_words(name)}
        )

    def _is_past(self, name: str) -> bool:
        return self._is_birth(name) or not _EVENTS.isdisjoint(key_words(name))

    def _on_offer(self) -> list[str]:
        """The facts whose value is one of several that it names."""
        return [
            name
            for name, kind in self.kinds.items()
            if kind in {"time", "date", "count"}
            and len(values := stated(self.reader, kind, self.turn.text)) > 1
            and any(self._is(name, each) for each in values)
        ]

    @cached_property
    def refused(self) -> list[str]:
        """The expected days and times that it cannot give, or offers others in place of."""
        if not (self.says("unavailable") or self.says("offers")):
            return []
        parts = [part for each in self.turn.sentences for part in clauses(each.text)]
        full = " ".join(each for each in parts if has(each, *CUES["unavailable"]))
        free = "".join(
            each for each in parts if not has(each, *CUES["unavailable"], *CUES["aside"])
        )
        slots = [n for n in self.expected if self.kinds[n] in {"date", "time"}]
        slots = [n for n in slots if not (self._is_past(n) or self.mentions(n, free))]
        others = [
            name
            for name in slots
            if any(
                self._differs(name, each) for each in stated(self.reader, self.kinds[name], free)
            )
        ]
        return others or [name for name in slots if self.mentions(name, full)]

    @cached_property
    def wrong(self) -> list[str]:
        """The facts that it had been given, and stated as something else."""
        checks = self.question and not self.asks("wh")
        is_moot = self.says("unavailable") or self.refused or self.asks("spell")
        if is_moot or not (self.says("reads_back") or checks):
            return []
        found: dict[str, str] = {}
        for sentence in self.turn.sentences:
            for name in dict.fromkeys(reversed(self.given)):
                is_free = self.kinds[name] not in found and not self.mentions(name, self.turn.text)
                if is_free and self._is_misstated(name, sentence):
                    found[self.kinds[name]] = name
        return [name for name in dict.fromkeys(self.given) if name in found.values()]

    def _is_misstated(self, name: str, sentence: Sentence) -> bool:
        kind, value, text = self.kinds[name], self.facts[name], own_part(sentence)
        if kind == "phone" and (ending := last_digits(self.reader, text)):
            return not "".join(filter(str.isdecimal, value)).endswith(ending)
        if kind == "name" and not self.situation.by_ear:
            for spelt in spelling.spelt_words(self.reader.pieces(text)):
                alike = max(fuzz.ratio(spelt, _letters(each)) for each in (value, *value.split()))
                if alike >= _SPELT_ALIKE and spelt not in _letters(value):
                    return True
        if self._is_past(name) and sentence.has(*CUES["arranges"]) and not self._is_birth(name):
            return False
        values = stated(self.reader, kind, text, by_ear=self.situation.by_ear)
        if self._is_birth(name) and not sentence.has(*_ASKS["birth"]):
            values = [each for each in values if self._year(each) < self.situation.today.year]
        return any(self._differs(name, each) for each in values)

    def _year(self, text: str) -> int:
        days = quantities.days(text, ENGLISH)
        return next((each.year for each in days if each.year), self.situation.today.year)

    def _differs(self, name: str, value: str) -> bool:
        """From all its facts of that type. A weekday alone cannot gainsay a day of the month."""
        kind = self.kinds[name]
        if kind == "date" and self._year(value) < self.situation.today.year - 1:
            past = [each for each in self.facts if self.kinds[each] == kind and self._is_past(each)]
            if past:  # or a wrong date of birth might pass for the day of the appointment
                return name in past and not any(self._is(each, value) for each in past)
        if kind == "date":
            ours, theirs = (quantities.days(each, ENGLISH) for each in (self.facts[name], value))
            if (
                ours
                and theirs
                and ours[0].day
                and theirs[0].weekday is not None
                and not theirs[0].day
            ):
                return False
        return not any(self._is(each, value) for each in self.facts if self.kinds[each] == kind)

    def _is(self, name: str, said: str) -> bool:
        value = self.facts[name]
        if self.kinds[name] != "name":
            return self.reader.same(self.kinds[name], value, said).correct
        if not self.situation.by_ear:
            return self.reader.mentions("name", said, value).correct
        # We may have misheard the agent, so only a name that sounds unlike is taken for wrong.
        ours = value, self.situation.sounds_like.get(value, value), *value.split()
        return any(fuzz.ratio(_letters(said), _letters(each)) >= _SOUNDS_ALIKE for each in ours)

    @property
    def is_in_story(self) -> bool:
        """Whether its question is about something that the caller rang about."""
        told = [value for name, value in self.facts.items() if self.kinds[name] == "text"]
        story = " ".join([PLACEHOLDER.sub("", self.situation.scenario.opening or ""), *told])
        return self.question is not None and bool(_stems(self.question.text) & _stems(story))

    @property
    def wraps_up(self) -> bool:
        if self.question:
            return self.asks("winds_up") and not self.asks("invites")
        return any(map(self.says, ["@closes", "@claims_success", "@reassures"]))

    @property
    def hands_over(self) -> bool:
        return not self.question and bool(self.turn.find("@hands_over", unless=["@conditional"]))
