"""The listener: one pass over a recording gives its speech, replies, overlaps and faults."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from earwitness.audio import activity, network, turns
from earwitness.audio.decode import Decoded
from earwitness.audio.spectrum import RATE, Floats
from earwitness.core.listening import Fault, Lane, Layout, Listening
from earwitness.core.timeline import Span, clock, intersect, seconds, total_ms

_SAME_SIGNAL, _HEAVY_LEAK = 0.97, 0.72
_SLICE = RATE // 5
_CLIPPED_SHARE = 0.01
_UNEVEN_MS = 2000
_SOFT_END_MS = 150
_FADE_MS = 15
"""A logged end is of the last sound within 30 dB of the loudest, which is about this late."""


class _Meter:
    """Running sums over the samples as they pass."""

    def __init__(self) -> None:
        self.product = 0.0
        self.energies: list[Floats] = []
        self.clipped = 0

    def watch(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            # Differences ignore a constant offset or hum that both channels may share.
            steps = np.diff(block[:, : (block.shape[1] - 1) // _SLICE * _SLICE + 1])
            slices = steps.reshape(len(block), -1, _SLICE)
            self.product += float(steps[0] @ steps[-1])
            self.energies.append(np.vecdot(slices, slices))
            if max(block.max(), -block.min()) >= 0.98:
                self.clipped += int(np.count_nonzero(np.abs(block) >= 0.98))
            yield block

    @property
    def one_mix(self) -> bool:
        """Whether each channel holds so much of the other that the speakers cannot be told."""
        energies = np.concatenate(self.energies, axis=1).astype(float)
        softer, louder = sorted(energies.sum(axis=1))
        # A lone speaker who leaks faintly onto the other channel is not a mix.
        if softer <= louder / 50:
            return False
        likeness = abs(self.product) / np.sqrt(softer * louder)
        if likeness > (_HEAVY_LEAK if softer > louder / 4 else _SAME_SIGNAL):
            return True
        # A copy that lags by a few samples has another waveform, and the same envelope.
        left, right = np.sqrt(energies) - np.sqrt(energies).mean(axis=1, keepdims=True)
        alike = left @ right > _SAME_SIGNAL * np.sqrt((left @ left) * (right @ right))
        return bool(len(left) >= 20 and alike)


def listen(paths: Sequence[Path], layout: Layout, caller_ends: Sequence[int] = ()) -> Listening:
    """Listen to one file, or to the caller's file and the agent's.

    `caller_ends` are the times at which a simulated caller is known to have stopped.
    """
    audio, meter = Decoded(paths, layout, RATE), _Meter()
    found = activity.lanes(meter.watch(audio))
    if len(found) == 2 and meter.one_mix:
        # Each channel would be taken for the other's echo, so it is heard again as one.
        audio = Decoded(paths[:1], "mixed", RATE)
        found = activity.lanes(audio)
    duration_ms = max(audio.lengths_ms.values())
    lanes = [_within(lane, Span(0, duration_ms)) for lane in found]
    faults = tuple(_faults(audio, meter, lanes))
    if len(lanes) == 1:
        return Listening(duration_ms, {"unknown": lanes[0]}, faults=faults)
    caller, agent = _drawn_out(lanes[0], caller_ends), lanes[1]
    replies, unmeasured = turns.replies(caller, agent)
    overlaps = turns.overlaps(caller, agent)
    return Listening(
        duration_ms, {"caller": caller, "agent": agent}, replies, unmeasured, overlaps, faults
    )


def _drawn_out(lane: Lane, ends: Sequence[int]) -> Lane:
    """A soft last sound, such as the k of "week", would otherwise count as the agent's delay."""
    ends = [each - _FADE_MS for each in ends]
    speech = (
        Span(s.start_ms, next((e for e in ends if 0 < e - s.end_ms <= _SOFT_END_MS), s.end_ms))
        for s in lane.speech
    )
    return replace(lane, speech=tuple(speech))


def _within(lane: Lane, call: Span) -> Lane:
    return replace(lane, speech=intersect(lane.speech, [call]), tones=intersect(lane.tones, [call]))


def _faults(audio: Decoded, meter: _Meter, lanes: list[Lane]) -> Iterator[Fault]:
    for path in audio.cut_short:
        end_ms = audio.lengths_ms[path]
        reason = f"the file is truncated or damaged, and stops at {clock(end_ms)}; export it again"
        yield Fault("truncated", reason, excludes=True, span=Span(max(0, end_ms - 2000), end_ms))
    shortest, longest = min(audio.lengths_ms.values()), max(audio.lengths_ms.values())
    if longest - shortest > _UNEVEN_MS:
        reason = (
            f"the two speakers' files differ in length by {seconds(longest - shortest)}, so they "
            "may not start together; pad them to one clock and one length"
        )
        yield Fault("uneven_tracks", reason, excludes=True, span=Span(shortest, longest))
    if (apart_ms := max(audio.starts_ms.values()) - min(audio.starts_ms.values())) > 40:
        reason = (
            f"the two speakers' files are stamped as starting {apart_ms} ms apart; pad them to "
            "one clock and one length"
        )
        yield Fault("uneven_tracks", reason, excludes=True)
    spoken_samples = sum(total_ms(lane.speech) for lane in lanes) * RATE // 1000
    if spoken_samples and meter.clipped > _CLIPPED_SHARE * spoken_samples:
        yield Fault(
            "clipped", "the recording is too loud, and its peaks are clipped", excludes=False
        )


@cache
def version() -> str:
    """A digest of the listener's code and weights."""
    from earwitness.core.digest import code_digest, digest, file_sha256

    return digest(code_digest(sys.modules[__name__]), file_sha256(network.WEIGHTS))
