"""A plain WebSocket: 16-bit mono PCM in binary messages, both ways."""

from pydantic_core import from_json

from earwitness.audio.pcm import Format
from earwitness.line.codec import Codec, Message, Receiver
from earwitness.line.converting import Converter

_MOST_EVENT_BYTES = 2**16
_KEPT = "type", "role", "text", "name", "arguments", "result"


class Plain(Codec):
    def __init__(self, format_: Format) -> None:
        self.format, self._whole = format_, Converter(format_, format_)

    def frame(self, audio: bytes) -> Message:
        return audio, False

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None:
        if not is_text:
            return line.play(self._whole(message))
        try:
            event = from_json(message, allow_inf_nan=False)
            kind = event.get("type")
        except ValueError, AttributeError:
            return None
        if kind == "clear":
            line.clear()
        elif kind in ("tool_call", "transcript") and len(message) > _MOST_EVENT_BYTES:
            line.fault(f"it sent a {kind} of over {_MOST_EVENT_BYTES >> 10} kB")
        elif kind in ("tool_call", "transcript"):
            line.note({name: event.get(name) for name in _KEPT})
        elif event.get("event") == "media":
            line.fault("it sent Twilio's messages; check the protocol")
        return None
