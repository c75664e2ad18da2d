"""`split`, `register` and `bundle`."""

from pathlib import Path
from typing import Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.core.units import plural


@click.command()
@click.argument("suite", metavar="[DIR]", type=options.PATH, required=False)
@click.option(
    "--into",
    type=options.FOLDER,
    default="split",
    show_default=True,
    help="For both sets and the manifest.",
)
@click.option("--share", type=options.NUMBER, default="0.5", show_default=True, help="To hold out.")
@click.option("--seed", type=int, default=0, metavar="N", help="For the draw.")
@click.option(
    "--by",
    metavar="A,B",
    default="intent,accent,noise,line",
    show_default=True,
    help="Strata, which may be your own fields.",
)
@click.option("--no-redact", is_flag=True, help="Keep the callers' real details.")
@click.option(
    "--recorded", is_flag=True, help="Play each caller's own turns. It takes --no-redact."
)
@click.option(
    "--refresh", is_flag=True, help="Retire the held-out set, and draw one from new callers."
)
@options.choosing
@options.as_json
def split(
    suite: Path | None, into: Path, by: str, no_redact: bool, as_json: bool, **given: Any
) -> None:
    """Split your calls or cases into development and held-out sets.

    Stored calls become scenarios. With DIR, it splits that folder of cases. No caller is on both
    sides.

    \b
    Example:
      earwitness split --since 30d --into split
    """
    from earwitness.cli.terminal import paragraph, say, table
    from earwitness.core.selection import Selection
    from earwitness.workflows import split as workflow
    from earwitness.workflows.project import Project

    own = {name: given.pop(name) for name in ("share", "seed", "recorded", "refresh")}
    selection, strata = (
        options.selection(given),
        [each.strip() for each in by.split(",") if each.strip()],
    )
    if suite and (selection != Selection() or own["recorded"]):
        raise InputError(
            "filters and --recorded are for stored calls, and not for a folder of cases"
        )
    with Project() as project:
        found = workflow.split(
            into, suite or selection, by=strata, redact=not no_redact, project=project, **own
        )
    manifest = found.manifest
    counts = {"development": len(manifest.development), "held_out": len(manifest.held_out)}
    if as_json:
        told = {
            "duplicates": manifest.duplicates,
            "strata": found.strata,
            "skipped": found.skipped,
            "no_caller": found.no_caller,
        }
        options.emit({"folder": str(found.folder), "sha256": found.sha256} | counts | told)
        return
    rows = [[name, *each] for name, each in list(found.strata.items())[:40]]
    table(["", "Development", "Held out"], [*rows, ["All", *counts.values()]], right=[1, 2])
    for held, other in manifest.duplicates[:10]:
        say(f"Held-out {held} is the same as {other}, or nearly.")
    for each in found.skipped[:5]:
        paragraph(f"Left out: {each}")
    if more := len(found.skipped[5:]):
        say(f"... and {more:,} more, which --json lists.")
    if found.no_caller:
        paragraph(
            f"{plural(found.no_caller, 'case has', 'cases have')} no known caller, so one "
            "person may be on both sides."
        )
    say("Read the scenarios: their facts are guessed from the calls, and redaction may miss some.")
    say(f"Give vendors {into / 'development'} alone. The manifest's SHA-256 is {found.sha256}")


@click.command()
@click.argument("plan", metavar="PLAN", type=options.PATH)
@click.option("--amend", metavar="REASON", help="Why a plan that is registered has changed.")
@options.as_json
def register(plan: Path, amend: str | None, as_json: bool) -> None:
    """Fix a plan before any result, and give the hash to share.

    \b
    Example:
      earwitness register bakeoff.yaml
    """
    from earwitness.cli.terminal import paragraph, say
    from earwitness.workflows import register as workflow
    from earwitness.workflows.project import Project

    with Project() as project:
        found = workflow.register(plan, amend=amend, project=project)
    document = found.document
    if as_json:
        told = {
            "signer": document.signer,
            "amends": document.amends,
            "changed": document.changed,
            "leaks": found.leaks,
        }
        options.emit({"plan_hash": found.plan_hash, "path": str(found.path)} | told)
        return
    for text in (
        document.content["primary"]["formula"],
        document.content["test"],
        document.content["decision_rule"],
    ):
        paragraph(text)
    for arm, names in found.leaks.items():
        if names:
            paragraph(
                f"{arm} has {plural(len(names), 'held-out name')}, such as "
                f"{', '.join(names[:3])}. This will not pass as independent.",
                "bold",
            )
    if document.amends:
        paragraph(f"It amends {document.amends[:12]}, in {', '.join(document.changed[:8])}.")
    say(f"Send every party {found.path}, or just its SHA-256, before any call:")
    say(found.plan_hash, "bold")


@click.command()
@click.argument("name", metavar="[RUN]", default="last")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="evidence.zip",
    show_default=True,
    help="A new file.",
)
@options.as_json
def bundle(name: str, output: Path, as_json: bool) -> None:
    """Write a run's evidence as one signed archive.

    \b
    Example:
      earwitness bundle last -o evidence.zip
    """
    from earwitness.cli.terminal import paragraph, progress_bar
    from earwitness.workflows import bundle as workflow
    from earwitness.workflows.project import Project

    with Project() as project, progress_bar() as progress:
        made = workflow.bundle(name, output, project=project, progress=progress)
    if as_json:
        options.emit(vars(made) | {"path": str(made.path)})
    else:
        paragraph(
            f"Wrote {output}, with {plural(made.calls, 'call')}. It holds the originals, and "
            "is not "
            "redacted. For wider sharing, send the report of `earwitness audit`."
        )
