"""`verify` and `audit`."""

from pathlib import Path

import click

from earwitness.cli import options
from earwitness.core.units import plural

_plan_hash = click.option("--plan-hash", metavar="HASH", help="As you were sent it before the run.")


@click.command()
@click.argument("bundle", metavar="BUNDLE", type=options.PATH)
@_plan_hash
@options.as_json
def verify(bundle: Path, plan_hash: str | None, as_json: bool) -> None:
    """Check a bundle, offline and with no project.

    The exit code is 0 if it is intact, 1 if not, and 2 if it cannot be read. No code that a bundle
    names is run.

    \b
    Example:
      earwitness verify evidence.zip
    """
    from earwitness.cli.terminal import paragraph, progress_bar, say
    from earwitness.workflows import verify as workflow

    with progress_bar() as progress:
        found = workflow.verify(bundle, plan_hash=plan_hash, progress=progress)
    if as_json:
        options.emit(found)
    elif found.intact:
        signer = "The signer is verified." * found.signer_verified
        paragraph(
            f"INTACT. Its {plural(found.calls, 'call')} and its log give the verdict "
            f"{found.verdict}. {signer}",
            "bold",
        )
        for note in found.notes:
            paragraph(note)
        for title, lines in (
            ("Not recomputed:", found.not_recomputed),
            ("This cannot prove:", found.cannot_prove),
        ):
            for line in [title] * bool(lines) + [f"- {each}" for each in lines]:
                paragraph(line)
    else:
        say("NOT INTACT.", "bold")
        for problem in found.problems[:20]:
            paragraph(f"- {problem}")
        if more := len(found.problems[20:]):
            say(f"... and {more:,} more, which --json lists.")
    raise SystemExit(int(not found.intact))


@click.command()
@click.argument("source", metavar="[BUNDLE|RUN]", default="last")
@_plan_hash
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="audit.html",
    show_default=True,
    help="The committee's report.",
)
@options.as_json
def audit(source: str, plan_hash: str | None, output: Path, as_json: bool) -> None:
    """Score an evaluation's independence, and write its report.

    The exit code is 0 if it is independent, and otherwise 1.

    \b
    Example:
      earwitness audit evidence.zip -o audit.html
    """
    from earwitness.cli.terminal import paragraph, progress_bar, say, table
    from earwitness.workflows import audit as workflow

    with progress_bar() as progress:
        found = workflow.audit(source, output, plan_hash=plan_hash, progress=progress)
    if as_json:
        own = {
            name: getattr(found, name)
            for name in (
                "independent",
                "score",
                "conclusion",
                "verdict",
                "reason",
                "history",
                "verified",
            )
        }
        lists = {
            name: [each._asdict() for each in getattr(found, name)]
            for name in ("tests", "checklist")
        }
        options.emit(own | lists | {"report": str(output)})
    else:
        table(["Test", "Of 2", "Why"], found.tests, right=[1])
        say()
        rows = (
            [at, "yes" if e.answer else "NO", e.basis, e.text]
            for at, e in enumerate(found.checklist, 1)
        )
        table(["", "", "Basis", "Checklist"], rows, right=[0])
        say()
        for problem in found.verified["problems"][:5]:
            paragraph(f"The evidence does not verify: {problem}.")
        for note in found.verified["notes"]:
            paragraph(note)
        paragraph(f"{found.verdict.upper()}. {found.reason}")
        paragraph(found.conclusion, "bold")
        say(f"Report: {output}", "dim")
    raise SystemExit(int(not found.independent))
