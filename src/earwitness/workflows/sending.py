"""Send a finished call to `serve`, from the agent's own process."""

import asyncio
import io
import os
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json, to_jsonable_python

from earwitness.net.keys import bearer, key_from
from earwitness.net.web import Parts, Web

Audio = bytes | str | os.PathLike[str]


def _service(url: str | None) -> Web:
    return Web(url or key_from("EARWITNESS_URL"), bearer("EARWITNESS_API_SECRET"), redirects=0)


def send_call(
    call: Mapping[str, Any], audio: Audio | None = None, *, url: str | None = None
) -> str:
    """Send a finished call to the service.

    Returns its source id, once it is safely stored. It keeps trying for half a minute.

    `url` is EARWITNESS_URL unless it is given, and the secret is EARWITNESS_API_SECRET.
    """
    parts = Parts(call=("call.json", to_json(dict(call), fallback=str, inf_nan_mode="null")))
    if audio is not None:
        parts["audio"] = "audio", audio if isinstance(audio, bytes) else Path(audio).read_bytes()
    with _service(url) as web:
        return str(web.json("/api/calls", body=parts)["source_id"])


def send_facts(call_id: str, facts: Mapping[str, Any], *, url: str | None = None) -> None:
    """What the system of record holds of a call. They may come before the call does."""
    with _service(url) as web:
        web.json(
            f"/api/calls/{quote(call_id, safe='')}/facts", body=to_jsonable_python(dict(facts))
        )


async def send_livekit_report(report: Any, *, url: str | None = None, **more: Any) -> str:
    """A `SessionReport`, with its recording if it has one. `more` is as in our JSON for a call."""
    call = report.to_dict() | {"earwitness": more}
    return await asyncio.to_thread(send_call, call, report.audio_recording_path, url=url)


class PipecatRecorder:
    """Its `processor` goes just after the transport's output, where it hears what is played."""

    def __init__(self) -> None:
        from pipecat.processors.audio.audio_buffer_processor import AudioBufferProcessor

        self.processor = AudioBufferProcessor(num_channels=2, auto_start_recording=True)
        self._pcm, self._rate_hz = bytearray(), 0
        self._call: dict[str, Any] = {"id": secrets.token_hex(12), "source": "pipecat"}
        self.processor.add_event_handler("on_recording_started", self._begin)
        self.processor.add_event_handler("on_audio_data", self._keep)

    async def _begin(self, _: object) -> None:
        self._call.setdefault("started_at", datetime.now(UTC))

    async def _keep(self, _: object, pcm: bytes, rate_hz: int, channels: int) -> None:
        self._pcm += pcm
        self._rate_hz = rate_hz

    def _flac(self) -> bytes | None:
        import numpy as np
        import soundfile

        if not self._pcm:
            return None
        samples = np.frombuffer(self._pcm, np.int16).reshape(-1, 2)
        soundfile.write(file := io.BytesIO(), samples, self._rate_hz, format="FLAC")
        return file.getvalue()

    async def send(self, context: Any = None, *, url: str | None = None, **more: Any) -> str:
        """Once the pipeline has ended, with its `LLMContext`. `more` is as in a call's JSON."""
        messages = (
            [each for each in context.get_messages() if isinstance(each, dict)] if context else []
        )
        call = (
            self._call
            | {"caller_channel": "left"}
            | ({"messages": messages} if messages else {})
            | more
        )
        return await asyncio.to_thread(lambda: send_call(call, self._flac(), url=url))
