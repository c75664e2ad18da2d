"""Turns and a heading, under whatever names, as a call in our own JSON."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from earwitness.importers.dialogue import arguments_of
from earwitness.importers.home_made.moments import moment
from earwitness.importers.home_made.offsets import offsets
from earwitness.importers.platforms.payload import scrubbed
from earwitness.importers.roles import Roles
from earwitness.tables import cells
from earwitness.text.entities import key_words

_UNITS = dict.fromkeys(["ms", "millis", "milliseconds"], "ms") | dict.fromkeys(
    ["s", "sec", "secs", "seconds"], "s"
)
_UNIT = f"(_in)?(_({'|'.join(_UNITS)}))?"
# The likelier names come first.
_OF_A_TURN = {
    "speaker": [
        "speaker(_(role|type|label))?",
        "role",
        "who|party|participant|hablante",
        "speaker_(name|id)|from|sender|side|source",
    ],
    "text": [
        "text|texto",
        "content|message|utterance|said|speech",
        "(turn|utterance|message)_text|transcript(ion)?|line",
    ],
    "start": [
        f"(start|begin)(_time|_offset)?{_UNIT}",
        f"(at|t|ts|time|time_?stamp|offset|elapsed|seconds|created_at){_UNIT}",
    ],
    "end": [f"(end|stop)(_time|_offset)?{_UNIT}"],
    "turn": ["(turn|seq|sequence|index|order)(_(no|number|index|id))?"],
    "final": ["(is_)?final"],
    "node": ["(flow_)?node(_name)?"],
    "tool": ["(tool|function)(_name)?"],
    "arguments": ["(tool_)?(arguments|args)"],
    "result": ["(tool_)?(result|output)"],
}
_OF_A_CALL = {
    "id": [
        "call_(id|sid|uuid|no|ref)",
        "(conversation|conv|session|contact|dialog|dialogue|chat|interaction|visit)_(id|sid|uuid|no|ref)",
        "call|call_number|conversation|session|dialog|dialogue",
        "id",
    ],
    "audio": [
        "(audio|recording|wav)(_(file|filename|path|name|url|link))?",
        "file|file_?name|path",
    ],
    "started_at": [
        "(call_)?(started|started_at|start|start_time|start_date|date_?time|time_?stamp|created|created_at)",
        "(call_)?date|day",
    ],
    "time": ["(call_)?time"],
    "agent": ["agent(_name)?|assistant(_name)?"],
    "agent_version": ["(agent_|prompt_)?version"],
    "caller": [
        "caller(_(id|number|phone))?|(customer|patient|client)_(phone|number)|phone(_number)?|from(_number)?"
    ],
    "caller_channel": ["caller_(channel|side)"],
    "language": ["language|lang"],
    "direction": ["direction"],
    "ended_by": ["ended_by"],
    "ended_reason": ["(ended|end|ending|hangup|disconnect(ion)?)_reason|ended|ending"],
    "duration_ms": ["duration_ms"],
    "cost_usd": ["cost_usd"],
    "tags": ["tags?"],
    "transcript": ["transcript(ion)?|dialogue_text"],
}
_WHOLE = {
    "prompt",
    "tools",
    "tool_calls",
    "variables",
    "expected",
    "facts",
    "fields",
    "source",
    "expected_actions",
}
_ANNOTATION = re.compile(
    r"^[\[(<](?!redacted|pii)[^\])>\d]*[\])>]$"
    r"|\s*\[(conf(idence)?|score|latency|sentiment|lang(uage)?)[:=] ?[^\]]{0,40}\]",
    re.IGNORECASE,
)
_STYLING = re.compile(r"\x1b\[[\d;]*m|\0")
_IS_TIME = re.compile(r"[\d\s:/.TZ+-]+")


class Spelling(NamedTuple):
    """What the whole of a file shows of how it writes things."""

    delimiter: str | None = None
    """Empty for a workbook, and None if it is no table."""
    day_first: bool | None = None


@lru_cache(256)
def _match(keys: tuple[str, ...], of_turn: bool) -> dict[str, str]:
    names = {"_".join(key_words(key)): key for key in reversed(keys)}
    found: dict[str, str] = {}
    for meaning, patterns in (_OF_A_TURN if of_turn else _OF_A_CALL).items():
        fitting = (
            key for p in patterns for name, key in reversed(names.items()) if re.fullmatch(p, name)
        )
        if key := next((key for key in fitting if key not in found.values()), None):
            found[meaning] = key
    return found


def turn_keys(keys: Iterable[str]) -> dict[str, str]:
    """Which of these hold a turn's `speaker`, `text`, `start` and so on."""
    return _match(tuple(keys), True)


