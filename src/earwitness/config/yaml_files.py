"""YAML files that users write. YAML 1.1 would turn `0871234567`, `no` and `7:30` into others."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, explain

SUFFIXES = (".yaml", ".yml")
MAX_BYTES = 2**20
MAX_DEPTH = 100
_LIKE_JSON = re.compile(r"true|false|null|-?(0|[1-9]\d{0,30})(\.\d{1,30})?")
_NO_KEY = object()
_CURES = {
    "\t": "indent with spaces, and not tabs",
    "```": "remove the lines of backticks",
    ":\xa0": "replace the no-break space after the colon with a plain one",
}


def load_mapping(path: Path, *, typed: bool = False, most_bytes: int = MAX_BYTES) -> dict[str, Any]:
    """Every value is text. If `typed`, a bare one that JSON would write just so has its type."""
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path}: it is over {most_bytes >> 20} MB")
        document = _built(data := path.read_bytes(), typed=typed) or {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{path}{_explained(error, data)}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: write one setting a line, as `name: value`")
    return document


def checked[Model: Frozen](model: type[Model], path: Path, given: dict[str, Any]) -> Model:
    try:
        return model.model_validate(
            {key.lower(): value for key, value in given.items() if value is not None}
        )
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def _explained(error: yaml.MarkedYAMLError, data: bytes) -> str:
    if (mark := error.problem_mark) is None:
        return f": not valid YAML: {error.problem}"
    near = b"\n".join(data.splitlines()[max(0, mark.line - 1) : mark.line + 1])
    cure = next((f"; {cure}" for sign, cure in _CURES.items() if sign.encode() in near), "")
    return f", line {mark.line + 1}: not valid YAML: {error.problem}{cure}"


def _built(data: bytes, *, typed: bool) -> Any:
    """From libyaml's events, which is several times faster than PyYAML's own constructor."""
    documents: list[Any] = []
    holders: list[Any] = [documents]
    key: Any = _NO_KEY
    events: Iterable[Any] = yaml.parse(data, yaml.CBaseLoader)
    for event in events:
        kind, holder, problem = type(event), holders[-1], None
        if kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            holders.pop()
        elif kind is yaml.AliasEvent:  # a few that are nested can stand for gigabytes
            problem = (
                "aliases (*name) are not supported; put quotes round a value that begins with *"
            )
        elif kind in (yaml.ScalarEvent, yaml.MappingStartEvent, yaml.SequenceStartEvent):
            value = (
                event.value
                if kind is yaml.ScalarEvent
                else {}
                if kind is yaml.MappingStartEvent
                else []
            )
            if type(holder) is dict and key is _NO_KEY:
                key = value
                problem = (
                    "a key must be text"
                    if kind is not yaml.ScalarEvent
                    else f"{key} is set twice"
                    if key in holder
                    else None
                )
            else:
                if typed and kind is yaml.ScalarEvent and not event.style:
                    value = _typed(event.value)
                if type(holder) is list:
                    holder.append(value)
                else:
                    holder[key] = value
                key = _NO_KEY
                holders += [] if kind is yaml.ScalarEvent else [value]
                problem = (
                    "it is nested too deeply"
                    if len(holders) > MAX_DEPTH
                    else "it has two documents"
                    if documents[1:] and documents[1]
                    else None
                )
        if problem:
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
    return documents[0] if documents else None


def _typed(text: str) -> Any:
    if _LIKE_JSON.fullmatch(text) and json.dumps(value := json.loads(text)) == text:
        return value
    return text or None


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def dumped(value: dict[str, Any]) -> str:
    """For people to read, and for `load_mapping` to read back as `typed`."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
