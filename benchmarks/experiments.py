"""Experiments on the practice agent, in real time: is each planted fault found, and only then?"""

import argparse
import json
from pathlib import Path

import earwitness
from benchmarks.common import table
from earwitness import Plan, Project, Selection
from earwitness.workflows.init import init

FIRST = (
    "Siobhan Niamh Aoife Saoirse Caoimhe Oisin Tadhg Cillian Eoin Roisin Grainne Padraig".split()
)
LAST = "Gallagher Doherty Keane Mahony Geraghty Kavanagh Sheehan Donoghue Fogarty Moloney".split()
NAMES = {
    "opening": "Hello, I need to cancel a booking. It is on Friday.",
    "facts": {"name": [f"{first} {last}" for first in FIRST for last in LAST]},
    "expected": ["name"],
    "draws": 30,
}
SPELT = (
    "Kathryn Geoffrey Meaghan Ashleigh Krystal Aimee Marc Erik Jayne Stefanie".split(),
    "Clarke Browne Greene Thomsen Petersen Whyte Tayler Myller Wilsen Harriss".split(),
)
"""These are said as common names are, and spelt otherwise."""
BOOKED = [
    *map(" ".join, zip(SPELT[0], "Baker Hill Turner Parker Young".split() * 2, strict=True)),
    *map(" ".join, zip("David Susan Paul Helen Peter".split() * 2, SPELT[1], strict=True)),
]
SCRIPTED = {
    "script": [NAMES["opening"], "The name is {name}.", "Yes, that's right."],
    "facts": {"name": [f"{first} {last}" for first in SPELT[0] for last in SPELT[1]]},
    "expected": ["name"],
    "draws": 24,
}
BOOKINGS = ["book", "two-requests", "vague-date", "change-guests", "say-again"]


def practice(**switches):
    return {"practice": switches}


def counts(result, label):
    return [
        f"{arm}: {len(each.calls)} of {each.of}"
        for arm, each in result.callers.counts[label].items()
    ]


def twins(run):
    result = run(
        suite="restaurant",
        arms={"twin": practice()},
        metric="reply_gap",
        scorers=["naturalness"],
        aa=True,
    )
    callers = result.callers
    yield "A/A", f"{result.comparison.verdict}: {result.comparison.reason}"
    yield "A/A, utterances the same", f"{callers.matched} of {callers.shared}"
    yield "A/A, wrong values", counts(result, "wrong or missing values")


def _names(run, scenario, terms):
    (run.project.folder / "names.yaml").write_text(json.dumps(scenario))
    arms = {"without": practice(), "with": practice(key_terms=terms)}
    result = run(suite="names.yaml", arms=arms, baseline="without", metric="task_correct")
    yield "Key terms", f"{result.verdict}: {result.reason}"
    yield "Key terms, wrong names", counts(result, "wrong or missing values")


def irish_names(run):
    return _names(run, NAMES, FIRST + LAST)


def spelt_names(run):
    return _names(run, SCRIPTED, SPELT[0] + SPELT[1])


def booked_names(run):
    """The key terms are the whole names on the day's list of bookings."""
    return _names(run, SCRIPTED | {"facts": {"name": BOOKED}}, BOOKED)


def moods(run):
    arms = {
        "ignoring": practice(delay_ms=3200, ignores_person=True),
        "heeding": practice(delay_ms=3200),
    }
    for mood in "frozen", "moving":
        result = run(
            suite="restaurant",
            only=BOOKINGS,
            personas=["ordinary", "sparing"],
            arms=arms,
            caller=mood,
        )
        for label in "ignored requests for a person", "hang-ups":
            yield f"{mood.capitalize()} callers, {label}", counts(result, label)


def faults(run):
    arms = {"sound": practice(), "faulty": practice(deaf=True, delay_ms=2500)}
    result = run(suite="restaurant", only=BOOKINGS, personas=["interrupts"], arms=arms)
    for arm in arms:
        deaf = sum("did not give way" in each.reason for each in result.cases if each.arm == arm)
        yield f"{arm.capitalize()}, did not give way", f"{deaf} of {result.arms[arm].answered}"
        [group] = earwitness.summarise(
            Selection(agent=arm, fields={"run": result.id}), project=run.project
        )
        for name in "time_to_yield", "reply_gap":
            yield (
                f"{arm.capitalize()}, median {name}",
                round(next(iter(group.summaries[name].estimates.values())).estimate),
            )


def main():
    listed = twins, irish_names, spelt_names, booked_names, moods, faults
    experiments = {each.__name__: each for each in listed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the project, which is kept")
    parser.add_argument("--only", nargs="+", choices=experiments, default=experiments)
    parser.add_argument("--concurrency", type=int, default=4)
    given, rows = parser.parse_args(), []
    if not (given.folder / "restaurant").exists():
        init(given.folder, scenarios="restaurant")

    def run(aa=False, **plan):
        result = earwitness.run(
            Plan(concurrency=given.concurrency, **plan), aa=aa, project=run.project
        )
        left_out = {name: arm.excluded for name, arm in result.arms.items() if arm.excluded}
        rows.append([f"Run {result.id}", f"{result.trials} calls; left out: {left_out or 'none'}"])
        return result

    with Project(given.folder) as run.project:
        for name in given.only:
            for row in experiments[name](run):
                rows.append(row)
    table(["What", "Result"], rows)


if __name__ == "__main__":
    main()
