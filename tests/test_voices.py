"""The caller's voice, and its self-test."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from platform_servers import serving

from earwitness import InputError, Recognised, Word
from earwitness.core.caller import VoiceSettings
from earwitness.core.errors import ProviderError
from earwitness.core.scenario import Scenario
from earwitness.net import retry
from earwitness.simulation.rehearsal import rehearse
from earwitness.simulation.voice import Piece, Voices


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(retry, "MAX_WAIT_S", 0)


def wav(seconds=0.3, gain=0.3):
    """Never the same twice, and with silence around it."""
    sound = np.random.default_rng().uniform(-gain, gain, int(24000 * seconds))
    soundfile.write(file := io.BytesIO(), np.pad(sound, 12000), 24000, format="WAV")
    return file.getvalue()


def voices(**settings):
    return Voices(VoiceSettings(**settings), Path(), Path("cache"))


@contextmanager
def endpoint(answer=lambda: (200, wav())):
    with serving(lambda *_: answer()) as server:
        server.voices = lambda **more: voices(
            **{"base_url": server.url, "model": "tts", "name": "alloy"} | more
        )
        server.asked = lambda key: [request[key] for _, request, _ in server.requests]
        yield server


def test_a_voice_that_varies_gives_every_arm_the_same_bytes():
    with endpoint() as server, ThreadPoolExecutor(4) as pool:
        shared = server.voices()
        said = list(pool.map(lambda _: shared.say("Hello, Dr. Lee. Yes.", 8000), range(4)))
        said.append(server.voices().say("Hello, Dr. Lee. Yes.", 8000))
    assert len({each.tobytes() for each in said}) == 1
    assert server.asked("input") == ["Hello, Dr. Lee.", "Yes."]
    assert len(said[0]) / 8000 == pytest.approx(0.3 + 0.16 + 0.3, abs=0.02)


def test_the_cache_tells_voices_speeds_and_models_apart():
    with endpoint() as server:
        own = server.voices(names={"british": "fable"})
        for voice, speed in (None, 1), ("british", 1), (None, 0.8), ("female", 1):
            own.say("Yes.", 8000, voice, speed)
        server.voices(model="other").say("Yes.", 8000)
    assert server.asked("voice") == ["alloy", "fable", "alloy", "alloy"]
    assert server.asked("speed") == [1, 1, 0.8, 1] and not own.has("female")


@pytest.mark.parametrize(
    ("answer", "why"),
    [((200, b"<html>"), "WAV"), ((200, wav(gain=0)), "no sound"), ((500, {}), "500")],
    ids=["no audio", "silence", "down"],
)
def test_a_failure_is_not_kept(answer, why):
    with endpoint(lambda: answer) as server, pytest.raises(ProviderError, match=why):
        server.voices().say("Yes.", 8000)
    assert not list(Path("cache").iterdir())


def test_clips_are_found_by_their_words():
    Path("clips").mkdir()
    with pytest.raises(InputError, match="no clips"):
        voices(clips="clips")
    Path("clips/yes_thats_right.wav").write_bytes(wav(0.2))
    Path("clips/take 2.wav").write_bytes(wav(0.5))
    Path("clips/clips.yaml").write_text("Hello. A table, please.: take 2.wav")
    own = voices(clips="clips")
    assert len(own.say("Yes, that's right.", 8000)) == pytest.approx(1600, abs=160)
    assert len(own.say("Hello. A table, please.", 8000)) == pytest.approx(4000, abs=160)
    with pytest.raises(ProviderError, match=r"no clip for 'No\.'"):
        own.say("No.", 8000)
    Path("clips/take 2.wav").write_bytes(wav(0.9))
    assert len(voices(clips="clips").say("Hello. A table, please.", 8000)) > 7000
    Path("clips/clips.yaml").write_text("Hello: gone.wav")
    with pytest.raises(InputError, match=r"gone\.wav"):
        voices(clips="clips")


class Ears:
    """It hears what the voice was last asked to say, as `hear` alters it."""

    name, word_times = "stand-in", False

    def __init__(self, server, hear):
        self.server, self.hear, self.count = server, hear, 0

    def transcribe(self, samples, language):
        self.count += 1
        text = self.hear(self.server.asked("input")[-1].replace("eh", "A"))
        return Recognised([Word(text=each, start_ms=0, end_ms=1) for each in text.split()], "en")


def rehearsed(hear):
    changes = {"say": "No, {phone}.", "set": {"phone": "3125550188"}}
    facts = {"name": "Niamh Bly", "phone": "4155550142"}
    scenario = Scenario(opening="Hello.", facts=facts, then=[changes])
    with endpoint() as server:
        found = rehearse(scenario, "en", server.voices(), ears := Ears(server, hear))
        count = ears.count
        assert rehearse(scenario, "en", server.voices(), ears) == found and ears.count == count
    return found


def test_a_clear_voice_passes_and_then_speaks_as_it_was_tested():
    found = rehearsed(str)
    assert not (found.garbled or found.sounds_like)
    assert set(found.exact) == {"4155550142", "3125550188", "N-I-A-M-H", "B-L-Y"}
    tested = Piece("four one five, five five five, zero one four two.", 1)
    assert voices().pieces("It is 4155550142. Thanks.", 1, found.exact)[1] == tested


def test_garbled_digits_are_found():
    assert rehearsed(lambda text: text.replace("eight", "six")).garbled == {"3125550188": "phone"}
    doubled = rehearsed(lambda text: text.replace("five five five", "five five five five"))
    assert not doubled.garbled and doubled.exact["4155550142"].text.startswith("four, one,")


def test_garbled_letters_are_tried_as_call_signs():
    found = rehearsed(lambda text: text.replace("B,", "D,"))
    assert not found.garbled and found.exact["B-L-Y"].text == "bravo, lima, yankee."
    found = rehearsed(lambda text: text.replace("B,", "D,").replace("bravo", "delta"))
    assert found.garbled == {"B-L-Y": "name"}


def test_a_missed_name_excludes_nothing():
    found = rehearsed(lambda text: text.replace("Niamh", "Neve"))
    assert found.sounds_like == {"Niamh Bly": "Neve Bly."} and not found.garbled
