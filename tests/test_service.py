"""`serve` and its workers as processes, on each database, through crashes and outages."""

import os
import resource
from pathlib import Path

import pytest
import sqlalchemy as sa
import vendors
from platform_servers import KEY, serving
from servers import until
from serving import SECRET, event, hook, logged, started
from suites import numbered

import earwitness
from earwitness import Project
from earwitness.store import schema, workers

QUIET = "transcriber: off\nintake: {recordings: false}\n"
SLOW = """
import os, pathlib, time, earwitness

@earwitness.scorer()
def slow(call):
    pathlib.Path("scoring").write_text(str(os.getpid()))
    while pathlib.Path("hold").exists():
        time.sleep(0.05)
    return earwitness.Score.of(True, "")

def respond(moment):
    pathlib.Path(f"agent-{os.getpid()}").touch()
    while len(list(pathlib.Path().glob("agent-*"))) < 2:
        time.sleep(0.05)
    return "Hello."
"""


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
def settings(request, monkeypatch):
    storage = ""
    if request.param == "postgres":
        monkeypatch.setenv("TEST_DATABASE", request.getfixturevalue("postgres").database())
        storage = "storage: {database_env: TEST_DATABASE}\n"
    Path("mine.py").write_text(SLOW)

    def write(more=""):
        Path("earwitness.yaml").write_text(QUIET + storage + more)

    write()
    return write


def scored_once(count):
    """Whether nothing is owed, and so many calls have one score from each scorer."""
    with Project() as project:
        if any(each.kind != "watch" for each in project.store.tasks.counts()):
            return False
        scores = schema.scores.c
        query = sa.select(sa.func.count(scores.id)).group_by(scores.call_id, scores.scorer)
        with project.store.database.reading() as connection:
            assert connection.scalars(query).all() == [1] * count * len(project.scorers)
    return True


def test_a_call_is_scored_and_the_log_has_none_of_it(settings):
    with started() as server:
        assert hook(server.client, "vapi", event("vapi")).status_code == 200
        until(lambda: scored_once(1))
        assert server.client.get("/api/calls/call-1/scores").json()["no_loop"]["status"] == "ok"
        assert "earwitness_workers 1.0" in server.client.get("/metrics").text
        server.client.get("/calls?words=Tuesday")
    assert server.returncode == 0
    events = [each["event"] for each in logged()]
    assert events[0] == "worker started" and events[-1] == "worker stopped"
    assert {each["level"] for each in logged()} == {"info"}
    for private in SECRET, "Tuesday", vendors.CALLER, "pa55word":
        assert private not in Path("log").read_text()


@pytest.mark.full
def test_a_killed_server_and_a_killed_worker_lose_nothing(settings):
    settings("scorers: {slow: {use: 'mine:slow'}}")
    Path("hold").touch()
    with started("--workers", 0) as server:
        assert {
            hook(server.client, "retell", event("retell", f"c{n}")).status_code for n in range(30)
        } == {200}
        server.kill()
    with started("--worker-only") as worker:
        until(Path("scoring").exists)
        worker.kill()
    Path("hold").unlink()
    with started("--worker-only"):
        until(lambda: scored_once(30))
    assert [each["worker"] for each in logged() if each["event"] == "taking over"] == [
        worker.told["worker"]
    ]


@pytest.mark.full
def test_a_full_disk_refuses_calls_and_loses_none_that_it_took():
    Path("earwitness.yaml").write_text(QUIET)
    with started() as server:
        worker = until(lambda: logged() and logged()[0]["pid"])
        taken = [hook(server.client, "vapi", event("vapi", f"a{n}")).status_code for n in range(20)]
        for most in 1, resource.RLIM_INFINITY:
            for pid in server.pid, worker:
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (most, resource.RLIM_INFINITY))
            taken += [
                hook(server.client, "vapi", event("vapi", f"{most}-{n}")).status_code
                for n in range(20)
            ]
        assert taken == [200] * 20 + [503] * 20 + [200] * 20
        until(lambda: scored_once(40))


@pytest.mark.full
def test_postgres_may_crash_under_it(monkeypatch):
    import servers

    Path("earwitness.yaml").write_text(QUIET + "storage: {database_env: TEST_DATABASE}")
    with servers.postgres() as database:
        monkeypatch.setenv("TEST_DATABASE", database.database())
        with started() as server:
            until(logged)

            def sent(name):
                return {
                    hook(server.client, "vapi", event("vapi", f"{name}{n}")).status_code
                    for n in range(20)
                }

            assert sent("a") == {200}
            database.crash()
            assert sent("b") == {503} and server.client.get("/healthz").status_code == 503
            database.start()
            assert sent("c") == {200} and server.client.get("/healthz").status_code == 200
            until(lambda: scored_once(40))
    assert "pa55word" not in Path("log").read_text()


@pytest.mark.full
def test_a_runs_trials_are_shared_among_workers_and_each_is_done_once(settings, cli):
    numbered(24, expect={"says": "Hello"})
    Path("plan.yaml").write_text("suite: cases\nconcurrency: 1\narms: {a: 'mine:respond'}")
    with started("--worker-only", "--takes", "runs"), started("--worker-only"):
        [result] = cli("run", "plan.yaml", "--on-workers", "--json").rows
    assert result["verdict"] == "pass" and len(list(Path().glob("agent-*"))) == 2
    assert not Path(f"agent-{os.getpid()}").exists()
    with Project() as project:
        assert sorted(each.trial for each in project.store.runs.get(result["id"]).attempts) == list(
            range(24)
        )
        assert workers.alive(project.store.tasks.database) == []


@pytest.mark.full
def test_schedules_pull_and_run_and_a_failing_run_raises_an_alert(settings):
    numbered(2, expect={"says": "Goodbye"})
    Path("agent-0").touch()
    Path("plan.yaml").write_text("suite: cases\narms: {a: 'mine:respond'}")
    calls = [vendors.vapi(f"p{n}", vendors.T0 + n) for n in range(3)]
    with (
        serving(
            lambda path, asked, _: (200, [] if "createdAtLt" in asked else calls[::-1])
        ) as platform,
        serving(lambda *_: (200, {})) as receiver,
    ):
        settings(
            "alerts: {webhook_env: ALERT_URL}\nschedules:\n"
            "- {pull: vapi, when: '*/2 * * * * *'}\n- {run: plan.yaml, when: '*/2 * * * * *'}"
        )
        text = Path("earwitness.yaml").read_text()
        Path("earwitness.yaml").write_text(
            text.replace("false}", f"false, base_urls: {{vapi: '{platform.url}'}}}}")
        )
        with started("--worker-only", VAPI_API_KEY=KEY, ALERT_URL=f"{receiver.url}/hook"):
            until(lambda: receiver.requests)
            until(lambda: sum(bool(each.scores) for each in earwitness.calls()) == 3)
    assert receiver.requests[0][1]["text"] == "The scheduled run of plan.yaml has the verdict fail."
