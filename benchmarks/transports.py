"""Programmed delays over each transport, on real sockets, and a real Vapi call's events."""

import json
import os
import sys
import tempfile
import threading
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import earwitness
from benchmarks.common import arguments, table
from earwitness.audio.pcm import Format
from earwitness.line.orders import Dial
from earwitness.line.vapi import Vapi
from earwitness.simulation import records

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dialects import DIALECTS
from hosts import KEY, hosting
from lines import AUDIBLE, Wire, clip, recorded

DELAYS_MS = 450, 700, 1130, 1900
QUESTIONS = "Can you tell", "Tuesday is", "It's Daniel", "I'd like"


def delayed(peer):
    takes, delays, due_s = peer.dialect.takes, list(DELAYS_MS), None
    reply = clip("Goodbye", peer.dialect.gives.rate_hz)
    for audio in peer:
        if len(loud := np.flatnonzero(np.abs(takes.decode(audio)) > AUDIBLE)):
            due_s = time.monotonic() + loud[-1] / takes.rate_hz + delays[0] / 1000
        elif due_s and (left_s := due_s - time.monotonic()) < 0.05:
            threading.Timer(left_s, peer.play, [reply]).start()
            delays, due_s = delays[1:], None


def main():
    public, rows = arguments(__doc__).parse_args().public.resolve(), []
    os.environ["AGENT_KEY"] = KEY
    for protocol in DIALECTS:
        with tempfile.TemporaryDirectory() as folder, chdir(folder), hosting(protocol, delayed):
            called = earwitness.call("desk", *map(recorded, QUESTIONS), greeting_s=0, quiet_s=0.5)
        errors = np.subtract([each.gap.duration_ms for each in called.replies], DELAYS_MS)
        rows.append([protocol, len(errors), f"{errors.mean():+.0f}", np.abs(errors).max()])
    table(["Transport", "Replies", "Bias, ms", "Worst error"], rows)

    wire = Wire(Dial("", Vapi(Format("pcm16", 16_000))))
    logged = public / "data/platform-records/vapi-transport-events.json"
    for each in json.loads(logged.read_text())["events"]:
        wire.until(round(each["at_s"] * 1000))
        wire.tell(each["event"])
    ended = wire.ended()
    said = records.reported(ended)["supplied"].utterances
    table([f"Speaker ({len(ended.faults)} faults)", "Words"], [[e.speaker, e.text] for e in said])


if __name__ == "__main__":
    main()
