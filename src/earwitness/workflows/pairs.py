"""Ask the judges which of two calls is better."""

import sys

from earwitness.core.digest import code_digest, digest
from earwitness.core.errors import InputError, ProviderError
from earwitness.core.score import Score, ScoreKey, Subject
from earwitness.scorers.judges import pairwise
from earwitness.workflows.browse import show
from earwitness.workflows.project import Project

QUESTION = "In which call does the agent serve the caller better?"


def judge_pair(
    first: str, second: str, question: str = QUESTION, *, project: Project | None = None
) -> Score:
    """Ask the judges which of two calls is better.

    Its value is `first`, `second` or `tie`. Each judge sees them in both orders."""
    project = project or Project()
    if project.judges is None or (panel := project.judges.panel(hears=False)) is None:
        raise InputError("no judge is configured; add one under `judges` in earwitness.yaml")
    calls = [show(name, project=project).call for name in (first, second)]
    project.judges.begin_batch()
    try:
        score = pairwise(calls[0], calls[1], question, panel)
    except ProviderError as error:
        score = Score.error(str(error))
    version = digest(code_digest(sys.modules[pairwise.__module__]), question, panel)
    evidence = digest([(call.said, call.tool_calls) for call in calls])
    subject = Subject((calls[0].id, calls[1].id), "pair")
    project.store.scores.put(
        [(ScoreKey(subject, f"pairwise:{digest(question)}", version, evidence), score)]
    )
    return score
