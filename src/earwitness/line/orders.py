"""What passes between a caller, who may take time to think, and its line, which may not."""

from array import array
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from earwitness.line.codec import Codec, Ending

STOPPED = "we were stopped in the middle of the call"


@dataclass(frozen=True)
class Dial:
    url: str
    codec: Codec
    headers: dict[str, str] = field(default_factory=dict)
    link: str = "websocket"
    """The module beside this one that carries it."""
    platform_id: str | None = None
    """What its platform calls it, if that is known before it begins."""
    secrets: tuple[str, ...] = ()
    """Some servers quote these back."""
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
    if_ringing: bool = False
    """Whether a call that has not yet been answered is given up."""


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
    lateness_ms: array[float]
    """Of each frame that we sent."""
    arrivals: list[tuple[float, int]]
    """When the first pieces of the agent's audio came, in seconds, and their sizes."""


class Unreached(NamedTuple):
    problem: str
    status: int | None = None


class UnreachedError(Exception):
    def __init__(self, problem: str, status: int | None = None) -> None:
        self.report = Unreached(problem, status)


class Asked(NamedTuple):
    """The agent wants a tool's result."""

    id: str
    name: str
    arguments: Any


class Answered(NamedTuple):
    id: str
    result: Any = None
    is_error: bool = False
    ends: bool = False
    """Whether the tool hangs up, or puts the caller through."""


class Load(NamedTuple):
    """Modules beside this one. To import them later would hold up the calls under way."""

    names: tuple[str, ...]


Command = Load | Dial | Order | HangUp | Answered
Report = Heard | Asked | Ended | Unreached
