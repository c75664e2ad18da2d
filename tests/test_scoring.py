"""Scoring does only what is missing, and never turns a failure into a number."""

import subprocess
import sys
import textwrap
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError
from stage import WITH_PARROT, Stage, parrot, talk, write_json
from threadpoolctl import threadpool_info, threadpool_limits

import earwitness
from earwitness import Project, Score, scorer
from earwitness.audio import listener
from earwitness.cli import terminal
from earwitness.core import digest
from earwitness.text.language import PHRASES

ALL = len(Project(Path(__file__).parent).scorers)


def using(function, **settings):
    others = dict.fromkeys(Project().scorers.keys() - {"contained"}, "off")
    return Project(transcriber=None, scorers=others | {"mine": {"use": function, **settings}})


def mine(project):
    earwitness.import_calls(
        write_json("a.json", talk("Hi.", expected={"size": 4})), project=project
    )
    earwitness.score(project=project)
    return earwitness.show("a", project=project).scores["mine"]


DEAF = ["reported_gap", "transcript_gap", "transfer_listed"]


@pytest.fixture
def recorded(project):
    for number in range(3):
        Stage().booking(gaps=[500 + 100 * number] * 3).write(f"in/{number}.wav")
    earwitness.import_calls("in", caller="left")


@pytest.mark.usefixtures("recorded")
def test_scoring_again_does_nothing():
    assert (earwitness.score().computed, earwitness.score().computed) == (3 * ALL, 0)
    assert earwitness.score().listened == 0


@pytest.mark.usefixtures("recorded")
def test_a_changed_setting_outdates_one_scorer_and_versions_are_never_mixed():
    earwitness.score()
    stricter = Project(scorers={"reply_gap": {"slow_ms": 300}})
    earwitness.score(earwitness.Selection(ids=[earwitness.show("0").call.id]), project=stricter)
    counts = earwitness.summarise(project=stricter)[0].summaries["reply_gap"].counts
    assert (counts["ok"], counts["unscored"]) == (1, 2)
    assert earwitness.score(project=stricter).computed == 2
    assert earwitness.score().computed == 0  # the first version's scores were kept
    assert not earwitness.show("0").scores["reply_gap"].findings


@pytest.mark.usefixtures("recorded")
def test_a_new_listener_outdates_what_it_heard(monkeypatch):
    earwitness.score()
    monkeypatch.setattr(listener, "version", lambda: "newer")
    assert list(earwitness.show("0").scores) == DEAF  # they read no audio
    assert earwitness.score().listened == 3


@pytest.mark.usefixtures("recorded")
def test_a_batch_holds_numpy_to_one_thread_and_then_lets_it_go():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    seen = []
    with threadpool_limits(2, "blas"):
        earwitness.score(progress=lambda *_: seen.append(min(threads())))
        assert (seen, 1 in threads()) == ([2, 1, 1, 1], False)


def test_progress_in_a_log_is_a_line_a_minute(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: now_s))
    now_s = 0
    with terminal.progress_bar() as progress:
        for done in range(1, 8):
            now_s = 25 * done
            progress("Calling", done, 7)
    assert tuple(capsys.readouterr()) == ("", "Calling: 3 of 7\nCalling: 6 of 7\n")


@pytest.mark.usefixtures("recorded")
def test_an_interrupted_batch_resumes():
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        earwitness.score(project=Project(transcriber=WITH_PARROT), jobs=1, progress=interrupt)
    resumed = earwitness.score(project=Project(transcriber=WITH_PARROT))
    assert (resumed.listened, resumed.transcribed) == (1, 1)
    assert all(len(each.scores) == ALL for each in earwitness.calls())


@pytest.mark.usefixtures("recorded")
def test_timing_survives_a_transcriber_that_fails_and_words_follow_later(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parrot, "transcribe", lambda *_: 1 / 0)
        assert (
            sum(earwitness.score(project=Project(transcriber=WITH_PARROT)).problems.values()) == 3
        )
    scores = earwitness.show("0").scores
    assert (scores["reply_gap"].status, scores["speaking_rate"].status) == ("ok", "error")
    assert earwitness.score(project=Project(transcriber=WITH_PARROT)).transcribed == 3
    assert earwitness.show("0").scores["speaking_rate"].status == "ok"


@pytest.mark.usefixtures("recorded")
def test_lost_audio_is_an_error_until_it_is_imported_again():
    for blob in Path(".earwitness/audio").rglob("*.wav"):
        blob.unlink()
    earwitness.score()
    found = earwitness.show("0").scores
    assert [name for name in found if found[name].status != "error"] == DEAF
    earwitness.import_calls("in")
    earwitness.score()
    assert earwitness.show("0").scores["reply_gap"].status == "ok"


