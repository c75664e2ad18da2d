"""Time the dashboard's pages over HTTP, on stores of made-up calls with twenty scores each."""

import argparse
import json
import re
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import numpy as np

from benchmarks.common import table
from earwitness import Project
from earwitness.store import schema
from earwitness.store.sql import insert_many

TIMES = {"reply_gap": 4, "reported_gap": 4, "time_to_yield": 1, "time_to_greeting": 0}
COUNTS = ["dead_air", "talk_over", "unanswered_turns"]
VERDICTS = "task_correct contained resolved human_request repeat_request caller_stayed".split()
VERDICTS += "no_loop no_reasking claims_backed polite".split()
SCORERS = [*TIMES, *COUNTS, *VERDICTS, "talk_ratio", "naturalness", "intent"]
INTENTS = "booking billing cancel hours refund move complaint address quote other".split()
BATCH, DAYS, TRIES = 20_000, 180, 30
FILTERED = "agent=agent-1&version=v3&tag=tag-2&field=site%3Dsite-7&since=30d"
SERVE = """
import sqlite3
from earwitness import Project
from earwitness.cli import main

# A kept store's scores would be outdated by any change to the code.
first = "SELECT scorer, version FROM scores WHERE id < 40"
Project.versions = dict(sqlite3.connect(".earwitness/earwitness.db").execute(first))
main(["serve", "--port", "0", "--json"])
"""


def settings(folder):
    with Project(folder) as project:
        off = dict.fromkeys(project.catalogue.listings.keys() - SCORERS, "off")
    scorers = off | {
        "polite": {"rule": "Be polite."},
        "intent": {"intents": {n: [n] for n in INTENTS}},
    }
    judges = {"models": [{"model": "never-asked", "base_url": "http://127.0.0.1:9/v1"}]}
    (folder / "earwitness.yaml").write_text(
        json.dumps({"transcriber": "off", "scorers": scorers, "judges": judges})
    )


def call_rows(serials, size, chance):
    now_ms, rows = (
        time.time() * 1000,
        {each: [] for each in (schema.calls, schema.facts, schema.terms, schema.search)},
    )
    for serial, (agent, version, tag, site, word) in zip(
        serials, chance.integers([3, 8, 6, 50, 1000], size=(len(serials), 5)).tolist(), strict=True
    ):
        id_, at_ms = f"c{serial:012x}", int(now_ms - (1 - serial / size) * DAYS * 86_400_000)
        own = {"agent": f"agent-{agent}", "agent_version": f"v{version}", "ended_by": "caller"}
        said = f"I am ringing about word{word} and topic{word % 10}"
        fields = {"site": f"site-{site}", "customer": f"customer-{serial // 5}"}
        lines = [
            {"turn": at + 1, "speaker": ["agent", "caller"][at % 2], "text": said}
            for at in range(4)
        ]
        record = own | {
            "started_at": datetime.fromtimestamp(at_ms / 1000, UTC).isoformat(),
            "tags": [f"tag-{tag}"],
            "fields": fields,
            "supplied": {"kind": "supplied", "source": "made up", "utterances": lines},
        }
        own |= {"id": id_, "source": "file", "source_id": f"call-{serial}", "named_by_file": False}
        own |= {"origin": "production", "started_ms": at_ms, "serial": serial}
        rows[schema.calls].append(tuple(map(own.get, schema.calls.c.keys())))
        rows[schema.facts].append((None, id_, "record", "file", "", at_ms, json.dumps(record)))
        rows[schema.terms] += [
            (id_, "tag", f"tag-{tag}", ""),
            *((id_, "field", *each) for each in fields.items()),
        ]
        rows[schema.search].append((serial, said))
    return rows


def score_rows(serials, versions, chance):
    rows, count = (
        {each: [] for each in (schema.scores, schema.score_details, schema.observations)},
        len(serials),
    )
    for at, name in enumerate(SCORERS):
        values = chance.random(count) > 0.06 if name in VERDICTS else chance.random(count).round(3)
        if name in TIMES or name in COUNTS:
            values = (
                chance.lognormal(6.8, 0.5, count).astype(int)
                if name in TIMES
                else chance.poisson(0.1, count)
            )
        for serial, value in zip(
            serials,
            chance.choice(INTENTS, count).tolist() if name == "intent" else values.tolist(),
            strict=True,
        ):
            id_, is_label = serial * 20 + at, name == "intent"
            failed = (
                value is False or (name in COUNTS and value > 0) or (name in TIMES and value > 2000)
            )
            row = (id_, f"c{serial:012x}", "call", name, versions[name], "", "", True, "ok")
            rows[schema.scores].append(
                (
                    *row,
                    None if is_label else value,
                    value if is_label else None,
                    0,
                    failed,
                    False,
                    False,
                    not isinstance(value, bool | str),
                )
            )
            more = (
                ',"findings":[{"turn":3,"note":"It went wrong"}]' * failed
                + ',"judges":["j"]' * (name == "polite")
            )
            rows[schema.score_details].append(
                (id_, f'{{"status":"ok","value":{json.dumps(value)},"reason":"made up"{more}}}')
            )
            rows[schema.observations] += [
                (id_, n, value + 90 * n, 0, 1) for n in range(TIMES.get(name, 0))
            ]
    return {each: sorted(own) for each, own in rows.items()}


