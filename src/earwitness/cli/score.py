"""`score` and `report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import importing, options
from earwitness.core.errors import InputError

if TYPE_CHECKING:
    from earwitness.core.selection import Selection
    from earwitness.workflows.project import Project
    from earwitness.workflows.report import Report

_LABELS = ("agent", "agent_version", "tags")
_IMPORTING = ("caller", "language", "source", "roles")

_reporting = options.together(
    click.option(
        "--output",
        "-o",
        "path",
        type=options.PATH,
        help="Where to write the report.  [default: report.html]",
    ),
    click.option(
        "--audio-mb",
        type=click.FloatRange(0, 300),
        default=25,
        show_default=True,
        help="The most audio to put inside the report.",
    ),
)


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.PATH)
@importing.describing
@click.option("--no-transcribe", is_flag=True, help="Skip our transcript. Timing does not need it.")
@click.option(
    "--jobs", "-j", type=click.IntRange(1, 256), help="How many cores to use.  [default: all]"
)
@click.option("--list", "listing", is_flag=True, help="Show every scorer, and score nothing.")
@click.option("--rescore", is_flag=True, help="Compute every score anew, and show what changed.")
@click.option("--pair", nargs=2, metavar="ID ID", help="Ask the judges which of two is better.")
@click.option("--question", metavar="TEXT", help="With --pair, what better means.")
@_reporting
@options.labels("With PATH, give the calls; else only those with")
@options.filters
@options.as_json
def score(
    paths: tuple[Path, ...],
    no_transcribe: bool,
    listing: bool,
    rescore: bool,
    pair: tuple[str, str] | None,
    question: str | None,
    jobs: int | None,
    path: Path | None,
    audio_mb: float,
    as_json: bool,
    **given: Any,
) -> None:
    """Score calls, doing only what is missing or out of date.

    With PATH it imports, scores and reports in one go. Without, it scores the stored calls,
    and writes a report only if --output is given.

    \b
    Example:
      earwitness score recordings/ --caller left
    """
    from earwitness.cli import scoring, terminal
    from earwitness.workflows.browse import require_calls
    from earwitness.workflows.pages import page_path
    from earwitness.workflows.project import Project

    if listing or pair:
        with Project() as project:
            if pair:
                scoring.pair(project, pair, question, as_json)
            else:
                scoring.listing(project, as_json)
        return
    described = {name: given.pop(name) for name in _IMPORTING + (_LABELS if paths else ())}
    if not paths and (stray := [name for name, value in described.items() if value]):
        raise InputError(f"--{stray[0]} describes files as they are imported; name the files too")
    if paths and any(given.values()):
        raise InputError(
            "filters choose among stored calls; import the files first, and then filter"
        )
    result: dict[str, object] = {}
    with Project(transcriber=None) if no_transcribe else Project() as project:
        target = page_path(path or project.folder, "report.html") if paths or path else None
        if paths:
            imported = importing.from_files(paths, project, as_json, described)
            result |= importing.counts(imported)
            selection = options.selection({}).model_copy(update={"ids": tuple(imported.ids)})
        else:
            require_calls(project)
            selection = options.selection(given)
        if selection.ids != ():
            result |= scoring.run(project, selection, jobs, rescore, as_json)
            if target:
                written = _report(project, selection, target, audio_mb)
                result |= terminal.report_json(written)
                if not as_json:
                    terminal.print_report(written)
            elif not as_json:
                terminal.say(
                    "`earwitness report` sums them up, and `serve` lets you browse.", "dim"
                )
    if as_json:
        options.emit(result)
    raise SystemExit(
        options.BAD_INPUT if result.get("failed") else 1 if result.get("missed") else 0
    )


def _report(project: Project, selection: Selection, path: Path | None, audio_mb: float) -> Report:
    from earwitness.cli.terminal import progress_bar
    from earwitness.workflows import report as workflow

    with progress_bar() as progress:
        return workflow.report(
            selection, path, audio_mb=audio_mb, project=project, progress=progress
        )


@click.command()
@_reporting
@options.choosing
@options.as_json
def report(path: Path | None, audio_mb: float, as_json: bool, **given: Any) -> None:
    """Write one offline HTML file to read and listen to.

    \b
    Example:
      earwitness report --since 7d --agent front-desk -o last-week.html
    """
    from earwitness.cli import terminal
    from earwitness.workflows.project import Project

    with Project() as project:
        written = _report(project, options.selection(given), path, audio_mb)
    if as_json:
        options.emit(terminal.report_json(written))
    else:
        terminal.print_report(written)
