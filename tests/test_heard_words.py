"""Scorers of words, on calls with audio."""

import numpy as np
import pytest
from stage import WITH_PARROT, Stage

import earwitness
from earwitness import Project

NOTICE = {"speaker": "agent", "text": "This call is being recorded."}


def scores_of(stage, record=None, *, heard=False, samples=None, **settings):
    with Project(transcriber=WITH_PARROT if heard else None, **settings) as project:
        stage.write("in/a.wav", samples, record or {})
        assert earwitness.import_calls("in", caller="left", project=project).errors == []
        earwitness.score(project=project)
        return earwitness.show("a", project=project).scores


def test_a_notice_that_never_played_does_not_pass():
    stage = Stage()
    stage.now_ms = 4000
    unplayed = NOTICE | {"start_ms": 500, "end_ms": 2500}
    found = scores_of(stage.booking(), {"utterances": [unplayed, *stage.utterances]})
    assert found["recording_notice"].value is False


def test_a_transcript_that_omits_the_opening_cannot_fail_a_notice():
    stage = Stage().booking()
    found = scores_of(stage, {"utterances": stage.utterances[1:]})["recording_notice"]
    assert found.status == "not_applicable" and "omits" in found.reason


def test_a_recording_that_lost_its_start_cannot_fail_a_notice():
    stage = Stage().booking()
    later = [
        u | {"start_ms": u["start_ms"] + 5000, "end_ms": u["end_ms"] + 5000}
        for u in stage.utterances
    ]
    found = scores_of(
        stage, {"utterances": [NOTICE | {"start_ms": 300, "end_ms": 2500}, *later]}, heard=True
    )
    assert found["recording_notice"].reason == "the recording has lost its start"


def test_an_early_greeting_is_no_lost_start():
    stage = Stage()
    stage.now_ms = -680
    assert scores_of(stage.booking(), heard=True)["recording_notice"].value is False


@pytest.mark.parametrize(
    ("was", "became", "count"),
    [
        ("", "", 0),
        ("Daniel", "Danielle", 1),
        ("Tuesday", "Thursday", 1),
        ("I'd like", "I would like", 0),
    ],
)
def test_mishearing_is_found_with_no_reference(was, became, count):
    stage = Stage().booking()
    turns = [
        u | {"text": u["text"].replace(was, became)} if u["speaker"] == "caller" else u
        for u in stage.utterances
    ]
    found = scores_of(stage, {"utterances": turns}, heard=True)["misheard"]
    assert found.value == count and all(each.span for each in found.findings)


@pytest.mark.parametrize(("name", "count"), [("Daniel", 0), ("Daniela", 1)])
def test_a_tools_argument_is_checked_against_what_we_heard(name, count):
    tool = {"name": "book", "after": 6, "arguments": {"name": name, "clinic_id": "X19"}}
    assert (
        scores_of(Stage().booking(), {"tool_calls": [tool]}, heard=True)["misheard"].value == count
    )


def test_mishearing_needs_our_transcript():
    assert scores_of(Stage().booking())["misheard"].status == "not_applicable"


@pytest.mark.parametrize("heard", [False, True])
def test_the_person_who_takes_over_is_not_timed_as_the_agent(heard):
    stage = Stage().booking(gaps=(600, 3000, 3000))
    found = scores_of(stage, {"tool_calls": [{"name": "transfer", "after": 2}]}, heard=heard)
    assert [round(each.value, -2) for each in found["reply_gap"].observations] == [600]
    assert found["transfer_answered"].value is True


def test_naturalness_shows_its_parts_and_needs_no_overlap():
    found = scores_of(Stage().booking(gaps=(600, 1800, 3000)))["naturalness"]
    assert found.parts["timing"] == pytest.approx(50, abs=2) and found.parts["interruptions"] == 100
    weights = [30, 20, 20, 15, 15]
    assert found.value == pytest.approx(
        np.average(list(found.parts.values()), weights=weights), abs=0.1
    )


def test_a_mono_mix_has_no_naturalness_and_keeps_its_speakers():
    stage = Stage().booking()
    found = scores_of(stage, samples=stage.samples().sum(axis=1), heard=True)
    assert (found["naturalness"].status, found["no_loop"].value) == ("not_applicable", True)
