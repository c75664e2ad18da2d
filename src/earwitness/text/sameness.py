"""Whether two transcripts are of one call."""

from collections.abc import Iterable

from rapidfuzz.distance import LCSseq

from earwitness.core.transcript import Transcript, Utterance
from earwitness.text.words import words


def are_two_calls(one: Transcript, other: Transcript) -> bool:
    # An agent says much the same in every call, so the caller's words tell, if there are enough.
    callers = [_words(each.by("caller")) for each in (one, other)]
    a, b = (_words(each.utterances) for each in (one, other))
    return _unlike(*callers) or (min(map(len, callers)) < 8 and _unlike(a[: len(b)], b[: len(a)]))


def _words(utterances: Iterable[Utterance]) -> list[str]:
    return [word for each in utterances for word in words(each.text)]


def _unlike(a: list[str], b: list[str]) -> bool:
    return LCSseq.similarity(a, b) < 0.7 * min(len(a), len(b))
