"""What is sent to the service, and what is refused."""

import base64
import gzip
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
import vendors
from clinic import visiting
from hypothesis import given
from hypothesis import strategies as st
from platform_servers import serving
from serving import BEARER, SECRET, SECRETS, event, hook, signed, work
from stage import Stage, talk

import earwitness
from earwitness import Selection
from earwitness.importers import deliveries
from earwitness.store import schema, tasks
from earwitness.web import intake
from earwitness.workflows.service import receiving

PLATFORMS = ["vapi", "retell", "elevenlabs"]


def settings(text):
    Path("earwitness.yaml").write_text(f"transcriber: off\n{text}")


@pytest.fixture
def client(project, monkeypatch):
    settings("intake: {recordings: false}")
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    with visiting() as client:
        yield client


def send(client, call, **files):
    if files:
        return client.post(
            "/api/calls", data={"call": json.dumps(call)}, files=files, headers=BEARER
        )
    return client.post("/api/calls", json=call, headers=BEARER)


def later(monkeypatch, ms, *modules):
    for module in tasks, *modules:
        monkeypatch.setattr(module, "now_ms", lambda was=module.now_ms: was() + ms)


def booking():
    return Path(Stage().booking(gaps=[900] * 3).write("booking.wav")).read_bytes()


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_webhook_gives_the_call_that_its_file_would_and_a_repeat_adds_nothing(
    client, project, platform
):
    for _ in range(2):
        assert hook(client, platform, event(platform)).json() == {
            "stored": True,
            "source_id": "call-1",
        }
        assert work() == []
    [found] = earwitness.calls()
    assert found.scores.keys() == project.scorers.keys()
    with project.store.database.reading() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(schema.scores)) == len(
            found.scores
        )
    Path("event.json").write_text(json.dumps(event(platform)))
    assert earwitness.import_calls("event.json").duplicates == 1
    assert earwitness.score().computed == 0


@pytest.mark.parametrize("platform", PLATFORMS)
def test_forged_stale_and_oversized_requests_store_nothing(client, platform, monkeypatch):
    path, body = f"/webhooks/{platform}", json.dumps(event(platform)).encode()
    forged = [{}, signed(platform, body, "another"), signed(platform, body + b" ")]
    forged += [signed(platform, body, age_s=age) for age in (1900, -1900)]
    forged += [dict.fromkeys(signed(platform, body), b"\xe9,="), {"X-Vapi-Secret": "wrong"}]
    assert [client.post(path, content=body, headers=each).status_code for each in forged] == [
        401
    ] * 7
    monkeypatch.setitem(intake.SENDERS, platform, intake.SENDERS[platform]._replace(most_bytes=999))
    for content in body, iter([body[:600], body[600:]]):
        assert client.post(path, content=content, headers=signed(platform, body)).status_code == 413
    assert work(["alert"]) == []


@pytest.mark.parametrize("name", intake.SENDERS)
@pytest.mark.parametrize("secret", [None, "", " "])
def test_an_endpoint_with_no_secret_is_closed(client, monkeypatch, name, secret):
    sender = intake.SENDERS[name]
    monkeypatch.delenv(sender.secret_env) if secret is None else monkeypatch.setenv(
        sender.secret_env, secret
    )
    empty = {"X-Vapi-Secret": "", "Authorization": "Bearer "}
    reply = client.post(sender.path.replace("{id:path}", "a"), json={}, headers=empty)
    assert reply.status_code == 403 and sender.secret_env in reply.text


def test_vapis_plain_secret_works_through_a_tunnel_that_reaches_no_page(client):
    tunnel = {"Host": "calls.example", "X-Forwarded-For": "192.0.2.1"}
    for proof in {"X-Vapi-Secret": SECRET}, BEARER:
        assert (
            client.post("/webhooks/vapi", json=event("vapi"), headers=proof | tunnel).status_code
            == 200
        )
        assert client.get("/api/calls", headers=proof | tunnel).status_code == 403


def test_events_in_the_course_of_a_call_are_acknowledged_and_not_kept(client):
    early = {
        "vapi": {"message": {"type": "status-update"}},
        "retell": {"event": "call_started", "call": {}},
    }
    for platform, value in early.items():
        assert hook(client, platform, value).json()["stored"] is False
    assert work(["alert"]) == []


