"""One parser for each platform's record, whether it came as a file, a pull or a webhook."""

from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.importers.platforms import (
    contact_lens,
    elevenlabs,
    livekit,
    retell,
    twilio,
    vapi,
    vapi_events,
)

_READERS = (vapi, retell, elevenlabs, livekit, contact_lens, twilio, vapi_events)


def is_platforms(value: dict[str, Any]) -> bool:
    return any(each.recognises(value) for each in _READERS)


def read_platforms(value: dict[str, Any]) -> Arrival | None:
    """None for an event that tells nothing of a call. Raises `ValueError`."""
    found: Arrival | None = next(each for each in _READERS if each.recognises(value)).read(value)
    return found
