"""Who said what. A call may have several transcripts, each with its own turn numbers."""

from typing import Literal

from earwitness.core.frozen import Frozen
from earwitness.core.listening import Speaker
from earwitness.core.timeline import Span


class Word(Frozen):
    """One word, and when it was said."""

    text: str
    start_ms: int
    end_ms: int

    @property
    def span(self) -> Span:
        return Span(self.start_ms, self.end_ms)


class Utterance(Frozen):
    turn: int
    speaker: Speaker
    text: str
    start_ms: int | None = None
    end_ms: int | None = None
    words: tuple[Word, ...] = ()
    audible: bool | None = None
    """Whether it can be heard in the recording. `None` if that could not be checked."""
    node: str | None = None
    """Where the agent was in its flow."""
    interrupted: bool = False
    """As its platform says."""

    @property
    def span(self) -> Span | None:
        if self.start_ms is None or self.end_ms is None:
            return None
        return Span(self.start_ms, self.end_ms)

    @property
    def pieces(self) -> tuple[Word, ...]:
        """Its text in the finest pieces that have times: its words, or else the whole of it."""
        if self.words or self.start_ms is None or self.end_ms is None:
            return self.words
        return (Word(text=self.text, start_ms=self.start_ms, end_ms=self.end_ms),)


class Transcript(Frozen):
    kind: Literal["supplied", "aligned", "heard"]
    """As it came with the call; that one moved onto the audio's clock; or ours, of the audio."""
    source: str
    utterances: tuple[Utterance, ...]
    language: str | None = None
    coarse: bool = False
    """Whether its times are too rough to show how long a reply took."""
    agent_only: bool = False
    """Whether its source writes down nothing that the caller says."""
    offset_ms: int = 0
    """How far the supplied times were moved to fit the audio."""
    swapped: bool = False
    """Whether each party's turns fit the other's channel."""
    disputed: tuple[int, ...] = ()
    """The agent's turns in whose place we heard other words."""
    omitted: tuple[tuple[Speaker, Span], ...] = ()
    """Audible speech that it has no words for. It cannot show that something was not said."""

    @property
    def label(self) -> str:
        return f"{self.kind}: {self.source}"

    def by(self, speaker: Speaker) -> list[Utterance]:
        return [utterance for utterance in self.utterances if utterance.speaker == speaker]
