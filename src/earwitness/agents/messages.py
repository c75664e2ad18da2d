"""Steps of a conversation as the messages of Chat Completions."""

import json
from collections.abc import Iterable
from typing import Any

from earwitness.core.case import Step


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def call_of(step: Step, id_: str) -> dict[str, Any]:
    arguments = as_text({} if step.arguments is None else step.arguments)
    return {"id": id_, "type": "function", "function": {"name": step.tool, "arguments": arguments}}


def result_of(step: Step, id_: str) -> dict[str, Any]:
    content = "(no result yet)" if step.result is None else as_text(step.result)
    return {"role": "tool", "tool_call_id": id_, "content": content}


def messages_of(steps: Iterable[Step]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for step in steps:
        if step.tool is None:
            role = (
                "user"
                if step.caller is not None
                else "assistant"
                if step.agent is not None
                else "system"
            )
            found.append({"role": role, "content": step.caller or step.agent or step.system or ""})
            continue
        if not found or found[-1]["role"] != "assistant":
            found.append({"role": "assistant", "content": None})
        found[-1]["tool_calls"] = [
            call_of(step, id_ := f"call{len(found):05}")
        ]  # some servers want nine characters
        found.append(result_of(step, id_))
    return found
