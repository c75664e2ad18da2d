"""Wall time and peak memory of whole commands and Python calls, on small and large inputs."""

import json
import shutil
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
import soxr
from playwright.sync_api import sync_playwright

from benchmarks.common import EARWITNESS, arguments, run, table

RATE = 8000


def write_long(path, calls, seconds, rate=RATE):
    with soundfile.SoundFile(path, "w", rate, 2) as file:
        for call in cycle([soxr.resample(call, RATE, rate) for call in calls]):
            file.write(call[: seconds * rate - file.frames])
            if file.frames == seconds * rate:
                break
    return path


def write_many(folder, calls, count):
    """Real calls, each made unlike the others by a little silence at its start."""
    folder.mkdir()
    for number in range(count):
        samples = np.pad(calls[number % len(calls)], ((number, 0), (0, 0)))
        soundfile.write(folder / f"{number:04}.wav", samples, RATE)
    return folder


def write_conversations(path, public, count):
    rows = (public / "data" / "trajectories" / "airline-gpt-4o.jsonl").read_text().splitlines()
    with path.open("w") as file:
        for number in range(count):
            print(
                json.dumps(json.loads(rows[number % len(rows)]) | {"id": f"t{number}"}), file=file
            )
    return path


def browser_load_s(report):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.locator("#worst .moment").first.click()
        page.wait_for_function("() => document.querySelector('audio')?.played.length")
        return time.perf_counter() - started


def main():
    args = arguments(__doc__).parse_args()
    calls = [
        soundfile.read(path)[0]
        for path in sorted((args.public / "data" / "harper-valley").glob("*.wav"))
    ]
    rows = []

    def measure(name, *words, cwd=None, repeats=1, program=EARWITNESS):
        runs = [run(program, *words, cwd=cwd) for _ in range(repeats)]
        rows.append(
            [
                name,
                f"{np.median([r.wall_s for r in runs]):.2f} s",
                f"{max(r.peak_mb for r in runs):.0f} MB",
            ]
        )

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        measure("`--help`", "--help", repeats=9)
        for label, seconds, rate, suffix, repeats in [
            ("2 minutes, 8 kHz WAV", 120, RATE, "wav", 9),
            ("2 minutes, 44.1 kHz MP3", 120, 44_100, "mp3", 9),
            ("3 hours, 16 kHz WAV", 10_800, 16_000, "wav", 1),
        ]:
            path = write_long(scratch / f"{seconds}.{suffix}", calls, seconds, rate)
            measure(
                f"`timing`, {label}", "timing", path, "--caller=left", "--json", repeats=repeats
            )
        script = (
            f"import earwitness; earwitness.timing({str(scratch / '120.wav')!r}, caller='left')"
        )
        measure(
            "`earwitness.timing()`, 2 minutes, with Python's start",
            "-c",
            script,
            program=sys.executable,
            repeats=9,
        )
        measure("`demo`", "demo", cwd=scratch)
        for count in (100, 1000):
            project = write_many(scratch / f"audio-{count}", calls, count)
            measure(
                f"`import`, {count:,} one-minute recordings",
                "import",
                ".",
                "--caller=left",
                cwd=project,
            )
            measure(
                f"`score --no-transcribe`, those {count:,}", "score", "--no-transcribe", cwd=project
            )
            measure(f"`score` again, those {count:,}", "score", "--no-transcribe", cwd=project)
            measure(f"`report`, those {count:,}", "report", cwd=project)
            report = project / "report.html"
            opened = f"Chromium opens its {report.stat().st_size / 1e6:.0f} MB and plays a moment"
            rows.append([opened, f"{browser_load_s(report):.2f} s", ""])
        measure("`calls --json`, those 1,000", "calls", "--json", cwd=project)
        measure("`show`, one of them", "show", "0500", cwd=project, repeats=5)
        for count in (1000, 10_000):
            (project := scratch / f"text-{count}").mkdir()
            path = write_conversations(project / "calls.jsonl", args.public, count)
            measure(f"`import`, {count:,} message lists", "import", path, cwd=project)
            measure(f"`score`, those {count:,}", "score", cwd=project)
            measure(f"`score` again, those {count:,}", "score", cwd=project)
    table(["What", "Wall time", "Peak memory"], rows)


if __name__ == "__main__":
    main()
