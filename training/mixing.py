"""Random two-channel calls, with the truth of every 10 ms."""

from dataclasses import dataclass

import numpy as np
import soundfile
import soxr
from scipy import ndimage, signal

from earwitness.audio.spectrum import RATE
from training import sounds
from training.speech import STEP, at_speed, colour, filtered, passband, room, spoken_frames
from training.suppression import suppress


def gain(db):
    return np.float32(10 ** (db / 20))


def pick(rng, items):
    return items[rng.integers(len(items))]


def unit(samples):
    """Scaled to unit power in the voice band."""
    probe = filtered(samples[: 20 * RATE], lambda hz: passband(hz, 200, 3800))
    return (samples / (probe.std() + 1e-9)).astype(np.float32)


def looped(rng, samples, size):
    return np.resize(np.roll(samples, rng.integers(len(samples))), size)


def wander(rng, size, every_s, depth_db):
    knots = gain(rng.normal(0, depth_db, int(size / RATE / every_s) + 2))
    return np.repeat(
        np.interp(np.linspace(0, len(knots) - 1, size // STEP), range(len(knots)), knots), STEP
    ).astype(np.float32)


def reverberate(samples, response):
    return signal.oaconvolve(samples, response)[: len(samples)]


class Corpus:
    """One split of what `training.corpus` gathered, in memory at 8 kHz."""

    def __init__(self, folder):
        def load(kind):
            return {
                group.name: [
                    soxr.resample(*soundfile.read(path, dtype="float32"), RATE)
                    for path in sorted(group.iterdir())
                ]
                for group in sorted((folder / kind).iterdir())
            }

        voices = load("callers") | load("agents")
        # Voices that speak whole sentences are rarer here than voices that read out words.
        seconds = {name: np.mean([len(c) for c in clips]) / RATE for name, clips in voices.items()}
        weights = np.array([np.clip(s, 0.8, 2.2) ** 2 for s in seconds.values()])
        self.voices, self.voice_odds = list(voices.values()), weights / weights.sum()
        noises = load("noise")
        # The long public recordings of crowded places count for as much as all the short ones.
        self.noises = [
            c[0] for name, c in noises.items() for _ in range(8 if "public" in name else 1)
        ]
        self.music, self.events, self.coughs, self.lines = (
            list(load(kind).values()) for kind in ("music", "events", "coughs", "lines")
        )

    def voice(self, rng):
        return self.voices[rng.choice(len(self.voices), p=self.voice_odds)]


class Speaker:
    def __init__(self, rng, corpus, level_db=0):
        self.rng, self.clips, self.level_db = rng, corpus.voice(rng), level_db
        self.speed = np.exp(rng.normal(0, 0.1))
        self.colour = colour(rng, rng.uniform(0, 6))
        self.spread_db = rng.choice([0, 1, 3, 5])

    def utterance(self, short=False):
        """Samples at about unit power, and which of their frames are speech."""
        rng = self.rng
        clip = min((pick(rng, self.clips) for _ in range(6 if short else 1)), key=len)
        clip = filtered(at_speed(clip, self.speed * rng.uniform(0.95, 1.05)), self.colour)
        if short and rng.random() < 0.3:  # with closed lips, a word is a "mm-hm"
            clip = filtered(
                clip, lambda hz: passband(hz, 60, rng.uniform(350, 700), steep=False) + 0.02
            )
        spoken = spoken_frames(clip)
        if not spoken.any():
            return self.utterance(short)
        first, last = np.flatnonzero(spoken)[[0, -1]]
        margin = 3 if rng.random() < 0.5 else rng.integers(3, 60)
        first, last = max(0, first - margin), min(len(spoken), last + 1 + margin)
        clip, spoken = clip[first * STEP : last * STEP], spoken[first:last]
        clip = clip * signal.windows.tukey(len(clip), min(1, 2 * STEP / len(clip))).astype(
            np.float32
        )
        power = filtered(clip, lambda hz: passband(hz, 200, 3800))[np.repeat(spoken, STEP)].std()
        softer_db = rng.uniform(4, 18) if rng.random() < (0.35 if short else 0.04) else 0
        return clip / power * gain(rng.normal(self.level_db, self.spread_db) - softer_db), spoken


@dataclass
class Track:
    samples: np.ndarray
    speech: np.ndarray
    tones: np.ndarray

    def add(self, frame, samples, labels=None, onto=None):
        if frame >= 0:
            space = self.samples[frame * STEP :][: len(samples)]
            space += samples[: len(space)]
            if onto is not None:
                marks = onto[frame:][: len(labels)]
                marks |= labels[: len(marks)]

    def say(self, frame, utterance):
        """Start speaking at `frame`. Returns the frame at which the speech ends."""
        first, last = np.flatnonzero(utterance[1])[[0, -1]]
        self.add(frame - first, *utterance, onto=self.speech)
        return frame + last + 1 - first


def converse(rng, corpus, frames, heated):
    tracks = [
        Track(np.zeros(frames * STEP, np.float32), *np.zeros((2, frames), bool)) for _ in range(2)
    ]
    speakers = [Speaker(rng, corpus), Speaker(rng, corpus)]
    overlaps, holds = rng.choice([0, 0.15, 0.5]), rng.choice([0, 0, 0.25])
    overlaps = 0.6 if heated else overlaps
    mute = rng.integers(2) if rng.random() < 0.06 else None
    who, now, free = rng.integers(2), int(rng.uniform(-100, 200)), [0, 0]
    while now < frames:
        if rng.random() < holds:
            now = play_tones(rng, corpus, tracks[who], max(now, free[who])) + rng.integers(5, 100)
        start = now = max(now, free[who] + 5)
        if rng.random() < 0.02:  # a recorded notice ends, or the call is handed on
            speakers[who] = Speaker(rng, corpus, rng.uniform(-10, 5))
        if who != mute:
            for part in range(rng.choice([1, 1, 1, 2, 2, 3, 5])):
                now += int(part > 0) * int(rng.choice([rng.uniform(0, 25), rng.uniform(25, 100)]))
                now = tracks[who].say(now, speakers[who].utterance(short=rng.random() < 0.15))
        free[who], who = now, 1 - who
        aside = int(rng.uniform(start, now + 1))
        if who != mute and rng.random() < overlaps and aside > free[who] + 20:
            free[who] = tracks[who].say(aside, speakers[who].utterance(short=True))
        early = rng.random() < overlaps
        now += int(-rng.uniform(0, 200) if early else np.clip(rng.lognormal(4.5, 0.7), 5, 700))
    for track in tracks:
        track.speech[:] = ndimage.binary_closing(np.pad(track.speech, 20), np.ones(20))[20:-20]
    return tracks


def play_tones(rng, corpus, track, frame):
    kind, seconds = rng.random(), rng.uniform(2, 14)
    if kind < 0.4:
        sound = sounds.ringing(rng) if kind < 0.22 else sounds.key_presses(rng)
    elif kind < 0.55:
        sound = sounds.tune(rng, seconds)
    else:
        sound = looped(rng, pick(rng, pick(rng, corpus.music)), int(seconds * RATE))
        sound = filtered(at_speed(sound, rng.uniform(0.7, 1.5)), colour(rng, 6))
    sound = unit(sound[: len(sound) // STEP * STEP]) * gain(rng.uniform(-18, 5))
    audible = np.abs(sound).reshape(-1, STEP).max(axis=1) > 0.003
    track.add(frame, sound, audible, onto=track.tones)
    return frame + len(audible)


def recorded_cough(rng, corpus):
    sound = pick(rng, pick(rng, corpus.coughs))
    sound = sound[rng.integers(max(1, len(sound) - RATE)) :][: RATE * 3 // 2]
    return filtered(at_speed(sound, rng.uniform(0.6, 1.35)), colour(rng, 8))


def add_events(rng, corpus, track):
    """Breaths, coughs and knocks. Only knocks can happen while the speaker talks."""
    for _ in range(rng.poisson(rng.choice([0, 0.05, 0.2, 0.5]) * len(track.speech) / 100)):
        kind = rng.random()
        if kind < 0.25:
            sound, level = sounds.breath(rng), rng.uniform(-35, -8)
        elif kind < 0.5:
            sound = sounds.cough(rng) if kind < 0.4 else recorded_cough(rng, corpus)
            sound = reverberate(np.pad(sound, (0, RATE // 5)), room(rng, 0.3, rng.uniform(3, 30)))
            level = rng.uniform(-15, 8)
        elif kind < 0.54:
            sound, level = sounds.siren(rng), rng.uniform(-25, 3)
        elif kind < 0.72:
            sound, level = sounds.clicks(rng), rng.uniform(-35, -2)
        else:
            sound = at_speed(pick(rng, pick(rng, corpus.events))[: 2 * RATE], rng.uniform(0.7, 1.4))
            sound, level = filtered(sound, colour(rng, 6)), rng.uniform(-28, 4)
        frame = rng.integers(len(track.speech))
        near = track.speech[max(0, frame - 12) : frame + len(sound) // STEP + 12].any()
        if not near or (kind >= 0.5 and level < -10):
            track.add(frame, unit(sound) * gain(level))


def babble(rng, corpus, size, talkers, nearer_db=0):
    crowd = np.zeros(size, np.float32)
    for _ in range(talkers):
        voice = corpus.voice(rng)
        talk = at_speed(
            np.concatenate([pick(rng, voice) for _ in range(6)]), rng.uniform(0.85, 1.2)
        )
        crowd += looped(rng, talk / talk.std(), size) * gain(rng.normal(0, 3))
    return reverberate(crowd, room(rng, rng.uniform(0.3, 0.9), rng.uniform(-10, 2 + nearer_db)))


def background(rng, corpus, size):
    kind = rng.random()
    if kind < 0.6:
        noise = at_speed(
            looped(rng, pick(rng, corpus.noises), min(size, 20 * RATE)), rng.uniform(0.7, 1.4)
        )
        noise = looped(rng, filtered(noise[:: rng.choice([1, -1])], colour(rng, 5)), size)
    elif kind < 0.74:
        noise = babble(rng, corpus, size, rng.integers(5, 14))
    elif kind < 0.8:
        noise = reverberate(
            looped(rng, pick(rng, pick(rng, corpus.music)), size), room(rng, 0.5, 0)
        )
    elif kind < 0.84:
        noise = sounds.hum(rng, size)
    else:
        noise = sounds.hiss(rng, size)
    return unit(noise * wander(rng, size, rng.uniform(0.3, 8), rng.choice([0, 0, 2, 4])))


def surroundings(rng, corpus, track):
    """All that a microphone picks up besides its speaker, against speech at unit power."""
    size = len(track.samples)
    noise = np.zeros(size, np.float32)
    if rng.random() < 0.65:
        noise += background(rng, corpus, size)
        if rng.random() < 0.3:
            noise = unit(noise + background(rng, corpus, size) * gain(rng.uniform(-10, 0)))
        noise *= gain(-rng.uniform(1, 18) if rng.random() < 0.7 else -rng.uniform(18, 45))
    if rng.random() < 0.25:
        line = at_speed(pick(rng, corpus.lines)[0], rng.uniform(0.8, 1.25))
        noise += looped(rng, filtered(line, colour(rng, 5)), size) * gain(rng.uniform(-12, 14))
    if rng.random() < 0.05 and track.speech.any():  # somebody across the room
        noise += unit(babble(rng, corpus, size, 1)) * gain(-rng.uniform(24, 36))
    return noise


def commotion(rng, corpus, track):
    """What is hardest to tell from a voice: a few people nearby, or noise that surges."""
    size, kind = len(track.samples), rng.random()
    if kind < 0.5:
        talkers = rng.integers(1, 5)
        noise = unit(babble(rng, corpus, size, talkers, nearer_db=8))
        if rng.random() < 0.5:
            noise = unit(noise + background(rng, corpus, size) * gain(rng.uniform(-12, 3)))
        noise *= wander(rng, size, rng.uniform(0.5, 4), rng.choice([0, 3, 6]))
        below_db = rng.uniform(15, 28) if talkers == 1 else rng.uniform(4, 22)
    else:
        noise = background(rng, corpus, size) * wander(
            rng, size, rng.uniform(0.5, 6), rng.uniform(3, 9)
        )
        if kind < 0.8:  # wheels, engines and water have a beat
            beat = np.sin(np.pi * rng.uniform(1.5, 9) * np.arange(size) / RATE) ** 2
            noise *= gain(-rng.uniform(5, 25) * beat ** rng.uniform(0.4, 2))
        below_db = rng.uniform(2, 20)
    probe = filtered(noise, lambda hz: passband(hz, 200, 3800))
    return (noise / probe.std() * gain(-below_db)).astype(np.float32)


def add_sneezes(rng, track):
    for _ in range(rng.poisson(len(track.speech) / 1500)):
        sound = reverberate(
            np.pad(sounds.sneeze(rng), (0, RATE // 5)), room(rng, 0.3, rng.uniform(3, 30))
        )
        frame = rng.integers(len(track.speech))
        if not track.speech[max(0, frame - 12) : frame + len(sound) // STEP + 12].any():
            track.add(frame, unit(sound) * gain(rng.uniform(-8, 8)))


def leak(rng, source, delay_s):
    path = room(rng, rng.uniform(0.01, 0.25), rng.uniform(-15, 20))
    echo = reverberate(source, np.pad(path, (int(delay_s * RATE), 0)))
    if rng.random() < 0.5:
        echo = filtered(echo, colour(rng, 5))
    if rng.random() < 0.25:  # an echo canceller that comes and goes
        echo *= wander(rng, len(echo), rng.uniform(0.3, 4), 4)
    return echo * gain(-rng.uniform(8, 24) if rng.random() < 0.7 else -rng.uniform(24, 40))


def transmit(rng, samples, speech):
    """A noise gate or suppressor, the telephone band, clipping, lost packets and a codec."""
    if rng.random() < 0.2:
        opened = speech | (rng.random(len(speech)) < 0.002)
        hold = int(rng.choice([8, 20, 60, 200]))
        opened = ndimage.maximum_filter1d(opened, hold, origin=hold // 2 - 3)
        closed = 0 if rng.random() < 0.5 else gain(-rng.uniform(8, 30))
        samples = samples * np.repeat(np.where(opened, 1, closed), STEP).astype(np.float32)
    if rng.random() < 0.8:
        samples = samples + sounds.white(rng, len(samples)) * gain(rng.uniform(-90, -68))
    if rng.random() < 0.7:
        low, high = (300, 3400) if rng.random() < 0.6 else rng.uniform([80, 2800], [400, 3900])
        samples = filtered(samples, lambda hz: passband(hz, low, high))
    if rng.random() < 0.05:
        samples = samples * np.repeat(rng.random(len(speech) // 2) > rng.uniform(0, 0.08), 2 * STEP)
    samples = np.clip(samples, -1, 1)
    if rng.random() < 0.6:
        steps = np.round(np.log1p(255 * np.abs(samples)) * (127 / np.log(256)))
        return np.sign(samples) * np.expm1(steps * (np.log(256) / 127)) / 255
    return np.round(samples * 32768) / 32768


def call(rng, corpus, frames, suppressed=False, rough=False):
    """`[channel, sample]` audio, and each channel's speech and tones as `[channel, frame]`."""
    tracks = converse(rng, corpus, frames, heated=suppressed)
    levels = gain(np.where(rng.random(2) < 0.8, rng.uniform(-30, -13, 2), rng.uniform(-50, -30, 2)))
    voices = []
    for track, level in zip(tracks, levels, strict=True):
        add_events(rng, corpus, track)
        if rough:
            add_sneezes(rng, track)
        if rng.random() < 0.15:
            track.samples = reverberate(
                track.samples, room(rng, rng.uniform(0.1, 0.5), rng.uniform(3, 20))
            )
        voices.append(track.samples * level)
    kind = rng.random()
    leaks = (kind < 0.45, kind < 0.25)
    channels = []
    for own, track in enumerate(tracks):
        around = commotion if rough and rng.random() < 0.7 else surroundings
        heard = voices[own] + around(rng, corpus, track) * levels[own]
        if leaks[own]:
            delay_s = (
                rng.uniform(0, 0.01)
                if rng.random() < 0.35
                else rng.uniform(0.02, rng.choice([0.3, 0.7]))
            )
            # A leak may be louder than a quiet speaker, though not by much.
            heard += leak(rng, voices[1 - own], delay_s) * min(
                1, 10 * levels[own] / levels[1 - own]
            )
        if suppressed and own == 0:
            heard, track.speech = suppress(rng, heard, voices[0], track.speech, tracks[1].speech)
        channels.append(transmit(rng, heard, track.speech))
    audio = np.array(channels, np.float32)
    speech, tones = np.array([(track.speech, track.tones) for track in tracks]).swapaxes(0, 1)
    if rng.random() < 0.1 and levels.max() < 4 * levels.min():  # a mono mix
        return audio.mean(axis=0)[None], speech.any(axis=0)[None], tones.any(axis=0)[None]
    return audio, speech, tones
