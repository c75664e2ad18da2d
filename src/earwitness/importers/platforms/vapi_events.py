"""A log of the events that Vapi sends over its WebSocket, each with the second that it came."""

from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.core.listening import Speaker
from earwitness.importers.dialogue import Dialogue
from earwitness.importers.platforms.payload import (
    arrival,
    dig,
    entries,
    ms,
    number,
    role_of,
    span,
    text,
    words_in,
)

_KINDS = {"status-update", "speech-update", "transcript", "conversation-update"}
_SPEAKERS: dict[str, Speaker] = {"user": "caller", "assistant": "agent"}


def recognises(value: dict[str, Any]) -> bool:
    events = dig(value, "events", list) or []
    return any(text(each, "event.type") in _KINDS for each in events[:20])


def read(value: dict[str, Any]) -> Arrival:
    """Only final transcripts were spoken. What the model wrote may never have been."""
    stretches: list[tuple[Speaker, list[int | None], list[str]]] = []
    latest: dict[Speaker, int] = {}
    agent = None
    for each in entries(value, "events"):
        event, at_ms = each.get("event"), ms(number(each, "at_s"))
        if not isinstance(event, dict) or not (speaker := _SPEAKERS.get(role_of(event))):
            continue
        agent = agent or text(event, "assistantName")
        if event.get("status") == "started" or speaker not in latest:
            latest[speaker] = len(stretches)
            stretches.append((speaker, [at_ms, None], []))
        _, times, said = stretches[latest[speaker]]
        if event.get("status") == "stopped":
            times[1] = at_ms
        elif event.get("transcriptType") == "final":
            said.append(words_in(event, "transcript"))
    dialogue = Dialogue(coarse=True)  # these are when the news came, and not the sound
    for speaker, times, said in stretches:
        if any(said):
            dialogue.say(speaker, " ".join(said).strip(), **span(*times))
    id_ = text(value, "call_id", "callId", "id")
    return arrival("vapi", id_, value, dialogue, {"agent": agent}, read_as="Vapi events")
