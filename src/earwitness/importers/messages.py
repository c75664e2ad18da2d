"""OpenAI-style message lists, as Chat Completions takes them and Pipecat keeps them."""

from typing import Any

from earwitness.importers.dialogue import Dialogue, arguments_of
from earwitness.importers.roles import Roles

_CONTENT = frozenset({"content", "tool_calls", "function_call", "audio", "refusal"})
_STILL_RUNNING = "IN_PROGRESS"  # Pipecat's stand-in for a result


def read_messages(messages: list[dict[str, Any]], roles: Roles) -> Dialogue:
    dialogue = Dialogue()
    for number, message in enumerate(messages):
        role = str(message.get("role")).strip().lower()
        try:
            if role in {"system", "developer"}:
                dialogue.instruct(text_of(message))
            elif role in {"tool", "function"}:
                _answer(dialogue, message)
            else:
                _speak(dialogue, message, roles)
        except ValueError as error:
            raise ValueError(f"messages[{number}]: {error}") from None
    return dialogue


def text_of(message: dict[str, Any]) -> str:
    if type(content := message.get("content")) is str and content:
        return content
    if _CONTENT.isdisjoint(message):
        raise ValueError("it has no content")
    content = content or message.get("refusal") or ""
    if not content and isinstance(audio := message.get("audio"), dict):
        content = audio.get("transcript") or ""
    if isinstance(content, list):
        parts = [
            part.get("text") or part.get("refusal") or part.get("transcript")
            if isinstance(part, dict)
            else part
            for part in content
        ]
        return "\n".join(str(part) for part in parts if part)
    if isinstance(content, dict):
        raise ValueError("its content must be text, or a list of parts")
    return str(content)


def requests_in(message: dict[str, Any]) -> list[tuple[object, str, object]]:
    """The id, the name and the arguments of each of its tool calls."""
    requests = message.get("tool_calls") or (
        [message["function_call"]] if message.get("function_call") else []
    )
    if not isinstance(requests, list):
        raise ValueError("tool_calls must be a list")
    found = []
    for request in requests:
        function = request.get("function", request) if isinstance(request, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise ValueError("a tool call has no name")
        found.append((request.get("id"), function["name"], arguments_of(function.get("arguments"))))
    return found


def _speak(dialogue: Dialogue, message: dict[str, Any], roles: Roles) -> None:
    if (speaker := roles.of(message.get("role"))) == "ignore":
        return
    if text := text_of(message).strip():
        dialogue.say(speaker, text)
    for id_, name, arguments in requests_in(message):
        dialogue.use_tool(id_, while_speaking=bool(text), name=name, arguments=arguments)


def _answer(dialogue: Dialogue, message: dict[str, Any]) -> None:
    content = message.get("content")
    in_parts = (
        isinstance(content, list)
        and content
        and all(isinstance(p, dict) and p.get("type") == "text" for p in content)
    )
    result = text_of(message) if in_parts else None if content == _STILL_RUNNING else content
    if not dialogue.answer(message.get("tool_call_id"), message.get("name"), result=result):
        raise ValueError("it is the result of a tool call that no earlier message makes")
