"""The WebSocket of ElevenLabs Agents."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import Any

from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.line.codec import Events, Message, Receiver, as_text, said, used
from earwitness.line.converting import Converter

_FORMATS = {"ulaw_8000": TELEPHONE} | {
    f"pcm_{hz}": Format("pcm16", hz) for hz in (8000, 16_000, 22_050, 24_000, 44_100, 48_000)
}


class ElevenLabs(Events):
    platform, is_accepted = "ElevenLabs", False

    def __init__(self, format_: Format, variables: Mapping[str, Any]) -> None:
        self.format, self._variables = format_, dict(variables)
        self._out, self._in = Converter(format_, format_), Converter(format_, format_)
        self._interrupted = self._responses = 0

    def opening(self) -> list[Message]:
        kind = "conversation_initiation_client_data"
        return [as_text({"type": kind, "dynamic_variables": self._variables})]

    def frame(self, audio: bytes) -> Message:
        """Until it has named its format, silence in one could be a loud hum in the other."""
        chunk = b2a_base64(self._out(audio), newline=False)
        return (b'{"user_audio_chunk":"%s"}' % chunk if self.is_accepted else b""), True

    def told(self, kind: str, event: Any, line: Receiver) -> None:
        if kind == "audio":
            if int(event["audio_event"]["event_id"]) > self._interrupted or not self._interrupted:
                line.play(self._in(a2b_base64(event["audio_event"]["audio_base_64"])))
        elif kind == "ping":
            line.send(as_text({"type": "pong", "event_id": event["ping_event"]["event_id"]}))
        elif kind == "interruption":
            self._interrupted = int(event["interruption_event"]["event_id"])
            line.clear()
        elif kind == "user_transcript":
            line.note(said("caller", event["user_transcription_event"]["user_transcript"]))
        elif kind == "agent_response":
            self._responses += 1
            text = event["agent_response_event"]["agent_response"]
            line.note(said("agent", text), ("said", self._responses))
        elif kind == "agent_response_correction":
            text = event["agent_response_correction_event"]["corrected_agent_response"]
            line.note(said("agent", text) | {"interrupted": True}, ("said", self._responses))
        elif kind == "client_tool_call":
            tool = event["client_tool_call"]
            name, arguments = tool["tool_name"], tool.get("parameters") or {}
            if tool.get("expects_response") is False:
                line.note(used(name=name, arguments=arguments))
            else:
                line.ask(tool["tool_call_id"], name, arguments)
        elif kind == "conversation_initiation_metadata":
            self._accepted(event["conversation_initiation_metadata_event"], line)

    def _accepted(self, terms: Any, line: Receiver) -> None:
        line.note({"type": "named", "id": terms["conversation_id"]})
        names = [terms[f"{whose}_audio_format"] for whose in ("user_input", "agent_output")]
        if unknown := [each for each in names if each not in _FORMATS]:
            line.refuse(f"uses the audio format {unknown[0]}; choose a PCM one, or ulaw_8000", 415)
        else:
            self._out = Converter(self.format, _FORMATS[names[0]])
            self._in, self.is_accepted = Converter(_FORMATS[names[1]], self.format), True

    def answered(self, id_: str, result: str | None, is_error: bool, line: Receiver) -> None:
        """No tool of ours ends the call, since the platform does that itself."""
        given = {"tool_call_id": id_, "result": result or "done", "is_error": is_error}
        line.send(as_text({"type": "client_tool_result"} | given))
