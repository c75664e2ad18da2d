"""From an agent's settings to a line that can be dialled, for each protocol."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.config.settings import SipSettings
from earwitness.core.agent import AgentSettings
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.line import realtime
from earwitness.line.orders import Dial
from earwitness.net.keys import key_from
from earwitness.simulation.dialling import Ringing, check_address, shown
from earwitness.simulation.transports import hosted, own, telephone


class Transport(NamedTuple):
    dial: Callable[[Ringing, Format], Dial]
    modules: tuple[str, ...]
    """Of `line`, which its calls need."""
    format: Format | None = None
    """If None, PCM at the agent's `rate_hz`."""
    has_keys: bool = False
    """If not, key presses go as tones."""
    key_env: str | None = None
    """The variable that must hold its key, unless the agent names another."""
    needs: tuple[str, ...] = ()
    """Packages of the extra that has its name."""


TRANSPORTS = {
    "twilio": Transport(own.twilio, ("websocket", "twilio"), TELEPHONE, has_keys=True),
    "pcm": Transport(own.pcm, ("websocket", "plain")),
    "pipecat": Transport(own.pipecat, ("websocket", "pipecat"), has_keys=True),
    "livekit": Transport(
        own.livekit,
        ("livekit", "plain"),
        key_env="LIVEKIT_API_KEY",
        needs=("livekit", "livekit.rtc", "livekit.api"),
    ),
    "vapi": Transport(hosted.vapi, ("websocket", "vapi"), key_env="VAPI_API_KEY"),
    "elevenlabs": Transport(hosted.elevenlabs, ("websocket", "elevenlabs")),
    "realtime": Transport(
        hosted.realtime, ("websocket", "realtime"), realtime.FORMAT, key_env="OPENAI_API_KEY"
    ),
    "sip": Transport(
        telephone.sip, ("sip",), TELEPHONE, has_keys=True, needs=("aiosipua", "aiortp")
    ),
}


def of(agent: AgentSettings) -> Transport:
    return TRANSPORTS[agent.protocol or "pcm"]


def format_of(agent: AgentSettings) -> Format:
    return of(agent).format or Format("pcm16", agent.rate_hz)


def check(agent: AgentSettings, sip: SipSettings) -> None:
    """What can be, with no call and no request."""
    if not all(map(find_spec, of(agent).needs)):
        raise InputError(f'that takes an extra: pip install ".[{agent.protocol}]"')
    if variable := agent.api_key_env or of(agent).key_env:
        key_from(variable)
    if agent.protocol == "sip":
        telephone.route(agent, sip)
    elif agent.protocol in hosted.NAMES:
        hosted.check(agent)
    elif agent.call:
        check_address(agent.call, may_be_webhook=agent.protocol == "twilio")


def pinned(agent: AgentSettings) -> dict[str, Any]:
    if agent.practice:
        from earwitness.simulation.practice import version

        return {"practice": version()} | agent.practice.model_dump(exclude_defaults=True)
    url = str(agent.call)
    found = {
        "call": shown(url),
        "protocol": agent.protocol,
        "rate_hz": not of(agent).format and agent.rate_hz,
        "parameters": (url != shown(url) or agent.parameters) and digest(url, agent.parameters),
        "dispatch": agent.dispatch,
        "options": agent.options,
        "configuration": hosted.configuration(agent),
        "version": agent.version,
    }
    return {name: value for name, value in found.items() if value}
