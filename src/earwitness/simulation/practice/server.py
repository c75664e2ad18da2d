"""The practice agent's sockets, on loopback: /pcm at 16 kHz, and /twilio."""

import asyncio
import json
import sys
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import picows
from picows import WSFrame, WSMsgType, WSTransport, WSUpgradeRequest

from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.core.agent import PracticeSettings
from earwitness.core.caller import VoiceSettings
from earwitness.core.errors import EarwitnessError
from earwitness.providers.whisper import Whisper
from earwitness.providers.whisper_files import cache_folder
from earwitness.simulation.ears import heard
from earwitness.simulation.practice.desk import GREETING, LINES, QUESTIONS
from earwitness.simulation.practice.session import Senses, Session
from earwitness.simulation.voice import Voices

_AT_ONCE = 2


class _Plain(picows.WSListener):
    format = Format("pcm16", 16_000)

    def __init__(self, settings: PracticeSettings, senses: Senses) -> None:
        self._begin: Callable[[], Session] = lambda: Session(self, settings, senses)
        self._session: Session | None = None

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._transport, self._session = transport, self._begin()

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        if frame.msg_type == WSMsgType.CLOSE:
            self.close()
            transport.disconnect()
        elif frame.msg_type in {WSMsgType.TEXT, WSMsgType.BINARY}:
            self._receive(frame.get_payload_as_bytes())

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        if self._session:
            self._session.stop()

    def _receive(self, message: bytes) -> None:
        if self._session:
            self._session.hear(message)

    def audio(self, data: bytes) -> None:
        self._transport.send(WSMsgType.BINARY, data)

    def event(self, event: dict[str, Any]) -> None:
        self._transport.send(WSMsgType.TEXT, json.dumps(event).encode())

    def close(self) -> None:
        self._transport.send_close(picows.WSCloseCode.OK)


class _Twilio(_Plain):
    format = TELEPHONE

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._transport = transport

    def _receive(self, message: bytes) -> None:
        event = json.loads(message)
        if event["event"] == "start":
            self._stream, self._session = event["streamSid"], self._begin()
        elif self._session and event["event"] == "media":
            self._session.hear(b64decode(event["media"]["payload"]))
        elif self._session and event["event"] == "dtmf":
            self._session.key(event["dtmf"]["digit"])

    def audio(self, data: bytes) -> None:
        media = {"payload": b64encode(data).decode()}
        super().event({"event": "media", "streamSid": self._stream, "media": media})

    def event(self, event: dict[str, Any]) -> None:
        if event["type"] == "clear":  # the protocol has no room for the others
            super().event({"event": "clear", "streamSid": self._stream})


async def serve(
    settings: PracticeSettings, port: int, ready: Callable[[str], Awaitable[object]]
) -> None:
    """Until `ready`, which is given its address, returns."""
    whisper = Whisper(settings.model, _AT_ONCE, key_terms=settings.key_terms, live=True)
    voices = Voices(VoiceSettings(name="female"), Path(), cache_folder() / "practice")
    with closing(voices), ThreadPoolExecutor(_AT_ONCE) as pool:
        voices.say(" ".join([GREETING, *QUESTIONS.values(), *LINES.values()]), 16_000)
        voices.warm()
        whisper.load()
        senses = Senses(lambda given, hz: heard(whisper, given, hz, "en"), voices.say, pool)

        def answer(request: WSUpgradeRequest) -> _Plain | None:
            kind = {b"/pcm": _Plain, b"/twilio": _Twilio}.get(request.path.partition(b"?")[0])
            return kind(settings, senses) if kind and "Origin" not in request.headers else None

        server = await picows.ws_create_server(answer, "127.0.0.1", port)
        with closing(server):
            await ready(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}")


async def _until_input_ends(address: str) -> None:
    print(address, flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    try:
        asyncio.run(serve(PracticeSettings.model_validate_json(sys.argv[1]), 0, _until_input_ends))
    except EarwitnessError as error:
        with suppress(OSError):
            print(error, flush=True)
