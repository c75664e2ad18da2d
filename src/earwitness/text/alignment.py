"""Put a supplied transcript on the audio's clock, and find where the two disagree.

Platforms' transcripts run seconds off, leave out recorded notices, keep replies that were
cancelled before they played, and hold words that a recogniser made up in silence.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from statistics import median

from rapidfuzz.distance import LCSseq

from earwitness.core.listening import HOLD_MS, Listening, Speaker
from earwitness.core.timeline import (
    Span,
    Timeline,
    extent,
    intersect,
    merge,
    subtract,
    total_ms,
    touching,
)
from earwitness.core.transcript import Transcript, Utterance
from earwitness.text.words import words

MAX_OFFSET_MS = 60_000
_SLACK_MS = 300
_OMITTED_MS = 1000
_MS_PER_WORD = 450


def _timed_words(heard: Iterable[Utterance]) -> list[tuple[str, Span]]:
    return [
        (token, piece.span)
        for each in heard
        for piece in each.pieces
        for token in words(piece.text)
    ]


def _match(supplied: Sequence[Utterance], heard: Iterable[Utterance]) -> list[list[Span]]:
    """For each supplied utterance, when we heard those of its words that we heard."""
    theirs = [(token, index) for index, each in enumerate(supplied) for token in words(each.text)]
    ours = _timed_words(heard)
    found: list[list[Span]] = [[] for _ in supplied]
    edits = LCSseq.editops([token for token, _ in theirs], [token for token, _ in ours])
    for block in edits.as_matching_blocks():
        for step in range(block.size):
            found[theirs[block.a + step][1]].append(ours[block.b + step][1])
    return found


def _words_swapped(supplied: Transcript, heard: Transcript) -> bool:
    """Whether the words of each party were heard on the other's channel."""

    def shared(pairs: Iterable[tuple[Speaker, Speaker]]) -> int:
        return sum(len(found) for a, b in pairs for found in _match(supplied.by(a), heard.by(b)))

    straight = shared([("caller", "caller"), ("agent", "agent")])
    crossed = shared([("caller", "agent"), ("agent", "caller")])
    return crossed >= straight + 4 and crossed > 1.5 * straight


def _times_swapped(stated: dict[Speaker, Timeline], speech: dict[Speaker, Timeline]) -> bool:
    """Whether each party's stated times fit the other's channel plainly better than their own."""
    if "unknown" in speech or min(map(len, stated.values())) < 2:
        return False
    crossed: dict[Speaker, Timeline] = {"caller": speech["agent"], "agent": speech["caller"]}
    straight_ms, crossed_ms = (
        _fit_ms(stated, lanes, _best_shift(stated, lanes)) for lanes in (speech, crossed)
    )
    return crossed_ms > max(1.15 * straight_ms, 0.7 * sum(map(total_ms, stated.values())))


def align(supplied: Transcript, listening: Listening, heard: Transcript | None) -> Transcript:
    """The same utterances and turn numbers, timed by the audio and marked as audible or not."""
    speech = {speaker: lane.speech for speaker, lane in listening.lanes.items()}
    lanes: dict[Speaker, list[int]] = {speaker: [] for speaker in speech}
    for index, utterance in enumerate(supplied.utterances):
        lanes.get("unknown" if "unknown" in lanes else utterance.speaker, []).append(index)

    by_words: dict[int, Span] = {}
    for speaker, indexes in lanes.items() if heard else ():
        own = [supplied.utterances[index] for index in indexes]
        for index, each, found in zip(
            indexes, own, _match(own, heard.by(speaker) if heard else []), strict=True
        ):
            if placed := _place_by_words(each, found):
                by_words[index] = placed
    stated = {
        speaker: merge(span for at in indexes[:20] if (span := supplied.utterances[at].span))
        for speaker, indexes in lanes.items()
    }
    offset_ms = _offset(supplied, stated, speech, by_words)
    all_have_a_lane = sum(map(len, lanes.values())) == len(supplied.utterances)

    aligned = list(supplied.utterances)
    omitted: list[tuple[Speaker, Span]] = []
    for speaker, indexes in lanes.items():
        lane = listening.lanes[speaker]
        spans = _place(
            supplied,
            indexes,
            by_words,
            offset_ms,
            lane.speech,
            listening.duration_ms,
            heard is not None,
        )
        for index, span in spans.items():
            aligned[index] = _moved(aligned[index], span, offset_ms, lane.doubtful)
        if all_have_a_lane and len(spans) == len(indexes) and (indexes or not supplied.agent_only):
            covered = merge(span.padded(_SLACK_MS) for span in spans.values() if span)
            left = merge(subtract(lane.speech, covered), HOLD_MS)
            omitted += [(speaker, span) for span in left if span.duration_ms >= _OMITTED_MS]
    agents_words = _timed_words(heard.by("agent")) if heard else []
    disputed = [
        aligned[index].turn
        for index in lanes.get("agent", ())
        if index not in by_words
        and aligned[index].audible
        and _disputed(aligned[index], agents_words)
    ]
    return supplied.model_copy(
        update={
            "kind": "aligned",
            "utterances": tuple(
                each.model_copy(update={"audible": False}) if each.turn in disputed else each
                for each in aligned
            ),
            "offset_ms": offset_ms,
            "swapped": _words_swapped(supplied, heard) if heard else _times_swapped(stated, speech),
            "disputed": tuple(disputed),
            "omitted": tuple(sorted(omitted, key=lambda each: each[1])),
        }
    )


