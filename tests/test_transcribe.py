"""What reaches a recogniser, and how its words get back onto the call's clock."""

import numpy as np
import pytest
import soxr
from pytest import approx
from rapidfuzz.distance import Levenshtein
from stage import Parrot, Stage

import earwitness
from earwitness import Recognised, Word
from earwitness.audio.listener import listen
from earwitness.core.errors import ProviderError
from earwitness.providers.whisper import Whisper
from earwitness.text.words import words
from earwitness.workflows.transcribe import transcribe


def heard(stage, transcriber, language=None):
    files = [stage.write("call.wav")]
    return transcribe(files, "caller_left", listen(files, "caller_left"), transcriber, language)


def test_only_speech_is_sent_and_words_return_to_their_moment():
    stage, parrot = Stage().booking(gaps=[600, 40_000, 900]), Parrot()
    utterances = heard(stage, parrot).utterances
    assert len(parrot.heard_ms) == 2 and sum(parrot.heard_ms) < 20_000
    assert [(u.turn, u.speaker, u.text) for u in utterances] == [
        (at, u["speaker"], u["text"]) for at, u in enumerate(stage.utterances, 1)
    ]
    assert [u.words[0].start_ms for u in utterances] == approx(
        [u["start_ms"] for u in stage.utterances], abs=60
    )


def test_a_speech_longer_than_a_window_is_cut_and_nothing_is_lost():
    stage, parrot = Stage(), Parrot()
    for _ in range(11):
        stage.say("Our prices", after=450)
    transcript = heard(stage, parrot)
    assert max(parrot.heard_ms) <= 30_000
    assert " ".join(u.text for u in transcript.utterances).count("Our prices") == 11


def test_words_made_up_in_silence_are_dropped():
    class Inventive(Parrot):
        def transcribe(self, samples, language):
            end_ms = len(samples) // 16
            invented = Word(text="Subscribe!", start_ms=end_ms + 900, end_ms=end_ms + 1400)
            return Recognised([*super().transcribe(samples, language).words, invented], "en")

    stage = Stage().booking()
    assert [u.text for u in heard(stage, Inventive()).utterances] == [
        u["text"] for u in stage.utterances
    ]


def test_speech_that_the_recogniser_skips_is_marked_as_omitted():
    class Deaf(Parrot):
        def transcribe(self, samples, language):
            return Recognised([], "en")

    transcript = heard(Stage().booking(), Deaf())
    assert transcript.utterances == () and {speaker for speaker, _ in transcript.omitted} == {
        "caller",
        "agent",
    }


def test_a_model_that_cannot_be_loaded_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_CACHE", str(tmp_path / "cache"))
    (tmp_path / "model.safetensors").write_bytes(b"broken")
    with pytest.raises(ProviderError, match="cannot load"):
        Whisper(str(tmp_path)).transcribe(np.zeros(16_000, np.float32), "en")


@pytest.mark.full
def test_whisper_transcribes_a_call_by_default(cli):
    stage = Stage().booking(gaps=[600, 15_000, 900])
    cli("score", stage.write("call.wav"), "--caller", "left")
    transcript = earwitness.show("call").call.heard
    assert (transcript.source, transcript.language) == ("openai/whisper-base", "en")
    assert [u.speaker for u in transcript.utterances] == [u["speaker"] for u in stage.utterances]
    spoken = words(" ".join(u["text"] for u in stage.utterances))
    written = words(" ".join(u.text for u in transcript.utterances))
    assert Levenshtein.distance(spoken, written) < 0.25 * len(spoken)
    for ours, true in zip(transcript.utterances, stage.utterances, strict=True):
        assert all(
            true["start_ms"] - 100 <= word.start_ms <= word.end_ms <= true["end_ms"] + 100
            for word in ours.words
        )


@pytest.mark.full
def test_whisper_is_downloaded_and_converted_on_first_use(tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_CACHE", str(tmp_path / "cache"))
    stage = Stage()
    stage.say("I'd like")
    samples = soxr.resample(stage.samples()[:, 0], 8000, 16_000).astype(np.float32)
    assert [word.text for word in Whisper("tiny").transcribe(samples, "en").words][-2:] == [
        "next",
        "week.",
    ]
    assert (tmp_path / "cache" / "openai--whisper-tiny" / "model.bin").is_file()
