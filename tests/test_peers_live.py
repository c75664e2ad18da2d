"""Calls to a real Pipecat bot on loopback, in real time, with real speech models on both sides."""

import json
import os
import subprocess
import sys
from math import inf
from pathlib import Path

import httpx2
import pytest

import earwitness
from earwitness import Plan, Project
from earwitness.core.errors import EarwitnessError
from earwitness.providers import piper, whisper_files
from earwitness.simulation import records
from earwitness.workflows import placing

pytestmark = pytest.mark.peers

SCENARIO = {
    "opening": "Hello, I would like to book a table for {party_size} people on {day}.",
    "facts": {
        "party_size": 4,
        "day": "Friday",
        "time": "7 pm",
        "name": "David Miller",
        "phone": "4155550123",
    },
    "expected": ["party_size", "day", "time"],
    "max_s": 150,
    "reset": "test_peers_live:booked",
}


def booked(visit):
    url = f"{os.environ['BOT_URL']}/booking"
    return httpx2.get(url, params={"caller": visit.caller_id}, trust_env=False).json()


@pytest.fixture(scope="module")
def bot():
    models = whisper_files.prepare("base"), piper._model(piper.VOICES["female"])
    command = [sys.executable, Path(__file__).with_name("pipecat_bot.py"), *models]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOT_TOKEN", "made-up-token")
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        # The bot's models share our cores. What lateness excludes is tested on a virtual clock.
        patch.setattr(records, "LATEST_FRAME_MS", inf)
        patch.setattr(records, "USUAL_FRAME_MS", inf)
        patch.setattr(placing, "_MOST_OVERDUE_MS", inf)
        own = os.environ | {"LOGURU_LEVEL": "WARNING", "OMP_NUM_THREADS": "1"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=own) as process:
            try:
                url = process.stdout.readline().strip()
                assert url, "the bot did not start"
                patch.setenv("BOT_URL", url)
                yield {"call": f"{url}/voice", "protocol": "twilio", "api_key_env": "BOT_TOKEN"}
            finally:
                process.kill()


def test_the_caller_books_a_table_with_a_pipecat_bot(bot):
    Path("earwitness.yaml").write_text("transcriber: {model: base}")
    Path("booking.yaml").write_text(json.dumps(SCENARIO))
    with Project() as project:
        result = earwitness.run(Plan(suite="booking.yaml", arms={"bot": bot}), project=project)
        [attempt] = project.store.runs.get(result.id).attempts
        assert attempt.outcome == "answered", attempt.problem
        call = next(project.store.calls.get([attempt.turn.placed.call])).call
    assert (attempt.turn.placed.outcome, call.ended_by) == ("finished", "caller")
    assert len(call.listening.replies) >= 4
    assert {"name", "phone"} <= call.facts.keys()
    assert result.verdict == "pass", result.cases[0].reason


def test_one_call_to_a_pipecat_bot_is_timed(bot, project):
    said = "I would like to book a table."
    called = earwitness.call(bot["call"], said, agent=bot, project=project, wait_s=30)
    assert (called.call.ended_by, called.fault, called.unsaid) == ("caller", None, 0)
    [reply] = called.replies
    assert reply.gap.duration_ms > 500  # it waits for 800 ms of silence


def test_a_pipecat_bot_is_called_over_protobuf_and_its_own_words_are_kept(bot, project):
    url = bot["call"].replace("http", "ws").replace("/voice", "/protobuf")
    said = "I would like to book a table."
    called = earwitness.call(
        url, said, protocol="pipecat", project=project, wait_s=30, greeting_s=30
    )
    assert (called.call.ended_by, called.fault, called.unsaid) == ("caller", None, 0)
    [reply] = called.replies
    assert reply.gap.duration_ms > 500
    told = called.call.supplied.utterances
    assert [each.speaker for each in told] == ["agent", "caller", "agent"]
    assert "table" in told[1].text


def test_twilios_validator_refuses_another_token(bot, project, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", "another-token")
    with pytest.raises(EarwitnessError, match="403"):
        earwitness.call(bot["call"], {"press": "1"}, agent=bot, project=project)
