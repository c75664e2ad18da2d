"""The service's speed: answers to webhooks, the time to a score, and what more workers give."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
import numpy as np
import soundfile

import earwitness
from benchmarks.common import EARWITNESS, arguments, table
from benchmarks.served import SECRET, drained, post, report, running, scored_once, stream
from earwitness import Project
from tests.servers import postgres, until

RATE = 200
PAGES = ["/", "/calls", "/findings", "/service", "/calls?words=cleaning"]


def spread(seconds):
    return (
        " / ".join(f"{each * 1000:,.0f}" for each in np.quantile(seconds, [0.5, 0.99, 1])) + " ms"
    )


def cpu_s(pid):
    """With its workers'."""
    children = [
        int(c) for t in Path(f"/proc/{pid}/task").glob("*/children") for c in t.read_text().split()
    ]
    own = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return sum(map(int, own)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_s, children))


def under_load(folder, seconds, settings=""):
    folder.mkdir()
    (folder / "earwitness.yaml").write_text(settings)
    with running(folder, "--port", 0) as server, Project(folder) as project:
        client = httpx2.Client(base_url=server.told["url"], trust_env=False, timeout=60)
        port, waits, pages, is_over = client.base_url.port, [], [], threading.Event()
        until(lambda: "earwitness_workers 1" in client.get("/metrics").text)
        for number in range(10**6, 10**6 + 20):
            time.sleep(1 + np.random.default_rng(number).random())
            began = time.perf_counter()
            asyncio.run(post(port, number))
            until(lambda n=number: "no_loop" in client.get(f"/api/calls/call-{n}/scores").text)
            waits.append(time.perf_counter() - began)

        def browse():
            while not is_over.wait(0.5):
                pages.append(
                    client.get(PAGES[len(pages) % len(PAGES)])
                    .raise_for_status()
                    .elapsed.total_seconds()
                )

        used_s = cpu_s(server.pid)
        (reader := threading.Thread(target=browse)).start()
        statuses, took = zip(
            *asyncio.run(stream(port, RATE, lambda sent: sent < RATE * seconds)), strict=True
        )
        is_over.set()
        reader.join()
        backlog_s, once = drained(project), len(scored_once(project)) - len(waits)
        used_s = cpu_s(server.pid) - used_s
        with project.store.database.reading() as connection:
            size = connection.exec_driver_sql(
                "SELECT pg_database_size(current_database())"
                if project.store.is_shared
                else "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).scalar()
    return {
        "Idle, to a visible score": spread(waits),
        "Acknowledged": f"{statuses.count(200):,} of {len(statuses):,}",
        "Time to acknowledge": spread(took),
        "Pages meanwhile": spread(pages),
        "Backlog scored after": f"{backlog_s:.0f} s",
        "Scored once": f"{once:,}",
        "CPU a call, server and worker": f"{used_s / len(statuses) * 1000:.1f} ms",
        "Database a call": f"{size / len(statuses) / 1000:.0f} kB",
    }


def with_workers(folder, recordings, count, repeats, settings):
    """Seconds of audio scored in a second. Each worker is held to a core of its own."""
    folder.mkdir()
    (folder / "earwitness.yaml").write_text(settings)
    with (
        running(folder, "--port", 0, "--workers", 0) as server,
        Project(folder) as project,
        ExitStack() as stack,
    ):
        workers = [
            stack.enter_context(running(folder, "--worker-only", core=n)) for n in range(count)
        ]

        def send(names):
            for name in names:
                call = {"id": name, "caller_channel": "left"}
                earwitness.send_call(
                    call, recordings[name % len(recordings)], url=server.told["url"]
                )

        send(range(1000, 1000 + 2 * count))  # each loads its model
        drained(project)
        for each in workers:
            each.send_signal(signal.SIGSTOP)
        send(range(repeats * len(recordings)))
        for each in workers:
            each.send_signal(signal.SIGCONT)
        took_s = drained(project)
    return repeats * sum(soundfile.info(each).duration for each in recordings) / took_s


def machine_alone(folder, recordings, settings, repeats):
    """What a second core gives to two `score` commands that share nothing."""
    took_s = []
    for count in 1, 2:
        homes = [folder / f"{count}-{n}" for n in range(count)]
        for home in homes:
            home.mkdir(parents=True)
            (home / "earwitness.yaml").write_text(settings)
            calls = [
                {"id": f"{n}{each.stem}", "audio": each.name}
                for n in range(repeats)
                for each in recordings
            ]
            (home / "calls.json").write_text(json.dumps(calls))
            for each in recordings:
                shutil.copy(each, home)
            earwitness.import_calls(home / "calls.json", caller="left", project=Project(home))
        began = time.perf_counter()
        commands = [
            subprocess.Popen(
                ["taskset", "-c", str(n), EARWITNESS, "score"],
                cwd=home,
                stdout=subprocess.DEVNULL,
            )
            for n, home in enumerate(homes)
        ]
        assert not any([each.wait() for each in commands])  # noqa: C419
        took_s.append(time.perf_counter() - began)
    return 2 * took_s[0] / took_s[1]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["load", "workers"])
    given, os.environ["EARWITNESS_API_SECRET"] = parser.parse_args(), SECRET
    shared = "storage: {database_env: DATABASE}\n"
    with tempfile.TemporaryDirectory() as scratch, postgres(synced=True) as database:
        if given.only != "workers":
            os.environ["DATABASE"] = database.database()
            found = (
                under_load(Path(scratch, "sqlite"), 60),
                under_load(Path(scratch, "postgres"), 15, shared),
            )
            print(f"A webhook is {len(report(1)) / 1000:.0f} kB. Times are p50 / p99 / most.")
            table(
                ["", "SQLite", "PostgreSQL"],
                [[name, *(each[name] for each in found)] for name in found[0]],
            )
        rows, recordings = [], sorted((given.public / "data/harper-valley").glob("*.wav"))
        for name, repeats in {"base": 6, "off": 30}.items() if given.only != "load" else ():
            speeds = []
            for count in 1, 2:
                os.environ["DATABASE"] = database.database()
                hearing = "transcriber: off" if name == "off" else ""
                speeds.append(
                    with_workers(
                        Path(scratch, f"{name}{count}"),
                        recordings,
                        count,
                        repeats,
                        shared + hearing,
                    )
                )
            alone = machine_alone(Path(scratch, name), recordings, hearing, repeats // 2)
            rows.append(
                [
                    name,
                    repeats * len(recordings),
                    *(f"{each:.1f}" for each in speeds),
                    f"{speeds[1] / speeds[0]:.2f}",
                    f"{alone:.2f}",
                ]
            )
        table(
            [
                "Whisper",
                "Calls",
                "Audio seconds a second: one worker",
                "Two",
                "Ratio",
                "With nothing shared",
            ],
            rows,
        )


if __name__ == "__main__":
    main()
