"""A caller's moves as sound: its voice, its hesitations and its keys."""

import random
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from earwitness.audio.impairing import key_tone, sounding
from earwitness.audio.pcm import FRAME_MS, Floats
from earwitness.core.caller import Act, Move
from earwitness.core.scenario import Persona
from earwitness.line.codec import KEY_FRAMES
from earwitness.line.orders import Speech
from earwitness.providers.speech import clip
from earwitness.simulation.channel import Channel
from earwitness.simulation.voice import Piece, Voices

_BETWEEN_KEYS = 6
_LEAST_WORDS = 5
_SPEECH_DB = 30
"""Anything further below its loudest is a room or a breath."""


@dataclass(frozen=True)
class Voiced:
    move: Move
    clean: Floats
    """As it left the caller's mouth, which is what the recording has."""
    speech: Speech

    def act(self, start_ms: int, until_ms: int, rate_hz: int) -> Act | None:
        """None if the call ended before its first sound. One that was cut short has no words."""
        move, part = self.move, sounding(self.clean, rate_hz, _SPEECH_DB)
        start_ms, end_ms = (start_ms + at * 1000 // rate_hz for at in (part.start, part.stop))
        is_whole = end_ms <= until_ms + FRAME_MS
        if start_ms >= until_ms:
            return None
        return Act(
            kind=move.kind,
            text=move.keys or (is_whole and move.text) or None,
            gives=move.gives if is_whole else (),
            start_ms=start_ms,
            end_ms=min(end_ms, until_ms),
            sha256=sha256(self.speech.audio + move.keys.encode()).hexdigest(),
        )


class Mouth:
    def __init__(
        self,
        voices: Voices,
        channel: Channel,
        manner: Persona,
        exact: dict[str, Piece],
        folder: Path,
        *,
        has_keys: bool,
    ) -> None:
        self._voices, self.channel, self._manner, self._exact = voices, channel, manner, exact
        self._folder, self._has_keys, self._rate_hz = folder, has_keys, channel.format.rate_hz
        self.voiced: list[Voiced] = []

    def can_hesitate(self, move: Move) -> bool:
        return not (move.play or move.keys) and len(self._first(move.text)) >= _LEAST_WORDS

    def _first(self, text: str) -> list[str]:
        """The words of its longest piece that is no number or spelling."""
        pieces = self._voices.pieces(text, self._manner.speed, self._exact)
        free = [each.text.split() for each in pieces if each not in self._exact.values()]
        return max(free, key=len, default=[])

    def voice(self, move: Move, hesitates: random.Random | None = None) -> Speech:
        keys: dict[int, str] = {}
        if move.keys:
            size, step = self.channel.format.frame_samples, KEY_FRAMES + _BETWEEN_KEYS
            tones = [key_tone(each, KEY_FRAMES * size, self._rate_hz) for each in move.keys]
            clean = np.concatenate([np.pad(each, (0, _BETWEEN_KEYS * size)) for each in tones])
            keys = {at * step + KEY_FRAMES: each for at, each in enumerate(move.keys)}
        elif move.play:
            clean = clip(self._folder / move.play, self._rate_hz)
        elif move.kind == "backchannel":  # even a slow speaker's is brief
            clean = self._voices.say(move.text, self._rate_hz, self._manner.voice)
        elif hesitates:
            words = self._first(move.text)
            early = " ".join(words[: hesitates.randint(2, len(words) - 2)])
            before, _, after = " ".join(move.text.split()).partition(early)
            pause = np.zeros(self._manner.mid_pause_ms * self._rate_hz // 1000, np.float32)
            clean = np.concatenate([self._say(f"{before}{early},"), pause, self._say(after)])
        else:
            clean = self._say(move.text)
        sent = np.zeros_like(clean) if keys and self._has_keys else clean
        speech = self.channel.speech(len(self.voiced), sent, keys)
        if move.play:
            tail = len(clean) - sounding(clean, self._rate_hz, _SPEECH_DB).stop
            speech = speech._replace(tail_ms=tail * 1000 // self._rate_hz)
        self.voiced.append(Voiced(move, clean, speech))
        return speech

    def _say(self, text: str) -> Floats:
        manner = self._manner
        return self._voices.say(text, self._rate_hz, manner.voice, manner.speed, self._exact)
