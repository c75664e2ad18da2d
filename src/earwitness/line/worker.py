"""The process that holds every line. No model, scorer or user's code runs here to hold it up.

Commands come on standard input, and reports go to standard output, each with its call's number.
"""

import asyncio
import gc
import pickle
import sys
from functools import partial
from importlib import import_module
from typing import Any

import uvloop

from earwitness.line.exchange import HEADER_BYTES, packed
from earwitness.line.link import Link
from earwitness.line.orders import Dial, Load, Report
from earwitness.line.wheel import Wheel

_LAST_WORDS_S = 5


def _log(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if "transport" not in context:  # a socket's failure is in its call's report
        loop.default_exception_handler(context)


async def serve() -> None:
    loop, commands, wheel = asyncio.get_running_loop(), asyncio.StreamReader(2**20), Wheel()
    loop.set_exception_handler(_log)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(commands), sys.stdin)
    reports, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
    links: dict[int, Link] = {}

    def tell(id_: int, report: Report) -> None:
        if not reports.is_closing():
            reports.write(packed(id_, report))

    while True:
        try:
            size = int.from_bytes(await commands.readexactly(HEADER_BYTES))
            id_, command = pickle.loads(await commands.readexactly(size))
        except asyncio.IncompleteReadError:
            break
        if isinstance(command, Load):
            for name in command.names:
                import_module(f"earwitness.line.{name}")
            gc.freeze()
        elif isinstance(command, Dial):
            carrier = import_module(f"earwitness.line.{command.link}").Carrier
            links[id_] = carrier(command, wheel, partial(tell, id_))
            links[id_].task.add_done_callback(partial(links.pop, id_))
        elif link := links.get(id_):
            link.take(command)
    for link in links.values():
        link.stop()
    if links:  # a call on a trunk is charged for until it is hung up
        await asyncio.wait([each.task for each in links.values()], timeout=_LAST_WORDS_S)


if __name__ == "__main__":
    gc.set_threshold(50_000)
    uvloop.run(serve())
