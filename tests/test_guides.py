"""Each guide's commands, in order, as it has them."""

import csv
import json
import random
import re
import shlex
from pathlib import Path

import clinic
import pytest
from bakeoffs import VENDORS, place, write
from suites import model
from test_docs import blocks

import earwitness
from earwitness.config.yaml_files import load_mapping
from earwitness.demos.vendor_calls import buyers_calls

ENDPOINT = "http://localhost:8080/v1"


@pytest.fixture
def follow(cli):
    def follow(block, code=0, **swaps):
        for old, new in swaps.items():
            block = block.replace(old, new)
        return "".join(cli(*shlex.split(e)[1:], code=code).stdout for e in block.splitlines())

    return follow


def fill_in(answer):
    """`answer` takes a row as text."""
    for path in Path("a.csv"), Path("b.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        [at] = (n for n, name in enumerate(header) if name.startswith("answer_"))
        with path.open("w", encoding="utf-8", newline="") as file:
            filled = ([*row[:at], answer(" ".join(row)), *row[at + 1 :]] for row in rows)
            csv.writer(file).writerows([header, *filled])


def test_from_recordings_to_a_test(cli, follow):
    cli("demo", "--into", ".")
    score, find, freeze, replay = blocks("guides/production.md", "sh")
    assert "I have moved it to nine" in follow(score + find + freeze)
    tool = {"type": "function", "function": {"name": "move_appointment"}}
    write("tools.json", [tool])
    called = {"id": "1", **tool, "function": tool["function"] | {"arguments": "{}"}}
    with model(lambda r: {"tool_calls": [called]} if "Use" in str(r) else "Done.") as agent:
        for prompt, code in ("Be brief.", 1), ("Use your tools.", 0):
            Path("prompt.txt").write_text(prompt)
            follow(replay, code, **{ENDPOINT: agent.url})


def test_from_a_judge_to_its_status(follow):
    score, draw, read = blocks("guides/judging.md", "sh")
    Path("calls").mkdir()
    chance = random.Random(0)
    write("calls/all.json", [clinic.call(n, chance) for n in range(100)])
    with model(clinic.judge) as server:
        settings = blocks("guides/judging.md", "yaml")[0].replace(ENDPOINT, server.url)
        others = "".join(f"  {name}: off\n" for name in ("goal_met", "quality", "safety"))
        Path("earwitness.yaml").write_text(settings + others)
        follow(score + draw)
        fill_in(lambda row: "fail" if clinic.RUDE in row else "pass")
        whole = Path("b.csv").read_text()
        Path("b.csv").write_text(whole.replace(",pass,", ",maybe,", 1))
        follow(read.splitlines()[0], 2)
        assert json.loads(follow("earwitness label --json"))["done"] == {"a": 0, "b": 0}
        Path("b.csv").write_text(whole)
        assert "validated" in follow(read)


def test_from_a_buyers_calls_to_an_audit(follow):
    split, register, run, draw, close, prove = blocks("guides/choosing.md", "sh")
    write("ours.json", buyers_calls(100))
    follow(split)
    plan = re.sub("nw-4.2|so-11", "build-7", blocks("bake-off.md", "yaml")[0])
    Path("bakeoff.yaml").write_text(re.sub("counters.*", "", plan))  # these calls have no audio
    [plan_hash, *_] = re.findall("[0-9a-f]{64}", follow(register))
    cases = sorted(Path("split/held-out").glob("*.yaml"))
    place({each.stem: load_mapping(each)["facts"]["patient_number"] for each in cases})
    assert VENDORS[0] not in follow(run + draw)
    fill_in(lambda row: "fail" if re.search(r"patient_number\W+1\b", row) else "pass")
    assert VENDORS[0] in follow(close)
    follow(prove, HASH=plan_hash)
    assert earwitness.audit("evidence.zip", plan_hash=plan_hash).independent


@pytest.mark.full
def test_from_one_call_to_a_comparison(follow, on_a_busy_machine):
    """One case stands for the ten, which take a quarter of an hour."""
    call, power, init, run, compare = blocks("guides/tuning.md", "sh")
    follow(call + power + init)
    assert next(earwitness.calls()).scores["reply_gap"].status == "ok"
    Path("ab.yaml").write_text(plan := blocks("guides/tuning.md", "yaml")[0])
    foresee, run = run.splitlines()
    assert "20" in follow(foresee)
    Path("ab.yaml").write_text(plan + "only: [wants-a-person]")
    follow(run, 3)
    follow(compare, 3)
    gaps = {each.call.agent: each.scores["reply_gap"].value for each in earwitness.calls()}
    assert gaps["old"] > 3400, json.dumps(gaps)
