"""`replay`, `run` and `runs`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options, run_output
from earwitness.core.units import change, plural

if TYPE_CHECKING:
    from earwitness.workflows.forecast import Forecast
    from earwitness.workflows.progress import Progress

_resume = click.option("--resume", is_flag=True, help="Go on with the run that was stopped.")


@contextmanager
def _resumable() -> Iterator[Progress]:
    from earwitness.cli.terminal import progress_bar

    try:
        with progress_bar() as progress:
            yield progress
    except KeyboardInterrupt:
        click.echo("\nStopped. What was done is kept; add --resume to go on.", err=True)
        raise SystemExit(130) from None


@click.command()
@click.argument("suite", metavar="DIR", type=options.PATH)
@click.option(
    "--agent",
    "agents",
    metavar="NAME",
    multiple=True,
    help="From the settings, or module:function.",
)
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint.")
@click.option("--model", metavar="NAME", help="Its name for the model.")
@click.option("--api-key-env", metavar="NAME", help="The variable that holds its key.")
@click.option(
    "--prompt", type=options.PATH, help="The candidate's prompt.  [default: each case's own]"
)
@click.option("--tools", type=options.PATH, help="Its tools, as JSON.  [default: each case's own]")
@click.option("--baseline", metavar="NAME", help="An agent to run beside it, or `unchanged`.")
@click.option(
    "--repeats",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="N",
    help="A case must pass each time.",
)
@click.option("--only", metavar="ID", multiple=True, help="Just these cases. * is any text.")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 256),
    default=4,
    show_default=True,
    metavar="N",
    help="Trials at once.",
)
@_resume
@run_output.outputs
def replay(suite: Path, agents: tuple[str, ...], **given: Any) -> None:
    """Have an agent take each frozen turn again.

    The exit code is 0 if every case passes, 1 if one fails that is not a known failure, and
    otherwise 4 if one could not be tried. No tool is really run.

    \b
    Example:
      earwitness replay cases --base-url http://localhost:8080/v1 --model mine --prompt new.txt
      earwitness replay cases --agent fix --baseline current --repeats 3 --junit junit.xml
    """
    from earwitness.workflows import replay as workflow
    from earwitness.workflows.project import Project

    outputs = run_output.take_outputs(given)
    with Project() as project:
        with _resumable() as progress:
            result = workflow.replay(suite, agents, project=project, progress=progress, **given)
        run_output.finish(result, project, **outputs)


@click.command()
@click.argument("plan", metavar="PLAN", type=options.PATH)
@click.option("--aa", is_flag=True, help="Run the baseline against itself, to measure the noise.")
@click.option("--dry-run", is_flag=True, help="Show its trials, its cost and what it can find.")
@click.option("--on-workers", is_flag=True, help="Share its trials among the workers of `serve`.")
@_resume
@run_output.outputs
def run(plan: Path, aa: bool, dry_run: bool, on_workers: bool, resume: bool, **given: Any) -> None:
    """Run a plan, and give its verdict.

    The exit code is 0 for pass, 1 for fail, 3 for inconclusive and 4 for invalid.

    \b
    Example:
      earwitness run plan.yaml --dry-run
    """
    from earwitness.workflows import running
    from earwitness.workflows.project import Project

    outputs = run_output.take_outputs(given)
    with Project() as project:
        if dry_run:
            (options.emit if outputs["as_json"] else _print_forecast)(
                running.dry_run(plan, aa=aa, project=project)
            )
            return
        if on_workers:
            from earwitness.workflows.service.spreading import across_workers
        spread = across_workers if on_workers else None
        with _resumable() as progress:
            result = running.run(
                plan, aa=aa, resume=resume, project=project, progress=progress, spread=spread
            )
        run_output.finish(result, project, **outputs)


def _print_forecast(found: Forecast) -> None:
    from earwitness.cli.terminal import paragraph, say

    say(f"Plan {found.plan_hash}", "bold")
    arms = ", ".join(f"{name} ({code})" for name, code in found.arms.items())
    say(f"{plural(found.trials, 'trial')}: {plural(found.cases, 'case')} for {arms}.")
    cost = (
        "Give each model its prices for a cost"
        if found.cost is None
        else f"That costs about {found.cost:,.3g}"
    )
    if found.tokens:
        say(f"Roughly {found.tokens:,} tokens, at one request a turn. {cost}.")
    if found.smallest_change is not None:
        basis = (
            "by the measured noise"
            if found.noise_measured
            else "if the arms otherwise differ on few cases; --aa measures that"
        )
        paragraph(
            f"It finds a change of {change(found.smallest_change, found.unit, signed=False)} "
            f"four times in five, {basis}."
        )
    for note in found.notes:
        paragraph(note)


@click.command()
@click.argument("name", metavar="[RUN]", default="last")
@run_output.outputs
def show(name: str, **given: Any) -> None:
    """Check a run's log, and give its verdict again.

    \b
    Example:
      earwitness runs show last -o run.html
    """
    from earwitness.workflows.project import Project
    from earwitness.workflows.run_results import show_run

    with Project() as project:
        run_output.finish(
            show_run(name, project=project), project, **run_output.take_outputs(given)
        )


@click.command()
@click.argument("name", metavar="[RUN]", default="last")
@run_output.outputs
def score(name: str, **given: Any) -> None:
    """Score a run's turns with today's judges and scorers.

    \b
    Example:
      earwitness runs score last
    """
    from earwitness.cli.terminal import progress_bar
    from earwitness.workflows.project import Project
    from earwitness.workflows.running import rescore

    outputs = run_output.take_outputs(given)
    with Project() as project:
        with progress_bar() as progress:
            result = rescore(name, project=project, progress=progress)
        run_output.finish(result, project, **outputs)


@click.command()
@click.argument("name", metavar="[RUN]", default="last")
@run_output.outputs
def unblind(name: str, **given: Any) -> None:
    """Close a registered run's scoring, and name its arms. It is logged.

    \b
    Example:
      earwitness runs unblind last
    """
    from earwitness.workflows import closing
    from earwitness.workflows.project import Project

    outputs = run_output.take_outputs(given)
    with Project() as project:
        run_output.finish(closing.unblind(name, project=project), project, **outputs)


@click.command()
@click.argument("name", metavar="CASE")
def erase(name: str) -> None:
    """Take a case and its turns out of every run, for good.

    \b
    Example:
      earwitness runs erase call-1042-turn-6
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows.erase import erase_case
    from earwitness.workflows.project import Project

    with Project() as project:
        erase_case(name, project=project)
    say(f"Erased {name} from the runs. Its file is yours to delete.")


@click.group(invoke_without_command=True, commands=[show, score, unblind, erase])
@options.as_json
def runs(as_json: bool) -> None:
    """List every run, the rejected ones too.

    \b
    Example:
      earwitness runs --json
    """
    if click.get_current_context().invoked_subcommand:
        return
    from datetime import UTC, datetime

    from earwitness.cli.terminal import say, table
    from earwitness.workflows import run_results
    from earwitness.workflows.project import Project

    with Project() as project:
        found = run_results.runs(project=project)
    if as_json:
        for each in found:
            options.emit(each._asdict())
    elif found:
        rows = (
            [
                each.id,
                f"{datetime.fromtimestamp(each.started_ms / 1000, UTC):%Y-%m-%d %H:%M}",
                each.verdict or "unfinished",
                each.plan_hash[:12],
                "A/A: " * each.is_aa + each.summary,
            ]
            for each in found
        )
        table(["Run", "Started (UTC)", "Verdict", "Plan", "What"], rows)
    else:
        say("There are no runs here yet.")
