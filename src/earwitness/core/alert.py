"""Something that the service has noticed, and that a person should know."""

from typing import Literal

from earwitness.core.frozen import Frozen


class Alert(Frozen):
    id: str
    kind: Literal["regression", "silence", "scorer", "drift", "tasks", "run"]
    raised_ms: int
    text: str
    """It quotes no call, since it leaves the machine."""
    agent: str | None = None
    scorer: str | None = None
    examples: tuple[str, ...] = ()
    """Our ids of calls."""
    page: str = "/service"
