"""Tables of outcomes, for tests."""

import csv
from pathlib import Path

import numpy as np

import earwitness


def rows_of(*arms, paired=True, **more):
    """Arms a, b, ... with the metric `m`. A case's value may be a list of repeats."""
    return [
        {"case": case if paired else f"{arm}{case}", "arm": arm, "m": value}
        | ({"repeat": repeat} if np.ndim(tries) else {})
        | {name: columns[at][case] for name, columns in more.items()}
        for at, (arm, values) in enumerate(zip("abcdefgh", arms, strict=False))
        for case, tries in enumerate(values)
        for repeat, value in enumerate(np.atleast_1d(tries).tolist())
    ]


def paired_cells(both, only_a, only_b, neither):
    counts = [both, only_a, only_b, neither]
    return rows_of(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts))


def compare(table, metric="m", baseline="a", **more):
    return earwitness.compare(table, metric=metric, baseline=baseline, **more)


def saved(rows, name="runs.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return name
