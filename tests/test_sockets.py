"""Calls over real sockets on loopback, with the `websockets` package as the agent."""

import hmac
import json
import socket
import threading
from base64 import b64decode, b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import inf
from urllib.parse import parse_qsl

import numpy as np
import pytest
import soundfile
from dialects import media
from hosts import websocket_server as agent
from lines import clip

from earwitness.audio.pcm import TELEPHONE, Format

PCM = Format("pcm16", 16_000)
QUICKLY = "--play", "line.wav", "--greeting-s", 0, "--quiet-s", 0.2, "--no-transcribe", "--json"


pytestmark = pytest.mark.usefixtures("on_a_busy_machine")


def answering(*, in_pieces=False, seen=None):
    """It answers once, when the caller has spoken and then sent ten silent frames."""

    def handle(peer):
        quiet, start = -inf, None
        for message in peer:
            event = json.loads(message) if isinstance(message, str) else {}
            start = event.get("start", start)
            if seen is not None:
                seen.append(event)
            if event and event["event"] != "media":
                continue
            is_loud = b64decode(event["media"]["payload"]).strip(b"\xff") if event else any(message)
            quiet = 0 if is_loud else quiet + 1
            if quiet == 10:
                reply = PCM.encode(clip("Goodbye", 16_000))
                if start:
                    reply = json.dumps(media(TELEPHONE.encode(clip("Goodbye")), start["streamSid"]))
                pieces = [reply[at : at + 1001] for at in range(0, len(reply), 1001)]
                peer.send(pieces if in_pieces else reply)

    return handle


@pytest.mark.parametrize(
    ("protocol", "format_", "in_pieces"),
    [("twilio", TELEPHONE, True), ("pcm", PCM, True), ("pcm", PCM, False)],
)
def test_a_call_is_placed_and_its_reply_recorded_whole(cli, protocol, format_, in_pieces):
    with agent(answering(in_pieces=in_pieces)) as url:
        [row] = cli("call", url, "--protocol", protocol, "--answer", *QUICKLY).rows
    assert (row["ended_by"], row["fault"], row["unsaid"]) == ("caller", None, 0)
    assert len(row["replies"]) == 1
    both, _ = soundfile.read(row["recording"], dtype="float32")
    reply = format_.decode(format_.encode(clip("Goodbye", format_.rate_hz)))
    assert np.trim_zeros(both[:, 1]) == pytest.approx(np.trim_zeros(reply), abs=1e-4)


def test_a_refused_connection_is_one_message_without_the_query(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{closed.getsockname()[1]}/?key=s3cret"
        said = cli("call", url, "--protocol", "pcm", *QUICKLY[:-1], code=2).output
    assert "could not be reached" in " ".join(said.split()) and "s3cret" not in said


@pytest.mark.parametrize("scheme", ["ws", "http"])
def test_a_key_in_the_path_is_not_in_a_failure(cli, monkeypatch, scheme):
    monkeypatch.setenv("AGENT_KEY", "s3cret")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}/${{AGENT_KEY}}/voice"
        said = cli("call", url, "--protocol", "twilio", *QUICKLY[:-1], code=2).output
    assert "127.0.0.1" in said and "s3cret" not in said


@pytest.mark.parametrize(
    ("answer", "problem"),
    [(b"", "closed the connection"), (b"HTTP/1.0 404 No\r\n\r\n", "not as a WebSocket server")],
)
def test_a_server_that_opens_no_websocket_is_not_waited_for(cli, answer, problem):
    def turn_away():
        with server.accept()[0] as peer:
            peer.recv(4096)
            peer.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=turn_away, daemon=True).start()
        url = f"ws://127.0.0.1:{server.getsockname()[1]}"
        said = cli("call", url, "--protocol", "pcm", *QUICKLY[:-1], code=2).output
    assert problem in " ".join(said.split())


def test_a_close_with_an_error_code_is_a_lost_connection(cli):
    with agent(lambda peer: (peer.recv(), peer.close(1011))) as url:
        [row] = cli("call", url, "--protocol", "twilio", *QUICKLY).rows
    assert row["ended_by"] == "connection_lost"


def test_the_agents_pings_are_answered(cli):
    def handle(peer):
        peer.close(1000 if peer.ping().wait(8) else 1011)

    with agent(handle, max_queue=None) as url:
        [row] = cli("call", url, "--protocol", "pcm", *QUICKLY).rows
    assert row["ended_by"] == "agent"


@contextmanager
def webhook(answers):
    """It gives its address, and the path, form and signature of each request."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"])).decode()
            asked.append((self.path, dict(parse_qsl(form)), self.headers["X-Twilio-Signature"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"<Response>{answers[self.path]}</Response>".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def test_a_webhook_is_signed_and_its_parameters_reach_the_stream(cli, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    seen, words = [], ("--set", "api_key_env=TOKEN", "--from", "+14155550123", *QUICKLY)
    with agent(answering(seen=seen)) as url:
        stream = f'<Stream url="{url}"><Parameter name="table" value="9 &amp; 10"/></Stream>'
        answers = {
            "/voice?site=a": "<Say>Hi</Say><Redirect>/next</Redirect>",
            "/next": f"<Connect>{stream}</Connect>",
        }
        with webhook(answers) as (home, asked):
            [row] = cli("call", f"{home}/voice?site=a", "--parameter", "mine=1", *words).rows
    assert len(row["replies"]) == 1 and [path for path, *_ in asked] == [*answers]
    for path, form, signature in asked:
        text = home + path + "".join(name + value for name, value in sorted(form.items()))
        assert signature == b64encode(hmac.digest(b"s3cret", text.encode(), "sha1")).decode()
        assert (form["From"], form["CallSid"]) == ("+14155550123", seen[1]["start"]["callSid"])
    assert seen[1]["start"]["customParameters"] == {"table": "9 & 10", "mine": "1"}


def test_a_webhook_that_connects_no_stream_is_named(cli):
    with webhook({"/voice": "<Say>We are closed.</Say><Hangup/>"}) as (home, _):
        said = cli("call", f"{home}/voice", *QUICKLY[:-1], code=2).output
    assert "no <Connect><Stream>" in " ".join(said.split())


def test_a_load_counts_the_calls_that_an_agent_drops(cli):
    places = threading.Semaphore(4)

    def handle(peer):
        return answering()(peer) if places.acquire(blocking=False) else peer.close(1013)

    with agent(handle) as url:
        [row] = cli("call", url, "--protocol", "twilio", "--load", "1,5", *QUICKLY).rows
    steps = [(each["calls"], each["failures"], each["excluded"]) for each in row["steps"]]
    assert steps == [(1, {}, 0), (5, {"the connection was lost": 2}, 0)]
    assert all(each["gap_p50"] and each["late_p99_ms"] is not None for each in row["steps"])
