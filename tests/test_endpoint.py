"""An OpenAI-compatible transcription endpoint, played by a server on loopback."""

import io
import json
import threading
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import soundfile
from stage import Parrot, Stage

import earwitness
from earwitness.providers.whisper import Whisper

SECRET = "sk-not-for-logs"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        form = BytesParser().parsebytes(
            f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body
        )
        fields = {
            part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
            for part in form.get_payload()
        }
        self.server.requests.append((self.path, self.headers, fields))
        status, reply = (
            self.server.script.pop(0) if self.server.script else (200, self.transcript(fields))
        )
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(reply.encode())

    def transcript(self, fields):
        samples, _ = soundfile.read(io.BytesIO(fields["file"]), dtype="float32")
        words = self.server.model.transcribe(samples, "en").words
        reply = {"text": " ".join(word.text for word in words)}
        if fields.get("timestamp_granularities[]") == b"word":
            reply["words"] = [
                {"word": w.text.strip(".,?"), "start": w.start_ms / 1000, "end": w.end_ms / 1000}
                for w in words
            ]
        return json.dumps(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.script, running.model = [], [], Parrot()
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def run(server, **settings):
    stage = Stage().booking()
    project = earwitness.Project(
        transcriber={"base_url": f"http://127.0.0.1:{server.server_port}/v1", "model": "m"}
        | settings
    )
    earwitness.import_calls(
        stage.write("call.wav", record={"expected": {"name": "Siobhan"}}),
        caller="left",
        project=project,
    )
    problems = " ".join(earwitness.score(project=project).problems)
    heard = earwitness.show("call", project=project).call.heard
    return (
        problems,
        heard and [u.text for u in heard.utterances],
        [u["text"] for u in stage.utterances],
    )


def test_it_gets_audio_and_no_hint_or_key_that_was_not_meant_for_it(server):
    problems, heard, spoken = run(server)
    assert (problems, heard) == ("", spoken)
    for path, headers, fields in server.requests:
        assert path == "/v1/audio/transcriptions" and SECRET not in str(headers)
        assert set(fields) == {
            "file",
            "model",
            "temperature",
            "response_format",
            "timestamp_granularities[]",
        }


def test_one_with_no_word_times_gets_a_stretch_at_a_time(server):
    _, heard, spoken = run(server, word_times=False)
    assert heard == spoken and len(server.requests) >= len(spoken)


def test_a_rate_limit_is_waited_out(server):
    server.script = [(429, "{}"), (503, "{}")]
    problems, heard, spoken = run(server)
    assert (problems, heard, len(server.requests)) == ("", spoken, 4)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([(401, f'{{"error": "bad key {SECRET}"}}')], "answered 401"),
        ([(500, "{}")] * 4, "answered 500"),
        ([(307, "{}")], "answered 307"),
        ([(200, "<html>")], "did not answer with"),
        ([(200, '{"text": "Hello there."}')], "set transcriber.word_times to false"),
    ],
)
def test_a_failure_is_reported_and_the_key_is_kept_nowhere(server, script, message):
    server.script = list(script)
    problems, heard, _ = run(server, api_key_env="OPENAI_API_KEY")
    assert message in problems and heard is None and len(server.requests) == len(script)
    assert server.requests[0][1]["Authorization"] == f"Bearer {SECRET}"
    assert not any(
        SECRET.encode() in path.read_bytes() for path in Path(".earwitness").glob("*.db*")
    )


@pytest.mark.full
def test_with_a_real_model_behind_it(server):
    server.model = Whisper("base")
    problems, heard, spoken = run(server)
    assert (problems, len(heard)) == ("", len(spoken)) and "next week" in heard[1]


@pytest.mark.parametrize(
    "url", ["http://:secret@127.0.0.1/v1", "http://127.0.0.1:PORT", "http://[::1"]
)
def test_an_address_that_is_malformed_or_holds_a_secret_is_refused(url):
    with pytest.raises(earwitness.InputError, match="base_url must be like"):
        earwitness.Project(transcriber={"base_url": url, "model": "m"}).transcriber()
