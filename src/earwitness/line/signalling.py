"""One SIP dialogue over UDP, as the caller. Its messages are aiosipua's."""

import asyncio
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote

from aiosipua import (
    Dialog,
    SipDigestAuth,
    SipMessage,
    SipRequest,
    SipResponse,
    parse_address,
    parse_uri,
    stringify_uri,
)
from aiosipua.auth import answer_challenge
from aiosipua.utils import generate_call_id, generate_tag

from earwitness.line.rtp import Account

type Address = tuple[str, int]
PORT = 5060
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 4
_CHALLENGES = 2
"""A proxy may ask, and then the server behind it."""


async def resolved(host: str, port: int | None) -> Address:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(host, 0, family=socket.AF_INET, type=socket.SOCK_DGRAM)
    return str(found[0][4][0]), port or PORT


class Signalling(asyncio.DatagramProtocol):
    """`handle` answers the other side's requests."""

    def __init__(
        self, uri: str, peer: Address, account: Account, handle: Callable[[SipRequest], None]
    ) -> None:
        self.peer, self._account, self._handle = peer, account, handle
        caller = f"sip:{quote(account.caller, safe='+')}@{parse_uri(uri).host}"
        self._dialog = Dialog(generate_call_id("earwitness"), generate_tag(), "", caller, uri)
        self._waiting: dict[tuple[int, str], asyncio.Queue[SipResponse]] = {}
        self._acks: dict[int, SipRequest] = {}
        self._origin, self.early_terms = peer, ""
        self.invite: SipRequest | None = None
        """While it rings."""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        host, self._port = transport.get_extra_info("sockname")
        self.host = self._account.public_address or host
        self._contact = f"<sip:earwitness@{self.host}:{self._port}>"

    def datagram_received(self, data: bytes, addr: Any) -> None:
        with suppress(ValueError, LookupError):
            message = SipMessage.parse(data)
            if message.call_id != self._dialog.call_id or not (cseq := message.cseq):
                return
            if isinstance(message, SipRequest):
                self._origin = addr
                self._handle(message)
            elif waiting := self._waiting.get((cseq.seq, cseq.method)):
                waiting.put_nowait(message)
            elif cseq.method == "INVITE" and cseq.seq in self._acks:  # ours was lost
                self._send(self._acks[cseq.seq])

    def _send(self, message: SipMessage) -> None:
        self._transport.sendto(bytes(message), self.peer)

    def reachable(self, address: Address) -> Address:
        """A public server that gives a private address is behind a NAT, or else up to no good."""
        is_hidden = ip_address(self.peer[0]).is_global and not ip_address(address[0]).is_global
        return (self.peer[0], address[1]) if is_hidden else address

    def respond(self, request: SipRequest, status: int, reason: str, sdp: str = "") -> None:
        response = self._dialog.create_response(request, status, reason, contact=self._contact)
        if sdp:
            response.text, response.content_type = sdp, "application/sdp"
        self._transport.sendto(bytes(response), self._origin)

    def _made(self, method: str, headers: Mapping[str, str], body: str) -> SipRequest:
        request = self._dialog.create_request(method, via_host=self.host, via_port=self._port)
        for name, value in {
            "Contact": self._contact,
            "User-Agent": "earwitness",
            **headers,
        }.items():
            request.set_header(name, value)
        request.text = body
        return request

    def tell(self, method: str, headers: Mapping[str, str], body: str = "") -> None:
        """Once, with no wait for an answer."""
        self._send(self._made(method, headers, body))

    async def ask(
        self, method: str, within_s: float, headers: Mapping[str, str] = {}, body: str = ""
    ) -> SipResponse:
        """The final response. Raises `TimeoutError` if there is no word at all `within_s`."""
        account, given = self._account, dict(headers)
        for _ in range(_CHALLENGES + 1):
            response = await self._final(request := self._made(method, given, body), within_s)
            if method == "INVITE":
                await self._acknowledge(request, response)
            if response.status_code not in {401, 407} or not account.password:
                break
            key = SipDigestAuth(account.username or account.caller, account.password)
            proof = answer_challenge(key, response, response.status_code, method, request.uri)
            if proof is None or proof[0] in given:
                break
            given[proof[0]] = proof[1]
        return response

    async def _final(self, request: SipRequest, within_s: float) -> SipResponse:
        assert request.cseq
        key, wait_s = (request.cseq.seq, request.method), _FIRST_WAIT_S
        responses = self._waiting[key] = asyncio.Queue()
        try:
            async with asyncio.timeout(within_s) as limit:
                while True:
                    if not (self.invite and request.method == "INVITE"):
                        self._send(request)
                    with suppress(TimeoutError):
                        response = await asyncio.wait_for(responses.get(), wait_s)
                        if response.status_code >= 200:
                            return response
                        if request.method == "INVITE":
                            self.invite, self.early_terms = (
                                request,
                                response.text or self.early_terms,
                            )
                            limit.reschedule(None)
                    wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
        finally:
            del self._waiting[key]

    def _like(self, invite: SipRequest, method: str) -> SipRequest:
        """An ACK of a refusal, and a CANCEL, belong to the INVITE's own transaction."""
        assert invite.cseq
        request = SipRequest(method=method, uri=invite.uri)
        for name in "Via", "From", "To", "Call-ID", "Max-Forwards":
            request.set_header(name, invite.get_header(name) or "")
        request.set_header("CSeq", f"{invite.cseq.seq} {method}")
        return request

    async def _acknowledge(self, invite: SipRequest, response: SipResponse) -> None:
        assert invite.cseq
        dialog, self.invite = self._dialog, None
        if response.status_code >= 300:
            ack = self._like(invite, "ACK")
            ack.set_header("To", response.get_header("To") or "")
        else:
            dialog.remote_tag = (response.to_addr and response.to_addr.tag) or ""
            dialog.route_set = response.get_header_values("Record-Route")[::-1]
            hops = [*map(parse_address, dialog.route_set[:1]), *response.contact[:1]]
            dialog.remote_target = stringify_uri(hops[-1].uri) if response.contact else ""
            with suppress(OSError, IndexError):  # then it goes the way that the INVITE went
                self.peer = self.reachable(await resolved(hops[0].uri.host, hops[0].uri.port))
            proofs = ((n, invite.get_header(n)) for n in ("Authorization", "Proxy-Authorization"))
            dialog.local_cseq -= 1
            ack = self._made("ACK", {name: value for name, value in proofs if value}, "")
        self._acks[invite.cseq.seq] = ack
        self._send(ack)

    def cancel(self) -> None:
        if self.invite:
            self._send(self._like(self.invite, "CANCEL"))
