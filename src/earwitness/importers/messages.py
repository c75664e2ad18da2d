"""OpenAI-style message lists, as Chat Completions takes them."""

from typing import Any

from earwitness.importers.dialogue import Dialogue, speaker_named
from earwitness.tables.json_rows import parse_json


def read_messages(messages: list[dict[str, Any]]) -> tuple[Dialogue, str | None]:
    """The conversation and its system prompt."""
    dialogue, prompts = Dialogue(), []
    waiting: list[tuple[object, int]] = []
    for number, message in enumerate(messages):
        role = str(message.get("role")).strip().lower()
        try:
            if role in {"system", "developer"}:
                prompts.append(_text(message))
            elif role in {"tool", "function"}:
                _answer(dialogue, waiting, message)
            else:
                _speak(dialogue, waiting, message)
        except ValueError as error:
            raise ValueError(f"messages[{number}]: {error}") from None
    return dialogue, "\n\n".join(prompts) or None


def _text(message: dict[str, Any]) -> str:
    if not message.keys() & {"content", "tool_calls", "function_call", "audio", "refusal"}:
        raise ValueError("it has no content")
    content = message.get("content") or message.get("refusal") or ""
    if not content and isinstance(audio := message.get("audio"), dict):
        content = audio.get("transcript") or ""
    if isinstance(content, list):
        parts = [
            part.get("text") or part.get("refusal") if isinstance(part, dict) else part
            for part in content
        ]
        return "\n".join(str(part) for part in parts if part)
    if isinstance(content, dict):
        raise ValueError("its content must be text, or a list of parts")
    return str(content)


def _speak(dialogue: Dialogue, waiting: list[tuple[object, int]], message: dict[str, Any]) -> None:
    speaker, text = speaker_named(message.get("role")), _text(message).strip()
    if text:
        dialogue.say(speaker, text)
    requests = message.get("tool_calls") or (
        [message["function_call"]] if message.get("function_call") else []
    )
    if not isinstance(requests, list):
        raise ValueError("tool_calls must be a list")
    for request in requests:
        function = request.get("function", request) if isinstance(request, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise ValueError("a tool call has no name")
        arguments = _arguments(function.get("arguments"))
        index = dialogue.use_tool(
            while_speaking=bool(text), name=function["name"], arguments=arguments
        )
        waiting.append((request.get("id"), index))


def _arguments(arguments: object) -> object:
    """Arguments that the model garbled stay as text. That is the agent's fault, not the file's."""
    try:
        return parse_json(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        return arguments


def _answer(dialogue: Dialogue, waiting: list[tuple[object, int]], message: dict[str, Any]) -> None:
    """Ids get reused within a conversation, so a result answers the latest call with its id."""
    wanted = message.get("tool_call_id")
    candidates = [
        entry
        for entry in waiting
        if (
            entry[0] == wanted
            if wanted
            else message.get("name") in (None, dialogue.tool_calls[entry[1]].name)
        )
    ]
    if not candidates:
        raise ValueError("it is the result of a tool call that no earlier message makes")
    latest = dialogue.tool_calls[candidates[-1][1]].turn
    entry = next(each for each in candidates if dialogue.tool_calls[each[1]].turn == latest)
    waiting.remove(entry)
    content = message.get("content")
    in_parts = (
        isinstance(content, list)
        and content
        and all(isinstance(p, dict) and p.get("type") == "text" for p in content)
    )
    result = _text(message) if in_parts else content
    dialogue.tool_calls[entry[1]] = dialogue.tool_calls[entry[1]].model_copy(
        update={"result": result}
    )
