"""The base of the models that cross a boundary, and their errors in plain words."""

from datetime import UTC
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
InUtc = AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC))
"""For a time that may have no offset."""
Listed = BeforeValidator(lambda value: [value] * bool(value) if isinstance(value, str) else value)
Names = Annotated[tuple[str, ...], Listed]
"""One may be given bare."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Typed(Frozen):
    """For YAML, in which a caller who says `42` has said it as text."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


def explain(error: ValidationError) -> str:
    """The first problem and its place, such as `utterances[3].start_ms: ...`."""
    problem = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = "no such setting"
    elif problem["type"] not in {"value_error", "missing"}:
        message += f", and is {str(problem['input'])[:60]!r}"
    return f"{place.lstrip('.')}: {message}" if place else message
