"""Importing many text calls in several formats, and searching, exporting and erasing them."""

import csv
import json
import random
import statistics
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import earwitness
from benchmarks.common import EARWITNESS, run, table

TURNS = 10
SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
WORDS = [a + b + c for a in SYLLABLES for b in SYLLABLES for c in ("", "n", "la")]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))  # Zipf's law
API = "import sys, earwitness; earwitness.import_calls(sys.argv[1])"


def calls(count):
    chance = random.Random(0)
    for number in range(count):
        texts = (" ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=12)) for _ in range(TURNS))
        yield f"{chance.getrandbits(64):x}", 1_790_000_000 + number * 30, list(enumerate(texts))


def messages(id_, at, turns):
    listed = [{"role": ["assistant", "user"][n % 2], "content": text} for n, text in turns]
    tool = {"id": "t", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
    listed[2:2] = [
        {"role": "assistant", "tool_calls": [tool]},
        {"role": "tool", "tool_call_id": "t", "content": "ok"},
    ]
    return {"id": id_, "started_at": at, "messages": listed}


def ours(id_, at, turns):
    said = [
        {
            "speaker": ["agent", "caller"][n % 2],
            "text": text,
            "start_ms": n * 5000,
            "end_ms": n * 5000 + 4200,
        }
        for n, text in turns
    ]
    return {"id": id_, "started_at": at, "utterances": said}


def vapi(id_, at, turns):
    said = [
        {
            "role": ["bot", "user"][n % 2],
            "message": text,
            "time": at * 1000 + n * 5000,
            "endTime": at * 1000 + n * 5000 + 4200,
            "secondsFromStart": n * 5,
        }
        for n, text in turns
    ]
    return {
        "id": id_,
        "type": "webCall",
        "endedReason": "customer-ended-call",
        "artifact": {"messages": said},
    }


def write(path, shape, count):
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            rows = (
                (id_, n * 5.1, ["agent", "caller"][n % 2], text)
                for id_, _, turns in calls(count)
                for n, text in turns
            )
            csv.writer(file).writerows([("call_id", "start_s", "speaker", "text"), *rows])
        elif path.suffix == ".json":
            json.dump([shape(*each) for each in calls(count)], file)
        else:
            file.writelines(json.dumps(shape(*each)) + "\n" for each in calls(count))


def searching(folder):
    rows = []
    for name, phrase in [
        ("A rare word", WORDS[-1]),
        ("A phrase of two common words", f"{WORDS[3]} {WORDS[5]}"),
        ("The commonest word", WORDS[0]),
    ]:
        times = []
        for _ in range(5):
            with earwitness.Project(folder) as project:
                started = time.perf_counter()
                found = project.ids(earwitness.Selection(words=phrase))
                times.append(time.perf_counter() - started)
        command = min(
            run(EARWITNESS, "calls", "--words", phrase, "--limit=20", cwd=folder).wall_s
            for _ in range(3)
        )
        rows.append(
            [
                name,
                f"{len(found):,}",
                f"{statistics.median(times) * 1000:.0f} ms",
                f"{command:.2f} s",
            ]
        )
    table(["Search of 100,000 calls", "Matches", "Python", "Command, first 20"], rows)
    first = json.loads(run(EARWITNESS, "calls", "--limit=1", "--json", cwd=folder).output)["id"]
    steps = {
        "Export 10,000, redacted": ["export", "a.csv", "--until=2026-09-25T01:33:20"],
        "Export all, not redacted": ["export", "b.parquet", "--no-redact"],
        "Erase one": ["erase", first],
    }
    done = {name: run(EARWITNESS, "calls", *words, cwd=folder) for name, words in steps.items()}
    table(
        ["", "Time", "Peak"],
        [[n, f"{r.wall_s:.1f} s", f"{r.peak_mb:.0f} MB"] for n, r in done.items()],
    )


def main():
    formats = {
        "Message lists, JSON Lines": ("a.jsonl", messages),
        "The same through Python": ("a.jsonl", messages),
        "Our JSON, JSON Lines": ("a.jsonl", ours),
        "Vapi, one JSON list": ("a.json", vapi),
        "A CSV of turns": ("a.csv", None),
    }
    rows = []
    for name, (file, shape) in formats.items():
        rows.append([name])
        for count in (10_000, 100_000):
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder, file), shape, count)
                Path(folder, "earwitness.yaml").write_text("language: en")
                command = (
                    [sys.executable, "-c", API] if "Python" in name else [EARWITNESS, "import"]
                )
                done = run(*command, file, cwd=folder)
                rows[-1].append(f"{count / done.wall_s:,.0f} a second, {done.peak_mb:.0f} MB")
                if len(rows) == 1 and count == 100_000:
                    searching(folder)
    table(["Format", "10,000 calls", "100,000 calls"], rows)


if __name__ == "__main__":
    main()
