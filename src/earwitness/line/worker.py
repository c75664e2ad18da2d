"""The process that holds every line. No model, scorer or user's code runs here to hold it up.

Commands come on standard input, and reports go to standard output, each with its call's number.
"""

import asyncio
import gc
import pickle
import ssl
import sys
from collections.abc import Callable
from functools import cache, partial
from time import monotonic
from typing import Any

import picows
import uvloop
from picows import WSCloseCode, WSFrame, WSMsgType, WSTransport

from earwitness.line.call import Line
from earwitness.line.exchange import HEADER_BYTES, packed
from earwitness.line.orders import STOPPED, Dial, HangUp, Heard, Message, Order, Report, Unreached
from earwitness.line.wheel import Wheel

CONNECT_S = 15
MAX_MESSAGE_BYTES = 32 * 2**20
_TEXT, _BINARY = WSMsgType.TEXT, WSMsgType.BINARY
_HUNG_UP = {0, 1000, 1005}
_tls = cache(ssl.create_default_context)


class Socket(picows.WSListener):
    def __init__(self, id_: int, dial: Dial, wheel: Wheel, tell: Callable[[Report], None]) -> None:
        self._id, self._dial, self._wheel, self._tell = id_, dial, wheel, tell
        self._parts, self._is_text = bytearray(), False
        self.early: list[Order | HangUp] = []
        self.line: Line | None = None

    async def connect(self) -> None:
        # picows raises nothing if the server closes the connection before it has answered.
        dial, problem = self._dial, Unreached("closed the connection, and opened no WebSocket")
        try:
            # Reading the certificates takes longer than a frame.
            context = await asyncio.to_thread(_tls) if dial.url.startswith("wss") else None
            async with asyncio.timeout(CONNECT_S):
                await picows.ws_connect(
                    lambda: self,
                    dial.url,
                    ssl_context=context,
                    extra_headers=dial.headers,
                    max_redirects=0,
                    max_frame_size=MAX_MESSAGE_BYTES,
                    websocket_handshake_timeout=None,
                )
        except Exception as error:  # whoever dialled would otherwise wait for ever
            problem = _unreached(error)
        if self.line is None:
            self._tell(problem)

    def on_ws_connected(self, transport: WSTransport) -> None:
        def send(message: Message) -> None:
            transport.send(_TEXT if message[1] else _BINARY, message[0])

        self._transport, self._slot = transport, self._wheel.place()
        self.line = Line(self._dial, send, self._tell, monotonic, self._slot.last_due_s())
        self.line.turns.orders += self.early
        self._slot.join(self._id, self._tick)

    def _tick(self) -> None:
        line = self.line
        assert line
        if not line.is_over:
            line.tick()
        if line.is_over:
            del self._slot.ticks[self._id]
            self._transport.send_close(WSCloseCode.OK)
            asyncio.get_running_loop().call_later(1, self._transport.disconnect, False)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        line, kind = self.line, frame.msg_type
        assert line
        if kind == WSMsgType.CLOSE:
            if (code := int(frame.get_close_code())) in _HUNG_UP:  # type: ignore[call-overload]
                line.end("agent")
            else:
                line.end("connection_lost", f"the agent's server closed it with code {code}")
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

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        if self.line:
            self.line.end("connection_lost", "the connection dropped with no hang-up")


def _unreached(error: Exception) -> Unreached:
    if response := getattr(error, "response", None):
        status = int(response.status)
        return Unreached(f"answered {status}, and opened no WebSocket", status)
    if isinstance(error, picows.WSHandshakeError):
        return Unreached("answered, but not as a WebSocket server does")
    if isinstance(error, TimeoutError):
        return Unreached(f"did not answer within {CONNECT_S} s")
    why = getattr(error, "strerror", None) or type(error).__name__
    return Unreached(f"could not be reached: {why}")


def _log(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if "transport" not in context:  # a socket's failure is in its call's report
        loop.default_exception_handler(context)


async def serve() -> None:
    loop, commands, wheel = asyncio.get_running_loop(), asyncio.StreamReader(2**20), Wheel()
    loop.set_exception_handler(_log)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(commands), sys.stdin)
    reports, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
    sockets: dict[int, Socket] = {}
    connecting: set[asyncio.Task[None]] = set()

    def tell(id_: int, report: Report) -> None:
        if not reports.is_closing():
            reports.write(packed(id_, report))
        if not isinstance(report, Heard):
            sockets.pop(id_, None)

    while True:
        try:
            size = int.from_bytes(await commands.readexactly(HEADER_BYTES))
            id_, command = pickle.loads(await commands.readexactly(size))
        except asyncio.IncompleteReadError:
            break
        if isinstance(command, Dial):
            sockets[id_] = Socket(id_, command, wheel, partial(tell, id_))
            connecting.add(task := asyncio.create_task(sockets[id_].connect()))
            task.add_done_callback(connecting.discard)
        elif socket := sockets.get(id_):
            (socket.line.turns.orders if socket.line else socket.early).append(command)
    for line in [each.line for each in sockets.values() if each.line]:
        line.end("caller", STOPPED)
    await asyncio.sleep(0.05)  # for the last hang-ups to go out


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(50_000)
    uvloop.run(serve())
