"""A rater's queue as a spreadsheet, out and back."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from earwitness.core.errors import InputError
from earwitness.core.labelling import NOT_APPLICABLE, Item, Rubric, person
from earwitness.core.score import Score
from earwitness.tables import cells
from earwitness.tables.reading import Wanted, read_table
from earwitness.tables.table import heading
from earwitness.tables.writing import replacing, write_csv
from earwitness.workflows.blind import blind
from earwitness.workflows.project import Project
from earwitness.workflows.rounds import put_labels, queue, round_named

_CELL_CHARACTERS = 32_000
"""Excel's limit is a little more."""
_SPELLINGS = {"1": "pass", "0": "fail", "n/a": NOT_APPLICABLE, "na": NOT_APPLICABLE}
_ITEM = "item-"
"""Or a spreadsheet would take some ids for numbers."""


def _column(criterion: str) -> str:
    return f"answer_{criterion}"


def export_labels(
    round_id: str, rater: str, path: str | os.PathLike[str], *, project: Project | None = None
) -> int:
    """Write a rater's queue as a spreadsheet.

    Gives how many calls it has. It holds their words as they were said, and their own labels."""
    project, target = project or Project(), Path(path)
    round_, rater = round_named(round_id, project), person(rater)
    rubric, items = round_.rubric, queue(round_, rater, project)
    if rubric.hears:
        raise InputError(
            f"{rubric.scorer} is about the audio, so it is labelled in `earwitness serve`"
        )
    if target.suffix.lower() != ".csv" or target.exists():
        raise InputError(f"{target}: name a .csv file that is not there yet")
    asked = "\n".join(f"{name}: {text}" for name, text in rubric.criteria.items())
    rows = []
    for item, label in items:
        shown = blind(item, round_, project)
        text = "\n".join(
            [
                *(f"{each.speaker}: {each.text}" for each in shown.lines),
                f"({shown.ending})" * bool(shown.ending),
            ]
        )
        starts = enumerate(range(0, len(text), _CELL_CHARACTERS), 1)
        rows.append(
            {"item": _ITEM + item.id, "rater": rater, "note": label and label.reason}
            | {_column(name): label and label.parts[name] for name in rubric.criteria}
            | {"rubric": f"{asked}\nAnswer with one of: {', '.join(rubric.answers)}"}
            | (
                {"instructions": (shown.instructions or "")[:_CELL_CHARACTERS]}
                if round_.shows_prompt
                else {}
            )
            | {
                "transcript" + f"_{n}" * (n > 1): text[at : at + _CELL_CHARACTERS]
                for n, at in starts
            }
        )
    with replacing(target) as draft:
        write_csv(draft, dict.fromkeys((name for row in rows for name in row), str), rows)
    project.store.copies.add([item.call_id for item, _ in items], str(target.absolute()))
    return len(items)


def _unguarded(text: str) -> str:
    """Without the mark that kept a spreadsheet from running it."""
    return re.sub(r"^'\s*(?=[-=+@])", "", text)


def _answer(text: str, rubric: Rubric) -> str:
    known = {heading(each): each for each in rubric.answers}
    if rubric.scale == "verdict":
        text = _SPELLINGS.get(text.casefold()) or _SPELLINGS.get(str(cells.outcome(text)), text)
    return known.get(heading(text).removesuffix(".0").removesuffix(",0"), text)


def _rows(path: Path, sheet: str | None) -> Iterator[tuple[int, dict[str, str]]]:
    table = read_table(path, Wanted(["item", "rater"], None), sheet)
    for at, number in enumerate(table.rows.tolist()):
        row = {heading(name): each.texts[each.codes[at]] for name, each in table.columns.items()}
        if any(row.values()):
            yield number, row


def import_labels(
    *paths: str | os.PathLike[str], sheet: str | None = None, project: Project | None = None
) -> int:
    """Take filled-in spreadsheets back, and give how many labels they had.

    If any row is bad, none is stored.
    """
    project = project or Project()
    rounds = {each.id: each for each in project.store.labels.rounds()} if project.has_store else {}
    items = {each.id: each for each in project.store.labels.items(list(rounds))} if rounds else {}
    found: dict[tuple[str, str], dict[Item, Score]] = {}
    answered = set()
    for path, number, row in ((e, *each) for e in paths for each in _rows(Path(e), sheet)):
        try:
            if (item := items.get(row["item"].casefold().removeprefix(_ITEM))) is None:
                raise InputError(
                    f"no round here has {row['item'][:40]!r}; if its call was erased, delete "
                    "the row"
                )
            round_, rater = rounds[item.round_id], person(_unguarded(row["rater"]))
            if rater not in round_.raters:
                raise InputError(f"{rater} is none of {', '.join(round_.raters)}")
            columns = {name: heading(_column(name)) for name in round_.rubric.criteria}
            if lacking := [each for each in columns.values() if each not in row]:
                raise InputError(f"it needs the column {lacking[0]}")
            answers = {name: _answer(row[each], round_.rubric) for name, each in columns.items()}
            if any(answers.values()):
                answered.add(path)
                score = round_.rubric.score(answers, _unguarded(row.get("note", "")))
                if found.setdefault((round_.id, rater), {}).setdefault(item, score) != score:
                    raise InputError("an earlier row gives this item another label")
        except InputError as error:
            raise InputError(f"{path}, row {number}: {error}") from None
    for path in (each for each in paths if each not in answered):
        raise InputError(f"{path}: no answer is filled in")
    for (round_id, rater), labels in found.items():
        put_labels(rounds[round_id], rater, list(labels.items()), project)
    return sum(map(len, found.values()))
