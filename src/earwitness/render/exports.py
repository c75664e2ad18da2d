"""A call as the rows of a table, or as the JSON that `import` reads."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

from earwitness.core.call import Call, ToolCall
from earwitness.core.score import Score
from earwitness.core.transcript import Transcript

Per = Literal["call", "turn", "score"]

_NAMING: dict[str, type] = {"id": str, "source": str, "source_id": str, "redacted": bool}
_ABOUT: dict[str, type] = {
    "origin": str,
    "agent": str,
    "agent_version": str,
    "direction": str,
    "language": str,
    "started_at": datetime,
    "duration_ms": int,
    "ended_by": str,
    "ended_reason": str,
    "cost_usd": float,
}
_OF_A_TURN: dict[str, type] = {
    "turn": int,
    "speaker": str,
    "start_ms": int,
    "end_ms": int,
    "text": str,
}
_OF_A_TOOL: dict[str, type] = {"tool": str, "arguments": str, "result": str}
_OF_A_SCORE: dict[str, type] = {
    "scorer": str,
    "version": str,
    "status": str,
    "value": float,
    "label": str,
    "reason": str,
}
_CARRIED = {
    "prompt",
    "later_instructions",
    "collected",
    "tools",
    "variables",
    "expected",
    "facts",
    "fields",
    "tags",
    "reported_latencies",
    "simulated_caller",
}


def columns(per: Per, scorers: Mapping[str, type], fields: list[str]) -> dict[str, type]:
    if per != "call":
        return _NAMING | (_OF_A_TURN | _OF_A_TOOL if per == "turn" else _OF_A_SCORE)
    scores = {
        column: each
        for name, kind in scorers.items()
        for column, each in ((_column(name), kind), (f"{name}_status", str))
    }
    return (
        _NAMING
        | _ABOUT
        | {"tags": str, "transcript": str}
        | {f"field_{name}": str for name in fields}
        | scores
    )


def _column(scorer: str) -> str:
    return f"{scorer}_value" if scorer in {*_NAMING, *_ABOUT, "tags", "transcript"} else scorer


def _transcript(call: Call) -> Transcript | None:
    return call.aligned or call.supplied or call.heard


def _text(value: object) -> str | None:
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )


def rows(
    per: Per,
    call: Call,
    scores: Mapping[str, Score],
    versions: Mapping[str, str],
    kinds: Mapping[str, type],
) -> Iterator[dict[str, Any]]:
    named, transcript = {name: getattr(call, name) for name in _NAMING}, _transcript(call)
    if per == "score":
        for name, each in scores.items():
            value = (
                {"label": each.value}
                if isinstance(each.value, str | None)
                else {"value": float(each.value)}
            )
            yield (
                named
                | {
                    "scorer": name,
                    "version": versions[name],
                    "status": each.status,
                    "reason": each.reason,
                }
                | value
            )
    elif per == "turn":
        for line in call.lines(transcript):
            row = named | {name: getattr(line, name, None) for name in _OF_A_TURN}
            if isinstance(line, ToolCall):
                row |= {
                    "speaker": "agent",
                    "tool": line.name,
                    "arguments": _text(line.arguments),
                    "result": _text(line.result),
                }
            yield row
    else:
        said = [
            f"{each.speaker}: {each.text}" for each in (transcript.utterances if transcript else ())
        ]
        row = named | {name: getattr(call, name) for name in _ABOUT}
        row |= {"tags": ", ".join(call.tags), "transcript": "\n".join(said)}
        row |= {f"field_{name}": _text(value) for name, value in (call.fields | call.facts).items()}
        for name, each in scores.items():
            row[f"{name}_status"] = each.status
            row[_column(name)] = None if each.value is None else kinds[name](each.value)
        yield row


def as_json(call: Call, scores: Mapping[str, Score], versions: Mapping[str, str]) -> dict[str, Any]:
    about = _CARRIED | {"source", "redacted", *_ABOUT}
    found = {"id": call.source_id} | call.model_dump(
        mode="json", include=about, exclude_defaults=True
    )
    found |= {"language": call.stated_language, "duration_ms": call.reported_duration_ms}
    transcript = call.supplied or call.heard
    found["utterances"] = [
        each.model_dump(mode="json", exclude_defaults=True)
        for each in (transcript.utterances if transcript else ())
    ]
    found["coarse_times"] = (transcript and transcript.coarse) or None
    if call.tools_logged or call.tool_calls:
        found["tool_calls"] = [
            each.model_dump(mode="json", exclude={"position"}, exclude_defaults=True)
            | {"after": each.position}
            for each in call.tool_calls
        ]
    found["earwitness"] = {
        "id": call.id,
        "scores": {
            name: {
                "version": versions[name],
                "status": each.status,
                "value": each.value,
                "reason": each.reason,
            }
            for name, each in scores.items()
        },
    }
    return {name: value for name, value in found.items() if value is not None}
