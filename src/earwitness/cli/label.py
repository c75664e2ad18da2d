"""`label`."""

from pathlib import Path
from typing import Any

import click

from earwitness.cli import options
from earwitness.core.units import plural


@click.command()
@click.argument("scorer")
@click.option("--rater", "raters", metavar="NAME", multiple=True, help="Give two or more.")
@click.option(
    "--size", type=int, default=100, show_default=True, metavar="N", help="How many calls."
)
@options.choosing
@options.as_json
def start(scorer: str, raters: tuple[str, ...], size: int, as_json: bool, **given: Any) -> None:
    """Draw calls from across a scorer's range, for people to label.

    \b
    Example:
      earwitness label start goal_met --rater rater-a --rater rater-b --since 30d
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows import rounds
    from earwitness.workflows.project import Project

    with Project() as project:
        made = rounds.start_round(
            scorer, raters, size=size, selection=options.selection(given), project=project
        )
        found = [
            each for each in rounds.rounds(project=project) if each.round.id in {r.id for r in made}
        ]
    _print(sorted(found, key=lambda each: each.round.purpose != "sample"), as_json)
    if not as_json:
        say(
            "Raters label in `earwitness serve`, under Judges; or send each `earwitness "
            "label export`."
        )


@click.command()
@click.argument("round_id", metavar="ROUND")
@click.argument("path", metavar="FILE.csv", type=options.PATH)
@click.option("--rater", metavar="NAME", required=True, help="Whose queue.")
@options.as_json
def export(round_id: str, path: Path, rater: str, as_json: bool) -> None:
    """Write a rater's queue as a spreadsheet. It is not redacted.

    \b
    Example:
      earwitness label export last rater-a.csv --rater rater-a
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows.project import Project
    from earwitness.workflows.sheets import export_labels

    with Project() as project:
        count = export_labels(round_id, rater, path, project=project)
    if as_json:
        options.emit({"path": str(path), "calls": count})
    else:
        say(
            f"Wrote {plural(count, 'call')} to {path}. Have its answer columns filled in, and "
            "import it."
        )


@click.command("import")
@click.argument("paths", metavar="FILE...", type=options.PATH, nargs=-1, required=True)
@options.sheet
@options.as_json
def import_(paths: tuple[Path, ...], sheet: str | None, as_json: bool) -> None:
    """Take filled-in spreadsheets back, as CSV or workbooks.

    \b
    Example:
      earwitness label import rater-a.xlsx
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows.project import Project
    from earwitness.workflows.sheets import import_labels

    with Project() as project:
        count = import_labels(*paths, sheet=sheet, project=project)
    if as_json:
        options.emit({"labels": count})
    else:
        say(f"Stored {plural(count, 'label')}. `earwitness agreement` shows what they say.")


@click.group(invoke_without_command=True, commands=[start, export, import_])
@options.as_json
def label(as_json: bool) -> None:
    """Have people label calls, blind, to grade a judge.

    With no more words, it lists the rounds.

    \b
    Example:
      earwitness label start goal_met --rater rater-a --rater rater-b
    """
    if click.get_current_context().invoked_subcommand:
        return
    from earwitness.workflows.project import Project
    from earwitness.workflows.rounds import rounds

    with Project() as project:
        _print(rounds(project=project), as_json)


def _print(found: list[Any], as_json: bool) -> None:
    from earwitness.cli.terminal import say, table

    rows = [
        {
            "id": each.round.id,
            "scorer": each.round.rubric.scorer,
            "purpose": each.round.purpose,
            "calls": each.items,
            "population": each.round.population,
            "done": each.done,
        }
        for each in found
    ]
    if as_json:
        for row in rows:
            options.emit(row)
    elif rows:
        cells = (
            [*list(row.values())[:-1], ", ".join(f"{name} {n}" for name, n in row["done"].items())]
            for row in rows
        )
        table(["Round", "Scorer", "Purpose", "Calls", "Out of", "Labelled"], cells, right=[3, 4])
    else:
        say("There are no rounds here yet. `earwitness label start` draws one.")
