"""A user's own agent: a Python function, or an HTTP endpoint. Both get the same moment."""

import asyncio
import copy
import inspect
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from earwitness.agents.stepping import Answer, CrashError, blamed
from earwitness.config.plugins import load_object
from earwitness.core.agent import AgentSettings, Moment, RefusalError, SetUpError
from earwitness.core.digest import code_digest
from earwitness.core.errors import InputError
from earwitness.core.signatures import signature
from earwitness.net.keys import bearer
from earwitness.net.web import Web

_starting = threading.Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all coroutines, since their clients are bound to the loop that first uses them."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def theirs(function: Callable[[], Any], timeout_s: float) -> Any:
    """Run the user's code. If it raises or hangs, the agent has failed."""
    done: Future[Any] = Future()

    async def awaited(pending: Awaitable[Any]) -> Any:
        return await pending

    def work() -> None:
        try:
            if inspect.isawaitable(value := function()):
                with _starting:
                    loop = _loop()
                value = asyncio.run_coroutine_threadsafe(awaited(value), loop).result()
            done.set_result(value)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        error = done.exception(timeout_s)
    except TimeoutError:
        raise CrashError(f"it gave no answer in {timeout_s:g} s") from None
    if isinstance(error, RefusalError | SetUpError | CrashError):
        raise error
    if error:
        raise CrashError(f"it raised {type(error).__name__}: {error}")
    return done.result()


def code_of(name: str) -> str:
    module = sys.modules.get(name.partition(":")[0])
    return f"{name} {code_digest(module) if module else ''}".strip()


class Function:
    def __init__(self, name: str, folder: Path, timeout_s: float) -> None:
        self._name, self._timeout_s = name, timeout_s
        function: Any = load_object(name, folder)
        try:
            signature(function).bind(None)
        except TypeError, ValueError:
            raise InputError(f"{name} must be a function of one argument, the moment") from None
        self._function, self._code = function, code_of(name)

    def pinned(self) -> dict[str, Any]:
        return {"code": self._code}

    def answer(self, moment: Moment) -> Answer:
        given = theirs(lambda: self._function(copy.deepcopy(moment)), self._timeout_s)
        return Answer(to_jsonable_python(given, serialize_unknown=True))


class Endpoint:
    def __init__(self, settings: AgentSettings) -> None:
        self._url = settings.url
        self._web = Web(
            settings.url, bearer(settings.api_key_env), timeout_s=settings.timeout_s, redirects=0
        )

    def pinned(self) -> dict[str, Any]:
        return {"url": self._url}

    def answer(self, moment: Moment) -> Answer:
        return Answer(
            blamed(lambda: self._web.json("", body=to_jsonable_python(moment), attempts=1))
        )
