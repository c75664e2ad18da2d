"""A score: one answer about a call, with its evidence. Missing is never a number."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, model_validator

from earwitness.core.frozen import Frozen
from earwitness.core.timeline import Span

Status = Literal["ok", "not_applicable", "pending", "error"]
Value = bool | int | float | str


class Finding(Frozen):
    """A moment that a person should hear."""

    span: Span
    note: str
    severity: float = 1.0
    """Orders findings, worst first: 1 is just past the scorer's limit, and 2 is twice as far."""


class Observation(Frozen):
    """One of a call's many measurements, such as one reply gap."""

    value: float
    span: Span


class Score(Frozen):
    status: Status
    value: Value | None = None
    reason: str
    spans: tuple[Span, ...] = ()
    findings: tuple[Finding, ...] = ()
    observations: tuple[Observation, ...] = ()
    transcript: str | None = None
    """The label of the transcript that the scorer read."""
    due: AwareDatetime | None = None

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
        at: Span | Iterable[Span] | None = None,
        findings: Iterable[Finding] = (),
        observations: Iterable[Observation] = (),
    ) -> Self:
        """An answer. A false one `at` some moment is a finding there, unless it brings its own."""
        # A NumPy boolean would otherwise be stored as the number 1.
        value = value.item() if hasattr(value, "item") else value
        spans, found = (at,) if isinstance(at, Span) else tuple(at or ()), tuple(findings)
        if value is False and not found:
            found = tuple(Finding(span=span, note=reason) for span in spans)
        return cls(
            status="ok",
            value=value,
            reason=reason,
            spans=spans or tuple(finding.span for finding in found),
            findings=found,
            observations=tuple(observations),
        )

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(status="not_applicable", reason=reason)

    @classmethod
    def pending(cls, reason: str, *, due: datetime) -> Self:
        return cls(status="pending", reason=reason, due=due)

    @classmethod
    def error(cls, reason: str) -> Self:
        return cls(status="error", reason=reason)


class Subject(Frozen):
    """What a score is about: one call, an ordered pair, or a collection."""

    kind: Literal["call", "pair", "collection"] = "call"
    call_ids: tuple[str, ...]


class ScoreKey(Frozen):
    """A score is computed once for each key."""

    subject: Subject
    scorer: str
    version: str
    evidence: str
    """A digest of all that the scorer read."""
    rater: str = ""
    """The person or panel member who answered. Empty for code."""
