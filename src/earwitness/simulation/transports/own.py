"""Dial an agent that its team runs: by Twilio's protocol, plain PCM, Pipecat's or LiveKit's."""

import json
from datetime import timedelta

from earwitness.agents.stepping import blamed
from earwitness.audio.pcm import Format
from earwitness.line import twiml
from earwitness.line.orders import Dial
from earwitness.line.plain import Plain
from earwitness.line.twilio import ACCOUNT, Twilio
from earwitness.net.keys import bearer, key_from
from earwitness.simulation.dialling import AGENT_NUMBER, Ringing, unfilled


def twilio(ringing: Ringing, _: Format) -> Dial:
    """The key is the auth token, which signs each request and is never sent."""
    agent, who, url, answers = ringing.agent, ringing.who, ringing.url, ringing.answers
    token = key_from(agent.api_key_env) if agent.api_key_env else None
    from_, to = (AGENT_NUMBER, who.number) if answers else (who.number, AGENT_NUMBER)
    parameters = {"from_number": from_, "to_number": to}
    parameters |= {name: str(value) for name, value in ringing.variables.items()}
    if url.startswith("http"):
        form = {
            "AccountSid": ACCOUNT,
            "ApiVersion": "2010-04-01",
            "CallSid": who.call_id,
            "CallStatus": "in-progress" if answers else "ringing",
            "Direction": "outbound-api" if answers else "inbound",
        } | dict(zip(("From", "Caller", "To", "Called"), (from_, from_, to, to), strict=True))
        with unfilled(agent, ringing.variables):
            url, parameters = blamed(lambda: twiml.stream_of(url, form, token))
    codec = Twilio(who.call_id, parameters | ringing.parameters)
    return Dial(url, codec, twiml.signed(token, url, {}))


def _headers(ringing: Ringing) -> dict[str, str]:
    named = {"X-Caller-Id": ringing.who.number, "X-Call-Id": ringing.who.call_id}
    return named | bearer(ringing.agent.api_key_env)


def pcm(ringing: Ringing, format_: Format) -> Dial:
    return Dial(ringing.url, Plain(format_), _headers(ringing))


def pipecat(ringing: Ringing, format_: Format) -> Dial:
    from earwitness.line.pipecat import Pipecat

    return Dial(ringing.url, Pipecat(format_), _headers(ringing))


def livekit(ringing: Ringing, format_: Format) -> Dial:
    """Each call has a new room, to which its token sends the agent."""
    from livekit import api

    agent, who = ringing.agent, ringing.who
    keys = key_from(agent.api_key_env or "LIVEKIT_API_KEY"), key_from("LIVEKIT_API_SECRET")
    token = api.AccessToken(*keys).with_identity(who.number).with_ttl(timedelta(hours=2))
    token.with_grants(api.VideoGrants(room_join=True, room=f"earwitness-{who.call_id}"))
    token.with_metadata(
        told := json.dumps({**ringing.variables, **ringing.parameters}, default=str)
    )
    if agent.dispatch:
        sent = api.RoomAgentDispatch(agent_name=agent.dispatch, metadata=told)
        token.with_room_config(api.RoomConfiguration(agents=[sent]))
    headers = {"Authorization": f"Bearer {token.to_jwt()}"}
    return Dial(ringing.url, Plain(format_), headers, link="livekit")
