"""What a recording holds, in spans and with no words: the listener's result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from earwitness.core.timeline import Span, Timeline

Party = Literal["caller", "agent"]
Speaker = Literal["caller", "agent", "unknown"]
Side = Literal["left", "right"]
Layout = Literal["caller_left", "caller_right", "per_speaker", "mixed"]
"""`per_speaker` is two files, the caller's first. `mixed` has both parties on every channel."""

PARTIES: tuple[Party, Party] = ("caller", "agent")

HOLD_MS = 500
"""A speaker who pauses for no longer than this still holds the floor."""


@dataclass(frozen=True)
class Lane:
    """One speaker's channel."""

    speech: Timeline
    doubtful: Timeline = ()
    """Sounds that may be very soft speech."""
    tones: Timeline = ()
    """Ringing, key tones and music."""
    last_sound_ms: int = 0
    """After this the channel carries nothing but faint hiss."""
    loudness: str = ""
    """The waveform to draw: one digit of base 36 for each equal slice of the call."""


@dataclass(frozen=True)
class Reply:
    caller_end_ms: int
    agent_start_ms: int

    @property
    def gap(self) -> Span:
        return Span(self.caller_end_ms, self.agent_start_ms)


@dataclass(frozen=True)
class Overlap:
    by: Party
    """Whoever started second."""
    entering: Span
    """The whole stretch of speech of whoever started second."""
    holding: Span
    """The whole stretch of speech of whoever had the floor."""

    @property
    def span(self) -> Span:
        return Span(self.entering.start_ms, min(self.entering.end_ms, self.holding.end_ms))


@dataclass(frozen=True)
class Fault:
    """Something wrong with the recording, and not with the agent."""

    kind: str
    reason: str
    excludes: bool
    """Whether the recording's timing cannot be trusted."""
    span: Span | None = None


def exclusion(faults: Iterable[Fault]) -> str | None:
    """Why a recording with these faults cannot be timed, if it cannot."""
    return next((f"recording fault: {each.reason}" for each in faults if each.excludes), None)


@dataclass(frozen=True)
class Listening:
    duration_ms: int
    lanes: dict[Speaker, Lane]
    """`caller` and `agent`, or `unknown` alone if they share a channel."""
    replies: tuple[Reply, ...] = ()
    unmeasured: tuple[Reply, ...] = ()
    """Replies before which the caller may have spoken again, too softly to be sure."""
    overlaps: tuple[Overlap, ...] = ()
    faults: tuple[Fault, ...] = ()

    def until(self, end_ms: int) -> Listening:
        """With just the speech that began by then."""
        lanes = {
            speaker: replace(lane, speech=tuple(s for s in lane.speech if s.start_ms <= end_ms))
            for speaker, lane in self.lanes.items()
        }
        ends = [span.end_ms for lane in lanes.values() for span in lane.speech]
        if not ends:
            return self
        return Listening(
            max(ends),
            lanes,
            tuple(each for each in self.replies if each.agent_start_ms <= end_ms),
            tuple(each for each in self.unmeasured if each.agent_start_ms <= end_ms),
            tuple(each for each in self.overlaps if each.entering.start_ms <= end_ms),
            self.faults,
        )

    @property
    def untimeable(self) -> str | None:
        """Why this recording has no timing to give, if it has none."""
        if "unknown" in self.lanes:
            return "both speakers share one channel, and timing needs a channel for each"
        if not any(lane.speech for lane in self.lanes.values()):
            return "no speech was heard on either channel"
        return None
