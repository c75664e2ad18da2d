"""Agents for the line's benchmarks, each in a process of its own. They speak Twilio's protocol."""

import asyncio
import json
import multiprocessing
import os
import random
import time
from array import array
from base64 import b64decode, b64encode
from contextlib import contextmanager

import numpy as np
import picows
import uvloop
from picows import WSMsgType

SILENCE = b"\xff"


class Agent(picows.WSListener):
    stream = None

    def on_ws_connected(self, transport):
        self.transport = transport

    def on_ws_frame(self, transport, frame):
        if frame.msg_type == WSMsgType.CLOSE:
            transport.send_close(picows.WSCloseCode.OK)
            transport.disconnect()
        elif frame.msg_type == WSMsgType.TEXT:
            self.receive(frame.get_payload_as_bytes(), time.monotonic())

    def send(self, audio):
        payload = b64encode(audio)
        message = b'{"event":"media","streamSid":"%s","media":{"payload":"%s"}}'
        self.transport.send(WSMsgType.TEXT, message % (self.stream, payload))


class Delayed(Agent):
    """Its first word begins a programmed time after the caller's last word ended.

    It knows the end from the last sample that is not silence, as each clip has a known tail.
    """

    def __init__(self, path, found, replies, tail_s):
        _, self.style, name = path.split("/")
        self.chance, self.delays = random.Random(name), found.setdefault(name, [])
        self.replies, self.tail_s, self.ended_s, self.queue = replies, tail_s, None, b""

    def receive(self, message, now_s):
        event = json.loads(message)
        if event["event"] == "start":
            self.stream = event["streamSid"].encode()
        if event["event"] != "media":
            return
        if sound := b64decode(event["media"]["payload"]).rstrip(SILENCE + b"\x7f"):
            self.ended_s = now_s + len(sound) / 8000 - self.tail_s
        elif self.ended_s and now_s - self.ended_s > 0.18:
            self.delays.append(self.chance.randint(300, 3000))
            audio, lead_s = self.chance.choice(self.replies)
            start_s, self.ended_s = self.ended_s + self.delays[-1] / 1000 - lead_s, None
            self.task = asyncio.create_task(self.reply(audio, start_s))

    async def reply(self, audio, start_s):
        size = len(audio) if self.style == "burst" else 160
        for at in range(0, len(audio), size):
            await asyncio.sleep(start_s + at / 8000 - time.monotonic())
            self.send(audio[at : at + size])


class Duplex(Agent):
    """It answers each frame with one of its own, and notes when each came."""

    def __init__(self, path, found, track):
        self.track, self.times = track, found.setdefault(len(found), array("d"))

    def receive(self, message, now_s):
        if b"payload" in message:
            self.send(self.track[len(self.times) % len(self.track)])
            self.times.append(now_s)
        elif b"mediaFormat" in message:
            self.stream = json.loads(message)["streamSid"].encode()


def lateness_ms(found):
    """Of each frame while every call was up, against its own call's best-timed one."""
    calls = [np.array(each) for each in found.values()]
    start_s, end_s = max(each[0] for each in calls), min(each[-1] for each in calls)
    late = []
    for times in calls:
        offsets = times - 0.02 * np.arange(len(times))
        late.append((offsets - np.quantile(offsets, 0.01))[(times > start_s) & (times < end_s)])
    return np.concatenate(late) * 1000


def _serve(pipe, kind, given, core):
    async def main():
        found = {}
        server = await picows.ws_create_server(
            lambda request: kind(request.path.decode(), found, *given), "127.0.0.1", 0, backlog=4096
        )
        pipe.send(server.sockets[0].getsockname()[1])
        await asyncio.to_thread(pipe.recv)
        pipe.send(found)

    if core is not None:
        os.sched_setaffinity(0, {core})
    uvloop.run(main())


@contextmanager
def serving(kind, *given, core=None):
    """Gives its address, and a dictionary that holds its notes once it has stopped."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_serve, args=(theirs, kind, given, core), daemon=True)
    process.start()
    found = {}
    yield f"ws://127.0.0.1:{ours.recv()}", found
    ours.send(None)
    found |= ours.recv()
    process.join()
