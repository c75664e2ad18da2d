"""Our transcript of a recording. Only the stretches that hold speech reach the recogniser.

Whisper pays for a 30 s window however little is in it, and makes words up in silence. So each
speaker's stretches are packed into windows, and the words are put back on the call's clock.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, starmap
from pathlib import Path

import numpy as np

from earwitness.audio.decode import Decoded
from earwitness.audio.excerpts import excerpts
from earwitness.audio.spectrum import Floats
from earwitness.core.caller import Act
from earwitness.core.listening import HOLD_MS, Lane, Layout, Listening, Speaker
from earwitness.core.timeline import Span, Timeline, extent, merge, touching
from earwitness.core.transcriber import RATE_HZ, WINDOW_MS, Transcriber
from earwitness.core.transcript import Transcript, Utterance, Word

PAD_MS = 200
SEAM_MS = 200
_LONGEST_MS = WINDOW_MS - 2000
_SAME_UTTERANCE_MS = 1500
_STRAY_MS, _SLOWEST_WORD_MS = 400, 800
_PER_MS = RATE_HZ // 1000


@dataclass
class _Window:
    speaker: Speaker
    parts: list[Floats] = field(default_factory=list)
    places: list[tuple[Span, int]] = field(default_factory=list)
    """Each stretch of speech in the call, and what to add to its times to find it in the window."""
    length_ms: int = 0

    def add(self, speech: Span, samples: Floats) -> None:
        self.places.append((speech, self.length_ms - speech.padded(PAD_MS).start_ms))
        length_ms = len(samples) // _PER_MS + SEAM_MS
        self.parts.append(np.pad(samples, (0, length_ms * _PER_MS - len(samples))))
        self.length_ms += length_ms

    def apart(self) -> Iterator[_Window]:
        for (speech, _), part in zip(self.places, self.parts, strict=True):
            (alone := _Window(self.speaker)).add(speech, part)
            yield alone

    def samples(self) -> Floats:
        """At an ordinary level, since Whisper does worse on a quiet caller."""
        joined = np.concatenate(self.parts)
        return joined * np.float32(0.5 / max(float(np.abs(joined).max()), 1e-4))


def script_of(acts: Sequence[Act]) -> list[Utterance] | None:
    """What a simulated caller said, if its log has all the words."""
    if not acts or not all(each.text for each in acts if each.start_ms is not None):
        return None
    return [
        Utterance(turn=0, speaker="caller", text=a.text, start_ms=a.start_ms, end_ms=a.end_ms)
        for a in acts
        if a.text
    ]


def transcribe(
    files: Sequence[Path],
    layout: Layout,
    listening: Listening,
    transcriber: Transcriber,
    language: str | None,
    script: Sequence[Utterance] | None = None,
) -> Transcript:
    """With a `script`, the caller's words are known, and only the agent is listened to."""
    whole = listening
    if script is not None and "caller" in listening.lanes:
        listening = replace(listening, lanes=listening.lanes | {"caller": Lane(())})
    words: dict[tuple[Speaker, Span], list[Word]] = defaultdict(list)
    languages: Counter[str | None] = Counter()
    audio = Decoded(files, "mixed" if "unknown" in listening.lanes else layout, RATE_HZ)
    for packed in _windows(audio, listening, pack=transcriber.word_times):
        recognised = transcriber.transcribe(packed.samples(), language)
        languages[recognised.language] += packed.length_ms
        placed = list(_on_the_clock(packed, recognised.words, timed=transcriber.word_times))
        if script is not None and packed.parts[1:] and _has_holes(packed, placed):
            placed = [
                each
                for alone in packed.apart()
                for each in _on_the_clock(
                    alone, transcriber.transcribe(alone.samples(), language).words, timed=True
                )
            ]
        for speech, word in placed:
            words[packed.speaker, speech].append(word)
    omitted = [
        (speaker, span)
        for speaker, lane in listening.lanes.items()
        for span in _stretches(lane.speech)
        if (speaker, span) not in words
    ]
    found = _utterances(words, whole, timed=transcriber.word_times)
    ordered = sorted([*found, *(script or ())], key=lambda each: each.start_ms or 0)
    return Transcript(
        kind="heard",
        source=transcriber.name,
        utterances=tuple(u.model_copy(update={"turn": at}) for at, u in enumerate(ordered, 1)),
        language=languages.most_common(1)[0][0] if languages else language,
        omitted=tuple(omitted),
    )


