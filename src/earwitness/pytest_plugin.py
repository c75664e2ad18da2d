"""Collect cases as tests. It does nothing until an agent is named, and loads nothing till then."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from earwitness.verdicts.suites import CaseResult

_RESULTS = pytest.StashKey[dict[Path, "CaseResult"]]()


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
        yield CaseItem.from_parent(self, name=self.path.stem)


class CaseItem(pytest.Item):
    def setup(self) -> None:
        """All that pytest selected are one run, so that they go at once. xdist's go one by one."""
        from earwitness.config.suites import load_suite
        from earwitness.core.errors import EarwitnessError
        from earwitness.workflows.project import Project
        from earwitness.workflows.replay import replay

        results, config = self.config.stash.setdefault(_RESULTS, {}), self.config
        try:
            if self.path not in results:
                load_suite([self.path])
                others = [] if "PYTEST_XDIST_WORKER" in os.environ else self.session.items
                due = [
                    each.path
                    for each in others
                    if isinstance(each, CaseItem)
                    and each.path not in results
                    and each.path.parent == self.path.parent
                ]
                paths = [each for each in sorted({self.path, *due}) if _is_readable(each)]
                cases = {case.id: path for path, case in load_suite(paths).items()}
                if not (repeats := _setting(config, "repeats") or "1").isdecimal():
                    raise EarwitnessError(f"earwitness's repeats must be a number, not {repeats!r}")
                with Project(config.rootpath) as project:
                    agent = _setting(config, "agent")
                    run = replay(paths, agent, repeats=int(repeats), project=project)
                if not run.is_sound:
                    raise EarwitnessError(run.reason)
                results |= {cases[each.id]: each for each in run.cases}
        except EarwitnessError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if results[self.path].status == "error":
            pytest.fail(results[self.path].reason, pytrace=False)

    def runtest(self) -> None:
        from earwitness.render.ci import details

        result = self.config.stash[_RESULTS][self.path]
        if result.is_known:
            pytest.xfail(str(result.case.known_failure))
        if result.status != "pass":
            pytest.fail(details(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _is_readable(path: Path) -> bool:
    """A bad file is its own test's error."""
    from earwitness.config.suites import load_suite
    from earwitness.core.errors import InputError

    try:
        return bool(load_suite([path]))
    except InputError:
        return False
