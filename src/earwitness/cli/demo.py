"""`demo`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earwitness.cli import options
from earwitness.core.errors import InputError

if TYPE_CHECKING:
    from earwitness.render.runs import RunResult


@click.command()
@click.argument(
    "name",
    type=click.Choice(["timing", "replay", "live", "bakeoff", "agent"]),
    default="timing",
    metavar="[NAME]",
)
@click.option(
    "--into",
    type=options.FOLDER,
    default="earwitness-demo",
    show_default=True,
    help="The folder for the project.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    metavar="N",
    help="For `agent`.",
)
@click.option(
    "--set",
    "switches",
    metavar="NAME=VALUE",
    multiple=True,
    help="For `agent`, such as delay_ms=2000.",
)
@options.as_json
def demo(name: str, into: Path, port: int, switches: tuple[str, ...], as_json: bool) -> None:
    """Score a few synthetic calls with planted faults.

    It leaves a working project and its report. NAME is `timing`; `replay`, which freezes misdialled
    transfers and tries a fix on them; `bakeoff`, which compares two made-up vendors and signs the
    evidence; or `live`, which phones our practice agent. `agent` only runs that agent, for you to
    call. The last two take the voice extra, and download models.

    \b
    Example:
      earwitness demo --into my-demo
    """
    if name == "agent":
        return _agent(port, switches, as_json)
    if switches:
        raise InputError("--set goes with `demo agent`")
    if name == "replay":
        from earwitness.demos import replay

        return _steps(
            replay.run(into), into, "Edit intake_agent.py there, and replay again.", as_json
        )
    if name == "bakeoff":
        from earwitness.demos import bakeoff

        return _steps(
            bakeoff.run(into), into, "Try `earwitness verify` on its evidence.zip.", as_json
        )
    if name == "live":
        from earwitness.demos import live

        return _steps(live.run(into), into, "Open it to hear the calls.", as_json)
    from earwitness.cli import terminal
    from earwitness.demos import timing

    with terminal.progress_bar() as progress:
        report = timing.run(into, progress)
    if as_json:
        options.emit(terminal.report_json(report))
    else:
        terminal.print_report(report)
        terminal.say("Open it in a browser, and click a moment to hear it.")
    return None


def _steps(
    steps: Iterable[tuple[str, str | RunResult]], into: Path, then: str, as_json: bool
) -> None:
    from earwitness.cli.run_output import print_run
    from earwitness.cli.terminal import say
    from earwitness.render.as_json import run_json

    if as_json:
        runs = [run_json(each) for _, each in steps if not isinstance(each, str)]
        options.emit({"report": str(into.absolute() / "report.html"), "runs": runs})
        return
    for command, outcome in steps:
        if command:
            say(f"$ earwitness {command}", "bold")
        if isinstance(outcome, str):
            say(outcome)
        else:
            print_run(outcome)
        say()
    say(f"The project is in {into}, with report.html. {then}")


def _agent(port: int, switches: tuple[str, ...], as_json: bool) -> None:
    from earwitness.cli.calling import settings_given
    from earwitness.cli.terminal import say
    from earwitness.demos import live

    def tell(address: str) -> None:
        if as_json:
            options.emit({"pcm": f"{address}/pcm", "twilio": f"{address}/twilio"})
        else:
            say(f"It answers at {address}/twilio and {address}/pcm until you press Ctrl-C. Try:")
            say(f'  earwitness call {address}/twilio --protocol twilio --say "A table for two."')

    live.serve(settings_given(switches), port, tell)