def _has_holes(window: _Window, placed: list[tuple[Span, Word]]) -> bool:
    """Whisper writes a sentence once if it comes twice running, as when an agent repeats itself."""
    counts = Counter(speech for speech, _ in placed)
    return any(
        counts[speech] < speech.duration_ms // _SLOWEST_WORD_MS for speech, _ in window.places
    )


def _stretches(speech: Timeline) -> Iterator[Span]:
    for held in merge(speech, HOLD_MS):
        yield from _split(held, touching(speech, held))


def _split(span: Span, parts: Timeline) -> Iterator[Span]:
    """Cut a stretch that no window holds: at its longest pause, or else in equal lengths."""
    if span.duration_ms <= _LONGEST_MS:
        yield span
    elif len(parts) > 1:
        inner = range(max(1, len(parts) // 4), max(2, len(parts) * 3 // 4))
        cut = max(inner, key=lambda at: parts[at].start_ms - parts[at - 1].end_ms)
        for half in parts[:cut], parts[cut:]:
            yield from _split(extent(half), half)
    else:
        edges = (
            np.linspace(span.start_ms, span.end_ms, span.duration_ms // _LONGEST_MS + 2)
            .astype(int)
            .tolist()
        )
        yield from starmap(Span, pairwise(edges))


def _windows(audio: Decoded, listening: Listening, *, pack: bool) -> Iterator[_Window]:
    stretches = [
        (channel, speaker, span)
        for channel, (speaker, lane) in enumerate(listening.lanes.items())
        for span in _stretches(lane.speech)
    ]
    filling = {speaker: _Window(speaker) for speaker in listening.lanes}
    for index, samples in excerpts(audio, [span.padded(PAD_MS) for _, _, span in stretches]):
        channel, speaker, span = stretches[index]
        window = filling[speaker]
        if window.parts and not (
            pack and window.length_ms + samples.shape[1] // _PER_MS + SEAM_MS <= WINDOW_MS
        ):
            yield window
            filling[speaker] = _Window(speaker)
        filling[speaker].add(span, samples[channel])
    yield from (window for window in filling.values() if window.parts)


def _on_the_clock(
    window: _Window, words: list[Word], *, timed: bool
) -> Iterator[tuple[Span, Word]]:
    """Each word with the speech that it belongs to. One with no speech under it is dropped."""
    for word in words:
        if not any(map(str.isalnum, word.text)):
            continue
        if not timed:
            yield window.places[0][0], word
            continue
        # Whisper starts a word where the one before it ended, pause included. Its end is surer.
        moment = max(word.start_ms + word.span.duration_ms // 2, word.end_ms - 150)
        away = [
            max(s.start_ms + shift - moment, moment - s.end_ms - shift, 0)
            for s, shift in window.places
        ]
        if min(away) <= _STRAY_MS:
            speech, shift = window.places[away.index(min(away))]
            start_ms, end_ms = (
                min(max(at - shift, speech.start_ms), speech.end_ms)
                for at in (word.start_ms, word.end_ms)
            )
            yield speech, Word(text=word.text, start_ms=start_ms, end_ms=end_ms)


def _utterances(
    words: dict[tuple[Speaker, Span], list[Word]], listening: Listening, *, timed: bool
) -> tuple[Utterance, ...]:
    """Join a speaker's stretches across short pauses in which nobody else spoke."""
    joined: list[tuple[Speaker, Span, list[Word]]] = []
    for speaker, span in sorted(words, key=lambda key: key[1]):
        if joined and speaker != "unknown" and joined[-1][0] == speaker:
            _, before, said = joined[-1]
            others = [lane.speech for name, lane in listening.lanes.items() if name != speaker]
            pause = Span(before.end_ms, span.start_ms)
            if pause.duration_ms <= _SAME_UTTERANCE_MS and not any(
                touching(other, pause) for other in others
            ):
                joined[-1] = speaker, extent([before, span]), said + words[speaker, span]
                continue
        joined.append((speaker, span, words[speaker, span]))
    return tuple(
        Utterance(
            turn=turn,
            speaker=speaker,
            text=" ".join(word.text for word in said),
            start_ms=span.start_ms,
            end_ms=span.end_ms,
            words=tuple(said) if timed else (),
        )
        for turn, (speaker, span, said) in enumerate(joined, 1)
    )
