"""A frozen clip, replayed through a candidate's recogniser."""

import io
import json
import threading
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import soundfile
from stage import WITH_PARROT, Parrot, Stage

import earwitness
from earwitness.core.errors import InputError

KEY = "k3y-of-the-recogniser"
TERMS = ["Maple Dental", "hygienist"]
NAME_TURN = 7
SERVICES = ["openai", "deepgram"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"]))
        fields, sound = parse_qs(url.query), body
        if url.path == "/audio/transcriptions":
            heading = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            for part in BytesParser().parsebytes(heading + body).get_payload():
                name = part.get_param("name", header="Content-Disposition")
                fields.setdefault(name, []).append(part.get_payload())
                sound = part.get_payload(decode=True) if name == "file" else sound
            del fields["file"]
        self.server.requests.append((url.path, fields, self.headers["Authorization"]))
        samples, _ = soundfile.read(io.BytesIO(sound), dtype="float32")
        text = self.server.edit(" ".join(w.text for w in Parrot().transcribe(samples, "en").words))
        channels = [{"alternatives": [{"transcript": text}]}]
        reply = {"results": {"channels": channels}} if url.query else {"text": text}
        status, written = self.server.forced or (200, json.dumps(reply))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(written.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("EAR_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.forced, running.edit = [], None, str
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def freeze():
    stage = Stage().booking()
    with earwitness.Project(transcriber=WITH_PARROT) as project:
        earwitness.import_calls(stage.write("call.wav", record={}), caller="left", project=project)
        yield lambda **given: earwitness.freeze(
            "call", NAME_TURN, "suite", project=project, **given
        )


@pytest.fixture
def clip(freeze):
    return Path("suite", freeze(clip=True, expect={"hears": {"name": "Daniel"}}).case.clip)


def replayed(recogniser, **agent):
    with earwitness.Project(agents={"it": agent | {"recogniser": recogniser}}) as project:
        return earwitness.replay("suite", "it", project=project)


def hosted(server, service, **more):
    given = {"service": service, "model": "nova-3", "key_terms": TERMS}
    return given | {"base_url": server.url, "api_key_env": "EAR_KEY"} | more


@pytest.mark.usefixtures("clip")
@pytest.mark.parametrize(
    ("service", "more", "hints"),
    [
        ("openai", {}, {"prompt": ["Maple Dental, hygienist"]}),
        ("openai", {"key_terms_as": "keywords"}, {"keywords[]": TERMS}),
        ("openai", {"key_terms": []}, {}),
        ("deepgram", {}, {"keyterm": TERMS}),
        ("deepgram", {"model": "nova-2"}, {"keywords": TERMS}),
        ("deepgram", {"key_terms": []}, {}),
    ],
)
def test_it_gets_the_clip_and_its_key_terms_and_never_the_expected_words(
    server, service, more, hints
):
    result = replayed(hosted(server, service, **more))
    assert result.verdict == "pass" and result.cases[0].turn.heard.startswith("It's Daniel")
    path, usual, scheme = {
        "openai": ("/audio/transcriptions", {"temperature": ["0"]}, "Bearer"),
        "deepgram": ("/v1/listen", {"mip_opt_out": ["true"]}, "Token"),
    }[service]
    asked = {"model": [more.get("model", "nova-3")], "language": ["en"]} | usual | hints
    assert server.requests == [(path, asked, f"{scheme} {KEY}")]


@pytest.mark.usefixtures("clip")
@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("heard", ["It's Nathan.", ""])
def test_a_wrong_or_empty_transcript_fails(server, service, heard):
    server.edit = lambda _: heard
    result = replayed(hosted(server, service))
    assert result.verdict == "fail"
    assert result.cases[0].reason == f"it heard {heard!r}, without the name 'Daniel'"


@pytest.mark.usefixtures("clip")
@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize(
    "forced", [(401, f"bad key {KEY}"), (500, KEY), (200, "<html>"), (200, '{"results": null}')]
)
def test_a_failing_service_is_an_error_and_neither_a_pass_nor_a_fail(server, service, forced):
    server.forced = forced
    result = replayed(hosted(server, service))
    assert (result.verdict, result.cases[0].status) == ("invalid", "error")
    assert KEY not in repr(result) and len(server.requests) <= 4


@pytest.mark.parametrize("seconds", [None, 0, 31])
def test_a_clip_that_is_broken_empty_or_too_long_is_an_error_and_is_not_sent(server, clip, seconds):
    if seconds is None:
        clip.write_text("no sound")
    else:
        soundfile.write(clip, [0.0] * 8000 * seconds, 8000)
    [case] = replayed(hosted(server, "deepgram")).cases
    assert case.status == "error" and clip.name in case.reason and not server.requests


def test_the_agent_is_shown_what_the_recogniser_heard(server, freeze):
    freeze(clip=True, redact=False, expect={"hears": {"name": "Daniel"}, "says": "indeed Daniel"})
    Path("echoing.py").write_text("def answer(moment): return moment.messages[-1]['content']")
    server.edit = lambda _: "Indeed Daniel."
    [case] = replayed(hosted(server, "openai"), use="echoing:answer").cases
    assert (case.status, case.turn.said) == ("pass", "Indeed Daniel.")
    [case] = replayed(None, use="echoing:answer").cases
    assert case.status == "error" and "no `recogniser`" in case.reason


def test_no_clip_is_written_unless_it_is_asked_for(freeze):
    before = set(Path().rglob("*.wav"))
    with pytest.raises(InputError, match="--clip"):
        freeze(expect={"hears": {"name": "Daniel"}})
    assert freeze(expect={"says": "sorry"}).case.clip is None
    assert set(Path().rglob("*.wav")) == before and not list(Path("suite").glob("*.wav"))


def test_a_clip_holds_the_callers_last_words_alone(clip):
    spoken = Stage().booking().utterances[NAME_TURN - 2]
    sound = soundfile.info(clip)
    assert sound.channels == 1
    assert 0 <= sound.duration * 1000 - (spoken["end_ms"] - spoken["start_ms"]) <= 700


@pytest.mark.full
def test_key_terms_change_what_whisper_hears(freeze):
    freeze(clip=True, expect={"hears": {"name": "Daniel"}})
    plain, hinted = (replayed({"key_terms": terms}).cases[0] for terms in ([], ["Daniel Mohr"]))
    assert "Moore" in plain.turn.heard and "Mohr" in hinted.turn.heard
    assert (plain.status, hinted.status) == ("pass", "pass")
