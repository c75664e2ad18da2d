"""Reply gaps on spliced calls: accuracy and speed, beside each peer, in one run."""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.common import EARWITNESS, arguments, public_module, run, table
from benchmarks.peers import PEERS


def main():
    parser = arguments(__doc__, corpus=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS)
    parser.add_argument("--noise", type=Path, help="other noises than the split's own")
    args = parser.parse_args()
    score = public_module(args.public, "score_gaps").score
    commands = {"earwitness": [EARWITNESS, "timing", "--caller", "left", "--json"]}
    commands |= {peer: [sys.executable, "-m", "benchmarks.peers", peer] for peer in args.peers}
    voices = [f"--{kind}={args.corpus / kind}" for kind in ("callers", "agents")]
    voices.append(f"--noise={args.noise or args.corpus / 'noise'}")

    scores, speeds = defaultdict(list), defaultdict(list)
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            splicer = args.public / "timing" / "splice_calls.py"
            run(sys.executable, splicer, folder, "--calls=12", f"--seed={seed}", *voices)
            files = sorted(Path(folder).glob("*.wav"))
            truth = json.loads(Path(folder, "truth.json").read_text())
            audio_s = sum(soundfile.info(file).duration for file in files)
            for name, command in commands.items():
                done = run(*command, *files)
                scores[name].append(score(truth, done.output.splitlines()))
                speeds[name].append(audio_s / done.cpu_s)

    def mean(name, group, *columns):
        return np.mean([sum(seed[group][column] for column in columns) for seed in scores[name]])

    table(
        [
            "720 replies a seed",
            "Off by over 100 ms",
            "Missed or invented",
            "Call-seconds per CPU-second",
        ],
        [
            [
                name,
                f"{mean(name, 'all', 'over_100ms_%'):.1f}%",
                f"{mean(name, 'all', 'missed', 'invented'):.1f}",
                f"{np.mean(speeds[name]):.0f}",
            ]
            for name in commands
        ],
    )
    table(
        ["earwitness", "Median error", "p95 error", "Off by over 100 ms", "Missed", "Invented"],
        [
            [
                group,
                *(
                    f"{mean('earwitness', group, column):.0f} ms"
                    for column in ("median_ms", "p95_ms")
                ),
                f"{mean('earwitness', group, 'over_100ms_%'):.1f}%",
                *(f"{mean('earwitness', group, column):.1f}" for column in ("missed", "invented")),
            ]
            for group in scores["earwitness"][0]
        ],
    )


if __name__ == "__main__":
    main()
