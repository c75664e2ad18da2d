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
from earwitness.core.agent import AgentSettings, Moment, RefusalError, Results, SetUpError, Turn
from earwitness.core.case import Step
from earwitness.core.digest import digest
from earwitness.core.errors import EarwitnessError, InputError
from earwitness.importers.dialogue import arguments_of
from earwitness.importers.platforms.payload import dig, entries, text
from earwitness.net.retry import PassingError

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
_FLOW, _TOOLS = ("states", "nodes", "components"), ("general_tools", "tools")
_NO_SETTING = {
    *_FLOW,
    *_TOOLS,
    *("model", "general_prompt", "global_prompt", "llm_id", "conversation_flow_id", "version"),
    *("is_published", "last_modification_timestamp", "begin_tag_display_position", "notes"),
}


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
        self._id = str(settings.retell)
        self._web = platform_web("retell", settings, settings.api_key_env)
        self._version, engine = self._read(settings.version)
        self._tools(engine)

    def _unsafe(self, why: str) -> InputError:
        return InputError(f"retell {self._id}: {why}, so a replay might really run it")

    def _read(self, version: object, **options: int) -> tuple[object, dict[str, Any]]:
        agent = self._web.json(
            f"/get-agent/{quote(self._id, safe='')}", {"version": version}, **options
        )
        engine = dig(agent, "response_engine", dict) or {}
        if text(engine, "type") not in _ENGINES:
            raise self._unsafe("it has a custom LLM, any tool of which is hidden from us")
        path, key = _ENGINES[engine["type"]]
        version = None if engine.get("version") is None else int(engine["version"])
        found = self._web.json(
            f"{path}/{quote(text(engine, key) or '', safe='')}", {"version": version}, **options
        )
        if text(found, key) is None:
            raise self._unsafe("its tools cannot be listed")
        return agent.get("version"), found

    def _tools(self, engine: dict[str, Any]) -> list[str]:
        """The names of all that must be mocked."""
        tools = list(_listed(engine, set(_TOOLS)))
        own = {text(each, "tool_id") for each in tools}
        names = [text(each, "name") for each in tools]
        if any(each.get("type") == "agent_swap" for each in tools):
            raise self._unsafe("it can swap to another agent, any tool of which is hidden from us")
        for node in _listed(engine, {"nodes"}):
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
            names += [text(node, "name", "id")] * (node["type"] == "transfer_call")
        if None in names:
            raise self._unsafe("one of its tools has no name")
        return list(dict.fromkeys(map(str, names)))

    def pinned(self) -> dict[str, Any]:
        """It is read anew, since a draft can be edited while we run."""
        engine = self._read(self._version)[1]
        return {
            "retell": self._id,
            "version": self._version,
            "model": text(engine, "model", "model_choice.model"),
            "prompt": text(engine, "general_prompt", "global_prompt"),
            "flow": digest([engine.get(key) for key in _FLOW]),
            "tools": digest([engine.get(key) for key in _TOOLS]),
            "settings": digest({key: engine[key] for key in sorted(engine.keys() - _NO_SETTING)}),
        }

    def respond(self, moment: Moment, results: Results) -> Turn:
        """The tools are listed for each turn, or one just added to a draft would have no mock."""
        try:
            engine = self._read(self._version, attempts=1)[1]
            mocks = {name: _output(name, moment, results) for name in self._tools(engine)}
        except PassingError as error:
            raise RefusalError(str(error), error.wait_s) from None
        except EarwitnessError as error:
            raise SetUpError(str(error)) from None
        body = {
            "messages": list(_messages(moment)),
            "dynamic_variables": {name: as_text(value) for name, value in moment.variables.items()},
            "tool_mocks": [
                {"tool_name": name, "input_match_rule": _ANY, "output": output, "result": True}
                for name, output in mocks.items()
            ],
        } | _place(engine, moment.node)
        path = f"/agent-playground-completion/{quote(self._id, safe='')}"
        try:
            reply = blamed(
                lambda: self._web.json(path, {"version": self._version}, body, attempts=1)
            )
            return _turn(reply, engine, mocks, results)
        except (CrashError, ValueError) as error:
            return Turn(failure=str(error)[:500])


def _as_output(step: Step) -> str:
    return "{}" if step.result is None else as_text(step.result)


def _output(name: str, moment: Moment, results: Results) -> str:
    """A tool has one mock for the whole turn: its first result, or else its latest in the call."""
    if known := next((each for each in results.offered if each.tool == name), None):
        return _as_output(known)
    ids = {
        call["id"]
        for each in moment.messages
        for call in each.get("tool_calls", ())
        if call["function"]["name"] == name
    }
    earlier = (each for each in reversed(moment.messages) if each.get("tool_call_id") in ids)
    return next((each["content"] for each in earlier), "{}")


def _place(engine: dict[str, Any], node: str | None) -> dict[str, Any]:
    nodes, states = (list(_listed(engine, {key})) for key in ("nodes", "states"))
    if node is None or not (nodes or states):
        return {}
    if not nodes:
        if node not in [each.get("name") for each in states]:
            raise SetUpError(f"the agent has no state called {node!r}; change the case's node")
        return {"current_state": node}
    found = [each for each in nodes if node in (each.get("name"), each.get("id"))]
    if len(found) != 1:
        raise SetUpError(
            f"the agent has {len(found)} nodes called {node!r}; set the case's node to an id"
        )
    place = {"current_node_id": found[0].get("id")}
    if found[0] in (engine.get("nodes") or ()):
        return place
    # Retell wants the component's id too, and only the nodes that lead into a component state one.
    ids = {text(each, "component_id") for each in nodes} - {None}
    if len(ids) != 1 or len(engine.get("components") or ()) != 1:
        raise SetUpError(
            f"the id of the component that holds {node!r} is unknown; set the case's node to "
            "the one that leads into it"
        )
    return place | {"component_id": ids.pop()}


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


def _turn(reply: Any, engine: dict[str, Any], mocks: dict[str, str], results: Results) -> Turn:
    """What follows a mock that is not the case's result for that call is made up, and is left out.

    A tool that ends or transfers the call may have any name, and needs no result.
    """
    types = {
        text(each, "name", "id"): each.get("type") for each in _listed(engine, {*_TOOLS, "nodes"})
    }
    steps, hung_up, transferred = [], dig(reply, "call_ended", bool) is True, False
    for each in entries(reply, "messages"):
        if each.get("role") == "agent" and (said := text(each, "content")):
            steps.append(Step(agent=said))
        elif each.get("role") == "tool_call_invocation":
            name, arguments = str(each.get("name")), arguments_of(each.get("arguments"))
            kind, found = text(each, "type") or types.get(name), results.take(name, arguments)
            found = found if found and _as_output(found) == mocks.get(name) else None
            steps.append(Step(tool=name, arguments=arguments, result=found and found.result))
            transferred |= kind == "transfer_call"
            if kind in ("end_call", "end"):
                hung_up = True
            elif found is None:
                return Turn(
                    steps=tuple(steps), stopped_at=None if kind == "transfer_call" else name
                )
    return Turn(steps=tuple(steps), hung_up=hung_up and not transferred)
