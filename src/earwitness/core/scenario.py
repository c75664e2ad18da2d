"""A scenario: what a simulated caller wants and knows, how they behave, and how bad the line is."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from earwitness.core.errors import InputError
from earwitness.core.frozen import Lower, Names, Typed
from earwitness.core.metric import fraction

NOISES = ("white", "pink", "brown", "street")
PLACEHOLDER = re.compile(r"\{(\w+)\}")
MAX_CALL_S = 3600
Words = Annotated[str, Field(min_length=1, max_length=2000)]


def _share(given: Any) -> float:
    try:
        return float(fraction(given, "it"))
    except InputError as error:
        raise ValueError(str(error).removeprefix("it: ")) from None


def _unless_none(given: object) -> object:
    return None if str(given).strip().lower() in {"none", "off"} else given


Off = BeforeValidator(_unless_none)


class Impairments(Typed):
    """What happens to the caller's voice on its way to the agent."""

    snr_db: Annotated[float | None, Off] = Field(default=None, ge=-10, le=80)
    noise: Names = Field(default=(), description=f"{', '.join(NOISES)}, or files and folders")
    codec: Annotated[Literal["g711", "opus"] | None, Lower, Off] = None
    loss: Annotated[float, BeforeValidator(_share, json_schema_input_type=float | str)] = Field(
        default=0, ge=0, le=0.5, description="The share of frames that are lost, such as 5%"
    )
    burst_frames: float = Field(default=3, ge=1, le=50, description="The mean length of a loss")
    jitter_ms: int = Field(default=0, ge=0, le=1000, description="The most that a frame is held")
    echo_db: Annotated[float | None, Off] = Field(default=None, ge=-60, le=0)
    echo_ms: int = Field(default=150, ge=20, le=2000)
    level_db: float = Field(default=0, ge=-60, le=30)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.noise and "snr_db" not in self.model_fields_set:
            raise ValueError("noise needs its snr_db")
        if self.noise[1:] and set(NOISES) & set(self.noise):
            raise ValueError("noise is one kind, or else files; use `matrix` to try several")
        if 0 < self.jitter_ms < 20:
            raise ValueError("jitter_ms is at least 20, which is one frame")
        return self

    @property
    def impairs(self) -> bool:
        given = self.snr_db, self.codec, self.echo_db
        return given != (None,) * 3 or bool(self.loss or self.jitter_ms or self.level_db)

    def over(self, other: Impairments) -> Impairments:
        stated = self.model_fields_set & Impairments.model_fields.keys()
        return other.model_copy(update={name: getattr(self, name) for name in stated})


class Persona(Typed):
    about: str = Field(default="", max_length=2000, description="For a model that plays them")
    voice: str | None = Field(default=None, description="Such as british, female or a voice's id")
    speed: float = Field(default=1, ge=0.5, le=2)
    pause_ms: int = Field(default=1200, ge=200, le=20_000, description="Before each answer")
    long_silence_ms: int = Field(default=0, ge=0, le=120_000, description="Before one answer")
    mid_pause_ms: int = Field(default=0, ge=0, le=20_000, description="In one sentence")
    terse: bool = Field(default=False, description="Gives one detail at a time")
    corrects_self: bool = False
    asks_to_repeat: int = Field(default=0, ge=0, le=5)
    talks_over_greeting: bool = False
    barge_ins: int = Field(default=0, ge=0, le=10)
    backchannels: bool = False
    uses_keypad: bool = Field(default=False, description="Keys in numbers without being asked to")
    patience: int = Field(default=2, ge=1, le=20, description="Lapses that a moving caller bears")
    line: Impairments = Impairments()


class Fact(Typed):
    value: Words | None = None
    one_of: tuple[Words, ...] = ()
    between: tuple[int, int] | None = Field(default=None, description="Both ends can be drawn")
    digits: str | None = Field(default=None, max_length=40, description="Each # is drawn")
    type: str | None = Field(default=None, description="If its name does not tell")
    asked: Names = Field(default=(), description="Phrases by which the agent asks for it")
    said: Words | None = Field(default=None, description="The answer, with {value} in it")

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return {"one_of": given}
        return {"value": given} if isinstance(given, str | int | float) else given

    @model_validator(mode="after")
    def _has_a_value(self) -> Self:
        drawn = sum(map(bool, [self.one_of, self.between, self.digits]))
        if drawn > 1 or not (drawn or self.value):
            raise ValueError("give one of value, one_of, between and digits")
        if self.between and self.between[0] > self.between[1]:
            raise ValueError("write between as [lowest, highest]")
        return self


