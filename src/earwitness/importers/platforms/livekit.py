"""LiveKit Agents: a session report, or a bare chat context."""

from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.core.call import EndedBy
from earwitness.core.listening import Speaker
from earwitness.importers.dialogue import Dialogue, arguments_of
from earwitness.importers.messages import text_of
from earwitness.importers.platforms.payload import (
    arrival,
    dig,
    ending,
    entries,
    moment,
    ms,
    number,
    role_of,
    span,
    text,
    words_in,
)

SOURCE = "livekit"

# `user_initiated` is the SDK's user: the agent's own code.
ENDINGS: dict[EndedBy, str] = {
    "caller": r"participant_disconnected",
    "agent": r"user_initiated|task_completed|error",
}
_SPEAKERS: dict[str, Speaker] = {"user": "caller", "assistant": "agent"}
_ITEMS = {"message", "function_call", "agent_handoff", "agent_config_update"}


def recognises(value: dict[str, Any]) -> bool:
    first = next(iter(dig(value, "items", list) or ()), None)
    return dig(value, "chat_history.items", list) is not None or text(first, "type") in _ITEMS


def read(value: dict[str, Any]) -> Arrival:
    items = entries(value, "chat_history.items") or entries(value, "items")
    times = [
        t
        for each in items
        for key in ("created_at", "metrics.started_speaking_at")
        if (t := number(each, key))
    ]
    # `timestamp` is when the report was made, near the end.
    zero = number(value, "audio_recording_started_at") or min(times, default=0)
    closes = [
        text(each, "reason") for each in entries(value, "events") if each.get("type") == "close"
    ]
    reason = next(iter(closes), None) or text(value, "close_reason")
    agents = [text(each, "new_agent_id") for each in items if each.get("type") == "agent_handoff"]
    added = [
        tool
        for each in items
        for tool in dig(each, "tools_added", list) or ()
        if isinstance(tool, str)
    ]
    stated = {
        "agent": next(iter(agents), None),
        "started_at": moment(zero),
        "tools": [{"name": name} for name in dict.fromkeys(added)],
        "tools_logged": True,
        "ended_by": ending(reason, ENDINGS),
        "ended_reason": reason,
        "fields": {"room": text(value, "room")},
    }
    dialogue = _dialogue(items, zero)
    return arrival(
        SOURCE,
        text(value, "job_id"),
        value,
        dialogue,
        stated,
        read_as="LiveKit report",
        usual_channel="left",
    )


def _dialogue(items: list[dict[str, Any]], zero: float) -> Dialogue:
    dialogue, node = Dialogue(), None
    for each in items:
        kind, at_ms = each.get("type"), ms(number(each, "created_at"), zero=zero)
        speaker = _SPEAKERS.get(role_of(each))
        if kind == "message" and speaker and (said := text_of(each).strip()):
            began, ended = (
                ms(number(each, f"metrics.{edge}_speaking_at"), zero=zero)
                for edge in ("started", "stopped")
            )
            times = span(at_ms, None) if began is None else span(began, ended)
            dialogue.coarse |= began is None  # `created_at` is when the text was written
            dialogue.say(
                speaker, said, node=node, interrupted=each.get("interrupted") is True, **times
            )
            if speaker == "agent" and (total_ms := ms(number(each, "metrics.e2e_latency"))):
                dialogue.report(
                    total_ms,
                    dialogue.turn,
                    model=ms(number(each, "metrics.llm_node_ttft")),
                    voice=ms(number(each, "metrics.tts_node_ttfb")),
                )
        elif role_of(each) in {"system", "developer"}:
            dialogue.instruct(text_of(each))
        elif kind == "agent_config_update":
            dialogue.instruct(words_in(each, "instructions"))
        elif kind == "function_call":
            arguments = arguments_of(each.get("arguments"))
            dialogue.use_tool(
                each.get("call_id"),
                name=each.get("name"),
                arguments=arguments,
                start_ms=at_ms,
                node=node,
            )
        elif kind == "function_call_output":
            failed = dig(each, "is_error", bool)
            dialogue.answer(
                each.get("call_id"), result=each.get("output"), end_ms=at_ms, failed=failed
            )
        elif kind == "agent_handoff":
            node = text(each, "new_agent_id")
    return dialogue
