"""Our own JSON for a call, with its conversation as `utterances` or as `messages`."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from earwitness.core.arrival import Arrival
from earwitness.core.call import EndedBy, Origin, Record, SimulatedCaller
from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, InUtc, Lower, explain
from earwitness.core.listening import PARTIES, Party, Side, Speaker
from earwitness.importers.dialogue import Dialogue, speaker_named
from earwitness.importers.messages import read_messages
from earwitness.text.language import language_tag

SOURCE = "file"
MAX_UTTERANCES = 100_000


def _moment(value: object) -> object:
    """A date, or a Unix time in seconds or milliseconds. `20270102` would pass for one in 1970."""
    text = str(value).strip()
    if not re.fullmatch(r"\d{4}-\d\d-\d\d.*|1\d{9}(\d{3})?(\.\d+)?", text):
        raise ValueError(f"cannot be sure what {value!r} means; write it like 2027-01-31T09:30:00Z")
    return text


def _whole(value: object) -> object:
    return round(value) if isinstance(value, float) and abs(value) < 2**53 else value


Ms = Annotated[int, Field(ge=0, le=24 * 3600 * 1000), BeforeValidator(_whole)]


class _Lenient(Frozen):
    """Keys in any case. A null, or an empty value, is the same as a key that is left out."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        return {
            (name if name in known else key): value
            for key, value in given.items()
            if (name := key.strip().lower()) not in known
            or (value is not None and value != "")
            or name == "text"
        }


class _Timed(_Lenient):
    start_ms: Ms | None = None
    end_ms: Ms | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start_ms is None and (
            other := {"start", "start_s", "start_time"} & set(self.model_extra or ())
        ):
            raise ValueError(
                f"the unit of {min(other)!r} cannot be told; write start_ms and end_ms"
            )
        if self.end_ms is not None and (self.start_ms is None or self.end_ms < self.start_ms):
            raise ValueError("end_ms needs a start_ms that is no later than it")
        return self


class _Word(_Lenient):
    text: str
    start_ms: Ms
    end_ms: Ms


class _Utterance(_Timed):
    speaker: Annotated[Speaker, BeforeValidator(speaker_named)]
    text: str
    words: list[_Word] = []
    node: str | None = None


class _ToolCall(_Timed):
    name: str
    arguments: Any = None
    result: Any = None
    after: int | None = Field(None, ge=0)


class CallJson(_Lenient):
    id: str | None = Field(None, max_length=500)
    source: str = SOURCE
    audio: str | dict[Party, str] | None = None
    caller_channel: Annotated[Side, Lower] | None = None
    origin: Annotated[Origin, Lower] = "production"
    simulated_caller: SimulatedCaller | None = None
    agent: str | None = None
    agent_version: str | None = None
    caller: str | None = None
    direction: Annotated[Literal["inbound", "outbound"], Lower] | None = None
    language: Annotated[str, AfterValidator(language_tag)] | None = None
    started_at: Annotated[datetime, BeforeValidator(_moment), InUtc] | None = None
    duration_ms: Ms | None = None
    ended_by: Annotated[EndedBy, Lower] | None = None
    ended_reason: str | None = None
    utterances: list[_Utterance] = Field([], max_length=MAX_UTTERANCES)
    tool_calls: list[_ToolCall] = Field([], max_length=MAX_UTTERANCES)
    messages: list[dict[str, Any]] = Field([], max_length=MAX_UTTERANCES)
    prompt: str | None = None
    tools: tuple[Any, ...] = ()
    variables: dict[str, Any] = {}
    expected: dict[str, Any] = {}
    expected_actions: list[Any] | None = None
    facts: dict[str, Any] = {}
    tags: tuple[str, ...] = ()
    fields: dict[str, Any] = {}


_RENAMED = {"language": "stated_language", "duration_ms": "reported_duration_ms"}


