"""The prompt, tools and model of a Vapi or ElevenLabs assistant. They are only read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from earwitness.agents.definitions import Definition, as_function, json_file
from earwitness.core.agent import AgentSettings
from earwitness.core.errors import InputError
from earwitness.importers.apis import APIS
from earwitness.importers.platforms.payload import dig, entries, number, text
from earwitness.net.keys import key_from
from earwitness.net.web import Web

type Get = Callable[[str, object], Any]
_FILLED_IN = ("dynamic_variable", "constant_value", "is_system_provided", "is_omitted")


def platform_web(platform: str, settings: AgentSettings, key_env: str | None = None) -> Web:
    api = APIS[platform]
    headers = api.headers(key_from(key_env or api.key_env))
    return Web(
        settings.platform_url or api.base_url, headers, timeout_s=settings.timeout_s, redirects=0
    )


def assistant(settings: AgentSettings, folder: Path) -> tuple[Definition, AgentSettings]:
    """The settings come back with its model and temperature, where they name none."""
    platform, name = str(settings.kind), settings.vapi or settings.elevenlabs or ""

    def get(path: str, id_: object) -> Any:
        with platform_web(platform, settings) as web:
            return web.json(f"{path}/{quote(str(id_), safe='')}")

    path, read = ("/assistant", _vapi) if settings.vapi else ("/v1/convai/agents", _elevenlabs)
    try:
        definition, model, temperature = read(
            json_file(folder / name) if name.endswith(".json") else get(path, name), get
        )
    except ValueError as error:
        raise InputError(f"{platform} {name}: {error}") from None
    if not (definition.prompt and (settings.model or model)):
        raise InputError(f"{platform} {name}: it has no prompt or no model to replay")
    options = ({} if temperature is None else {"temperature": temperature}) | settings.options
    return definition, settings.model_copy(
        update={"model": settings.model or model, "options": options}
    )


def _vapi(given: Any, get: Get) -> tuple[Definition, str | None, float | None]:
    model = dig(given, "model", dict)
    prompts = [
        text(each, "content") or ""
        for each in entries(model, "messages")
        if each.get("role") == "system"
    ]
    ids = [
        *(dig(model, "toolIds", list) or ()),
        *(text(each, "toolId") for each in entries(model, "toolRefs")),
    ]
    tools = [*entries(model, "tools"), *(get("/tool", each) for each in dict.fromkeys(ids))]
    tools += [{"type": "endCall"}] * bool(dig(given, "endCallFunctionEnabled", bool))
    functions: dict[str, Any] = {}
    for each in filter(None, map(as_function, tools)):
        functions.setdefault(each["function"]["name"], each)
    definition = Definition("\n\n".join(prompts), list(functions.values()))
    return definition, text(model, "model"), number(model, "temperature")


def _elevenlabs(given: Any, get: Get) -> tuple[Definition, str | None, float | None]:
    agent = dig(given, "conversation_config.agent", dict)
    prompt = dig(agent, "prompt", dict)
    if len(dig(given, "workflow.nodes", dict) or ()) > 1:
        raise ValueError("it is a workflow, and one prompt cannot stand for that")
    tools = list(entries(prompt, "tools"))
    if all(each.get("type") == "system" for each in tools):  # or it spells out those it refers to
        tools += [
            dig(get("/v1/convai/tools", each), "tool_config", dict) or {}
            for each in dig(prompt, "tool_ids", list) or ()
        ]
    tools += [
        each
        for each in (dig(prompt, "built_in_tools", dict) or {}).values()
        if isinstance(each, dict)
    ]
    functions = {text(each, "name"): _function(each) for each in tools}
    defaults = dig(agent, "dynamic_variables.dynamic_variable_placeholders", dict) or {}
    return (
        Definition(text(prompt, "prompt"), list(functions.values()), defaults),
        text(prompt, "custom_llm.model_id" if text(prompt, "llm") == "custom-llm" else "llm"),
        number(prompt, "temperature"),
    )


def _function(tool: dict[str, Any]) -> dict[str, Any]:
    in_path = dig(tool, "api_schema.path_params_schema", dict) or {}
    numbers = [{"properties": {"transfer_number": {"type": "string"}}}] * (
        text(tool, "params.system_tool_type") == "transfer_to_number"
    )
    parts = [
        {"properties": in_path, "required": list(in_path)},
        *(
            dig(tool, path, dict) or {}
            for path in (
                "api_schema.query_params_schema",
                "api_schema.request_body_schema",
                "parameters",
            )
        ),
        *numbers,
    ]
    joined = {
        "type": "object",
        "properties": {
            name: each for part in parts for name, each in (part.get("properties") or {}).items()
        },
        "required": [name for part in parts for name in part.get("required") or ()],
    }
    rules = [
        f"{text(each, 'transfer_destination.phone_number', 'phone_number')}: "
        f"{text(each, 'condition')}"
        for each in entries(tool, "params.transfers")
    ]
    about = "\n".join([text(tool, "description") or "", *rules]).strip()
    return {"name": text(tool, "name"), "description": about, "parameters": _schema(joined)}


def _schema(given: dict[str, Any]) -> dict[str, Any]:
    """Without the properties that the platform fills in, which its model is never asked for."""
    found = {key: given[key] for key in ("type", "description", "enum") if given.get(key)}
    if isinstance(given.get("items"), dict):
        found["items"] = _schema(given["items"])
    if isinstance(properties := given.get("properties"), dict):
        asked = {
            name: _schema(each)
            for name, each in properties.items()
            if isinstance(each, dict) and not any(map(each.get, _FILLED_IN))
        }
        found |= {
            "properties": asked,
            "required": [name for name in given.get("required") or () if name in asked],
        }
    return found
