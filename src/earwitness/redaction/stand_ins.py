"""Random stand-ins, letter for letter and digit for digit.

What was equal stays equal, a part stays a part, and what differed still differs, by as little.
"""

import random
from collections.abc import Container, Sequence
from itertools import count

from rapidfuzz import process
from rapidfuzz.distance import LCSseq, Levenshtein

# No zero, so that a number which is stored as an integer keeps its length.
_CLASSES = {"digit": "23456789", "vowel": "aeiou", "consonant": "bdfgklmnprstvz"}
_LIKE = 0.65
_TRIES = 20


def _choices(character: str) -> str:
    return _CLASSES[
        "digit" if character.isdigit() else "vowel" if character in "aeiouy" else "consonant"
    ]


class StandIns:
    def __init__(self, seed: str, taken: Container[str]) -> None:
        self._seed, self._taken = seed, taken
        self._made: dict[str, str] = {}
        self._used: set[str] = set()

    def fix(self, real: str, fake: str) -> None:
        self._made.setdefault(real, fake)
        self._used.add(fake)

    def of(self, real: str, kept: int = 0, pieces: Sequence[str] = ()) -> str:
        """`kept` characters at its start stay. Of its `pieces`, those that are equal stay so."""
        if real not in self._made:
            kept = max(kept, real.startswith("0") and len(real) > 1)
            borrowed, avoided = self._borrowed(real)
            for attempt in count():
                chance = random.Random(f"{self._seed} {real} {attempt}")
                made = [
                    (attempt < _TRIES and borrowed.get(at))
                    or (
                        old
                        if at < kept
                        else chance.choice(
                            [c for c in _choices(old) if c not in (old, avoided.get(at))]
                        )
                    )
                    for at, old in enumerate(real)
                ]
                fake = _alike("".join(made), pieces)
                if fake != real and (
                    attempt > 2 * _TRIES or not (fake in self._used or fake in self._taken)
                ):
                    break
                kept *= attempt < _TRIES
            self.fix(real, fake)
        return self._made[real]

    def _borrowed(self, real: str) -> tuple[dict[int, str], dict[int, str]]:
        """By place: the characters that it shares with others, and those that it must not."""
        borrowed: dict[int, str] = {}
        avoided: dict[int, str] = {}
        for other, fake in self._made.items():
            if len(real) >= 3 and (at := other.find(real)) >= 0:
                return dict(enumerate(fake[at : at + len(real)])), avoided
            if (
                len(other) >= 3 - other.isalpha()
                and len(real) > 4
                and (at := real.find(other)) >= 0
            ):
                borrowed = dict(enumerate(fake, at)) | borrowed
        near = process.extractOne(
            real, list(self._made), scorer=LCSseq.normalized_similarity, score_cutoff=_LIKE
        )
        if near and len(real) >= 3:
            fake = self._made[near[0]]
            for step in Levenshtein.opcodes(near[0], real):
                same = dict(
                    zip(
                        range(step.dest_start, step.dest_end),
                        fake[step.src_start : step.src_end],
                        strict=False,
                    )
                )
                borrowed, avoided = (
                    (same | borrowed, avoided)
                    if step.tag == "equal"
                    else (borrowed, avoided | same)
                )
        return borrowed, avoided


def _alike(fake: str, pieces: Sequence[str]) -> str:
    first: dict[str, str] = {}
    made, at = [], 0
    for piece in pieces:
        made.append(first.setdefault(piece, fake[at : at + len(piece)]))
        at += len(piece)
    return "".join(made) or fake
