"""Dial a SIP address, or a number through a trunk. A number must be one that the project lists."""

import re
from typing import NamedTuple

from earwitness.audio.pcm import Format
from earwitness.config.settings import FILE_NAME, SipSettings
from earwitness.core.agent import AgentSettings, SetUpError
from earwitness.core.errors import InputError
from earwitness.line.orders import Dial
from earwitness.net.keys import key_from
from earwitness.simulation.dialling import Ringing

_HOST = (
    r"(?P<host>[a-z\d][a-z\d.-]*)(?::(?P<port>[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d))?"
)
_ADDRESS = re.compile(rf"sip:(?P<user>[\w.+*~-]+)@{_HOST}(?:;transport=udp)?", re.I | re.A)
_NUMBER = re.compile(r"(?:tel:)?\+?[\d(][\d ().-]*", re.A)


class Route(NamedTuple):
    uri: str
    is_by_trunk: bool


def _bare(number: str) -> str:
    return re.sub(r"^tel:|[ ().-]", "", number) if _NUMBER.fullmatch(number) else number


def _place(found: re.Match[str]) -> tuple[str, str]:
    return found["host"].lower().rstrip("."), found["port"] or "5060"


def route(agent: AgentSettings, sip: SipSettings) -> Route:
    target, trunk = (
        str(agent.call).strip(),
        re.fullmatch(f"(?:sip:)?{_HOST}", sip.trunk or "", re.I),
    )
    if sip.trunk and not trunk:
        raise InputError("sip.trunk must be like host or host:port")
    if agent.api_key_env or (sip.password_env and not trunk):
        raise InputError(
            f"a password goes to one host: set sip.trunk and sip.password_env in {FILE_NAME}"
        )
    if _NUMBER.fullmatch(target):
        if not trunk:
            raise InputError(f"a number is dialled through a trunk; set sip.trunk in {FILE_NAME}")
        target = f"sip:{_bare(target)}@{':'.join(filter(None, trunk.groups()))}"
    if not (found := _ADDRESS.fullmatch(target)):
        raise InputError("give a number, or an address like sip:name@host:port. Only UDP is spoken")
    is_by_trunk, user = bool(trunk and _place(trunk) == _place(found)), found["user"]
    # A gateway may find a number in any name with digits, and a trunk may spell letters as keys.
    is_name = user[0].isalpha() and not re.search(r"\d{7}", re.sub(r"\W", "", user))
    is_at_trunk = trunk and _place(trunk)[0] == _place(found)[0]
    if (is_at_trunk or not is_name) and _bare(user) not in map(_bare, sip.numbers):
        raise InputError(f"{user} is not dialled until sip.numbers lists it, in {FILE_NAME}")
    if not all(re.fullmatch(r"X-[\w-]+", name, re.I | re.A) for name in agent.parameters):
        raise InputError("over SIP, parameters are headers, and their names begin with X-")
    if is_by_trunk and sip.password_env:
        key_from(sip.password_env)
    return Route(target, is_by_trunk)


def sip(ringing: Ringing, _: Format) -> Dial:
    from earwitness.line.rtp import Account, Rtp

    given, headers = ringing.sip, {"X-Call-Id": ringing.who.call_id} | ringing.parameters
    uri, is_by_trunk = route(ringing.agent, given)
    if not all(each.isprintable() for each in headers.values()):
        raise SetUpError("a parameter has a line break, which no SIP header may")
    password = key_from(given.password_env) if is_by_trunk and given.password_env else None
    public = given.public_address and str(given.public_address)
    account = Account(ringing.who.number, given.username, password, public or None)
    return Dial(uri, Rtp(account), headers, link="sip")


def caller_id(agent: AgentSettings, sip: SipSettings) -> str | None:
    """The one number from which the trunk takes calls, if it is so."""
    is_fixed = agent.protocol == "sip" and sip.caller_id and route(agent, sip).is_by_trunk
    return _bare(str(sip.caller_id)) if is_fixed else None
