"""What the service's benchmarks share: its processes, and a steady stream of signed webhooks."""

import asyncio
import hmac
import json
import os
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import sqlalchemy as sa

from benchmarks.common import EARWITNESS
from earwitness import Project
from earwitness.store import schema

SECRET = "a-made-up-secret"


def start(folder, *words, core=None):
    secrets = {f"EARWITNESS_{e}_SECRET": SECRET for e in ("VAPI", "RETELL", "ELEVENLABS", "API")}
    pinned = [] if core is None else ["taskset", "-c", str(core)]
    with (folder.parent / f"{folder.name}.log").open("a") as log:
        return subprocess.Popen(
            [*pinned, EARWITNESS, "serve", "--json", *map(str, words)],
            cwd=folder,
            env=os.environ | secrets,
            stdout=subprocess.PIPE,
            stderr=log,
        )


@contextmanager
def running(folder, *words, core=None):
    with start(folder, *words, core=core) as process:
        try:
            process.told = json.loads(process.stdout.readline())
            yield process
        finally:
            process.terminate()


def report(number):
    """Vapi's, of a three-minute call of 24 turns and a tool call. No two have the same words."""
    began = time.time() - 200
    lines = [
        f"Thanks for calling Maple Dental, this is an automated assistant and call {number} "
        "is recorded.",
        f"Hello, I would like to book a cleaning, and my number is 415 555 {number % 10_000:04}.",
        *(
            each
            for n in range(10)
            for each in (
                f"I have an opening on the {n + 10}th at {n % 4 + 1} in the afternoon with "
                f"doctor {number}. Would that work for you?",
                f"No, sorry, I am at work then until {n + number % 7}. Do you have something "
                "a little later?",
            )
        ),
        f"You are booked, and your reference is {number}. Is there anything else?",
        f"No, that is all, reference {number}, thank you. Goodbye.",
    ]
    messages = [
        {
            "role": "system",
            "message": "You book visits, and are brief. " * 100,
            "time": began * 1000,
        }
    ]
    for at, said in enumerate(lines):
        times = {"time": (began + 7 * at) * 1000, "endTime": (began + 7 * at + 6) * 1000}
        messages.append(
            {"role": ["bot", "user"][at % 2], "message": said, "secondsFromStart": 7 * at} | times
        )
    booking = {
        "id": "t1",
        "function": {"name": "book", "arguments": json.dumps({"day": number % 28})},
    }
    messages[-2:-2] = [
        {"role": "tool_calls", "toolCalls": [booking], "time": (began + 153) * 1000},
        {
            "role": "tool_call_result",
            "toolCallId": "t1",
            "result": "ok",
            "time": (began + 154) * 1000,
        },
    ]
    told = {
        "type": "end-of-call-report",
        "startedAt": datetime.fromtimestamp(began, UTC).isoformat(),
        "endedAt": datetime.fromtimestamp(began + 170, UTC).isoformat(),
        "endedReason": "customer-ended-call",
        "call": {"id": f"call-{number}", "orgId": "o", "assistantId": "desk"},
        "customer": {"number": f"+1415{number:07}"},
        "artifact": {"messages": messages, "transcript": "\n".join(lines)},
    }
    return json.dumps({"message": told}).encode()


async def post(port, number):
    """Its status, over a connection of its own, as a platform's would be. 0 if none came."""
    body, at = report(number), str(int(time.time()))
    signature = hmac.new(SECRET.encode(), f"{at}.".encode() + body, "sha256").hexdigest()
    head = "POST /webhooks/vapi HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    head += f"x-timestamp: {at}\r\nx-signature: {signature}\r\nContent-Length: {len(body)}\r\n\r\n"
    with suppress(OSError, IndexError):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        try:
            writer.write(head.encode() + body)
            return int((await reader.readline()).split()[1])
        finally:
            writer.close()
    return 0


async def stream(port, rate, goes_on, note=lambda status: None):
    """Each one's status and seconds, counted from when it was due, whatever became of the rest."""
    began, sent = time.perf_counter(), []

    async def one(number):
        note(status := await post(port, number))
        return status, time.perf_counter() - began - number / rate

    while goes_on(len(sent)):
        await asyncio.sleep(began + len(sent) / rate - time.perf_counter())
        sent.append(asyncio.create_task(one(len(sent))))
    return await asyncio.gather(*sent)


def drained(project, most_s=900):
    """The seconds until nothing is owed."""
    began = time.perf_counter()
    while owed := [each for each in project.store.tasks.counts() if each.kind != "watch"]:
        assert time.perf_counter() < began + most_s, owed
        time.sleep(0.5)
    return time.perf_counter() - began


def scored_once(project: Project):
    """The source ids of the calls that have one row from each scorer, and no error in any."""
    calls, scores = schema.calls.c, schema.scores.c
    query = (
        sa.select(calls.source_id)
        .join(schema.scores)
        .where(scores.status != "error")
        .group_by(calls.source_id, scores.scorer)
        .having(sa.func.count() == 1)
    )
    with project.store.database.reading() as connection:
        counts = Counter(connection.scalars(query))
    return {name for name, count in counts.items() if count == len(project.scorers)}
