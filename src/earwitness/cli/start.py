"""`demo`, `init` and `doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from earwitness.cli import options

if TYPE_CHECKING:
    from earwitness.core.listening import Side

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("name", type=click.Choice(["timing", "replay"]), default="timing", metavar="[NAME]")
@click.option(
    "--into",
    type=_FOLDER,
    default="earwitness-demo",
    show_default=True,
    help="The folder for the project.",
)
@options.as_json
def demo(name: str, into: Path, as_json: bool) -> None:
    """Score a few synthetic calls with planted faults.

    It needs no download, and leaves a working project and its report. NAME is `timing`, or
    `replay`, which freezes misdialled transfers and tries a fix on them.

    \b
    Example:
      earwitness demo --into my-demo
    """
    if name == "replay":
        _replay_demo(into, as_json)
        return
    from earwitness.cli import terminal
    from earwitness.demos import timing

    with terminal.progress_bar() as progress:
        report = timing.run(into, progress)
    if as_json:
        options.emit(terminal.report_json(report))
    else:
        terminal.print_report(report)
        terminal.say("Open it in a browser, and click a moment to hear it.")


def _replay_demo(into: Path, as_json: bool) -> None:
    from earwitness.cli.run_output import print_run, run_json
    from earwitness.cli.terminal import say
    from earwitness.demos import replay

    steps = list(replay.run(into))
    if as_json:
        runs = [run_json(each) for _, each in steps if not isinstance(each, str)]
        options.emit({"report": str(into.absolute() / "report.html"), "runs": runs})
        return
    for command, outcome in steps:
        say(f"$ earwitness {command}", "bold")
        if isinstance(outcome, str):
            say(outcome)
        else:
            print_run(outcome)
        say()
    say(
        f"The project is in {into}, with report.html. Edit intake_agent.py there, and replay again."
    )


@click.command()
@click.argument("folder", type=_FOLDER, default=".")
@options.caller
@options.as_json
def init(folder: Path, caller: "Side | None", as_json: bool) -> None:
    """Write a commented earwitness.yaml.

    \b
    Example:
      earwitness init --caller left
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows import init as workflow

    path = workflow.init(folder, caller)
    if as_json:
        options.emit({"path": str(path)})
    else:
        say(f"Wrote {path}. Next, run `earwitness score FOLDER` beside it.")


@click.command()
@click.option(
    "--download", is_flag=True, help="Fetch the Whisper model now, or try the configured endpoint."
)
@options.as_json
def doctor(download: bool, as_json: bool) -> None:
    """Check this machine, the settings, the store and the model.

    It exits with 1 if a check fails.

    \b
    Example:
      earwitness doctor --download
    """
    from earwitness.cli.terminal import table
    from earwitness.workflows import doctor as workflow

    checks = workflow.doctor(Path(), download=download)
    if as_json:
        options.emit({"checks": [vars(check) for check in checks]})
    else:
        table(["Check", "Status", "Detail"], (list(vars(check).values()) for check in checks))
    raise SystemExit(int(any(check.status == "fail" for check in checks)))
