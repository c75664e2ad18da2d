"""Raters who answer as a test says."""

from clinic import truth

from earwitness import Project
from earwitness.workflows import rounds
from earwitness.workflows.blind import blind

RATERS = "rater-a", "rater-b"


def start(scorer="polite", size=100, **more):
    with Project() as project:
        return rounds.start_round(scorer, RATERS, size=size, project=project, **more)


def items(round_):
    with Project() as project:
        return project.store.labels.items([round_.id])


def label(round_, answer=truth, raters=RATERS, note=""):
    """`answer` takes a call's words, and gives the answer to every criterion."""
    rubric, given = round_.rubric, []
    with Project() as project:
        for item in items(round_):
            said = answer(" ".join(each.text for each in blind(item, round_, project).lines))
            given.append((item, rubric.score(dict.fromkeys(rubric.criteria, said), note)))
        for name in raters:
            rounds.put_labels(round_, name, given, project)
    return round_
