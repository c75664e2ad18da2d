"""Each sender's own proof that a request is theirs."""

import base64
import hmac
import re
import time
from collections.abc import Callable, Mapping

type Proof = Callable[[bytes], bool]
"""Whether the body is the one that was signed."""
type Headers = Mapping[str, str]


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _is_recent(epoch_s: float, within_s: int) -> bool:
    return abs(time.time() - epoch_s) <= within_s


def _signed(secret: str, given: list[str], before: str = "", after: str = "") -> Proof:
    def matches(body: bytes) -> bool:
        mac = hmac.new(secret.encode(), before.encode(), "sha256")
        mac.update(body)
        mac.update(after.encode())
        forms = mac.hexdigest(), base64.b64encode(mac.digest()).decode()
        return any(_same(each, form) for each in given for form in forms)

    return matches


def bearer(headers: Headers, secret: str) -> Proof | None:
    """Like each of these, it is None for a request that can be refused unread."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return (lambda _: True) if scheme.lower() == "bearer" and _same(token.strip(), secret) else None


def vapi(headers: Headers, secret: str) -> Proof | None:
    """Its plain secret, a bearer token, or its HMAC with the default names."""
    if "x-signature" not in headers:
        plain = _same(headers.get("x-vapi-secret", ""), secret)
        return (lambda _: True) if plain else bearer(headers, secret)
    at = headers.get("x-timestamp", "")
    if not re.fullmatch(r"[0-9]{10}([0-9]{3})?", at) or not _is_recent(int(at[:10]), 300):
        return None
    return _signed(secret, [headers["x-signature"].removeprefix("sha256=")], before=f"{at}.")


def retell(headers: Headers, secret: str) -> Proof | None:
    found = re.fullmatch(r"v=([0-9]{1,16}),d=(\w+)", headers.get("x-retell-signature", ""))
    if not found or not _is_recent(int(found[1]) / 1000, 300):
        return None
    return _signed(secret, [found[2]], after=found[1])


def elevenlabs(headers: Headers, secret: str) -> Proof | None:
    header = headers.get("elevenlabs-signature", "")
    at = re.search(r"\bt=([0-9]{1,12})\b", header)
    if not at or not _is_recent(int(at[1]), 1800):
        return None
    return _signed(secret, re.findall(r"\bv0=(\w+)", header)[:4], before=f"{at[1]}.")
