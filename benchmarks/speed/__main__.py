"""Wall time and peak memory of whole processes, for each command and public function."""

import os
import re
import shlex
import sys
import tempfile
from contextlib import chdir, nullcontext
from pathlib import Path

from platform_servers import KEY, Platform, serving
from suites import model
from vendors import T0

import earwitness
from benchmarks.common import EARWITNESS, arguments, run, table
from benchmarks.speed import endpoints, inputs
from benchmarks.speed.steps import GROUPS, Step

VERDICTS = 0, 1, 3


def timed(steps, size, in_python, url):
    """A cell for each step."""
    vapi = Platform("vapi")
    for number in range(size):
        vapi.add(number, T0 + number)
    with serving(vapi) as platform:
        given = {"url": url, "platform": platform.url, "tenth": size // 10}
        for step in steps:
            if not isinstance(step, Step):
                step(url)
                continue
            if not (line := step.python if in_python else step.command):
                yield ""
                continue
            line = line.format(**given)
            names = ", ".join(set(re.findall(r"(\w+)\(", line)) & set(earwitness.__all__))
            program = [sys.executable, "-c", f"from earwitness import {names}; {line}"]
            done = run(*program if in_python else [EARWITNESS, *shlex.split(line)], codes=VERDICTS)
            yield f"{done.wall_s:.1f}, {done.peak_mb:.0f}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=GROUPS, nargs="*", default=GROUPS)
    parser.add_argument("--into", type=Path, help="a new folder, in which the projects are kept")
    given = parser.parse_args()
    public, os.environ["VAPI_API_KEY"] = given.public.resolve(), KEY
    kept = nullcontext(given.into.resolve()) if given.into else tempfile.TemporaryDirectory()
    with kept as scratch, model(inputs.answer) as server:
        for group in given.only:
            title, write, steps, sizes = GROUPS[group]
            columns = {}
            for in_python, face in enumerate(["Command", "Python"]):
                for size, more in zip(sizes, ["", ", ten times"], strict=False):
                    (folder := Path(scratch, f"{group}-{face}-{size}")).mkdir(parents=True)
                    with chdir(folder):
                        write(public, size)
                        columns[face + more] = list(timed(steps, size, in_python, server.url))
                    server.requests.clear()
            names = [each.name for each in steps if isinstance(each, Step)]
            table([title, *columns], zip(names, *columns.values(), strict=True))
        served = {}
        for folder in sorted(Path(scratch).glob("*-Command-*-served")):
            with chdir(folder):
                served[f"{int(folder.name.split('-')[2]):,} calls"] = endpoints.timed(public)
        if names := next(iter(served.values()), ()):
            rows = ([name, *(f"{each[name]:,.0f}" for each in served.values())] for name in names)
            table(["Median, in ms", *served], rows)


if __name__ == "__main__":
    main()
