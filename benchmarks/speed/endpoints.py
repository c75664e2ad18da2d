"""Each endpoint of `serve`, and the functions that send to it, on a project that has been used."""

import json
import os
import re
import time
from pathlib import Path
from statistics import median

import httpx2
import vendors
from serving import event, hook

import earwitness
from benchmarks import served

TRIES = 9
PAGES = [
    *("/", "/calls", "/calls/{call}", "/calls/{heard}/audio", "/findings", "/findings/report.md"),
    *("/runs", "/runs/{run}", "/judges", "/judges/contained", "/queue", "/queue/{item}"),
    *("/service", "/healthz", "/metrics", "/sign-in"),
    *("/api/calls", "/api/calls/{call}", "/api/calls/{call}/scores", "/api/scores"),
    *("/api/runs", "/api/runs/{run}"),
]
FORMS = {
    "/calls/{call}/findings/{key}": {"verdict": "confirm"},
    "/calls/{call}/freeze": {"turn": "2", "rule": "Be brief", "suite": "web-{n}"},
    "/findings/freeze": {"suite": "found-{n}"},
    "/rounds": {"scorer": "contained", "raters": "c{n}, d{n}", "size": "10"},
    "/queue/{item}": {"answer-0": "pass"},
    "/service/retry": {},
    "/sign-out": {},
}


def _names(client):
    failing = earwitness.Selection(scores=["contained=fail"])
    call = next(earwitness.calls(failing, limit=1)).call.id
    return {
        "call": call,
        "heard": "heard",
        "run": earwitness.runs()[0].id,
        "key": re.search(r'/findings/(\w+)"', client.get(f"/calls/{call}").text)[1],
        "item": re.search(r'href="/queue/(\w[^"]*)"', client.get("/queue?rater=b").text)[1],
    }


def _requests(client, recording):
    names = _names(client)
    for page in PAGES:
        yield f"`GET {page}`", lambda _, page=page: client.get(page.format(**names))
    for page, form in FORMS.items():

        def post(n, page=page, form=form):
            filled = {name: each.format(n=n) for name, each in form.items()}
            return client.post(page.format(**names), data=filled)

        yield f"`POST {page}`", post
    client.headers["Authorization"] = f"Bearer {served.SECRET}"
    for platform in "vapi", "retell", "elevenlabs":

        def tell(n, platform=platform):
            return hook(client, platform, event(platform, f"call-{n}"), secret=served.SECRET)

        yield f"`POST /webhooks/{platform}`", tell
    trace = vendors.LIVEKIT_SPANS
    yield (
        "`POST /v1/traces`",
        lambda n: client.post("/v1/traces", json=vendors.otlp(trace, f"{n + 1:032}")),
    )
    sent = {"caller_channel": "left"}
    yield (
        "`send_call()`, a minute's audio",
        lambda n: earwitness.send_call(sent | {"id": f"s{n}"}, recording),
    )
    yield "`send_facts()`", lambda n: earwitness.send_facts(f"s{n}", {"seats": n})


def timed(public):
    """Milliseconds, by name."""
    recording = min(public.glob("data/harper-valley/*.wav"))
    Path("heard.json").write_text(json.dumps({"audio": "heard.wav", "caller_channel": "left"}))
    Path("heard.wav").write_bytes(recording.read_bytes())
    earwitness.import_calls("heard.json")
    began = time.perf_counter()
    with served.running(Path.cwd(), "--port", 0, "--workers", 0) as server:
        found = {"Start-up": 1000 * (time.perf_counter() - began)}
        url = server.told["url"]
        os.environ.update(EARWITNESS_URL=url, EARWITNESS_API_SECRET=served.SECRET)
        client = httpx2.Client(base_url=url, timeout=120)
        for name, send in _requests(client, recording):
            took = []
            for n in range(TRIES):
                began, reply = time.perf_counter(), send(n)
                took.append(1000 * (time.perf_counter() - began))
                assert getattr(reply, "status_code", 200) < 400, (name, reply.text)
            found[name] = median(took)
        peak_kb = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
    return found | {"The server's peak, in MB": int(peak_kb) / 1024}