def _place_by_words(utterance: Utterance, found: list[Span]) -> Span | None:
    """Where it was said, if enough of its words were heard close together."""
    length = len(words(utterance.text))
    if not found:
        return None
    middle = found[len(found) // 2].start_ms
    near = [span for span in found if abs(span.start_ms - middle) <= 2000 + length * _MS_PER_WORD]
    return extent(near) if len(near) >= 0.4 * length else None


def _offset(
    supplied: Transcript,
    stated: dict[Speaker, Timeline],
    speech: dict[Speaker, Timeline],
    by_words: dict[int, Span],
) -> int:
    """What to add to the supplied times. Words decide; times alone do if we have no words."""
    utterances = supplied.utterances
    shifts = [
        span.start_ms - start
        for index, span in by_words.items()
        if (start := utterances[index].start_ms) is not None
    ]
    if len(shifts) >= 2:
        offset = round(median(shifts))
        return offset if abs(offset) > _SLACK_MS else 0

    return _best_shift(stated, speech)


def _fit_ms(stated: dict[Speaker, Timeline], speech: dict[Speaker, Timeline], shift: int) -> int:
    return sum(
        total_ms(intersect([span.shifted(shift) for span in spans], speech[speaker]))
        for speaker, spans in stated.items()
    )


def _best_shift(stated: dict[Speaker, Timeline], speech: dict[Speaker, Timeline]) -> int:
    fit = partial(_fit_ms, stated, speech)
    candidates = {
        round(real.start_ms - span.start_ms, -2)
        for speaker, spans in stated.items()
        for span in spans[:6]
        for real in touching(speech[speaker], span.padded(MAX_OFFSET_MS))
    }
    best = max(sorted(candidates, key=abs), key=fit, default=0)
    return best if abs(best) > _SLACK_MS and fit(best) > 1.1 * fit(0) else 0


def _disputed(utterance: Utterance, heard: list[tuple[str, Span]]) -> bool:
    """Whether we heard a sentence of other words in its place. Numbers are spelt too many ways."""
    span, written = utterance.span, words(utterance.text)
    ours = [token for token, at in heard if span and at.shared_ms(span)]
    comparable = min(len(ours), len(written)) >= 5 and not any(
        map(str.isdigit, "".join(ours + written))
    )
    return comparable and len(set(written) & set(ours)) < 0.3 * len(set(written))


def _place(
    supplied: Transcript,
    indexes: list[int],
    by_words: dict[int, Span],
    offset_ms: int,
    speech: Timeline,
    duration_ms: int,
    transcribed: bool,
) -> dict[int, Span | None]:
    """Each utterance's span, or None if it was not audible. One that we cannot place is absent."""
    placed: dict[int, Span | None] = {}
    certain = merge(by_words[index] for index in indexes if index in by_words)
    # Speech in which we heard another utterance's words is taken.
    free = [span for span in speech if 2 * total_ms(intersect([span], certain)) < span.duration_ms]
    for index in indexes:
        stated = _stated_span(supplied.utterances[index], offset_ms)
        if index in by_words:
            placed[index] = _snapped(by_words[index], speech)
        elif stated is not None:
            under = intersect([stated.padded(_SLACK_MS)], subtract(speech, certain))
            enough = total_ms(under) >= min(400, max(100, stated.duration_ms // 3))
            placed[index] = _snapped(extent(under), speech) if enough else None
        elif transcribed:
            # It has no times, so it was said between the utterances around it or not at all.
            after = max((span.end_ms for i, span in by_words.items() if i < index), default=0)
            before = min(
                (span.start_ms for i, span in by_words.items() if i > index), default=duration_ms
            )
            under = touching(free, Span(min(after, before), max(after, before)))
            placed[index] = extent(under) if under else None
    return placed


def _stated_span(utterance: Utterance, offset_ms: int) -> Span | None:
    if utterance.start_ms is None:
        return None
    guess = utterance.start_ms + _MS_PER_WORD * max(1, len(words(utterance.text)))
    end_ms = guess if utterance.end_ms is None else utterance.end_ms
    return Span(utterance.start_ms, end_ms).shifted(offset_ms)


def _snapped(span: Span, speech: Timeline) -> Span:
    """Out to the edges of the speech that it lies in, if they are near."""
    around = extent(touching(speech, span) or [span])
    start = around.start_ms if abs(around.start_ms - span.start_ms) <= 2000 else span.start_ms
    end = around.end_ms if abs(around.end_ms - span.end_ms) <= 2000 else span.end_ms
    return Span(start, max(start, end))


def _moved(
    utterance: Utterance, span: Span | None, offset_ms: int, doubtful: Timeline
) -> Utterance:
    audible: bool | None = span is not None
    if span is None and (stated := _stated_span(utterance, offset_ms)):
        span = stated
        audible = None if touching(doubtful, stated.padded(_SLACK_MS)) else False
    start_ms, end_ms = (max(0, span.start_ms), max(0, span.end_ms)) if span else (None, None)
    return utterance.model_copy(
        update={"start_ms": start_ms, "end_ms": end_ms, "words": (), "audible": audible}
    )
