"""Build calls whose every moment is known, from the lines of the demo's clean calls."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from earwitness import Recognised, Word
from earwitness.demos.timing import CALLS

RATE = 8000
CHANNEL = {"caller": 0, "agent": 1}


@cache
def lines():
    found = {}
    for name in ("smooth-booking", "slow-lookup", "talks-over-caller", "will-not-yield"):
        samples, _ = soundfile.read(CALLS / f"{name}.ogg")
        for each in json.loads((CALLS / f"{name}.json").read_text())["utterances"]:
            cut = samples[each["start_ms"] * 8 : each["end_ms"] * 8, CHANNEL[each["speaker"]]]
            found[each["text"]] = each["speaker"], cut
    return found


class Stage:
    def __init__(self):
        self.tracks = np.zeros((2, 400 * RATE))
        self.now_ms = 0
        self.utterances = []

    def say(self, opening, *, after=700, at=None, gain_db=0, cut_ms=None):
        """Speak the line that begins so, `after` the last one ended or else `at` some time."""
        text = next(text for text in lines() if text.startswith(opening))
        speaker, samples = lines()[text]
        samples = samples[: cut_ms and cut_ms * 8] * 10 ** (gain_db / 20)
        start_ms = self.now_ms + after if at is None else at
        end_ms = self.sound(speaker, start_ms, samples)
        self.utterances.append(
            {"speaker": speaker, "start_ms": start_ms, "end_ms": end_ms, "text": text}
        )
        return self.utterances[-1]

    def sound(self, speaker, at_ms, samples):
        self.tracks[CHANNEL[speaker], at_ms * 8 :][: len(samples)] += samples
        self.now_ms = max(self.now_ms, at_ms + len(samples) // 8)
        return at_ms + len(samples) // 8

    def booking(self, gaps=(600, 1200, 2500), caller_db=0):
        """A greeting and three exchanges."""
        self.say("Maple")
        script = [
            ("I'd like", "Of course"),
            ("Tuesday is", "And the name"),
            ("It's Daniel", "You're booked"),
        ]
        for (question, answer), gap in zip(script, gaps, strict=True):
            self.say(question, gain_db=caller_db)
            self.say(answer, after=gap)
        return self

    def samples(self, tail_ms=800):
        tracks = self.tracks[:, : (self.now_ms + tail_ms) * 8]
        return (tracks + np.random.default_rng(0).normal(0, 1e-4, tracks.shape)).T

    def write(self, path, samples=None, record=None):
        """With `record`, its JSON is written too. That has the true transcript by default."""
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, self.samples() if samples is None else samples, RATE)
        if record is not None:
            write_json(path.with_suffix(".json"), {"utterances": self.utterances} | record)
        return path


def tone(*frequencies, ms):
    return sum(np.sin(2 * np.pi * hz * np.arange(ms * 8) / RATE) for hz in frequencies) * 0.07


def write_json(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(value))
    return Path(path)


def talk(*texts, **record):
    """A call with no audio, in which the agent speaks first."""
    turns = [
        {"speaker": ["agent", "caller"][at % 2], "text": text} for at, text in enumerate(texts)
    ]
    return {"utterances": turns} | record


class Parrot:
    """A recogniser that finds the stage's lines in its audio by correlation. It is not a model."""

    name, word_times = "parrot", True

    def __init__(self):
        self.heard_ms, self.languages = [], []

    def transcribe(self, samples, language):
        from scipy import signal

        self.heard_ms.append(len(samples) // 16)
        self.languages.append(language)
        audio, words = samples[::2].astype(float), []
        summed = np.r_[0, np.cumsum(audio**2)]
        for text, (_, line) in lines().items():
            probe = line[: 600 * 8]
            if len(audio) <= len(probe):
                continue
            energy = summed[len(probe) :] - summed[: -len(probe)] + 1e-3
            match = signal.oaconvolve(np.float32(audio), np.float32(probe[::-1]), "valid")
            match /= np.sqrt(energy * (probe @ probe))
            for at in signal.find_peaks(match, height=0.95, distance=len(probe))[0]:
                edges = np.linspace(at, at + len(line), len(text.split()) + 1).astype(int) // 8
                for word, start, end in zip(
                    text.split(), edges.tolist(), edges[1:].tolist(), strict=False
                ):
                    if np.abs(audio[start * 8 : end * 8]).max(initial=0) > 0.01:
                        words.append(Word(text=word, start_ms=start, end_ms=end))
        return Recognised(sorted(words, key=lambda word: word.start_ms), language or "en")


parrot = Parrot()
WITH_PARROT = {"use": "stage:parrot"}
