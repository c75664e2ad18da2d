"""The `earwitness` command. Each command imports what it needs when it runs, so help is instant."""

import gc
import os
import signal
from contextlib import suppress
from typing import Any

import click

from earwitness.cli import (
    admin,
    agreement,
    bake_off,
    browse,
    calling,
    checking,
    compare,
    demo,
    freeze,
    hearing,
    importing,
    label,
    power,
    running,
    score,
    serve,
    start,
    timing,
)
from earwitness.cli.options import BAD_INPUT, complain
from earwitness.core.errors import EarwitnessError

SECTIONS: dict[str, list[click.Command]] = {
    "Get started": [demo.demo, start.init, start.doctor],
    "Find what goes wrong in real calls": [
        timing.timing,
        importing.import_,
        score.score,
        browse.calls,
        browse.show,
        score.report,
        serve.serve,
        hearing.wer,
        hearing.entities,
    ],
    "Keep a failure from coming back": [freeze.freeze, running.replay],
    "Tell whether a change is really better": [
        calling.call,
        power.power,
        running.run,
        running.runs,
        compare.compare,
    ],
    "Tell whether a judge can be trusted": [label.label, agreement.agreement],
    "Choose a vendor, and defend the choice": [
        bake_off.split,
        bake_off.register,
        bake_off.bundle,
        checking.verify,
        checking.audit,
    ],
    "Run it for a team": [admin.admin],
}


class Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{command.name:9}", command.get_short_help_str(70)) for command in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EarwitnessError as error:
            complain(str(error))
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except KeyboardInterrupt:
            click.echo("\nStopped. What was done is kept; run it again to go on.", err=True)
            ctx.exit(130)
        raise SystemExit(BAD_INPUT)


@click.group(
    cls=Commands,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="earwitness")
def main() -> None:
    """How your voice agent behaves, as a caller hears it.

    \b
    Example:
      earwitness score recordings/ --caller left
    """
    # Our matrices are small. More BLAS threads only spin, and take cores from other calls.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with suppress(ValueError):  # it is not the main thread
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that calls are hung up
    gc.set_threshold(50_000)  # a batch makes many small objects, and hardly any cycles
