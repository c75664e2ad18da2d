"""Users' keys come from the environment, and from nowhere else."""

import os
import re

from earwitness.core.errors import InputError


def key_from(variable: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        if not re.fullmatch(r"[A-Z][A-Z\d]*(_[A-Z\d]+)+", variable):  # it may be the key itself
            raise InputError("the key's setting must name an environment variable that is set")
        raise InputError(f"set the environment variable {variable}")
    return key


def bearer(variable: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key_from(variable)}"} if variable else {}
