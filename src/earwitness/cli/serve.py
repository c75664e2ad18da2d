"""`serve`."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earwitness.cli import options
from earwitness.core.errors import InputError

if TYPE_CHECKING:
    from earwitness.jobs.worker import Takes


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8400,
    show_default=True,
    metavar="N",
    help="0 takes any that is free.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="On any other, people must sign in.",
)
@click.option("--sign-in", is_flag=True, help="Require it here too, as behind a proxy.")
@click.option(
    "--workers",
    type=click.IntRange(0, 256),
    default=1,
    show_default=True,
    metavar="N",
    help="Processes that score. They share this machine's cores.",
)
@click.option("--worker-only", is_flag=True, help="Be one more worker, with no web server.")
@click.option(
    "--takes",
    type=click.Choice(["all", "calls", "runs"]),
    default="all",
    show_default=True,
    help="Which work. Simulated calls keep better time on a worker for runs alone.",
)
@options.as_json
def serve(
    port: int,
    host: str,
    sign_in: bool,
    workers: int,
    worker_only: bool,
    takes: Takes,
    as_json: bool,
) -> None:
    """Open the dashboard, and score each call as it is sent in.

    An endpoint for calls is closed until its secret is set, such as EARWITNESS_VAPI_SECRET for
    /webhooks/vapi. The Service page lists them.

    \b
    Example:
      earwitness serve --port 8400
      earwitness serve --worker-only
    """
    from earwitness.cli.terminal import progress_bar, say
    from earwitness.jobs.logs import log_to_stderr
    from earwitness.jobs.processes import work, workers_beside
    from earwitness.workflows.project import Project, cores
    from earwitness.workflows.service.desk import check

    def tell(told: dict[str, object], words: str) -> None:
        if as_json:
            options.emit(told)
        else:
            say(f"{words}. Ctrl-C stops it.")

    if worker_only:
        if workers != 1:
            raise InputError("--worker-only is one worker; start it as many times as you want")
        work(Path(), takes, cores(), lambda id_: tell({"worker": id_}, f"Worker {id_} is running"))
    from earwitness.web.app import listener, prepared

    with Project() as project, listener(host, port) as listening, suppress(KeyboardInterrupt):
        check(project)
        with progress_bar() as progress:
            url, sign_in, run = prepared(project, listening, sign_in=sign_in, progress=progress)
        log_to_stderr()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        sys.setswitchinterval(0.001)  # or a webhook's answer would wait behind a page
        with workers_beside(project.folder, workers, takes, max(1, cores() // max(1, workers))):
            tell(
                {"url": url, "sign_in": sign_in},
                f"Open {url}" + ", and sign in with a token" * sign_in,
            )
            run()
