"""What the platforms' parsers share: lenient reading, and keeping a record without its secrets."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

from earwitness.core.arrival import Arrival
from earwitness.core.call import EndedBy, Record
from earwitness.importers.dialogue import Dialogue
from earwitness.tables import cells
from earwitness.text.language import language_tag

_DAY_MS = 86_400_000
_SECRET_KEY = re.compile(
    r"secret|(api_?key|token|authorization|password|credentials|headers)$"
    r"|^(control|listen|websocketcall|webcall|presigned\w+)url$",
    re.IGNORECASE,
)
_SIGNED = re.compile(r"(https?://[^\s?]*)\?\S*(sig|token|key)\S*", re.IGNORECASE)
_MAY_HOLD_ONE = (
    "secret",
    'key"',
    'token"',
    "authorization",
    "password",
    "credentials",
    "headers",
    'url"',
    "http",
)


def dig[T](value: object, path: str, kind: type[T]) -> T | None:
    """What lies at a dotted path, if it is of this kind. Platforms leave out much."""
    for key in path.split(".") if "." in path else (path,):
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value if isinstance(value, kind) else None


def text(value: object, *paths: str) -> str | None:
    """The first that is there."""
    for path in paths:
        if (found := dig(value, path, object)) != "" and type(found) in (str, int):
            return str(found)
    return None


def role_of(entry: object) -> str:
    role = text(entry, "role") or ""
    return (
        role
        if role.replace("_", "").isalpha() and role.isascii() and role.islower()
        else cells.name(role)
    )


def number(value: object, path: str) -> float | None:
    found = dig(value, path, object)
    if found is None or (isinstance(found, int | float) and abs(found) < 1e20):
        return found
    raise ValueError(f"{path} must be a number, and is {str(found)[:40]!r}")


def entries(value: object, path: str) -> list[dict[str, Any]]:
    found = dig(value, path, object) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ValueError(f"{path} must be a list of objects")
    return found


def words_in(entry: dict[str, Any], key: str) -> str:
    if not isinstance(found := entry.get(key) or "", str):
        raise ValueError(f"{key} must be text, and is {str(found)[:40]!r}")
    return found.strip()


def ms(amount: float | None, scale: float = 1000, zero: float = 0) -> int | None:
    """A length, or a time since `zero`, given in seconds unless `scale` says otherwise."""
    if amount is None:
        return None
    if abs(found := round((amount - zero) * scale)) > _DAY_MS:
        raise ValueError(
            f"a time of {amount} is over a day from the call's start, or in another unit"
        )
    return max(0, found)


def span(start_ms: int | None, end_ms: int | None) -> dict[str, int]:
    if start_ms is None:
        return {}
    return {"start_ms": start_ms} | ({} if end_ms is None else {"end_ms": max(start_ms, end_ms)})


def moment(epoch_s: float | None) -> datetime | None:
    if epoch_s and not 0 < epoch_s < 2**33:
        raise ValueError(f"{epoch_s} is no Unix time in the expected unit")
    return datetime.fromtimestamp(epoch_s, UTC) if epoch_s else None


def iso_moment(written: str | None) -> datetime | None:
    found = datetime.fromisoformat(written) if written else None
    return found and found.replace(tzinfo=found.tzinfo or UTC)


def language(code: str | None) -> str | None:
    """A platform may say `multi`."""
    try:
        return language_tag(code) if code else None
    except ValueError:
        return None


def ending(reason: str | None, patterns: Mapping[EndedBy, str]) -> EndedBy | None:
    found = (by for by, each in patterns.items() if re.search(each, reason or "", re.IGNORECASE))
    return next(found, None)


def scalars(value: object) -> dict[str, Any]:
    given = value if isinstance(value, dict) else {}
    return {key: item for key, item in given.items() if isinstance(item, str | int | float)}


def scrubbed(value: Any) -> Any:
    if type(value) is dict:
        return {
            key: "[secret]"
            if item and _SECRET_KEY.search(key.replace("-", "_").replace(" ", "_"))
            else scrubbed(item)
            for key, item in value.items()
        }
    if type(value) is list:
        return [scrubbed(item) for item in value]
    if type(value) is not str or not value.startswith(("http", "ws")):
        return value
    signed = _SIGNED.fullmatch(value := re.sub(r"^(\w+://)[^/\s]*@", r"\1", value))
    return signed[1] if signed else value


def original(value: object) -> str:
    written = to_json(value).decode()
    folded = written.lower()
    return (
        to_json(scrubbed(value)).decode()
        if any(each in folded for each in _MAY_HOLD_ONE)
        else written
    )


def arrival(
    source: str,
    id_: str | None,
    value: object,
    dialogue: Dialogue,
    stated: dict[str, Any],
    **more: Any,
) -> Arrival:
    """What a record leaves empty is left out, so that it cannot undo what another said."""
    if id_ and len(id_) > 500:
        raise ValueError("its id is over 500 characters long")
    stated["fields"] = {k: v for k, v in stated.get("fields", {}).items() if v is not None}
    stated["tools_logged"] = stated.get("tools_logged") and bool(dialogue.turn)
    stated = {
        name: scrubbed(each) if name in {"variables", "tools", "fields"} else each
        for name, each in stated.items()
        if each or (each == 0 and each is not False)
    }
    record = Record(**stated | dialogue.record_fields(source))
    return Arrival(
        "",
        source,
        id_ or "",
        not id_,
        record,
        originals=(original(value),),
        from_platform=bool(id_),
        **more,
    )
