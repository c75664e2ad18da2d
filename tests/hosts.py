"""A mock host for each transport, on loopback. It wants the key `KEY`."""

import json
import re
import socket
import threading
from contextlib import contextmanager, suppress
from hashlib import md5
from pathlib import Path

import vendors
from dialects import DIALECTS
from platform_servers import KEY, serving
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from earwitness.line import twiml

NUMBER = "+14155550199"


@contextmanager
def websocket_server(handle, **options):
    def quietly(peer):
        with suppress(ConnectionClosed):
            handle(peer)

    with serve(quietly, "127.0.0.1", 0, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}/stream"


@contextmanager
def in_front_of(url, protocol):
    """An agent's settings, and the requests that its platform's API has had."""

    def answer(path, asked, headers):
        if KEY not in (
            headers["xi-api-key"],
            str(headers["Authorization"]).removeprefix("Bearer "),
        ):
            return 401, {
                "message": f"Invalid key {headers['Authorization'] or headers['xi-api-key']}"
            }
        if path == "/call":
            made = {
                name: vendors.vapi("id1")[name]
                for name in ("id", "orgId", "createdAt", "updatedAt")
            }
            return 201, made | {"transport": asked["transport"] | {"websocketCallUrl": url}}
        if path.endswith("get-signed-url"):
            return 200, {"signed_url": f"{url}?conversation_signature=s1gned"}
        if path.endswith("/id1"):
            return 200, getattr(vendors, protocol)("id1")
        return (200, {"name": "Jenny"}) if path.endswith("/desk") else (404, {})

    agent = {"call": url, "protocol": protocol, "api_key_env": "AGENT_KEY"}
    if protocol in {"vapi", "elevenlabs"}:
        with serving(answer) as server:
            yield agent | {"call": "desk", "platform_url": server.url}, server.requests
    elif protocol == "realtime":
        Path("prompt.txt").write_text("You answer the phone at {{site}}.")
        own = {"call": "model", "platform_url": url.replace("ws", "http"), "prompt": "prompt.txt"}
        yield agent | own | {"parameters": {"site": "Maple"}}, []
    elif protocol == "sip":
        yield {"call": "sip:desk@127.0.0.1", "protocol": "sip"}, []
    else:
        yield agent, []


class Peer:
    """The agent's end of one call. It is iterated for the caller's audio."""

    def __init__(self, protocol, socket_):
        self.dialect, self._socket, self.heard = DIALECTS[protocol](), socket_, []

    def __iter__(self):
        for data in self._socket:
            self.heard.append(message := json.loads(data) if isinstance(data, str) else data)
            self.send(*self.dialect.hears(message))
            if (audio := self.dialect.audio(message)) is not None:
                yield audio

    def send(self, *messages):
        for each in messages:
            self._socket.send(each if isinstance(each, bytes) else json.dumps(each))

    def play(self, samples):
        size, audio = self.dialect.gives.frame_samples, self.dialect.gives.encode
        for at in range(0, len(samples), size):
            self.send(*self.dialect.plays(audio(samples[at : at + size])))

    def hang_up(self):
        self._socket.close()

    def drop(self):
        self._socket.socket.shutdown(socket.SHUT_RDWR)

    @property
    def was_hung_up_on(self):
        return self._socket.close_code == 1000


