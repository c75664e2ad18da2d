"""One call to the practice agent: when the caller has finished, and when it should give way."""

import asyncio
import copy
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from time import monotonic
from typing import Any, Protocol

from earwitness.audio.pcm import Floats, Format
from earwitness.core.agent import PracticeSettings
from earwitness.line.floor import WINDOW_MS, Floor
from earwitness.simulation.practice.desk import GREETING, Desk, Reply

_END_MS, _KEYS_END_MS, _BARGE_IN_MS, _LEAST_MS, _LEAD_MS = 640, 1200, 520, 120, 240
_MOST_MS = 29_000


class Wire(Protocol):
    format: Format

    def audio(self, data: bytes) -> None: ...

    def event(self, event: dict[str, Any]) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Senses:
    hear: Callable[[Floats, int], str]
    speak: Callable[[str, int], Floats]
    pool: Executor


class Session:
    def __init__(self, wire: Wire, settings: PracticeSettings, senses: Senses) -> None:
        self._wire, self._settings, self._senses = wire, settings, senses
        self._desk, self._floor = Desk(settings.ignores_person), Floor(above_db=8, loud_db=0)
        self._size = wire.format.width * wire.format.rate_hz * WINDOW_MS // 1000
        self._audio, self._judged = bytearray(), 0
        self._voiced_ms = self._quiet_ms = 0
        self._keys, self._is_over_us, self._is_leaving = "", False, False
        self._voiced_at_s = self._speaks_until_s = 0.0
        self._task: asyncio.Task[None] | None = asyncio.create_task(self._answer(None))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def key(self, digit: str) -> None:
        self._keys, self._quiet_ms, self._voiced_at_s = self._keys[-40:] + digit, 0, monotonic()

    def hear(self, data: bytes) -> None:
        self._audio += data
        while len(self._audio) - self._judged >= self._size and not self._is_leaving:
            window = self._audio[self._judged : self._judged + self._size]
            self._judged += self._size
            if self._floor.is_speech(self._wire.format.power(window)):
                self._voiced()
            else:
                self._unvoiced()
            has_begun = self._voiced_ms or self._keys
            self._keep(_MOST_MS if has_begun else _LEAD_MS)

    def _keep(self, last_ms: int) -> None:
        if (old := self._judged - last_ms // WINDOW_MS * self._size) > 0:
            del self._audio[:old]
            self._judged -= old

    def _voiced(self) -> None:
        now_s = self._voiced_at_s = monotonic()
        self._is_over_us = self._is_over_us if self._voiced_ms else now_s < self._speaks_until_s
        self._voiced_ms, self._quiet_ms = self._voiced_ms + WINDOW_MS, 0
        if self._task and self._voiced_ms >= _LEAST_MS:  # they had not finished after all
            self._task.cancel()
            self._task = None
        if (
            now_s < self._speaks_until_s
            and self._voiced_ms >= _BARGE_IN_MS
            and not self._settings.deaf
        ):
            self._wire.event({"type": "clear"})
            self._speaks_until_s = now_s

    def _unvoiced(self) -> None:
        self._quiet_ms += WINDOW_MS
        if self._task or self._quiet_ms < (_KEYS_END_MS if self._keys else _END_MS):
            return
        if self._keys or self._voiced_ms >= (_BARGE_IN_MS if self._is_over_us else _LEAST_MS):
            self._task = asyncio.create_task(self._answer(bytes(self._audio)))
        else:
            self._voiced_ms = 0

    def _think(self, audio: bytes | None, desk: Desk) -> tuple[str, Reply, Floats]:
        format_, senses = self._wire.format, self._senses
        text = self._keys or (senses.hear(format_.decode(audio), format_.rate_hz) if audio else "")
        reply = desk.hear(text) if audio else Reply(GREETING)
        return text, reply, senses.speak(reply.text, format_.rate_hz)

    async def _answer(self, audio: bytes | None) -> None:
        """Nothing is settled until it speaks, so that it can be taken back."""
        desk, wire = copy.deepcopy(self._desk), self._wire
        loop = asyncio.get_running_loop()
        text, reply, samples = await loop.run_in_executor(
            self._senses.pool, self._think, audio, desk
        )
        due_s = max(self._voiced_at_s + self._settings.delay_ms / 1000, self._speaks_until_s + 0.3)
        await asyncio.sleep(due_s - monotonic() if audio else 0.3)
        self._desk, self._task, self._keys, self._voiced_ms = desk, None, "", 0
        self._speaks_until_s = monotonic() + len(samples) / wire.format.rate_hz
        wire.event({"type": "transcript", "role": "caller", "text": text})
        if reply.tool:
            wire.event(
                {
                    "type": "tool_call",
                    "name": reply.tool,
                    "arguments": reply.arguments,
                    "result": {"success": True},
                }
            )
        wire.event({"type": "transcript", "role": "agent", "text": reply.text})
        wire.audio(wire.format.encode(samples))
        if reply.hangs_up:
            self._is_leaving = True
            loop.call_later(self._speaks_until_s + 0.4 - monotonic(), wire.close)
