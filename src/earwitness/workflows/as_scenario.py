"""A real call as a scenario: what its caller wanted, what they knew, and perhaps their voice."""

import re
from itertools import groupby
from pathlib import Path
from typing import Any

from earwitness.core.call import Call
from earwitness.core.errors import InputError
from earwitness.core.timeline import Span
from earwitness.scorers.conversation import Conversation, conversation, unreadable
from earwitness.scorers.values import details
from earwitness.text.entities import kind_of
from earwitness.text.spotting import spot
from earwitness.workflows.project import Project

_NAMED = re.compile(r"(?i:my name is|my name's|the name is|this is) ((?:[A-Z][\w'-]+ ?){1,3})")
_SPOTTED = {"phone": "phone", "date": "day", "time": "time", "code": "reference"}
_LEAST_WORDS, _LONGEST, _MARGIN_MS = 4, 600, 150


def _said(talk: Conversation) -> dict[str, str]:
    """The last of each kind. A recogniser may have misheard them, so they are never expected."""
    found: dict[str, str] = {}
    for turn in talk.by("caller") if talk.words else ():
        found |= {
            _SPOTTED[e.kind]: e.text
            for e in spot(talk.reader, turn.text)
            if e.kind in _SPOTTED and not e.negated
        }
        found |= dict(zip(["name"], map(str.strip, _NAMED.findall(turn.text)[::-1]), strict=False))
    return found


def _plain(text: str) -> str:
    return text.replace("{", "(").replace("}", ")")[:_LONGEST]


def as_scenario(call: Call) -> dict[str, Any]:
    """As its file has it."""
    talk = conversation(call)
    if (why := unreadable(talk, needs_words=False)) or not talk.by("caller"):
        raise InputError(f"{why or 'its caller says nothing'}; `earwitness score` transcribes it")
    known = [each for each in details(call, {}) if each.is_spoken]
    kinds = {each.kind for each in known}
    keys = {each.name: re.sub(r"\W", "_", each.name) for each in known}
    facts = {name: value for name, value in _said(talk).items() if kind_of(name) not in kinds}
    facts |= {keys[each.name]: str(each.value) for each in known}
    facts = {name: _plain(value) for name, value in facts.items() if value.strip()}
    texts = [each.text for each in talk.by("caller")]
    opening = _plain(next((each for each in texts if len(each.split()) >= _LEAST_WORDS), texts[0]))
    for name, value in facts.items():
        opening = re.sub(
            rf"(?<![\w{{:]){re.escape(value)}(?![\w}}:])", f"{{{name}}}", opening, count=1
        )
    source = {"call": call.id, "source_id": call.source_id, "turn": 0, "redacted": call.redacted}
    found = {
        "goal": f"To get what they asked for: {opening}",
        "opening": opening,
        "facts": facts,
        "expected": {name: f"{{{key}}}" for name, key in keys.items() if key in facts},
        "language": call.language,
        "answers": call.direction == "outbound",
        "source": source,
    }
    return {name: value for name, value in found.items() if value}


def with_recordings(
    scenario: dict[str, Any], call: Call, path: Path, project: Project
) -> dict[str, Any]:
    """The caller's own turns as its script. They are written beside `path`."""
    from earwitness.audio.playback import caller_clip

    timed = call.heard or call.aligned
    said = sorted(
        (each.span.start_ms, each.span.end_ms, each.speaker, each.text)
        for each in (timed.utterances if timed else ())
        if each.span and each.audible is not False
    )
    # The caller waits for a reply after each line, so a pause within a turn must not end one.
    turns = [list(own) for who, own in groupby(said, lambda each: each[2]) if who == "caller"]
    if not (call.recording and turns and call.recording.layout != "mixed") or call.redacted:
        raise InputError("it has no recording with the caller on a channel of their own")
    script = []
    for number, turn in enumerate(turns, 1):
        starts, ends, _, texts = zip(*turn, strict=True)
        clip = path.with_name(f"{path.stem}-{number}.wav")
        clip.write_bytes(
            caller_clip(
                project.audio_paths(call.recording),
                call.recording.layout,
                Span(min(starts), max(ends)).padded(_MARGIN_MS),
            )
        )
        script.append({"play": clip.name, "say": _plain(" ".join(texts))})
    return {name: value for name, value in scenario.items() if name != "opening"} | {
        "script": script
    }
