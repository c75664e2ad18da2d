"""Absolute deadlines for many lines. They are spread over the 20 ms, so few fall due at once."""

import asyncio
from collections.abc import Callable
from math import ceil
from time import monotonic

from earwitness.audio.pcm import FRAME_MS

_PERIOD_S = FRAME_MS / 1000


class Slot:
    def __init__(self, due_s: float) -> None:
        self.ticks: dict[int, Callable[[], None]] = {}
        self._due_s, self._is_set = due_s, False

    def last_due_s(self) -> float:
        if not self._is_set:
            self._due_s += ceil((monotonic() - self._due_s) / _PERIOD_S) * _PERIOD_S
        return self._due_s - _PERIOD_S

    def join(self, id_: int, tick: Callable[[], None]) -> None:
        """Its first tick is one period after the `last_due_s` that was just read."""
        self.ticks[id_] = tick
        if not self._is_set:
            self._set()

    def _set(self) -> None:
        self._is_set = bool(self.ticks)
        if self._is_set:
            asyncio.get_running_loop().call_later(self._due_s - monotonic(), self._fire)

    def _fire(self) -> None:
        self._due_s += _PERIOD_S
        try:
            for tick in list(self.ticks.values()):
                tick()
        finally:
            self._set()


class Wheel:
    def __init__(self) -> None:
        now_s = monotonic()
        self._slots = [Slot(now_s + at / 1000) for at in range(FRAME_MS)]

    def place(self) -> Slot:
        """Of the emptiest, the one that was due last, so that a call's clock starts about now."""
        return min(self._slots, key=lambda slot: (len(slot.ticks), -slot.last_due_s()))
