"""Cut stretches out of a recording in one pass, without holding the whole of it."""

from collections.abc import Iterator, Sequence

import numpy as np

from earwitness.audio.decode import Decoded
from earwitness.audio.spectrum import Floats
from earwitness.core.timeline import Span


def excerpts(audio: Decoded, spans: Sequence[Span]) -> Iterator[tuple[int, Floats]]:
    """Each span's index and its `[channel, sample]`, in the order in which they end."""
    bounds = [
        (span.start_ms * audio.rate_hz // 1000, span.end_ms * audio.rate_hz // 1000)
        for span in spans
    ]
    waiting = sorted(range(len(spans)), key=bounds.__getitem__, reverse=True)
    begun: dict[int, list[Floats]] = {}
    offset = 0
    for block in audio:
        end = offset + block.shape[1]
        while waiting and bounds[waiting[-1]][0] < end:
            begun[waiting.pop()] = []
        for index in sorted(begun, key=lambda each: bounds[each][1]):
            first, last = bounds[index]
            begun[index].append(block[:, max(0, first - offset) : last - offset])
            if last <= end:
                yield index, np.concatenate(begun.pop(index), axis=1)
        if not waiting and not begun:
            return
        offset = end
    for index, parts in begun.items():
        yield index, np.concatenate(parts, axis=1)
