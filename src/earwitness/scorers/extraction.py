"""A model reads out what the agent captured. It is never shown what was expected."""

from collections.abc import Sequence
from typing import Any

from earwitness.core.call import Call
from earwitness.core.judging import Panel, Prompt
from earwitness.scorers.conversation import conversation
from earwitness.scorers.prompts import GUARD, fields, lines, quoted, shape
from earwitness.scorers.values import Detail

_TASK = (
    "For each field, report the value that the agent ended up holding, as the agent understood "
    "it. Where the agent read a value back, that is the one. Where it never did, take the caller's "
    "last word on it. Do not correct mistakes. Give null if it was never obtained. With each "
    "value, copy a short, exact quote from the transcript that shows it."
)


def extracted(call: Call, wanted: Sequence[Detail], panel: Panel) -> dict[str, Any]:
    # What the agent understood is in its own transcript, where there is one.
    own = {"heard": None, "aligned": None} if call.supplied else {}
    talk = conversation(call.model_copy(update=own))

    def schema(detail: Detail) -> dict[str, Any]:
        several = {"type": ["array", "null"], "items": {"type": "string"}}
        value = several if isinstance(detail.value, list) else {"type": ["string", "null"]}
        return shape(quote={"type": "string"}, value=value)

    def check(reply: Any) -> None:
        for each in fields(reply, list(asked)):
            quote, value = fields(each, ["quote", "value"])
            if quoted(talk, quote) is None and value is not None:
                raise ValueError("each value needs a quote")

    asked = {each.name: each for each in wanted if not isinstance(each.value, dict)}
    if not asked:
        return {}
    instructions = f"{GUARD}\n\n{_TASK}\n\nFields: {', '.join(asked)}"
    schemas = shape(**{name: schema(each) for name, each in asked.items()})
    prompt = Prompt(instructions, {"transcript": lines(talk)}, schemas, check)
    [reply] = panel.ask([call], prompt, first_only=True)
    return {name: reply[name]["value"] for name in asked if reply[name]["value"] is not None}
