"""One structured reply from a chat model."""

import base64
import json
import re
from typing import Any, NamedTuple

from earwitness.core.errors import ProviderError
from earwitness.core.judging import Prompt
from earwitness.providers.openai_api import Connection

_FAMILIES = {
    "openai": r"gpt|^o\d",
    "anthropic": "claude",
    "google": "gemini|gemma",
    "meta": "llama",
    "mistral": "stral|mixtral",
}


class Reply(NamedTuple):
    text: str
    problem: str | None
    """Why it is no answer, if it is none."""
    input_tokens: int | None
    output_tokens: int | None


def family(model: str) -> str:
    name = model.casefold().rpartition("/")[2]
    known = (maker for maker, pattern in _FAMILIES.items() if re.search(pattern, name))
    return next(known, re.split(r"[^a-z]", name)[0] or name)


def messages(prompt: Prompt, wav: bytes | None) -> list[dict[str, Any]]:
    # Some servers read `<|im_end|>` in a message as the end of it, so no `<` is left bare.
    evidence = json.dumps(prompt.evidence, ensure_ascii=False, default=str).replace("<", "\\u003c")
    instructions, content = prompt.instructions, [{"type": "text", "text": evidence}]
    if wav is None:
        return [{"role": "system", "content": instructions}, {"role": "user", "content": evidence}]
    # Models that hear take no response format, so they are told it.
    instructions += f"\nThe reply's JSON Schema: {json.dumps(prompt.schema)}"
    audio = {"data": base64.b64encode(wav).decode(), "format": "wav"}
    return [
        {"role": "system", "content": instructions},
        {"role": "user", "content": [*content, {"type": "input_audio", "input_audio": audio}]},
    ]


def complete(
    connection: Connection, prompt: Prompt, sent: list[dict[str, Any]], **options: Any
) -> Reply:
    if not prompt.hears:
        schema = {"name": "assessment", "strict": True, "schema": prompt.schema}
        options["response_format"] = {"type": "json_schema", "json_schema": schema}

    def send(client: Any) -> Any:
        own = {
            k: v for k, v in options.items() if k != "temperature" or connection.takes_temperature
        }
        return client.chat.completions.create(messages=sent, **own)

    try:
        answer = connection.request(send)
    except ProviderError as error:  # a model that reasons takes no temperature but its own
        if not re.search("answered 400.*temperature", str(error), re.DOTALL):
            raise
        connection.takes_temperature = False
        answer = connection.request(send)
    usage, choices = getattr(answer, "usage", None), getattr(answer, "choices", None)
    used = getattr(usage, "prompt_tokens", None), getattr(usage, "completion_tokens", None)
    message = (
        getattr(choices[0], "message", None) if isinstance(choices, list) and choices else None
    )
    if message is None or not choices:
        return Reply("", "it held no message", *used)
    text = message.content if isinstance(message.content, str) else ""
    problems = {
        f"it refused: {message.refusal!s:.100}": message.refusal,
        "a content filter stopped it": choices[0].finish_reason == "content_filter",
        "it was cut off; raise judges.reply_tokens": choices[0].finish_reason == "length",
    }
    return Reply(text, next((why for why, holds in problems.items() if holds), None), *used)


def parse(text: str) -> Any:
    """Raises `ValueError`. A model with no response format may fence its JSON."""
    fenced = re.fullmatch(r"\s*```(?:json)?(.*)```\s*", text, re.DOTALL)
    try:
        return json.loads(fenced[1] if fenced else text)
    except ValueError, RecursionError:
        raise ValueError("it is not valid JSON") from None
