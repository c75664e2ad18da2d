"""What carries a line: it opens a connection, and runs the line on the real clock."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from time import monotonic

from earwitness.line.call import Line
from earwitness.line.codec import Message
from earwitness.line.orders import (
    STOPPED,
    Answered,
    Dial,
    HangUp,
    Order,
    Report,
    Unreached,
    UnreachedError,
)
from earwitness.line.wheel import Wheel


class Link(ABC):
    def __init__(self, dial: Dial, wheel: Wheel, tell: Callable[[Report], None]) -> None:
        self.dial, self._wheel, self._tell = dial, wheel, tell
        self.line: Line | None = None
        self.is_over = asyncio.Event()
        self._early: list[Order | HangUp] = []
        self.task = asyncio.create_task(self._run())

    @abstractmethod
    async def carry(self) -> None:
        """Connect, `begin`, and once it `is_over`, hang up."""

    async def _run(self) -> None:
        problem = Unreached("closed the connection before the call began")
        try:
            await self.carry()
        except UnreachedError as error:
            problem = error.report
        except Exception as error:  # whoever dialled would otherwise wait for ever
            why = getattr(error, "strerror", None) or type(error).__name__
            problem = Unreached(f"could not be reached: {why}")
            if self.line:
                self.line.refuse(f"was cut off by a fault of ours: {why}", 400)
        finally:
            if self.line is None:
                self._tell(problem)

    def begin(self, send: Callable[[Message], None]) -> Line:
        slot = self._wheel.place()
        line = self.line = Line(self.dial, send, self._tell, monotonic, slot.last_due_s())
        line.turns.orders += self._early

        def tick() -> None:
            if not line.is_over:
                line.tick()
            if line.is_over:
                del slot.ticks[id(self)]
                self.is_over.set()

        slot.join(id(self), tick)
        return line

    def take(self, command: Order | HangUp | Answered) -> None:
        if isinstance(command, HangUp) and command.if_ringing and not self.line:
            asyncio.get_running_loop().call_soon(self.stop)  # by when its task has begun
        elif not isinstance(command, Answered):
            (self.line.turns.orders if self.line else self._early).append(command)
        elif self.line:
            self.line.answer(command)

    def stop(self) -> None:
        if self.line:
            self.line.end("caller", STOPPED)
        else:
            self.task.cancel()
