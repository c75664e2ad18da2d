"""A real Pipecat bot behind a TwiML webhook and on a protobuf socket.

It prints its address, and serves until it is ended. Its arguments are a converted
Whisper folder and a Piper voice's file.
"""

import os
import socket
import sys
from pathlib import Path
from urllib.parse import parse_qsl

import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADParams
from pipecat.frames.frames import TranscriptionFrame, TTSSpeakFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.runner.utils import parse_telephony_websocket
from pipecat.serializers.protobuf import ProtobufFrameSerializer
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner
from twilio.request_validator import RequestValidator
from twilio.twiml.voice_response import VoiceResponse

from earwitness.simulation.practice.desk import GREETING, Desk

app, bookings, prepared = FastAPI(), {}, {}


class Receptionist(FrameProcessor):
    def __init__(self, caller):
        super().__init__()
        self._desk, self._caller = Desk(), caller

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, TranscriptionFrame):
            reply = self._desk.hear(frame.text)
            print(f"{frame.text!r} -> {reply.text!r}", file=sys.stderr)
            if reply.tool == "book_table":
                bookings[self._caller] = reply.arguments
            frame = TTSSpeakFrame(reply.text)
        await self.push_frame(frame, direction)


def services():
    whisper, voice = sys.argv[1], Path(sys.argv[2])
    return (
        VADProcessor(vad_analyzer=SileroVADAnalyzer(params=VADParams(stop_secs=0.8))),
        WhisperSTTService(
            device="cpu", compute_type="int8", settings=WhisperSTTService.Settings(model=whisper)
        ),
        PiperTTSService(
            download_dir=voice.parent, settings=PiperTTSService.Settings(voice=voice.stem)
        ),
    )


@app.post("/voice")
async def voice(request: Request):
    form = dict(parse_qsl((await request.body()).decode()))
    signature = request.headers.get("X-Twilio-Signature", "")
    if not RequestValidator(os.environ["BOT_TOKEN"]).validate(str(request.url), form, signature):
        return Response(status_code=403)
    prepared[form["CallSid"]] = services()  # while it rings, so that the greeting is prompt
    twiml = VoiceResponse()
    stream = twiml.connect().stream(url=f"wss://{request.url.netloc}/stream")
    stream.parameter(name="caller", value=form["From"])
    return Response(str(twiml), media_type="text/xml")


@app.get("/booking")
def booking(caller: str):
    return bookings.pop(caller, {})


@app.websocket("/stream")
async def stream(websocket: WebSocket):
    await websocket.accept()
    kind, call = await parse_telephony_websocket(websocket)
    assert kind == "twilio"
    serializer = TwilioFrameSerializer(
        call["stream_id"], params=TwilioFrameSerializer.InputParams(auto_hang_up=False)
    )
    await talk(websocket, serializer, call["body"]["caller"], prepared.pop(call["call_id"]), 8000)


@app.websocket("/protobuf")
async def protobuf(websocket: WebSocket):
    made = services()
    await websocket.accept()
    await talk(websocket, ProtobufFrameSerializer(), websocket.headers["X-Caller-Id"], made, 24_000)


async def talk(websocket, serializer, caller, made, rate_hz):
    transport = FastAPIWebsocketTransport(
        websocket,
        FastAPIWebsocketParams(
            audio_in_enabled=True, audio_out_enabled=True, serializer=serializer
        ),
    )
    vad, ears, mouth = made
    desk = Receptionist(caller)
    worker = PipelineWorker(
        Pipeline([transport.input(), vad, ears, desk, mouth, transport.output()]),
        params=PipelineParams(audio_in_sample_rate=16_000, audio_out_sample_rate=rate_hz),
    )

    async def greet(*_):
        await worker.queue_frame(TTSSpeakFrame(GREETING))

    if isinstance(serializer, ProtobufFrameSerializer):
        worker.rtvi.add_event_handler("on_client_ready", greet)
    else:
        transport.add_event_handler("on_client_connected", greet)

    @transport.event_handler("on_client_disconnected")
    async def leave(*_):
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    listening = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listening.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listening])
