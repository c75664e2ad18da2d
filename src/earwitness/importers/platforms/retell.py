"""Retell: a call, bare or in a webhook's event."""

from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.core.call import EndedBy
from earwitness.core.listening import Speaker
from earwitness.importers.dialogue import Dialogue, arguments_of
from earwitness.importers.platforms.payload import (
    arrival,
    dig,
    ending,
    entries,
    moment,
    ms,
    number,
    role_of,
    scalars,
    span,
    text,
    words_in,
)

SOURCE = "retell"

# Whoever takes a transfer is neither party.
_SPEAKERS: dict[str, Speaker] = {"user": "caller", "agent": "agent", "transfer_target": "unknown"}
_TRANSCRIPTS = (
    "transcript_with_tool_calls",
    "scrubbed_transcript_with_tool_calls",
    "transcript_object",
)
_STAGES = {"asr": "recogniser", "llm": "model", "tts": "voice"}
_ENDINGS: dict[EndedBy, str] = {
    "caller": r"^user_hangup",
    "timeout": r"^(inactivity|max_duration_reached)",
    "agent": r"^(agent_hangup|call_transfer|transfer_bridged|error_(llm|asr|retell))",
}


def recognises(value: dict[str, Any]) -> bool:
    call = dig(value, "call", dict) or value
    return "call_id" in call and not {
        "call_status",
        "transcript_object",
        _TRANSCRIPTS[0],
    }.isdisjoint(call)


def read(value: dict[str, Any]) -> Arrival:
    call = dig(value, "call", dict) or value
    kept = next((key for key in _TRANSCRIPTS if call.get(key)), _TRANSCRIPTS[0])
    began, ended = number(call, "start_timestamp"), number(call, "end_timestamp")
    direction, reason = text(call, "direction"), text(call, "disconnection_reason")
    sides = "to_number", "from_number"
    ours, theirs = reversed(sides) if direction == "outbound" else sides
    cents = number(call, "call_cost.combined_cost")
    ongoing = text(call, "call_status") in {"registered", "ongoing"}
    # The recording runs on through a transfer, and `duration_ms` stops there.
    last = number(call, "transfer_end_timestamp") or ended
    stated = {
        "agent": text(call, "agent_name", "agent_id"),
        "agent_version": text(call, "agent_version"),
        "direction": direction,
        "started_at": moment(began and began / 1000),
        "reported_duration_ms": ms(last, 1, began)
        if began and last
        else ms(number(call, "duration_ms"), 1),
        "cost_usd": None if cents is None or ongoing else round(cents / 100, 8),
        "tools_logged": kept != "transcript_object",
        "variables": (dig(call, "retell_llm_dynamic_variables", dict) or {})
        | (dig(call, "collected_dynamic_variables", dict) or {}),
        "collected": list(dig(call, "collected_dynamic_variables", dict) or ()),
        "ended_by": ending(reason, _ENDINGS),
        "ended_reason": reason,
        "fields": scalars(call.get("metadata"))
        | {
            "agent_id": text(call, "agent_id"),
            "agent_number": text(call, ours),
            "summary": text(call, "call_analysis.call_summary"),
        },
    }
    url = text(
        call,
        "recording_multi_channel_url",
        "scrubbed_recording_multi_channel_url",
        "recording_url",
        "scrubbed_recording_url",
    )
    return arrival(
        SOURCE,
        text(call, "call_id"),
        value,
        _dialogue(call, entries(call, kept)),
        stated,
        read_as="Retell",
        caller=text(call, theirs),
        timed_by_audio=True,
        audio_urls=(url,) if url else (),
        ongoing=ongoing,
    )


def _dialogue(call: dict[str, Any], lines: list[dict[str, Any]]) -> Dialogue:
    dialogue = Dialogue()
    moves = [each for each in lines if role_of(each) == "node_transition"]
    node = text(moves[0], "former_node_name", "former_node_id") if moves else None
    for each in lines:
        role, at_ms = role_of(each), ms(number(each, "time_sec"))
        if role in _SPEAKERS and (said := words_in(each, "content")):
            dialogue.say(_SPEAKERS[role], said, node=node, **_timed(entries(each, "words")))
        elif role == "node_transition":
            node = text(each, "new_node_name", "new_node_id")
        elif role == "tool_call_invocation":
            arguments = arguments_of(each.get("arguments"))
            dialogue.use_tool(
                each.get("tool_call_id"),
                name=each.get("name"),
                arguments=arguments,
                start_ms=at_ms,
                node=node,
            )
        elif role == "tool_call_result":
            worked = dig(each, "successful", bool)
            failed = None if worked is None else not worked
            dialogue.answer(
                each.get("tool_call_id"), result=each.get("content"), end_ms=at_ms, failed=failed
            )
    totals = _figures(call, "e2e")
    # Each stage has a list of its own, which lines up with the totals only if it is as long.
    stages = {ours: _figures(call, theirs) for theirs, ours in _STAGES.items()}
    for at, total in enumerate(totals):
        own = {name: each[at] for name, each in stages.items() if len(each) == len(totals)}
        dialogue.report(total, None, **own)
    return dialogue


def _figures(call: dict[str, Any], stage: str) -> list[int | None]:
    values = dig(call, f"latency.{stage}.values", list) or []
    return [ms(number({"latency": each}, "latency"), 1) for each in values]


def _timed(given: list[dict[str, Any]]) -> dict[str, Any]:
    """An utterance has no times but those of its words."""
    words: list[dict[str, Any]] = [
        {"text": words_in(each, "word")} | span(ms(number(each, "start")), ms(number(each, "end")))
        for each in given
    ]
    starts = [word["start_ms"] for word in words if "start_ms" in word]
    ends = [word["end_ms"] for word in words if "end_ms" in word]
    whole = {"words": words} if len(ends) == len(words) else {}
    return span(min(starts, default=None), max(ends, default=None)) | whole
