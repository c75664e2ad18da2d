"""`calls export`, `calls redact` and `calls erase`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.core.units import plural

if TYPE_CHECKING:
    from earwitness.core.selection import Selection
    from earwitness.render.exports import Per
    from earwitness.workflows.project import Project
    from earwitness.workflows.redact import Redacted

_COPIES_SHOWN = 20
_names = click.argument("names", metavar="[ID]...", nargs=-1)
_yes = click.option(
    "--yes", is_flag=True, help="Do not ask first. Calls named by id need no asking."
)


@click.command()
@click.argument("path", metavar="FILE", type=options.PATH)
@click.option(
    "--per",
    type=click.Choice(["call", "turn", "score"]),
    default="call",
    show_default=True,
    help="What a row is.",
)
@click.option("--no-redact", is_flag=True, help="Leave personal details as they are.")
@click.option("--audio", is_flag=True, help="With .jsonl: the recordings, in a folder beside it.")
@click.option("--originals", is_flag=True, help="With .jsonl: the platforms' own records too.")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@options.choosing
@options.as_json
def export(
    path: Path,
    per: Per,
    no_redact: bool,
    audio: bool,
    originals: bool,
    overwrite: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Write calls, redacted, as .csv, .jsonl or .parquet.

    \b
    Example:
      earwitness calls export last-week.csv --since 7d
    """
    from earwitness.cli.terminal import progress_bar, say
    from earwitness.workflows import export as workflow
    from earwitness.workflows.project import Project

    with Project() as project, progress_bar() as progress:
        done = workflow.export(
            path,
            options.selection(given),
            per=per,
            redact=not no_redact,
            audio=audio,
            originals=originals,
            overwrite=overwrite,
            project=project,
            progress=progress,
        )
    if as_json:
        options.emit(vars(done) | {"path": str(done.path)})
        return
    recordings = f" and {plural(done.recordings, 'recording')}" * audio
    say(
        f"Wrote {plural(done.calls, 'call')}{recordings} to {path}, "
        f"{'redacted' if done.redacted else 'NOT redacted'}."
    )
    if done.redacted:
        say(options.READ_BEFORE_SHARING, "dim")


def _confirm(question: str, count: int) -> None:
    if count and not sys.stdin.isatty():
        raise InputError(f"this would {question} {plural(count, 'call')} for good; add --yes")
    if count:
        click.confirm(
            f"{question.capitalize()} {plural(count, 'call')} for good?", abort=True, err=True
        )


def _list_copies(copies: list[str]) -> None:
    from earwitness.cli.terminal import say

    if copies:
        say("These are outside the store, and may still hold them, as may any backup:")
    for each in copies[:_COPIES_SHOWN]:
        say(f"  {each}")
    if len(copies) > _COPIES_SHOWN:
        say(f"  and {len(copies) - _COPIES_SHOWN:,} more, which --json lists")


def redact_stored(project: Project, selection: Selection, as_json: bool) -> Redacted:
    from earwitness.cli.terminal import progress_bar, say
    from earwitness.workflows import redact as workflow

    with progress_bar() as progress:
        done = workflow.redact(selection, project=project, progress=progress)
    options.complain_of_batch([f"not redacted: {each}" for each in done.errors])
    if not as_json:
        say(f"Redacted {plural(done.calls, 'call')}.")
        _list_copies(done.copies)
    return done


@click.command()
@_names
@_yes
@options.choosing
@options.as_json
def redact(names: tuple[str, ...], yes: bool, as_json: bool, **given: Any) -> None:
    """Replace personal details in the store itself, and mute them.

    \b
    Example:
      earwitness calls redact --until 30d --yes
    """
    from earwitness.workflows.project import Project

    given["ids"] += names
    with Project() as project:
        selection = options.selection(given)
        if not (yes or given["ids"]):
            _confirm("redact", len(project.ids(selection)))
        done = redact_stored(project, selection, as_json)
    if as_json:
        options.emit(done)
    raise SystemExit(options.BAD_INPUT if done.errors else 0)


@click.command()
@_names
@click.option("--caller", metavar="NUMBER", help="Every call of this caller, by number or id.")
@click.option(
    "--older-than", metavar="DAYS", type=click.IntRange(0, 100_000), help="Calls older than this."
)
@click.option("--expired", is_flag=True, help="Calls older than retention_days in the settings.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and erase nothing.")
@_yes
@options.choosing
@options.as_json
def erase(
    names: tuple[str, ...],
    caller: str | None,
    older_than: int | None,
    expired: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Remove calls for good, with their audio, scores and caches.

    \b
    Example:
      earwitness calls erase --caller '+1 415 555 0100'
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows import erase as workflow
    from earwitness.workflows.project import Project

    given["ids"] += names
    with Project() as project:
        if expired and (older_than := project.settings.retention_days) is None:
            raise InputError("--expired takes retention_days in earwitness.yaml")
        selection = options.selection(given)
        asked: dict[str, Any] = {
            "caller": caller,
            "older_than_days": older_than,
            "project": project,
        }
        if not (yes or dry_run or expired or caller or given["ids"]):
            _confirm("erase", len(workflow.erase(selection, dry_run=True, **asked).ids))
        done = workflow.erase(selection, dry_run=dry_run, **asked)
    if caller and not done.ids:
        raise InputError(
            f"no call has the caller {caller!r}; write a number with + and its country code"
        )
    if as_json:
        options.emit(vars(done) | {"erased": 0 if dry_run else len(done.ids)})
        return
    say(f"{'Would erase' if dry_run else 'Erased'} {plural(len(done.ids), 'call')}.")
    if done.shared_recordings:
        say(f"Kept {plural(done.shared_recordings, 'recording')} that other calls have too.")
    _list_copies(done.copies)
