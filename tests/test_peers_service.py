"""The service, as the vendors' own packages send to it."""

import asyncio
import json
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from servers import until
from serving import BEARER, SECRET, event, signed, started
from stage import Stage

import earwitness

pytestmark = pytest.mark.peers


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    (folder / "earwitness.yaml").write_text("transcriber: off\nintake: {recordings: false}")
    with started(folder=folder) as server:
        yield server.client


@pytest.fixture
def client(running, monkeypatch):
    monkeypatch.setenv("EARWITNESS_URL", str(running.base_url))
    monkeypatch.setenv("EARWITNESS_API_SECRET", SECRET)
    return running


def scored(client, name):
    return until(lambda: (call := client.get(f"/api/calls/{name}").json()).get("scores") and call)


def test_retells_own_signature_is_taken(client):
    from retell.lib.webhook_auth import symmetric

    body = json.dumps(event("retell", "r1", agent_name="Zoë"), ensure_ascii=False)
    headers = {"X-Retell-Signature": symmetric["sign"](body, SECRET)}
    assert client.post("/webhooks/retell", content=body, headers=headers).status_code == 200


def test_elevenlabs_takes_the_signature_that_we_do(client):
    from elevenlabs import ElevenLabs

    body = json.dumps(event("elevenlabs", "e1"))
    headers = signed("elevenlabs", body.encode())
    assert ElevenLabs(api_key="unused").webhooks.construct_event(body, *headers.values(), SECRET)
    assert client.post("/webhooks/elevenlabs", content=body, headers=headers).status_code == 200


def test_opentelemetrys_exporter_sends_a_call(client):
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    exporter = OTLPSpanExporter(
        f"{client.base_url}/v1/traces", headers=BEARER, compression=Compression.Gzip
    )
    (provider := TracerProvider()).add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("agent").start_as_current_span
    with span("agent_session", attributes={"lk.job_id": "job-1"}):
        for name, key, said in (
            ("agent_turn", "lk.response.text", "Hello."),
            ("user_turn", "lk.user_transcript", "Hi."),
        ):
            with span(name, attributes={key: said}):
                pass
    assert [each["text"] for each in scored(client, "job-1")["supplied"]["utterances"]] == [
        "Hello.",
        "Hi.",
    ]


def test_a_pipecat_pipeline_sends_both_channels(client):
    from pipecat.frames.frames import EndFrame, InputAudioRawFrame, OutputAudioRawFrame
    from pipecat.pipeline.pipeline import Pipeline
    from pipecat.pipeline.worker import PipelineParams, PipelineWorker
    from pipecat.processors.aggregators.llm_context import LLMContext
    from pipecat.workers.runner import WorkerRunner

    samples, rate_hz = soundfile.read(Stage().booking(gaps=[900] * 3).write("a.wav"), dtype="int16")

    async def call():
        recorder = earwitness.PipecatRecorder()
        rates = PipelineParams(audio_in_sample_rate=rate_hz, audio_out_sample_rate=rate_hz)
        worker = PipelineWorker(Pipeline([recorder.processor]), params=rates)

        async def play():
            began = time.monotonic()
            for at, block in enumerate(
                np.array_split(samples, range(rate_hz // 50, len(samples), rate_hz // 50))
            ):
                await asyncio.sleep(began + at / 500 - time.monotonic())
                await worker.queue_frame(InputAudioRawFrame(block[:, 0].tobytes(), rate_hz, 1))
                await worker.queue_frame(OutputAudioRawFrame(block[:, 1].tobytes(), rate_hz, 1))
            await worker.queue_frame(EndFrame())

        @worker.event_handler("on_pipeline_started")
        async def begin(*_):
            await play()

        await (runner := WorkerRunner(handle_sigint=False)).add_workers(worker)
        await runner.run()
        return await recorder.send(
            LLMContext([{"role": "user", "content": "A table."}]), id="p1", agent="desk"
        )

    found = scored(client, asyncio.run(call()))
    assert (found["source"], found["agent"], found["recording"]["layout"]) == (
        "pipecat",
        "desk",
        "caller_left",
    )
    assert (
        len(found["listening"]["replies"]) == 3
        and found["supplied"]["utterances"][0]["text"] == "A table."
    )


def test_a_livekit_report_is_sent_with_its_recording_and_facts_follow(client):
    from livekit.agents import AgentSession, llm
    from livekit.agents.voice.report import SessionReport

    async def call():
        (history := llm.ChatContext()).add_message(role="assistant", content="Hello.")
        path = Path(Stage().booking(gaps=[900] * 3).write("audio.ogg"))
        report = SessionReport(
            "job-2", "room", "room", AgentSession().options, [], history, path, time.time() - 9
        )
        return await earwitness.send_livekit_report(report, agent_version="7", caller="555")

    found = scored(client, asyncio.run(call()))
    assert (found["source"], found["agent_version"], bool(found["caller_key"])) == (
        "livekit",
        "7",
        True,
    )
    assert found["scores"]["reply_gap"]["value"] == pytest.approx(900, abs=60)
    earwitness.send_facts("job-2", {"party_size": 4})
    until(lambda: scored(client, "job-2")["facts"] == {"party_size": 4})
