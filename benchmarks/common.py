"""What the benchmarks share: the folder of public material, timed processes and tables."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

EARWITNESS = Path(sys.executable).with_name("earwitness")


class Run(NamedTuple):
    output: str
    wall_s: float
    cpu_s: float
    peak_mb: float


def arguments(doc, *, corpus=False):
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("public", type=Path, help="the folder that holds data/ and timing/")
    if corpus:
        parser.add_argument(
            "corpus", type=Path, help="a split that training.corpus wrote: OUT/test"
        )
    return parser


def public_module(public, name):
    sys.path.append(str(public / "timing"))
    return importlib.import_module(name)


# Linux starts a child's peak memory at its parent's, so a tiny process does the launching.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run(*command, cwd=None, codes=(0,)):
    """Run a whole process, so that its start-up counts."""
    words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=cwd)
    if done.returncode not in codes or "Traceback" in done.stderr:
        sys.exit(f"{command[:3]} failed:\n{done.stdout[-2000:]}{done.stderr}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    return Run(output, *map(float, figures.split()))


def table(header, rows):
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
