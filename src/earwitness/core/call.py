"""A call: immutable evidence on one clock, whether it was real, replayed or simulated."""

import math
from typing import Any, Literal

from pydantic import AwareDatetime, Field

from earwitness.core.caller import Act, Mood
from earwitness.core.frozen import Frozen
from earwitness.core.listening import Layout, Listening
from earwitness.core.score import Score
from earwitness.core.timeline import Span
from earwitness.core.transcript import Transcript, Utterance

Origin = Literal["production", "replay", "simulation"]
NOTHING_RECORDED = "nothing recorded"
"""The one fact of a call after which the system of record was empty."""
TRANSPORT = "transport"
"""The field that has a simulated call's protocol."""
EndedBy = Literal["caller", "agent", "timeout", "connection_lost"]


class AudioFile(Frozen):
    sha256: str
    suffix: str
    codec: str
    rate_hz: int
    channels: int


class Recording(Frozen):
    files: tuple[AudioFile, ...]
    layout: Layout
    sent: AudioFile | None = None
    """A simulated caller as the agent got them, if the line was made bad."""


class ToolCall(Frozen):
    turn: int
    """The agent's turn in the supplied transcript."""
    position: int
    """How many utterances of the supplied transcript come before it."""
    name: str
    arguments: Any = None
    result: Any = None
    start_ms: int | None = None
    end_ms: int | None = None
    failed: bool | None = None
    """As its platform says. None if that says nothing."""
    node: str | None = None

    @property
    def span(self) -> Span | None:
        if self.start_ms is None:
            return None
        return Span(self.start_ms, self.start_ms if self.end_ms is None else self.end_ms)


class ReportedLatency(Frozen):
    """A platform's own figures for one reply. They are never pooled with what we measure."""

    turn: int | None = None
    """The reply's, in the supplied transcript, if the platform shows which it was."""
    total_ms: int | None = None
    stages_ms: dict[str, int] = Field(default_factory=dict)

    @property
    def accounted_ms(self) -> int:
        return sum(self.stages_ms.values()) if self.total_ms is None else self.total_ms


class Instruction(Frozen):
    position: int
    """How many utterances of the supplied transcript come before it."""
    tools: int = 0
    """And how many tool calls."""
    text: str


class SimulatedCaller(Frozen):
    mood: Mood
    digest: str
    """Of the caller's driver, model and voice."""


class Record(Frozen):
    """What a source tells of a call. A later, fuller record adds to an earlier one."""

    origin: Origin = "production"
    agent: str | None = None
    agent_version: str | None = None
    caller_key: str | None = None
    """A keyed hash of the caller's number or id, by which their calls are found."""
    simulated_caller: SimulatedCaller | None = None
    caller_acts: tuple[Act, ...] = ()
    """What a simulated caller did, by its own log."""
    excluded: str | None = None
    """A fault of ours in placing it, for which no scorer applies."""
    direction: Literal["inbound", "outbound"] | None = None
    stated_language: str | None = None
    started_at: AwareDatetime | None = None
    reported_duration_ms: int | None = None
    reported_latencies: tuple[ReportedLatency, ...] = ()
    cost_usd: float | None = None
    recording: Recording | None = None
    redacted: bool = False
    """Whether personal details have stand-ins, and are muted in the recording."""
    supplied: Transcript | None = None
    """The agent's own transcript, and so what it understood."""
    tool_calls: tuple[ToolCall, ...] = ()
    tools_logged: bool = False
    """Whether the source lists tool calls, so that having none means that none was made."""
    prompt: str | None = None
    later_instructions: tuple[Instruction, ...] = ()
    """The last parts of `prompt`, if it got them in the course of the call."""
    tools: tuple[Any, ...] = ()
    collected: tuple[str, ...] = ()
    """The variables that were, or may have been, set in the course of the call."""
    variables: dict[str, Any] = Field(default_factory=dict)
    expected: dict[str, Any] = Field(default_factory=dict)
    facts: dict[str, Any] = Field(default_factory=dict)
    """What the system of record holds after the call."""
    ended_by: EndedBy | None = None
    ended_reason: str | None = None
    tags: tuple[str, ...] = ()
    fields: dict[str, Any] = Field(default_factory=dict)

    def added_to(self, earlier: Record) -> Record:
        """All that either record says. Where both speak, this one is right."""
        stated = {name: getattr(self, name) for name in self.model_fields_set}
        for name in ("variables", "expected", "facts", "fields"):
            stated[name] = getattr(earlier, name) | getattr(self, name)
        stated["tags"] = tuple(dict.fromkeys(earlier.tags + self.tags))
        return earlier.model_copy(update=stated)

    def lines(self, transcript: Transcript | None) -> list[Utterance | ToolCall]:
        """A transcript's utterances in order, with the tool calls where they were made."""
        placed: list[tuple[float, Utterance | ToolCall]] = list(
            enumerate(transcript.utterances if transcript else ())
        )
        if transcript is None or transcript.kind != "heard" or self.supplied is None:
            ours = transcript is not None and transcript.kind == "heard"
            placed += [
                (math.inf if ours else tool.position - 0.5, tool) for tool in self.tool_calls
            ]
        return [line for _, line in sorted(placed, key=lambda pair: pair[0])]


class LaterCall(Frozen):
    """Another call with the same caller."""

    source_id: str
    started_at: AwareDatetime
    direction: str | None = None
    matter: str | None = None


class Call(Record):
    """A stored call: its records, and the evidence that we drew from its recording."""

    id: str
    source: str
    source_id: str
    listening: Listening | None = None
    heard: Transcript | None = None
    """Our transcript of the audio."""
    aligned: Transcript | None = None
    """The supplied transcript on the audio's clock."""
    later_calls: tuple[LaterCall, ...] = ()
    scores: dict[str, Score] = Field(default_factory=dict)
    """These two are filled in only for a scorer that needs them."""

    @property
    def language(self) -> str:
        return self.stated_language or "en"

    @property
    def language_assumed(self) -> bool:
        return self.stated_language is None

    @property
    def said(self) -> Transcript | None:
        """What was said aloud: our transcript, or else the supplied one less what never played."""
        return self.heard or (None if self.supplied and self.supplied.agent_only else self.audible)

    @property
    def audible(self) -> Transcript | None:
        """The supplied transcript, less what is known never to have played."""
        if self.aligned is None:
            return self.supplied
        audible = tuple(u for u in self.aligned.utterances if u.audible is not False)
        return self.aligned.model_copy(update={"utterances": audible})

    @property
    def caller_kind(self) -> str:
        """Calls of different kinds are never pooled."""
        caller = self.simulated_caller
        return caller_kind(self.origin, caller.mood, caller.digest) if caller else self.origin

    @property
    def duration_ms(self) -> int | None:
        return self.listening.duration_ms if self.listening else self.reported_duration_ms

    def last_tool_call(self, name: str) -> ToolCall | None:
        return next((call for call in reversed(self.tool_calls) if call.name == name), None)


def caller_kind(origin: str, mood: str | None, digest: str | None) -> str:
    return f"{origin}, {mood} caller {digest}" if mood else origin
