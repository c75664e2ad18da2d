"""Pipecat's protobuf frames, with RTVI messages inside."""

import re
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from pydantic_core import to_json

from earwitness.audio.pcm import Format
from earwitness.line.codec import Events, Message, Receiver, said, used
from earwitness.line.converting import Converter

_RTVI = "2.0.0"
_WAV_HEADER_BYTES = 44
_STAGE = re.compile("(STT|LLM|TTS)Service")
_STAGES = {"STT": "recogniser", "LLM": "model", "TTS": "voice"}
_FIELDS = {
    "Audio": [(3, "audio", "bytes"), (4, "sample_rate", "uint32"), (5, "num_channels", "uint32")],
    "Told": [(1, "data", "bytes")],
    "Interruption": [],
    "Frame": [(2, "audio", "Audio"), (4, "message", "Told"), (5, "interruption", "Interruption")],
}


def _frame_type() -> Any:
    """The fields that we use. Protobuf passes over the others."""
    file = descriptor_pb2.FileDescriptorProto(name="frames", syntax="proto3")
    for name, fields in _FIELDS.items():
        made = file.message_type.add(name=name)
        for number, field, kind in fields:
            typed: Any = (
                {"type_name": kind} if kind in _FIELDS else {"type": f"TYPE_{kind.upper()}"}
            )
            made.field.add(name=field, number=number, **typed)
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))


Frame = _frame_type()


class Pipecat(Events):
    platform = "Pipecat"

    def __init__(self, format_: Format) -> None:
        self.format, self._in = format_, Converter(format_, format_)
        self._sent = self._turns = 0
        self._words: list[str] = []
        self._stages_ms: dict[str, int] = {}
        self._is_reply = False

    def _rtvi(self, kind: str, data: dict[str, Any]) -> list[Message]:
        self._sent += 1
        event = {"label": "rtvi-ai", "type": kind, "id": str(self._sent), "data": data}
        return [(Frame(message={"data": to_json(event)}).SerializeToString(), False)]

    def opening(self) -> list[Message]:
        return self._rtvi("client-ready", {"version": _RTVI, "about": {"library": "earwitness"}})

    def frame(self, audio: bytes) -> Message:
        given = {"audio": audio, "sample_rate": self.format.rate_hz, "num_channels": 1}
        return Frame(audio=given).SerializeToString(), False

    def key(self, digit: str) -> list[Message]:
        return self._rtvi("dtmf", {"buttons": [digit]})

    def closing(self) -> list[Message]:
        return self._rtvi("disconnect-bot", {})

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None:
        try:
            frame = Frame.FromString(b"\xff" if is_text else message)
        except DecodeError:
            line.fault("it sent what is no protobuf frame; check its serializer and the protocol")
            return
        if frame.HasField("audio"):
            self._play(frame.audio, line)
        elif frame.HasField("interruption"):
            line.clear()
        elif b'"rtvi-ai"' in frame.message.data:
            super().receive(frame.message.data, True, line)

    def _play(self, given: Any, line: Receiver) -> None:
        audio, channels = given.audio, given.num_channels or 1
        if not (8000 <= given.sample_rate <= 96_000 and channels <= 2):
            line.fault(f"it sent audio at {given.sample_rate} Hz in {channels} channels")
            return
        if audio[:4] == b"RIFF":
            audio = audio[_WAV_HEADER_BYTES:]
        if channels == 2:
            both = np.frombuffer(audio, "<i2", len(audio) // 4 * 2).reshape(-1, 2)
            audio = both.mean(1).astype("<i2").tobytes()
        if given.sample_rate != self._in.source.rate_hz:
            self._in = Converter(Format("pcm16", given.sample_rate), self.format)
        line.play(self._in(audio))

    def told(self, kind: str, event: Any, line: Receiver) -> None:
        data = event.get("data")
        if kind == "user-transcription" and data["final"]:
            line.note(said("caller", data["text"]))
            self._turns, self._words, self._is_reply = self._turns + 1, [], True
        elif kind == "bot-tts-text":
            self._words.append(data["text"].strip())
            line.note(said("agent", " ".join(self._words)), ("said", self._turns))
        elif kind == "llm-function-call-in-progress" and data.get("arguments") is not None:
            tool = used(name=data["function_name"], arguments=data["arguments"])
            line.note(tool, ("tool", data["tool_call_id"]))
        elif kind == "llm-function-call-in-progress":
            line.note({"type": "hidden_tool"})
        elif kind == "llm-function-call-stopped":
            came = used(result=data.get("result"), failed=data.get("cancelled") or None)
            line.note(came, ("tool", data["tool_call_id"]))
        elif kind == "metrics":
            for each in data.get("ttfb", ()):
                if each["value"] and (stage := _STAGE.search(each["processor"])):
                    self._stages_ms.setdefault(_STAGES[stage[1]], round(each["value"] * 1000))
        elif kind == "bot-stopped-speaking":
            if self._is_reply and self._stages_ms:
                line.note({"type": "latency", "stages_ms": self._stages_ms})
            self._stages_ms, self._is_reply = {}, False
        elif kind == "error" and data["fatal"]:
            line.fault(f"its pipeline stopped: {data['error']}")
