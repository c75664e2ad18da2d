"""The self-test: can a recogniser make out the caller's digits, letters and names?"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256

from earwitness.audio.impairing import coded
from earwitness.core.scenario import Scenario
from earwitness.core.transcriber import RATE_HZ, Transcriber
from earwitness.simulation.ears import heard
from earwitness.simulation.values import aloud, kind_of_fact, spelt
from earwitness.simulation.voice import Piece, Voices
from earwitness.text.entities import Kind, Reader
from earwitness.text.vocabularies import vocabulary

_SLOWER = 0.8
_DIGITS = {"for": "4", "to": "2", "too": "2", "won": "1", "ate": "8"}
_HOMOPHONES = re.compile(rf"\b({'|'.join(_DIGITS)})\b", re.IGNORECASE)
"""A digit that is written so was heard rightly."""


@dataclass
class Rehearsed:
    exact: dict[str, Piece] = field(default_factory=dict)
    """How each number, code and spelling is said."""
    garbled: dict[str, str] = field(default_factory=dict)
    """Those that no way of saying made clear, each with its fact's name."""
    sounds_like: dict[str, str] = field(default_factory=dict)
    """The names that were missed, and what was heard. They exclude nothing."""


def _values(scenario: Scenario) -> Iterator[tuple[str, Kind, str]]:
    for name, fact in scenario.facts.items():
        for each in fact, *(beat.set[name] for beat in scenario.beats if name in beat.set):
            yield name, kind_of_fact(scenario, name), str(each.value)


def rehearse(scenario: Scenario, language: str, voices: Voices, ears: Transcriber) -> Rehearsed:
    """Over a clean telephone line. What is not clear is tried in other words, and more slowly."""
    found, manner, words = Rehearsed(), scenario.manner, vocabulary(language)
    if words is None or voices.is_recorded or any(each.play for each in scenario.script):
        return found
    reader = Reader(words)

    def hear(piece: Piece) -> str:
        samples = coded(voices.piece(piece, manner.voice, RATE_HZ), RATE_HZ, "g711")
        return voices.kept(
            [sha256(samples.tobytes()).hexdigest(), ears.name, language],
            ".txt",
            lambda path: path.write_text(heard(ears, samples, RATE_HZ, words.language), "utf-8"),
        ).read_text("utf-8")

    def settle(name: str, kind: Kind, written: str) -> None:
        speeds = manner.speed, round(manner.speed * _SLOWER, 2)
        tries = [Piece(form, speed) for speed in speeds for form in aloud(written, words)]
        wanted = written.replace("-", "") if kind == "code" else written
        texts = (
            (each, _HOMOPHONES.sub(lambda m: _DIGITS[m[1].lower()], hear(each))) for each in tries
        )
        clear = next((p for p, text in texts if reader.mentions(kind, wanted, text).correct), None)
        found.exact[written] = clear or tries[0]
        found.garbled |= {} if clear else {written: name}

    for name, kind, value in _values(scenario):
        if kind in {"phone", "code"}:
            settle(name, kind, value)
        elif kind == "name":
            said = hear(Piece(f"{value}.", manner.speed))
            found.sounds_like |= {} if reader.mentions(kind, value, said).correct else {value: said}
            for part in spelt(value) if not scenario.script else ():
                settle(name, "code", part)
    return found
