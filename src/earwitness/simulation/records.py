"""What a line and a caller logged, as the record of an ordinary call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from earwitness.audio.impairing import fitted
from earwitness.audio.pcm import Floats, Format
from earwitness.core.caller import Act
from earwitness.core.listening import Speaker
from earwitness.importers.dialogue import Dialogue, arguments_of
from earwitness.line.orders import Ended
from earwitness.simulation.speaking import Voiced

LATEST_FRAME_MS, USUAL_FRAME_MS = 100, 30
"""A call is excluded if any frame was later than the first, or one in a hundred than the second."""
OWN_WORD = "the agent"
_SPEAKERS: dict[str, Speaker] = {
    "user": "caller",
    "caller": "caller",
    "assistant": "agent",
    "agent": "agent",
}


def tracks(ended: Ended, voiced: Sequence[Voiced], format_: Format) -> Floats:
    """`[sample, channel]`, with the caller on the left."""
    count = max(1, ended.duration_ms * format_.rate_hz // 1000)
    both = np.zeros((count, 2), np.float32)
    both[:, 1] = fitted(format_.decode(ended.played), count)
    for id_, start_ms in ended.said.items():
        start = start_ms * format_.rate_hz // 1000
        part = voiced[id_].clean[: max(0, count - start)]
        both[start : start + len(part), 0] = part
    return both


def acts_of(ended: Ended, voiced: Sequence[Voiced], format_: Format) -> list[Act]:
    found = (
        voiced[id_].act(at, ended.duration_ms, format_.rate_hz) for id_, at in ended.said.items()
    )
    return [each for each in found if each]


def lateness(ended: Ended) -> tuple[float, float]:
    """Ours, in ms: at p99, and at most."""
    late = np.maximum(np.frombuffer(ended.lateness_ms, np.float32), 0) if ended.lateness_ms else [0]
    return round(float(np.quantile(late, 0.99)), 1), round(float(np.max(late)), 1)


def ran_late(ended: Ended) -> bool:
    usual_ms, latest_ms = lateness(ended)
    return usual_ms > USUAL_FRAME_MS or latest_ms > LATEST_FRAME_MS


def reported(ended: Ended) -> dict[str, Any]:
    """The agent's own transcript, tool calls and timings, if it sent any."""
    dialogue = Dialogue()
    for at_ms, event in ended.notes:
        kind, speaker = event.get("type"), _SPEAKERS.get(str(event.get("role")))
        if kind == "tool_call" and isinstance(name := event.get("name"), str) and name:
            dialogue.use_tool(
                name=name,
                arguments=arguments_of(event.get("arguments")),
                result=event.get("result"),
                failed=event.get("failed"),
                start_ms=at_ms,
            )
        elif kind == "latency":
            dialogue.report(None, **event["stages_ms"])
        elif speaker and isinstance(text := event.get("text"), str) and text.strip():
            dialogue.say(speaker, text, interrupted=bool(event.get("interrupted")))
    found = dialogue.record_fields(OWN_WORD)
    if "supplied" in found and noted(ended, "agent_only"):
        found["supplied"] = found["supplied"].model_copy(update={"agent_only": True})
    return {"supplied": None, "tool_calls": ()} | found


def noted(ended: Ended, kind: str) -> dict[str, Any] | None:
    return next((event for _, event in ended.notes if event.get("type") == kind), None)
