"""The words in a stretch of one party's speech."""

from bisect import bisect_left
from itertools import accumulate

from earwitness.core.call import Call
from earwitness.core.listening import Party
from earwitness.core.score import Score
from earwitness.core.timeline import Span, total_ms, touching


class Spoken:
    """What one party said aloud, by time."""

    def __init__(self, call: Call, party: Party) -> None:
        said = call.said
        # A supplied transcript's own times may be seconds off, so it counts only once aligned.
        utterances = said.by(party) if said and said.kind != "supplied" else []
        pieces = [
            (piece.span, piece.text, bool(each.words))
            for each in utterances
            for piece in each.pieces
        ]
        self._pieces = sorted(pieces, key=lambda piece: piece[0])
        self._reach = list(accumulate((span.end_ms for span, _, _ in self._pieces), max))
        self._speech = call.listening.lanes[party].speech if call.listening else ()

    def _during(self, span: Span) -> list[tuple[Span, str, bool]]:
        found = []
        for piece in self._pieces[bisect_left(self._reach, span.start_ms) :]:
            if piece[0].start_ms > span.end_ms:
                break
            if piece[0].end_ms >= span.start_ms:
                found.append(piece)
        return found

    def within(self, span: Span) -> str:
        """The words of this stretch. An utterance that mostly lies elsewhere is not split up."""
        return " ".join(
            text
            for piece, text, is_word in self._during(span)
            if is_word or 2 * piece.shared_ms(span) >= total_ms(touching(self._speech, piece))
        )

    def ending_with(self, span: Span) -> str:
        """The words up to the end of this stretch, if an utterance or a word ends there."""
        return " ".join(
            text for piece, text, _ in self._during(span) if piece.end_ms <= span.end_ms + 100
        )


def having_read(call: Call, score: Score) -> Score:
    return score.model_copy(update={"transcript": call.said.label}) if call.said else score
