"""Who is calling, where to, and whose fault it is if the call cannot be placed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlsplit

from earwitness.agents.definitions import Definition
from earwitness.agents.stepping import CrashError
from earwitness.config.settings import SipSettings
from earwitness.core.agent import AgentSettings, Moment, RefusalError, SetUpError
from earwitness.core.errors import InputError
from earwitness.line import twilio
from earwitness.line.orders import Dial, Unreached

_BUSY = {408, 429, 480, 486, 502, 503, 504, 529, 600, 603}
"""In HTTP and in SIP."""
AGENT_NUMBER = "+12025550100"
_SHORTEST_KEY = 6
_NUMBERS = 780 * 100
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Identity(NamedTuple):
    call_id: str
    number: str


def identity(serial: int, number: str | None = None) -> Identity:
    """Unless one is given, a number that is set aside for fiction. 78,000 in a row differ."""
    area, last = divmod(serial % _NUMBERS, 100)
    return Identity(twilio.sid("CA"), number or f"+1{210 + area}55501{last:02}")


@dataclass(frozen=True)
class Ringing:
    """All that a transport may need to place one call."""

    agent: AgentSettings
    who: Identity
    variables: Mapping[str, Any] = field(default_factory=dict)
    answers: bool = False
    """Whether the agent is the one who rang."""
    greets: bool = True
    sip: SipSettings = field(default_factory=SipSettings)
    definition: Definition = field(default_factory=Definition)
    start: Moment | None = None
    """These two are for a model whose prompt we host."""

    def filled(self, text: str, *, in_url: bool = False) -> str:
        values = {"caller_id": self.who.number, "call_id": self.who.call_id}

        def value(found: re.Match[str]) -> str:
            given = values.get(found[1], self.variables.get(found[1], os.environ.get(found[1])))
            if given is None:
                raise SetUpError(
                    f"{found[0]} is neither a variable of the call nor in the environment"
                )
            return quote(str(given), safe="") if in_url else str(given)

        return _VARIABLE.sub(value, text)

    @property
    def url(self) -> str:
        return self.filled(str(self.agent.call), in_url=True)

    @property
    def parameters(self) -> dict[str, str]:
        return {name: self.filled(value) for name, value in self.agent.parameters.items()}


def shown(url: str) -> str:
    """Its query may hold a key."""
    return re.split("[?#]", url)[0]


def check_address(url: str, *, may_be_webhook: bool = False) -> None:
    try:
        parts = urlsplit(url)
        schemes = ("ws", "wss", "http", "https")[: 4 if may_be_webhook else 2]
        is_sound = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or "@" in parts.netloc or not url.isprintable() or " " in url:
        hook = ", or a voice webhook like https://host/voice" * may_be_webhook
        raise InputError(f"the address must be like ws://host:port/path{hook}, with no key in it")


def named(settings: AgentSettings) -> set[str]:
    """The variables in its address and parameters. Any may be a key."""
    return set(_VARIABLE.findall(" ".join([str(settings.call), *settings.parameters.values()])))


def keys_of(settings: AgentSettings, variables: Mapping[str, Any]) -> set[str]:
    """What it is given from the environment."""
    names = {*named(settings), settings.api_key_env or ""} - variables.keys()
    return {value for name in names if len(value := os.environ.get(name, "")) >= _SHORTEST_KEY}


def secrets_in(dial: Dial, ringing: Ringing) -> tuple[str, ...]:
    """The longest first, and each as an address would have it too."""
    found = keys_of(ringing.agent, ringing.variables)
    found |= {value for _, value in parse_qsl(urlsplit(dial.url).query)}
    found |= {dial.headers.get("Authorization", "").removeprefix("Bearer ")}
    forms = {form for each in found for form in (each, quote(each, safe=""))}
    return tuple(
        sorted((each for each in forms if len(each) >= _SHORTEST_KEY), key=len, reverse=True)
    )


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


def failure(url: str, report: Unreached) -> Exception:
    message, status = f"{shown(url)} {report.problem}", report.status
    if status is None or status in _BUSY:
        return RefusalError(message, status=status)
    return CrashError(message) if 500 <= status < 600 else SetUpError(message, status=status)
