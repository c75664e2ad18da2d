"""Check judges against people, from a table with a row for each label."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from earwitness.core.errors import InputError
from earwitness.stats.estimate import Bools, Floats, Ints
from earwitness.tables import cells
from earwitness.tables.reading import Source, Wanted, read_table
from earwitness.tables.records import records
from earwitness.tables.table import Column, Table
from earwitness.verdicts import judges
from earwitness.verdicts.labels import NONE, Agreement, Labels, Rater, Scale

MAX_RATERS = 1000
_IS_PERSON = {"person": True, "human": True, "judge": False, "model": False, "llm": False}


def agreement(
    table: Source,
    *,
    scale: Scale = "nominal",
    order: Sequence[str] = (),
    rate: str | None = None,
    judge: str | None = None,
    sheet: str | None = None,
) -> Agreement:
    """Check people against each other, and judges against them.

    `order` lists labels that are words, lowest first. `rate` is a label whose rate to correct.

    With `judge`, the other judges are left out.
    """
    if scale not in get_args(Scale):
        raise InputError(f"the scale is nominal, ordinal or interval, and not {scale!r}")
    if order and scale == "nominal":
        scale = "ordinal"
    wanted = Wanted(["item", "rater", "kind", "label"], ["probability"])
    rows = records(read_table(table, wanted, sheet), ["item", "rater", "kind"], ["label"])
    items, raters = rows["item"].merged(cells.identifier), rows["rater"].merged(cells.name)
    if len(raters.texts) > MAX_RATERS:
        raise InputError(f"{rows.source}: it has over {MAX_RATERS:,} raters")
    codes, levels, places = _labels(rows, scale, order)
    is_person = _kinds(rows, raters)
    kept = _once_each(rows, items, raters, codes)
    by_rater = np.split(kept, np.flatnonzero(np.diff(raters.codes[kept])) + 1)
    people: dict[str, Rater] = {}
    others: dict[str, Rater] = {}
    for name, own in zip(raters.texts, by_rater, strict=True):
        (people if is_person[own[0]] else others)[name] = Rater(items.codes[own], codes[own])
    if judge is not None:
        known = ", ".join(list(others)[:20]) or "none"
        others = {n: each for n, each in others.items() if cells.name(n) == cells.name(judge)}
        if not others:
            raise InputError(f"{rows.source}: there is no judge {judge!r}; its judges are {known}")
    if not (labelled := is_person & (codes != NONE)).any():
        raise InputError(f"{rows.source}: no person gave a label, and judges are checked by theirs")
    chances = None if rate is None else _chances(rows, items, labelled)
    labels = Labels(items.texts, levels, scale, places, people, others, chances, bool(order))
    return judges.agreement(labels, None if rate is None else _level(levels, str(rate)))


def _labels(
    rows: Table, scale: Scale, order: Sequence[str]
) -> tuple[Ints, list[str], Floats | None]:
    """Each row's level, the levels' names, and their places on the scale."""
    column = rows["label"]
    is_word = ~column.where(lambda text: cells.is_blank(text) or cells.is_number(text))
    key = cells.name if order or _tells_synonyms_apart(rows, column) else cells.outcome
    if not order and (scale != "nominal" or (key is cells.outcome and not is_word.any())):
        try:
            values = cells.numbers(rows, column).values
        except InputError as error:
            raise InputError(f"{error}. For words, list them lowest first in --order") from None
        known = ~np.isnan(values)
        places, first, inverse = np.unique(values[known], True, True)
        codes = np.full(len(values), NONE)
        codes[known] = inverse
        spelt = (column.texts[at] for at in column.codes[known][first])
        names = [
            text if text.isalpha() else f"{value:.12g}"
            for text, value in zip(spelt, places, strict=True)
        ]
        return codes, names, None if scale == "nominal" else places
    column = column.merged(key)
    levels = [each.strip() for each in order] or sorted(
        (text for text in column.texts if not cells.is_blank(text)), key=key
    )
    level_of = {key(text): at for at, text in enumerate(levels)}
    for text in column.texts:
        if key(text) not in level_of and not cells.is_blank(text):
            raise rows.cell_error(column, text, "that is not in --order")
    by_text = np.array([level_of.get(key(text), NONE) for text in column.texts])
    return by_text[column.codes], levels, np.arange(len(levels), dtype=float) if order else None


def _tells_synonyms_apart(rows: Table, labels: Column) -> bool:
    """Whether anyone uses both `ok` and `correct`, say, which are then two labels."""
    words, raters = labels.merged(cells.name), rows["rater"]
    used = np.unique(raters.codes * len(words.texts) + words.codes).tolist()
    spelt = [(each // len(words.texts), words.texts[each % len(words.texts)]) for each in used]
    meant = [(rater, cells.outcome(text)) for rater, text in spelt if text.isalpha()]
    return len(set(meant)) < len(meant)


def _kinds(rows: Table, raters: Column) -> Bools:
    column = rows["kind"]
    for text in column.texts:
        if cells.name(text) not in _IS_PERSON:
            raise rows.cell_error(column, text, "write person or judge")
    is_person = column.where(lambda text: _IS_PERSON[cells.name(text)])
    first = np.unique(raters.codes, return_index=True)[1]
    if (changed := is_person != is_person[first][raters.codes]).any():
        name = raters.texts[raters.codes[changed.argmax()]]
        raise rows.error(changed, f"{name} is a person in one row and a judge in another")
    return is_person


def _once_each(rows: Table, items: Column, raters: Column, codes: Ints) -> Ints:
    """One row for each rater and item, by rater. A label wins over an empty answer."""
    keys = raters.codes * len(items.texts) + items.codes
    order = np.lexsort((codes == NONE, keys))
    again = np.diff(keys[order], prepend=-1) == 0
    clashes = again & (codes[order] != NONE) & (codes[order] != np.roll(codes[order], 1))
    if clashes.any():
        row = order[clashes].min()
        raise rows.error(
            np.arange(len(rows)) == row,
            f"{raters.texts[raters.codes[row]]} has already given item "
            f"{items.texts[items.codes[row]]} another label; keep one, or name a second rater",
        )
    return np.asarray(order[~again])


def _chances(rows: Table, items: Column, labelled: Bools) -> Floats | None:
    if (column := rows.get("probability")) is None:
        return None
    given = cells.numbers(rows, column).values
    if (bad := labelled & ~((given > 0) & (given <= 1))).any():
        raise rows.error(bad, "a person's label needs a probability above 0 and up to 1")
    chances = np.ones(len(items.texts))
    chances[items.codes[labelled]] = given[labelled]
    if (bad := labelled & (chances[items.codes] != given)).any():
        raise rows.error(bad, "another label of this item has another probability")
    return chances


def _level(levels: list[str], label: str) -> int:
    for key in (cells.name, cells.outcome):
        if matches := [at for at, each in enumerate(levels) if key(each) == key(label)]:
            return matches[0]
    raise InputError(f"--rate {label}: no label is that; the labels are {', '.join(levels[:20])}")
