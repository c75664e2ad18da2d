"""A transport's messages for one call. A codec knows nothing of sockets or time."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, Literal, Protocol

from pydantic_core import from_json, to_json

from earwitness.audio.pcm import Format

Ending = Literal["caller", "agent", "timeout", "connection_lost"]
type Message = tuple[bytes, bool]
"""What is sent in one piece, and whether it is text."""
KEY_FRAMES = 6
"""How long a key is held down."""


class Receiver(Protocol):
    """The line, as a codec sees it."""

    def send(self, message: Message) -> None: ...

    def play(self, audio: bytes) -> None: ...

    def clear(self) -> None: ...

    def queued_ms(self) -> float:
        """Of the agent's audio that is still to be played."""

    def mark(self, echo: Message) -> None:
        """To be sent back once all the audio before it has been played."""

    def note(self, event: dict[str, Any], key: Hashable = None) -> None:
        """The agent's own word of what it heard, said or did. It adds to one of the same `key`."""

    def ask(self, id_: str, name: str, arguments: Any) -> None:
        """For a tool's result, which comes to the codec's `answered`."""

    def fault(self, problem: str) -> None:
        """The agent broke the protocol, or broke down."""

    def refuse(self, problem: str, status: int) -> None:
        """What we asked for was turned down, so there is no call to judge."""

    def end(self, by: Ending, reason: str | None = None) -> None: ...


class Codec(ABC):
    format: Format
    drains = True
    """Whether audio that is queued when the agent hangs up is still played."""
    key_lead = 0
    """How many frames before a key comes up it is told of."""
    is_accepted = True
    """False until a platform has agreed to the call."""

    def opening(self) -> list[Message]:
        return []

    @abstractmethod
    def frame(self, audio: bytes) -> Message: ...

    def key(self, digit: str) -> list[Message]:
        return []

    def closing(self) -> list[Message]:
        return []

    def numbered(self, echo: Message) -> Message:
        """A mark's echo, as it is sent now."""
        return echo

    @abstractmethod
    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None: ...

    def answered(self, id_: str, result: str | None, is_error: bool, line: Receiver) -> None:
        """With no `result`, the tool ends the call."""
        raise NotImplementedError


class Events(Codec):
    """One whose text messages are JSON objects, each with a `type`."""

    platform: str

    @abstractmethod
    def told(self, kind: str, event: Any, line: Receiver) -> None: ...

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None:
        try:
            event = from_json(message, allow_inf_nan=False)
            self.told(event["type"], event, line)
        except ValueError, LookupError, TypeError, AttributeError:
            line.fault(
                f"it sent a message that is not one of {self.platform}'s; check the protocol"
            )


def as_text(event: dict[str, Any]) -> Message:
    return to_json(event), True


def said(role: str, text: str) -> dict[str, Any]:
    return {"type": "transcript", "role": role, "text": text}


def used(**tool: Any) -> dict[str, Any]:
    return {"type": "tool_call"} | tool
