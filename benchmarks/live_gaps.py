"""Phone an agent whose every delay is programmed, and see how far our gaps are from those."""

import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import soxr

import earwitness
from benchmarks.common import arguments, public_module, table
from benchmarks.line_agents import Delayed, serving
from earwitness.audio.pcm import TELEPHONE

CALLS, LINES, MARGIN_S = 20, 5, 0.03


def clips(splicing, folder):
    """At 8 kHz, with `MARGIN_S` before and after the edges that the splicing script finds."""
    for samples in splicing.read_folder(folder):
        samples, start, end = vars(splicing.to_clip(samples)).values()
        margin = round(MARGIN_S * splicing.RATE)
        if start == margin and len(samples) == end + margin:
            narrow = soxr.resample(samples * 0.07, splicing.RATE, 8000).astype(np.float32)
            # A floor of one step, so that the agent can tell a pause from the end.
            yield np.where(np.abs(narrow) < 3e-4, np.float32(3e-4), narrow).clip(-1, 1)


def main():
    public = arguments(__doc__).parse_args().public
    splicing, rows = public_module(public, "splice_calls"), []
    voices = list(clips(splicing, public / "data/agent-voice"))
    replies = [(TELEPHONE.encode(each), MARGIN_S) for each in voices]
    with (
        tempfile.TemporaryDirectory() as folder,
        earwitness.Project(folder, transcriber=None) as project,
    ):
        project.store  # noqa: B018
        for caller, lines in (
            ("synthetic", voices),
            ("people", clips(splicing, public / "data/an4")),
        ):
            paths = []
            for at, samples in enumerate(lines):
                soundfile.write(path := Path(folder, f"{caller}{at}.wav"), samples, 8000)
                paths.append(path)
            for style in "paced", "burst":
                with (
                    serving(Delayed, replies, MARGIN_S) as (url, delays),
                    ThreadPoolExecutor(CALLS) as pool,
                ):

                    def call(number, url=f"{url}/{style}", paths=paths):
                        said = random.Random(number).sample(paths, LINES)
                        return earwitness.call(
                            f"{url}/{number}",
                            *said,
                            protocol="twilio",
                            greeting_s=0,
                            project=project,
                        )

                    calls = list(pool.map(call, range(CALLS)))
                errors, lost = [], 0
                for number, each in enumerate(calls):
                    gaps, true = [r.gap.duration_ms for r in each.replies], delays[str(number)]
                    errors += list(np.subtract(gaps, true)) if len(gaps) == len(true) else []
                    lost += len(true) * (len(gaps) != len(true))
                sizes = np.quantile(np.abs(errors), [0.5, 0.95, 1])
                rows.append(
                    [
                        caller,
                        style,
                        len(errors),
                        lost,
                        f"{np.mean(errors):+.0f}",
                        *map(round, sizes),
                    ]
                )
    table(
        ["Caller", "Agent", "Replies", "Not matched", "Bias, ms", "Median error", "p95", "Worst"],
        rows,
    )


if __name__ == "__main__":
    main()
