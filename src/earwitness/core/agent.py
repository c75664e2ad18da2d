"""The system under test: how to reach it, what it is shown, and what it did."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Protocol, Self, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from earwitness.core.caller import Placed
from earwitness.core.case import Step
from earwitness.core.errors import EarwitnessError
from earwitness.core.frozen import Frozen, Lower, Names, Typed
from earwitness.core.units import either


class RecogniserSettings(Typed):
    service: Literal["whisper", "openai", "deepgram"] = "whisper"
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    key_terms: Names = Field(default=(), max_length=1000)
    key_terms_as: Literal["prompt", "keywords"] = Field(default="prompt", description="For openai")


PRACTICE = "practice"
Transport = Literal["twilio", "pcm", "pipecat", "vapi", "elevenlabs", "realtime", "livekit", "sip"]
_ONLY_FOR = {
    "parameters": ("twilio", "vapi", "elevenlabs", "realtime", "livekit", "sip"),
    "rate_hz": ("pcm", "pipecat", "vapi", "elevenlabs", "livekit"),
    "reports_tools": ("pcm", "pipecat"),
    "dispatch": ("livekit",),
}


class PracticeSettings(Typed):
    """The faults that the practice agent can be given."""

    delay_ms: int = Field(default=0, ge=0, le=60_000, description="It replies no sooner than this")
    deaf: bool = Field(default=False, description="It speaks on through a barge-in")
    ignores_person: bool = Field(default=False, description="It will not put anyone through")
    key_terms: Names = Field(default=(), max_length=200, description="For its recogniser")
    model: str = Field(default="base", description="Its Whisper")


class AgentSettings(Typed):
    base_url: str | None = Field(default=None, description="An OpenAI-compatible endpoint")
    model: str | None = None
    api_key_env: str | None = Field(default=None, description="The variable that holds its key")
    prompt: str | None = Field(default=None, description="A file. By default, each case's own")
    tools: str | None = Field(default=None, description="A JSON file. By default, each case's own")
    options: dict[str, Any] = Field(default_factory=dict, description="Such as temperature")
    use: str | None = Field(default=None, description="A Python function, as module:function")
    url: str | None = Field(default=None, description="An HTTP endpoint of your own")
    livekit: str | None = Field(default=None, description="An Agent, as module:object")
    pipecat: str | None = Field(default=None, description="An LLMContext, as module:object")
    vapi: str | None = Field(default=None, description="An assistant's id, or its JSON file")
    elevenlabs: str | None = Field(default=None, description="An agent's id, or its JSON file")
    retell: str | None = Field(default=None, description="A hosted agent's id")
    call: str | None = Field(default=None, description="An address, id, model or number to phone")
    protocol: Annotated[Transport | None, Lower] = None
    rate_hz: int = Field(default=16_000, ge=8000, le=48_000, multiple_of=50)
    parameters: dict[str, str] = Field(default_factory=dict, description="More variables for it")
    dispatch: str | None = Field(default=None, description="A LiveKit worker's agent_name")
    reports_tools: bool = Field(default=False, description="It tells us of every tool call")
    practice: PracticeSettings | None = Field(default=None, description="Our own receptionist")
    imported: str | None = Field(default=None, description="Calls made by hand, as agent=NAME")
    version: str | None = Field(default=None, description="Retell's, or your own label")
    platform_url: str | None = Field(default=None, description="Another address of its platform")
    recogniser: RecogniserSettings | None = None
    timeout_s: PositiveFloat = 120
    input_price: NonNegativeFloat | None = Field(default=None, description="Of a million tokens")
    output_price: NonNegativeFloat | None = Field(default=None, description="Of a million tokens")

    @property
    def kind(self) -> str | None:
        return next(
            (name for name in _KINDS if getattr(self, name)), "chat" if self.base_url else None
        )

    @property
    def is_phoned(self) -> bool:
        return self.kind in {"call", "practice"}

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if len(kinds := [name for name in _KINDS if getattr(self, name)]) > 1:
            raise ValueError(f"give {kinds[0]} or {kinds[1]}, and not both")
        if not (self.kind or self.recogniser):
            raise ValueError(f"an agent needs base_url and model, or one of {', '.join(_KINDS)}")
        if self.kind in {"pipecat", "vapi", "elevenlabs"} and not self.base_url:
            raise ValueError(f"{self.kind} gives the prompt and tools; add the model's base_url")
        if self.kind in {"chat", "pipecat", "livekit"} and self.base_url and not self.model:
            raise ValueError("base_url needs a model, which is `model` or --model")
        if self.kind in {"use", "url", "retell"} and (self.base_url or self.model or self.options):
            raise ValueError(
                f"{self.kind} has a model of its own; leave out base_url, model and options"
            )
        if bool(self.call) != bool(self.protocol):
            raise ValueError(
                f"call and protocol go together; the protocol is {either(get_args(Transport))}"
            )
        own: list[object] = [self.base_url, self.model, self.recogniser]
        own += [self.options, self.prompt, self.tools] * (self.protocol != "realtime")
        if self.protocol == "realtime" and any(own):
            raise ValueError("with realtime, `call` is the model, and platform_url its address")
        if (self.is_phoned or self.imported) and any(own):
            raise ValueError(f"with {self.kind}, the model, prompt and recogniser are its own")
        for name, protocols in _ONLY_FOR.items():
            usual = type(self).model_fields[name].get_default(call_default_factory=True)
            if self.protocol not in protocols and getattr(self, name) != usual:
                raise ValueError(f"{name} goes with the protocol {either(protocols)}")
        if self.kind == "retell" and (self.prompt or self.tools):
            raise ValueError("a hosted Retell agent has its own prompt and tools")
        return self


_KINDS = (
    "use",
    "url",
    "livekit",
    "pipecat",
    "vapi",
    "elevenlabs",
    "retell",
    "call",
    "practice",
    "imported",
)


@dataclass(frozen=True)
class Moment:
    """All that an agent is shown."""

    messages: list[dict[str, Any]]
    """The conversation so far, as Chat Completions takes it, without the prompt."""
    prompt: str | None
    tools: list[Any]
    variables: dict[str, Any]
    node: str | None
    now: datetime | None


class Turn(Frozen):
    """What an agent did at a moment, or in a scenario."""

    steps: tuple[Step, ...] = ()
    hung_up: bool = False
    failure: str | None = None
    """How it crashed, if it did."""
    stopped_at: str | None = None
    """A tool for which the case has no result, so that what it would say next is unknown."""
    heard: str | None = None
    """What its recogniser made of the clip."""
    model: str | None = None
    """As its server reports."""
    tokens: tuple[int, int] | None = None
    """In and out."""
    placed: Placed | None = None
    """For a scenario, whose steps are then the whole conversation."""

    @property
    def said(self) -> str:
        return " ".join(step.agent for step in self.steps if step.agent)


class Results(Protocol):
    """What tools return in one turn. No tool is ever really run."""

    offered: list[Step]

    def take(self, name: str, arguments: Any) -> Step | None:
        """None if the turn ends with this call."""


class Agent(Protocol):
    def pinned(self) -> dict[str, Any]:
        """Its configuration, as it is now. It holds no secret."""

    def respond(self, moment: Moment, results: Results) -> Turn:
        """Raises `RefusalError` or `SetUpError`. A fault of its own is a turn with a `failure`."""


class RefusalError(EarwitnessError):
    """The agent never got its turn, so asking again favours nobody."""

    def __init__(
        self, message: str, wait_s: float | None = None, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.wait_s, self.status = wait_s, status


class SetUpError(EarwitnessError):
    """The fault is in the harness, the case or the settings. Asking again will not help."""

    def __init__(self, message: str, call: str | None = None, status: int | None = None) -> None:
        """`call` is the one that was placed all the same, and `status` that of a refusal."""
        super().__init__(message)
        self.status = status
        self.call = call