@pytest.mark.parametrize("order", [1, -1])
def test_events_in_any_order_give_one_call(client, order):
    ended = event("retell", lines=vendors.LINES[:2]) | {"event": "call_ended"}
    sound = {"conversation_id": "call-1", "full_audio": base64.b64encode(booking()).decode()}
    pairs = [("retell", ended), ("retell", event("retell"))]
    pairs += [
        ("elevenlabs", {"type": "post_call_audio", "data": sound}),
        ("elevenlabs", event("elevenlabs")),
    ]
    settings("intake: {recordings: false}\ncaller: left")
    for platform, value in pairs[::order]:
        hook(client, platform, value)
        assert work() == []
    found = {each.call.source: each for each in earwitness.calls()}
    assert [len(each.call.supplied.utterances) for each in found.values()] == [3, 3]
    assert len(found["elevenlabs"].call.listening.replies) == 3


def test_a_recording_is_fetched_when_it_is_ready_and_the_text_is_scored_meanwhile(
    client, monkeypatch
):
    answers = [(404, {}), (200, booking())]
    with serving(lambda *_: answers.pop(0)) as platform:
        settings(f"intake: {{base_urls: {{vapi: '{platform.url}'}}}}")
        monkeypatch.setenv("VAPI_API_KEY", "vapi-key")
        answers.insert(0, answers[0])
        report = event("vapi")
        report["message"]["artifact"]["stereoRecordingUrl"] = f"{platform.url}/private"
        hook(client, "vapi", report)
        assert work() == [("recording", "retrying", 1)]
        assert earwitness.show("call-1").scores["reply_gap"].status == "not_applicable"
        later(monkeypatch, 3000)
        assert work() == []
    path, _, headers = platform.requests[-1]
    assert (path, headers["Authorization"]) == ("/call/call-1/stereo-recording", "Bearer vapi-key")
    assert len(earwitness.show("call-1").call.listening.replies) == 3


def test_a_private_address_is_not_fetched_until_the_settings_allow_it(client):
    settings("")
    with serving(lambda *_: (200, booking())) as server:
        send(client, talk("Hi.", id="a", audio=f"{server.url}/a.wav", caller_channel="left"))
        assert work() == [("recording", "retrying", 1)] and not server.requests
        assert "intake.allow_private" in client.get("/service").text
        settings("intake: {allow_private: true}")
        assert client.post("/service/retry").status_code == 303
        assert work() == []
    assert earwitness.show("a").call.recording


def test_our_own_api_takes_a_call_with_its_audio(client):
    call = talk("Hello.", "A table, please.", id="a", caller_channel="left")
    assert send(client, call, audio=booking()).json()["source_id"] == "a"
    assert work() == []
    found = earwitness.show("a")
    assert (found.call.source, found.scores["reply_gap"].value) == (
        "api",
        pytest.approx(900, abs=60),
    )


def test_audio_that_cannot_be_used_loses_neither_the_call_nor_itself(client):
    send(client, talk("Hello.", id="a"), audio=booking())
    send(client, talk("Hello.", id="b"), audio=b"no sound" * 99)
    assert work() == [("recording", "failed", 2)]
    assert all(each.scores for each in earwitness.calls())
    page = client.get("/service").text
    assert "`caller` in the settings" in page and ".earwitness" not in page
    settings("caller: left")
    client.post("/service/retry")
    assert work() == [("recording", "failed", 1)]
    assert earwitness.show("a").scores["reply_gap"].status == "ok"


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (b"[1]", "JSON object"),
        (b"{", "not JSON"),
        (b"[" * 9999, "not JSON"),
        (b"{}", "tells nothing"),
        (b'{"id": "a", "utterences": []}', "meant for utterances"),
        (b'{"id": "a", "audio": "earwitness.yaml"}', "http address"),
        (
            b'{"utterances": [{"speaker": "agent", "text": "Hi", "start_ms": -1}]}',
            "utterances[0].start_ms",
        ),
    ],
)
def test_our_own_api_names_a_mistake(client, body, why):
    reply = client.post("/api/calls", content=body, headers=BEARER)
    assert reply.status_code == 400 and why in reply.json()["detail"]


