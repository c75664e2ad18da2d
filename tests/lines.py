"""Real lines on a virtual clock, and fake agents at their far end."""

import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import soundfile
import stage
from dialects import facing

from earwitness.audio.impairing import resampled
from earwitness.line.call import Line
from earwitness.line.orders import Asked, Ended

AUDIBLE, BACKCHANNEL_MS = 0.01, 400
AGENT_PHASE_MS = 7
"""The agent's frames do not fall on ours."""


def clip(opening, rate_hz=stage.RATE):
    """The stage's line that begins so, from its first audible sample."""
    samples = next(each for text, (_, each) in stage.lines().items() if text.startswith(opening))
    first = np.argmax(np.abs(samples) > AUDIBLE)
    return resampled(samples[first:].astype(np.float32), stage.RATE, rate_hz)


def recorded(opening, folder="."):
    path = Path(folder, "".join(filter(str.isalpha, opening)) + ".wav")
    soundfile.write(path, clip(opening), stage.RATE)
    return path


class Wire:
    """One line. `sent` has each of our messages with its time, and `told` each of the agent's."""

    def __init__(self, dial, agent=None, answer=None):
        self.dial, self.format, self.now_ms = dial, dial.codec.format, 0
        self.sent, self.told, self.reports, self._due_ms = [], [], deque(), 20
        self._stall, self._answer = agent and agent.stall, answer
        self.dialect, self._replies = facing(dial.codec), []
        self.line = Line(dial, self._take, self.reports.append, lambda: 50 + self.now_ms / 1000, 50)
        self.start = self.sent[1][1]["start"] if self.sent[1:] else None
        self.far_end = agent and FarEnd(agent, self)
        self.tell(*self._replies)

    def _take(self, message):
        if not message[0]:
            return
        self.sent.append((self.now_ms, json.loads(message[0]) if message[1] else message[0]))
        self._replies += self.dialect.hears(self.sent[-1][1])

    def events(self, name):
        return [(at, each[name]) for at, each in self.sent if each["event"] == name]

    def frames(self, since=0):
        found = ((at, self.dialect.audio(each)) for at, each in self.sent[since:])
        return [(at, audio) for at, audio in found if audio is not None]

    def tell(self, *messages):
        for each in messages:
            self.told.append(each)
            if isinstance(each, bytes):
                self.line.receive(each, False)
            else:
                event = {"streamSid": self.start["streamSid"]} | each if self.start else each
                self.line.receive(json.dumps(event).encode(), True)

    def play(self, samples):
        self.tell(*self.dialect.plays(self.dialect.gives.encode(samples)))

    def clear(self):
        self.tell(*self.dialect.clears())

    def until(self, at_ms):
        while self._due_ms <= at_ms and not self.line.is_over:
            self.now_ms = max(self.now_ms, self._due_ms)
            if self._stall and self._stall[0] == self._due_ms:
                self.now_ms += self._stall[1]
            self.line.tick()
            self._due_ms += 20
        self.now_ms = max(self.now_ms, at_ms)

    def ended(self) -> Ended:
        self.line.end("caller")
        return self.reports[-1]

    def send(self, order):
        self.line.turns.orders.append(order)

    def next(self):
        while not self.reports:
            self.until(self._due_ms + AGENT_PHASE_MS)
            if not self.line.is_over:
                self.far_end.step()
        if isinstance(report := self.reports.popleft(), Asked):
            self.line.answer(self._answer(report))
            return self.next()
        return report


@dataclass(frozen=True)
class Agent:
    """It says its next reply once the caller has been silent for `delay_ms`."""

    replies: tuple[str, ...] = ("Of course", "And the name", "You're booked", "Goodbye")
    greeting: str | None = "Maple"
    delay_ms: int = 700
    sends: str = "burst"
    """Or `paced`; or paced with endless `silence` or faint `noise` between its replies."""
    lead_ms: int = 0
    """Of silence, at the start of each reply's audio."""
    yields_ms: int | None = None
    """It stops after so much of the caller's speech over its own."""
    hears: float = AUDIBLE
    events: Sequence[dict] = ()
    """Sent with its greeting."""
    ends: tuple[int, str] | None = None
    """When it ends the call, and how."""
    stall: tuple[int, int] | None = None
    """When our own process is held up, and for how long."""


class FarEnd:
    def __init__(self, agent, wire):
        self._agent, self._wire, self._per_ms = agent, wire, wire.dialect.gives.rate_hz // 1000
        self._replies, self._outbox = deque(agent.replies), np.zeros(0, np.float32)
        self._read = self._over_ms = self._speaks_until_ms = 0
        self._greeting, self._due_ms = agent.greeting, None
        self._chance = np.random.default_rng(0)

    def step(self):
        agent, wire = self._agent, self._wire
        if agent.ends and wire.now_ms >= agent.ends[0]:
            return wire.line.end(agent.ends[1])
        self._hear()
        is_rested = wire.now_ms >= self._speaks_until_ms + 500
        if self._greeting and wire.now_ms > 300:
            self._say(self._greeting, 0)
            self._greeting = None
            wire.tell(*agent.events)
        elif self._due_ms and self._due_ms < wire.now_ms + 20 and self._replies and is_rested:
            self._say(self._replies.popleft(), max(0, self._due_ms - wire.now_ms))
            self._due_ms = None
        return self._send()

    def _hear(self):
        agent, wire, takes = self._agent, self._wire, self._wire.dialect.takes
        for at_ms, audio in wire.frames(self._read):
            if len(loud := np.flatnonzero(np.abs(takes.decode(audio)) > agent.hears)):
                is_over_us = at_ms < self._speaks_until_ms
                self._over_ms += 20 * is_over_us
                if not is_over_us or self._over_ms > BACKCHANNEL_MS:
                    self._due_ms = at_ms + loud[-1] * 1000 // takes.rate_hz + agent.delay_ms
        self._read = len(wire.sent)
        if agent.yields_ms and self._over_ms >= agent.yields_ms:
            self._outbox, self._over_ms, self._speaks_until_ms = self._outbox[:0], 0, 0
            wire.clear()

    def _say(self, opening, after_ms):
        speech = clip(opening, self._per_ms * 1000)
        self._outbox = np.pad(speech, ((after_ms + self._agent.lead_ms) * self._per_ms, 0))
        self._speaks_until_ms = self._wire.now_ms + len(self._outbox) // self._per_ms
        self._over_ms = 0

    def _send(self):
        sends = self._agent.sends
        size = len(self._outbox) if sends == "burst" else 20 * self._per_ms
        chunk, self._outbox = self._outbox[:size], self._outbox[size:]
        if sends in {"silence", "noise"}:
            chunk = np.pad(chunk, (0, size - len(chunk)))
            chunk = chunk + self._chance.normal(0, 0.003 * (sends == "noise"), size)
        if len(chunk):
            self._wire.play(chunk)


class Exchange:
    """It stands in for the real one. An agent's address is `ws://127.0.0.1/` and its name.

    Any other address leads to the one that is named `agent`.
    """

    def __init__(self):
        self.agents, self.wires = {}, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def add(self, name, agent):
        self.agents[name] = agent
        return f"ws://127.0.0.1/{name}"

    def load(self, names):
        pass

    def dial(self, dial, answer):
        agent = self.agents.get(urlsplit(dial.url).path[1:]) or self.agents["agent"]
        wire = Wire(dial, agent, answer)
        self.wires.append(wire)
        return wire
