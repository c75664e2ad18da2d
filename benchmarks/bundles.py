"""Write and verify bundles of recorded calls, and time the hash check beside `sha256sum`."""

import argparse
import json
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import soundfile

import earwitness
from benchmarks.common import EARWITNESS, run, table
from earwitness import Project
from earwitness.demos.timing import CALLS

HASHING = """
import pathlib, sys, time
from earwitness.evidence.archive import Reader

began = time.perf_counter()
with Reader(pathlib.Path(sys.argv[1])) as archive:
    assert not list(archive.check())
print(time.perf_counter() - began)
"""
YES = dict.fromkeys(["technical", "managerial", "financial"], True)
NO = dict.fromkeys(["built_or_tuned", "fees_depend_on_winner"], False)
PLAN = {
    "suite": "cases",
    "arms": {name: {"imported": f"agent={name}"} for name in ("one", "two")},
    "metric": "reply_gap",
    "registration": {
        "title": "Size",
        "scenarios_by": "a script",
        "evaluator": {"name": "a script", "relationships": "none"} | YES | NO,
        "vendors": {name: {"tried": 1} for name in ("one", "two")},
    },
}


def prepare(folder, count):
    """Each call is about 20 s of 8 kHz stereo WAV, and differs from the rest."""
    samples, rate_hz = soundfile.read(CALLS / "smooth-booking.ogg", dtype="float32")
    told = json.loads((CALLS / "smooth-booking.json").read_text())["utterances"]
    for name in "cases", "calls":
        (folder / name).mkdir()
    (folder / "earwitness.yaml").write_text("transcriber: off\ncaller: left\n")
    (folder / "plan.yaml").write_text(json.dumps(PLAN))
    for at in range(count // 2):
        (folder / f"cases/{at}.yaml").write_text(f"opening: I would like booking number {at}.")
    with Project(folder) as project:
        earwitness.register(folder / "plan.yaml", project=project)
        for at in range(count):
            track = np.pad(samples, ((at, 0), (0, 0)))
            soundfile.write(folder / f"calls/call-{at}.wav", track, rate_hz)
            record = {"agent": ["one", "two"][at % 2], "fields": {"case": str(at // 2)}}
            record |= {"started_at": datetime.now(UTC).isoformat(), "utterances": told}
            (folder / f"calls/call-{at}.json").write_text(json.dumps(record))
        earwitness.import_calls(folder / "calls", project=project)
        earwitness.run(folder / "plan.yaml", project=project)
        earwitness.unblind(project=project)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000])
    rows = []
    for count in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            prepare(Path(folder), count)
            path = Path(folder, "evidence.zip")
            steps = run(EARWITNESS, "bundle", cwd=folder), run(EARWITNESS, "verify", path)
            ours = min(float(run(sys.executable, "-c", HASHING, path).output) for _ in range(3))
            theirs = min(run(shutil.which("sha256sum"), path).wall_s for _ in range(3))
            rows.append(
                [
                    f"{count:,}",
                    f"{path.stat().st_size / 1e6:.0f} MB",
                    *(f"{each.wall_s:.1f} s, {each.peak_mb:.0f} MB" for each in steps),
                    f"{ours:.2f} s",
                    f"{theirs:.2f} s",
                ]
            )
    table(["Calls", "Size", "`bundle`", "`verify`", "Its hash check", "`sha256sum`"], rows)


if __name__ == "__main__":
    main()
