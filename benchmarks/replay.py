"""Replay against inspect-ai: the same cases and check, on one endpoint that answers at once.

Its argument is the Python of an environment that has inspect-ai and openai.
"""

import asyncio
import json
import random
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import EARWITNESS, run, table
from benchmarks.importing import WORDS
from earwitness.config.suites import case_text
from earwitness.core.case import Case

AT_ONCE = 10
PROMPT = "You answer the phone for a restaurant. " * 40
API = """
import sys, earwitness
result = earwitness.replay("cases", base_url=sys.argv[1], model="m", concurrency=int(sys.argv[2]))
print(result.verdict)
"""
INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import json_dataset
from inspect_ai.model import get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate

model = get_model("openai-api/local/m", base_url=sys.argv[1], api_key="none")
task = Task(dataset=json_dataset("samples.jsonl"), solver=generate(), scorer=includes())
[log] = eval(task, model=model, max_connections=int(sys.argv[2]), display="none")
print(log.results.completed_samples, log.results.scores[0].metrics["accuracy"].value)
"""


async def serve(listening):
    message = {"role": "assistant", "content": "Certainly, that is booked."}
    reply = json.dumps(
        {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 500, "completion_tokens": 6, "total_tokens": 506},
        }
    )
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(reply)}"

    async def answer(reader, writer):
        try:
            while headers := (await reader.readuntil(b"\r\n\r\n")).lower():
                await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
                writer.write(f"{head}\r\n\r\n{reply}".encode())
        except asyncio.IncompleteReadError, ConnectionError:
            writer.close()

    await (await asyncio.start_server(answer, sock=listening)).serve_forever()


def write(folder, count):
    chance, samples = random.Random(count), []
    (folder / "cases").mkdir()
    for number in range(count):
        texts = [" ".join(chance.choices(WORDS, k=12)) for _ in range(10)]
        history = [{["agent", "caller"][n % 2]: text} for n, text in enumerate(texts)]
        case = Case(history=history, prompt=PROMPT, expect={"says": "booked"})
        (folder / f"cases/{number}.yaml").write_text(case_text(case))
        messages = [
            {"role": ["assistant", "user"][n % 2], "content": t} for n, t in enumerate(texts)
        ]
        system = {"role": "system", "content": PROMPT}
        samples.append(json.dumps({"input": [system, *messages], "target": "booked"}))
    (folder / "samples.jsonl").write_text("\n".join(samples))


def measure(url, count, peer_python):
    ours = [EARWITNESS, "replay", "cases", "--base-url", url, "--model", "m", "--concurrency"]
    contenders = {
        "`replay`": ([*ours, AT_ONCE], "PASS"),
        "`earwitness.replay()`": ([sys.executable, "-c", API, url, AT_ONCE], "pass"),
        "`replay`, one at a time": ([*ours, 1], "PASS"),
        "inspect-ai": ([peer_python, "-c", INSPECT, url, AT_ONCE], f"{count} 1.0"),
    }
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), count)
        for name, (command, expected) in contenders.items():
            runs = [run(*command, cwd=folder) for _ in range(5 if count < 1000 else 1)]
            assert all(expected in each.output for each in runs), runs[0].output
            wall_s = statistics.median(each.wall_s for each in runs)
            figures = f"{count / wall_s:,.0f}", f"{wall_s / count * 1000:.1f} ms"
            yield [f"{count:,}", name, f"{wall_s:.2f} s", *figures, f"{runs[0].peak_mb:.0f} MB"]


def main(peer_python=sys.executable):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        command = [sys.executable, "-m", __spec__.name, "--serve", str(listening.fileno())]
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/v1"
        with subprocess.Popen(command, pass_fds=[listening.fileno()]) as server:
            try:
                rows = [row for count in (50, 5000) for row in measure(url, count, peer_python)]
            finally:
                server.terminate()
    table(["Cases", "", "Whole process", "Cases a second", "A case", "Peak"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        asyncio.run(serve(socket.socket(fileno=int(sys.argv[2]))))
    else:
        main(*sys.argv[1:])
