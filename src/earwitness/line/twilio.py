"""Twilio Media Streams, with us as Twilio."""

import json
import secrets
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json

from earwitness.audio.pcm import FRAME_MS, TELEPHONE
from earwitness.line.codec import Codec, Message, Receiver

ACCOUNT = "AC" + "0" * 32


def sid(prefix: str) -> str:
    return prefix + secrets.token_hex(16)


class Twilio(Codec):
    format, drains = TELEPHONE, False

    def __init__(self, call_sid: str, parameters: Mapping[str, str]) -> None:
        self._call = {"accountSid": ACCOUNT, "callSid": call_sid}
        self._stream, self._parameters = sid("MZ"), dict(parameters)
        self._sequence = self._chunk = 0
        self._media = (
            '{"event":"media","sequenceNumber":"%d","media":{"track":"inbound","chunk":"%d",'
            f'"timestamp":"%d","payload":"%s"}},"streamSid":"{self._stream}"}}'
        ).encode()

    def _event(self, name: str, body: Any) -> Message:
        self._sequence += 1
        event = {"event": name, "sequenceNumber": str(self._sequence), name: body}
        return json.dumps(event | {"streamSid": self._stream}).encode(), True

    def opening(self) -> list[Message]:
        start = self._call | {
            "streamSid": self._stream,
            "tracks": ["inbound"],
            "customParameters": self._parameters,
            "mediaFormat": {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1},
        }
        connected = b'{"event":"connected","protocol":"Call","version":"1.0.0"}'
        return [(connected, True), self._event("start", start)]

    def frame(self, audio: bytes) -> Message:
        self._sequence += 1
        chunk = self._chunk = self._chunk + 1
        payload = b2a_base64(audio, newline=False)
        return self._media % (self._sequence, chunk, chunk * FRAME_MS, payload), True

    def key(self, digit: str) -> list[Message]:
        return [self._event("dtmf", {"track": "inbound_track", "digit": digit})]

    def closing(self) -> list[Message]:
        return [self._event("stop", self._call)]

    def numbered(self, echo: Message) -> Message:
        return self._event("mark", {"name": echo[0].decode()})

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None:
        try:
            event = from_json(message)
            if (kind := event["event"]) == "media":
                audio = a2b_base64(event["media"]["payload"])
                if audio.startswith(b"RIFF"):
                    line.fault("its audio has a WAV header, and Twilio takes bare mu-law")
                line.play(audio)
            elif kind == "mark":
                line.mark((str(event["mark"]["name"]).encode(), True))
            elif kind == "clear":
                line.clear()
            else:
                return
            if event.get("streamSid") != self._stream:
                line.fault(f"a {kind} message lacks the streamSid, which Twilio requires")
        except ValueError, LookupError, TypeError:
            sent = "a message that is not one of Twilio's" if is_text else "binary data"
            line.fault(f"it sent {sent}; check the protocol")
