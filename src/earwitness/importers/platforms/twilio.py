"""Twilio: a recording's resource, and under `call` that of its call. It has no transcript."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.importers.dialogue import Dialogue
from earwitness.importers.platforms.payload import (
    arrival,
    ms,
    text,
)

SOURCE = "twilio"


def recognises(value: dict[str, Any]) -> bool:
    return "call_sid" in value and (text(value, "sid") or "").startswith("RE")


def began(value: dict[str, Any]) -> datetime | None:
    written = text(value, "start_time", "date_created")
    found = parsedate_to_datetime(written) if written else None
    return found and found.replace(tzinfo=found.tzinfo or UTC)


def read(value: dict[str, Any]) -> Arrival:
    """Channels follow the legs of a call and not its roles, so the user says which is which."""
    direction = (text(value, "call.direction") or "").removeprefix("trunking-").partition("-")[0]
    direction = {"originating": "inbound", "terminating": "outbound"}.get(direction, direction)
    ours, theirs = ("from", "to") if direction == "outbound" else ("to", "from")
    price, length = text(value, "call.price"), text(value, "duration") or ""
    stated = {
        "direction": direction,
        "started_at": began(value),
        "reported_duration_ms": ms(int(length)) if length.isdecimal() else None,
        "cost_usd": abs(float(price))
        if price and text(value, "call.price_unit") == "USD"
        else None,
        "fields": {
            "call_sid": text(value, "call_sid"),
            "agent_number": text(value, f"call.{ours}"),
        },
    }
    return arrival(
        SOURCE,
        text(value, "sid"),
        value,
        Dialogue(),
        stated,
        read_as="Twilio",
        caller=text(value, f"call.{theirs}"),
        ongoing=text(value, "status") in {"in-progress", "paused", "stopped", "processing"},
    )
