"""Cases and plans, as files in the user's repository."""

import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from earwitness.config.scenarios import clip_sha256, is_persona, is_scenario, scenario_in
from earwitness.config.settings import FILE_NAME
from earwitness.config.yaml_files import SUFFIXES, checked, dumped, load_mapping
from earwitness.core.case import Case
from earwitness.core.errors import InputError
from earwitness.core.plan import Plan

CASE_SCHEMA, PLAN_SCHEMA = "case.schema.json", "plan.schema.json"
MAX_CASE_BYTES = 16 * 2**20


def load_plan(path: Path) -> Plan:
    return checked(Plan, path, load_mapping(path, typed=True))


def _files_under(root: Path) -> Iterator[Path]:
    """`rglob` would pass over a folder that we may not read, and so over its cases."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for folder, _, names in root.walk(on_error=refuse):
        paths = (folder / name for name in names if not name.startswith("."))
        yield from (each for each in paths if each.suffix.lower() in SUFFIXES)


def load_suite(paths: Sequence[Path], only: Sequence[str] = ()) -> dict[Path, Case]:
    """A case's id is its path in its folder. One bad file stops all, since a suite is one test."""
    found: dict[Path, Case] = {}
    for root in paths:
        if not root.exists():
            raise InputError(f"{root}: no such folder; `earwitness freeze` makes a suite")
        for path in sorted(_files_under(root)) if root.is_dir() else [root]:
            id_ = path.stem if path == root else path.relative_to(root).with_suffix("").as_posix()
            if path.name != FILE_NAME and (
                not only or any(fnmatchcase(id_, each) for each in only)
            ):
                given = load_mapping(path, typed=True, most_bytes=MAX_CASE_BYTES)
                if is_scenario(given):
                    found[path] = scenario_in(path, {"id": id_} | given)
                elif not ("arms" in given or is_persona(given)):  # they may lie beside the cases
                    found[path] = _with_clip(path, checked(Case, path, {"id": id_} | given))
    for pattern in only or "*":
        if not any(fnmatchcase(case.id, pattern) for case in found.values()):
            raise InputError(
                f"{paths[0]}: it has no case" + f" that matches {pattern}" * bool(only)
            )
    ids: dict[str, Path] = {}
    for path, case in found.items():
        if ids.setdefault(case.id, path) != path:
            raise InputError(f"{path} and {ids[case.id]} are both called {case.id}; rename one")
    return found


def is_case(path: Path) -> bool:
    """Among a repository's other YAML. A broken case counts, so that it fails and is not lost."""
    if path.suffix.lower() not in SUFFIXES:
        return False
    try:
        keys = list(load_mapping(path, most_bytes=MAX_CASE_BYTES))
    except InputError:
        keys = re.findall(r"^(\w+):", path.read_text("utf-8-sig", "replace"), re.MULTILINE)
    marks = {"history", "expect", "rule", "clip", "opening", "persona"}
    found = set(map(str.lower, keys))
    has_both = found & {"goal", "script"} and found & {"facts", "expected", "manner"}
    return bool(marks & found or has_both)


def _with_clip(path: Path, case: Case) -> Case:
    if case.clip is None:
        return case
    return case.model_copy(update={"clip_sha256": clip_sha256(path, case.clip)})


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name)[-120:].strip(".-") or "case"


def free_path(folder: Path, name: str, text: str) -> Path:
    """Where this case is, or else a name that no other has."""
    stem, number = file_stem(name), 1
    while (
        path := folder / f"{stem}{f'-{number}' * (number > 1)}.yaml"
    ).exists() and path.read_bytes() != text.encode():
        number += 1
    return path


def case_text(case: Case) -> str:
    given = case.model_dump(mode="json", exclude_defaults=True, exclude={"id"})
    return f"# yaml-language-server: $schema={CASE_SCHEMA}\n{dumped(given)}"


def write_schema(folder: Path, name: str, schema: dict[str, Any]) -> None:
    (folder / name).write_text(json.dumps(schema, indent=1) + "\n")
