"""Vapi: a call, or the end-of-call report that a webhook gets."""

from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.core.call import EndedBy
from earwitness.core.listening import Speaker
from earwitness.importers.dialogue import Dialogue
from earwitness.importers.messages import requests_in
from earwitness.importers.platforms.payload import (
    arrival,
    dig,
    ending,
    entries,
    iso_moment,
    language,
    ms,
    number,
    role_of,
    scalars,
    span,
    text,
    words_in,
)

SOURCE = "vapi"

_SPEAKERS: dict[str, Speaker] = {"user": "caller", "bot": "agent", "assistant": "agent"}
_DIRECTIONS = {"inboundPhoneCall": "inbound", "outboundPhoneCall": "outbound"}
_GIVEN_ALWAYS = {"customer", "phoneNumber"}
_TYPES = {*_DIRECTIONS, "webCall", "vapi.websocketCall"}
# A pipeline that breaks is the agent's failure, and no lost connection.
_ENDINGS: dict[EndedBy, str] = {
    "caller": r"^customer-ended-call",
    "timeout": r"^(silence-timed-out|exceeded-max-duration)",
    "connection_lost": r"^phone-call-provider-closed-websocket",
    "agent": r"^(assistant-(ended|said|forwarded)|pipeline-|call\.in-progress\.error)",
}


def recognises(value: dict[str, Any]) -> bool:
    event = dig(value, "message", dict) or value
    if event.get("type") == "end-of-call-report" or text(event, "call.orgId"):
        return True
    first = next(iter(dig(value, "messages", list) or ()), None)
    return "id" in value and (
        dig(first, "secondsFromStart", object) is not None
        or text(value, "type") in _TYPES
        or {"orgId", "status"} <= value.keys()
        or {"artifact", "endedReason"} <= value.keys()
    )


def read(value: dict[str, Any]) -> Arrival | None:
    told = dig(value, "message", dict) or value
    is_event = bool(text(told, "call.orgId")) or told.get("type") == "end-of-call-report"
    if is_event and told.get("type") != "end-of-call-report":
        return None
    # The call inside a report is as it was before it began. Only what cannot change is read there.
    call = (dig(told, "call", dict) or {}) if is_event else told
    both = {"told": told, "call": call}
    started, ended = (iso_moment(text(told, key)) for key in ("startedAt", "endedAt"))
    messages = entries(told, "artifact.messages") or entries(told, "messages")
    assistant = dig(told, "assistant", dict) or dig(call, "assistant", dict)
    activated = next(iter(entries(told, "artifact.assistantActivations")), None)
    agent_id = text(call, "assistantId", "squadId", "workflowId")
    given = dig(call, "assistantOverrides.variableValues", dict) or {}
    at_end = dig(told, "artifact.variableValues", dict) or {}
    reason = text(told, "endedReason")
    stated = {
        "agent": text(assistant, "name") or text(activated, "assistantName") or agent_id,
        "agent_version": text(both, "told.assistantVersion", "call.assistantVersion"),
        "direction": _DIRECTIONS.get(text(call, "type") or ""),
        "stated_language": language(text(assistant, "transcriber.language")),
        "started_at": started
        or (iso_moment(text(call, "createdAt")) if reason and not messages else None),
        "reported_duration_ms": ms((ended - started).total_seconds())
        if started and ended
        else None,
        "cost_usd": number(told, "cost") if reason else None,
        "tools": dig(assistant, "model.tools", list),
        "tools_logged": True,
        "variables": given | at_end,
        "collected": [k for k, v in at_end.items() if given.get(k) != v and k not in _GIVEN_ALWAYS],
        "ended_by": ending(reason, _ENDINGS) if started else None,
        "ended_reason": reason,
        "fields": scalars(call.get("metadata"))
        | {
            "agent_id": agent_id,
            "agent_number": text(both, "told.phoneNumber.number", "call.phoneNumber.number"),
            "model": text(assistant, "model.model"),
            "summary": text(told, "analysis.summary"),
        },
    }
    url = text(
        told,
        "artifact.presignedStereoUrl",
        "artifact.recording.stereoUrl",
        "artifact.stereoRecordingUrl",
        "stereoRecordingUrl",
        "artifact.presignedMonoUrl",
        "artifact.recording.mono.combinedUrl",
        "artifact.recordingUrl",
        "recordingUrl",
    )
    return arrival(
        SOURCE,
        text(call, "id"),
        value,
        _dialogue(told, messages, started.timestamp() * 1000 if started else _zero(messages)),
        stated,
        read_as="Vapi",
        caller=text(both, "told.customer.number", "call.customer.number", "call.customer.sipUri"),
        usual_channel="left",
        audio_urls=(url,) if url else (),
        ongoing=not reason
        and text(told, "status") not in {"ended", "not-found", "deletion-failed"},
    )


def _zero(messages: list[dict[str, Any]]) -> float:
    spoken = next((each for each in messages if role_of(each) in _SPEAKERS), {})
    return (number(spoken, "time") or 0) - 1000 * (number(spoken, "secondsFromStart") or 0)


def _dialogue(told: dict[str, Any], messages: list[dict[str, Any]], zero_ms: float) -> Dialogue:
    """`time` and `endTime` share a clock. `secondsFromStart` and `duration` do not."""
    dialogue = Dialogue()
    nodes = {
        number(message, "time"): {"node": name}
        for node in entries(told, "artifact.nodes")
        if (name := text(node, "nodeName"))
        for message in entries(node, "messages")
    }
    for each in messages:
        role, time = role_of(each), number(each, "time")
        at_ms = ms(time, 1, zero_ms) if time else ms(number(each, "secondsFromStart"))
        node = nodes.get(time, {})
        if (role in _SPEAKERS or "endTime" in each) and (said := words_in(each, "message")):
            end_ms = ms(number(each, "endTime") or None, 1, zero_ms)
            dialogue.say(_SPEAKERS.get(role, "unknown"), said, **span(at_ms, end_ms), **node)
        elif role == "system":
            dialogue.instruct(words_in(each, "message"))
        elif role == "tool_calls":
            for id_, name, arguments in requests_in({"tool_calls": each.get("toolCalls")}):
                dialogue.use_tool(id_, name=name, arguments=arguments, start_ms=at_ms, **node)
        elif role == "tool_call_result":
            failed = {"failed": True} if each.get("error") else {}
            result = each.get("result", each.get("error"))
            dialogue.answer(
                each.get("toolCallId"), each.get("name"), result=result, end_ms=at_ms, **failed
            )
    for each in entries(told, "artifact.performanceMetrics.turnLatencies"):
        dialogue.report(
            ms(number(each, "turnLatency"), 1),
            endpointing=ms(number(each, "endpointingLatency"), 1),
            recogniser=ms(number(each, "transcriberLatency"), 1),
            model=ms(number(each, "modelLatency"), 1),
            voice=ms(number(each, "voiceLatency"), 1),
        )
    return dialogue
