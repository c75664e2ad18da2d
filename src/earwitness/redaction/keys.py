"""What the name of a field says about its value, and walking data by those names."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

from earwitness.tables.json_rows import parse_json
from earwitness.text.entities import key_words, kind_of

Kind = Literal["name", "birth", "number", "account", "measure"]
"""A `measure` is an amount, a count or a time, and is nobody's however long it is."""

_PEOPLE = frozenset(
    "customer caller patient guest passenger user client member contact person holder "
    "child baby spouse parent owner applicant student "
    "cardholder lead traveler traveller recipient cliente paciente".split()
)
_OF_A_NAME = frozenset("first last full given family middle maiden preferred booking".split())
_NUMBERS = frozenset(
    "ssn cvv cvc pin passport iban zip zipcode postcode postal nino dni nif curp card pan "
    "tarjeta routing medicare callback".split()
)
_NUMBERED = frozenset(
    "account policy national insurance tax license licence social from external".split()
)
_THINGS = frozenset("item items product menu dish service tool function agent assistant".split())
_TIMES = frozenset("at ms timestamp created updated expires unix epoch start end duration".split())
_WORD_KEYS = ("word", "punctuated_word", "text")
ROOT = "*"
"""As the parent of a value whose bare `name` is taken for a person's."""


@lru_cache(4096)
def kind_of_key(key: str, parent: str) -> Kind | None:
    parts, above = (
        {word.removesuffix("s") if len(word) > 4 else word for word in key_words(each)}
        for each in (key, parent)
    )
    parts |= set(key_words(key))
    if parts & {"dob", "birth", "birthday", "birthdate", "nacimiento"}:
        return "birth"
    if parts & {"surname", "firstname", "lastname", "fname", "lname", "apellido"} or (
        parts and parts <= _PEOPLE | {"customers"}
    ):
        return "name"
    if parts & {"name", "nombre"}:
        personal = parts & (_PEOPLE | _OF_A_NAME) or (
            len(key_words(key)) == 1 and (parent == ROOT or above & _PEOPLE)
        )
        return "name" if personal and not (parts | above) & _THINGS else None
    if "username" in parts or (parts & _PEOPLE and "id" in parts):
        return "account"
    if kind_of(key) == "email":
        return "number"
    if kind_of(key) in {"amount", "count", "time", "date"} or (
        parts & _TIMES and kind_of(key) != "phone"
    ):
        return "measure"
    numbered = (
        parts & {"number", "id", "no"}
        and (parts | above) & (_PEOPLE | _NUMBERED)
        and parts != {"id"}
    )
    last_four = "last" in parts and parts & {"four", "4", "digits"}
    return (
        "number" if kind_of(key) == "phone" or parts & _NUMBERS or numbered or last_four else None
    )


def root_of(tool_name: str) -> str:
    return "" if _THINGS.intersection(key_words(tool_name)) else ROOT


class Walker:
    """Gives data back with each of its texts and whole numbers passed through a function."""

    def __init__(
        self,
        scalar: Callable[[str, Kind | None], str],
        pieces: Callable[[list[str]], list[str]],
        *,
        platforms: bool = False,
    ) -> None:
        self._scalar, self._pieces, self._platforms = scalar, pieces, platforms

    def __call__(self, value: Any, key: str = "", parent: str = "") -> Any:
        if isinstance(value, dict):
            # `{"value": 1, "type": "phone"}` is how an expected value states its type.
            stated = str(value.get("type", key)) if "value" in value else None
            return {
                name if name.replace("_", "").isalpha() else self._scalar(name, None): self(
                    each,
                    *((stated, parent) if stated is not None and name == "value" else (name, key)),
                )
                for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            key = "" if key == ROOT else key  # a bare list is of things that were found
            return (
                self._words(value)
                if _word_keys(value)
                else [self(each, key, parent) for each in value]
            )
        if isinstance(value, str):
            return self._text(value, key, parent)
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or value < 100
            or value % 1
        ):
            return value
        # A platform's own record is full of long numbers that are times.
        kind = kind_of_key(key, parent) or ("measure" if self._platforms else None)
        return type(value)(self._scalar(str(int(value)), kind))

    def _text(self, value: str, key: str, parent: str) -> str:
        if value.lstrip()[:1] in {"{", "["}:
            try:
                inner = parse_json(value)
            except ValueError:
                pass
            else:
                changed = self(inner, key, parent)
                return value if changed == inner else json.dumps(changed, ensure_ascii=False)
        return self._scalar(value, kind_of_key(key, parent))

    def _words(self, value: Any) -> Any:
        """A number that is spoken is spread over a list of words."""
        for key in _word_keys(value):
            texts = self._pieces([each[key] for each in value])
            value = [each | {key: text} for each, text in zip(value, texts, strict=True)]
        return value


def _word_keys(items: Any) -> list[str]:
    return [
        key
        for key in _WORD_KEYS
        if items
        and all(
            isinstance(each, dict)
            and isinstance(each.get(key), str)
            and " " not in each[key].strip()
            and not each.keys() & {"speaker", "role"}
            for each in items
        )
    ]
