"""Freeze a turn of each airline call, replay them on a real model, and check what it was sent.

A proxy records each request. What it should hold is worked out from the public file alone.
"""

import json
import random
import tempfile
import threading
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import earwitness
from benchmarks.common import arguments, table


class Proxy(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(body))
        onward = urllib.request.Request(
            self.server.target + self.path, body, {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(onward) as reply:
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(reply.read())

    def log_message(self, *_):
        pass


def content(text):
    try:
        return json.loads(text)
    except ValueError:
        return text.strip()


def essence(messages):
    """Without tool calls' ids, and without how their JSON is spaced."""
    return [
        (
            each["role"],
            content(each.get("content") or ""),
            [
                (call["function"]["name"], content(call["function"]["arguments"]))
                for call in each.get("tool_calls") or ()
            ],
        )
        for each in messages
    ]


def frozen(calls, suite, project):
    """Gives each one's messages up to a random turn of the agent's."""
    chance = random.Random(0)
    for call in calls:
        messages = call["messages"]
        end = chance.choice(
            [at for at in range(1, len(messages)) if messages[at - 1]["role"] == "user"]
        )
        said = sum(
            m["role"] in {"user", "assistant"} and bool(m.get("content")) for m in messages[:end]
        )
        earwitness.freeze(
            call["id"], said + 1, suite, guardrail=True, redact=False, project=project
        )
        yield messages[:end]


def main():
    parser = arguments(__doc__)
    parser.add_argument("url", help="a llama.cpp server, such as http://127.0.0.1:8080/v1")
    given = parser.parse_args()
    source = given.public / "data/trajectories/airline-gpt-4o.jsonl"
    calls = list(map(json.loads, source.read_text().splitlines()))
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
        earwitness.Project(folder, transcriber=None) as project,
    ):
        proxy.requests, proxy.target = [], given.url
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        earwitness.import_calls(source, project=project)
        prefixes = list(frozen(calls, Path(folder, "cases"), project))
        result = earwitness.replay(
            Path(folder, "cases"),
            base_url=f"http://127.0.0.1:{proxy.server_port}",
            model="local",
            options={"max_tokens": 24},
            timeout_s=900,
            concurrency=1,
            project=project,
        )
    wanted, sent = (
        Counter(repr(essence(each)) for each in lists)
        for lists in (prefixes, [request["messages"] for request in proxy.requests])
    )
    table(
        [
            "Frozen",
            "Answered",
            "Requests",
            "That are exactly their call's prefix",
            "Messages in one",
        ],
        [
            [
                len(prefixes),
                result.arms["local"].answered,
                len(proxy.requests),
                (wanted & sent).total(),
                f"{min(map(len, prefixes))} to {max(map(len, prefixes))}",
            ]
        ],
    )
    print(result.reason)


if __name__ == "__main__":
    main()
