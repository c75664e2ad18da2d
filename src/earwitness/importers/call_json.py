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
    model_validator,
)

from earwitness.core.arrival import FILE, Arrival
from earwitness.core.call import (
    EndedBy,
    Instruction,
    Origin,
    Record,
    ReportedLatency,
    SimulatedCaller,
)
from earwitness.core.frozen import Frozen, InUtc, Lower
from earwitness.core.listening import PARTIES, Party, Side
from earwitness.importers.dialogue import MAX_UTTERANCES, Dialogue
from earwitness.importers.messages import read_messages
from earwitness.importers.roles import Roles
from earwitness.text.language import language_tag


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
        known = cls.__pydantic_fields__
        if (
            given.keys() <= known.keys()
            and None not in (values := given.values())
            and "" not in values
        ):
            return given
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
        if self.end_ms is not None and (self.start_ms is None or self.end_ms < self.start_ms):
            raise ValueError("end_ms needs a start_ms that is no later than it")
        return self


class _Word(_Lenient):
    text: str
    start_ms: Ms
    end_ms: Ms


class _Utterance(_Timed):
    speaker: str
    text: str
    words: tuple[_Word, ...] = ()
    node: str | None = None
    interrupted: bool = False


class _ToolCall(_Timed):
    name: str
    arguments: Any = None
    result: Any = None
    after: int | None = Field(None, ge=0)
    turn: int | None = None
    failed: bool | None = None
    node: str | None = None

    @model_validator(mode="after")
    def _has_a_unit(self) -> Self:
        other = {"start", "start_s", "start_time"} & set(self.model_extra or ())
        if self.start_ms is None and other:
            raise ValueError(f"the unit of {min(other)!r} cannot be told; write start_ms")
        return self


class CallJson(_Lenient):
    id: str | None = Field(None, max_length=500)
    source: str = FILE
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
    reported_latencies: tuple[ReportedLatency, ...] = ()
    coarse_times: bool = False
    cost_usd: float | None = None
    redacted: bool = False
    earwitness: Any = None
    """In an export: the scores, which are computed anew."""
    ended_by: Annotated[EndedBy, Lower] | None = None
    ended_reason: str | None = None
    utterances: list[_Utterance] = Field(default_factory=list, max_length=MAX_UTTERANCES)
    tool_calls: list[_ToolCall] = Field(default_factory=list, max_length=MAX_UTTERANCES)
    messages: list[dict[str, Any]] = Field(default_factory=list, max_length=MAX_UTTERANCES)
    prompt: str | None = None
    later_instructions: tuple[Instruction, ...] = ()
    tools: tuple[Any, ...] = ()
    collected: tuple[str, ...] = ()
    variables: dict[str, Any] = Field(default_factory=dict)
    expected: dict[str, Any] = Field(default_factory=dict)
    expected_actions: list[Any] | None = None
    facts: dict[str, Any] = Field(default_factory=dict)
    tags: tuple[str, ...] = ()
    fields: dict[str, Any] = Field(default_factory=dict)


_CARRIED = {
    name: name
    for name in CallJson.model_fields.keys() & Record.model_fields.keys() - {"tool_calls"}
} | {"language": "stated_language", "duration_ms": "reported_duration_ms"}
_OF_A_WORD = {"text", "start_ms", "end_ms"}
_OF_AN_UTTERANCE = {"start_ms", "end_ms", "node", "interrupted"}
_OF_A_TOOL = {"name", "arguments", "result", "start_ms", "end_ms", "failed", "node"}


def is_call(value: dict[str, Any]) -> bool:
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


def read_call(value: dict[str, Any], folder: Path, roles: Roles, **arrival: Any) -> Arrival:
    """Raises `ValueError`. `source_id` is its name if it has no id."""
    given = CallJson.model_validate(value)
    name = (given.id or "").strip()
    audio = _audio(given.audio)
    remote = bool(audio) and all(re.match("https?://", each) for each in audio)
    arrival |= {"source_id": name} if name else {}
    return Arrival(
        source=given.source,
        named_by_file=not name,
        record=_record(given, roles),
        audio=() if remote else tuple(_inside(folder, each) for each in audio),
        audio_urls=audio if remote else (),
        caller_channel=given.caller_channel,
        caller=given.caller,
        **arrival,
    )


def _record(given: CallJson, roles: Roles) -> Record:
    if given.messages and (given.utterances or given.tool_calls):
        raise ValueError("it has messages and also utterances or tool_calls; keep one of them")
    fields = {
        _CARRIED[name]: getattr(given, name) for name in given.model_fields_set & _CARRIED.keys()
    }
    dialogue = read_messages(given.messages, roles) if given.messages else _dialogue(given, roles)
    dialogue.coarse = given.coarse_times
    if given.model_fields_set & {"messages", "tool_calls", "tools"}:
        fields["tools_logged"] = True
    if given.expected_actions is not None:
        fields["expected"] = {"actions": given.expected_actions} | given.expected
    if given.model_extra:
        fields["fields"] = given.model_extra | given.fields
    return Record(**dialogue.record_fields("record") | fields)


def _dialogue(given: CallJson, roles: Roles) -> Dialogue:
    speakers = {}
    for number, each in enumerate(given.utterances):
        try:
            speakers[each.speaker] = roles.of(each.speaker)
        except ValueError as error:
            raise ValueError(f"utterances[{number}].speaker: {error}") from None
    utterances = given.utterances
    if all(each.start_ms is not None for each in utterances) and not given.coarse_times:
        utterances = sorted(utterances, key=lambda each: each.start_ms or 0)
    due: dict[int, list[_ToolCall]] = {}
    for tool in given.tool_calls:
        due.setdefault(_position(tool, utterances), []).append(tool)
    dialogue = Dialogue()
    for position in range(len(utterances) + 1):
        for tool in due.get(position, ()):
            same_turn = (
                tool.turn == dialogue.turn
                and position
                and speakers[utterances[position - 1].speaker] == "agent"
            )
            dialogue.use_tool(while_speaking=bool(same_turn), **_stated(tool, _OF_A_TOOL))
        for each in utterances[position : position + 1]:
            if (speaker := speakers[each.speaker]) != "ignore" and (text := each.text.strip()):
                details = _stated(each, _OF_AN_UTTERANCE)
                if each.words:
                    details["words"] = [_stated(word, _OF_A_WORD) for word in each.words]
                dialogue.say(speaker, text, **details)
    return dialogue


def _stated(given: Frozen, names: set[str]) -> dict[str, Any]:
    return {name: getattr(given, name) for name in given.model_fields_set & names}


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


def _audio(named: str | dict[Party, str] | None) -> tuple[str, ...]:
    if not isinstance(named, dict):
        return (named,) if named else ()
    if len(named) < len(PARTIES):
        raise ValueError("audio: name both the caller's file and the agent's")
    return tuple(named[party] for party in PARTIES)


def _inside(folder: Path, name: str) -> Path:
    """A record from elsewhere must not pull this machine's other files into a report."""
    if "://" in name or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"audio: {name!r} must be a relative path inside the JSON file's folder")
    return folder / name
