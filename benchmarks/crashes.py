"""Whether each acknowledged call is scored exactly once, through kills, outages and a full disk.

It mounts a small file system to fill, and so needs root.
"""

import asyncio
import json
import os
import random
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.common import table
from benchmarks.served import drained, scored_once, start, stream
from earwitness import Project
from tests.servers import free_ports, postgres, until

KILLS, RATE = 50, 20


class Judge(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        answer = {"rule": {"reason": "", "quote": "", "answer": "pass"}}
        reply = {"choices": [{"message": {"content": json.dumps(answer)}, "finish_reason": "stop"}]}
        self.send_response(503 if self.server.is_down else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


def fill(folder):
    with suppress(OSError), (folder / "ballast").open("wb", 0) as ballast:
        while True:
            ballast.write(bytes(4096))


def trial(folder, storage, break_store, mend_store):
    [port], chance = free_ports(1), random.Random(7)
    judge = ThreadingHTTPServer(("127.0.0.1", 0), Judge)
    judge.is_down, judge.handle_error = False, lambda *_: None
    threading.Thread(target=judge.serve_forever, daemon=True).start()
    settings = storage | {
        "judges": {
            "models": [{"model": "m", "base_url": f"http://127.0.0.1:{judge.server_port}/v1"}]
        },
        "scorers": dict.fromkeys(["goal_met", "quality", "safety"], "off")
        | {"kind": {"rule": "Be kind"}},
    }
    (folder / "earwitness.yaml").write_text(json.dumps(settings))
    commands = [("--port", port, "--workers", 0), ("--worker-only",), ("--worker-only",)]
    processes, statuses = [start(folder, *each) for each in commands], set()

    def havoc():
        for each in processes:
            each.stdout.readline()
        for kill in range(KILLS):
            time.sleep(chance.uniform(0, 1.5))
            processes[at := chance.randrange(3)].kill()
            processes[at].wait()
            processes[at] = start(folder, *commands[at])
            processes[at].stdout.readline()  # so that the next kill finds each at work
            judge.is_down = 10 <= kill < 15
            if kill == 30:
                break_store()
                statuses.clear()
                # SQLite's log may have room for a while, however full the disk is.
                until(lambda: 503 in statuses, 300)
                time.sleep(10)
                mend_store()

    try:
        wreaking = ThreadPoolExecutor().submit(havoc)
        answers = asyncio.run(stream(port, RATE, lambda _: not wreaking.done(), statuses.add))
        wreaking.result()
        taken = {f"call-{n}" for n, (status, _) in enumerate(answers) if status == 200}
        with Project(folder) as project:
            settled_s = drained(project)
            once = scored_once(project)
    finally:
        for each in processes:
            each.kill()
            each.wait()
    refused = sum(status == 503 for status, _ in answers)
    return [len(answers), refused, len(taken), len(taken & once), f"{settled_s:.0f} s"]


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        with small_disk(Path(scratch, "sqlite")) as folder:
            rows.append(
                [
                    "SQLite, full disk",
                    *trial(folder, {}, lambda: fill(folder), (folder / "ballast").unlink),
                ]
            )
        with postgres(synced=True) as database:
            os.environ["DATABASE"], storage = (
                database.database(),
                {"storage": {"database_env": "DATABASE"}},
            )
            (folder := Path(scratch, "postgres")).mkdir()
            rows.append(
                ["PostgreSQL, crashed", *trial(folder, storage, database.crash, database.start)]
            )
    table(
        ["Store", "Sent", "Refused", "Acknowledged", "Of those, scored once", "Settled after"], rows
    )


if __name__ == "__main__":
    main()