class Trunk:
    """One SIP call. It is the socket of its `Peer`."""

    def __init__(self, sip, media):
        self.sip, self.media, self.socket = sip, media, self
        self.requests, self.close_code, self.is_gone = [], None, False
        self.answered, self.codecs = threading.Event(), "0 101"

    def respond(self, request, status, *more, body=""):
        kept = re.findall(r"^(?:Via|From|Call-ID|CSeq): .*(?=\r)", request, re.M)
        to = header(request, "To").partition(";tag=")[0]
        self.write(f"SIP/2.0 {status}", *kept, f"To: {to};tag=desk", *more, body=body)

    def write(self, *lines, body=""):
        port = self.sip.getsockname()[1]
        lines += (f"Contact: <sip:desk@127.0.0.1:{port}>", f"Content-Length: {len(body)}")
        self.sip.sendto("\r\n".join([*lines, "", body]).encode(), self.caller)

    def ask(self, method, *more):
        self.write(
            f"{method} {header(self.invite, 'Contact').strip('<>')} SIP/2.0",
            f"Via: SIP/2.0/UDP 127.0.0.1:{self.sip.getsockname()[1]};branch=z9hG4bK{method}",
            f"From: {header(self.invite, 'To')};tag=desk",
            f"To: {header(self.invite, 'From')}",
            f"Call-ID: {header(self.invite, 'Call-ID')}",
            f"CSeq: 1 {method}",
            *more,
        )

    def is_proved(self, request):
        def hashed(*parts):
            return md5(":".join(parts).encode()).hexdigest()

        given = dict(re.findall(r'(\w+)="?([^", ]+)', header(request, "Proxy-Authorization")))
        uri = request.split()[1]
        right = hashed(hashed("team", "trunk", KEY), "n0nce", hashed("INVITE", uri))
        return given.get("response") == right

    def run(self):
        with suppress(OSError):
            while not self.is_gone:
                data, self.caller = self.sip.recvfrom(4096)
                self.requests.append(request := data.decode())
                if not self.is_gone:
                    self.take(request, request.partition(" ")[0])

    def take(self, request, method):
        if method == "INVITE" and not self.is_proved(request):
            self.respond(
                request, "407 Who", 'Proxy-Authenticate: Digest realm="trunk", nonce="n0nce"'
            )
        elif method == "INVITE":
            self.invite = request
            self.media.connect(("127.0.0.1", int(re.search(r"m=audio (\d+)", request)[1])))
            terms = (
                "v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
                f"m=audio {self.media.getsockname()[1]} RTP/AVP {self.codecs}\r\n"
                "a=rtpmap:101 telephone-event/8000\r\n"
            )
            self.respond(request, "200 OK", "Content-Type: application/sdp", body=terms)
            self.answered.set()
        elif method in {"BYE", "OPTIONS", "NOTIFY"}:
            self.close_code = 1000 if method == "BYE" else self.close_code
            self.respond(request, "200 OK")

    def __iter__(self):
        self.media.settimeout(0.05)
        while not (self.close_code or self.is_gone):
            with suppress(TimeoutError, ConnectionRefusedError):
                yield self.media.recv(2048)

    def send(self, packet):
        with suppress(ConnectionRefusedError):
            self.media.send(packet)

    def close(self):
        self.ask("BYE")

    def shutdown(self, _=None):
        self.is_gone = True


def header(message, name):
    found = re.search(rf"^{name}: (.*)\r", message, re.M)
    return found[1] if found else ""


@contextmanager
def trunk(behave):
    with (
        socket.socket(type=socket.SOCK_DGRAM) as sip,
        socket.socket(type=socket.SOCK_DGRAM) as media,
    ):
        for each in sip, media:
            each.bind(("127.0.0.1", 0))
        made = Trunk(sip, media)

        def talk():
            with suppress(OSError):
                made.answered.wait(60) and behave(Peer("sip", made))

        for work in made.run, talk:
            threading.Thread(target=work, daemon=True).start()
        own = {"trunk": f"127.0.0.1:{sip.getsockname()[1]}", "username": "team"}
        own |= {"password_env": "AGENT_KEY", "numbers": [NUMBER]}
        configure({"call": NUMBER, "protocol": "sip"}, sip=own)
        yield made
        made.shutdown()


def configure(agent, **more):
    settings = {"transcriber": "off", "agents": {"desk": agent}} | more
    Path("earwitness.yaml").write_text(json.dumps(settings))


@contextmanager
def hosting(protocol, behave, **settings):
    """The project's agent `desk` takes calls with `behave`, which is given a `Peer`."""
    if protocol == "sip":
        with trunk(behave):
            yield
        return

    def guard(peer, request):
        wanted = {"Authorization": f"Bearer {KEY}"}
        if protocol in {"twilio", "vapi", "elevenlabs"}:
            wanted = twiml.signed(KEY, url, {}) if protocol == "twilio" else {}
        is_known = all(request.headers.get(name) == each for name, each in wanted.items())
        return None if is_known else peer.respond(401, "no")

    with (
        websocket_server(lambda peer: behave(Peer(protocol, peer)), process_request=guard) as url,
        in_front_of(url, protocol) as (agent, _),
    ):
        configure(agent | settings)
        yield


def answering(peer, reply):
    """Once, when the caller has spoken and then sent ten silent frames."""
    quiet = None
    for audio in peer:
        is_loud = abs(peer.dialect.takes.decode(audio)).max(initial=0) > 0.01
        quiet = 0 if is_loud else None if quiet is None else quiet + 1
        if quiet == 10:
            peer.play(reply)
