"""Speech found in real calls that training left out, beside silero-vad.

The Harper Valley calls are scored as they are, and with each voice leaking into the other's
channel. Reference times are machine output, and run past the sound at both ends, so F1 is also
given without the 100 ms on each side of a reference edge. Neither detector pads its stretches,
and both have pauses of up to 300 ms filled in.
"""

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

import earwitness
from benchmarks.common import arguments, table
from benchmarks.peers import silero, timelines
from earwitness.audio.activity import PAUSE_MS
from earwitness.core.listening import PARTIES
from earwitness.core.timeline import Span, intersect, merge, subtract, total_ms, touching
from training.sources import TRAINING_CALLS

LEAKS = {
    "as recorded": None,
    "leak of -25 dB": (-25, 0),
    "leak of -15 dB": (-15, 0),
    "echo of -15 dB, 180 ms": (-15, 180),
}


def ours(path):
    speech = earwitness.timing(path, caller="left").speech
    return [speech[party] for party in PARTIES]


DETECTORS = {
    "earwitness": ours,
    "silero-vad": lambda path: [merge(each, PAUSE_MS) for each in timelines(silero(path))],
}


def reference(path):
    """Each party's segments that hold a word."""
    segments = json.loads(path.with_suffix(".json").read_text())["segments"]
    spoken = [s for s in segments if any(word[0] not in "[<" for word in s["reference"].split())]
    return [
        [Span(s["start_ms"], s["end_ms"]) for s in spoken if s["speaker"] == party]
        for party in PARTIES
    ]


def with_leak(path, leak, out):
    samples, rate = soundfile.read(path)
    if leak is not None:
        delayed = np.pad(samples[:, ::-1], ((leak[1] * rate // 1000, 0), (0, 0)))[: len(samples)]
        samples = samples + delayed * 10 ** (leak[0] / 20)
    soundfile.write(out, samples.clip(-1, 1), rate)
    return out


def tally(found, segments):
    truth = merge(segments)
    edges = merge(Span(at, at).padded(100) for span in truth for at in (span.start_ms, span.end_ms))
    inner_truth, inner_found = subtract(truth, edges), subtract(found, edges)
    return Counter(
        inner_both=total_ms(intersect(inner_truth, inner_found)),
        inner_either=total_ms(inner_truth) + total_ms(inner_found),
        both=total_ms(intersect(truth, found)),
        either=total_ms(truth) + total_ms(found),
        segments=len(segments),
        found=sum(bool(touching(found, segment)) for segment in segments),
        wordless=sum(not touching(truth, span) for span in found),
    )


def row(name, detector, files, leak, scratch):
    count = Counter()
    for file in files:
        found = DETECTORS[detector](with_leak(file, leak, scratch))
        count += sum(map(tally, found, reference(file), strict=True), Counter())
    f1s = [f"{2 * count[f'{part}both'] / count[f'{part}either']:.3f}" for part in ("", "inner_")]
    return [name, detector, *f1s, f"{count['found']} of {count['segments']}", count["wordless"]]


def main():
    args = arguments(__doc__).parse_args()
    calls = sorted((args.public / "data" / "harper-valley").glob("*.wav"))
    left_out = [call for call in calls if call.stem not in TRAINING_CALLS]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "call.wav")
        sets = [(f"Left out, {name}", left_out, leak) for name, leak in LEAKS.items()]
        sets.append(("All six, as recorded", calls, None))
        table(
            [
                "Calls",
                "Detector",
                "F1",
                "F1 away from edges",
                "Segments found",
                "Stretches with no word",
            ],
            [
                row(name, detector, files, leak, scratch)
                for name, files, leak in sets
                for detector in DETECTORS
            ],
        )


if __name__ == "__main__":
    main()
