"""A piece of work that the service owes."""

from typing import Literal, NamedTuple

Kind = Literal[
    "delivery",
    "recording",
    "score",
    "listen",
    "judge",
    "alert",
    "watch",
    "pull",
    "chore",
    "run",
    "trials",
]
SCORING: tuple[Kind, ...] = ("score", "listen", "judge")
RUNNING: tuple[Kind, ...] = ("run", "trials")
TRIES = 5
OUTAGE_TRIES = 150
"""For what another service must mend. They take about a day."""


class New(NamedTuple):
    kind: Kind
    key: str
    """Tasks about one call share it."""
    subject: str
    """A delivery's sender, a call's id, or the name of what is scheduled."""
    body: bytes | None = None
    due_ms: int | None = None
    """None is now."""


class Task(NamedTuple):
    id: int
    kind: Kind
    key: str
    subject: str
    added_ms: int
    due_ms: int | None
    """None once it is given up."""
    failures: int
    problem: str | None
    alone: bool
    job: str | None


class Failed(NamedTuple):
    problem: str
    tries: int = TRIES
    """After so many failures it is given up."""
    alone: bool = False


class Later(NamedTuple):
    """It has not failed, and is to be taken up again, perhaps as another kind."""

    due_ms: int
    kind: Kind | None = None


class Done(NamedTuple):
    """What a job made of its tasks. Those that are not `left` are finished."""

    left: dict[int, Failed | Later]
    new: list[New]
