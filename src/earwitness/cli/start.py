"""`init` and `doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from earwitness.cli import options

if TYPE_CHECKING:
    from earwitness.core.listening import Side


@click.command()
@click.argument("folder", type=options.FOLDER, default=".")
@options.caller
@click.option(
    "--scenarios",
    type=click.Choice(["restaurant", "dental", "legal"]),
    help="Add these, with personas and a plan.",
)
@options.as_json
def init(folder: Path, caller: Side | None, scenarios: str | None, as_json: bool) -> None:
    """Write a commented earwitness.yaml.

    \b
    Example:
      earwitness init --caller left
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows import init as workflow

    path = workflow.init(folder, caller, scenarios)
    if as_json:
        options.emit({"path": str(path)})
    else:
        then = f"run {path.name}" if scenarios else "score FOLDER"
        say(f"Wrote {path}. Next, run `earwitness {then}` beside it.")


@click.command()
@click.option(
    "--download", is_flag=True, help="Fetch the Whisper model now, or try the configured endpoint."
)
@click.option("--agent", metavar="NAME", help="Try this agent instead, with one short call.")
@options.as_json
def doctor(download: bool, agent: str | None, as_json: bool) -> None:
    """Check this machine, the settings, the store and the model; or an agent.

    It exits with 1 if a check fails.

    \b
    Example:
      earwitness doctor --download
      earwitness doctor --agent desk
    """
    from earwitness.cli.terminal import table
    from earwitness.workflows import doctor as workflow

    if agent is None:
        checks = workflow.doctor(Path(), download=download)
    else:
        from earwitness.workflows.examining import examine
        from earwitness.workflows.project import Project

        with Project() as project:
            checks = examine(agent, project)
    if as_json:
        options.emit({"checks": [vars(check) for check in checks]})
    else:
        table(["Check", "Status", "Detail"], (list(vars(check).values()) for check in checks))
    raise SystemExit(int(any(check.status == "fail" for check in checks)))
