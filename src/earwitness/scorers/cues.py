"""A cue: something to look for in a turn. Rules and milestones are made of them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from earwitness.core.call import Call
from earwitness.core.frozen import Frozen, Listed, Names
from earwitness.scorers import actions
from earwitness.scorers.conversation import Conversation, sentences_of
from earwitness.scorers.events import EVENTS, Place
from earwitness.tables.cells import outcome
from earwitness.text.phrases import checked

Phrases = Annotated[tuple[Annotated[str, AfterValidator(checked)], ...], Listed]


class Cue(Frozen):
    """Any one of its parts will do."""

    agent: Phrases = ()
    caller: Phrases = ()
    unless: Phrases = ()
    """A sentence that also has one of these does not count."""
    tool: Names = ()
    """Names, in which `*` stands for anything. A call that failed does not count."""
    node: Names = ()
    event: Names = ()
    fact: Names = ()
    """A fact, field or variable that is true, or is a date before the call."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if unknown := [name for name in self.event if name not in EVENTS]:
            raise ValueError(f"there is no event {unknown[0]!r}; choose from {', '.join(EVENTS)}")
        if not (self.agent or self.caller or self.tool or self.node or self.event or self.fact):
            raise ValueError("give one of agent, caller, tool, node, event and fact")
        return self

    @property
    def needs_words(self) -> bool:
        return bool(self.event) or "@" in " ".join(self.agent + self.caller + self.unless)

    def in_turn(self, talk: Conversation, at: int, trigger: int = -1) -> Place | None:
        turn = talk.turns[at]
        patterns = (
            self.agent if turn.speaker == "agent" else turn.speaker == "caller" and self.caller
        )
        if patterns and (said := turn.find(*patterns, unless=self.unless)):
            return said
        for tool in turn.tools if self.tool else ():
            if actions.is_named(tool, self.tool) and not actions.failed(tool):
                return tool
        for name in self.event:
            if found := EVENTS[name](talk, trigger, at):
                return found
        return None

    def in_call(self, talk: Conversation) -> Iterator[tuple[int, Place]]:
        only_callers = not (self.agent or self.tool or self.event)
        for at, turn in enumerate(talk.turns):
            if not (only_callers and turn.speaker != "caller") and (
                found := self.in_turn(talk, at)
            ):
                yield at, found

    def in_record(self, call: Call) -> str | None:
        """What the call's record holds of it, apart from any turn."""
        if self.node and call.supplied:
            wanted = set(map(actions.spaced, self.node))
            for each in call.supplied.utterances:
                if each.node and actions.spaced(each.node) in wanted:
                    return f"the flow reached {each.node}"
        if self.fact:
            known = call.variables | call.fields | call.facts
            for name, value in known.items():
                if actions.spaced(name) in map(actions.spaced, self.fact) and _holds(value, call):
                    return f"{name} is on record"
        return None

    def in_supplied(self, talk: Conversation, agent_turns: int | None) -> Place | None:
        """Our recogniser may have misheard words that the audible, supplied transcript has."""
        audible = talk.call.audible if talk.transcript and talk.transcript.kind == "heard" else None
        seen, before = 0, None
        for each in audible.utterances if audible and self.agent else ():
            seen, before = seen + (each.speaker == "agent" != before), each.speaker
            if each.speaker == "agent" and each.audible and seen <= (agent_turns or seen):
                for sentence in sentences_of(each, talk.words):
                    if sentence.has(*self.agent) and not sentence.has(*self.unless):
                        return sentence
        return None


def _holds(value: Any, call: Call) -> bool:
    try:
        when = datetime.fromisoformat(str(value))
    except ValueError:
        return outcome(str(value)) in {"1", "granted", "given"}
    return call.started_at is None or when.replace(tzinfo=when.tzinfo or UTC) <= call.started_at
