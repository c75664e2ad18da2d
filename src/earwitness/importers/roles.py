"""Who a speaker's label stands for."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from earwitness.core.errors import InputError
from earwitness.core.listening import Speaker
from earwitness.tables import cells

Role = Speaker | Literal["ignore"]

_PLAIN: dict[str, Role] = {
    **dict.fromkeys(
        "caller user customer client patient guest member passenger prospect tenant "
        "cliente usuario paciente".split(),
        "caller",
    ),
    **dict.fromkeys(
        ["agent", "assistant", "ai agent", "ai assistant", "receptionist", "agente", "asistente"],
        "agent",
    ),
    **dict.fromkeys(["system", "event"], "ignore"),
    "unknown": "unknown",
}
# A team's test bot plays the caller, and a human may be either party.
_UNCLEAR = re.compile(
    r"(\w+ )?(bot|ai|human|person|operator|rep|representative|supervisor|manager|staff|tester|"
    r"callee|lead|me|them)|(speaker|spk|channel|ch|party|participant) ?\w{1,2}"
)


@lru_cache(1024)
def _folded(label: str) -> str:
    return cells.name(label.replace("_", " ")).strip("*:. ")


class Roles:
    """Plain labels, and the user's mapping of others."""

    def __init__(self, mapping: Mapping[str, str] | None = None) -> None:
        self._known = dict(_PLAIN)
        for label, meaning in (mapping or {}).items():
            role = "ignore" if _folded(meaning) == "ignore" else _PLAIN.get(_folded(meaning))
            if role is None:
                raise InputError(f"role {label}={meaning}: say caller, agent, unknown or ignore")
            self._known[_folded(label)] = role

    def get(self, label: object) -> Role | None:
        """A name may stand beside the role, as in `Agent (Jenny)`."""
        name = _folded(str(label))
        if (role := self._known.get(name)) or "(" not in name:
            return role
        found = {self._known.get(part.strip()) for part in re.split(r"[()]", name)} - {None}
        return found.pop() if len(found) == 1 else None

    def of(self, label: object) -> Role:
        if (role := self.get(label)) is None:
            shown = str(label).strip()[:40]
            raise ValueError(
                f"cannot tell who {shown!r} is; add --role '{shown}=agent', or =caller, or =ignore"
            )
        return role

    def could_be(self, label: str) -> bool:
        return self.get(label) is not None or bool(_UNCLEAR.fullmatch(_folded(label)))
