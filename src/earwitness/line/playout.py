"""The playout queue. The agent's audio counts when it is played, and not when it arrives."""

from collections import deque

from earwitness.audio.pcm import Format
from earwitness.line.codec import Message

_SILENT = 10 ** (-55 / 10)
_SLIP_S, _SILENT_SLIP_S = 0.02, 0.1


class Playout:
    """`track` is the recording and the queue at once: all of it past the present is still to play.

    Times are seconds on the call's clock. Audio that finds the queue empty starts at that sample.
    """

    def __init__(self, format_: Format, most_s: float) -> None:
        self.track = bytearray()
        self.marks: deque[tuple[int, Message]] = deque()
        self._format, self._width, self._rate_hz = format_, format_.width, format_.rate_hz
        self._most, self._last = self.place(most_s), b""

    def place(self, at_s: float) -> int:
        return int(at_s * self._rate_hz) * self._width

    def add(self, audio: bytes, now_s: float) -> None:
        track = self.track
        if (hole := self.place(now_s) - len(track)) > 0 and not self._runs_on(audio, hole):
            track += self._format.silence(hole // self._width)
        if len(track) < self._most:
            track += audio
        self._last = audio

    def _runs_on(self, audio: bytes, hole: int) -> bool:
        """Whether a chunk that is a little late still follows the one before.

        Otherwise a word would get a click, and a stream of silence a backlog that would add to
        every later gap. The start of speech is never moved.
        """
        if hole > self.place(_SILENT_SLIP_S) or not self.track:
            return False
        power = self._format.power
        return (hole <= self.place(_SLIP_S) and power(self._last) > _SILENT) or (
            power(audio) <= _SILENT
        )

    def clear(self, now_s: float) -> None:
        del self.track[self.place(now_s) :]
        self.marks = deque((0, echo) for _, echo in self.marks)
        self._last = b""

    def mark(self, echo: Message) -> None:
        self.marks.append((len(self.track), echo))

    def reached(self, now_s: float) -> list[Message]:
        found, place = [], self.place(now_s)
        while self.marks and self.marks[0][0] <= place:
            found.append(self.marks.popleft()[1])
        return found
