"""Place calls from any thread. Their lines run in a process of their own."""

import itertools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Self, cast

from earwitness.core.errors import EarwitnessError
from earwitness.line.orders import (
    Answered,
    Asked,
    Command,
    Dial,
    Ended,
    HangUp,
    Heard,
    Load,
    Order,
    Report,
    Unreached,
)

HEADER_BYTES = 4
type Answer = Callable[[Asked], Answered]
"""It must be quick, since every call's reports wait for it."""


def packed(id_: int, value: Command | Report) -> bytes:
    data = pickle.dumps((id_, value), pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(HEADER_BYTES) + data


class Phone:
    def __init__(self, exchange: Exchange, id_: int, answer: Answer) -> None:
        self._exchange, self._id, self.answer = exchange, id_, answer
        self.reports: SimpleQueue[Heard | Ended | Unreached | None] = SimpleQueue()

    def send(self, order: Order | HangUp) -> None:
        self._exchange.send(self._id, order)

    def next(self) -> Heard | Ended | Unreached:
        """There is a `Heard` for each order, until the call has `Ended` or is `Unreached`."""
        if (report := self.reports.get()) is None:
            raise EarwitnessError("the process that holds our lines has stopped")
        return report


class Exchange:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "earwitness.line.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is ours to handle. It hangs up when its input ends
        )
        self._commands = cast("IO[bytes]", self._process.stdin)
        self._phones: dict[int, Phone] = {}
        self._ids, self._lock, self._is_gone = itertools.count(), threading.Lock(), False
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock, suppress(OSError):
            self._commands.close()
        self._process.wait()

    def load(self, names: tuple[str, ...]) -> None:
        self.send(-1, Load(names))

    def dial(self, dial: Dial, answer: Answer) -> Phone:
        id_ = next(self._ids)
        phone = self._phones[id_] = Phone(self, id_, answer)
        if self._is_gone:
            phone.reports.put(None)
        self.send(id_, dial)
        return phone

    def send(self, id_: int, command: Command) -> None:
        data = packed(id_, command)
        with self._lock, suppress(OSError, ValueError):  # `next` tells that it has gone
            self._commands.write(data)
            self._commands.flush()

    def _read(self) -> None:
        try:
            self._pass_on()
        finally:
            self._is_gone = True
            for phone in list(self._phones.values()):
                phone.reports.put(None)

    def _pass_on(self) -> None:
        reports = cast("IO[bytes]", self._process.stdout)
        with reports, suppress(EOFError, pickle.UnpicklingError):
            while size := int.from_bytes(reports.read(HEADER_BYTES)):
                id_, report = pickle.loads(reports.read(size))
                take = self._phones.get if isinstance(report, Heard | Asked) else self._phones.pop
                if (phone := take(id_, None)) and isinstance(report, Asked):
                    self.send(id_, phone.answer(report))
                elif phone:
                    phone.reports.put(report)
