import json
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from click.testing import CliRunner
from hypothesis import settings

from earwitness import Project
from earwitness.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--full", action="store_true", help="add the tests that need Chromium or Whisper"
    )
    parser.addoption("--peers", action="store_true", help="add those that need the vendors' SDKs")


def pytest_collection_modifyitems(config, items):
    for mark in ("full", "peers"):
        if not config.getoption(f"--{mark}"):
            config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(mark)])
            items[:] = [item for item in items if not item.get_closest_marker(mark)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and any(map(item.config.getoption, ["--full", "--peers"])):
        report.outcome = "failed"  # nothing may be skipped in the full run
    return report


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "earwitness.yaml").write_text("transcriber: off\n")
    with Project(tmp_path) as opened:
        yield opened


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
