"""What a user's function takes, though it be annotated with names that only a type checker has."""

import inspect
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from typing import Any, get_type_hints


def signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def known_types(function: Callable[..., Any]) -> dict[str, Any]:
    hints = get_type_hints(function, include_extras=True, format=Format.FORWARDREF)
    return {name: hint for name, hint in hints.items() if not isinstance(hint, ForwardRef)}
