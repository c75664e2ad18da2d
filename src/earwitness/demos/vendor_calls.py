"""Made-up calls for the bake-off: a buyer's transcripts, and two vendors' recordings."""

import json
import random
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from earwitness.audio.impairing import key_tone
from earwitness.audio.pcm import Floats
from earwitness.demos.timing import CALLS

_RATE_HZ, _PER_MS = 8000, 8
_OPENINGS = {
    "booking": "I'd like to book a check-up for next week.",
    "lookup": "Can you tell me when my appointment is?",
}
_ANSWERS = {
    "booking": "You're booked for ten on Tuesday.",
    "lookup": "It is on Friday at half past two.",
}
_GREETING, _THANKS, _WELCOME = (
    "Maple Street Dental. How can I help?",
    "Great, thanks.",
    "You're welcome.",
)


class Vendor(NamedTuple):
    version: str
    drops_digit: float
    """The chance that it misses a key."""
    gap_ms: int


VENDORS = {"northwind": Vendor("nw-4.2", 0.06, 900), "solstice": Vendor("so-2027.1", 0.3, 800)}


def buyers_calls(count: int) -> list[dict[str, Any]]:
    """Each caller keys in their patient number."""
    chance, found = random.Random(0), []
    for at in range(count):
        intent, number = chance.choice(list(_OPENINGS)), str(chance.randrange(10**5, 10**6))
        texts = [
            _GREETING,
            _OPENINGS[intent],
            "Please key in your patient number.",
            number,
            _ANSWERS[intent],
        ]
        found.append(
            {
                "id": f"call-{at + 1:03}",
                "agent": "front desk",
                "language": "en",
                "caller": f"+1{210 + at // 2}5550100",
                "started_at": (datetime.now(UTC) - timedelta(days=30, hours=at)).isoformat(),
                "fields": {"intent": intent, "accent": chance.choice(["local", "local", "other"])},
                "expected": {"patient_number": number},
                "utterances": [
                    {"speaker": ["agent", "caller"][n % 2], "text": each}
                    for n, each in enumerate(texts)
                ],
            }
        )
    return found


@cache
def _lines() -> dict[str, Floats]:
    found = {}
    for name in "smooth-booking", "slow-lookup":
        samples = soundfile.read(CALLS / f"{name}.ogg", dtype="float32")[0]
        for each in json.loads((CALLS / f"{name}.json").read_text())["utterances"]:
            found[each["text"]] = samples[
                each["start_ms"] * _PER_MS : each["end_ms"] * _PER_MS,
                int(each["speaker"] == "agent"),
            ]
    return found


def write_call(folder: Path, name: str, case: str, opening: str, number: str) -> None:
    """What that vendor makes of a case is drawn at random."""
    vendor, chance = VENDORS[name], random.Random(f"{name} {case}")
    intent = next(intent for intent, each in _OPENINGS.items() if each == opening)
    keys = np.concatenate(
        [np.pad(key_tone(each, 90 * _PER_MS, _RATE_HZ), (0, 70 * _PER_MS)) for each in number]
    )
    script = [
        ("agent", _GREETING),
        ("caller", number),
        ("caller", opening),
        ("agent", _ANSWERS[intent]),
        ("caller", _THANKS),
        ("agent", _WELCOME),
    ]
    lost = chance.randrange(len(number)) if chance.random() < vendor.drops_digit else len(number)
    taken = number[:lost] + number[lost + 1 :]
    tracks, at_ms, utterances = np.zeros((30 * _RATE_HZ, 2), np.float32), 0, []
    for speaker, text in script:
        at_ms += round(vendor.gap_ms * chance.lognormvariate(0, 0.3)) if speaker == "agent" else 500
        sound = keys if text == number else _lines()[text]
        tracks[at_ms * _PER_MS :, int(speaker == "agent")][: len(sound)] = sound
        told = {
            "speaker": speaker,
            "text": taken if text == number else text,
            "start_ms": at_ms,
            "end_ms": (at_ms := at_ms + len(sound) // _PER_MS),
        }
        utterances.append(told)
    record = {
        "id": f"{name}-{case}",
        "agent": name,
        "agent_version": vendor.version,
        "language": "en",
        "started_at": datetime.now(UTC).isoformat(),
        "ended_by": "caller",
        "caller_channel": "left",
        "fields": {"case": case},
        "facts": {"patient_number": taken},
        "utterances": utterances,
    }
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / f"{name}-{case}.flac", tracks[: (at_ms + 500) * _PER_MS], _RATE_HZ)
    (folder / f"{name}-{case}.json").write_text(json.dumps(record))
