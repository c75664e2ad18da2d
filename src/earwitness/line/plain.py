"""A plain WebSocket: 16-bit mono PCM in binary messages, both ways."""

from pydantic_core import from_json

from earwitness.audio.pcm import Format
from earwitness.line.orders import Message, Receiver

_MOST_EVENT_BYTES = 2**16


class Plain:
    has_keys, drains = False, True

    def __init__(self, rate_hz: int) -> None:
        self.format, self._odd = Format("pcm16", rate_hz), b""

    def opening(self) -> list[Message]:
        return []

    def frame(self, audio: bytes) -> Message:
        return audio, False

    def key(self, digit: str) -> list[Message]:
        return []

    def closing(self) -> list[Message]:
        return []

    def numbered(self, echo: Message) -> Message:
        return echo

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None:
        if not is_text:
            message = self._odd + message  # a stream may be cut in the middle of a sample
            whole = len(message) & ~1
            self._odd = message[whole:]
            return line.play(message[:whole])
        try:
            event = from_json(message, allow_inf_nan=False)
            kind = event.get("type")
        except (ValueError, AttributeError):
            return None
        if kind == "clear":
            line.clear()
        elif kind in ("tool_call", "transcript") and len(message) > _MOST_EVENT_BYTES:
            line.fault(f"it sent a {kind} of over {_MOST_EVENT_BYTES >> 10} kB")
        elif kind in ("tool_call", "transcript"):
            line.note(event)
        elif event.get("event") == "media":
            line.fault("it sent Twilio's messages; check the protocol")
        return None