def test_two_calls_under_one_id_are_not_merged_and_one_with_no_id_is_not_doubled(client):
    first = talk("Hello, this is the dentist.", "I have a toothache on the left side.")
    for call in (
        first | {"id": "a"},
        talk("Bank here.", "My card was stolen last night.", id="a"),
        first,
        first,
    ):
        send(client, call)
    assert work() == [("delivery", "failed", 1)] and len(list(earwitness.calls())) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_facts_may_come_before_or_after_their_call(client, order):
    steps = [
        lambda: send(client, talk("Hi.", "Four of us.", id="a/1", expected={"party_size": 4})),
        lambda: client.post("/api/calls/a%2F1/facts", json={"party_size": 5}, headers=BEARER),
    ]
    for step in steps[::order]:
        assert step().status_code == 200
        left = work()
    assert left == [] and earwitness.show("a/1").scores["task_correct"].value is False


def test_a_callback_reaches_the_earlier_call_and_a_pending_score_ripens(
    client, project, monkeypatch
):
    now = datetime.now(UTC)
    for name, caller, hours in ("a", "1", 99), ("b", "2", 3), ("c", "1", 90):
        at = (now - timedelta(hours=hours)).isoformat()
        send(
            client,
            talk(
                "Hi.",
                "Thanks, bye.",
                facts={"completed": True},
                id=name,
                caller=caller,
                started_at=at,
                ended_by="caller",
            ),
        )
        work()
    assert "back 9 hours later" in earwitness.show("a").scores["resolved"].reason
    a, b = (earwitness.show(each).scores["resolved"] for each in "ab")
    assert (a.value, b.status) == (False, "pending")
    with project.store.database.writing() as connection:
        connection.execute(
            schema.calls.update().where(schema.calls.c.source_id == "b"), {"due_ms": 1}
        )
    project.store.tasks.add([receiving.New("watch", "calls", "calls")])
    assert work(["watch"]) == [("score", "waiting", 1)]


def test_spans_in_pieces_give_one_call_when_the_last_comes(client):
    def turn(id_, name, at, key, said):
        return id_, 1, name, at, at + 1, {key: said}

    pieces = [
        [turn(2, "agent_turn", 0, "lk.response.text", "Hello."), (9, 2, "http", 0, 1, {})],
        [turn(3, "user_turn", 2, "lk.user_transcript", "A table.")],
        [(1, 0, "agent_session", 0, 9, {"lk.job_id": "job-7"})],
    ]
    for at, spans in enumerate(pieces):
        assert not list(earwitness.calls())
        body = gzip.compress(json.dumps(vendors.otlp(spans)).encode())
        headers = BEARER | {"Content-Encoding": "gzip", "Content-Type": "application/json"}
        assert client.post("/v1/traces", content=body, headers=headers).json() == {}
        assert work() == [("delivery", "waiting", at + 1)] * (at < 2)
    [found] = earwitness.calls()
    assert (found.call.source_id, len(found.call.supplied.utterances)) == ("job-7", 2)


def test_a_trace_that_never_ends_is_read_once_it_is_quiet_and_a_foreign_one_is_dropped(
    client, monkeypatch
):
    ours = vendors.otlp([(2, 1, "agent_turn", 0, 1, {"lk.response.text": "Hello."})])
    for each in ours, vendors.otlp([(2, 0, "GET /", 0, 1, {})], "cd" * 16):
        client.post("/v1/traces", json=each, headers=BEARER)
    later(monkeypatch, receiving.QUIET_MS + 1000, receiving)
    assert work() == [] and len(list(earwitness.calls())) == 1


def test_a_body_that_inflates_past_the_limit_is_refused(client):
    bomb = gzip.compress(bytes(intake.MAX_TEXT + 9))
    reply = client.post("/v1/traces", content=bomb, headers=BEARER | {"Content-Encoding": "gzip"})
    assert reply.status_code == 413


def test_the_rate_is_limited_and_forged_requests_use_none_of_it(client):
    settings("intake: {per_second: 1}")
    client.get("/service")
    assert [hook(client, "vapi", {}, secret="x").status_code for _ in range(5)] == [401] * 5
    statuses = [hook(client, "vapi", event("vapi")).status_code for _ in range(9)]
    assert statuses[0] == 200 and 429 in statuses
    figures = client.get("/metrics").text
    assert 'earwitness_requests_total{sender="vapi",status="401"} 5.0' in figures
    assert f'earwitness_tasks{{kind="delivery",state="waiting"}} {statuses.count(200)}.0' in figures


