"""A run on the terminal, as JSON, and in the files that CI takes."""

import shutil
import textwrap
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.cli.compare import EXIT_CODES, print_plot
from earwitness.render.as_json import run_json

if TYPE_CHECKING:
    from earwitness.render.runs import RunResult
    from earwitness.verdicts.suites import CaseResult
    from earwitness.workflows.project import Project

_CASES_SHOWN, _LINES_SHOWN = 20, 6
_FILE = click.Path(dir_okay=False, path_type=Path)

outputs = options.together(
    click.option("-o", "--output", type=options.PATH, help="Also write an HTML report here."),
    click.option("--junit", type=_FILE, help="Also write JUnit XML here."),
    click.option("--summary", type=_FILE, help="Also write Markdown here, for a pull request."),
    options.as_json,
)


def take_outputs(given: dict[str, Any]) -> dict[str, Any]:
    """Takes its options out of those given. A bad path is refused before anything is run."""
    from earwitness.workflows.pages import page_path

    taken = {name: given.pop(name) for name in ("output", "junit", "summary", "as_json")}
    taken["output"] = taken["output"] and page_path(taken["output"], "run.html")
    return taken


def finish(
    result: RunResult,
    project: Project,
    output: Path | None,
    junit: Path | None,
    summary: Path | None,
    as_json: bool,
) -> None:
    from earwitness.render import ci
    from earwitness.workflows.run_results import note_copy, report_run

    for path, render in ((junit, ci.junit), (summary, ci.markdown)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(render(result), "utf-8")
            note_copy(result, path, project)
    report = output and report_run(result, output, project=project)
    if as_json:
        options.emit(run_json(result))
    else:
        print_run(result, report)
    raise SystemExit(EXIT_CODES[result.verdict])


def print_run(result: RunResult, report: Path | None = None) -> None:
    from earwitness.cli.terminal import paragraph, say, table
    from earwitness.render.runs import callers_table

    if result.callers:
        header, *rows = callers_table(result.callers)
        table(header, rows)
        say()
    shown = [each for each in result.cases if each.change not in {"still passing", "passing"}]
    if result.comparison:
        from earwitness.render.comparison import plots

        shown = []
        for plot in plots(result.comparison):
            print_plot(plot)
            say()
    for each in shown[:_CASES_SHOWN]:
        _print_case(each, result.baseline or "in the call")
    if more := len(shown[_CASES_SHOWN:]):
        say(f"... and {more:,} more, which --output and --json have.")
    for name, arm in result.arms.items():
        for reason, count in list(arm.excluded.items())[:3]:
            paragraph(f"Left out, {count:,} of {name}: {reason}")
    for note in result.notes:
        paragraph(note)
    paragraph(f"{result.verdict.upper()}. {result.reason}", "bold")
    say(f"Run {result.id}" + (f". Report: {report}" if report else ""), "dim")


def _print_case(result: CaseResult, old_name: str) -> None:
    from earwitness.cli.terminal import paragraph, say
    from earwitness.render.runs import turn_lines, why

    width = (min(120, shutil.get_terminal_size((100, 24)).columns) - 5) // 2
    say(f"{result.change.upper()}  {result.id}", "bold")
    paragraph(f"  {why(result)}")
    if result.turn and not result.turn.placed:
        old, new = (
            textwrap.wrap(" / ".join(turn_lines(each)), width, max_lines=_LINES_SHOWN)
            for each in (result.before, result.turn)
        )
        say(f"  {old_name:{width}} | {result.arm}", "dim")
        for left, right in zip_longest(old, new, fillvalue=""):
            say(f"  {left:{width}} | {right}")
    say()
