"""How many recorded calls one core can hold, beside streamdouble's caller.

The agent, on the other core, sends a frame for each that it gets, and measures how late each came.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.common import arguments, table
from benchmarks.line_agents import SILENCE, Duplex, lateness_ms, serving
from earwitness.audio.pcm import TELEPHONE

SIZES = (100, 125, 150, 300, 400)
LIMIT_MS = 5

OURS = """
import pathlib, sys
import earwitness

url, count, path = sys.argv[1:]
lines = [pathlib.Path(path)] * 3
[step] = earwitness.load(url, *lines, protocol="twilio", calls=[int(count)]).steps
print(f"{step.late_p99_ms}, with {step.excluded} left out")
"""
PEER = """
import asyncio, sys
import streamdouble.api, streamdouble.audio

async def main(url, count, path):
    frames = list(streamdouble.audio.wav_to_ulaw_frames(path))

    async def call(number):
        await asyncio.sleep(number * 0.005)
        await streamdouble.api.call(url, frames=frames)

    await asyncio.gather(*map(call, range(int(count))))

asyncio.run(main(*sys.argv[1:]))
"""


def main():
    parser = arguments(__doc__)
    parser.add_argument("python", help="one that has streamdouble")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    given = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    ours, theirs = sorted(os.sched_getaffinity(0))[:2]
    samples, rate_hz = soundfile.read(
        given.public / "data/agent-voice/john-00.flac", dtype="float32"
    )
    voice = np.resize(soxr.resample(samples, rate_hz, 8000), 2 * 8000)
    spoken = TELEPHONE.encode(voice) + SILENCE * 4 * 8000
    track = [spoken[at : at + 160] for at in range(0, len(spoken), 160)]
    rows, failures = [], {"earwitness": 0, "streamdouble": 0}
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(line := Path(folder, "line.wav"), voice, 8000)
        soundfile.write(
            whole := Path(folder, "whole.wav"),
            np.resize(np.pad(voice, (32000, 0)), 20 * 8000),
            8000,
        )
        for size in given.sizes:
            row = {"own": "", **dict.fromkeys(failures, "")}
            for tool in [name for name, count in failures.items() if count < 2]:
                with serving(Duplex, track, core=theirs) as (url, found):
                    words = [given.python, "-c", PEER, url, size, whole]
                    if tool == "earwitness":
                        words = [sys.executable, "-c", OURS, url, size, line]
                    done = subprocess.run(
                        list(map(str, words)),
                        cwd=folder,
                        capture_output=True,
                        text=True,
                        preexec_fn=lambda: os.sched_setaffinity(0, {ours}),
                    )
                if done.returncode or len(found) != size:
                    sys.exit(f"{tool} placed {len(found)} of {size} calls:\n{done.stderr}")
                late_ms = np.quantile(lateness_ms(found), 0.99)
                row[tool], failures[tool] = f"{late_ms:.1f}", failures[tool] + (late_ms > LIMIT_MS)
                if tool == "earwitness":
                    row["own"] = done.stdout.strip()
            rows.append([size, row["earwitness"], row["own"], row["streamdouble"]])
            print(rows[-1], file=sys.stderr)
    table(["Calls", "earwitness, p99 ms", "By its own count", "streamdouble, p99 ms"], rows)


if __name__ == "__main__":
    main()
