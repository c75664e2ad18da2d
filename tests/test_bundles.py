import json
import sys
import zipfile
from pathlib import Path

import pytest
from bakeoffs import members, secret_of, signed, zipped

import earwitness
from earwitness import InputError
from earwitness.core.registration import DEMONSTRATION, sha256_of
from earwitness.demos import bakeoff


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Cut down to a few cases, since each check listens to every call."""
    folder, calls = tmp_path_factory.mktemp("demo"), bakeoff.vendor_calls.buyers_calls
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bakeoff.vendor_calls, "buyers_calls", lambda _: calls(20))
        list(bakeoff.run(folder))
    return folder


@pytest.fixture
def plan_hash(demo):
    return sha256_of((demo / "bakeoff.registered.json").read_text())


def first(found, ending):
    return min(name for name in found if name.endswith(ending))


def test_the_demo_verifies_and_says_what_it_is(cli, demo, plan_hash):
    bundle = demo / "evidence.zip"
    [row] = cli("verify", bundle, "--plan-hash", plan_hash, "--json").rows
    assert row["intact"] and row["signer_verified"] and row["calls"] == 20
    assert "signer is unverified" in " ".join(cli("verify", bundle).output.split())
    [row] = cli("audit", bundle, "--json", code=1).rows
    assert "its raters were scripts" in row["tests"][3]["why"] and not row["independent"]
    assert row["verdict"] != "invalid" and not Path(".earwitness").exists()
    report = (demo / "report.html").read_text()
    numbers = [json.loads(p.read_text())["facts"]["patient_number"] for p in demo.glob("v*/*.json")]
    assert DEMONSTRATION in report and not any(each in report for each in numbers)


def change_audio(found):
    audio = bytearray(found[name := first(found, ".flac")])
    audio[len(audio) // 2] ^= 1
    found[name] = bytes(audio)


def change_score(found):
    rows = json.loads(found[name := first(found, "scores.json")])
    score = next(each for each in rows if each["scorer"] == "task_correct")["score"]
    score["value"] = not score["value"]
    found[name] = json.dumps(rows).encode()


def drop_call(found):
    folder = first(found, "call.json").removesuffix("call.json")
    for name in [each for each in found if each.startswith(folder)]:
        del found[name]


def reorder_log(found):
    lines = found["log.jsonl"].splitlines(keepends=True)
    lines[4], lines[6] = lines[6], lines[4]
    found["log.jsonl"] = b"".join(lines)


def edit_plan(found):
    found["plan/000.json"] = found["plan/000.json"].replace(b'"tried":9', b'"tried":1')


def cut_ledger(found):
    found["ledger/plan.jsonl"] = found["ledger/plan.jsonl"].splitlines(keepends=True)[0]


def change_verdict(found):
    found["about.json"] = json.dumps(json.loads(found["about.json"]) | {"verdict": "fail"}).encode()


@pytest.mark.parametrize(
    ("tamper", "plainly", "even_if_signed"),
    [
        (change_audio, ".flac has been changed", "is not the audio that was scored"),
        (change_score, "scores.json has been changed", "task_correct score of call"),
        (drop_call, "call.json is missing", "has been dropped"),
        (reorder_log, "log.jsonl has been changed", "reordered or edited"),
        (edit_plan, "plan/000.json has been changed", "the plan has been edited"),
        (cut_ledger, "plan.jsonl has been changed", "has been cut short"),
        (change_verdict, "about.json has been changed", "and the log gives"),
    ],
)
def test_tampering_is_named_even_under_the_evaluators_own_key(
    demo, tamper, plainly, even_if_signed
):
    tamper(found := members(demo / "evidence.zip"))
    assert any(plainly in each for each in earwitness.verify(zipped(found)).problems)
    problems = earwitness.verify(signed(found, secret_of(demo))).problems
    assert any(even_if_signed in each for each in problems)


def test_fresh_hashes_under_another_key_are_found(cli, demo, plan_hash):
    forged = signed(members(demo / "evidence.zip"), bytes(32))
    [row] = cli("verify", forged, "--plan-hash", plan_hash, "--json", code=1).rows
    assert "another key" in row["problems"][0] and not row["signer_verified"]
    found = earwitness.verify(demo / "evidence.zip", plan_hash="0" * 64)
    assert found.problems == ["its plan is not the one whose hash you gave"]


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "calls/../../out", "C:/out", "a\\..\\out"])
def test_an_escaping_path_is_refused(demo, name):
    with pytest.raises(InputError, match="could escape"):
        earwitness.verify(zipped(members(demo / "evidence.zip") | {name: b"x"}))


def test_an_absurd_size_is_refused():
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.jsonl", bytes(2**25))
    with pytest.raises(InputError, match="would unpack"):
        earwitness.verify("bomb.zip")


def test_no_code_that_a_bundle_names_is_run(demo, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.setattr(sys, "path", [".", *sys.path])
    found = members(demo / "evidence.zip")
    named = {"own": {"use": "planted:own"}, "reply_gap": {"use": "planted:own"}}
    found["about.json"] = json.dumps(json.loads(found["about.json"]) | {"scorers": named}).encode()
    checked = earwitness.verify(signed(found | {"planted.py": b"open('ran', 'w')"}, bytes(32)))
    assert not checked.intact and "reply_gap" in checked.skipped_scorers
    assert not Path("ran").exists()
