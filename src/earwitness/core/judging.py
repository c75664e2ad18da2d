"""The models that judge, as scorers see them. `workflows` supplies the real thing."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from earwitness.core.call import Call


@dataclass(frozen=True)
class Prompt:
    instructions: str
    """Ours and the user's. No word of the call goes in here."""
    evidence: dict[str, Any]
    schema: dict[str, Any]
    check: Callable[[Any], None]
    """Raises `ValueError`, saying what is wrong, for a reply that cannot be used."""
    hears: bool = False
    """Whether the agent's track goes with it."""


class Panel(ABC):
    """Its `repr` is part of a scorer's version, and so names its models and their settings."""

    names: tuple[str, ...]

    @abstractmethod
    def ask(self, calls: list[Call], prompt: Prompt, *, first_only: bool = False) -> list[Any]:
        """Each model's checked reply. Raises `ProviderError` if any of them has none."""

    @abstractmethod
    def kin_of(self, call: Call) -> list[str]:
        """The models that are of the same family as the call's agent."""
