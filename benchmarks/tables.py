"""`compare` and `agreement` on small and large tables, beside pandas with statsmodels."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas

from benchmarks.common import EARWITNESS, run, table

PEER = """
import sys, pandas
from statsmodels.stats.contingency_tables import mcnemar
wide = pandas.read_csv(sys.argv[1]).pivot(index="case", columns="arm", values="success")
print(mcnemar(pandas.crosstab(wide.old, wide.new), exact=True).pvalue)
"""
API = """
import sys, earwitness
earwitness.compare(sys.argv[1], metric="success", baseline="old")
"""


def outcomes(random, rows):
    return pandas.DataFrame(
        {
            "case": [f"case-{at}" for _ in range(2) for at in random.permutation(rows // 2)],
            "arm": np.repeat(["old", "new"], rows // 2),
            "success": (random.random(rows) < np.repeat([0.6, 0.9], rows // 2)).astype(int),
            "latency_ms": random.lognormal(np.repeat([7, 6], rows // 2), 0.5).round(1),
        }
    )


def labels(random, rows):
    truth = np.tile(random.random(rows // 4) < 0.7, 4)
    return pandas.DataFrame(
        {
            "item": np.tile(np.arange(rows // 4), 4),
            "rater": np.repeat(["a", "b", "c", "d"], rows // 4),
            "kind": np.repeat(["person", "judge"], rows // 2),
            "label": np.where(truth ^ (random.random(rows) < 0.02), "pass", "fail"),
        }
    )


def main():
    random, results = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        csv, jsonl, xlsx, rated = (Path(folder, n) for n in ("a.csv", "a.jsonl", "a.xlsx", "b.csv"))
        for rows in (400, 100_000, 1_000_000):
            frame = outcomes(random, rows)
            frame.to_csv(csv, index=False)
            frame.to_json(jsonl, orient="records", lines=True)
            labels(random, rows).to_csv(rated, index=False)
            compare = [EARWITNESS, "compare", "--baseline=old", "--json"]
            commands = {
                "`compare`, a rate, CSV": [*compare, csv, "--metric=success"],
                "The same by pandas and statsmodels": [sys.executable, "-c", PEER, csv],
                "`earwitness.compare()`, with Python's start": [sys.executable, "-c", API, csv],
                "`compare`, a p95, CSV": [*compare, csv, "--metric=latency_ms:p95:lower"],
                "`compare`, a rate, JSON Lines": [*compare, jsonl, "--metric=success"],
                "`agreement`": [EARWITNESS, "agreement", rated, "--json"],
            }
            if rows <= 100_000:
                frame.to_excel(xlsx, index=False)
                commands["`compare`, a rate, xlsx"] = [*compare, xlsx, "--metric=success"]
            for name, command in commands.items():
                done = min((run(*command) for _ in range(3)), key=lambda each: each.wall_s)
                assert "compare`" not in name or json.loads(done.output)["verdict"] == "pass"
                results.setdefault(name, []).append(f"{done.wall_s:.2f} s, {done.peak_mb:.0f} MB")
    table(
        ["Rows", "400", "100,000", "1,000,000"],
        [[name, *cells, *[""] * (3 - len(cells))] for name, cells in results.items()],
    )


if __name__ == "__main__":
    main()
