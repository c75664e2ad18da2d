"""What a user's function takes, though it be annotated with names that only a type checker has."""

import inspect
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

from pydantic import ConfigDict, create_model


def signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


@cache
def keyword_types(function: Callable[..., Any]) -> dict[str, Any]:
    """Of each parameter after the first. One is left out if any part of its type is undefined."""
    hints = get_type_hints(function, include_extras=True, format=Format.FORWARDREF)
    types = {name: hints.get(name, Any) for name in list(signature(function).parameters)[1:]}
    return {name: each for name, each in types.items() if _is_defined(each)}


def _is_defined(hint: Any) -> bool:
    if hint in (Any, bool, int, float, str):  # building a model for these would slow every start
        return True
    config = ConfigDict(arbitrary_types_allowed=True)
    return not isinstance(hint, ForwardRef) and bool(
        create_model("Probe", __config__=config, value=(hint, ...)).__pydantic_complete__
    )
