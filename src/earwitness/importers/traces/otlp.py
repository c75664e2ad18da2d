"""OTLP export requests, in protobuf or in JSON, as flat spans."""

import base64
import re
from collections.abc import Iterator
from typing import Any, TypedDict

from earwitness.importers.platforms.payload import dig, entries, ms, span, text


class Span(TypedDict):
    trace: str
    id: str
    parent: str
    name: str
    start: float
    end: float
    """These two are Unix times in seconds."""
    attributes: dict[str, Any]
    service: str | None


def decoded(data: bytes) -> dict[str, Any] | None:
    """A request in protobuf as its JSON. None if it is no such request."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        request = MessageToDict(TracesData.FromString(data))
    except DecodeError:
        return None
    return (
        request if any("scopeSpans" in each for each in request.get("resourceSpans", ())) else None
    )


def spans_in(request: dict[str, Any]) -> Iterator[Span]:
    """Raises `ValueError`."""
    for resource in entries(request, "resourceSpans"):
        service = _attributes(resource.get("resource")).get("service.name")
        for scope in entries(resource, "scopeSpans"):
            for each in entries(scope, "spans"):
                attributes = _attributes(each)
                for event in entries(each, "events"):
                    if event.get("name") == "gen_ai.system.message":
                        prompt = _attributes(event).get("content")
                        attributes.setdefault("gen_ai.system_instructions", prompt)
                yield Span(
                    trace=_id(each, "traceId"),
                    id=_id(each, "spanId"),
                    parent=_id(each, "parentSpanId"),
                    name=text(each, "name") or "",
                    start=_seconds(each, "startTimeUnixNano"),
                    end=_seconds(each, "endTimeUnixNano"),
                    attributes=attributes,
                    service=service if isinstance(service, str) else None,
                )


def _seconds(each: dict[str, Any], key: str) -> float:
    if not re.fullmatch(r"\d{1,19}", nanoseconds := str(each.get(key, 0))):
        raise ValueError(f"{key} must be a whole number of nanoseconds")
    return int(nanoseconds) // 1000 / 1e6


def _id(each: dict[str, Any], key: str) -> str:
    """OTLP's JSON has hex where protobuf's own has base64, and their lengths tell them apart."""
    written = text(each, key) or ""
    return written.lower() if len(written) in {16, 32} else base64.b64decode(written).hex()


def _attributes(holder: object) -> dict[str, Any]:
    # LiveKit moved what may be personal under `lk.pii.`.
    return {
        (text(each, "key") or "").replace("lk.pii.", "lk."): _value(each.get("value"))
        for each in entries(holder, "attributes")
    }


def _value(value: object) -> Any:
    if (whole := text(value, "intValue")) is not None:
        return int(whole)
    if dig(value, "arrayValue", dict) is not None:
        return [_value(each) for each in entries(value, "arrayValue.values")]
    return next(iter(value.values()), None) if isinstance(value, dict) else None


def words(each: Span, key: str) -> str:
    found = each["attributes"].get(key)
    return found.strip() if isinstance(found, str) else ""


def first(spans: list[Span], key: str, *names: str) -> str | None:
    found = (words(each, key) for each in spans if not names or each["name"] in names)
    return next(filter(None, found), None)


def took_ms(each: Span | None, key: str) -> int | None:
    found = each["attributes"].get(key) if each else None
    return ms(found) if isinstance(found, int | float) and 0 <= found < 3600 else None


def extent(spans: list[Span], zero: float) -> dict[str, int]:
    return span(
        ms(min(each["start"] for each in spans), zero=zero),
        ms(max(each["end"] for each in spans), zero=zero),
    )


def children(spans: list[Span]) -> dict[tuple[str, str], list[Span]]:
    """By their parent's id and their own name."""
    found: dict[tuple[str, str], list[Span]] = {}
    for each in spans:
        found.setdefault((each["parent"], each["name"]), []).append(each)
    return found
