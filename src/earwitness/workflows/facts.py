"""Add what the system of record knows to stored calls, from a table or from a user's function."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from earwitness.config.plugins import load_object
from earwitness.core.errors import InputError
from earwitness.store.admitting import add_facts
from earwitness.store.calls import StoredCall
from earwitness.store.database import batches
from earwitness.tables import cells
from earwitness.tables.json_rows import SUFFIXES, place, read_json
from earwitness.tables.reading import Wanted, read_table
from earwitness.tables.records import records
from earwitness.text.entities import kind_of
from earwitness.workflows.browse import require_calls
from earwitness.workflows.intake import Imported
from earwitness.workflows.project import Project

_SHEETS_DAY_0 = date(1899, 12, 30)


def _rows(path: Path, errors: list[str]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each row's place, its call's id and its facts. Only JSON can hold a list."""
    if path.suffix.lower() in SUFFIXES:
        for row in read_json(path):
            if isinstance(row, InputError):
                errors.append(str(row))
                continue
            for each in row.value if isinstance(row.value, list) else [row.value]:
                keys = (
                    [key for key in each if cells.name(key) == "id"]
                    if isinstance(each, dict)
                    else []
                )
                if keys:
                    yield place(path, row.line), str(each.pop(keys[0])), each
                else:
                    errors.append(f"{place(path, row.line)}: it needs the call's id")
        return
    table = records(read_table(path, Wanted(["id"], None)), ["id"], ())
    for at, number in enumerate(table.rows.tolist()):
        texts = {name: column.texts[column.codes[at]] for name, column in table.columns.items()}
        name = texts.pop("id")
        try:
            facts = {k: _as_typed(k, v) for k, v in texts.items() if not cells.is_blank(v)}
        except ValueError as error:
            errors.append(f"{path}, row {number}: {error}")
        else:
            yield f"{path}, row {number}", name, facts


def _as_typed(name: str, text: str) -> str:
    """Undo what a spreadsheet does to a number or a date, or the agent would be blamed for it."""
    if re.fullmatch(r"\d(\.\d+e[-+]?|e[-+])\d{1,2}", text, re.IGNORECASE):
        if kind_of(name) not in {"amount", "count"}:
            raise ValueError(f"{name} was rounded to {text}; format its column as text")
        return f"{Decimal(text):f}"
    if kind_of(name) == "date" and re.fullmatch(r"[3-5]\d{4}(\.\d+)?", text):
        return str(_SHEETS_DAY_0 + timedelta(int(text[:5])))
    return re.sub(r"(?<=\d)\s(?=\d{3}(?!\d))", "", text) if kind_of(name) == "amount" else text


def import_facts(*paths: str | os.PathLike[str], project: Project | None = None) -> Imported:
    """From a table with a row for each call: its `id`, ours or its source's, and any facts."""
    project, result = project or Project(), Imported()
    require_calls(project)
    wanted: list[tuple[str, dict[str, Any], str]] = []
    for where, name, facts in (row for path in paths for row in _rows(Path(path), result.errors)):
        try:
            wanted.append((project.store.calls.resolve(cells.identifier(name)), facts, where))
        except InputError as error:
            result.errors.append(f"{where}: {error}")
    for batch in batches(wanted, 200):
        with project.store.database.writing() as connection:
            for id_, facts, where in batch:
                try:
                    is_new = add_facts(connection, id_, facts, where) == "updated"
                except InputError as error:
                    result.errors.append(f"{where}: {error}")
                    continue
                result.updated += is_new
                result.duplicates += not is_new
    return result


class FactFinder:
    """Asks the configured function about each call that is scored, until it has an answer."""

    def __init__(self, project: Project) -> None:
        self._project, self._name = project, project.settings.facts
        self._function = load_object(self._name, project.folder) if self._name else None
        if self._name and not callable(self._function):
            raise InputError(f"facts: {self._name} must be a function of a call")
        self.waiting: set[str] = set()
        self.problems = Counter[str]()

    def add_to(self, stored: StoredCall) -> StoredCall:
        if not callable(self._function) or stored.call.redacted:
            return stored
        try:
            facts = self._function(stored.call)
            if not isinstance(facts, Mapping | None):
                raise TypeError("it must return a dict or None")
            plain = None if facts is None else to_jsonable_python(dict(facts))
        except Exception as error:  # it is the user's own, and the other scores must go on
            self.problems[f"no facts: {self._name} raised {type(error).__name__}: {error}"] += 1
            plain = None
        if plain is None:
            self.waiting.add(stored.call.id)
            return stored
        store = self._project.store
        with store.database.writing() as connection:
            add_facts(connection, stored.call.id, plain, str(self._name))
        return next(store.calls.get([stored.call.id]))
