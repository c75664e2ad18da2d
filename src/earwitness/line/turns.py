"""Carry out a caller's orders, a frame at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from earwitness.audio.pcm import FRAME_MS
from earwitness.line.floor import WINDOW_MS
from earwitness.line.orders import HangUp, Heard, Order, Speech

_LEAST_WINDOWS = 3
"""Less sound than this is a click."""
_MARGIN_MS = 240
LONGEST_TURN_MS = 120_000


class Turns:
    """Whoever runs it keeps `now_ms` and `speaking` current, and calls `sounded`."""

    def __init__(
        self,
        speak: Callable[[Speech], None],
        played: Callable[[int, int], bytes],
        tell: Callable[[Heard], None],
    ) -> None:
        self.orders: deque[Order | HangUp] = deque()
        self.said: dict[int, int] = {}
        self.now_ms, self.speaking = 0, False
        self._speak, self._played, self._tell = speak, played, tell
        self._sounds: list[int] = []
        """The end of each window of the agent's speech that the caller has not been told of."""
        self._last_sound_ms = self._spoke_until_ms = 0

    def sounded(self, end_ms: int) -> None:
        self._sounds.append(end_ms)
        self._last_sound_ms = end_ms

    def run(self) -> Iterator[None]:
        """One step for each frame. It ends when the caller hangs up."""
        while True:
            while not self.orders:
                yield
            if isinstance(order := self.orders.popleft(), HangUp):
                return
            before = set(self.said)
            if order.speech:
                yield from self._take_turn(order, order.speech)
            if order.speech and order.speech.id not in self.said:
                order = replace(order, interjections=())
            gap_ms = yield from self._listen(order)
            sounds, self._sounds = self._sounds, []
            audio = (
                self._played(sounds[0] - _MARGIN_MS, min(self.now_ms, sounds[-1] + _MARGIN_MS))
                if order.wants_audio and len(sounds) >= _LEAST_WINDOWS
                else b""
            )
            said = {id_: at for id_, at in self.said.items() if id_ not in before}
            self._tell(Heard(said, audio, gap_ms))

    def _take_turn(self, order: Order, speech: Speech) -> Iterator[None]:
        latest_ms = self.now_ms + order.pause_ms + LONGEST_TURN_MS
        while not (order.withdrawn and len(self._sounds) >= _LEAST_WINDOWS):
            due_ms = max(self._last_sound_ms, self._spoke_until_ms) + order.pause_ms
            if self.now_ms >= min(due_ms, latest_ms):
                yield from self._say(speech)
                self._spoke_until_ms = self.now_ms - speech.tail_ms
                return
            yield

    def _say(self, speech: Speech) -> Iterator[None]:
        self.said[speech.id] = self.now_ms
        self._speak(speech)
        while self.speaking:
            yield

    def _listen(self, order: Order) -> Generator[None, None, int | None]:
        """The agent's turn is what it says once the caller has finished."""
        due, since_ms, sounds = deque(order.interjections), self.now_ms, self._sounds
        first = sum(each <= self._spoke_until_ms for each in sounds)
        while True:
            now_ms = self.now_ms
            if len(sounds) - first < _LEAST_WINDOWS:
                if now_ms - since_ms >= order.wait_ms:
                    return None
                if now_ms - self._last_sound_ms >= order.quiet_ms:
                    first = len(sounds)
            elif now_ms - sounds[-1] >= order.quiet_ms or now_ms - sounds[first] >= LONGEST_TURN_MS:
                return max(0, sounds[first] - WINDOW_MS - self._spoke_until_ms)
            elif (
                due and now_ms - sounds[first] >= due[0].after_ms and now_ms - sounds[-1] < FRAME_MS
            ):
                interjection = due.popleft()
                yield from self._say(interjection.speech)
                if interjection.takes_floor:
                    since_ms = self._spoke_until_ms = self.now_ms
                    first = len(sounds)
                    due.clear()
            yield
