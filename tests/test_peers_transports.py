"""The mocks' messages, and ours, against each vendor's own package."""

import asyncio
import json
import socket
from functools import cache
from queue import Queue
from unittest.mock import Mock

import pytest
from dialects import DIALECTS
from hosts import configure, in_front_of, websocket_server
from lines import Agent, Exchange, recorded
from platform_servers import KEY
from pydantic import TypeAdapter
from stage import write_json

import earwitness
from earwitness import Plan
from earwitness.audio.pcm import Format
from earwitness.core.agent import AgentSettings
from earwitness.simulation.dialling import Identity, Ringing
from earwitness.simulation.transports import own
from earwitness.workflows import placing

pytestmark = pytest.mark.peers
TOOL = {"name": "book", "description": "Books.", "parameters": {"type": "object"}}


@pytest.fixture
def talk(monkeypatch):
    """A call with words, a tool, keys and a barge-in: ours, theirs, and requests to the API."""
    monkeypatch.setenv("AGENT_KEY", KEY)
    monkeypatch.setattr(placing, "Exchange", lambda: exchange)
    exchange = Exchange()

    def place(protocol, **more):
        dialect = DIALECTS[protocol]()
        events = [*dialect.says("caller", "Hi"), *dialect.uses("book", {"size": 2})]
        events += dialect.says("agent", "Done")
        agent = Agent(
            replies=("Our prices",) * 4, yields_ms=200, events=events, sends=dialect.sends
        )
        said = {"Hello?": "I'd like", "Sorry, let me stop you there.": "Wait, stop"}
        write_json("clips.yaml", {text: recorded(start).name for text, start in said.items()})
        case = {"script": ["Hello?", {"press": "1"}], "manner": {"barge_ins": 1}}
        write_json("case.yaml", case | {"variables": {"site": "north"}})
        with in_front_of(exchange.add("agent", agent), protocol) as (settings, requests):
            configure(settings | more)
            earwitness.run(Plan(suite="case.yaml", arms={"desk": "desk"}, voice={"clips": "."}))
        [wire] = exchange.wires
        return [each for _, each in wire.sent], wire.told, requests

    return place


adapter = cache(TypeAdapter)


def whole(type_, message):
    """Of that type, with no field that it lacks."""
    made = adapter(type_).validate_python(message)
    assert not made.model_extra, made.model_extra
    return made


def test_openai_realtime(talk):
    from openai.types.realtime import RealtimeClientEvent, RealtimeServerEvent

    write_json("tools.json", [{"type": "function", "function": TOOL}])
    ours, theirs, _ = talk("realtime", tools="tools.json")
    kinds = {whole(RealtimeClientEvent, each).type for each in ours}
    assert kinds == {
        "session.update",
        "input_audio_buffer.append",
        "response.create",
        "conversation.item.create",
        "conversation.item.truncate",
    }
    session = whole(RealtimeClientEvent, ours[0]).session
    assert not session.model_extra and session.tools[0].name == "book"
    assert session.audio.input.format.rate == 24_000
    assert len({whole(RealtimeServerEvent, each).type for each in theirs}) == 8


def test_vapi(talk):
    from vapi import types

    ours, theirs, requests = talk("vapi")
    [body] = (asked for path, asked, _ in requests if path == "/call")
    assert body.keys() == {"assistantId", "assistantOverrides", "transport"}
    assert whole(types.AssistantOverrides, body["assistantOverrides"]).variable_values == {
        "site": "north"
    }
    transport = {name: each for name, each in body["transport"].items() if name != "provider"}
    assert whole(types.VapiWebsocketTransport, transport).audio_format.sample_rate == 16_000
    [last] = (each for each in ours if isinstance(each, dict))
    whole(types.ClientInboundMessage, {"message": last})
    named = {
        "transcript": types.ClientMessageTranscript,
        "tool-calls": types.ClientMessageToolCalls,
        "tool-calls-result": types.ClientMessageToolCallsResult,
        "user-interrupted": types.ClientMessageUserInterrupted,
    }
    assert {whole(named[e["type"]], e).type for e in theirs if isinstance(e, dict)} == {*named}


