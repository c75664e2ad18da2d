"""A score: one answer about a call, with its evidence. Missing is never a number."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol, Self, cast

from pydantic import AwareDatetime, model_validator

from earwitness.core.frozen import Frozen
from earwitness.core.timeline import Span

Status = Literal["ok", "not_applicable", "pending", "error"]
Value = bool | int | float | str
UNMEASURED = "agreement not yet measured"


class Placed(Protocol):
    """An utterance, a tool call or anything else that has its place in a call."""

    @property
    def turn(self) -> int | None: ...

    @property
    def span(self) -> Span | None: ...


class Finding(Frozen):
    """A moment that a person should hear or read. It has a span, a turn, or both."""

    span: Span | None = None
    turn: int | None = None
    note: str
    severity: float = 1.0
    """Orders findings, worst first: 1 is just past the scorer's limit, and 2 is twice as far."""

    @classmethod
    def at(cls, place: Span | Placed, note: str, severity: float = 1.0) -> Self:
        if isinstance(place, Span):
            return cls(span=place, note=note, severity=severity)
        return cls(span=place.span, turn=place.turn, note=note, severity=severity)


class Observation(Frozen):
    """One of a call's many measurements, such as one reply gap."""

    value: float
    span: Span


class Score(Frozen):
    """One answer about a call: its status, value, reason and evidence."""

    status: Status
    value: Value | None = None
    reason: str
    spans: tuple[Span, ...] = ()
    turns: tuple[int, ...] = ()
    findings: tuple[Finding, ...] = ()
    parts: dict[str, Value] = {}
    """What the value is made of, such as a rubric's criteria."""
    judges: tuple[str, ...] = ()
    """The models whose opinion it rests on."""
    flags: tuple[str, ...] = ()
    """Reasons for a person to review it."""
    observations: tuple[Observation, ...] = ()
    transcript: str | None = None
    """The label of the transcript that the scorer read."""
    due: AwareDatetime | None = None
    passed_over: bool = False
    """Its call's place in the draw is why no judge has answered."""
    agreement: str | None = None
    """How its judges agree with people today. It is added when the score is read."""

    @property
    def has_failed(self) -> bool:
        return self.status == "ok" and (self.value is False or bool(self.findings))

    @property
    def is_split(self) -> bool:
        return any(each.startswith("the panel is split") for each in self.flags)

    @model_validator(mode="after")
    def _missing_is_never_a_number(self) -> Self:
        if (self.status == "ok") != (self.value is not None):
            raise ValueError("a score has a value if, and only if, its status is ok")
        if self.status != "ok" and self.observations:
            raise ValueError("only an ok score has observations")
        if (self.status == "pending") != (self.due is not None):
            raise ValueError("a score has a due time if, and only if, it is pending")
        return self

    @classmethod
    def of(
        cls,
        value: Value,
        reason: str,
        *,
        at: Span | Placed | Iterable[Span | Placed] | None = None,
        findings: Iterable[Finding] | None = None,
        parts: Mapping[str, Value] | None = None,
        observations: Iterable[Observation] = (),
    ) -> Self:
        """An answer. A false one `at` some moment is a finding there, unless it brings its own."""
        # A NumPy boolean would otherwise be stored as the number 1.
        value = value.item() if hasattr(value, "item") else value
        one = isinstance(at, Span) or hasattr(at, "turn")
        places = cast("list[Span | Placed]", [at] if one else list(cast("Iterable[Any]", at or ())))
        if findings is None:
            findings = [Finding.at(place, reason) for place in places] if value is False else []
        found = tuple(findings)
        places = places or list(found)
        spans = (place if isinstance(place, Span) else place.span for place in places)
        turns = (place.turn for place in places if not isinstance(place, Span))
        return cls(
            status="ok",
            value=value,
            reason=reason,
            spans=tuple(dict.fromkeys(span for span in spans if span is not None)),
            turns=tuple(dict.fromkeys(turn for turn in turns if turn is not None)),
            findings=found,
            parts=dict(parts or {}),
            observations=tuple(observations),
        )

    @classmethod
    @lru_cache(256)  # most scorers of most calls give one of a few such answers
    def not_applicable(cls, reason: str) -> Self:
        return cls(status="not_applicable", reason=reason)

    @classmethod
    def pending(cls, reason: str, *, due: datetime) -> Self:
        return cls(status="pending", reason=reason, due=due)

    @classmethod
    def error(cls, reason: str) -> Self:
        return cls(status="error", reason=reason)


class Subject(NamedTuple):
    """What a score is about: one call, an ordered pair, or a collection."""

    call_ids: tuple[str, ...]
    kind: Literal["call", "pair", "collection", "finding", "disagreement"] = "call"
    part: str = ""
    """Which finding of the call's, or which version of a judge was disagreed with."""


class ScoreKey(NamedTuple):
    """A score is computed once for each key."""

    subject: Subject
    scorer: str
    version: str
    evidence: str
    """A digest of all that the scorer read."""
    rater: str = ""
    """The person or panel member who answered. Empty for code."""
