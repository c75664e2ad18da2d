"""A call to the practice agent in real time, with Piper and Whisper on both sides."""

import json
from math import inf
from pathlib import Path

import pytest

import earwitness
from earwitness.simulation import records
from earwitness.workflows import placing

pytestmark = pytest.mark.full


def test_a_planted_fault_is_found_and_only_where_it_is(monkeypatch):
    monkeypatch.setattr(records, "LATEST_FRAME_MS", inf)
    monkeypatch.setattr(records, "USUAL_FRAME_MS", inf)
    monkeypatch.setattr(placing, "_MOST_OVERDUE_MS", inf)
    Path("ask.yaml").write_text(json.dumps({"script": ["Can I speak to a real person, please?"]}))
    arms = {"sound": {"practice": {}}, "faulty": {"practice": {"ignores_person": True}}}
    result = earwitness.run(earwitness.Plan(suite="ask.yaml", arms=arms))
    assert {each.arm: each.status for each in result.cases} == {"sound": "pass", "faulty": "fail"}
    assert result.callers.matched == result.callers.shared == 1