GivenFact = Annotated[
    Fact,
    BeforeValidator(lambda given: given, json_schema_input_type=Fact | str | float | list[Any]),
]


class Beat(Typed):
    """One thing that the caller does."""

    say: Words | None = None
    play: str | None = Field(default=None, description="A recording. `say` may give its words")
    play_sha256: str | None = None
    press: str | None = Field(default=None, pattern=r"^[\d*#]{1,40}$")
    hang_up: bool = False
    turn: int | None = Field(default=None, ge=2, description="As this turn of the caller's")
    after: Names = Field(default=(), description="Once these facts have been given")
    when: Names = Field(default=(), description="Only if the agent says one of these phrases")
    set: dict[str, GivenFact] = Field(default_factory=dict, description="Facts that now change")

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, given: Any) -> Any:
        return {"say": given} if isinstance(given, str | int) else given

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.say or self.play or self.press or self.hang_up):
            raise ValueError("give say, play, press or hang_up")
        if self.press and (self.say or self.play):
            raise ValueError("press is a line of its own")
        return self


Beats = Annotated[
    tuple[Beat, ...],
    BeforeValidator(
        lambda given: [given] if isinstance(given, str | dict) else given,
        json_schema_input_type=list[Beat | str],
    ),
]


def _by_name(given: object) -> object:
    names = [given] if isinstance(given, str) else given
    return {str(each): f"{{{each}}}" for each in names} if isinstance(names, list) else given


class Scenario(Typed):
    goal: Words | None = Field(default=None, description="What the caller wants")
    opening: Words | None = Field(default=None, description="Their first words. {name} is a fact")
    facts: dict[str, GivenFact] = Field(default_factory=dict, max_length=100)
    then: Beats = Field(default=(), max_length=100, description="What else they do, in order")
    script: Beats = Field(default=(), max_length=200, description="All that they do, in order")
    expected: Annotated[
        dict[str, Any], BeforeValidator(_by_name, json_schema_input_type=dict[str, Any] | list[str])
    ] = Field(default_factory=dict, description="What the agent must capture: facts, or values")
    persona: str | None = Field(default=None, description="By name")
    manner: Persona = Field(default=Persona(), description="In place of the persona's own")
    answers: bool = Field(default=False, description="The agent rings, and this person picks up")
    caller_id: str | None = Field(default=None, pattern=r"^[\w+@:.-]{1,60}$")
    max_turns: int = Field(default=16, ge=1, le=200)
    max_s: int = Field(default=300, ge=1, le=MAX_CALL_S)
    greeting_s: float = Field(default=5, ge=0, le=600, description="0 if the agent has none")
    wait_s: float = Field(default=10, ge=0, le=600, description="For each reply to begin")
    quiet_s: float = Field(default=1.5, ge=0, le=600, description="Ends a reply, for a script")
    draws: int = Field(default=1, ge=1, le=1000, description="So many cases, with their own facts")
    setup: str | None = Field(default=None, description="module:function, before each call")
    reset: str | None = Field(default=None, description="After it. It may return what was recorded")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.script and (self.opening or self.then):
            raise ValueError("a script is all that is said, so leave out opening and then")
        if not (self.script or self.opening or self.goal):
            raise ValueError("a scenario needs a goal, an opening or a script")
        if any(each.turn or each.after or each.when for each in self.script):
            raise ValueError("a script is said in order; turn, after and when go under `then`")
        changed = {name for each in self.beats for name in each.set}
        texts = [
            self.goal,
            self.opening,
            *(each.say for each in self.beats),
            *self.expected.values(),
        ]
        texts += [(each.said or "").replace("{value}", "") for each in self.facts.values()]
        used = set(PLACEHOLDER.findall(" ".join(map(str, texts)))) - {f"old_{n}" for n in changed}
        used |= changed | {name for each in self.beats for name in each.after}
        if unknown := sorted(used - self.facts.keys()):
            raise ValueError(f"there is no fact {unknown[0]!r}; add it under `facts`")
        return self

    @property
    def beats(self) -> tuple[Beat, ...]:
        return self.script or self.then


def filled(template: Any, values: dict[str, str]) -> Any:
    """At any depth. What is put in is not looked at again."""
    if isinstance(template, dict):
        return {name: filled(each, values) for name, each in template.items()}
    if isinstance(template, list):
        return [filled(each, values) for each in template]
    if isinstance(template, str):
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)
    return template