def test_new_evidence_outdates_only_the_scores_that_read_it():
    project = using(
        scorer(needs={"expected"})(lambda call: Score.of(call.expected["size"], "read"))
    )
    assert mine(project).value == 4
    earwitness.import_calls(write_json("a.json", talk("Hi.", expected={"size": 6})))
    assert "mine" not in earwitness.show("a", project=project).scores
    assert earwitness.score(project=project).computed == 1
    scores = earwitness.show("a", project=project).scores
    assert (scores["mine"].value, len(scores)) == (6, 2)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda call: 1 / 0, "ZeroDivisionError"),
        (lambda call: 0.5, "not a Score"),
        (lambda call: Score.of(float("nan"), "undefined"), "ValidationError"),
        (
            lambda call: Score.of(len(call.expected), "peeked"),
            "it reads 'expected'; add that to its needs",
        ),
    ],
)
def test_a_faulty_scorer_gives_an_error_that_is_tried_again(function, reason):
    project = using(scorer(needs={"tags"})(function))
    score = mine(project)
    assert (score.status, score.value) == ("error", None) and reason in score.reason
    assert earwitness.score(project=project).computed == 1


@pytest.mark.parametrize(("hours", "again"), [(1, 0), (-1, 1)])
def test_a_pending_score_is_computed_again_once_it_is_due(hours, again):
    due = datetime.now(UTC) + timedelta(hours=hours)
    project = using(scorer()(lambda call: Score.pending("waiting for a callback", due=due)))
    assert mine(project).due == due
    assert earwitness.score(project=project).computed == again


@pytest.mark.parametrize("value", [True, 1, 0.5, "007", np.bool_(False)])
def test_a_value_comes_back_from_the_store_with_its_type(value):
    stored = mine(using(scorer()(lambda call: Score.of(value, "as given")))).value
    assert stored == value and isinstance(stored, bool) == isinstance(value, bool | np.bool_)


@pytest.mark.parametrize(
    "fields", [{"status": "error", "value": 0}, {"status": "ok"}, {"status": "pending"}]
)
def test_missing_is_never_a_number(fields):
    with pytest.raises(ValidationError):
        Score(reason="", **fields)


def test_a_version_follows_the_code_its_helpers_and_its_settings_but_not_comments(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def version(helper="return 1", comment="", allowed="[a, b]"):
        Path("my_helper.py").write_text(f"def answer():\n    {helper}\n")
        source = f"""
            from earwitness import Score, scorer
            from my_helper import answer

            @scorer(needs={{"tags"}})
            def check(call, *, allowed: set[str]):  {comment}
                return Score.of(answer(), "because")
        """
        Path("my_checks.py").write_text(textwrap.dedent(source))
        Path("earwitness.yaml").write_text(
            f"scorers:\n  check: {{use: 'my_checks:check', allowed: {allowed}}}"
        )
        for name in ("my_helper", "my_checks"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        return Project().versions["check"]

    assert version() == version(comment="# why") == version(allowed="[b, a]")
    assert len({version(), version(helper="return 2"), version(allowed="[a]")}) == 3


def test_a_version_follows_an_imported_constant_and_a_languages_phrases(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_seats.py").write_text(
        "from earwitness import scorer\nfrom my_limits import SEATS\n"
        "check = scorer()(lambda call: 0)"
    )

    def versions(seats):
        Path("my_limits.py").write_text(f"SEATS = {seats}")
        for name in ("my_limits", "my_seats"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        return Project(scorers={"check": {"use": "my_seats:check"}}).versions

    before = versions(8)
    monkeypatch.setitem(PHRASES["en"], "backchannels", ["aye"])
    monkeypatch.setattr(digest, "_read_ours", cache(digest._read_ours.__wrapped__))  # a new process
    after = versions(4)
    assert before["check"] != after["check"] and before["backchannels"] != after["backchannels"]


@pytest.mark.usefixtures("recorded")
def test_a_selection_does_not_match_outdated_scores():
    earwitness.score()
    any_score = earwitness.Selection(scores=["reply_gap!=error"])
    assert len(Project().ids(any_score)) == 3
    assert Project(scorers={"reply_gap": {"slow_ms": 300}}).ids(any_score) == []


def test_versions_do_not_depend_on_what_else_a_process_has_imported():
    show = "from earwitness import Project; print(Project().versions)"
    everything = "import earwitness; [getattr(earwitness, name) for name in earwitness.__all__]; "
    bare, full = (
        subprocess.check_output([sys.executable, "-c", code]) for code in (show, everything + show)
    )
    assert bare == full
