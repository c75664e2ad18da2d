"""Across calls: a line that the agent says word for word, again and again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field, PositiveInt

from earwitness.core.call import Call
from earwitness.core.frozen import Frozen
from earwitness.scorers.conversation import conversation, unreadable
from earwitness.scorers.cues import Phrases
from earwitness.stats.estimate import Estimate

_MOST_LINES = 10


@dataclass(frozen=True)
class RepeatedLine:
    line: str
    kind: str
    share: Estimate
    """Of the calls in which the agent's words could be read."""
    places: dict[str, int]
    """Its turn in each call, by the call's id."""


class RepeatedLines(Frozen):
    """Lines that the agent says word for word in many calls, apart from its opening."""

    share: float = Field(default=0.2, gt=0, le=1)
    calls: PositiveInt = 5
    words: PositiveInt = 6
    unless: Phrases = ()

    def __call__(self, calls: Sequence[Call]) -> list[RepeatedLine]:
        """Of calls with one kind of caller."""
        from earwitness.stats.means import rate  # `score` has no other use for SciPy

        places: dict[str, dict[str, int]] = defaultdict(dict)
        spelt: dict[str, str] = {}
        read = 0
        for call in calls:
            if unreadable(talk := conversation(call), needs_words=False):
                continue
            read += 1
            # A greeting and a notice are meant to be the same each time.
            scripted = [each for each in self.unless if talk.words or "@" not in each]
            scripted += ["@discloses_ai", "@recording_notice"] if talk.words else []
            for each in (s for turn in talk.by("agent")[1:] for s in turn.sentences):
                if each.plain.count(" ") > self.words and not each.has(*scripted):
                    places[each.plain].setdefault(call.id, each.turn)
                    spelt.setdefault(each.plain, each.text)
        enough = max(self.calls, self.share * read)
        common = sorted(
            (p for p in places if len(places[p]) >= enough), key=lambda p: -len(places[p])
        )
        return [
            RepeatedLine(spelt[p], calls[0].caller_kind, rate(len(places[p]), read), places[p])
            for p in common[:_MOST_LINES]
        ]
