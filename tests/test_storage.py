"""Moving a project, backing it up and restoring it, with real servers."""

import shutil
from pathlib import Path

import pytest
import servers
from clinic import visiting
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from serving import SECRETS, event, hook, started, work
from stage import Stage, talk, write_json
from suites import numbered

import earwitness
from earwitness import Project, Selection

LOCAL = "transcriber: off\nintake: {recordings: false}\n"
SAID = [
    "Café au lait, s'il vous plaît",
    "it's O'Brien: 4.50 by e-mail",
    "100% a_b @c",
    "ÉCOLE Straße",
]


@pytest.fixture(scope="module")
def bucket_server():
    with servers.seaweed() as variables:
        yield variables


@pytest.fixture
def elsewhere(postgres, bucket_server, monkeypatch, tmp_path):
    for name, value in (bucket_server | {"TEST_DATABASE": postgres.database()}).items():
        monkeypatch.setenv(name, value)
    return LOCAL + f"storage: {{database_env: TEST_DATABASE, audio: 's3://calls/{tmp_path.name}'}}"


@pytest.fixture
def full_project(monkeypatch):
    """With calls, audio, scores, a run, and a webhook that has not been read yet."""
    Path("earwitness.yaml").write_text(LOCAL)
    Stage().booking().write("a.wav", record={"caller": "555", "tags": ["x"]})
    write_json("b.json", [talk(each, id=f"t{n}", agent="Ünï") for n, each in enumerate(SAID)])
    earwitness.import_calls(["a.wav", "a.json", "b.json"], caller="left")
    earwitness.score()
    numbered(2)
    Path("agent.py").write_text("def respond(moment): return 'Hi.'")
    earwitness.replay("cases", "agent:respond")
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    with visiting() as client:
        hook(client, "vapi", event("vapi"))
    return contents()


def contents():
    with Project() as project:
        calls = list(earwitness.calls(project=project))
        audio = [
            p.read_bytes()
            for c in calls
            if c.call.recording
            for p in project.audio_paths(c.call.recording)
        ]
        found = project.ids(Selection(words="cafe au lait"))
        return (
            calls,
            audio,
            found,
            earwitness.show_run(project=project).verdict,
            project.store.keys.secret,
        )


def is_in_use():
    """The waiting webhook is read, and new rows do not collide with the copied ones."""
    return work() == [] and bool(earwitness.show("call-1").scores)


def test_a_backup_restores_whole_and_erasure_lists_it(cli, full_project):
    assert cli("admin", "backup", "backups/one", "--json").rows[0]["calls"] == 5
    assert Path("backups/one").stat().st_mode & 0o077 == 0
    assert "exists" in cli("admin", "backup", "backups/one", code=2).stderr
    assert "not empty" in cli("admin", "restore", "backups/one", code=2).stderr
    shutil.rmtree(".earwitness")
    assert "no backup" in cli("admin", "restore", "backups", code=2).stderr
    cli("admin", "restore", "backups/one")
    assert contents() == full_project and is_in_use()
    assert any("backups/one" in each for each in earwitness.erase(caller="555").copies)


@pytest.mark.full
def test_a_project_moves_to_postgres_and_a_bucket_and_back(cli, full_project, elsewhere):
    with started("--workers", 0):
        Path("earwitness.yaml").write_text(elsewhere)
        assert "stop `earwitness serve`" in cli("admin", "move", code=2).stderr
    assert "admin move" in cli("calls", code=2).stderr
    shutil.rmtree(cli("admin", "move", "--json").rows[0]["folder"])
    assert contents() == full_project and earwitness.score().computed == 0
    assert not [*Path(".earwitness").rglob("*.wav"), *Path(".earwitness").glob("*.db")]
    cli("admin", "backup", "backup")
    assert is_in_use()
    Path("earwitness.yaml").write_text(LOCAL)
    cli("admin", "restore", "backup")
    assert contents() == full_project and is_in_use()


@pytest.mark.full
def test_a_backup_restores_into_postgres_and_erasure_reaches_the_bucket(
    cli, full_project, elsewhere
):
    cli("admin", "backup", "backup")
    shutil.rmtree(".earwitness")
    Path("earwitness.yaml").write_text(elsewhere)
    cli("admin", "restore", "backup")
    assert contents() == full_project and is_in_use()
    [file] = earwitness.show("a").call.recording.files
    with Project() as project:
        assert project.store.blobs.has(file)
        earwitness.erase(caller="555", project=project)
        assert not project.store.blobs.has(file) and not project.store.blobs.path(file).exists()


@pytest.mark.full
def test_another_machine_needs_the_key_and_a_wrong_secret_is_named(cli, elsewhere, monkeypatch):
    Path("earwitness.yaml").write_text(elsewhere)
    cli("import", write_json("a.json", talk("Hi.", id="a", caller="555", site="a\0b")))
    Path(".earwitness/caller.key").rename("key")
    assert "copy that file" in cli("import", "a.json", code=2).stderr
    Path("key").replace(".earwitness/caller.key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-s3cret")
    said = cli("import", Stage().booking().write("b.wav"), "--caller", "left", code=2).stderr
    assert "s3://calls" in said and "not-the-s3cret" not in said
    assert len(cli("calls", "--field", "site=a\0b", "--json").rows) == 1


@pytest.mark.full
def test_both_databases_find_the_same_words(elsewhere):
    path = write_json(
        "b.json", [talk(each, "second line", id=f"t{n}") for n, each in enumerate(SAID)]
    )
    Path("other").mkdir()
    Path("other/earwitness.yaml").write_text(elsewhere)
    with Project() as here, Project("other") as there:
        for each in here, there:
            earwitness.import_calls(path, project=each)

        @settings(suppress_health_check=list(HealthCheck))
        @given(st.sampled_from(SAID), st.integers(0, 20), st.integers(1, 20))
        def agree(said, start, length):
            asked = Selection(words=said[start : start + length].upper())
            found = (
                [c.call.source_id for c in earwitness.calls(asked, project=p)]
                for p in (here, there)
            )
            assert next(found) == next(found)

        agree()


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("mysql://u:pa55word@h/d", "postgresql://"),
        ("postgresql://u:pa55word@127.0.0.1:PORT/d", "refused"),
    ],
)
def test_a_bad_database_gets_a_message_with_no_password(cli, monkeypatch, address, why):
    monkeypatch.setenv("TEST_DATABASE", address.replace("PORT", str(*servers.free_ports(1))))
    Path("earwitness.yaml").write_text("storage: {database_env: TEST_DATABASE}")
    said = cli("calls", code=2).stderr
    assert why in said and "pa55word" not in said
