"""A line over SIP and RTP."""

import asyncio
import re
import secrets
import socket
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any
from urllib.parse import unquote

from aiosipua import SipRequest, SipResponse, parse_sdp, parse_uri

from earwitness.line.codec import Message, used
from earwitness.line.link import Link
from earwitness.line.orders import UnreachedError
from earwitness.line.rtp import PCMA, PCMU, Rtp
from earwitness.line.signalling import Address, Signalling, resolved

RINGS_S, ANSWERS_S = 60, 8
_QUIET_S, _REPLIES_S = 2, 4
_ALLOWED = "INVITE, ACK, BYE, CANCEL, OPTIONS, REFER, NOTIFY, INFO, UPDATE"
_LAWS = {PCMU: "PCMU", PCMA: "PCMA"}
_NETWORK_FAILED = re.compile(r"Q\.850\s*;\s*cause\s*=\s*(27|34|38|41|42|44|47|102|111)\b", re.I)


class Carrier(Link, asyncio.DatagramProtocol):
    async def carry(self) -> None:
        assert isinstance(self.dial.codec, Rtp)
        self._rtp, self._heard_s = self.dial.codec, 0.0
        self._to: Address | None = None
        self._from: Address | None = None
        self._is_hung_up, self._session, self._version = False, secrets.randbits(31), 0
        uri, loop = parse_uri(self.dial.url), asyncio.get_running_loop()
        peer = await resolved(uri.host, uri.port)
        self._sip = Signalling(self.dial.url, peer, self._rtp.account, self._handle)
        with ExitStack() as stack:
            for protocol in self, self._sip:
                own = stack.enter_context(_socket_toward(peer))
                transport, _ = await loop.create_datagram_endpoint(lambda p=protocol: p, sock=own)  # type: ignore[misc]
                stack.callback(transport.close)
            answer = await self._ring()
            try:
                if not self._agree(answer.text or self._sip.early_terms):
                    raise UnreachedError("takes no plain G.711 audio; turn off its SRTP", 415)
                self.begin(self._send)
                await self._watch()
            finally:
                if not self._is_hung_up:
                    with suppress(TimeoutError):
                        await self._sip.ask("BYE", _REPLIES_S)

    async def _ring(self) -> SipResponse:
        """A phone that is left ringing may be picked up, so a CANCEL is seen through."""
        headers = self.dial.headers | {"Allow": _ALLOWED, "Content-Type": "application/sdp"}
        asking = asyncio.create_task(self._sip.ask("INVITE", ANSWERS_S, headers, self._sdp(_LAWS)))
        try:
            await asyncio.wait([asking], timeout=RINGS_S)
        finally:
            if was_left := not asking.done():
                self._sip.cancel()
                with suppress(TimeoutError):
                    if (await asyncio.wait_for(asking, _REPLIES_S)).status_code < 300:
                        await self._sip.ask("BYE", _REPLIES_S)
        if was_left:
            raise UnreachedError(f"rang for {RINGS_S} s, and nobody answered")
        try:
            answer = asking.result()
        except TimeoutError:
            raise UnreachedError(f"did not answer over UDP within {ANSWERS_S} s") from None
        if (status := answer.status_code) >= 300:
            raise UnreachedError(f"answered {status} {answer.reason_phrase[:60]}", status)
        return answer

    def _sdp(self, laws: dict[int, str], direction: str = "sendrecv") -> str:
        self._version += 1
        home, events = f"IN IP4 {self._sip.host}", self._rtp.events
        kinds = laws | ({events: "telephone-event"} if events else {})
        lines = [
            *("v=0", f"o=- {self._session} {self._version} {home}", "s=-", f"c={home}", "t=0 0"),
            f"m=audio {self._port} RTP/AVP {' '.join(map(str, kinds))}",
            *(f"a=rtpmap:{number} {name}/8000" for number, name in kinds.items()),
            *[f"a=fmtp:{events} 0-15"] * bool(events),
            *("a=ptime:20", f"a={direction}", ""),
        ]
        return "\r\n".join(lines)

    def _agree(self, text: str) -> str | None:
        """Take up the other side's terms. Gives our direction, or None if we cannot."""
        with suppress(ValueError, LookupError):
            terms = parse_sdp(text)
            if (audio := terms.audio) and terms.rtp_address and audio.proto == "RTP/AVP":
                self._rtp.law = [int(n) for n in audio.formats if int(n) in _LAWS][0]  # noqa: RUF015
                named = {(c.encoding_name.lower(), c.clock_rate): c for c in audio.codecs}
                events = named.get(("telephone-event", 8000))
                self._rtp.events = events.payload_type if events else None
                listens = audio.direction in {"sendrecv", "recvonly"} and audio.port
                is_held = not listens or terms.rtp_address[0] == "0.0.0.0"
                self._to, self._from = (
                    None if is_held else self._sip.reachable(terms.rtp_address),
                    None,
                )
                other = {"sendonly": "recvonly", "recvonly": "sendonly"}
                return other.get(audio.direction, audio.direction)
        return None

    async def _watch(self) -> None:
        """Audio that stops may be a silence. Only if the other side is gone too is it a drop."""
        assert self.line
        over = asyncio.create_task(self.is_over.wait())
        while not (await asyncio.wait([over], timeout=_QUIET_S / 2))[0]:
            if (heard_s := self._heard_s) and monotonic() - heard_s > _QUIET_S:
                try:
                    is_gone = (await self._sip.ask("OPTIONS", _REPLIES_S)).status_code in {408, 481}
                except TimeoutError:
                    is_gone = True
                if is_gone and self._heard_s == heard_s:
                    self.line.end("connection_lost", "its audio stopped, and it gave no hang-up")
                    self._sip.tell("BYE", {})
                    self._is_hung_up = True
                self._heard_s = monotonic()

    def _handle(self, request: SipRequest) -> None:
        sip, line, method = self._sip, self.line, request.method
        if method in {"INVITE", "UPDATE"} and (request.body or method == "INVITE"):
            if direction := self._agree(request.text) if request.body else "sendrecv":
                law = self._rtp.law
                sip.respond(request, 200, "OK", self._sdp({law: _LAWS[law]}, direction))
            else:
                sip.respond(request, 488, "Not Acceptable Here")
        elif method == "REFER" and line:
            sip.respond(request, 202, "Accepted")
            self._transferred(request.get_header("Refer-To") or "")
        elif method != "ACK":
            sip.respond(request, *((200, "OK") if method in _ALLOWED else (501, "Not Implemented")))
        if method == "BYE" and line:
            self._is_hung_up = True
            if failed := _NETWORK_FAILED.search(request.get_header("Reason") or ""):
                line.end("connection_lost", f"the network cleared it with cause {failed[1]}")
            line.end("agent")

    def _transferred(self, to: str) -> None:
        """It is evidence, and is not dialled: the configuration never listed that number."""
        if self.line and not self.line.is_over:
            named = re.search(r"(?:sips?|tel):([^@;>?]+)", to, re.I)
            number = unquote(named[1] if named else to)[:100]
            self.line.note(used(name="transfer", arguments={"number": number}))
            done = {"Event": "refer", "Subscription-State": "terminated;reason=noresource"}
            self._sip.tell(
                "NOTIFY", done | {"Content-Type": "message/sipfrag"}, "SIP/2.0 200 OK\r\n"
            )
            self.line.end("agent", "it transferred the call")

    def connection_made(self, transport: Any) -> None:
        self._media, self._port = transport, transport.get_extra_info("sockname")[1]

    def _send(self, message: Message) -> None:
        if self._to:
            self._media.sendto(message[0], self._to)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        """From where the other side listens, or else from whoever sent first, as behind a NAT."""
        self._from = addr if addr == self._to else self._from or addr
        if addr == self._from and self.line and not self.line.is_over:
            self._heard_s = monotonic()
            self.line.receive(data, False)


def _socket_toward(peer: Address) -> socket.socket:
    """On the one interface that leads there, and on an even port, as RTP asks."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(peer)
        host = probe.getsockname()[0]
    while True:
        (made := socket.socket(type=socket.SOCK_DGRAM)).bind((host, 0))
        if made.getsockname()[1] % 2 == 0:
            return made
        made.close()
