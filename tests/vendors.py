"""One invented call as each platform would record it. `test_peers.py` checks these by the SDKs."""

import json
from datetime import UTC, datetime

T0 = 1_790_000_000
CALLER, DESK = "+14155550142", "+14155550100"
LINES = [
    ("agent", 0.5, 2.0, "Maple Dental, how can I help?"),
    ("caller", 2.6, 4.1, "Book me in for Tuesday."),
    ("agent", 5.9, 7.25, "That is booked."),
]
ARGUMENTS, RESULT, PROMPT = {"day": "Tuesday"}, "booked", "You book visits."


def iso(seconds):
    return (
        datetime.fromtimestamp(seconds, UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )


def vapi(id_="3f2b8c1e-7a40-4d1b-9c55-0e6f1a2b3c4d", at=T0, lines=LINES, **more):
    def said(who, start, end, text):
        role, drift = ("bot", 0.3) if who == "agent" else ("user", 0)
        times = {"time": (at + start) * 1000, "endTime": (at + end) * 1000, "duration": 99}
        return {"role": role, "message": text, "secondsFromStart": start - drift} | times

    def step(role, start, **rest):
        return {"role": role, "time": (at + start) * 1000, "secondsFromStart": start} | rest

    request = {
        "id": "t1",
        "type": "function",
        "function": {"name": "book", "arguments": json.dumps(ARGUMENTS)},
    }
    messages = [step("system", 0, message=PROMPT), *(said(*each) for each in lines)]
    messages[3:3] = [
        step("tool_calls", 4.5, message="", toolCalls=[request]),
        step("tool_call_result", 5.0, toolCallId="t1", name="book", result=RESULT),
    ]
    latency = {
        "turnLatency": 1300,
        "modelLatency": 700,
        "voiceLatency": 250,
        "transcriberLatency": 150,
    }
    return {
        "id": id_,
        "orgId": "org",
        "type": "inboundPhoneCall",
        "status": "ended",
        "createdAt": iso(at),
        "updatedAt": iso(at + 9),
        "startedAt": iso(at),
        "endedAt": iso(at + 8),
        "endedReason": "customer-ended-call",
        "cost": 0.12,
        "assistantId": "assistant-1",
        "assistantVersion": "7",
        "customer": {"number": CALLER},
        "monitor": {"controlUrl": "https://vapi.example/hunter2/control"},
        "artifact": {
            "messages": messages,
            "variableValues": {"site": "north"},
            "assistantActivations": [{"assistantName": "Jenny"}],
            "nodes": [{"nodeName": "booking", "messages": messages[-1:]}],
            "performanceMetrics": {"turnLatencies": [latency]},
        },
    } | more


def vapi_report(call):
    stale = {
        key: call[key] for key in ("id", "orgId", "type", "createdAt", "updatedAt", "assistantId")
    }
    told = (
        "startedAt",
        "endedAt",
        "endedReason",
        "cost",
        "artifact",
        "customer",
        "assistantVersion",
    )
    message = {
        "type": "end-of-call-report",
        "call": stale | {"status": "queued"},
        "analysis": {"summary": "A booking."},
    }
    return {"message": message | {key: call[key] for key in told}}


def retell(id_="call_0123456789abcdef01234567", at=T0, lines=LINES, **more):
    def said(who, start, end, text):
        step = (end - start) / len(text.split())
        words = [
            {"word": f"{w} ", "start": start + n * step, "end": start + (n + 1) * step}
            for n, w in enumerate(text.split())
        ]
        return {"role": who.replace("caller", "user"), "content": text, "words": words}

    entries = [said(*each) for each in lines]
    nodes = {
        "former_node_id": "1",
        "former_node_name": "greeting",
        "new_node_id": "2",
        "new_node_name": "booking",
    }
    entries[2:2] = [
        {"role": "node_transition"} | nodes,
        {
            "role": "tool_call_invocation",
            "tool_call_id": "t1",
            "name": "book",
            "arguments": json.dumps(ARGUMENTS),
            "time_sec": 4.5,
        },
        {
            "role": "tool_call_result",
            "tool_call_id": "t1",
            "content": RESULT,
            "successful": True,
            "time_sec": 5.0,
        },
    ]
    return {
        "call_id": id_,
        "call_type": "phone_call",
        "call_status": "ended",
        "agent_id": "agent_1",
        "agent_name": "Jenny",
        "agent_version": 7,
        "direction": "inbound",
        "from_number": CALLER,
        "to_number": DESK,
        "start_timestamp": int(at * 1000),
        "end_timestamp": int(at * 1000) + 8000,
        "disconnection_reason": "user_hangup",
        "retell_llm_dynamic_variables": {"site": "north"},
        "public_log_url": "https://retell.example/log?X-Amz-Signature=hunter2",
        "call_cost": {
            "combined_cost": 12,
            "product_costs": [],
            "total_duration_seconds": 8,
            "total_duration_unit_price": 1,
        },
        "latency": {
            "e2e": {"values": [1300]},
            "llm": {"values": [700]},
            "tts": {"values": [250, 240]},
        },
        "transcript_with_tool_calls": entries,
    } | more


def elevenlabs(id_="conv_0123456789abcdefghij", at=T0, **more):
    entries = [
        {"role": who.replace("caller", "user"), "message": text, "time_in_call_secs": int(start)}
        for who, start, _, text in LINES
    ]
    metrics = {
        "convai_ttf_audio_since_silence": {"elapsed_time": 1.3},
        "convai_llm_service_ttfb": {"elapsed_time": 0.7},
    }
    entries[2] |= {
        "conversation_turn_metrics": {"metrics": metrics},
        "agent_metadata": {"agent_id": "agent_1", "workflow_node_id": "booking"},
    }
    tool = {"request_id": "t1", "tool_name": "book", "tool_has_been_called": True}
    entries[2:2] = [
        {
            "role": "agent",
            "message": None,
            "time_in_call_secs": 4,
            "tool_calls": [tool | {"params_as_json": json.dumps(ARGUMENTS)}],
        },
        {
            "role": "agent",
            "message": None,
            "time_in_call_secs": 3,
            "tool_results": [tool | {"result_value": RESULT, "is_error": False, "type": "webhook"}],
        },
    ]
    phone = {
        "type": "twilio",
        "direction": "inbound",
        "phone_number_id": "p",
        "stream_sid": "s",
        "call_sid": "c",
    }
    return {
        "conversation_id": id_,
        "agent_id": "agent_1",
        "agent_name": "Jenny",
        "version_id": "7",
        "status": "done",
        **dict.fromkeys(
            ["has_audio", "has_user_audio", "has_response_audio", "has_auxiliary_audio"], False
        ),
        "transcript": entries,
        "metadata": {
            "start_time_unix_secs": int(at),
            "call_duration_secs": 8,
            "cost": 300,
            "cost_fiat": 0.12,
            "termination_reason": "Call ended by remote party",
            "phone_call": phone | {"agent_number": DESK, "external_number": CALLER},
        },
        "conversation_initiation_client_data": {
            "dynamic_variables": {"site": "north", "secret__crm": "hunter2"}
        },
    } | more


def twilio(id_="RE" + "0" * 32, at=T0, **more):
    date = datetime.fromtimestamp(at, UTC).strftime("%a, %d %b %Y %H:%M:%S +0000")
    return {
        "sid": id_,
        "call_sid": "CA" + id_[2:],
        "status": "completed",
        "channels": 2,
        "duration": "8",
        "start_time": date,
        "date_created": date,
    } | more


TWILIO_CALL = {
    "direction": "inbound",
    "from": CALLER,
    "to": DESK,
    "price": "-0.12",
    "price_unit": "USD",
}


def livekit_items():
    def said(who, start, end, text):
        spoke = {"started_speaking_at": T0 + start, "stopped_speaking_at": T0 + end}
        role = {"agent": "assistant", "caller": "user"}[who]
        return {
            "id": f"i{start}",
            "type": "message",
            "role": role,
            "content": [text],
            "created_at": T0 + end + 0.4,
            "metrics": spoke,
        }

    items = [said(*each) for each in LINES]
    items[2]["metrics"] |= {"e2e_latency": 1.3, "llm_node_ttft": 0.7}
    tool = {"call_id": "t1", "name": "book"}
    items[2:2] = [
        {"id": "h", "type": "agent_handoff", "new_agent_id": "booking", "created_at": T0 + 4.4},
        {
            "id": "f",
            "type": "function_call",
            "arguments": json.dumps(ARGUMENTS),
            "created_at": T0 + 4.5,
        }
        | tool,
        {
            "id": "o",
            "type": "function_call_output",
            "output": RESULT,
            "is_error": False,
            "created_at": T0 + 5,
        }
        | tool,
    ]
    return [{"id": "g", "type": "agent_handoff", "new_agent_id": "Jenny", "created_at": T0}, *items]


def livekit():
    return {
        "job_id": "AJ_0123456789ab",
        "room": "room-1",
        "audio_recording_started_at": T0,
        "timestamp": T0 + 9,
        "events": [{"type": "close", "reason": "participant_disconnected"}],
        "chat_history": {"items": livekit_items()},
    }


def contact_lens():
    ids = {"agent": "p-1", "caller": "p-2"}
    return {
        "Version": "1.1.0",
        "LanguageCode": "en-US",
        "CustomerMetadata": {"ContactId": "9d1c2b3a-0000-4000-8000-5e6f7a8b9c0d"},
        "Participants": [
            {"ParticipantId": "p-1", "ParticipantRole": "AGENT"},
            {"ParticipantId": "p-2", "ParticipantRole": "CUSTOMER"},
        ],
        "Transcript": [
            {
                "ParticipantId": ids[who],
                "Content": text,
                "BeginOffsetMillis": int(start * 1000),
                "EndOffsetMillis": round(end * 1000),
            }
            for who, start, end, text in LINES
        ],
    }


def otlp(spans, trace="ab" * 16):
    """Each span is its id, its parent's, its name, its start, its end and its attributes."""
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    listed = [
        {
            "traceId": trace,
            "spanId": f"{id_:016x}",
            "parentSpanId": f"{parent:016x}" if parent else "",
            "name": name,
            "startTimeUnixNano": str(T0 * 10**9 + round(start * 1e9)),
            "endTimeUnixNano": str(T0 * 10**9 + round(end * 1e9)),
            "attributes": [{"key": k, "value": {kinds[type(v)]: v}} for k, v in attributes.items()],
        }
        for id_, parent, name, start, end, attributes in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": listed}]}]}


TEXTS = [text for *_, text in LINES]
LIVEKIT_SPANS = [
    (3, 2, "agent_speaking", 0.5, 2.0, {"lk.participant_id": "a"}),
    (2, 1, "agent_turn", 0.1, 2.0, {"lk.response.text": TEXTS[0]}),
    (5, 4, "user_speaking", 2.6, 4.1, {"lk.participant_id": "u"}),
    (4, 1, "user_turn", 2.6, 4.4, {"lk.pii.user_transcript": TEXTS[1]}),
    (
        6,
        1,
        "agent_turn",
        3.9,
        4.3,
        {"lk.pii.response.text": "Never played.", "lk.interrupted": True},
    ),
    (
        8,
        7,
        "function_tool",
        4.5,
        5.0,
        {
            "lk.function_tool.name": "book",
            "lk.pii.function_tool.arguments": json.dumps(ARGUMENTS),
            "lk.pii.function_tool.output": RESULT,
        },
    ),
    (9, 7, "agent_speaking", 5.9, 7.25, {"lk.participant_id": "a"}),
    (7, 1, "agent_turn", 4.4, 7.3, {"lk.pii.response.text": TEXTS[2], "lk.e2e_latency": 1.3}),
    (1, 0, "agent_session", 0.0, 8.0, {"lk.job_id": "AJ_0123456789ab", "lk.agent_name": "Jenny"}),
]
HISTORY = [
    {"role": "system", "content": PROMPT},
    {"role": "assistant", "content": TEXTS[0]},
    {"role": "user", "content": TEXTS[1]},
    {
        "role": "assistant",
        "tool_calls": [
            {
                "id": "t1",
                "type": "function",
                "function": {"name": "book", "arguments": json.dumps(ARGUMENTS)},
            }
        ],
    },
    {"role": "tool", "tool_call_id": "t1", "content": RESULT},
]
PIPECAT_SPANS = [
    (1, 0, "conversation", 0.0, 8.0, {"conversation.id": "visit-1", "conversation.type": "voice"}),
    (2, 1, "turn", 0.0, 2.6, {"turn.number": 1}),
    (3, 2, "tts", 0.5, 0.9, {"text": "Maple Dental,"}),
    (4, 2, "tts", 0.9, 1.4, {"text": "how can I help?"}),
    (5, 1, "turn", 2.6, 8.0, {"turn.number": 2, "turn.user_bot_latency_seconds": 1.3}),
    (6, 5, "stt", 2.6, 4.3, {"transcript": TEXTS[1], "is_final": True}),
    (7, 5, "llm", 4.3, 4.5, {"input": json.dumps(HISTORY[:3]), "metrics.ttfb": 0.7}),
    (8, 5, "llm", 5.0, 5.8, {"input": json.dumps(HISTORY), "output": TEXTS[2]}),
    (9, 5, "tts", 5.9, 6.3, {"text": TEXTS[2]}),
]
