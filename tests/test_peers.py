"""Our fixtures and mock servers, held against the vendors' own SDKs."""

import asyncio
import json
from pathlib import Path

import pytest
import vendors
from platform_servers import ACCOUNT, KEY, Platform, serving
from stage import write_json
from vendors import T0, TEXTS

import earwitness

pytestmark = [pytest.mark.peers, pytest.mark.usefixtures("project")]


def test_the_fixtures_are_of_the_sdks_types():
    from elevenlabs import GetConversationResponseModel
    from retell.types import PhoneCallResponse
    from vapi.types import Call, ServerMessageEndOfCallReport, ToolCallMessage, UserMessage

    call = Call.model_validate(vendors.vapi())
    assert not call.model_extra and not call.artifact.model_extra
    assert call.artifact.performance_metrics.turn_latencies[0].turn_latency == 1300
    messages = vendors.vapi()["artifact"]["messages"]
    assert UserMessage.model_validate(messages[2]).end_time == (T0 + 4.1) * 1000
    assert ToolCallMessage.model_validate(messages[3]).tool_calls
    report = ServerMessageEndOfCallReport.model_validate(
        vendors.vapi_report(vendors.vapi())["message"]
    )
    assert not report.model_extra and report.cost == 0.12

    retell = PhoneCallResponse.model_validate(vendors.retell())
    assert not retell.model_extra and retell.latency.e2e.values == [1300]

    eleven = GetConversationResponseModel.model_validate(vendors.elevenlabs())
    assert not eleven.model_extra and not eleven.metadata.model_extra
    assert eleven.transcript[2].tool_calls[0].tool_name == "book"


def listed_by_sdk(name, url):
    if name == "vapi":
        from vapi import Vapi

        return [each.id for each in Vapi(token=KEY, base_url=url).calls.list(limit=100)]
    if name == "twilio":
        from twilio.rest import Client

        client = Client(ACCOUNT, KEY)
        client.api.base_url = url
        return [each.sid for each in client.recordings.stream(page_size=2)]
    from elevenlabs import ElevenLabs
    from retell import Retell

    found, cursor = [], {}
    while True:
        if name == "retell":
            client = Retell(api_key=KEY, base_url=url, _strict_response_validation=True)
            page = client.call.list(limit=2, sort_order="ascending", **cursor)
            found += [client.call.retrieve(each.call_id).call_id for each in page.items]
            cursor = {"pagination_key": page.pagination_key}
        else:
            client = ElevenLabs(api_key=KEY, base_url=url).conversational_ai.conversations
            page = client.list(page_size=2, **cursor)
            found += [
                client.get(each.conversation_id).conversation_id for each in page.conversations
            ]
            cursor = {"cursor": page.next_cursor}
        if not page.has_more:
            return found


@pytest.mark.parametrize("name", ["vapi", "retell", "elevenlabs", "twilio"])
def test_each_sdk_can_page_through_our_mock_of_its_api(name):
    platform = Platform(name)
    ids = [platform.add(number, T0 + number) for number in range(5)]
    with serving(platform) as server:
        assert sorted(listed_by_sdk(name, server.url)) == ids


def texts():
    [found] = earwitness.calls()
    return [each.text for each in found.call.supplied.utterances], found.call


def test_a_report_that_livekit_writes():
    from livekit.agents import AgentSession, ChatContext, CloseEvent, CloseReason
    from livekit.agents.voice.report import SessionReport

    async def report():
        return SessionReport(
            job_id="AJ_1",
            room_id="RM_1",
            room="room",
            options=AgentSession(vad=None, turn_handling={"turn_detection": "manual"}).options,
            events=[CloseEvent(reason=CloseReason.PARTICIPANT_DISCONNECTED)],
            chat_history=ChatContext.from_dict({"items": vendors.livekit_items()}),
            audio_recording_started_at=T0,
        ).to_dict()

    Path("report.json").write_text(json.dumps(asyncio.run(report()), default=str))
    earwitness.import_calls("report.json")
    said, call = texts()
    assert (said, call.ended_by, call.supplied.utterances[1].span.end_ms) == (TEXTS, "caller", 4100)


def test_livekits_names_for_its_attributes():
    from livekit.agents.telemetry import trace_types

    theirs = {str(each).replace(".pii.", ".") for each in vars(trace_types).values()}
    assert {
        key.replace(".pii.", ".") for *_, attributes in vendors.LIVEKIT_SPANS for key in attributes
    } <= theirs


def test_a_trace_that_pipecat_and_the_opentelemetry_sdk_write():
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pipecat.utils.tracing import service_attributes as pipecat

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("pipecat").start_as_current_span
    with (
        span("conversation", attributes={"conversation.id": "c", "conversation.type": "voice"}),
        span("turn"),
    ):
        with span("tts") as each:
            pipecat.add_tts_span_attributes(each, "Tts", "m", "v", text=TEXTS[0])
        with span("stt") as each:
            pipecat.add_stt_span_attributes(each, "Stt", "m", transcript=TEXTS[1], is_final=False)
        with span("llm") as each:
            pipecat.add_llm_span_attributes(each, "Llm", "m", messages=json.dumps(vendors.HISTORY))
        with span("tts") as each:
            pipecat.add_tts_span_attributes(each, "Tts", "m", "v", text=TEXTS[2])
    Path("trace.bin").write_bytes(encode_spans(exporter.get_finished_spans()).SerializeToString())
    earwitness.import_calls("trace.bin")
    said, call = texts()
    assert (said, call.prompt, call.tool_calls[0].result) == (TEXTS, vendors.PROMPT, "booked")


def test_a_context_that_pipecat_keeps():
    from pipecat.processors.aggregators.llm_context import LLMContext

    earwitness.import_calls(write_json("a.json", LLMContext(vendors.HISTORY).get_messages()))
    assert texts()[0] == TEXTS[:2]
