"""The agent's side of each transport, written from its vendor's documents.

A dialect `hears` our messages, and gives its own as lists of bytes or of JSON objects.
"""

import json
import struct
from base64 import b64decode, b64encode

from earwitness.audio.pcm import TELEPHONE, Format


def media(audio, stream):
    return {"event": "media", "streamSid": stream, "media": {"payload": b64encode(audio).decode()}}


class Dialect:
    takes = gives = Format("pcm16", 16_000)
    sends, is_left = "burst", False
    """`is_left` once the caller has said that they are hanging up."""

    def audio(self, message):
        return message if isinstance(message, bytes) else None

    def hears(self, message):
        return []

    def plays(self, audio):
        return [audio]

    def clears(self):
        return []

    def says(self, role, text):
        return []

    def uses(self, name, arguments):
        return []


class Pcm(Dialect):
    def clears(self):
        return [{"type": "clear"}]

    def says(self, role, text):
        return [{"type": "transcript", "role": role, "text": text}]

    def uses(self, name, arguments):
        return [{"type": "tool_call", "name": name, "arguments": arguments}]


class Twilio(Dialect):
    takes = gives = TELEPHONE

    def audio(self, message):
        return b64decode(message["media"]["payload"]) if message["event"] == "media" else None

    def hears(self, message):
        self.stream, self.is_left = message.get("streamSid"), message["event"] == "stop"
        return []

    def plays(self, audio):
        return [media(audio, self.stream)]

    def clears(self):
        return [{"event": "clear", "streamSid": self.stream}]


class Vapi(Dialect):
    def hears(self, message):
        self.is_left = message == {"type": "end-call"}
        return []

    def clears(self):
        return [{"type": "user-interrupted"}]

    def says(self, role, text):
        told = {"type": "transcript", "role": {"caller": "user", "agent": "assistant"}[role]}
        return [
            told | {"transcriptType": "partial", "transcript": text[:4]},
            told | {"transcriptType": "final", "transcript": text},
        ]

    def uses(self, name, arguments):
        asked = {"id": "t1", "type": "function"}
        asked["function"] = {"name": name, "arguments": json.dumps(arguments)}
        return [
            {"type": "tool-calls", "toolCallList": [asked], "toolWithToolCallList": []},
            {"type": "tool-calls-result", "toolCallResult": {"toolCallId": "t1", "result": "ok"}},
        ]


class ElevenLabs(Dialect):
    """Neither of its formats is ours."""

    takes, gives = TELEPHONE, Format("pcm16", 24_000)
    turn, names = 1, ("ulaw_8000", "pcm_24000")

    def audio(self, message):
        return b64decode(message["user_audio_chunk"]) if "type" not in message else None

    def hears(self, message):
        if message.get("type") != "conversation_initiation_client_data":
            return []
        terms = dict(
            zip(("user_input_audio_format", "agent_output_audio_format"), self.names, strict=True)
        )
        return [
            self.told("conversation_initiation_metadata", conversation_id="id1", **terms),
            self.told("ping", event_id=1, ping_ms=None),
        ]

    def told(self, kind, **body):
        name = {"user_transcript": "user_transcription"}.get(kind, kind)
        return {"type": kind, f"{name}_event": body}

    def plays(self, audio):
        return [self.told("audio", audio_base_64=b64encode(audio).decode(), event_id=self.turn)]

    def clears(self):
        """A piece that was on its way comes after the interruption."""
        told = [
            self.told("interruption", event_id=self.turn),
            *self.plays(b"\0\x20\0\xe0" * 48_000),
        ]
        self.turn += 1
        return told

    def says(self, role, text):
        kind = "user_transcript" if role == "caller" else "agent_response"
        more = {"response_id": "r1"} if role == "agent" else {}
        return [self.told(kind, event_id=self.turn, **{kind: text}, **more)]

    def uses(self, name, arguments):
        asked = {"tool_name": name, "tool_call_id": "t1", "parameters": arguments}
        more = {"event_id": self.turn, "expects_response": True}
        return [{"type": "client_tool_call", "client_tool_call": asked | more}]


