"""A simulated caller: how it is set up, what it is shown, and what it did."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from earwitness.core.frozen import Frozen, Lower, Typed
from earwitness.core.scenario import Scenario, filled

SCRIPT_DONE = "the script was finished"
Mood = Literal["frozen", "moving"]
ActKind = Literal[
    "says",
    "corrects",
    "declines",
    "repeats_itself",
    "asks_to_repeat",
    "asks_for_person",
    "prompts",
    "talks_over_greeting",
    "barges_in",
    "backchannel",
    "presses",
    "waits",
    "hears_no_greeting",
    "says_goodbye",
    "hangs_up",
    "gives_up",
]
Outcome = Literal[
    "finished", "gave_up", "silence", "out_of_turns", "out_of_time", "agent_left", "dropped"
]


class VoiceSettings(Typed):
    base_url: str | None = Field(default=None, description="An OpenAI-compatible speech endpoint")
    model: str | None = None
    api_key_env: str | None = None
    clips: str | None = Field(default=None, description="A folder of recorded lines")
    name: str | None = Field(default=None, description="The usual voice")
    names: dict[str, str] = Field(default_factory=dict, description="Those that personas ask for")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.base_url and (self.clips or not (self.model and self.name)):
            raise ValueError("base_url goes with a model and a voice's name, and not with clips")
        if self.model and not self.base_url:
            raise ValueError("a model needs its base_url; a Piper voice goes under name")
        return self


class CallerSettings(Typed):
    """With no model and no function, it is driven by rules."""

    mood: Annotated[Mood, Lower] = "frozen"
    base_url: str | None = Field(default=None, description="An OpenAI-compatible endpoint")
    model: str | None = None
    api_key_env: str | None = None
    options: dict[str, Any] = Field(default_factory=dict, description="Such as temperature")
    use: str | None = Field(default=None, description="Your own, as module:function")

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, given: Any) -> Any:
        return {"mood": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.base_url) != bool(self.model) or (self.use and self.model):
            raise ValueError("give base_url and model, or use, or neither")
        return self


@dataclass(frozen=True)
class Move:
    kind: ActKind
    text: str = ""
    gives: tuple[str, ...] = ()
    """The facts that are in it."""
    keys: str = ""
    play: str | None = None
    beat: int | None = None
    """Its place in the scenario's `then` or `script`."""
    ends: Outcome | None = None
    tokens: int = 0


@dataclass(frozen=True)
class Said:
    """A turn. The agent's has no move, and no text if it was silent."""

    text: str
    move: Move | None = None
    gap_ms: int | None = None


@dataclass(frozen=True)
class Situation:
    """All that a caller is shown. Its next move follows from this alone."""

    scenario: Scenario
    history: tuple[Said, ...]
    seed: str
    today: date
    language: str = "en"
    by_ear: bool = False
    """Whether the agent's words are as a recogniser heard them."""
    sounds_like: Mapping[str, str] = field(default_factory=dict)
    """What that recogniser makes of each name."""
    unclear: frozenset[str] = frozenset()
    """What the caller's voice cannot say clearly."""

    @property
    def moves(self) -> list[Move]:
        return [each.move for each in self.history if each.move]

    @property
    def heard(self) -> str:
        """What the agent has said since the caller last spoke."""
        spoke = [
            at for at, each in enumerate(self.history) if each.move and each.move.kind != "waits"
        ]
        since = self.history[max(spoke, default=-1) + 1 :]
        return " ".join(each.text for each in since if each.text)

    def facts_after(self, beats: list[int | None]) -> dict[str, str]:
        values = {name: str(each.value) for name, each in self.scenario.facts.items()}
        for at in beats:
            for name, fact in self.scenario.beats[at].set.items() if at is not None else ():
                values |= {f"old_{name}": values[name], name: str(fact.value)}
        return values

    @property
    def facts(self) -> dict[str, str]:
        """As they are now."""
        values = self.facts_after([each.beat for each in self.moves])
        return {name: values[name] for name in self.scenario.facts}

    @property
    def goal(self) -> str:
        return str(filled(self.scenario.goal or self.scenario.opening or "", self.facts))


Caller = Callable[[Situation], Move]


class Act(Frozen):
    """One thing that a simulated caller did."""

    kind: ActKind
    text: str | None = None
    """None for a recording whose words were not given."""
    gives: tuple[str, ...] = ()
    start_ms: int | None = None
    end_ms: int | None = None
    sha256: str | None = None
    """Of the bytes that it was sent as."""


class Placed(Frozen):
    """How a simulated call went."""

    call: str
    outcome: Outcome
    unsaid: int = 0
    """How many of the scenario's lines the caller never got to."""
    unanswered: bool = False
    """Whether the agent said nothing after the last line that called for an answer."""
    acts: tuple[Act, ...] = ()
    caller_tokens: int = 0


@dataclass(frozen=True)
class Visit:
    """What a `setup` or `reset` hook is told."""

    case: str
    arm: str
    call_id: str
    """The one that the agent is given: Twilio's CallSid, or the header X-Call-Id."""
    caller_id: str
    facts: dict[str, str]
    variables: dict[str, Any]
