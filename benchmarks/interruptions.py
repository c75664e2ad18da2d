"""Real interruptions of a live agent: the caller's onset, and backchannel against interruption.

Each clip loses a random amount from its start, so that the onset is at no fixed time.
"""

import csv
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

import earwitness
from benchmarks.common import arguments, table
from earwitness.scorers.overlap import classify

KINDS = ["interruption", "backchannel", "unclassified", "no overlap"]


def kind_at(call, onset_ms):
    """How the caller's first overlap from the labelled onset on was classified."""
    for each in classify(call):
        if each.overlap.by == "caller" and each.overlap.entering.end_ms > onset_ms:
            return each.kind
    return "no overlap"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--model", default=None, help="a Whisper size; otherwise the default")
    args = parser.parse_args()
    clips = args.public / "data" / "vapi-clips"
    labels = list(csv.DictReader((clips / "labels.csv").read_text().splitlines()))
    hits, matrices = [], {}
    for seed in range(args.seeds):
        rng, onsets = np.random.default_rng(seed), {}
        with tempfile.TemporaryDirectory() as folder:
            for label in labels:
                samples, rate = soundfile.read(clips / label["file"])
                cut = int(rng.uniform(0, 1.2) * rate)
                soundfile.write(Path(folder, label["file"]), samples[cut:], rate)
                onsets[label["file"]] = (float(label["caller_onset_s"]) - cut / rate) * 1000
            errors = [
                min(
                    (
                        abs(span.start_ms - onset)
                        for span in earwitness.timing(Path(folder, name), caller="left").speech.get(
                            "caller", ()
                        )
                    ),
                    default=np.inf,
                )
                for name, onset in onsets.items()
            ]
            hits.append(sum(error <= 150 for error in errors))
            if seed == 0:
                for words, transcriber in {
                    "No transcript": None,
                    "Our transcript": {"model": args.model},
                }.items():
                    project = earwitness.Project(folder, transcriber=transcriber)
                    earwitness.import_calls(folder, caller="left", project=project)
                    earwitness.score(project=project)
                    matrices[words] = Counter(
                        (
                            label["agent_should_yield"],
                            kind_at(
                                earwitness.show(Path(label["file"]).stem, project=project).call,
                                onsets[label["file"]],
                            ),
                        )
                        for label in labels
                    )
    print(f"Onsets within 150 ms of the label, of {len(labels)}, by seed: {hits}")
    table(
        ["Words", "Label", *KINDS],
        [
            [words, name, *(matrix[label, kind] for kind in KINDS)]
            for words, matrix in matrices.items()
            for label, name in [("True", "interruption"), ("False", "backchannel")]
        ],
    )


if __name__ == "__main__":
    main()
