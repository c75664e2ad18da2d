"""How long work tells whoever is waiting how far it has got."""

from collections.abc import Callable

type Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many are done, and of how many if that is known."""


def silently(stage: str, done: int, total: int | None) -> None:
    """The default: nobody is watching."""
