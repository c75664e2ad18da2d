"""Dial what a vendor hosts: a Vapi assistant, an ElevenLabs agent, or OpenAI's Realtime model."""

import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from pydantic_core import to_json, to_jsonable_python

from earwitness.agents.hosted import platform_web
from earwitness.agents.stepping import blamed
from earwitness.audio.pcm import Format
from earwitness.core.agent import AgentSettings, Moment, SetUpError
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.importers.apis import APIS
from earwitness.importers.platforms.payload import dig, text
from earwitness.line.elevenlabs import ElevenLabs
from earwitness.line.orders import Dial
from earwitness.line.realtime import Realtime
from earwitness.line.vapi import Vapi
from earwitness.net.addresses import host_of
from earwitness.net.keys import bearer
from earwitness.net.web import Web
from earwitness.simulation.dialling import Ringing

NAMES = {"vapi": "an assistant's id", "elevenlabs": "an agent's id", "realtime": "a model's name"}
_OPENAI = "https://api.openai.com/v1"
_PCM = {"format": {"type": "audio/pcm", "rate": 24_000}}


def check(agent: AgentSettings) -> None:
    if not re.fullmatch(r"\w[\w.-]*", str(agent.call), re.ASCII):
        raise InputError(
            f"for {agent.protocol}, give {NAMES[str(agent.protocol)]}; another address for the "
            "platform goes in platform_url"
        )
    if agent.platform_url and not host_of(agent.platform_url):
        raise InputError("platform_url must be like https://host, with no key in it")


def api_of(agent: AgentSettings) -> Web | None:
    """None for a public ElevenLabs agent with no key, and for a protocol that keeps no records."""
    if agent.protocol not in {"vapi", "elevenlabs"}:
        return None
    variable = agent.api_key_env or APIS[agent.protocol].key_env
    return platform_web(agent.protocol, agent, variable) if os.environ.get(variable) else None


def configuration(agent: AgentSettings) -> str | None:
    """A digest of how the platform has it set up now, so that a change in a run is seen."""
    if (web := api_of(agent)) is None:
        return None
    with web:
        if agent.protocol == "vapi":
            found = dig({"it": web.json(f"/assistant/{agent.call}")}, "it", dict) or {}
            return digest({name: each for name, each in found.items() if name != "updatedAt"})
        whole = web.json(f"/v1/convai/agents/{agent.call}")
        return digest([dig(whole, name, dict) for name in ("conversation_config", "workflow")])


def _socket(address: str | None) -> str:
    if not (address and re.fullmatch(r"wss?://[!-~]+", address)):
        raise SetUpError("its platform answered with no WebSocket's address; check platform_url")
    return address


def _variables(ringing: Ringing) -> dict[str, Any]:
    return dict(to_jsonable_python({**ringing.variables, **ringing.parameters}))


def vapi(ringing: Ringing, format_: Format) -> Dial:
    audio = {"format": "pcm_s16le", "container": "raw", "sampleRate": format_.rate_hz}
    body = {
        "assistantId": ringing.agent.call,
        "transport": {"provider": "vapi.websocket", "audioFormat": audio},
        "assistantOverrides": {"variableValues": _variables(ringing)},
    }
    with platform_web("vapi", ringing.agent, ringing.agent.api_key_env) as web:
        made = blamed(lambda: web.json("/call", body=body, attempts=1))
    url = _socket(text(made, "transport.websocketCallUrl"))
    return Dial(url, Vapi(format_), platform_id=text(made, "id"))


def elevenlabs(ringing: Ringing, format_: Format) -> Dial:
    agent = ringing.agent
    if web := api_of(agent):
        asked = {"agent_id": agent.call, "include_conversation_id": "true"}
        with web:
            path = "/v1/convai/conversation/get-signed-url"
            url = _socket(text(blamed(lambda: web.json(path, asked, attempts=1)), "signed_url"))
    else:
        home = _as_socket(agent.platform_url or APIS["elevenlabs"].base_url)
        url = f"{home}/v1/convai/conversation?agent_id={agent.call}"
    variables = {  # it takes nothing nested
        name: each if isinstance(each, str | int | float) else to_json(each).decode()
        for name, each in _variables(ringing).items()
    }
    [id_, *_] = parse_qs(urlsplit(url).query).get("conversation_id", [None])
    return Dial(url, ElevenLabs(format_, variables), platform_id=id_)


def _as_socket(home: str) -> str:
    return re.sub("^http", "ws", home.rstrip("/"))


def realtime(ringing: Ringing, _: Format) -> Dial:
    agent, start = ringing.agent, ringing.start or Moment([], None, [], {}, None, None)
    moment = ringing.definition.applied(replace(start, variables=_variables(ringing)))
    if not moment.prompt:
        raise SetUpError("a Realtime model needs a prompt; name its file as the agent's `prompt`")
    audio = dig(agent.options, "audio", dict) or {}
    session = agent.options | {
        "type": "realtime",
        "instructions": moment.prompt,
        "output_modalities": ["audio"],
        "tools": [
            {"type": "function"} | {k: v for k, v in each["function"].items() if k != "strict"}
            for each in moment.tools
        ],
        "audio": {way: (dig(audio, way, dict) or {}) | _PCM for way in ("input", "output")},
    }
    url = f"{_as_socket(agent.platform_url or _OPENAI)}/realtime?model={quote(str(agent.call))}"
    codec = Realtime(session, greets=ringing.greets and not ringing.answers)
    return Dial(url, codec, bearer(agent.api_key_env or "OPENAI_API_KEY"))
