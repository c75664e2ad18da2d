"""A service to send calls to: in this process, where its work is done on request, or for real."""

import hmac
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import vendors

from earwitness.jobs.worker import PACES
from earwitness.workflows.service import budget
from earwitness.workflows.service.desk import Desk

SECRET = "the-shared-s3cret"
SECRETS = {f"EARWITNESS_{name}_SECRET": SECRET for name in ("VAPI", "RETELL", "ELEVENLABS", "API")}
BEARER = {"Authorization": f"Bearer {SECRET}"}


def signed(platform, body, secret=SECRET, age_s=0):
    def mac(text):
        return hmac.new(secret.encode(), text, "sha256").hexdigest()

    at = int(time.time() - age_s)
    if platform == "vapi":
        return {"x-timestamp": f"{at}000", "x-signature": mac(f"{at}000.".encode() + body)}
    if platform == "retell":
        return {"x-retell-signature": f"v={at}000,d={mac(body + f'{at}000'.encode())}"}
    return {"ElevenLabs-Signature": f"t={at},v0={mac(f'{at}.'.encode() + body)}"}


def event(platform, id_="call-1", **more):
    call = getattr(vendors, platform)(id_, **more)
    if platform == "vapi":
        return vendors.vapi_report(call)
    if platform == "retell":
        return {"event": "call_analyzed", "call": call}
    return {"type": "post_call_transcription", "event_timestamp": vendors.T0, "data": call}


def hook(client, platform, value, **signing):
    body = json.dumps(value).encode()
    return client.post(
        f"/webhooks/{platform}", content=body, headers=signed(platform, body, **signing)
    )


def work(kinds=tuple(PACES)):
    """Do all that is due, as a worker would. Returns what is left."""
    desk = Desk(Path(), 1)
    tasks, judges = desk.store.tasks, desk.project.settings.judges
    with desk.project:
        while due := tasks.due(kinds) - (
            set() if budget.may_spend(desk.store, judges) else {"judge"}
        ):
            kind = next(each for each in PACES if each in due)
            job = tasks.hand_out(kind, PACES[kind].most, 1)
            assert job
            tasks.finish(job, desk.do(tasks.of_job(job)))
        return [each[:3] for each in tasks.counts()]


@contextmanager
def started(*words, folder=".", **variables):
    """The command, with its `client` if it is a server. Its log is `log`."""
    command = [
        sys.executable,
        "-m",
        "earwitness",
        "serve",
        "--json",
        "--port",
        "0",
        *map(str, words),
    ]
    with (
        Path(folder, "log").open("a") as log,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | SECRETS | variables,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process,
    ):
        try:
            line = process.stdout.readline()
            assert line, Path(folder, "log").read_text()
            process.told = json.loads(line)
            with httpx2.Client(
                base_url=process.told.get("url", ""), trust_env=False, timeout=60
            ) as client:
                process.client = client
                yield process
        finally:
            process.terminate()


def logged(folder="."):
    return [json.loads(line) for line in Path(folder, "log").read_text().splitlines()]
