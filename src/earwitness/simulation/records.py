"""What a line and a caller logged, as the record of an ordinary call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from earwitness.audio.impairing import fitted
from earwitness.audio.pcm import Floats, Format
from earwitness.core.call import ToolCall
from earwitness.core.caller import Act
from earwitness.core.transcript import Transcript, Utterance
from earwitness.line.orders import Ended
from earwitness.simulation.speaking import Voiced

LATEST_FRAME_MS, USUAL_FRAME_MS = 100, 30
"""A call is excluded if any frame was later than the first, or one in a hundred than the second."""
_SPEAKERS = {"user": "caller", "caller": "caller", "assistant": "agent", "agent": "agent"}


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
    """The agent's own transcript and tool calls, if it sent any."""
    utterances: list[Utterance] = []
    tools = []
    for at_ms, event in ended.notes:
        count, speaker = len(utterances), _SPEAKERS.get(str(event.get("role")))
        if event["type"] == "tool_call" and isinstance(name := event.get("name"), str) and name:
            given = {key: event.get(key) for key in ("arguments", "result")}
            tools.append(
                ToolCall(turn=count + 1, position=count, name=name, start_ms=at_ms, **given)
            )
        elif speaker and isinstance(text := event.get("text"), str) and text.strip():
            utterances.append(
                Utterance.model_validate({"turn": count + 1, "speaker": speaker, "text": text})
            )
    supplied = Transcript(kind="supplied", source="the agent", utterances=tuple(utterances))
    return {"supplied": supplied if utterances else None, "tool_calls": tuple(tools)}
