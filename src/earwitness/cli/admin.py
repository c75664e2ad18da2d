"""`admin`: tokens, failed work, and storage."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.core.units import plural

if TYPE_CHECKING:
    from earwitness.core.labelling import Role


@click.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["viewer", "rater", "admin"]),
    required=True,
    help="A rater reaches only their own queue.",
)
@options.as_json
def add(name: str, role: Role, as_json: bool) -> None:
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


@click.command()
@options.as_json
def status(as_json: bool) -> None:
    """Show the workers, the work that is owed, failures and alerts.

    \b
    Example:
      earwitness admin status --json
    """
    from earwitness.cli.terminal import paragraph, say, table
    from earwitness.render.service import KINDS
    from earwitness.workflows.project import Project
    from earwitness.workflows.service import status as workflow

    with Project() as project:
        if not project.has_store:
            raise InputError("there is no store here yet; `earwitness serve` makes one")
        found = workflow.status(project.store)
    if as_json:
        options.emit(
            {
                "workers": [each._asdict() for each in found.workers],
                "tasks": [each._asdict() for each in found.tasks],
                "failures": [each._asdict() for each in found.troubled],
                "alerts": found.alerts,
                "judge_tokens_today": found.spent.tokens,
                "judge_cost_today": found.spent.cost,
            }
        )
        return
    say(
        f"{plural(len(found.workers), 'worker')} running. "
        + "Nothing is waiting." * (not found.tasks)
    )
    if found.tasks:
        table(
            ["Task", "State", "How many"],
            ([KINDS[e.kind], e.state, f"{e.tasks:,}"] for e in found.tasks),
        )
    for task in found.troubled[:10]:
        paragraph(f"{KINDS[task.kind]} ({task.subject}) failed: {task.problem}")
    for each in found.alerts[:5]:
        paragraph(f"Alert: {each.text}")


@click.command()
@options.as_json
def retry(as_json: bool) -> None:
    """Have the workers try again, now, all that has failed.

    \b
    Example:
      earwitness admin retry
    """
    from earwitness.cli.terminal import say
    from earwitness.workflows.project import Project

    with Project() as project:
        count = project.store.tasks.retry() if project.has_store else 0
    if as_json:
        options.emit({"retried": count})
    else:
        say(f"{plural(count, 'task')} will be tried again.")


def _copy(name: str, said: str, as_json: bool, *given: Any) -> None:
    from earwitness.cli.terminal import progress_bar, say
    from earwitness.workflows import storage
    from earwitness.workflows.project import Project

    with Project() as project, progress_bar() as progress:
        done = getattr(storage, name)(*given, project=project, progress=progress)
    if as_json:
        options.emit(vars(done) | {"folder": str(done.folder)})
    else:
        say(said.format(calls=plural(done.calls, "call"), folder=done.folder))
    if lost := done.lost_audio:
        raise InputError(
            f"all else was copied, but {plural(len(lost), 'recording')} had been lost; "
            "`earwitness doctor` names the calls"
        )


@click.command()
@options.as_json
def move(as_json: bool) -> None:
    """Move this project to the database and bucket that `storage` names.

    \b
    Example:
      earwitness admin move
    """
    _copy(
        "move",
        "Moved {calls}. The old files are in {folder}; delete it once you are content.",
        as_json,
    )


@click.command()
@click.argument("folder", type=options.PATH)
@options.as_json
def backup(folder: Path, as_json: bool) -> None:
    """Copy the whole store, with its audio and keys, to a new folder.

    \b
    Example:
      earwitness admin backup backups/monday
    """
    _copy(
        "back_up",
        "Backed up {calls} to {folder}. It is not redacted, and has the keys.",
        as_json,
        folder,
    )


@click.command()
@click.argument("folder", type=options.PATH)
@options.as_json
def restore(folder: Path, as_json: bool) -> None:
    """Copy a backup into this project's storage, which must be empty.

    \b
    Example:
      earwitness admin restore backups/monday
    """
    _copy("restore", "Restored {calls} from {folder}.", as_json, folder)


@click.group(commands=[tokens, status, retry, move, backup, restore])
def admin() -> None:
    """Manage sign-in, failed work, storage and backups.

    \b
    Example:
      earwitness admin tokens add lead --role admin --json
    """
