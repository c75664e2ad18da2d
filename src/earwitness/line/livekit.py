"""A line in a LiveKit room, on the official SDK. It has not been run against a server."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from livekit import rtc

from earwitness.line.call import CONNECT_S, Line
from earwitness.line.codec import Message, said
from earwitness.line.link import Link
from earwitness.line.orders import UnreachedError

JOINS_S = 30
_QUEUE_MS = 40
"""The SDK's own second of it would put our speech late, by whatever it had come to hold."""
_AGENT = rtc.ParticipantKind.PARTICIPANT_KIND_AGENT
_HUNG_UP = rtc.DisconnectReason.ROOM_DELETED, rtc.DisconnectReason.PARTICIPANT_REMOVED
_LEFT = None, rtc.DisconnectReason.UNKNOWN_REASON, rtc.DisconnectReason.CLIENT_INITIATED, *_HUNG_UP


class Carrier(Link):
    async def carry(self) -> None:
        room, rate_hz = rtc.Room(), self.dial.codec.format.rate_hz
        self._tasks: list[asyncio.Task[None]] = []
        tracks = asyncio.Queue[tuple[rtc.Track, rtc.RemoteParticipant]]()
        room.on("track_subscribed", lambda track, _, whose: tracks.put_nowait((track, whose)))
        room.register_text_stream_handler("lk.transcription", lambda *a: self._do(self._read(*a)))
        token = self.dial.headers["Authorization"].removeprefix("Bearer ")
        try:
            await asyncio.wait_for(room.connect(self.dial.url, token), CONNECT_S)
        except rtc.ConnectError as error:
            why = error.message.replace(token, "[key]")[:200]
            raise UnreachedError(
                f"let us into no room: {why}", 401 if "401" in why else None
            ) from None
        try:
            source = rtc.AudioSource(rate_hz, 1, _QUEUE_MS)
            await room.local_participant.publish_track(
                rtc.LocalAudioTrack.create_audio_track("caller", source),
                rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE),
            )
            self._caller = room.local_participant.identity
            track, agent = await self._agents(tracks)
            frames = asyncio.Queue[Message]()
            line = self.begin(frames.put_nowait)
            room.on("disconnected", lambda why: _left(line, why in _HUNG_UP))
            room.on(
                "participant_disconnected",
                lambda who: _left(line, who.disconnect_reason in _LEFT) if who is agent else None,
            )
            self._do(self._speak(frames, source))
            self._do(self._hear(rtc.AudioStream(track, sample_rate=rate_hz), line))
            await self.is_over.wait()
        finally:
            for task in self._tasks:
                task.cancel()
            await room.disconnect()

    def _do(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(work))

    async def _agents(self, tracks: asyncio.Queue[Any]) -> tuple[rtc.Track, rtc.RemoteParticipant]:
        """Its voice, and not its background sound, which is a track apart."""
        try:
            async with asyncio.timeout(JOINS_S):
                while True:
                    track, whose = await tracks.get()
                    is_voice = track.kind == rtc.TrackKind.KIND_AUDIO
                    if is_voice and whose.kind == _AGENT and track.name != "background_audio":
                        return track, whose
        except TimeoutError:
            raise UnreachedError(f"sent no agent to the room within {JOINS_S} s") from None

    async def _speak(self, frames: asyncio.Queue[Message], source: rtc.AudioSource) -> None:
        while True:
            audio, _ = await frames.get()
            await source.capture_frame(
                rtc.AudioFrame(audio, source.sample_rate, 1, len(audio) // 2)
            )

    async def _hear(self, stream: rtc.AudioStream, line: Line) -> None:
        try:
            async for event in stream:
                line.receive(bytes(event.frame.data), False)
        finally:
            await stream.aclose()

    async def _read(self, reader: rtc.TextStreamReader, sender: str) -> None:
        """A later text of a segment takes the place of the one before."""
        key = "said", (reader.info.attributes or {}).get("lk.segment_id", reader.info.stream_id)
        if line := self.line:
            line.note({}, key)
            text = await reader.read_all()
            line.note(said("caller" if sender == self._caller else "agent", text), key)


def _left(line: Line, is_hang_up: bool) -> None:
    line.end("agent" if is_hang_up else "connection_lost")
