"""The prompt and tools of a LiveKit `Agent` or a Pipecat context, as users' code builds them."""

import inspect
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from earwitness.agents.definitions import Definition
from earwitness.agents.own import code_of, theirs
from earwitness.agents.stepping import Answer, CrashError
from earwitness.config.plugins import load_object
from earwitness.core.agent import AgentSettings, Moment, RefusalError, SetUpError
from earwitness.core.errors import InputError
from earwitness.core.signatures import signature
from earwitness.importers.messages import text_of


class Framework(ABC):
    """A class or a function may stand for the object. It gets `variables` if it asks."""

    def __init__(self, name: str, folder: Path, timeout_s: float) -> None:
        self._name, self._object, self._timeout_s = name, load_object(name, folder), timeout_s
        takes = signature(self._object).parameters if callable(self._object) else {}
        self._takes_variables = "variables" in takes
        for each in takes.values():
            is_variadic = each.kind in {each.VAR_POSITIONAL, each.VAR_KEYWORD}
            if each.default is each.empty and not (is_variadic or each.name == "variables"):
                raise InputError(
                    f"{name} needs `{each.name}`; name a function that makes it from `variables` "
                    "or from nothing"
                )

    async def _made(self, moment: Moment) -> Any:
        if not callable(self._object):
            return self._object
        made = self._object(
            **({"variables": dict(moment.variables)} if self._takes_variables else {})
        )
        return await made if inspect.isawaitable(made) else made

    def definition(self) -> Definition:
        async def built(moment: Moment) -> tuple[str | None, list[Any]]:
            return self._defined(await self._made(moment))

        return Definition(
            built=lambda moment: theirs(lambda: built(moment), self._timeout_s),
            code=code_of(self._name),
        )

    @abstractmethod
    def _defined(self, made: Any) -> tuple[str | None, list[Any]]: ...

    def pinned(self) -> dict[str, Any]:
        return {}

    def answer(self, moment: Moment) -> Answer:
        raise SetUpError(f"{self._name} has no model of its own; add base_url and model")


class Pipecat(Framework):
    def _defined(self, made: Any) -> tuple[str | None, list[Any]]:
        from pipecat.processors.aggregators.llm_context import LLMContext

        if not isinstance(made, LLMContext):
            raise SetUpError(f"{self._name} must be a Pipecat LLMContext, or make one")
        own = [
            m
            for m in made.get_messages()
            if isinstance(m, dict) and m.get("role") in {"system", "developer"}
        ]
        tools: list[Any] = []
        if made.tools:
            tools += [each.to_default_dict() for each in made.tools.standard_tools]
            custom = {key.value: each for key, each in (made.tools.custom_tools or {}).items()}
            tools += custom.get("openai", ())
        return "\n\n".join(map(text_of, own)) or None, tools


class LiveKit(Framework):
    def _defined(self, made: Any) -> tuple[str | None, list[Any]]:
        from livekit.agents import Agent, llm

        if not isinstance(made, Agent):
            raise SetUpError(f"{self._name} must be a LiveKit Agent, or make one")
        given = made.instructions
        # As text, `Instructions` lack what they add for speech and for this call.
        prompt = given.render(modality="audio") if hasattr(given, "render") else str(given)
        return prompt, list(llm.ToolContext(made.tools).parse_function_tools("openai"))

    def answer(self, moment: Moment) -> Answer:
        answer: Answer = theirs(lambda: self._asked(moment), self._timeout_s)
        return answer

    async def _asked(self, moment: Moment) -> Answer:
        """Its model is called directly, and not through a session, which would run its tools."""
        from livekit.agents import (
            APIConnectionError,
            APIConnectOptions,
            APIStatusError,
            APITimeoutError,
            llm,
        )

        agent, context = await self._made(moment), llm.ChatContext()
        if not isinstance(agent.llm, llm.LLM):
            return super().answer(moment)
        context.add_message(role="system", content=moment.prompt or "")
        names = {
            call["id"]: call["function"]["name"]
            for each in moment.messages
            for call in each.get("tool_calls", ())
        }
        for each in moment.messages:
            if each["role"] == "tool":
                context.items.append(
                    llm.FunctionCallOutput(
                        name=names[each["tool_call_id"]],
                        call_id=each["tool_call_id"],
                        output=each["content"],
                        is_error=False,
                    )
                )
            elif each["content"]:
                context.add_message(role=each["role"], content=each["content"])
            context.items.extend(
                llm.FunctionCall(call_id=c["id"], **c["function"])
                for c in each.get("tool_calls", ())
            )

        async def never_run(raw_arguments: dict[str, object]) -> None: ...

        tools = [llm.function_tool(never_run, raw_schema=each["function"]) for each in moment.tools]
        once = APIConnectOptions(max_retry=0, timeout=self._timeout_s)
        try:
            reply = await agent.llm.chat(chat_ctx=context, tools=tools, conn_options=once).collect()
        except APITimeoutError:
            raise
        except APIConnectionError as error:
            raise RefusalError(str(error)) from None
        except APIStatusError as error:
            why = f"its model answered {error.status_code}"  # the rest may quote a key
            if error.status_code == 500:
                raise CrashError(why) from None
            raise (RefusalError if error.retryable else SetUpError)(why) from None
        calls = [
            {"id": each.call_id, "name": each.name, "arguments": each.arguments}
            for each in reply.tool_calls
        ]
        tokens = reply.usage and (reply.usage.prompt_tokens, reply.usage.completion_tokens)
        return Answer({"content": reply.text, "tool_calls": calls}, agent.llm.model, tokens)


def framework_of(settings: AgentSettings, folder: Path) -> Framework:
    if not settings.base_url and (settings.model or settings.options):
        raise InputError("a LiveKit agent uses its own model; model and options take a base_url")
    return (LiveKit if settings.livekit else Pipecat)(
        settings.livekit or settings.pipecat or "", folder, settings.timeout_s
    )