class Realtime(Dialect):
    takes = gives = Format("pcm16", 24_000)
    turn = 1

    def told(self, kind, **body):
        return {"type": kind, "event_id": "e"} | body

    def part(self, kind, **body):
        place = {"response_id": f"r{self.turn}", "item_id": f"i{self.turn}", "output_index": 0}
        return self.told(f"response.{kind}", **place, **body)

    def audio(self, message):
        return b64decode(message["audio"]) if "audio" in message else None

    def hears(self, message):
        is_update = message["type"] == "session.update"
        return [self.told("session.updated", session=message["session"])] if is_update else []

    def plays(self, audio):
        return [self.part("output_audio.delta", content_index=0, delta=b64encode(audio).decode())]

    def clears(self):
        self.turn += 1
        return [self.told("input_audio_buffer.speech_started", audio_start_ms=0, item_id="heard")]

    def says(self, role, text):
        if role == "agent":
            return [self.part("output_audio_transcript.done", content_index=0, transcript=text)]
        kind = "conversation.item.input_audio_transcription.completed"
        usage = {"type": "duration", "seconds": 1}
        return [self.told(kind, item_id="heard", content_index=0, transcript=text, usage=usage)]

    def uses(self, name, arguments):
        asked = {"call_id": "t1", "name": name, "arguments": json.dumps(arguments)}
        return [
            self.told("response.created", response={"id": f"r{self.turn}"}),
            self.part("function_call_arguments.done", **asked),
            self.told("response.done", response={"id": f"r{self.turn}", "status": "completed"}),
        ]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return bytes([number << 3]) + varint(value)
    return bytes([number << 3 | 2]) + varint(len(value)) + value


def fields(data):
    found = {}
    while data:
        size = next(at for at in range(1, 9) if data[at] < 128)
        value = sum((each & 127) << 7 * at for at, each in enumerate(data[1 : size + 1]))
        tag, data = data[0], data[size + 1 :]
        found[tag >> 3], data = (data[:value], data[value:]) if tag & 7 else (value, data)
    return found


class Pipecat(Dialect):
    gives, sends = Format("pcm16", 24_000), "paced"

    def told(self, kind, **data):
        event = {"label": "rtvi-ai", "type": kind, "data": data}
        return field(4, field(1, json.dumps(event).encode()))

    def audio(self, message):
        return fields(frame[2])[3] if 2 in (frame := fields(message)) else None

    def hears(self, message):
        self.is_left = b"disconnect-bot" in message
        return []

    def plays(self, audio):
        return [field(2, field(3, audio) + field(4, 24_000) + field(5, 1))]

    def clears(self):
        return [field(5, field(1, 7))]

    def says(self, role, text):
        if role == "agent":
            return [self.told("bot-tts-text", text=word) for word in text.split()]
        return [self.told("user-transcription", text=text, final=True, user_id="", timestamp="")]

    def uses(self, name, arguments):
        asked = {"tool_call_id": "t1", "function_name": name}
        return [
            self.told("llm-function-call-in-progress", **asked, arguments=arguments),
            self.told("llm-function-call-stopped", **asked, cancelled=False, result="ok"),
        ]


class Rtp(Dialect):
    takes = gives = TELEPHONE
    sends, number = "silence", 65_500

    def audio(self, message):
        return message[12:] if message[1] & 127 == 0 else None

    def plays(self, audio):
        self.number += 1
        return [struct.pack("!BBHII", 128, 0, self.number % 2**16, self.number * 160, 7) + audio]


DIALECTS = {
    "twilio": Twilio,
    "pcm": Pcm,
    "pipecat": Pipecat,
    "vapi": Vapi,
    "elevenlabs": ElevenLabs,
    "realtime": Realtime,
    "sip": Rtp,
}


def facing(codec):
    name = type(codec).__name__
    [dialect] = (
        each() for each in DIALECTS.values() if each.__name__ == name.replace("Plain", "Pcm")
    )
    if isinstance(dialect, Pcm):
        dialect.takes = dialect.gives = codec.format
    return dialect
