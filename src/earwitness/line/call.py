"""One call's line. It has no socket and no clock of its own, so tests can run it at any speed."""

from array import array
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

from pydantic_core import to_json

from earwitness.audio.pcm import FRAME_MS
from earwitness.line.codec import Ending, Message, used
from earwitness.line.floor import WINDOW_MS, Floor
from earwitness.line.orders import Answered, Asked, Dial, Ended, Report, Speech, Unreached
from earwitness.line.playout import Playout
from earwitness.line.turns import Turns

CONNECT_S = 15
_MOST_NOTES, _MOST_MARKS, _MOST_FAULTS = 10_000, 100_000, 5
_MOST_CHARACTERS, _MOST_ARRIVALS = 300, 500
_OVER = object()


class Line:
    """`clock` gives seconds, and the call's own time began at `zero_s` on it.

    `tick` is due every 20 ms after that, and sends the frame that begins then. So a sound is on
    the wire at the time at which the recording has it, just as the agent's is played on arrival.
    """

    def __init__(
        self,
        dial: Dial,
        send: Callable[[Message], None],
        tell: Callable[[Report], None],
        clock: Callable[[], float],
        zero_s: float,
    ) -> None:
        self._dial, self._codec, self._format = dial, dial.codec, dial.codec.format
        self.send, self._tell, self._clock, self._zero_s = send, tell, clock, zero_s
        self._size = size = self._format.frame_samples * self._format.width
        self._bed = dial.bed or self._format.silence(self._format.frame_samples)
        self._bed_at, self._bed_frames = 0, len(self._bed) // size
        self._speech, self._speech_at = Speech(0, b""), 0
        self._sent = bytearray(self._bed[:size] if dial.bed else b"")
        self._held: deque[tuple[int, bytes]] = deque()
        self._playout, self._floor = Playout(self._format, dial.max_ms / 1000), Floor()
        self.turns = Turns(self._speak, self._played, tell)
        self._steps = self.turns.run()
        self._notes: dict[Hashable, tuple[int, dict[str, Any]]] = {}
        self._faults: dict[str, None] = {}
        self._lateness_ms = array("f")
        self._arrivals: list[tuple[float, int]] = []
        self.is_over = False
        for message in self._codec.opening():
            send(message)

    def tick(self) -> None:
        turns, size = self.turns, self._size
        now_ms = turns.now_ms = turns.now_ms + FRAME_MS
        if not now_ms % WINDOW_MS:
            end = now_ms // FRAME_MS * size
            window = self._playout.track[end - size * WINDOW_MS // FRAME_MS : end]
            if window and self._floor.is_speech(self._format.power(window)):
                turns.sounded(now_ms)
        if now_ms >= self._dial.max_ms:
            return self.end("timeout", "the call reached its longest")
        if not self._codec.is_accepted and now_ms >= CONNECT_S * 1000:
            return self.refuse(f"opened its socket, and took no call within {CONNECT_S} s", 503)
        if self._codec.is_accepted and next(self._steps, _OVER) is _OVER:
            return self.end("caller")
        if turns.speaking:
            audio = self._spoken()
        else:
            audio = self._bed[self._bed_at * size : (self._bed_at + 1) * size]
        if self._dial.bed:
            self._send_impaired(audio)
        else:
            self.send(self._codec.frame(audio))
        now_s = self._clock() - self._zero_s
        self._lateness_ms.append(now_s * 1000 - now_ms)
        if self._playout.marks:
            self._echo_marks(now_s)
        return None

    def _speak(self, speech: Speech) -> None:
        self._speech, self._speech_at, self._bed_at = speech, 0, speech.bed_at % self._bed_frames
        self.turns.speaking = bool(speech.audio)

    def _spoken(self) -> bytes:
        speech, at, size = self._speech, self._speech_at, self._size
        self._speech_at += 1
        self.turns.speaking = (at + 1) * size < len(speech.audio)
        if digit := speech.keys.get(at + self._codec.key_lead):
            for message in self._codec.key(digit):
                self.send(message)
        return speech.audio[at * size : (at + 1) * size]

    def _send_impaired(self, audio: bytes) -> None:
        dial, now_ms, format_ = self._dial, self.turns.now_ms, self._format
        if dial.echo:
            delay_ms, gain = dial.echo
            echo = format_.decode(self._played(now_ms - delay_ms, now_ms - delay_ms + FRAME_MS))
            mixed = format_.decode(audio)
            mixed[: len(echo)] += gain * echo[: len(mixed)]
            audio = format_.encode(mixed)
        self._sent += audio
        held_ms = dial.delays[self._bed_at] * FRAME_MS if dial.delays else 0
        self._held.append((now_ms + held_ms, audio))
        while self._held and self._held[0][0] <= now_ms:
            self.send(self._codec.frame(self._held.popleft()[1]))
        self._bed_at = (self._bed_at + 1) % self._bed_frames

    def _played(self, start_ms: int, end_ms: int) -> bytes:
        start, end = (self._playout.place(max(0, each) / 1000) for each in (start_ms, end_ms))
        return bytes(self._playout.track[start:end])

    def _echo_marks(self, now_s: float) -> None:
        for echo in self._playout.reached(now_s):
            self.send(self._codec.numbered(echo))

    def receive(self, message: bytes, is_text: bool) -> None:
        self._codec.receive(message, is_text, self)

    def play(self, audio: bytes) -> None:
        self._playout.add(audio, now_s := self._clock() - self._zero_s)
        if len(self._arrivals) < _MOST_ARRIVALS:
            self._arrivals.append((now_s, len(audio)))

    def clear(self) -> None:
        self._playout.clear(now_s := self._clock() - self._zero_s)
        self._echo_marks(now_s)

    def queued_ms(self) -> float:
        left = len(self._playout.track) - self._playout.place(self._clock() - self._zero_s)
        return max(0, left) / self._size * FRAME_MS

    @property
    def has_begun(self) -> bool:
        """Whether the agent has sent any audio."""
        return bool(self._playout.track)

    def mark(self, echo: Message) -> None:
        if len(self._playout.marks) >= _MOST_MARKS:
            return self.fault(f"it had over {_MOST_MARKS:,} marks waiting")
        self._playout.mark(echo)
        return self._echo_marks(self._clock() - self._zero_s)

    def note(self, event: dict[str, Any], key: Hashable = None) -> None:
        if key in self._notes:
            self._notes[key][1].update(event)
        elif len(self._notes) >= _MOST_NOTES:
            self.fault(f"it sent over {_MOST_NOTES:,} events")
        else:
            at_ms = round((self._clock() - self._zero_s) * 1000)
            self._notes[len(self._notes) if key is None else key] = at_ms, event

    def ask(self, id_: str, name: str, arguments: Any) -> None:
        self.note(used(name=name, arguments=arguments), ("tool", id_))
        self._tell(Asked(id_, name, arguments))

    def answer(self, given: Answered) -> None:
        if not self.is_over:
            self.note(used(result=given.result, failed=given.is_error or None), ("tool", given.id))
            text = given.result if isinstance(given.result, str) else to_json(given.result).decode()
            self._codec.answered(given.id, None if given.ends else text, given.is_error, self)

    def _masked(self, text: str) -> str:
        for each in self._dial.secrets:
            text = text.replace(each, "[key]")
        return text[:_MOST_CHARACTERS]

    def fault(self, problem: str) -> None:
        if len(self._faults) < _MOST_FAULTS:
            self._faults[self._masked(problem)] = None

    def refuse(self, problem: str, status: int) -> None:
        if not self.is_over:
            self.is_over = True
            self._tell(Unreached(self._masked(problem), status))

    def end(self, by: Ending, reason: str | None = None) -> None:
        if self.is_over:
            return
        self.is_over, format_ = True, self._format
        if by in {"caller", "timeout"}:
            for message in self._codec.closing():
                self.send(message)
        duration_ms = max(self.turns.now_ms, round((self._clock() - self._zero_s) * 1000))
        if by == "agent" and self._codec.drains:
            queued_ms = len(self._playout.track) // format_.width * 1000 // format_.rate_hz
            duration_ms = max(duration_ms, min(queued_ms, self._dial.max_ms))
        self._tell(
            Ended(
                by,
                reason and self._masked(reason),
                self._zero_s,
                duration_ms,
                self.turns.said,
                self._played(0, duration_ms),
                bytes(self._sent),
                list(self._notes.values()),
                list(self._faults),
                self._lateness_ms,
                self._arrivals,
            )
        )
