"""Each peer's own speech detector, at its defaults, under earwitness's rule for a gap.

    python -m benchmarks.peers PEER FILE...

Prints what `earwitness timing --caller left --json` does. The caller is on the left.
"""

import json
import os
import sys
from dataclasses import asdict
from functools import cache
from itertools import groupby

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as earwitness does for itself
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def hotato(path):
    from hotato._engine.audio import frame_rms
    from hotato._engine.vad import energy_vad
    from hotato.core import _load_signal  # its fast reader, which its own commands use

    signal = _load_signal(path)
    for channel in range(2):
        result = energy_vad(*frame_rms(signal.get(channel), signal.sample_rate))
        spans, at = [], 0
        for active, frames in groupby(result.active_trimmed):
            length = sum(1 for _ in frames)
            if active:
                spans.append((at * result.hop_sec, (at + length) * result.hop_sec))
            at += length
        yield spans


def voicebench(path):
    import soundfile
    from voicebench.vad import detect_segments

    samples, rate = soundfile.read(path, dtype="float32")
    for channel in samples.T:
        yield [(each.start, each.end) for each in detect_segments(channel, rate)]


@cache
def _silero():
    import silero_vad

    return silero_vad.load_silero_vad(onnx=True)  # the faster of its two runtimes


def silero(path):
    import soundfile
    import torch
    from silero_vad import get_speech_timestamps

    samples, rate = soundfile.read(path, dtype="float32")
    for channel in samples.T:
        audio = torch.from_numpy(channel.copy())
        found = get_speech_timestamps(audio, _silero(), sampling_rate=rate, speech_pad_ms=0)
        yield [(each["start"] / rate, each["end"] / rate) for each in found]


PEERS = {"hotato": hotato, "voicebench": voicebench, "silero-vad": silero}


def timelines(found):
    from earwitness.core.timeline import Span, merge

    return [merge(Span(round(a * 1000), round(b * 1000)) for a, b in spans) for spans in found]


def main():
    from earwitness.audio.turns import replies
    from earwitness.core.listening import Lane

    for path in sys.argv[2:]:
        measured, _ = replies(*map(Lane, timelines(PEERS[sys.argv[1]](path))))
        print(json.dumps({"file": path, "replies": [asdict(reply) for reply in measured]}))


if __name__ == "__main__":
    main()
