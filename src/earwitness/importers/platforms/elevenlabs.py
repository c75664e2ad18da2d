"""ElevenLabs Agents: a conversation, and the two webhooks that follow one."""

import base64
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
    language,
    moment,
    ms,
    number,
    role_of,
    text,
    words_in,
)

SOURCE = "elevenlabs"

_SPEAKERS: dict[str, Speaker] = {"user": "caller", "agent": "agent"}
_ENDINGS: dict[EndedBy, str] = {
    "agent": r"end_call|transfer",
    "timeout": r"exceeded|time.?out|timed out|silence|inactiv",
    "connection_lost": r"\b1006\b",
    "caller": r"client disconnected|remote party",
}


def recognises(value: dict[str, Any]) -> bool:
    data = dig(value, "data", dict) or value
    return "conversation_id" in data and (
        not {"full_audio", "failure_reason", "start_time_unix_secs"}.isdisjoint(data)
        or "start_time_unix_secs" in (dig(data, "metadata", dict) or ())
        or any(
            isinstance(t, dict) and "time_in_call_secs" in t
            for t in (dig(data, "transcript", list) or [])[:1]
        )
    )


def read(value: dict[str, Any]) -> Arrival:
    data = dig(value, "data", dict) or value
    id_ = text(data, "conversation_id")
    if audio := text(data, "full_audio"):
        sound = base64.b64decode(audio)
        rest = value | {"data": data | {"full_audio": None}} if data is not value else {}
        return arrival(
            SOURCE, id_, rest, Dialogue(), {}, read_as="ElevenLabs audio", embedded_audio=sound
        )
    about = dig(data, "metadata", dict) or data  # a list's summary has these at its top
    given = dig(data, "conversation_initiation_client_data", dict)
    reason = text(about, "termination_reason") or text(data, "failure_reason")
    ongoing = text(data, "status") in {"initiated", "in-progress", "processing"}
    stated = {
        "agent": text(data, "agent_name", "agent_id"),
        "agent_version": text(data, "version_id"),
        "direction": text(about, "phone_call.direction", "direction"),
        "stated_language": language(text(about, "main_language")),
        "started_at": moment(number(about, "start_time_unix_secs")),
        "reported_duration_ms": None if ongoing else ms(number(about, "call_duration_secs")),
        "cost_usd": number(about, "cost_fiat"),  # `cost` is in credits
        "prompt": text(given, "conversation_config_override.agent.prompt.prompt"),
        "tools_logged": True,
        "variables": dig(given, "dynamic_variables", dict),
        "collected": _collected(data, dig(given, "dynamic_variables", dict) or {}),
        "ended_by": ending(reason, _ENDINGS),
        "ended_reason": reason,
        "fields": {
            "agent_id": text(data, "agent_id"),
            "agent_number": text(about, "phone_call.agent_number"),
            "summary": text(data, "analysis.transcript_summary"),
        },
    }
    caller = text(about, "phone_call.external_number") or text(data, "user_phone_number", "user_id")
    dialogue = _dialogue(entries(data, "transcript"))
    return arrival(
        SOURCE, id_, value, dialogue, stated, read_as="ElevenLabs", caller=caller, ongoing=ongoing
    )


def _collected(data: dict[str, Any], variables: dict[str, Any]) -> list[str]:
    """The record has each variable as it was at the end."""
    updated = {
        text(update, "variable_name")
        for line in entries(data, "transcript")
        for result in entries(line, "tool_results")
        for update in entries(result, "dynamic_variable_updates")
    }
    running = (
        "system__time",
        "system__call_duration",
        "system__conversation_history",
        "system__agent_turns",
    )
    return [name for name in variables if name in updated or name.startswith(running)]


def _dialogue(lines: list[dict[str, Any]]) -> Dialogue:
    """Its times are whole seconds, which repeat and run backwards, so the order is the list's."""
    dialogue, recogniser_ms = Dialogue(coarse=True), None
    for each in lines:
        if (speaker := _SPEAKERS.get(role_of(each))) is None:
            continue
        at_ms, node = (
            ms(number(each, "time_in_call_secs")),
            text(each, "agent_metadata.workflow_node_id"),
        )
        # After an interruption, `message` is what was played and `original_message` is not.
        spoke = (said := words_in(each, "message")).strip(". \u2026")
        answers = bool(dialogue.utterances) and dialogue.utterances[-1].speaker == "caller"
        if spoke:
            dialogue.say(
                speaker,
                said,
                start_ms=at_ms,
                node=node,
                interrupted=each.get("interrupted") is True,
            )
        if speaker == "caller":
            recogniser_ms = _took(each, "asr_trailing_service_latency")
        elif spoke and answers:
            dialogue.report(
                _took(each, "ttf_audio_since_silence"),
                dialogue.turn,
                recogniser=recogniser_ms,
                model=_took(each, "llm_service_ttfb"),
                voice=_took(each, "tts_service_ttfb"),
            )
        for tool in entries(each, "tool_calls"):
            dialogue.use_tool(
                tool.get("request_id"),
                while_speaking=bool(spoke) and speaker == "agent",
                name=tool.get("tool_name"),
                arguments=arguments_of(tool.get("params_as_json")),
                start_ms=at_ms,
                node=node,
            )
        for tool in entries(each, "tool_results"):
            result, failed = tool.get("result_value"), dig(tool, "is_error", bool)
            dialogue.answer(
                tool.get("request_id"), tool.get("tool_name"), result=result, failed=failed
            )
    return dialogue


def _took(entry: dict[str, Any], name: str) -> int | None:
    metrics = dig(entry, "conversation_turn_metrics", dict)
    return ms(number(dig(metrics, "metrics", dict) or metrics, f"convai_{name}.elapsed_time"))
