"""Ask an agent's voice webhook where its stream is, as Twilio does."""

import hmac
from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit
from xml.etree import ElementTree

from earwitness.core.errors import ProviderError
from earwitness.net.addresses import is_private, public_address
from earwitness.net.web import GarbledError, Web

_TIMEOUT_S, _MOST_BYTES, _MOST_REDIRECTS = 15, 2**16, 5


class Stream(NamedTuple):
    url: str
    parameters: dict[str, str]


def signed(token: str | None, url: str, form: Mapping[str, str]) -> dict[str, str]:
    if not token:
        return {}
    text = url + "".join(name + form[name] for name in sorted(form))
    signature = hmac.digest(token.encode(), text.encode(), "sha1")
    return {"X-Twilio-Signature": b64encode(signature).decode()}


def stream_of(webhook: str, form: Mapping[str, str], token: str | None) -> Stream:
    """Raises `GarbledError` if the answer would not have connected a caller."""
    home, url = urlsplit(webhook), webhook
    for _ in range(_MOST_REDIRECTS + 1):
        origin = f"{home.scheme}://{home.netloc}"
        with Web(origin, signed(token, url, form), timeout_s=_TIMEOUT_S, redirects=0) as web:
            answer = web.form(url, form, _MOST_BYTES)
        try:
            verbs = list(ElementTree.fromstring(answer.strip()))
        except ElementTree.ParseError, ValueError, LookupError:
            raise GarbledError("its webhook did not answer with TwiML") from None
        ends = (each for each in verbs if each.tag in {"Connect", "Redirect", "Reject", "Hangup"})
        verb = next(ends, None)
        if verb is not None and (stream := verb.find("Stream")) is not None:
            given = {p.get("name", ""): p.get("value", "") for p in stream.findall("Parameter")}
            return Stream(_checked(stream.get("url", "").strip(), webhook), given)
        if verb is None or verb.tag != "Redirect":
            found = ", ".join(f"<{each.tag[:20]}>" for each in verbs[:5]) or "nothing"
            raise GarbledError(f"its TwiML has {found}, and no <Connect><Stream>")
        url = urljoin(url, (verb.text or "").strip())
    raise GarbledError(f"its TwiML redirects over {_MOST_REDIRECTS} times")


def _checked(url: str, webhook: str) -> str:
    home = urlsplit(webhook)
    try:
        stream = urlsplit(url)
    except ValueError:
        stream = urlsplit("")
    if stream.scheme not in {"ws", "wss"} or not stream.hostname:
        raise GarbledError("the <Stream> in its TwiML has no wss:// address")
    if stream.netloc == home.netloc and home.scheme == "http":
        # Servers write wss:// before their own name, since Twilio reaches them through a tunnel.
        return stream._replace(scheme="ws").geturl()
    if stream.hostname != home.hostname and not is_private(home.hostname or ""):
        try:
            public_address(stream.hostname)
        except ProviderError:
            raise ProviderError(
                f"its TwiML names {stream.hostname}, which Twilio could not reach; if that is "
                "yours, give the stream's own address"
            ) from None
    return url
