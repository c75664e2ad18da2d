"""The scorers of words: speed on many calls, entities against labels, and WER beside jiwer."""

import json
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

import earwitness
from benchmarks.common import EARWITNESS, arguments, run, table

NAMES = ["Ann Lee", "Omar Haddad", "Siobhan Murphy", "Wei Chen", "Maria Souza", "Tom Okafor"]
JIWER = """
import sys, jiwer
from whisper_normalizer.english import EnglishTextNormalizer
texts = [open(path).read() for path in sys.argv[1:]]
print(jiwer.wer(*map(EnglishTextNormalizer(), texts)), jiwer.wer(*texts))
"""


def booking(random, number, caller, started, ending):
    """Twenty turns, whose details differ from call to call."""
    name, size, day = (
        random.choice(NAMES),
        int(random.integers(2, 9)),
        started + timedelta(int(random.integers(1, 40))),
    )
    phone, hour = (
        f"087{random.integers(10**6, 10**7)}",
        f"{random.integers(5, 10)}:{random.choice(['15', '30', '45'])}",
    )
    when = f"{day:%A}, {day:%B} {day.day}"
    texts = [
        "Hello, I'm the automated assistant at the Harbour Grill. This call is recorded. How can I help?",
        f"Hi there, I'd like to book a table for {when} if you have anything free.",
        f"Let me look at {when} for you. How many people will be coming?",
        f"There will be {size + 1} of us, and one needs a high chair.",
        f"A table for {size + 1} with a high chair. What time would suit you best?",
        f"Actually make that {size}, one can't come. Somewhere around {hour} in the evening.",
        f"No problem, {size} people. I have {hour} pm by the window, or half an hour later on the terrace.",
        "Sorry, could you say that again?",
        f"Of course. I have {hour} pm by the window, or half an hour later on the terrace.",
        f"The window is good, we'll take {hour}.",
        "Lovely. And what is your name, for the booking?",
        f"My name is {name}, I was with you last month as well.",
        f"Welcome back, {name}. What is your phone number, in case anything changes?",
        f"It's {' '.join(phone)}.",
        f"Thank you. So that is {size} people on {when} at {hour} pm. Shall I go ahead?",
        "Yes please, and do you have parking nearby?",
        f"You're booked, with reference {number:05}. There is a car park behind the building.",
        "Great, is it free in the evening?",
        "It is free after six. Is there anything else I can help with?",
        "No, that's everything. Thanks very much, bye.",
    ]
    expected = {"name": str(name), "phone": phone, "party_size": size, "time": f"{hour} pm"}
    tools = [
        {"name": "check_tables", "after": 6},
        {"name": "book", "after": 16, "arguments": expected},
    ]
    tools = {
        "finished": tools,
        "hung up": tools[:1],
        "transferred": [*tools, {"name": "transfer"}],
    }[ending]
    if ending == "hung up":
        texts[15:] = [
            "No, that is wrong.",
            "What would you like to change?",
            "All of it.",
            "Which part first?",
            "Oh, forget it.",
        ]
    return {
        "id": str(number),
        "caller": f"+1555{caller:07}",
        "started_at": started.isoformat(),
        "ended_by": "caller" if ending == "hung up" else "agent",
        "utterances": [
            {"speaker": ["agent", "caller"][at % 2], "text": t} for at, t in enumerate(texts)
        ],
        "tool_calls": tools,
        "expected": expected,
    }


def many_calls(count):
    """Of every hundred, 38 are transferred, 9 hang up, and 7 more ring back the next day."""
    random, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "calls.jsonl").open("w") as file:
            for number in range(count):
                place = number % 100
                ending = "transferred" if place < 38 else "hung up" if place < 47 else "finished"
                started = datetime(2026, 1, 5, tzinfo=UTC) + timedelta(
                    days=place < 7, minutes=number
                )
                call = booking(random, number, number + 47 * (place < 7), started, ending)
                print(json.dumps(call), file=file)
        for name, words in {
            "`import`": ["import", "calls.jsonl"],
            "`score`": ["score"],
            "`score` again": ["score"],
            "`report`": ["report", "--json"],
        }.items():
            done = run(EARWITNESS, *words, cwd=folder)
            rows.append(
                [
                    f"{name}, {count:,} twenty-turn calls",
                    f"{done.wall_s:.1f} s",
                    f"{done.peak_mb:.0f} MB",
                ]
            )
    table(["What", "Wall time", "Peak memory"], rows)
    found = json.loads(done.output)["groups"][0]["summaries"]
    for name in ("contained", "resolved"):
        print(
            name,
            {part: f"{each['estimate']:.1%}" for part, each in found[name]["estimates"].items()},
        )


def entities(path):
    labels = [json.loads(line)["correct"] for line in path.read_text().splitlines()]
    done = run(EARWITNESS, "entities", path, "--json")
    ours = [json.loads(line)["correct"] for line in done.output.splitlines()]
    rows = []
    for name, part in {
        "Even rows": slice(0, None, 2),
        "Odd rows": slice(1, None, 2),
        "All": slice(None),
    }.items():
        theirs, found = np.array(labels[part]), np.array(ours[part])
        rows.append(
            [
                name,
                f"{np.mean(theirs == found):.1%}",
                f"{np.sum(found & ~theirs)} of {np.sum(~theirs)}",
            ]
        )
    table(["Entities", "Agreement", "Wrong ones passed"], rows)


def word_errors(folder):
    import jiwer
    from whisper_normalizer.english import EnglishTextNormalizer

    rows, normalise = [], EnglishTextNormalizer()
    for path in sorted(p for p in folder.glob("*.txt") if "reference" not in p.name):
        files = folder / f"{path.name.partition('.')[0]}.reference.txt", path
        ours, theirs = (
            run(EARWITNESS, "wer", *files, "--json"),
            run(sys.executable, "-c", JIWER, *files),
        )
        found, (normalised, raw) = json.loads(ours.output), map(float, theirs.output.split())
        texts, times = [each.read_text() + f" {path.stem}" for each in files], [time.perf_counter()]
        _ = earwitness.wer(*texts).wer
        times.append(time.perf_counter())
        jiwer.wer(*map(normalise, texts))
        times.append(time.perf_counter())
        rows.append(
            [
                path.stem,
                f"{found['raw_wer']:.2%}, {raw:.2%}",
                f"{found['wer']:.2%}, {normalised:.2%}",
                f"{ours.wall_s:.2f} s, {theirs.wall_s:.2f} s",
                ", ".join(f"{1000 * each:.0f} ms" for each in np.diff(times)),
            ]
        )
    table(["Ours, and jiwer's", "Raw", "Normalised", "As a command", "In Python"], rows)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--calls", type=int, nargs="*", default=[1000, 10_000])
    args = parser.parse_args()
    for count in args.calls:
        many_calls(count)
    entities(args.public / "data" / "entities" / "labelled.jsonl")
    earwitness.wer("warm", "up")
    word_errors(args.public / "data" / "earnings21")


if __name__ == "__main__":
    main()
