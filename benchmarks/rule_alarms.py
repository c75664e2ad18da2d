"""Every alarm that the default rule scorers raise on public conversations, to be read."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import earwitness
from benchmarks.common import arguments, table

SHOWN_ONCE = {"ai_disclosed", "recording_notice", "contained"}


def harper_calls(folder):
    for path in sorted(folder.glob("*.json")):
        turns = [
            {"speaker": each["speaker"], "text": each["reference"]}
            for each in json.loads(path.read_text())["segments"]
        ]
        yield {"id": f"harper-{path.stem[:6]}", "utterances": turns}


def main():
    data = arguments(__doc__).parse_args().public / "data"
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder, earwitness.Project(folder) as project:
        harper = Path(folder, "harper.json")
        harper.write_text(json.dumps(list(harper_calls(data / "harper-valley"))))
        earwitness.import_calls([harper, data / "trajectories"], project=project)
        earwitness.score(project=project)
        for each in earwitness.calls(project=project):
            for name, score in each.scores.items():
                counts[name, score.value] += 1
                if score.value is False and (name not in SHOWN_ONCE or counts[name, False] == 1):
                    print(f"{name} {each.call.source_id} turn {score.turns}: {score.reason}")
        table(
            ["Scorer", "Applies", "Alarms"],
            [
                [name, applies, counts[name, False]]
                for name in project.scorers
                if (applies := counts[name, True] + counts[name, False])
            ],
        )


if __name__ == "__main__":
    main()
