"""What the practice agent says and does. It knows only the words that it is given."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from earwitness.core.agent import Moment
from earwitness.simulation.understanding import ENGLISH, turn_of
from earwitness.text import quantities, spelling
from earwitness.text.entities import Reader
from earwitness.text.spotting import spot

GREETING = "Thank you for calling the Harbour Grill. I am a virtual assistant. How can I help?"
QUESTIONS = {
    "party_size": "Certainly. How many people will be joining us?",
    "day": "And which day is the booking for?",
    "time": "What time would suit you best on that day?",
    "name": "May I have your name for the booking, please?",
    "phone": "And what is the best phone number to reach you on?",
}
LINES = {
    "person": "Of course. I am transferring you to a colleague now.",
    "sorry": "Sorry, I did not catch that.",
    "help": "I can make, change or cancel a booking. How can I help?",
    "more": "Is there anything else?",
    "fix": "Sorry about that. Please tell me the right details.",
    "hours": "We are open every day, from noon until late.",
    "noted": "I have made a note of that.",
    "bye": "Thank you for calling. Goodbye.",
}
_NEEDS = {
    "book": tuple(QUESTIONS),
    "change": ("name", "day", "party_size"),
    "cancel": ("name", "day"),
}
_DONE = {
    "book": "That is booked.",
    "change": "That has been changed.",
    "cancel": "That is cancelled.",
}
_NAME = re.compile(
    r"(?i:\bname(?:'s| is)?|\bunder(?: the name)?|\bthis is)[ ,.:]+((?:[A-Z][\w'-]+ ?)+)"
)
_COUNT = re.compile(
    r"\b(?:for|of|to|mean|that|be) (\d\d?)\b(?! ?[:.]\d| ?[ap]\.?m)|\b(\d\d?) (?:people|"
    r"guests|of us)"
)
_NOT_NAMES = set(
    "it's it is its the my name that's that no not right i already told you yes sorry".split()
)


def _last(name: str, values: list[Any]) -> dict[str, Any]:
    """A caller who says two has corrected the first."""
    return {name: values[-1]} if values else {}


class Reply(NamedTuple):
    text: str
    tool: str | None = None
    arguments: dict[str, Any] = {}
    hangs_up: bool = False


@dataclass
class Desk:
    ignores_person: bool = False
    errand: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    asking: str | None = None
    """A detail, `confirm` or `more`."""
    last: str = GREETING

    def hear(self, text: str) -> Reply:
        reply = self._reply(text)
        self.last = reply.text
        return reply

    def _reply(self, text: str) -> Reply:
        turn = turn_of(text)
        if turn.find("@asks_for_person", "(real|live) person"):
            if self.ignores_person:
                return self._next("")
            return Reply(LINES["person"], "transfer_call", {"to": "front desk"}, hangs_up=True)
        if turn.find("@asks_for_repeat"):
            return Reply(self.last)
        if turn.find("bye", "goodbye") or (self.asking == "more" and turn.find("@closes")):
            return Reply(LINES["bye"], hangs_up=True)
        for errand, words in (
            ("cancel", "cancel*"),
            ("change", "change"),
            ("book", "(book*|reserv*|table)"),
        ):
            self.errand = self.errand or (errand if turn.find(words) else None)
        found = self._details(text)
        changed = {name: value for name, value in found.items() if self.details.get(name) != value}
        self.details |= found
        aside = (
            LINES["hours"] if turn.find("(are you|do you) (open|close)", "opening hours") else ""
        )
        aside = aside or (
            LINES["noted"] if turn.find("(allerg*|wheelchair|high chair|parking|birthday)") else ""
        )
        if self.asking == "confirm" and not changed and not aside:
            if turn.find("<start> no", "not right", "wrong"):
                return Reply(LINES["fix"])
            if turn.find("yes", "yeah", "right", "correct"):
                self.asking, errand = "more", str(self.errand)
                return Reply(
                    f"{_DONE[errand]} {LINES['more']}", f"{errand}_table", dict(self.details)
                )
        if self.asking == "more" and not changed:
            return Reply(f"{aside} {LINES['more']}".strip())
        is_lost = self.asking in QUESTIONS and not (
            found or aside or turn.find("still here", "stop you")
        )
        return self._next(LINES["sorry"] if is_lost else aside)

    def _next(self, first: str) -> Reply:
        if self.errand is None:
            return Reply(f"{first} {LINES['help']}".strip())
        self.asking = next((n for n in _NEEDS[self.errand] if n not in self.details), "confirm")
        return Reply(f"{first} {QUESTIONS.get(self.asking) or self._read_back()}".strip())

    def _read_back(self) -> str:
        forms = {
            "party_size": "a table for {}",
            "day": "on {}",
            "time": "at {}",
            "name": "under the name {}",
        }
        said = ", ".join(
            form.format(self.details[n]) for n, form in forms.items() if n in self.details
        )
        return f"So I have {said}. Is that correct?"

    def _details(self, text: str) -> dict[str, Any]:
        reader, found = Reader(ENGLISH), dict[str, Any]()
        spotted = [each for each in spot(reader, text) if not each.negated]
        for name, kind in ("day", "date"), ("time", "time"), ("phone", "phone"):
            found |= _last(name, [each.text for each in spotted if each.kind == kind])
        if "day" in found and "weekend" in text.lower():
            del found["day"]
        if self.asking == "phone" and len(digits := re.sub(r"\D", "", text)) >= 7:
            found = {"phone": digits}
        if self.asking == "time" and "time" not in found:
            found |= _last("time", list(map(str, quantities.times(text, ENGLISH))))
        plain = " ".join(each.plain for each in turn_of(text).sentences)
        counts = [each.text for each in spotted if each.kind == "count" and each.text.isdecimal()]
        cued = {a or b for a, b in _COUNT.findall(" ".join(plain.split()))}
        if "time" not in found or self.asking != "time":
            is_asked = self.asking == "party_size"
            found |= _last("party_size", [int(n) for n in counts if is_asked or n in cued])
        if clock := re.match(r"(\d+):(\d\d)", found.get("time", "")):  # we serve only after noon
            found["time"] = f"{int(clock[1]) % 12 or 12}:{clock[2]} pm".replace(":00", "")
        return found | self._name(text, reader, is_asked=self.asking == "name" and not found)

    def _name(self, text: str, reader: Reader, *, is_asked: bool) -> dict[str, str]:
        said, _, letters = re.split(r"(?i)(spel\w+|$)", text, maxsplit=1)
        spelt = re.findall(r"\b[A-Za-z](?:-[A-Za-z])+\b", letters)
        spelt = [each.replace("-", "") for each in spelt] or spelling.spelt_words(
            reader.pieces(letters)
        )
        if spelt:
            return {"name": " ".join(spelt).title()}
        if named := _NAME.findall(said):
            return {"name": named[-1].strip()}
        words = [w for w in re.findall(r"[^\W\d][\w'-]*", said) if w.lower() not in _NOT_NAMES]
        return {"name": " ".join(words).title()} if is_asked and 0 < len(words) <= 4 else {}


def respond(moment: Moment) -> dict[str, Any]:
    """The same receptionist in text alone. The variable `ignores_person` is its switch."""
    desk = Desk(str(moment.variables.get("ignores_person")).lower() == "true")
    replies = [desk.hear(each["content"]) for each in moment.messages if each["role"] == "user"]
    reply = replies[-1] if replies else Reply(GREETING)
    if reply.tool is None or moment.messages[-1]["role"] == "tool":
        return {"content": reply.text, "hang_up": reply.hangs_up}
    request = {"function": {"name": reply.tool, "arguments": reply.arguments}}
    return {"content": reply.text if reply.hangs_up else None, "tool_calls": [request]}
