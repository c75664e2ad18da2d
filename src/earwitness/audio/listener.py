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

_SAME_SIGNAL = 0.97
_CLIPPED_SHARE = 0.01
_UNEVEN_MS = 2000


class _Meter:
    """Running sums over the samples as they pass."""

    def __init__(self) -> None:
        self.products = np.zeros(3)
        self.clipped = 0

    def watch(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            # Differences ignore a constant offset or hum that both channels may share.
            left, right = np.diff(block[0]), np.diff(block[-1])
            self.products += left @ left, right @ right, left @ right
            if max(block.max(), -block.min()) >= 0.98:
                self.clipped += int(np.count_nonzero(np.abs(block) >= 0.98))
            yield block

    @property
    def same_signal(self) -> bool:
        left, right, both = self.products
        # A lone speaker who leaks faintly onto the other channel is not a mix.
        balanced = min(left, right) > max(left, right) / 16
        return bool(balanced and abs(both) > _SAME_SIGNAL * np.sqrt(left * right))


def listen(paths: Sequence[Path], layout: Layout) -> Listening:
    """Listen to one file, or to the caller's file and the agent's."""
    audio, meter = Decoded(paths, layout, RATE), _Meter()
    found = activity.lanes(meter.watch(audio))
    if len(found) == 2 and meter.same_signal:
        # Each channel would be taken for the other's echo, so it is heard again as one.
        audio = Decoded(paths[:1], "mixed", RATE)
        found = activity.lanes(audio)
    duration_ms = max(audio.lengths_ms.values())
    lanes = [_within(lane, Span(0, duration_ms)) for lane in found]
    faults = tuple(_faults(audio, meter, lanes))
    if len(lanes) == 1:
        return Listening(duration_ms, {"unknown": lanes[0]}, faults=faults)
    caller, agent = lanes
    replies, unmeasured = turns.replies(caller, agent)
    overlaps = turns.overlaps(caller, agent)
    return Listening(
        duration_ms, {"caller": caller, "agent": agent}, replies, unmeasured, overlaps, faults
    )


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
