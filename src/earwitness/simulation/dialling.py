"""From an agent's settings to a line that can be dialled, and whose fault it is if it cannot."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from earwitness.agents.stepping import CrashError, blamed
from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.core.agent import AgentSettings, RefusalError, SetUpError
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.line import twilio, twiml
from earwitness.line.orders import Dial, Unreached
from earwitness.line.plain import Plain
from earwitness.net.keys import bearer, key_from

AGENT_NUMBER = "+12025550100"
_NUMBERS = 780 * 100
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Identity(NamedTuple):
    call_id: str
    number: str


def identity(serial: int, number: str | None = None) -> Identity:
    """Unless one is given, a number that is set aside for fiction. 78,000 in a row differ."""
    area, last = divmod(serial % _NUMBERS, 100)
    return Identity(twilio.sid("CA"), number or f"+1{210 + area}55501{last:02}")


def format_of(settings: AgentSettings) -> Format:
    return TELEPHONE if settings.protocol == "twilio" else Format("pcm16", settings.rate_hz)


def shown(url: str) -> str:
    """Its query may hold a key."""
    return re.split("[?#]", url)[0]


def pinned(settings: AgentSettings) -> dict[str, Any]:
    """It also checks what can be checked before a call."""
    if settings.practice:
        from earwitness.simulation.practice import version

        return {"practice": version()} | settings.practice.model_dump(exclude_defaults=True)
    url = str(settings.call)
    schemes = ("ws", "wss", "http", "https")[: 4 if settings.protocol == "twilio" else 2]
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or "@" in parts.netloc or not url.isprintable() or " " in url:
        hook = ", or a voice webhook like https://host/voice" * (settings.protocol == "twilio")
        raise InputError(f"the address must be like ws://host:port/path{hook}, with no key in it")
    if settings.api_key_env:
        key_from(settings.api_key_env)
    found = {
        "call": shown(url),
        "protocol": settings.protocol,
        "rate_hz": settings.protocol == "pcm" and settings.rate_hz,
        "parameters": (parts.query or settings.parameters) and digest(url, settings.parameters),
        "version": settings.version,
    }
    return {name: value for name, value in found.items() if value}


def _filled(text: str, values: Mapping[str, str], *, in_url: bool = False) -> str:
    def value(found: re.Match[str]) -> str:
        if (given := values.get(found[1], os.environ.get(found[1]))) is None:
            raise SetUpError(f"{found[0]} is neither a variable of the call nor in the environment")
        return quote(given, safe="") if in_url else given

    return _VARIABLE.sub(value, text)


def named(settings: AgentSettings) -> set[str]:
    """The variables in its address and parameters. Any may be a key."""
    return set(_VARIABLE.findall(" ".join([str(settings.call), *settings.parameters.values()])))


@contextmanager
def unfilled(settings: AgentSettings, variables: Mapping[str, Any]) -> Iterator[None]:
    """A failure names the address as it was written."""
    try:
        yield
    except (CrashError, RefusalError, SetUpError) as error:
        message = str(error)
        for name in _VARIABLE.findall(shown(str(settings.call))):
            if value := str(variables.get(name, os.environ.get(name, ""))):
                message = message.replace(quote(value, safe=""), f"${{{name}}}")
        error.args = (message, *error.args[1:])
        raise


def dial_for(
    settings: AgentSettings, who: Identity, variables: Mapping[str, Any], *, answers: bool
) -> Dial:
    """For Twilio, the key is the auth token, which signs each request and is never sent."""
    given = {name: str(value) for name, value in variables.items()}
    values = given | {"caller_id": who.number, "call_id": who.call_id}
    url = _filled(str(settings.call), values, in_url=True)
    if settings.protocol == "pcm":
        headers = {"X-Caller-Id": who.number, "X-Call-Id": who.call_id}
        return Dial(url, Plain(settings.rate_hz), headers | bearer(settings.api_key_env))
    token = key_from(settings.api_key_env) if settings.api_key_env else None
    from_, to = (AGENT_NUMBER, who.number) if answers else (who.number, AGENT_NUMBER)
    parameters = {"from_number": from_, "to_number": to} | given
    if url.startswith("http"):
        form = {
            "AccountSid": twilio.ACCOUNT,
            "ApiVersion": "2010-04-01",
            "CallSid": who.call_id,
            "CallStatus": "in-progress" if answers else "ringing",
            "Direction": "outbound-api" if answers else "inbound",
        } | dict(zip(("From", "Caller", "To", "Called"), (from_, from_, to, to), strict=True))
        with unfilled(settings, variables):
            url, parameters = blamed(lambda: twiml.stream_of(url, form, token))
    parameters |= {name: _filled(value, values) for name, value in settings.parameters.items()}
    return Dial(url, twilio.Twilio(who.call_id, parameters), twiml.signed(token, url, {}))


def failure(url: str, report: Unreached) -> Exception:
    message, status = f"{shown(url)} {report.problem}", report.status
    if status is None or status in {408, 429, 502, 503, 504, 529}:
        return RefusalError(message)
    return CrashError(message) if status >= 500 else SetUpError(message)
