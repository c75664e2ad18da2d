import gc
import json
import os
from math import inf

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that tests start compiles it all

import pytest
import servers
import soundfile
from click.testing import CliRunner
from hypothesis import settings

from earwitness import Project
from earwitness.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="add those that are slow or need more")
    parser.addoption("--postgres", action="store_true", help="keep every store in PostgreSQL")
    parser.addoption("--peers", action="store_true", help="add those that need the vendors' SDKs")


def pytest_collection_modifyitems(config, items):
    for mark in ("full", "peers"):
        if not config.getoption(f"--{mark}"):
            config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(mark)])
            items[:] = [item for item in items if not item.get_closest_marker(mark)]
    if config.getoption("--postgres"):
        items[:] = [item for item in items if not item.get_closest_marker("sqlite")]


def pytest_collection_finish():
    gc.freeze()  # so that no collection walks the libraries again
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and any(map(item.config.getoption, ["--full", "--peers"])):
        report.outcome = "failed"  # nothing may be skipped in the full run
    return report


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # some tests start pytest themselves


@pytest.fixture
def project(tmp_path):
    (tmp_path / "earwitness.yaml").write_text("transcriber: off\n")
    with Project(tmp_path) as opened:
        yield opened


@pytest.fixture
def on_a_busy_machine(monkeypatch):
    """For calls in real time, with `line.wav` to play. Lateness is tested on a virtual clock."""
    from lines import clip

    monkeypatch.setattr("earwitness.simulation.records.LATEST_FRAME_MS", inf)
    monkeypatch.setattr("earwitness.simulation.records.USUAL_FRAME_MS", inf)
    monkeypatch.setattr("earwitness.workflows.placing._MOST_OVERDUE_MS", inf)
    soundfile.write("line.wav", clip("Great")[:3200], 8000)


@pytest.fixture
def cli():
    """Run a command, check its exit code, and give its JSON lines as `rows`."""

    def run(*words, code=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        if "--json" in words:
            result.rows = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def every_store_in_postgres(request):
    """With --postgres, each folder has a database. A copy of a folder gets a copy of that."""
    if not request.config.getoption("--postgres"):
        yield
        return
    server, own = request.getfixturevalue("postgres"), Project.elsewhere.fget

    def elsewhere(project):
        if project.settings.storage.database_env:
            return own(project)
        note = project.folder / ".earwitness" / "postgres"
        home, _, address = note.read_text().partition("\n") if note.exists() else ("", "", "")
        if home != str(project.folder):
            note.parent.mkdir(mode=0o700, exist_ok=True)
            note.write_text(f"{project.folder}\n{(address := server.database(address))}")
        return own(project)._replace(database=address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Project, "elsewhere", property(elsewhere))
        yield
