"""Overlaps on spliced calls that also hold coughs, key tones, ringing and hold music.

A true overlap is found if one is reported for the same party within 150 ms of its start. A
reported one is false if it shares no time with a true one, or repeats one.
"""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage

import earwitness
from benchmarks.common import arguments, public_module, table

RATE = 16_000
CALLER, AGENT = 0, 1
SCENES = ["barge-in", "backchannel", "talk-over", "cough", "key tones", "hold music"]


def phrases(splice, folder):
    """A voice's speech, cut at each pause of 250 ms so that an overlap cannot fall in one."""
    found = []
    for clip in map(splice.to_clip, splice.read_folder(folder)):
        voice = splice.band(clip.samples, 200, 3800)
        power = np.square(voice[: len(voice) // 160 * 160]).reshape(-1, 160).mean(axis=1)
        loud = ndimage.binary_opening(np.pad(power > power.max() / 1000, 25), np.ones(4))
        for (run,) in ndimage.find_objects(
            ndimage.label(ndimage.binary_closing(loud, np.ones(25))[25:-25])[0]
        ):
            if run.stop - run.start >= 20 and power[run].max() > power.max() / 10:
                found.append(clip.samples[run.start * 160 : run.stop * 160])
    return found


def faded(samples):
    return samples * np.minimum(1, np.arange(len(samples))[::-1] / 320)


def sines(frequencies, seconds):
    return sum(np.sin(2 * np.pi * hz * np.arange(int(seconds * RATE)) / RATE) for hz in frequencies)


class Builder:
    def __init__(self, rng, voices, coughs, music):
        self.rng, self.voices, self.coughs, self.music = rng, voices, coughs, music
        self.tracks, self.truth = np.zeros((2, 200 * RATE)), []

    def wait(self, low_s, high_s):
        return int(self.rng.uniform(low_s, high_s) * RATE)

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def put(self, channel, at, samples):
        self.tracks[channel, at : at + len(samples)] += samples
        return at + len(samples)

    def talk(self, channel, at_least_s):
        parts = [self.pick(self.voices[channel])]
        while sum(map(len, parts)) < at_least_s * RATE:
            parts += [np.zeros(self.wait(0.05, 0.2)), self.pick(self.voices[channel])]
        return np.concatenate(parts)

    def overlap(self, scene, by, start, end):
        self.truth.append((scene, ["caller", "agent"][by], start * 1000 / RATE, end * 1000 / RATE))

    def scene(self, scene, now):
        """Play one scene from a moment at which it is the agent's turn, up to the next."""
        long, at = self.talk(AGENT, 4), now + self.wait(0.8, 2.2)
        if scene == "barge-in":
            stop = self.put(AGENT, now, faded(long[: at - now + self.wait(0.3, 1.2)]))
            end = self.put(CALLER, at, self.talk(CALLER, 1.5))
            self.overlap(scene, CALLER, at, stop)
            return end + self.wait(0.7, 1.5)
        if scene == "hold music":
            tune = self.pick(self.music)
            tune = np.roll(tune, self.rng.integers(len(tune)))[: 9 * RATE]
            start = self.put(AGENT, now, long) + self.wait(0.2, 0.6)
            self.put(CALLER, start + self.wait(1, 3), self.talk(CALLER, 1)[: 4 * RATE])
            return self.put(AGENT, start, tune / tune.std() / 2) + self.wait(0.2, 0.6)
        if scene == "backchannel":
            word = min((self.pick(self.voices[CALLER]) for _ in range(8)), key=len)
            word = faded(word[: self.wait(0.35, 0.7)]) * 10 ** (self.rng.uniform(-6, 0) / 20)
            self.overlap(scene, CALLER, at, self.put(CALLER, at, word))
        elif scene == "cough":
            cough = self.pick(self.coughs)[: RATE * 3 // 2]
            self.put(CALLER, at, cough / cough.std() * 10 ** (self.rng.uniform(-8, 2) / 20))
        elif scene == "key tones":
            for press in range(4):
                key = self.pick([697, 770, 852, 941]), self.pick([1209, 1336, 1477])
                self.put(CALLER, at + press * RATE * 3 // 10, sines(key, 0.15))
        now = self.put(AGENT, now, long) + self.wait(0.6, 1.4)
        end = self.put(CALLER, now, self.talk(CALLER, 2.5))
        if scene == "talk-over":
            self.overlap(scene, AGENT, early := end - self.wait(0.3, 1.5), end)
            end = self.put(AGENT, early, self.talk(AGENT, 3)) + self.wait(0.6, 1.4)
            end = self.put(CALLER, end, self.talk(CALLER, 1))
        return end + self.wait(0.4, 1.8)

    def call(self):
        now = self.put(AGENT, RATE // 2, sines([440, 480], 2) / 2) + RATE
        for scene in self.rng.permutation([*SCENES, "barge-in", "backchannel"]):
            now = self.scene(scene, now)
        return self.tracks[:, : self.put(AGENT, now, self.talk(AGENT, 1)) + RATE], self.truth


def compare(truth, reported, counts):
    claimed = set()
    for scene, by, start, end in truth:
        counts[scene, "true"] += 1
        counts[scene, "found"] += any(
            o.by == by and abs(o.span.start_ms - start) <= 150 for o in reported
        )
        claimed.add(
            next((o for o in reported if o.span.start_ms < end and o.span.end_ms > start), None)
        )
    counts["false"] += len(set(reported) - claimed)


def main():
    parser = arguments(__doc__, corpus=True)
    parser.add_argument("--calls", type=int, default=40, help="for each condition")
    parser.add_argument("--coughs", type=Path, help="other coughs than the split's own")
    parser.add_argument("--noise", type=Path, help="other noises")
    args = parser.parse_args()
    splice, rng = public_module(args.public, "splice_calls"), np.random.default_rng(0)
    voices = [
        [phrases(splice, voice) for voice in sorted((args.corpus / kind).iterdir())]
        for kind in ("callers", "agents")
    ]
    coughs, music, noises = (
        splice.read_folder(vars(args).get(kind) or args.corpus / kind)
        for kind in ("coughs", "music", "noise")
    )

    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "call.wav")
        for name in ("wideband", "phone", "quiet", "noise15", "echo"):
            for _ in range(args.calls):
                pair = [side[rng.integers(len(side))] for side in voices]
                tracks, truth = Builder(rng, pair, coughs, music).call()
                soundfile.write(path, *splice.degrade(tracks, splice.CONDITIONS[name], noises, rng))
                compare(truth, earwitness.timing(path, caller="left").overlaps, counts[name])
            counts[name]["calls"] = args.calls
    counts["all"] = sum(counts.values(), Counter())

    def found(count, *scenes):
        return (
            f"{sum(count[s, 'found'] for s in scenes) / sum(count[s, 'true'] for s in scenes):.1%}"
        )

    true = SCENES[:3]
    table(
        [
            "Condition",
            "Overlaps",
            "Found",
            *(f"{scene.capitalize()}s" for scene in true),
            "False in ten calls",
        ],
        [
            [
                name,
                sum(c[s, "true"] for s in true),
                found(c, *true),
                *(found(c, s) for s in true),
                f"{10 * c['false'] / c['calls']:.2f}",
            ]
            for name, c in counts.items()
        ],
    )


if __name__ == "__main__":
    main()
