"""Gather the recordings in `sources.py` as OUT/SPLIT/KIND/NAME/*.flac, mono at 16 kHz.

    python -m training.corpus PUBLIC_DATA OUT

It unpacks Debian packages under OUT without installing them, and runs the `piper` program.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download

from training import sources
from training.speech import spoken_frames

RATE = 16_000
CLIPS_PER_VOICE = {"train": 160, "dev": 13, "test": 13}


def read(path):
    samples, rate = soundfile.read(path, always_2d=True, dtype="float32")
    return soxr.resample(samples.mean(axis=1), rate, RATE)


def write(folder, name, samples):
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / f"{name}.flac", samples * 0.9 / np.abs(samples).max(), RATE)


def unpacked(package, folder):
    if not (folder / package).exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        archive = next(folder.glob(f"{package}_*.deb"))
        subprocess.run(["dpkg-deb", "-x", archive, folder / package], check=True)
    return folder / package


def is_clean_utterance(samples):
    """Short, and far enough above its own noise for its edges to be known."""
    if not 0.2 * RATE < len(samples) < 9 * RATE:
        return False
    level = 10 * np.log10(
        np.square(samples[: len(samples) // 160 * 160]).reshape(-1, 160).mean(1) + 1e-12
    )
    clean = level.max() - np.percentile(level, 3) > 30
    return clean and spoken_frames(soxr.resample(samples, RATE, 8000)).sum() >= 12


def gather(source, root, out):
    voice = source.kind in {"callers", "agents"}
    unwanted = sources.NOT_SPEECH if voice else sources.NOT_EVENTS
    paths = [
        path
        for path in sorted(root.glob(source.pattern))
        if path.is_file() and not any(word in path.as_posix() for word in unwanted)
    ]
    np.random.default_rng(0).shuffle(paths)
    folder = out / source.split / source.kind / source.name
    if source.kind == "noise":
        parts = [part / part.std() for part in map(read, paths)]
        write(folder, "all", np.concatenate(parts))
        return
    kept = 0
    for samples in map(read, paths):
        if samples.any() and (not voice or is_clean_utterance(samples)):
            write(folder, f"{kept:03}", samples)
            kept += 1
        if voice and kept == CLIPS_PER_VOICE[source.split]:
            break
    print(f"{source.split:6}{source.kind:8}{source.name:44}{kept:4} of {len(paths)}")


def synthesise(voice, split, out):
    language, speaker, quality = voice.split("-")
    name = f"en/{language}/{speaker}/{quality}/{voice}.onnx"
    model = hf_hub_download("rhasspy/piper-voices", name)
    hf_hub_download("rhasspy/piper-voices", f"{name}.json")
    spoken = out / "downloads" / voice
    if not spoken.exists():
        command = [sys.executable, "-m", "piper", "-m", model, "-d", spoken]
        steady = ["--noise-scale", "0", "--noise-w-scale", "0"]
        subprocess.run(command + steady, input="\n".join(sources.LINES), text=True, check=True)
    # Files are named by the time of writing, so this is the order of the lines.
    for number, path in enumerate(sorted(spoken.glob("*.wav"))):
        write(out / split / "agents" / f"piper-{speaker}", f"{number:03}", read(path))


def cut_real_call(stem, out):
    """Keep a real call's utterances as voices, and all between them as line noise."""
    samples, rate = soundfile.read(stem.with_suffix(".wav"), dtype="float32")
    segments = json.loads(stem.with_suffix(".json").read_text())["segments"]
    for channel, speaker in enumerate(["caller", "agent"]):
        track = soxr.resample(samples[:, channel], rate, RATE)
        name, between = f"harper-{stem.name}-{speaker}", np.ones(len(track), bool)
        for number, segment in enumerate(segments):
            if segment["speaker"] == speaker and segment["reference"] != "[noise]":
                start, end = (segment[edge] * RATE // 1000 for edge in ("start_ms", "end_ms"))
                start, end = max(0, start - RATE // 10), end + RATE // 5
                between[start:end] = False
                if "[" not in segment["reference"] and is_clean_utterance(track[start:end]):
                    write(out / "train" / "callers" / name, f"{number:03}", track[start:end])
        write(out / "train" / "lines" / name, "all", track[between])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    for source in sources.SOURCES:
        public = source.package == "public"
        root = args.public_data if public else unpacked(source.package, args.out / "downloads")
        gather(source, root, args.out)
    for voice, split in sources.PIPER_VOICES.items():
        synthesise(voice, split, args.out)
    for call in sources.TRAINING_CALLS:
        cut_real_call(args.public_data / "harper-valley" / call, args.out)


if __name__ == "__main__":
    main()
