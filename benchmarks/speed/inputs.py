"""What the steps read. Each writer fills the working folder, for a size."""

import csv
import json
import random
from itertools import cycle
from pathlib import Path

import bakeoffs
import numpy as np
import soundfile
import soxr

from benchmarks import tables
from benchmarks.importing import WORDS
from earwitness.config.yaml_files import load_mapping
from earwitness.demos.vendor_calls import buyers_calls

RATE = 8000


def _recorded(public):
    return [soundfile.read(each)[0] for each in sorted(public.glob("data/harper-valley/*.wav"))]


def _long(path, calls, seconds, rate):
    with soundfile.SoundFile(path, "w", rate, 2) as file:
        for call in cycle([soxr.resample(call, RATE, rate) for call in calls]):
            file.write(call[: seconds * rate - file.frames])
            if file.frames == seconds * rate:
                break


def loose_files(public, size):
    _long("call.wav", _recorded(public), 12 * size // 100, RATE)
    _long("call.mp3", _recorded(public), 12 * size // 100, 44_100)
    chance = random.Random(0)
    said = chance.choices(WORDS, k=size)
    Path("said.txt").write_text(" ".join(said))
    Path("heard.txt").write_text(" ".join(e if chance.random() < 0.9 else "the" for e in said))
    numbers = (str(chance.randrange(10**9, 10**10)) for _ in range(size))
    rows = ({"type": "phone", "expected": e, "heard": f"it is {' '.join(e)}"} for e in numbers)
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    tables.outcomes(np.random.default_rng(0), 10 * size).to_csv("runs.csv", index=False)
    tables.labels(np.random.default_rng(0), 10 * size).to_csv("labels.csv", index=False)


def recordings(public, size):
    """Real calls, each made unlike the others by a little silence at its start."""
    Path("calls").mkdir()
    Path("earwitness.yaml").write_text("transcriber: off\ncaller: left\n")
    for number, call in zip(range(size), cycle(_recorded(public))):
        soundfile.write(f"calls/{number:04}.wav", np.pad(call, ((number, 0), (0, 0))), RATE)


def conversations(public, size):
    rows = (public / "data/trajectories/airline-gpt-4o.jsonl").read_text().splitlines()
    Path("earwitness.yaml").write_text("transcriber: off\n")
    with Path("calls.jsonl").open("w") as file:
        for number, row in zip(range(size), cycle(rows)):
            more = {"id": f"t{number}", "agent_version": f"v{number // len(rows) % 2}"}
            print(json.dumps(json.loads(row) | more), file=file)
    Path("facts.csv").write_text("id,seats\n" + "".join(f"t{n},{n % 7}\n" for n in range(size)))


def replay_plan(url):
    arms = {name: {"base_url": url, "model": name} for name in ("old", "new")}
    bakeoffs.write("plan.yaml", {"suite": "cases", "arms": arms, "metric": "passed"})


def judge(url):
    settings = {"transcriber": "off", "judges": {"models": [{"model": "j", "base_url": url}]}}
    bakeoffs.write("earwitness.yaml", settings)


def filled_sheet():
    csv.field_size_limit(2**20)
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with Path("a.csv").open("w", newline="") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows({k: "pass" if "answer_" in k else v for k, v in e.items()} for e in rows)


def buyers(_, size):
    bakeoffs.write("earwitness.yaml", {"transcriber": "off"})
    bakeoffs.write("ours.json", buyers_calls(2 * size))
    bakeoffs.plan()


def vendors_calls():
    cases = sorted(Path("split/held-out").glob("*.yaml"))
    bakeoffs.place({each.stem: load_mapping(each)["facts"]["patient_number"] for each in cases})


def answer(request):
    """A model's: plain words, or the first thing that fits the schema that it was sent."""

    def fitting(schema):
        if "properties" in schema:
            return {name: fitting(each) for name, each in schema["properties"].items()}
        return schema["enum"][0] if "enum" in schema else "" if schema["type"] == "string" else 5

    wanted = request.get("response_format")
    return json.dumps(fitting(wanted["json_schema"]["schema"])) if wanted else "That is booked."