def test_elevenlabs_by_its_types(talk):
    from elevenlabs import types

    ours, theirs, _ = talk("elevenlabs")
    named = {
        "conversation_initiation_client_data": types.ConversationInitiationClientDataRequestInput,
        "client_tool_result": types.ClientToolResultItem,
        "client_tool_call": types.ClientToolCallEvent,
        "agent_response": types.AgentResponseClientEvent,
    }
    typed = [each for each in ours + theirs if each and each.get("type") in named]
    for each in typed:
        whole(named[each["type"]], {name: part for name, part in each.items() if name != "type"})
    assert len(typed) == len(named)


def test_elevenlabs_own_client_answers_the_mock_as_we_do(talk):
    """Its package has no types for the other messages."""
    from elevenlabs import ElevenLabs
    from elevenlabs.conversational_ai.conversation import ClientTools, Conversation

    ours, theirs, _ = talk("elevenlabs")
    its, audio, heard, tools = Queue(), Mock(), [], ClientTools()
    audio.start.side_effect = lambda send: send(b"\xff" * 160)
    tools.register("book", lambda _: "ok")

    def handle(peer):
        for each in theirs:
            peer.send(json.dumps(each))
        its.put([json.loads(peer.recv()) for _ in range(4)])

    with websocket_server(handle) as url, in_front_of(url, "elevenlabs") as (agent, _):
        conversation = Conversation(
            ElevenLabs(api_key=KEY, base_url=agent["platform_url"]),
            "desk",
            requires_auth=True,
            audio_interface=audio,
            client_tools=tools,
            callback_user_transcript=heard.append,
            callback_agent_response=heard.append,
        )
        conversation.start_session()
        shapes = {each.get("type"): each.keys() for each in its.get(timeout=30)}
        assert conversation.wait_for_session_end() == "id1"
    assert heard == ["Hi", "Done"] and audio.output.called and audio.interrupt.called
    assert {each.get("type") for each in ours if each} == {*shapes}
    assert all(each.keys() <= shapes[each.get("type")] for each in ours if each)


def test_pipecat(talk):
    from pipecat.frames.protobufs.frames_pb2 import Frame
    from pipecat.processors.frameworks.rtvi import models
    from pipecat.serializers.protobuf import ProtobufFrameSerializer

    async def read(messages):
        return [await ProtobufFrameSerializer().deserialize(each) for each in messages]

    ours, theirs, _ = talk("pipecat")
    frames = asyncio.run(read(ours))
    assert {(e.sample_rate, len(e.audio)) for e in frames if hasattr(e, "audio")} == {(16_000, 640)}
    ready, key, last = (whole(models.Message, e.message) for e in frames if hasattr(e, "message"))
    assert whole(models.ClientReadyData, ready.data).version[0] == models.PROTOCOL_VERSION[0]
    assert whole(models.DTMFInputData, key.data).buttons and last.type == "disconnect-bot"
    parsed = [Frame.FromString(each) for each in theirs]
    assert {each.WhichOneof("frame") for each in parsed} == {"audio", "message", "interruption"}
    named = {
        "user-transcription": models.UserTranscriptionMessage,
        "bot-tts-text": models.BotTTSTextMessage,
        "llm-function-call-in-progress": models.LLMFunctionCallInProgressMessage,
        "llm-function-call-stopped": models.LLMFunctionCallStoppedMessage,
    }
    events = [json.loads(each.message.data) for each in parsed if each.message.data]
    assert {whole(named[each["type"]], each).type for each in events} == {*named}


def test_livekits_verifier_takes_our_token_and_a_missing_server_is_named(cli, monkeypatch):
    from livekit import api

    monkeypatch.setenv("LIVEKIT_API_KEY", "key")
    monkeypatch.setenv("LIVEKIT_API_SECRET", secret := "s" * 32)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{closed.getsockname()[1]}"
        configure(agent := {"call": url, "protocol": "livekit", "dispatch": "desk"})
        [row] = cli("doctor", "--agent", "desk", "--json", code=1).rows
    assert row["checks"][0]["name"] == "address" and "no room" in row["checks"][0]["detail"]
    dial = own.livekit(
        Ringing(AgentSettings(**agent), Identity("CA1", "+1")), Format("pcm16", 16_000)
    )
    claims = api.TokenVerifier("key", secret).verify(dial.headers["Authorization"].split()[1])
    assert (claims.video.room, claims.room_config.agents[0].agent_name) == (
        "earwitness-CA1",
        "desk",
    )