def calls_in(value: object) -> list[dict[str, Any]]:
    """The calls in a JSON value: one call, a list of calls, or one bare list of messages."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        if "role" in value[0]:
            return [{"messages": value}]
        return value if any(map(_is_call, value)) else []
    return [value] if isinstance(value, dict) and _is_call(value) else []


def _is_call(value: dict[str, Any]) -> bool:
    """Other formats use these keys too, for things of another shape."""
    keys = {key.strip().lower(): item for key, item in value.items()}
    audio = keys.get("audio")
    return (
        "caller_channel" in keys
        or isinstance(audio, str)
        or (isinstance(audio, dict) and bool(audio.keys() & set(PARTIES)))
        or ("utterances" in keys and _holds(keys["utterances"], {"text"}))
        or ("messages" in keys and _holds(keys["messages"], {"content", "tool_calls"}))
    )


def _holds(items: object, keys: set[str]) -> bool:
    """Whether it is empty, or at least half of its items have one of these keys."""
    if not isinstance(items, list):
        return False
    fitting = sum(
        isinstance(item, dict) and any(key.strip().lower() in keys for key in item)
        for item in items[:20]
    )
    return 2 * fitting >= len(items[:20])


def read_call(value: dict[str, Any], path: Path, place: str, fallback_id: str) -> Arrival:
    try:
        given = CallJson.model_validate(value)
        record = _record(given)
        audio = _audio(given.audio, path.parent)
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from None
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    name = (given.id or "").strip()
    return Arrival(
        place,
        given.source,
        name or fallback_id,
        not name,
        record,
        audio,
        given.caller_channel,
        given.caller,
    )


def _record(given: CallJson) -> Record:
    if given.messages and (given.utterances or given.tool_calls):
        raise ValueError("it has messages and also utterances or tool_calls; keep one of them")
    stated = {
        _RENAMED.get(name, name): getattr(given, name)
        for name in given.model_fields_set & CallJson.model_fields.keys()
    }
    fields = {
        name: value
        for name, value in stated.items()
        if name in Record.model_fields and name != "tool_calls"
    }
    dialogue, prompt = read_messages(given.messages) if given.messages else (_dialogue(given), None)
    if prompt:
        fields.setdefault("prompt", prompt)
    if given.model_fields_set & {"messages", "tool_calls", "tools"}:
        fields["tools_logged"] = True
    if given.expected_actions is not None:
        fields["expected"] = {"actions": given.expected_actions} | given.expected
    if given.model_extra:
        fields["fields"] = given.model_extra | given.fields
    return Record(**fields, **dialogue.record_fields("record"))


def _dialogue(given: CallJson) -> Dialogue:
    utterances = given.utterances
    if all(each.start_ms is not None for each in utterances):
        utterances = sorted(utterances, key=lambda each: each.start_ms or 0)
    due: dict[int, list[_ToolCall]] = {}
    for tool in given.tool_calls:
        due.setdefault(_position(tool, utterances), []).append(tool)
    dialogue = Dialogue()
    for position in range(len(utterances) + 1):
        for tool in due.get(position, ()):
            dialogue.use_tool(
                **tool.model_dump(include={"name", "arguments", "result", "start_ms", "end_ms"})
            )
        for each in utterances[position : position + 1]:
            words = [word.model_dump(include={"text", "start_ms", "end_ms"}) for word in each.words]
            if each.text.strip():
                dialogue.say(
                    each.speaker,
                    each.text.strip(),
                    start_ms=each.start_ms,
                    end_ms=each.end_ms,
                    words=words,
                    node=each.node,
                )
    return dialogue


def _position(tool: _ToolCall, utterances: list[_Utterance]) -> int:
    """How many utterances come before it: as stated, by its time, or else all of them."""
    if tool.after is not None:
        return min(tool.after, len(utterances))
    if tool.start_ms is None:
        return len(utterances)
    later = (
        at
        for at, each in enumerate(utterances)
        if each.start_ms is not None and each.start_ms >= tool.start_ms
    )
    return next(later, len(utterances))


def _audio(named: str | dict[Party, str] | None, folder: Path) -> tuple[Path, ...]:
    if isinstance(named, dict) and len(named) < len(PARTIES):
        raise ValueError("audio: name both the caller's file and the agent's")
    names = (
        [named[party] for party in PARTIES] if isinstance(named, dict) else [named] if named else []
    )
    for name in names:
        # A record from elsewhere must not pull this machine's other files into a report.
        if "://" in name or not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(
                f"audio: {name!r} must be a relative path inside the JSON file's folder"
            )
    return tuple(folder / name for name in names)
