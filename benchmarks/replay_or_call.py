"""One case as a replayed turn, as a conversation in text and as a call, all on one model."""

import argparse
import asyncio
import json
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import openai

import earwitness
from benchmarks.common import table
from earwitness import Plan, Project
from earwitness.core.agent import PracticeSettings
from earwitness.simulation.practice import desk, server, session

PROMPT = (
    "You are the receptionist of a restaurant. To book a table, ask for the party's size, the day, "
    "the time, the name and the phone number, one at a time. Then read them back and say goodbye. "
    "Answer in one short sentence."
)
SCRIPT = [
    "Hello, I would like to book a table.",
    "There will be four of us.",
    "On Friday, please.",
    "At seven in the evening.",
    "The name is Anna Baker.",
    "Yes, that's right. Goodbye.",
]
OPTIONS = {"max_tokens": 30, "temperature": 0}


def model_desk(url, spent):
    """In place of the practice agent's own words. Its ears, voice and turn-taking stay."""
    client = openai.OpenAI(base_url=url, api_key="unused")

    class Desk:
        def __init__(self, _):
            self.messages = [
                {"role": "system", "content": PROMPT},
                {"role": "assistant", "content": desk.GREETING},
            ]

        def hear(self, text):
            self.messages.append({"role": "user", "content": text})
            reply = client.chat.completions.create(model="local", messages=self.messages, **OPTIONS)
            spent.append(reply.usage.total_tokens)
            self.messages.append({"role": "assistant", "content": reply.choices[0].message.content})
            return desk.Reply(self.messages[-1]["content"])

    return Desk


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="a llama.cpp server, such as http://127.0.0.1:8080/v1")
    url, spent, rows = parser.parse_args().url, [], []
    model = {"base_url": url, "model": "local", "options": OPTIONS}
    address, done = [], threading.Event()

    async def ready(at):
        address.append(at)
        await asyncio.to_thread(done.wait)

    def timed(what, suite, arm, repeats=3):
        spent.clear()
        began = time.perf_counter()
        result = earwitness.run(
            Plan(suite=suite, arms={"a": arm}, repeats=repeats, concurrency=1), project=project
        )
        tries = result.arms["a"].answered
        rows.append(
            [
                what,
                tries,
                (time.perf_counter() - began) / tries,
                (result.arms["a"].tokens + sum(spent)) / tries,
            ]
        )
        print(rows[-1], file=sys.stderr)
        return result

    with (
        tempfile.TemporaryDirectory() as folder,
        Project(folder) as project,
        patch.object(session, "Desk", model_desk(url, spent)),
        ThreadPoolExecutor() as pool,
    ):
        serving = pool.submit(asyncio.run, server.serve(PracticeSettings(), 0, ready))
        try:
            Path(folder, "call.yaml").write_text(json.dumps({"script": SCRIPT, "prompt": PROMPT}))
            text = timed("The conversation, as text", "call.yaml", model)
            call = text.cases[0].turn.placed.call
            turns = [
                each.turn
                for each in earwitness.show(call, project=project).call.supplied.by("agent")
            ]
            for turn in turns:
                earwitness.freeze(
                    call, turn, Path(folder, "cases"), guardrail=True, redact=False, project=project
                )
            timed("A replayed turn", "cases", model)
            while not address:
                if serving.done():
                    serving.result()
                time.sleep(0.1)
            timed("The call", "call.yaml", {"call": f"{address[0]}/pcm", "protocol": "pcm"}, 1)
        finally:
            done.set()
    _, _, seconds, tokens = rows[1]
    table(
        ["What", "Tries", "Seconds each", "Tokens each", "Times as long", "Times the tokens"],
        [
            [what, n, f"{s:.2f}", round(t), f"{s / seconds:.0f}", f"{t / tokens:.1f}"]
            for what, n, s, t in rows
        ],
    )


if __name__ == "__main__":
    main()
