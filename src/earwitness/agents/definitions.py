"""A candidate's prompt and tools, and filling them in for a moment."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from earwitness.agents.prompts import filled
from earwitness.core.agent import AgentSettings, Moment
from earwitness.core.errors import InputError
from earwitness.importers.platforms.payload import dig
from earwitness.tables.json_rows import read_json

MAX_PROMPT_BYTES = 2**20


@dataclass(frozen=True)
class Definition:
    """Where it has no prompt or no tools, the case's own are used."""

    prompt: str | None = None
    """A template."""
    tools: list[Any] | None = None
    defaults: dict[str, Any] = field(default_factory=dict)
    built: Callable[[Moment], tuple[str | None, list[Any]]] | None = None
    """The user's code, which makes both anew for each moment."""
    code: str | None = None
    """A digest of that."""

    @classmethod
    def from_files(cls, settings: AgentSettings, folder: Path) -> Self:
        return cls(
            _read_prompt(folder / settings.prompt) if settings.prompt else None,
            _read_tools(folder / settings.tools) if settings.tools else None,
        )

    def over(self, other: Self) -> Self:
        return replace(
            other,
            prompt=other.prompt if self.prompt is None else self.prompt,
            tools=other.tools if self.tools is None else self.tools,
        )

    def applied(self, moment: Moment) -> Moment:
        moment = replace(moment, variables=self.defaults | moment.variables)
        prompt, tools = self.built(moment) if self.built else (moment.prompt, moment.tools)
        return replace(
            moment,
            prompt=(prompt or moment.prompt)
            if self.prompt is None
            else filled(self.prompt, moment),
            tools=[
                each
                for tool in (tools if self.tools is None else self.tools)
                if (each := as_function(tool))
            ],
        )


def _read_prompt(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_PROMPT_BYTES:
            raise InputError(f"{path}: it is over 1 MB, and so is no prompt")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; a prompt is given as a file") from None


def json_file(path: Path) -> Any:
    values = []
    for row in read_json(path):
        if isinstance(row, InputError):
            raise row
        values.append(row.value)
    return values[0] if len(values) == 1 else values


def _read_tools(path: Path) -> list[Any]:
    given = json_file(path)
    tools = given.get("tools", [given]) if isinstance(given, dict) else given
    if not isinstance(tools, list) or not all(map(as_function, tools)):
        raise InputError(
            f"{path}: write a list of tools as Chat Completions takes them, each with a name"
        )
    return tools


def as_function(tool: object) -> dict[str, Any] | None:
    """In the form of Chat Completions, and without what only its platform needs."""
    if not isinstance(tool, dict):
        return None
    if tool.get("type") == "apiRequest":  # Vapi's, whose `function` is a stub
        own = {
            key: tool.get(key) or dig(tool, f"function.{key}", str)
            for key in ("name", "description")
        }
        tool = own | {"type": "apiRequest", "body": tool.get("body")}
    inner: Any = tool["function"] if isinstance(tool.get("function"), dict) else tool
    # Vapi's own tools, such as endCall, may have nothing but their type.
    name = inner.get("name") or (tool.get("type") != "function" and tool.get("type"))
    if not name or not isinstance(name, str):
        return None
    parameters = (
        inner.get("parameters")
        or inner.get("input_schema")
        or tool.get("body")
        or _destinations(tool)
    )
    described = {key: inner[key] for key in ("description", "strict") if inner.get(key)}
    return {"type": "function", "function": {"name": name, **described, "parameters": parameters}}


def _destinations(tool: dict[str, Any]) -> dict[str, Any]:
    listed = [
        each
        for each in tool.get("destinations") or ()
        if isinstance(each, dict) and each.get("number")
    ]
    about = "; ".join(f"{each['number']}: {each.get('description', '')}" for each in listed)
    choice = {"type": "string", "enum": [each["number"] for each in listed], "description": about}
    return {"type": "object", "properties": {"destination": choice} if listed else {}}