def build(folder, size):
    """Straight into the tables, since scoring so many would take an hour."""
    folder.mkdir(parents=True)
    settings(folder)
    with Project(folder) as project:
        chance = np.random.default_rng(0)
        for first in range(1, size + 1, BATCH):
            serials = range(first, min(first + BATCH, size + 1))
            with project.store.database.writing() as connection:
                for each, rows in (
                    call_rows(serials, size, chance) | score_rows(serials, project.versions, chance)
                ).items():
                    insert_many(connection, each, rows)


def renewed(folder):
    """A store that is kept from an earlier run loses its labels."""
    with Project(folder) as project, project.store.database.writing() as connection:
        for statement in (
            "DELETE FROM items",
            "DELETE FROM rounds",
            f"DELETE FROM scores WHERE id >= {20 * (int(folder.name) + 1)}",
        ):
            connection.exec_driver_sql(statement)


def labelled(client):
    client.post("/rounds", data={"scorer": "polite", "raters": "a, b"}).raise_for_status()
    for rater in "ab":
        page = client.get(
            first := re.search(
                r'href="(/queue/\w[^"]*)"', client.get(f"/queue?rater={rater}").text
            )[1]
        )
        while "/queue/" in str(page.url):
            answer = "fail" if page.url.path[-1] in "01" else "pass"
            page = client.post(str(page.url), data={"answer-0": answer})
    return first


def pages(item):
    """Each takes the number of the try, so that no two ask the same where that is possible."""
    return {
        "Overview": lambda n: "/",
        "Overview, five filters": lambda n: f"/?{FILTERED}",
        "Overview, one site": lambda n: f"/?field=site%3Dsite-{n}",
        "Overview, a rate by version": lambda n: "/?metric=task_correct&by=agent_version",
        "Overview, p95 by tag": lambda n: "/?metric=reply_gap:p95&by=tag",
        "Overview, by customer (one in five calls)": lambda n: (
            "/?metric=contained&by=field:customer"
        ),
        "Overview, a word in a tenth of calls": lambda n: f"/?words=topic{n % 10}",
        "Calls": lambda n: f"/calls?page={n + 1}",
        "Calls, five filters": lambda n: f"/calls?{FILTERED}",
        "Calls, any failure": lambda n: "/calls?failing=*&label=intent%3Dbilling",
        "Calls, slowest first": lambda n: f"/calls?score=reply_gap>{500 + n}&sort=reply_gap",
        "Calls, a rare word": lambda n: f"/calls?words=word{n}",
        "Calls, a word in a tenth": lambda n: f"/calls?words=topic{n % 10}",
        "Calls, a word in all": lambda n: "/calls?words=ringing",
        "A call": lambda n: f"/calls/call-{1 + 997 * n}",
        "Findings": lambda n: "/findings",
        "Runs": lambda n: "/runs",
        "Judges": lambda n: "/judges",
        "Calibration": lambda n: "/judges/polite",
        "A rater's call": lambda n: item,
        "`/api/calls`": lambda n: f"/api/calls?offset={50 * n}",
        "`/api/scores`": lambda n: f"/api/scores?tag=tag-{n % 6}",
    }


def timed(folder):
    began, found = time.perf_counter(), {}
    with subprocess.Popen(
        [sys.executable, "-c", SERVE], cwd=folder, stdout=subprocess.PIPE
    ) as server:
        try:
            client = httpx2.Client(
                base_url=json.loads(server.stdout.readline())["url"],
                follow_redirects=True,
                timeout=120,
            )
            start_s = time.perf_counter() - began
            for name, address in pages(labelled(client)).items():
                took = [
                    client.get(address(n)).raise_for_status().elapsed.total_seconds()
                    for n in range(TRIES)
                ]
                found[name] = 1000 * np.quantile(took, 0.95)
            peak_kb = int(
                re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
            )
        finally:
            server.terminate()
    return found | {"Start-up, in s": start_s, "Peak memory, in MB": peak_kb / 1024}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the stores, which are kept. They take 7 GB")
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    given = parser.parse_args()
    for size in given.sizes:
        if not (folder := given.folder / str(size)).exists():
            build(folder, size)
        renewed(folder)
    results = [timed(given.folder / str(size)) for size in given.sizes]
    rows = [
        [name, f"{small:.0f}", f"{(large := results[1][name]):.0f}", f"{large / small:.1f}"]
        for name, small in results[0].items()
    ]
    table(["p95, in ms", *(f"{size:,} calls" for size in given.sizes), "Ratio"], rows)


if __name__ == "__main__":
    main()
