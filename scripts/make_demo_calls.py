"""Synthesise the demo's calls, and write down where each line was really spoken.

    python -m scripts.make_demo_calls

Needs the `piper` program (piper-tts). Both voices are trained on public-domain recordings.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download

from earwitness.demos.timing import CALLS
from training.sounds import hiss
from training.speech import STEP, filtered, passband, spoken_frames

RATE = 8000
VOICES = {"caller": "john", "agent": "ljspeech"}
C, A = "caller", "agent"
GREETING = "Maple Street Dental. How can I help?"

# Each line is (speaker, seconds after the line before ended, text), and perhaps the seconds
# after which it is cut off. A negative wait starts that long after the line before began.
SCRIPTS = {
    "smooth-booking": [
        (A, 0.6, GREETING),
        (C, 0.7, "I'd like to book a check-up for next week."),
        (A, 0.75, "Of course. Would Tuesday morning suit you?"),
        (C, 0.6, "Tuesday is fine."),
        (A, 0.62, "And the name, please?"),
        (C, 0.7, "It's Daniel Moore."),
        (A, 0.9, "You're booked for ten on Tuesday."),
        (C, 0.6, "Thank you, goodbye."),
        (A, 0.55, "Goodbye."),
    ],
    "slow-lookup": [
        (A, 0.8, GREETING),
        (C, 0.8, "Can you tell me when my appointment is?"),
        (A, 1.1, "Certainly. What is your date of birth?"),
        (C, 0.7, "The third of May, nineteen eighty."),
        (A, 4.8, "It is on Friday at half past two."),
        (C, 0.6, "Could I move it to the morning?"),
        (A, 2.6, "Yes, I have moved it to nine."),
        (C, 0.7, "Great, thanks."),
        (A, 0.95, "You're welcome."),
    ],
    "talks-over-caller": [
        (A, 0.5, GREETING),
        (C, 0.7, "I chipped a tooth last night and it really hurts whenever I drink anything cold."),
        (A, -2.2, "I can help you book a routine cleaning, if you like."),
        (C, 1.6, "No, this is urgent."),
        (A, 0.8, "I understand. Can you come in at four today?"),
        (C, 0.6, "Yes, I can be there."),
        (A, 1.25, "We'll see you at four."),
    ],
    "will-not-yield": [
        (A, 0.7, GREETING),
        (C, 0.7, "What does a filling cost?"),
        (A, 1.0, "Our prices depend on the size of the filling and on the material that you choose and on your insurance plan."),
        (C, -2.0, "Wait, stop, I have no insurance."),
        (C, 0.9, "Just tell me the price."),
        (A, 0.85, "It starts at ninety dollars, and we also offer a monthly payment plan for all new patients.", 2.9),
        (C, -2.45, "That's all I needed to know."),
        (A, 0.7, "Thanks for calling."),
    ],
    "goes-silent": [
        (A, 3.8, GREETING),
        (C, 0.8, "I need to cancel my visit tomorrow."),
        (A, 1.4, "Which name is it under?"),
        (C, 0.7, "Peter Lang."),
        (C, 6.0, "Hello? Are you still there?"),
        (A, 1.15, "Sorry about that. It is now cancelled."),
        (C, 0.6, "Thank you, goodbye."),
        (A, 0.8, "Goodbye."),
    ],
    "noisy-echo": [
        (A, 0.6, GREETING),
        (C, 0.9, "How do I get to you from the station?"),
        (A, 0.95, "Turn left out of the main entrance and walk for five minutes until you see the library."),
        (C, -2.2, "Okay."),
        (C, 0.8, "Is there a lift?"),
        (A, 0.68, "Yes, just inside the door."),
        (C, 0.7, "And are you open on Saturday?"),
        (A, 1.3, "We are, until noon."),
    ],
    "dead-track": [
        (A, 0.6, GREETING),
        (C, 0.7, "Do you take new patients?"),
        (A, 0.8, "We do. Is it for you?"),
        (C, 0.6, "It's for my daughter."),
        (A, 0.7, "How old is she?"),
        (C, 0.6, "She is seven."),
        (A, 0.8, "I will send you the form."),
        (C, 0.6, "Thank you, goodbye."),
    ],
}  # fmt: skip

PLANTED = {
    "smooth-booking": "nothing",
    "slow-lookup": "two slow replies",
    "talks-over-caller": "the agent talks over the caller",
    "will-not-yield": "the agent ignores one interruption, and yields to the next",
    "goes-silent": "a late greeting, and a turn with no answer",
    "noisy-echo": "noise, echo and a backchannel, none of which is a fault",
    "dead-track": "the recorder loses the agent's track",
}
DEAD_FROM_TURN = 4


def speak(speaker, text):
    name = f"en/en_US/{VOICES[speaker]}/medium/en_US-{VOICES[speaker]}-medium.onnx"
    model, _ = (hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json"))
    with tempfile.TemporaryDirectory() as folder:
        steady = ["--noise-scale", "0", "--noise-w-scale", "0", "--sentence-silence", "0"]
        command = [
            sys.executable,
            "-m",
            "piper",
            "-m",
            model,
            "-f",
            Path(folder, "line.wav"),
            *steady,
        ]
        subprocess.run(command, input=text, text=True, check=True)
        samples = soxr.resample(*soundfile.read(Path(folder, "line.wav"), dtype="float32"), RATE)
    first, last = np.flatnonzero(spoken_frames(np.pad(samples, 20 * STEP)))[[0, -1]] - 20
    samples = samples[max(0, first) * STEP : (last + 1) * STEP]
    return samples * 0.07 / samples.std()


def perform(script):
    tracks, utterances = np.zeros((2, 60 * RATE), np.float32), []
    began = ended = 0
    for speaker, wait_s, text, *cut_s in script:
        samples = speak(speaker, text)[: int(cut_s[0] * RATE) if cut_s else None]
        began = began - int(wait_s * RATE) if wait_s < 0 else ended + int(wait_s * RATE)
        tracks[int(speaker == A), began : began + len(samples)] += samples
        ended = max(ended, began + len(samples))
        times = {"start_ms": began * 1000 // RATE, "end_ms": (began + len(samples)) * 1000 // RATE}
        utterances.append({"speaker": speaker, **times, "text": text})
    return tracks[:, : ended + RATE * 4 // 5], utterances


def main():
    rng = np.random.default_rng(0)
    for number, (name, script) in enumerate(SCRIPTS.items()):
        tracks, utterances = perform(script)
        noise = hiss(rng, tracks.shape[1])
        tracks[0] += noise / noise.std() * (0.012 if name == "noisy-echo" else 0.0006)
        if name == "noisy-echo":
            tracks[0, 1200:] += tracks[1, :-1200] * 0.15
        tracks = np.array([filtered(track, lambda hz: passband(hz, 150, 3600)) for track in tracks])
        if name == "dead-track":
            tracks[1, (utterances[DEAD_FROM_TURN]["start_ms"] - 300) * RATE // 1000 :] = 0
        soundfile.write(CALLS / f"{name}.ogg", tracks.T, RATE, "VORBIS", compression_level=0.6)
        record = {
            "id": name,
            "source": "demo",
            "agent": "front-desk",
            "language": "en",
            "started_at": f"2027-01-01T{9 + number:02}:00:00Z",
            "duration_ms": tracks.shape[1] * 1000 // RATE,
            "fields": {"planted": PLANTED[name]},
        }
        lines = ",\n".join(f"  {json.dumps(utterance)}" for utterance in utterances)
        text = f'{json.dumps(record, indent=1)[:-2]},\n "utterances": [\n{lines}\n ]\n}}\n'
        (CALLS / f"{name}.json").write_text(text)


if __name__ == "__main__":
    main()