def test_an_erased_call_takes_its_tasks_along_and_a_repeat_does_not_bring_it_back(client):
    hook(client, "vapi", event("vapi"))
    work()
    hook(client, "vapi", event("vapi"))
    earwitness.erase(Selection(source="vapi"))
    assert work(["alert"]) == []
    hook(client, "vapi", event("vapi"))
    assert work() == [] and not list(earwitness.calls())


@pytest.mark.sqlite
def test_a_platforms_secret_in_a_webhook_is_never_on_the_disk(client):
    report = event("vapi")
    report["message"]["assistant"] = {"server": {"secret": "sk-of-the-account"}}
    hook(client, "vapi", report)
    for _ in range(2):
        kept = b"".join(each.read_bytes() for each in Path(".earwitness").glob("*.db*"))
        assert b"sk-of-the-account" not in kept and SECRET.encode() not in kept
        work()


def test_a_scorer_that_crashes_is_tried_again_ever_later_and_then_given_up(
    client, project, monkeypatch
):
    Path("broken.py").write_text("import earwitness\n@earwitness.scorer()\ndef bad(call): 1 / 0")
    settings("scorers: {bad: {use: 'broken:bad'}}")
    send(client, talk("Hi.", id="a"))
    waits = []
    while work() == [("score", "retrying", 1)]:
        [task] = project.store.tasks.troubled(9)
        waits.append(task.due_ms - tasks.now_ms())
        later(monkeypatch, waits[-1])
    assert len(waits) == 4 and waits == sorted(waits) and waits[-1] > 10_000
    assert "ZeroDivisionError" in client.get("/service").text
    client.post("/service/dismiss", data={"task": task.id})
    assert work() == []


@given(st.lists(st.binary(max_size=20), max_size=4))
def test_parts_come_out_as_they_went_in(parts):
    assert deliveries.unpacked(deliveries.packed(parts)) == parts


def test_a_recording_does_not_undo_what_came_after_its_call(client):
    send(
        client,
        talk("Hi.", id="a", agent="old", facts={"n": 2}, caller_channel="left"),
        audio=booking(),
    )
    work(["delivery"])
    send(client, {"id": "a", "agent": "new"})
    client.post("/api/calls/a/facts", json={"n": 4}, headers=BEARER)
    assert work() == []
    call = earwitness.show("a").call
    assert (call.agent, call.facts, bool(call.recording)) == ("new", {"n": 4}, True)


def test_a_redacted_or_erased_call_keeps_no_request_and_takes_no_facts(client):
    for name in "ab":
        send(client, talk("Hello.", id=name), audio=b"no sound" * 99)
    assert work() == [("recording", "failed", 2)]
    a, b = (Selection(ids=[earwitness.show(each).call.id]) for each in "ab")
    earwitness.redact(a)
    earwitness.erase(b)
    for name in "ab":
        client.post(f"/api/calls/{name}/facts", json={"name": "Okonkwo"}, headers=BEARER)
    assert work() == [] and earwitness.show("a").call.facts == {}


def test_some_spans_of_an_erased_trace_do_not_bring_it_back(client, monkeypatch):
    client.post("/v1/traces", json=vendors.otlp(vendors.LIVEKIT_SPANS), headers=BEARER)
    work()
    assert len(earwitness.erase(Selection(source="livekit")).ids) == 1
    client.post("/v1/traces", json=vendors.otlp(vendors.LIVEKIT_SPANS[:4]), headers=BEARER)
    later(monkeypatch, receiving.QUIET_MS + 1000, receiving)
    assert work() == [] and not list(earwitness.calls())


def test_a_call_that_the_database_refuses_holds_up_no_other(client, monkeypatch):
    send(client, talk("Hi.", id="a", tags=[random.Random(0).randbytes(5000).hex()]))
    send(client, talk("Hi.", id="b"))
    work()
    later(monkeypatch, 3000)
    work()
    assert earwitness.show("b").scores


def test_a_schedule_that_keeps_failing_is_given_up_in_spite_of_its_ticks(
    client, project, monkeypatch
):
    for _ in range(12):
        project.store.tasks.add([receiving.New("run", "lost.yaml", "lost.yaml")])
        later(monkeypatch, 60_000)
        left = work()
    assert ("run", "failed", 1) in left
