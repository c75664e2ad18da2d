"""Users' keys come from the environment, and from nowhere else."""

import os

from earwitness.core.errors import InputError


def key_from(variable: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        raise InputError(f"set the environment variable {variable}")
    return key


def bearer(variable: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key_from(variable)}"} if variable else {}
