"""Our transcripts of the Harper Valley calls, beside stock faster-whisper on each whole channel.

Both use the same int8 weights, give word times, and are told that the calls are in English.
Loading the model is not timed. Our time includes decoding and finding the speech.
"""

import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import jiwer
import soundfile
import soxr
from whisper_normalizer.english import EnglishTextNormalizer

from benchmarks.common import arguments, table
from earwitness.audio.listener import listen
from earwitness.core.listening import PARTIES
from earwitness.providers.whisper import Whisper
from earwitness.workflows.project import cores
from earwitness.workflows.transcribe import transcribe

normalise = EnglishTextNormalizer()


def plain(text):
    """Digits count one by one, since `715-1390` and "seven one five..." are the same speech."""
    return " ".join(re.sub(r"(\d)", r" \1 ", re.sub(r"[$.:-]", " ", normalise(text))).split())


def references(path):
    segments = json.loads(path.with_suffix(".json").read_text())["segments"]
    return [
        " ".join(s["reference"] for s in segments if s["speaker"] == party) for party in PARTIES
    ]


def ours(whisper, path):
    heard = transcribe([path], "caller_left", listen([path], "caller_left"), whisper, "en")
    return [" ".join(each.text for each in heard.by(party)) for party in PARTIES]


def stock(whisper, path, **options):
    samples, rate = soundfile.read(path, dtype="float32")
    for channel in soxr.resample(samples, rate, 16_000).T:
        segments, _ = whisper.load().transcribe(channel, "en", word_timestamps=True, **options)
        yield " ".join(segment.text for segment in segments)


METHODS = {
    "earwitness": ours,
    "stock": lambda whisper, path: list(stock(whisper, path)),
    "stock, vad_filter": lambda whisper, path: list(stock(whisper, path, vad_filter=True)),
}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=["tiny", "base", "small"])
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    calls = sorted((args.public / "data" / "harper-valley").glob("*.wav"))
    truth = [plain(text) for call in calls for text in references(call)]
    audio_s = sum(soundfile.info(call).duration for call in calls)
    rows = []
    for model in args.models:
        whisper = Whisper(model, workers=cores())
        whisper.load()
        for method in args.methods:
            started = time.perf_counter()
            with ThreadPoolExecutor(cores()) as pool:  # every method gets every core
                texts = list(pool.map(METHODS[method], [whisper] * len(calls), calls))
            took_s = time.perf_counter() - started
            wer = jiwer.wer(truth, [plain(text) for pair in texts for text in pair])
            rows.append([model, method, f"{wer:.1%}", f"{took_s:.1f} s", f"{audio_s / took_s:.1f}"])
    words = sum(len(text.split()) for text in truth)
    table(["Model", "Method", f"WER of {words} words", "Time", "Call-seconds a second"], rows)


if __name__ == "__main__":
    main()
