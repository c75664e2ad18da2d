"""An agent that gives one message at a time. We answer its tool calls, and ask again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from earwitness.agents.definitions import Definition
from earwitness.agents.messages import call_of, result_of
from earwitness.core.agent import Moment, RefusalError, Results, SetUpError, Turn
from earwitness.core.case import Step
from earwitness.core.errors import ProviderError
from earwitness.importers.messages import requests_in, text_of
from earwitness.net.retry import PassingError, with_retries
from earwitness.net.web import GarbledError


class CrashError(Exception):
    """The agent had its turn, and failed."""


class Answer(NamedTuple):
    message: Any
    """Text, or an assistant's message."""
    model: str | None = None
    tokens: tuple[int, int] | None = None


class Model(Protocol):
    def pinned(self) -> dict[str, Any]: ...

    def answer(self, moment: Moment) -> Answer: ...


def blamed[T](request: Callable[[], T]) -> T:
    """Sort a failed request by whose fault it is."""
    try:
        return request()
    except PassingError as error:
        raise (
            CrashError(str(error)) if error.arrived else RefusalError(str(error), error.wait_s)
        ) from None
    except GarbledError as error:
        raise CrashError(str(error)) from None
    except ProviderError as error:
        raise SetUpError(str(error), status=getattr(error, "status", None)) from None


class Stepped:
    def __init__(self, model: Model, definition: Definition, version: str | None) -> None:
        self._model, self.definition, self._version = model, definition, version

    def pinned(self) -> dict[str, Any]:
        ours = {
            "prompt": self.definition.prompt,
            "tools": self.definition.tools,
            "defaults": self.definition.defaults or None,
            "code": self.definition.code,
            "version": self._version,
        }
        return {
            name: each for name, each in (ours | self._model.pinned()).items() if each is not None
        }

    def respond(self, moment: Moment, results: Results) -> Turn:
        steps: list[Step] = []
        answers: list[Answer] = []
        ending: dict[str, Any] = {}
        try:
            moment = self.definition.applied(moment)
            while not ending:
                answers.append(self._again(moment) if answers else self._model.answer(moment))
                moment, ending = _followed(moment, answers[-1].message, results, steps)
        except CrashError as error:
            ending = {"failure": str(error)[:500]}
        counts = [each.tokens for each in answers if each.tokens]
        tokens = (
            (sum(each[0] for each in counts), sum(each[1] for each in counts)) if counts else None
        )
        return Turn(
            steps=tuple(steps), model=answers[0].model if answers else None, tokens=tokens, **ending
        )

    def _again(self, moment: Moment) -> Answer:
        """Only this request is repeated. To begin anew would give a bad start a second chance."""

        def attempt() -> Answer:
            try:
                return self._model.answer(moment)
            except RefusalError as error:
                raise PassingError(
                    str(error), None if error.wait_s is None else str(error.wait_s)
                ) from None

        try:
            return with_retries(attempt)
        except PassingError as error:
            raise SetUpError(str(error)) from None


def _followed(
    moment: Moment, message: Any, results: Results, steps: list[Step]
) -> tuple[Moment, dict[str, Any]]:
    """Adds to `steps`. Gives the moment after this message, and how the turn ends if it does."""
    message = {"content": message} if isinstance(message, str | None) else message
    try:
        if not isinstance(message, dict) or not message.keys() & {
            "content",
            "tool_calls",
            "hang_up",
            "role",
        }:
            raise ValueError(f"it is {message!r:.80}, and not text or a message")
        if not isinstance(message.get("hang_up"), bool | None):
            raise ValueError("hang_up must be true or false, and not text")
        text, requests = text_of({"content": None} | message).strip(), requests_in(message)
    except ValueError as error:
        raise CrashError(f"its answer cannot be read: {error}") from None
    steps += [Step(agent=text)] * bool(text)
    calls, answers, unanswered = [], [], None
    for number, (id_, name, arguments) in enumerate(requests):
        found = results.take(name, arguments)
        steps.append(Step(tool=name, arguments=arguments, result=found and found.result))
        id_ = str(id_ or f"new{len(moment.messages):04}{number:02}")
        # Some servers want their own additions, such as a thought's signature, sent back.
        given = (message.get("tool_calls") or [{}])[number]
        calls.append((given if "function" in given else {}) | call_of(steps[-1], id_))
        answers.append(result_of(steps[-1], id_))
        unanswered = unanswered or (name if found is None else None)
    hung_up = message.get("hang_up") is True
    if hung_up or unanswered or not requests:
        return moment, {"hung_up": hung_up, "stopped_at": unanswered}
    said = {"role": "assistant", "content": text or None, "tool_calls": calls}
    return replace(moment, messages=[*moment.messages, said, *answers]), {}