def call_keys(keys: Iterable[str]) -> dict[str, str]:
    return _match(tuple(keys), False)


def is_turn(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    keys = turn_keys(value)
    return "speaker" in keys and ("text" in keys or "tool_calls" in value)


def as_text(value: object) -> str:
    """A cell, or a JSON scalar."""
    if type(value) is str:
        return value.strip()
    if isinstance(value, timedelta):
        value = (datetime.min + min(abs(value), timedelta(hours=23))).time()  # noqa: DTZ901
    if isinstance(value, date | time):
        return value.isoformat()
    return (
        ""
        if value is None
        else repr(value).removesuffix(".0")
        if isinstance(value, float)
        else str(value)
    )


def unstyled(text: str) -> str:
    """Without what a terminal or a word processor left in it."""
    return text if text.isprintable() else _STYLING.sub("", text).replace("\xa0", " ")


def heading_of(given: Mapping[str, Any], spelling: Spelling) -> dict[str, Any]:
    """What we have no name for becomes a field. Raises `ValueError`."""
    whole = {
        key: each
        for key, each in given.items()
        if key in _WHOLE and not isinstance(each, int | float)
    }
    plain = {k: v for k, v in given.items() if k not in whole and not isinstance(v, dict | list)}
    keys = call_keys(key for key, each in plain.items() if not cells.is_blank(as_text(each)))
    call: dict[str, Any] = {meaning: as_text(plain[key]) for meaning, key in keys.items()}
    allowed = {
        "direction": ("inbound", "outbound"),
        "ended_by": ("caller", "agent", "timeout", "connection_lost"),
    }
    odd = [
        name for name, values in allowed.items() if call.get(name, values[0]).lower() not in values
    ]
    odd += ["ended_reason"] * bool(_IS_TIME.fullmatch(call.get("ended_reason", "")))
    odd += ["time"] * (
        ":" in call.get("started_at", ":") and "T00:00:00" not in call.get("started_at", "")
    )
    used = {key for meaning, key in keys.items() if meaning not in odd}
    call = {meaning: each for meaning, each in call.items() if meaning not in odd}
    if "started_at" in call:
        written = call["started_at"]
        written = (
            f"{written.removesuffix('T00:00:00')} {call.pop('time')}" if "time" in call else written
        )
        call["started_at"] = moment(written, spelling.day_first).isoformat()
    if "cost_usd" in call:
        call["cost_usd"] = _dollars(call["cost_usd"])
    if "tags" in call:
        call["tags"] = [tag.strip() for tag in re.split("[,;|]", call["tags"]) if tag.strip()]
    if "id" in call:
        call["id"] = cells.identifier(call["id"])
    for key, each in given.items():
        if key == "tags" and isinstance(each, list):
            call["tags"] = each
        elif key not in used and key not in whole and each not in ("", None):
            named = re.fullmatch(r"expected[ ._](.+)", key, re.IGNORECASE)
            into = call.setdefault("expected" if named else "fields", {})
            into[named[1] if named else key] = each
    for key, each in whole.items():
        mergeable = isinstance(each, dict) and key in call
        if isinstance(each, dict | list) or key == "prompt":
            call[key] = call[key] | each if mergeable else each
        elif each:
            call.setdefault("fields", {})[key] = each
    return call | {
        key: scrubbed(call[key]) for key in ("fields", "variables", "tools") if key in call
    }


def call_of(
    heading: Mapping[str, Any],
    turns: Sequence[tuple[str, dict[str, Any]]],
    roles: Roles,
    spelling: Spelling,
) -> dict[str, Any]:
    """Each turn comes with its place, for a message. Raises `ValueError`."""
    call = heading_of(heading, spelling)
    keys = turn_keys(dict.fromkeys(key for _, turn in turns for key in turn))
    if (keys.get("speaker"), keys.get("text", "content")) == ("role", "content"):
        has_tools = any(
            "tool_calls" in turn or isinstance(turn.get("content"), list) for _, turn in turns
        )
        if has_tools or not ("start" in keys or spelling.delimiter is not None):
            return call | {"messages": [turn for _, turn in turns]}
    rows: list[dict[str, Any]] = [
        {meaning: turn.get(key) for meaning, key in keys.items()} | {"place": place}
        for place, turn in turns
    ]
    if "turn" in keys and all(as_text(row["turn"]).isdecimal() for row in rows):
        rows.sort(key=lambda row: int(as_text(row["turn"])[:18]))
    rows = [row for row in rows if _read(row, roles)]
    words = sum(len(row["text"].split()) for row in (rows if "end" in keys else rows[:-1] or rows))
    texts = [as_text(row.get(edge)) for edge in ("start", "end") for row in rows]
    units = {_UNITS.get(key_words(keys[edge])[-1]) for edge in ("start", "end") if edge in keys} - {
        None
    }
    if len(units) > 1:
        raise ValueError(f"{keys['start']} and {keys['end']} are in two units; use one")
    unit = next(iter(units), None)
    stated = datetime.fromisoformat(call["started_at"]) if "started_at" in call else None
    times = offsets(texts, unit, words, stated, spelling.delimiter or "", spelling.day_first)
    if times.started_at:
        call["started_at"] = times.started_at.isoformat()
    utterances: list[dict[str, Any]] = []
    for row, start_ms, end_ms in zip(rows, times.ms, times.ms[len(rows) :], strict=False):
        if end_ms is not None and (start_ms is None or end_ms < start_ms):
            raise ValueError(f"{row['place']}: it has an end, and no start before that")
        timed = {"start_ms": start_ms, "end_ms": end_ms, "node": as_text(row.get("node")) or None}
        timed = {name: each for name, each in timed.items() if each is not None}
        if row["text"]:
            utterances.append({"speaker": row["speaker"], "text": row["text"]} | timed)
        if row.get("tool") and (name := as_text(row["tool"])):
            tool = {
                "name": name,
                "arguments": arguments_of(row.get("arguments")),
                "result": row.get("result") or None,
            }
            call.setdefault("tool_calls", []).append(tool | timed | {"after": len(utterances)})
    return call | {"utterances": utterances}


def _dollars(text: str) -> str:
    """`1,250` could be either of two amounts, and is left to be refused."""
    bare = re.sub(r"(?i)us\$|usd|[$\s]", "", text)
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+", bare):
        return bare.replace(",", "")
    is_decimal = re.fullmatch(r"0,\d+|\d+,(\d\d?|\d{4,})", bare)
    return bare.replace(",", ".") if is_decimal else bare


def _read(row: dict[str, Any], roles: Roles) -> bool:
    """Tidies its speaker and its text. False if it is no turn, such as `[silence]`."""
    text, label = row.get("text"), as_text(row.get("speaker"))
    if "final" in row and cells.outcome(as_text(row["final"])) == "0":
        return False  # a recogniser's guess so far
    if isinstance(text, dict | list):
        raise ValueError(f"{row['place']}: what was said must be text")
    row["text"] = _ANNOTATION.sub("", unstyled(as_text(text))).strip()
    if row.get("tool") and roles.get(label) != "agent":
        row["result"], row["text"] = row.get("result") or text, ""
    if not row["text"]:
        return bool(as_text(row.get("tool")))
    if not label:
        raise ValueError(f"{row['place']}: it has words and no speaker; fill that in, or delete it")
    try:
        row["speaker"] = roles.of(label)
    except ValueError as error:
        raise ValueError(f"{row['place']}: {error}") from None
    return bool(row["speaker"] != "ignore")
