"""What is sent to the service: which call each request is of, and later what it tells of that."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from earwitness.core.arrival import FILE, Arrival
from earwitness.core.call import Record
from earwitness.importers import traces
from earwitness.importers.call_json import read_call
from earwitness.importers.platforms import (
    elevenlabs,
    is_platforms,
    read_platforms,
    retell,
    vapi,
)
from earwitness.importers.platforms.payload import dig, text
from earwitness.importers.roles import Roles
from earwitness.importers.traces import otlp

OWN, FACTS, OTLP = "api", "facts", "otlp"
AUDIO_PARTS = (("audio",), ("caller", "agent"))
_ROOTS = {"agent_session", "conversation"}
_LENGTH = 8


class Delivery(NamedTuple):
    source_id: str
    body: bytes
    is_last: bool = True
    """False for spans that come before their call has ended."""


def _object(body: bytes) -> dict[str, Any]:
    try:
        value = from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise ValueError("it must be a JSON object")
    return value


def _named(id_: str | None, body: bytes) -> list[Delivery]:
    if not id_ or len(id_) > 500:
        raise ValueError("it needs its call's id, of up to 500 characters")
    return [Delivery(id_, packed([body]))]


def of_platform(platform: str, body: bytes) -> list[Delivery]:
    """None for an event in the course of a call. Like all here, it raises `ValueError`."""
    value = _object(body)
    if platform == vapi.SOURCE:
        told = dig(value, "message", dict) or value
        if not (kind := text(told, "type")):
            raise ValueError("it has no message.type")
        return _named(text(told, "call.id"), body) if kind == "end-of-call-report" else []
    if not (kind := text(value, "event" if platform == retell.SOURCE else "type")):
        raise ValueError("it does not say which event it is")
    if platform == retell.SOURCE:
        has_ended = kind in {"call_ended", "call_analyzed"}
        return _named(text(value, "call.call_id"), body) if has_ended else []
    if kind not in {"post_call_transcription", "post_call_audio", "call_initiation_failure"}:
        return []
    return _named(text(value, "data.conversation_id"), body)


def of_own(body: bytes, audio: Sequence[bytes], roles: Roles) -> list[Delivery]:
    """It is read in full, so that its sender hears of any mistake."""
    parts = [body, *audio]
    found = read(OWN, parts, roles)
    if not (audio or found.audio_urls or found.record.supplied):
        for name in found.record.fields:
            if meant := get_close_matches(
                name.lower(), ["utterances", "messages", "audio"], 1, 0.8
            ):
                raise ValueError(f"it has no words and no audio; is {name!r} meant for {meant[0]}?")
        if not found.record.model_fields_set:
            raise ValueError("it tells nothing of a call; send utterances, messages or audio")
    return [Delivery(found.source_id, packed(parts))]


def of_facts(name: str, body: bytes) -> list[Delivery]:
    if not (facts := _object(body)):
        raise ValueError("it has no facts")
    Record(facts=facts)
    return _named(name, to_json({"id": name, "facts": facts}))


def of_spans(body: bytes, *, is_json: bool) -> list[Delivery]:
    request = _object(body) if is_json else otlp.decoded(body)
    if request is None and body:
        raise ValueError("it is no export of traces")
    by_trace = defaultdict(list)
    for each in otlp.spans_in(request or {}):
        by_trace[each["trace"]].append(each)
    return [
        Delivery(trace, packed([to_json(spans)]), is_last=has_ended(spans))
        for trace, spans in by_trace.items()
    ]


def has_ended(spans: Iterable[otlp.Span]) -> bool:
    return any(each["name"] in _ROOTS for each in spans)


def inflated(body: bytes, most: int) -> bytes:
    """Up to one byte more than `most`, of what was sent with gzip."""
    try:
        return zlib.decompressobj(wbits=47).decompress(body, most + 1)
    except zlib.error:
        raise ValueError("it is not in gzip, as it says") from None


def packed(parts: Sequence[bytes]) -> bytes:
    return b"".join(each for part in parts for each in (len(part).to_bytes(_LENGTH), part))


def unpacked(body: bytes) -> list[bytes]:
    parts, at = [], 0
    while at < len(body):
        start = at + _LENGTH
        parts.append(body[start : (at := start + int.from_bytes(body[at:start]))])
    return parts


def read(sender: str, parts: Sequence[bytes], roles: Roles) -> Arrival:
    """`parts` are a record, and then any audio."""
    value = _object(parts[0])
    if sender != OWN:
        readers = {each.SOURCE: each.read for each in (vapi, retell, elevenlabs)}
        found: Arrival | None = readers[sender](value)
    elif is_platforms(value):
        more = value.pop("earwitness", None)
        found = read_platforms(value)
        if found and isinstance(more, dict):  # what its own format has no place for
            ours = _own(more, roles, has_audio=True)
            found = replace(
                found, record=ours.record.added_to(found.record), caller=ours.caller or found.caller
            )
    else:
        found = _own(value, roles, has_audio=len(parts) > 1)
    if found is None:
        raise ValueError("it tells nothing of a call")
    if found.named_by_file:  # what is sent twice has the same name twice
        name = hashlib.sha256(packed(parts)).hexdigest()[:24]
        found = replace(found, source_id=name, named_by_file=False)
    source = OWN if found.source == FILE else found.source
    copies = () if sender == OWN else (f"your {sender} account",)
    return replace(found, source=source, place=f"{source} {found.source_id}", copies=copies)


def _own(value: dict[str, Any], roles: Roles, *, has_audio: bool) -> Arrival:
    named = [value.pop(key) for key in list(value) if key.strip().lower() == "audio"]
    audio = None if has_audio else next(filter(None, named), None)
    addresses = list(audio.values()) if isinstance(audio, dict) else [audio] * bool(audio)
    if not all(re.match("https?://", str(each)) for each in addresses):
        raise ValueError("audio must be an http address here; or send the file with the call")
    return read_call(value | {"audio": audio}, Path(), roles, place="", source_id="")


def read_spans(bodies: Iterable[bytes | str]) -> list[otlp.Span]:
    lists = (from_json(each) for each in bodies)
    return [span for each in lists if isinstance(each, list) for span in each]


def read_trace(spans: list[otlp.Span]) -> Arrival | None:
    found = traces.read_trace(spans[0]["trace"], spans)
    return found and replace(found, place=f"trace {spans[0]['trace']}")
