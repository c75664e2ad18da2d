"""A call as the scorers of words see it: alternating turns, up to any hand-off to a person."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Concatenate

from earwitness.core.call import Call, ToolCall
from earwitness.core.listening import Speaker
from earwitness.core.score import Score
from earwitness.core.timeline import Span
from earwitness.core.transcript import Transcript, Utterance
from earwitness.scorers import actions
from earwitness.text import phrases
from earwitness.text.entities import Reader
from earwitness.text.language import is_as_assumed
from earwitness.text.vocabularies import Vocabulary, vocabulary

SPOKEN = {"said", "tool_calls", "ended_by", "ended_reason", "started_at"}
"""What a conversation is made from."""

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b\w\.)(?<!\b[MDS][rs]\.)\s+|\n+")
_TRANSFERRED = re.compile(r"transfer|forward|hand.?off|take.?over|escalat", re.IGNORECASE)


@dataclass(eq=False)
class Sentence:
    text: str
    plain: str
    utterance: Utterance
    words: Vocabulary | None

    @property
    def turn(self) -> int:
        return self.utterance.turn

    @property
    def span(self) -> Span | None:
        return self.utterance.span

    def has(self, *patterns: str) -> bool:
        return phrases.compiled(patterns, self.words).search(self.plain) is not None

    @cached_property
    def asks(self) -> bool:
        """Not every recogniser writes question marks."""
        return "?" in self.text[-3:] or (self.words is not None and self.has("@question"))

    @property
    def quoted(self) -> str:
        return f"\u201c{self.text if len(self.text) <= 140 else self.text[:137] + '...'}\u201d"


@dataclass(eq=False)
class Turn:
    """All that one party says and does before the other speaks."""

    speaker: Speaker
    sentences: list[Sentence] = field(default_factory=list)
    tools: list[ToolCall] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return " ".join(each.text for each in self.sentences)

    def find(self, *patterns: str, unless: Sequence[str] = ()) -> Sentence | None:
        if not self.sentences:
            return None
        search = phrases.compiled(patterns, self.sentences[0].words).search
        for each in self.sentences:
            if search(each.plain) and not (unless and each.has(*unless)):
                return each
        return None

    @property
    def place(self) -> Sentence | ToolCall:
        return self.sentences[-1] if self.sentences else self.tools[-1]


@dataclass(eq=False)
class Conversation:
    call: Call
    transcript: Transcript | None
    words: Vocabulary | None
    """None in a language that we have no words for."""
    turns: list[Turn]
    handed_over: Sentence | ToolCall | None = None
    afterwards: list[Turn] = field(default_factory=list)
    """What followed the hand-off. None of it is the agent's."""

    def by(self, speaker: Speaker) -> list[Turn]:
        return [turn for turn in self.turns if turn.speaker == speaker]

    def sentences(self, speaker: Speaker) -> Iterator[Sentence]:
        return (each for turn in self.by(speaker) for each in turn.sentences)

    @cached_property
    def reader(self) -> Reader:
        assert self.words is not None
        return Reader(self.words, self.call.started_at.date() if self.call.started_at else None)

    @cached_property
    def transfers(self) -> list[tuple[int, Sentence | ToolCall]]:
        """Each attempt, with the place of its turn. Speech counts only if no tool shows one."""
        turns = list(enumerate(self.turns))
        found: list[tuple[int, Sentence | ToolCall]] = [
            (at, tool) for at, turn in turns for tool in turn.tools if actions.is_transfer(tool)
        ]
        if found or self.words is None:
            return found
        for at, turn in turns:
            said = turn.speaker == "agent" and turn.find("@hands_over", unless=["@conditional"])
            if said and not any(each.asks for each in turn.sentences[turn.sentences.index(said) :]):
                found.append((at, said))
        return found

    @property
    def transferred(self) -> bool:
        return bool(self.handed_over or _TRANSFERRED.search(self.call.ended_reason or ""))

    @property
    def handover_ms(self) -> int | None:
        """When the agent's part ended, on the audio's clock."""
        if not self.handed_over or not self.transcript or self.transcript.kind == "supplied":
            return None
        spans = [each.span for turn in self.turns for each in turn.sentences if each.span]
        return max((span.end_ms for span in spans), default=None)


_KEPT = 128  # more than a batch
_recent: dict[tuple[object, ...], Conversation] = {}


def conversation(call: Call) -> Conversation:
    """Every scorer of a call shares one. It keeps its call alive, so the ids cannot be reused."""
    parts = call.heard, call.aligned, call.supplied, call.tool_calls
    key = (*map(id, parts), call.stated_language, call.ended_by, call.ended_reason, call.started_at)
    if (found := _recent.get(key)) is None:
        for oldest in list(_recent)[:-_KEPT] if len(_recent) > 2 * _KEPT else ():
            _recent.pop(oldest, None)
        found = _recent[key] = _cut_at_handover(_whole(call))
    return found


