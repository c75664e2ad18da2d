"""`serve`, and `admin`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from earwitness.cli import options

if TYPE_CHECKING:
    from earwitness.core.labelling import Role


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
@options.as_json
def serve(port: int, host: str, sign_in: bool, as_json: bool) -> None:
    """Open the dashboard and the labelling room.

    It shows new calls and scores as other commands store them.

    \b
    Example:
      earwitness serve --port 8400
    """
    from earwitness.cli.terminal import progress_bar, say
    from earwitness.web.app import listener, prepared
    from earwitness.workflows.project import Project

    with Project() as project, listener(host, port) as listening:
        with progress_bar() as progress:
            url, sign_in, run = prepared(project, listening, sign_in=sign_in, progress=progress)
        if as_json:
            options.emit({"url": url, "sign_in": sign_in})
        else:
            say(f"Open {url}" + ", and sign in with a token" * sign_in + ". Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            run()


@click.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["viewer", "rater", "admin"]),
    required=True,
    help="A rater reaches only their own queue.",
)
@options.as_json
def add(name: str, role: "Role", as_json: bool) -> None:
    """Give a person a token, in place of any that they had.

    \b
    Example:
      earwitness admin tokens add rater-a --role rater
    """
    from earwitness.workflows.access import add_token
    from earwitness.workflows.project import Project

    with Project() as project:
        token = add_token(name, role, project)
    if as_json:
        options.emit({"name": name, "role": role, "token": token})
    else:
        click.echo("This is shown once, and is not kept:", err=True)
        click.echo(token)


@click.command()
@click.argument("name")
@options.as_json
def revoke(name: str, as_json: bool) -> None:
    """End a person's access, at once.

    \b
    Example:
      earwitness admin tokens revoke rater-a
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows.access import revoke_token
    from earwitness.workflows.project import Project

    with Project() as project:
        revoke_token(name, project)
    if as_json:
        options.emit({"revoked": name})
    else:
        say(f"{name} can no longer sign in. Their labels stay.")


@click.group(invoke_without_command=True, commands=[add, revoke])
@options.as_json
def tokens(as_json: bool) -> None:
    """List who can sign in.

    \b
    Example:
      earwitness admin tokens --json
    """
    if click.get_current_context().invoked_subcommand:
        return
    from earwitness.cli.terminal import say, table
    from earwitness.workflows.access import holders
    from earwitness.workflows.project import Project

    with Project() as project:
        found = holders(project)
    if as_json:
        for each in found:
            options.emit(each._asdict())
    elif found:
        table(["Name", "Role"], (each[:2] for each in found))
    else:
        say("Nobody has a token.")


@click.group(commands=[tokens])
def admin() -> None:
    """Manage who can sign in to a shared server.

    \b
    Example:
      earwitness admin tokens add lead --role admin --json
    """
