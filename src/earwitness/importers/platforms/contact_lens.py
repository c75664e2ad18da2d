"""Amazon Connect Contact Lens: the analysis file of a call, or the API's list of segments."""

from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.core.listening import Speaker
from earwitness.importers.dialogue import Dialogue
from earwitness.importers.platforms.payload import (
    arrival,
    dig,
    entries,
    language,
    ms,
    number,
    span,
    text,
    words_in,
)

SOURCE = "connect"

_SPEAKERS: dict[str, Speaker] = {
    "CUSTOMER": "caller",
    "AGENT": "agent",
    "SYSTEM": "agent",
    "CUSTOM_BOT": "agent",
}


def recognises(value: dict[str, Any]) -> bool:
    return {"Participants", "Transcript"} <= value.keys() or any(
        dig(each, "Transcript.ParticipantRole", str)
        for each in (dig(value, "Segments", list) or [])[:20]
    )


def read(value: dict[str, Any]) -> Arrival:
    roles = {
        text(each, "ParticipantId"): text(each, "ParticipantRole")
        for each in entries(value, "Participants")
    }
    lines = entries(value, "Transcript") or [
        line for each in entries(value, "Segments") if (line := dig(each, "Transcript", dict))
    ]
    dialogue, heard = Dialogue(), set()
    for each in sorted(lines, key=lambda each: number(each, "BeginOffsetMillis") or 0):
        who = text(each, "ParticipantId")
        role = text(each, "ParticipantRole") or roles.get(who) or who or ""
        if said := words_in(each, "Content"):
            times = (ms(number(each, f"{edge}OffsetMillis"), 1) for edge in ("Begin", "End"))
            dialogue.say(_SPEAKERS.get(role, "unknown"), said, **span(*times))
            heard.add(role)
    stated = {
        "stated_language": language(text(value, "LanguageCode")),
        "tags": dig(value, "Categories.MatchedCategories", list),
    }
    # Connect puts the customer on the left beside a person, and on the right beside a bot.
    sides = {
        "left" if role == "AGENT" else "right" for role in heard & _SPEAKERS.keys() - {"CUSTOMER"}
    }
    return arrival(
        SOURCE,
        text(value, "CustomerMetadata.ContactId", "ContactId"),
        value,
        dialogue,
        stated,
        read_as="Contact Lens",
        usual_channel=sides.pop() if len(sides) == 1 else None,
    )
