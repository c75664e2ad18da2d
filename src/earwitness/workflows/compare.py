"""Compare the arms of a table, or selections of stored calls."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.core.errors import InputError
from earwitness.core.metric import Metric
from earwitness.stats.sequential import Looks
from earwitness.tables.reading import Source
from earwitness.verdicts import compare as verdicts
from earwitness.verdicts.outcomes import Outcomes
from earwitness.verdicts.question import Question
from earwitness.verdicts.results import Comparison
from earwitness.workflows.outcome_table import Layout, arm_named, read_outcomes

if TYPE_CHECKING:
    from earwitness.core.selection import Selection
    from earwitness.workflows.project import Project

_COSTS = re.compile(
    r"(^|[\W_])(latency|ttf[bt]|ms|gap|delay|duration|seconds|cost|price|errors?|wer|fail\w*)($|[\W_])",
    re.IGNORECASE,
)


def compare(
    table: Source | None = None,
    *,
    metric: str | Metric,
    baseline: "str | Selection | None" = None,
    candidate: "str | Selection | Sequence[str | Selection]" = (),
    gates: str | Sequence[str | Metric] = (),
    counters: str | Sequence[str | Metric] = (),
    by: str | Sequence[str] = (),
    tried: int = 1,
    looks: Looks | None = None,
    layout: Layout | None = None,
    project: "Project | None" = None,
) -> Comparison:
    """Say whether one arm is really better, or that it cannot be told.

    `table` is a file or rows. Without one, the arms are selections of stored calls."""
    if not isinstance(looks, Looks | None):
        raise InputError("give looks as Looks(count, planned)")
    question = Question(
        Metric.parse(metric),
        gates=list(map(Metric.parse, [gates] if isinstance(gates, str) else gates)),
        counters=list(map(Metric.parse, [counters] if isinstance(counters, str) else counters)),
        tried=tried,
        looks=looks,
    )
    metrics = list(dict.fromkeys(each.name for _, each in question.metrics))
    by = [by] if isinstance(by, str) else by
    several = isinstance(candidate, Sequence) and not isinstance(candidate, str)
    given = [*([] if baseline is None else [baseline]), *(candidate if several else [candidate])]
    if table is None:
        outcomes = _from_store(given, metrics, by, project)
        names = outcomes.arms.texts
    else:
        outcomes = read_outcomes(table, metrics, by, layout or Layout())
        names = [arm_named(outcomes, str(name)) for name in given]
    if baseline is None:
        question = replace(question, candidates=names)
    else:
        question = replace(question, baseline=names[0], candidates=names[1:])
    result = verdicts.compare(outcomes, question)
    if table is None:
        return replace(result, notes=outcomes.notes)
    assumed = {each.name for _, each in question.metrics if each.better is None}
    doubts = "".join(
        f" That is if a HIGHER {name} is better; write {name}:lower or {name}:higher."
        for name in sorted(filter(_COSTS.search, assumed))
    )
    return replace(
        result,
        verdict="inconclusive" if doubts and result.verdict == "pass" else result.verdict,
        reason=result.reason + doubts,
        notes=_notes(outcomes, question, result),
    )


def report_comparison(comparison: Comparison, path: str | os.PathLike[str]) -> Path:
    """Write it as one offline HTML file."""
    from earwitness.render.comparison import plots, remarks
    from earwitness.render.pages import templates
    from earwitness.workflows.pages import page_path, write_page

    target, page = page_path(path, "comparison.html"), templates().get_template("comparison.html")
    write_page(
        target, page.generate(c=comparison, plots=plots(comparison), remarks=remarks(comparison))
    )
    return target


def _from_store(
    arms: Sequence[str | Selection],
    metrics: Sequence[str],
    by: Sequence[str],
    project: Project | None,
) -> Outcomes:
    # A table needs neither the store nor pydantic, and they take longer to load than it to compare.
    from earwitness.core.selection import selection_from_text
    from earwitness.workflows.project import Project
    from earwitness.workflows.stored_outcomes import stored_outcomes

    if not arms:
        raise InputError("give a table, or choose stored calls with --baseline and --candidate")
    selections = {
        arm if isinstance(arm, str) else arm.label: (
            selection_from_text(arm) if isinstance(arm, str) else arm
        )
        for arm in arms
    }
    if len(selections) < len(arms):
        raise InputError("two arms choose the same calls")
    return stored_outcomes(selections, metrics, by, project or Project())


def _notes(outcomes: Outcomes, question: Question, result: Comparison) -> list[str]:
    notes = []
    rows = {name: (arm.calls - arm.missing) / arm.n for name, arm in result.arms.items() if arm.n}
    if outcomes.repeats and rows and max(rows.values()) > 1.25 * min(rows.values()):
        each = ", ".join(f"{name} {count:.1f}" for name, count in rows.items())
        notes.append(
            f"The arms have unequal tries at a case ({each}). If some were lost, add their rows "
            "with `fail` or an empty cell."
        )
    if question.baseline and len(question.candidates) == question.tried == 1:
        others = len(outcomes.arms.texts) - 1
        if others > 1:
            notes.append(
                f"The table has {others} candidates. If {question.candidates[0]} was picked for "
                f"looking best, add --tried {others}."
            )
    return notes