def _with_speakers(call: Call) -> Transcript | None:
    """Our transcript of a mono mix has no speakers, and the supplied one may."""
    said = call.said
    if said and call.supplied and said.by("unknown") and said.kind == "heard":
        return call.audible
    return said


def sentences_of(utterance: Utterance, words: Vocabulary | None) -> list[Sentence]:
    found = (
        Sentence(text, phrases.plain(text, words), utterance, words)
        for text in _SENTENCE_END.split(utterance.text.strip())
    )
    return [each for each in found if each.plain not in {" ", " huh "}]


def _whole(call: Call) -> Conversation:
    transcript = _with_speakers(call)
    words = vocabulary(call.language) if is_as_assumed(call) else None
    turns: list[Turn] = []
    for line in _lines(call, transcript):
        sentences = [] if isinstance(line, ToolCall) else sentences_of(line, words)
        speaker = "agent" if isinstance(line, ToolCall) else line.speaker
        if sentences or isinstance(line, ToolCall):
            if not turns or turns[-1].speaker != speaker:
                turns.append(Turn(speaker))
            turns[-1].sentences += sentences
            turns[-1].tools += [line] if isinstance(line, ToolCall) else []
    return Conversation(call, transcript, words, turns)


def _lines(call: Call, transcript: Transcript | None) -> list[Utterance | ToolCall]:
    """Tool calls have their places in the supplied transcript, and are carried over from there."""
    utterances = transcript.utterances if transcript else ()
    source = (call.aligned or call.supplied or transcript) if call.tool_calls else None
    placed: list[tuple[float, Utterance | ToolCall]] = list(enumerate(utterances))
    heard = transcript is not None and transcript.kind == "heard"
    order = [(u.start_ms or 0) if heard else u.turn for u in utterances]
    for tool in call.tool_calls:
        before = source.utterances[: tool.position] if source and source.kind != "heard" else ()
        if not heard:
            mark: float = before[-1].turn if before else 0
        elif timed := [u.span for u in before[-1:] if u.span and source is call.aligned]:
            mark = timed[0].end_ms - 1
        else:
            mark = float("inf") if tool.start_ms is None else tool.start_ms
        placed.append((bisect_right(order, mark) - 0.5, tool))
    return [line for _, line in sorted(placed, key=lambda pair: pair[0])]


def _cut_at_handover(talk: Conversation) -> Conversation:
    for at, attempt in talk.transfers:
        if isinstance(attempt, ToolCall) and actions.failed(attempt):
            continue
        turns = _split_at_greeting(talk, at, attempt)
        later = [
            each for turn in turns[at + 1 :] if turn.speaker == "agent" for each in turn.sentences
        ]
        worked_on = any(
            not (actions.is_hang_up(tool)) for turn in turns[at + 1 :] for tool in turn.tools
        )
        if talk.words is not None and later:
            came_back = any(each.has("@nobody_answered") for each in later[:3])
            carried_on = isinstance(attempt, Sentence) and not later[0].has("@greets")
            worked_on |= came_back or carried_on
        if not worked_on:
            kept, rest = turns[: at + 1], turns[at + 1 :]
            return Conversation(talk.call, talk.transcript, talk.words, kept, attempt, rest)
    return talk


def _split_at_greeting(talk: Conversation, at: int, attempt: Sentence | ToolCall) -> list[Turn]:
    """Whoever picks up speaks on the agent's side, with no word from the caller between."""
    turn = talk.turns[at]
    if talk.words is None:
        return talk.turns
    announced = turn.find("@hands_over") or attempt
    for index, each in enumerate(turn.sentences):
        if each.turn > announced.turn and each.has("@greets", "@nobody_answered"):
            halves = (
                Turn("agent", turn.sentences[:index], turn.tools),
                Turn("agent", turn.sentences[index:]),
            )
            return [*talk.turns[:at], *halves, *talk.turns[at + 1 :]]
    return talk.turns


def unreadable(talk: Conversation, *, needs_words: bool = True) -> str | None:
    if talk.transcript is None or not talk.transcript.utterances:
        return "the call has no transcript"
    if all(turn.speaker == "unknown" or not turn.sentences for turn in talk.turns):
        return "its transcript does not say who spoke"
    if needs_words and talk.words is None:
        return "it takes phrases, and we have them only in English and Spanish"
    return None


def with_transcript(talk: Conversation, score: Score) -> Score:
    if talk.transcript is None or score.status != "ok":
        return score
    return score.model_copy(update={"transcript": talk.transcript.label})


def on_words[**Settings](
    function: Callable[Concatenate[Conversation, Settings], Score],
) -> Callable[Concatenate[Call, Settings], Score]:
    """Run a scorer on the conversation, if it has speakers and is in a language that we know."""

    @wraps(function)
    def guarded(call: Call, /, *args: Settings.args, **settings: Settings.kwargs) -> Score:
        talk = conversation(call)
        if reason := unreadable(talk):
            return Score.not_applicable(reason)
        return with_transcript(talk, function(talk, *args, **settings))

    return guarded
