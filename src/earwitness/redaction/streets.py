"""Street addresses: a house's number beside a street's name."""

from collections.abc import Iterator, Sequence

from earwitness.redaction.letters import could_be_name
from earwitness.redaction.numbers import Run
from earwitness.redaction.passage import Passage

_MOST_WORDS = 3


def addresses(passage: Passage, runs: Sequence[Run]) -> Iterator[tuple[Run, list[int]]]:
    """Each number, with the words that are its street's own."""
    for run in runs:
        first, last = run.indexes[0], run.indexes[-1]
        after = passage.cues(
            "after_street", last + 2, min(len(passage.tokens), last + _MOST_WORDS + 2)
        )
        before = passage.cues("before_street", first - _MOST_WORDS - 2, first - 1)
        for words in [
            *(range(last + 1, cue) for cue in after),
            *(range(cue + 1, first) for cue in before),
        ]:
            named = [each for each in words if could_be_name(passage, each)]
            # "Two hour drive" has no capital, and "4 in the road" begins with no name.
            is_named = named and (
                words[0] == named[0] or passage[words[0]].capital or words[-1] < first
            )
            if is_named and (passage[named[0]].capital or not passage.has_case):
                yield run, named
                break
