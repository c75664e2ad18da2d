"""What a tool call was for, and whether it worked, from its name and its result."""

import json
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from earwitness.core.call import ToolCall
from earwitness.text.entities import key_words

_LOOKUPS = frozenset(
    "get search find list check lookup look fetch query read retrieve calculate think verify "
    "validate availability status buscar consultar obtener".split()
)
_DOES = frozenset({"in", "and", "update", "set", "change", "add", "create", "send", "remove"})
_HANDOVER = re.compile(r"\b(transfer\w*|hand ?(off|over)|escalate|forward call|dial|connect to)\b")
_NOT_TO_A_PERSON = re.compile(
    r"\b(money|funds?|balance|payments?|amount|(from|to|source|between) accounts?|points|bot|"
    r"assistant|squad|prescription)\b"
)
_ASIDE = re.compile(r"^(log|note|track|tag|think)\b|\b(log|note|notes|summary|disposition)$")
_SEARCH = re.compile(r"availab|search|slots?\b|tables\b|openings|disponib")
_HANG_UP = re.compile(r"\b(end (call|conversation|session)|hang ?up)\b")
_FAILED = re.compile(
    r"(?<!no )(?<!0 )(?<!without )\b(errors?|exception|traceback|fail(ed|ure)?|unable to|cannot|"
    r"could ?n[o']t|invalid|denied|rejected|declined|time(d )?out|unavailable|unsuccessful|"
    r"(not|no longer) (found|available|possible|allowed)|fully booked)\b",
    re.IGNORECASE,
)
_OPENING = 120
_OUTCOMES = {"success", "successful", "ok", "booked", "confirmed", "created", "updated", "sent"}


@lru_cache(1024)
def spaced(name: str) -> str:
    return " ".join(key_words(name))


def is_named(tool: ToolCall, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(tool.name.casefold(), each.casefold()) for each in patterns)


def looks_up(name: str) -> bool:
    parts = spaced(name).split()
    return bool(_LOOKUPS.intersection(parts[:1] + parts[-1:])) and _DOES.isdisjoint(parts)


def is_lookup(tool: ToolCall) -> bool:
    return looks_up(tool.name)


def is_transfer(tool: ToolCall) -> bool:
    """Of the call to a person, and not of money or to another assistant."""
    if not _HANDOVER.search(name := spaced(tool.name)) or is_lookup(tool):
        return False
    keys = list(tool.arguments) if isinstance(tool.arguments, dict) else []
    return not _NOT_TO_A_PERSON.search(" ".join([name, *map(spaced, keys)]))


def is_search(tool: ToolCall) -> bool:
    """For what might be had. Its arguments are not what the caller ended up with."""
    return is_lookup(tool) and bool(_SEARCH.search(spaced(tool.name)))


def is_aside(tool: ToolCall) -> bool:
    """Book-keeping, which does nothing for the caller."""
    return bool(_ASIDE.search(spaced(tool.name))) or is_hang_up(tool)


def is_act(tool: ToolCall) -> bool:
    return not (is_lookup(tool) or is_aside(tool) or is_transfer(tool))


def left_failed(tools: Iterable[ToolCall]) -> list[ToolCall]:
    """The acts whose last try failed."""
    latest = {tool.name: tool for tool in tools if is_act(tool)}
    return [tool for tool in latest.values() if failed(tool)]


def is_hang_up(tool: ToolCall) -> bool:
    return bool(_HANG_UP.search(spaced(tool.name)))


def parsed(result: Any) -> Any:
    if isinstance(result, str) and result.lstrip().startswith("{"):
        try:
            return json.loads(result)
        except ValueError, RecursionError:
            pass
    return result


def failed(tool: ToolCall) -> bool:
    """A call with no recorded result has not been shown to fail."""
    if tool.failed:
        return True
    result = parsed(tool.result)
    if not isinstance(result, dict):
        is_prose = isinstance(result, str) and not result.lstrip().startswith("[")
        return result is False or (is_prose and bool(_FAILED.search(result[:_OPENING])))
    fields = {spaced(key): value for key, value in result.items()}
    status = fields.get("status code", fields.get("status", fields.get("result")))
    return bool(
        any(fields.get(key) for key in ("error", "errors", "is error", "exception"))
        or any(fields.get(key) in (False, "false") for key in _OUTCOMES)
        or (isinstance(status, str) and _FAILED.search(status))
        or (isinstance(status, int) and 400 <= status < 600)
    )


def fields_in(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every named value at any depth, outer ones first."""
    if name:
        yield name, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields_in(item, str(key))
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list):
                yield from fields_in(item)


def scalars_in(value: Any) -> Iterator[tuple[str, str]]:
    for name, item in fields_in(value):
        if isinstance(item, str | int | float) and not isinstance(item, bool) and item != "":
            yield name, str(item)
