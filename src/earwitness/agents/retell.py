"""A hosted Retell agent, through its playground.

A tool call that matches no mock would run the real tool. So every tool gets a mock that matches
anything, and an agent whose tools cannot all be listed is refused.
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from earwitness.agents.hosted import platform_web
from earwitness.agents.messages import as_text
from earwitness.agents.stepping import CrashError, blamed
from earwitness.core.agent import AgentSettings, Moment, Results, SetUpError, Turn
from earwitness.core.case import Step
from earwitness.core.digest import digest
from earwitness.core.errors import InputError
from earwitness.importers.dialogue import arguments_of
from earwitness.importers.platforms.payload import dig, entries, text

_ENGINES = {
    "retell-llm": ("/get-retell-llm", "llm_id"),
    "conversation-flow": ("/get-conversation-flow", "conversation_flow_id"),
}
_HARMLESS = {
    "conversation",
    "subagent",
    "end",
    "branch",
    "press_digit",
    "extract_dynamic_variables",
}
_MOCKED = {"function", "component", "transfer_call"}
_ANY = {"type": "any"}


def _listed(value: Any, keys: set[str]) -> Iterator[dict[str, Any]]:
    """The items of each list under one of these keys, at any depth."""
    if isinstance(value, dict):
        for key, each in value.items():
            if key in keys and isinstance(each, list):
                yield from (item for item in each if isinstance(item, dict))
    for each in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from _listed(each, keys)


class Retell:
    def __init__(self, settings: AgentSettings) -> None:
        self._id, self._web = (
            str(settings.retell),
            platform_web("retell", settings, settings.api_key_env),
        )
        self._version, self._engine = self._read(settings.version)
        tools, self._nodes = (
            list(_listed(self._engine, keys)) for keys in ({"tools", "general_tools"}, {"nodes"})
        )
        own = {text(each, "tool_id") for each in tools}
        for node in self._nodes:
            used = [*(dig(node, "tool_ids", list) or ()), *filter(None, [text(node, "tool_id")])]
            if (
                node.get("type") not in _HARMLESS | _MOCKED
                or node.get("component_type") == "shared"
                or not own.issuperset(used)
            ):
                raise self._unsafe(
                    f"its {node.get('type')} node {text(node, 'name', 'id')!r} acts in a way "
                    "that cannot be mocked"
                )
        transfers = [
            text(each, "name", "id") for each in self._nodes if each.get("type") == "transfer_call"
        ]
        self._tools = list(dict.fromkeys([*(text(each, "name") for each in tools), *transfers]))
        if None in self._tools:
            raise self._unsafe("one of its tools has no name")

    def _unsafe(self, why: str) -> InputError:
        return InputError(f"retell {self._id}: {why}, so a replay might really run it")

    def _read(self, version: object) -> tuple[object, dict[str, Any]]:
        agent = self._web.json(f"/get-agent/{quote(self._id, safe='')}", {"version": version})
        engine = dig(agent, "response_engine", dict) or {}
        if text(engine, "type") not in _ENGINES:
            raise self._unsafe("it has a custom LLM, any tool of which is hidden from us")
        path, key = _ENGINES[engine["type"]]
        version = None if engine.get("version") is None else int(engine["version"])
        found = self._web.json(
            f"{path}/{quote(text(engine, key) or '', safe='')}", {"version": version}
        )
        if text(found, key) is None:
            raise self._unsafe("its tools cannot be listed")
        return agent.get("version"), found

    def pinned(self) -> dict[str, Any]:
        """It is read anew, since a draft can be edited while we run."""
        engine = self._read(self._version)[1]
        return {
            "retell": self._id,
            "version": self._version,
            "model": text(engine, "model", "model_choice.model"),
            "prompt": text(engine, "general_prompt", "global_prompt"),
            "flow": digest([engine.get(key) for key in ("states", "nodes", "components")]),
            "tools": digest([engine.get(key) for key in ("general_tools", "tools")]),
        }

    def respond(self, moment: Moment, results: Results) -> Turn:
        body = {
            "messages": list(_messages(moment)),
            "dynamic_variables": {name: as_text(value) for name, value in moment.variables.items()},
            "tool_mocks": [self._mock(name, results) for name in self._tools],
        } | self._place(moment.node)
        path = f"/agent-playground-completion/{quote(self._id, safe='')}"
        try:
            reply = blamed(
                lambda: self._web.json(path, {"version": self._version}, body, attempts=1)
            )
            return _turn(reply, results)
        except (CrashError, ValueError) as error:
            return Turn(failure=str(error)[:500])

    def _mock(self, name: str | None, results: Results) -> dict[str, Any]:
        known = next((each for each in results.offered if each.tool == name), None)
        output = "{}" if known is None or known.result is None else as_text(known.result)
        return {"tool_name": name, "input_match_rule": _ANY, "output": output, "result": True}

    def _place(self, node: str | None) -> dict[str, Any]:
        if node is None or not (self._nodes or self._engine.get("states")):
            return {}
        if not self._nodes:
            return {"current_state": node}
        found = [each for each in self._nodes if node in (each.get("name"), each.get("id"))]
        if len(found) != 1:
            raise SetUpError(
                f"the agent has {len(found)} nodes called {node!r}; set the case's node to an id"
            )
        return {"current_node_id": found[0].get("id")}


def _messages(moment: Moment) -> Iterator[dict[str, Any]]:
    roles = {"user": "user", "assistant": "agent", "system": "injected"}
    for each in moment.messages:
        if each["role"] == "tool":
            yield {
                "role": "tool_call_result",
                "tool_call_id": each["tool_call_id"],
                "content": each["content"],
            }
        elif each["content"]:
            yield {"role": roles[each["role"]], "content": each["content"]}
        for call in each.get("tool_calls", ()):
            yield {"role": "tool_call_invocation", "tool_call_id": call["id"]} | call["function"]


def _turn(reply: Any, results: Results) -> Turn:
    """What follows a mock that the case has no result for is made up, and is left out."""
    steps, hung_up = [], dig(reply, "call_ended", bool) is True
    for each in entries(reply, "messages"):
        if each.get("role") == "agent" and text(each, "content"):
            steps.append(Step(agent=each["content"]))
        elif each.get("role") == "tool_call_invocation":
            name, arguments = str(each.get("name")), arguments_of(each.get("arguments"))
            found = results.take(name, arguments)
            steps.append(Step(tool=name, arguments=arguments, result=found and found.result))
            if found is None:
                return Turn(steps=tuple(steps), stopped_at=name)
    return Turn(steps=tuple(steps), hung_up=hung_up)
