"""What passes between a caller, who may take time to think, and its line, which may not."""

from array import array
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from earwitness.audio.pcm import Format

Ending = Literal["caller", "agent", "timeout", "connection_lost"]
STOPPED = "we were stopped in the middle of the call"
Message = tuple[bytes, bool]
"""A WebSocket message, and whether it is text."""


class Receiver(Protocol):
    def play(self, audio: bytes) -> None: ...

    def clear(self) -> None: ...

    def mark(self, echo: Message) -> None:
        """To be sent back once all the audio before it has been played."""

    def note(self, event: dict[str, Any]) -> None:
        """The agent's own word of a tool call, or of what it heard or said."""

    def fault(self, problem: str) -> None:
        """The agent broke the protocol."""


class Codec(Protocol):
    """A transport's messages for one call. It knows nothing of sockets or time."""

    format: Format
    has_keys: bool
    """If not, key presses go as tones."""
    drains: bool
    """Whether audio that is queued when the agent hangs up is still played."""

    def opening(self) -> list[Message]: ...

    def frame(self, audio: bytes) -> Message: ...

    def key(self, digit: str) -> list[Message]: ...

    def closing(self) -> list[Message]: ...

    def numbered(self, echo: Message) -> Message:
        """A mark's echo, as it is sent now."""

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None: ...


@dataclass(frozen=True)
class Dial:
    url: str
    codec: Codec
    headers: dict[str, str] = field(default_factory=dict)
    max_ms: int = 600_000
    bed: bytes = b""
    """Whole frames that are sent, round and round, while the caller is not speaking."""
    delays: bytes = b""
    """For how many frames each of those, or the speech in its place, is held back."""
    echo: tuple[int, float] | None = None
    """After how many milliseconds the agent hears itself, and by what factor."""


class Speech(NamedTuple):
    id: int
    audio: bytes
    """Whole frames."""
    bed_at: int = 0
    """The frame of the bed that is under its first, so that what follows it is the same too."""
    keys: dict[int, str] = {}
    """By frame."""
    tail_ms: int = 0
    """Of silence at its end, in which the agent may already answer."""


class Interjection(NamedTuple):
    after_ms: int
    """Into the agent's turn. It is not said unless the agent is speaking."""
    speech: Speech
    takes_floor: bool


@dataclass(frozen=True)
class Order:
    """Say something, if there is something to say, and then hear the agent out."""

    speech: Speech | None = None
    pause_ms: int = 0
    """The silence before it."""
    withdrawn: bool = False
    """Whether it is left unsaid if the agent has gone on. Otherwise it waits."""
    wait_ms: int = 10_000
    """For the agent to begin."""
    quiet_ms: int = 1500
    """A silence this long ends the agent's turn, whether or not it is sent as audio."""
    interjections: tuple[Interjection, ...] = ()
    wants_audio: bool = True


class HangUp(NamedTuple):
    pass


class Heard(NamedTuple):
    """The answer to an order."""

    said: dict[int, int]
    """When each speech began, by its id."""
    audio: bytes
    """What the agent has said since the last answer."""
    gap_ms: int | None
    """A rough one, to steer the caller by. None if the agent did not take its turn."""


@dataclass(frozen=True)
class Ended:
    by: Ending
    reason: str | None
    began_s: float
    """On the line's own clock."""
    duration_ms: int
    said: dict[int, int]
    played: bytes
    sent: bytes
    """Empty on a clean line, where it is just the speech."""
    notes: list[tuple[int, dict[str, Any]]]
    faults: list[str]
    lateness_ms: "array[float]"
    """Of each frame that we sent."""


class Unreached(NamedTuple):
    problem: str
    status: int | None = None


Command = Dial | Order | HangUp
Report = Heard | Ended | Unreached
