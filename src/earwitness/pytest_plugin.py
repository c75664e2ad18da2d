"""Collect cases as tests. It does nothing until an agent is named, and loads nothing till then."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from earwitness.core.case import Case
    from earwitness.verdicts.suites import CaseResult

_RESULTS = pytest.StashKey[dict[tuple[Path, str], "CaseResult"]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("earwitness")
    for name, about in (
        ("agent", "replay cases against this agent"),
        ("repeats", "tries at each case"),
    ):
        group.addoption(f"--earwitness-{name}", help=about)
        parser.addini(f"earwitness_{name}", about)


def _setting(config: pytest.Config, name: str) -> str:
    return str(config.getoption(f"earwitness_{name}") or config.getini(f"earwitness_{name}"))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if _setting(parent.config, "agent"):
        from earwitness.config.suites import is_case

        if is_case(file_path):
            return CaseFile.from_parent(parent, path=file_path)
    return None


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        case = _case_in(self.path)
        count = case.scenario.draws if case and case.scenario else 1
        for draw in [f"#{number + 1}" for number in range(count)] if count > 1 else [""]:
            yield CaseItem.from_parent(self, name=self.path.stem + draw, draw=draw)


class CaseItem(pytest.Item):
    def __init__(self, *, draw: str, **given: Any) -> None:
        super().__init__(**given)
        self._key = self.path, draw

    def setup(self) -> None:
        from earwitness.core.errors import EarwitnessError

        results = self.config.stash.setdefault(_RESULTS, {})
        try:
            if self._key not in results:
                results |= self._run({path for path, _ in results})
        except EarwitnessError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if results[self._key].status == "error":
            pytest.fail(results[self._key].reason, pytrace=False)

    def _run(self, done: set[Path]) -> dict[tuple[Path, str], CaseResult]:
        """All that pytest selected are one run, so that they go at once. xdist's go one by one.

        Scenarios and frozen turns cannot share a run.
        """
        from earwitness.config.suites import load_suite
        from earwitness.core.errors import EarwitnessError
        from earwitness.workflows.project import Project
        from earwitness.workflows.replay import replay

        own = load_suite([self.path])[self.path]
        others = [] if "PYTEST_XDIST_WORKER" in os.environ else self.session.items
        due = {each.path for each in others if isinstance(each, CaseItem)} - done
        paths = [
            each
            for each in sorted({self.path, *due})
            if each.parent == self.path.parent
            and (case := _case_in(each))
            and bool(case.scenario) == bool(own.scenario)
        ]
        files = {case.id: path for path, case in load_suite(paths).items()}
        if not (repeats := _setting(self.config, "repeats") or "1").isdecimal():
            raise EarwitnessError(f"earwitness's repeats must be a number, not {repeats!r}")
        with Project(self.config.rootpath) as project:
            agent = _setting(self.config, "agent")
            run = replay(paths, agent, repeats=int(repeats), project=project)
        if not run.is_sound:
            raise EarwitnessError(run.reason)
        found = {}
        for each in run.cases:
            id_ = each.id if each.id in files else each.id.rpartition("#")[0]
            found[files[id_], each.id.removeprefix(id_)] = each
        return found

    def runtest(self) -> None:
        from earwitness.render.ci import details

        result = self.config.stash[_RESULTS][self._key]
        if result.is_known:
            pytest.xfail(str(result.case.known_failure))
        if result.status != "pass":
            pytest.fail(details(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _case_in(path: Path) -> Case | None:
    """A bad file is its own test's error."""
    from earwitness.config.suites import load_suite
    from earwitness.core.errors import InputError

    try:
        return load_suite([path]).get(path)
    except InputError:
        return None
