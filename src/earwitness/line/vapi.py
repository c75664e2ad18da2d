"""Vapi's WebSocket: raw audio in binary messages, and its client messages as text."""

from typing import Any

from earwitness.audio.pcm import Format
from earwitness.line.codec import Events, Message, Receiver, as_text, said, used
from earwitness.line.converting import Converter


class Vapi(Events):
    platform = "Vapi"

    def __init__(self, format_: Format) -> None:
        self.format, self._whole = format_, Converter(format_, format_)

    def frame(self, audio: bytes) -> Message:
        return audio, False

    def closing(self) -> list[Message]:
        return [as_text({"type": "end-call"})]

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None:
        return super().receive(message, True, line) if is_text else line.play(self._whole(message))

    def told(self, kind: str, event: Any, line: Receiver) -> None:
        """Of all its text, only a final transcript is known to have been spoken."""
        if kind.startswith("transcript") and event["transcriptType"] == "final":
            line.note(said(event["role"], event["transcript"]))
        elif kind == "user-interrupted":
            line.clear()
        elif kind == "tool-calls":
            for each in event["toolCallList"]:
                asked = each["function"]
                tool = used(name=asked["name"], arguments=asked.get("arguments"))
                line.note(tool, ("tool", each["id"]))
        elif kind == "tool-calls-result":
            given = event["toolCallResult"]
            line.note(used(result=given.get("result")), ("tool", given.get("toolCallId")))
        elif kind == "status-update" and event["status"] == "ended":
            self._ended(event.get("endedReason") or "", line)

    def _ended(self, reason: str, line: Receiver) -> None:
        if reason.startswith("call.start.error-subscription"):  # the account is ours
            return line.refuse(
                f"refused the call with {reason}", 429 if "concurrency" in reason else 402
            )
        if "error" in reason or "failed" in reason:
            line.fault(f"Vapi ended it with {reason}")
        return line.end("agent", reason or None)
