"""A line over a WebSocket."""

import asyncio
import ssl
from contextlib import suppress
from functools import cache

import picows
from picows import WSCloseCode, WSFrame, WSMsgType, WSTransport

from earwitness.line.call import CONNECT_S, Line
from earwitness.line.codec import Message
from earwitness.line.link import Link
from earwitness.line.orders import UnreachedError

MAX_MESSAGE_BYTES = 32 * 2**20
_TEXT, _BINARY = WSMsgType.TEXT, WSMsgType.BINARY
_HUNG_UP = {0, 1000, 1005}
_TURNED_DOWN = {1008: 400, 3000: 401, 3003: 403}
"""Codes by which a server refuses, once it has opened the socket, with the like in HTTP."""
_tls = cache(ssl.create_default_context)


class Carrier(Link):
    async def carry(self) -> None:
        socket = _Socket(self)
        # Reading the certificates takes longer than a frame.
        context = await asyncio.to_thread(_tls) if self.dial.url.startswith("wss") else None
        try:
            async with asyncio.timeout(CONNECT_S):
                transport, _ = await picows.ws_connect(
                    lambda: socket,
                    self.dial.url,
                    ssl_context=context,
                    extra_headers=self.dial.headers,
                    max_redirects=0,
                    max_frame_size=MAX_MESSAGE_BYTES,
                    websocket_handshake_timeout=None,
                )
        except TimeoutError:
            raise UnreachedError(f"did not answer within {CONNECT_S} s") from None
        except picows.WSHandshakeError as error:
            if response := getattr(error, "response", None):
                status = int(response.status)
                raise UnreachedError(
                    f"answered {status}, and opened no WebSocket", status
                ) from None
            raise UnreachedError("answered, but not as a WebSocket server does") from None
        if self.line is None:  # picows raises nothing if the server closes before it has answered
            raise UnreachedError("closed the connection, and opened no WebSocket")
        await self.is_over.wait()
        transport.send_close(WSCloseCode.OK)
        with suppress(Exception):
            await asyncio.wait_for(transport.wait_disconnected(), 1)
        transport.disconnect(False)


class _Socket(picows.WSListener):
    def __init__(self, link: Link) -> None:
        self._link, self._parts, self._is_text = link, bytearray(), False

    def on_ws_connected(self, transport: WSTransport) -> None:
        def send(message: Message) -> None:
            if message[0]:
                transport.send(_TEXT if message[1] else _BINARY, message[0])

        self._link.begin(send)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        line, kind = self._link.line, frame.msg_type
        assert line
        if kind == WSMsgType.CLOSE:
            code = int(frame.get_close_code())  # type: ignore[call-overload]
            self._closed(line, code, (frame.get_close_message() or b"").decode(errors="replace"))
            transport.send_close(WSCloseCode.OK)
            transport.disconnect()
        elif line.is_over or kind > _BINARY:  # type: ignore[operator]
            return
        elif frame.fin and kind != WSMsgType.CONTINUATION:
            line.receive(frame.get_payload_as_bytes(), kind == _TEXT)
        else:
            self._is_text = self._is_text if kind == WSMsgType.CONTINUATION else kind == _TEXT
            self._parts += frame.get_payload_as_bytes()
            if len(self._parts) > MAX_MESSAGE_BYTES:
                line.end("connection_lost", f"it sent a message over {MAX_MESSAGE_BYTES >> 20} MB")
            elif frame.fin:
                line.receive(bytes(self._parts), self._is_text)
                self._parts.clear()

    def _closed(self, line: Line, code: int, reason: str) -> None:
        told = f"code {code}" + f": {reason}" * bool(reason)
        if not self._link.dial.codec.is_accepted or (code in _TURNED_DOWN and not line.has_begun):
            line.refuse(f"refused the call with {told}", _TURNED_DOWN.get(code, 503))
        elif code in _HUNG_UP:
            line.end("agent")
        else:
            line.end("connection_lost", f"the agent's server closed it with {told}")

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        if (line := self._link.line) and self._link.dial.codec.is_accepted:
            line.end("connection_lost", "the connection dropped with no hang-up")
        elif line:
            line.refuse("dropped the connection before it took the call", 503)
