"""`freeze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.core.units import plural

if TYPE_CHECKING:
    from earwitness.workflows.freeze import FrozenCase

_EXPECTING = options.together(
    click.option("--rule", metavar="TEXT", help="One line that the turn must follow, for a judge."),
    click.option(
        "--expect-tool", "tools", metavar="NAME", multiple=True, help="It calls this tool."
    ),
    click.option(
        "--expect-arg", "arguments", metavar="NAME=VALUE", multiple=True, help="With this argument."
    ),
    click.option(
        "--forbid-tool", "no_tools", metavar="NAME", multiple=True, help="It does not call this."
    ),
    click.option("--says", metavar="PHRASE", multiple=True, help="It says this."),
    click.option("--does-not-say", metavar="PHRASE", multiple=True, help="It does not say this."),
    click.option("--hangs-up/--no-hang-up", default=None, help="It ends the call, or does not."),
    click.option(
        "--hears", metavar="TYPE=VALUE", multiple=True, help="With --clip, such as name=Siobhan."
    ),
)


def _expectations(given: dict[str, Any]) -> dict[str, Any]:
    """Takes its options out of those given."""
    names, arguments = given.pop("tools"), options.pairs(given.pop("arguments"), "--expect-arg")
    if arguments and len(names) != 1:
        raise InputError("--expect-arg goes with one --expect-tool")
    found = {name: given.pop(name) for name in ("no_tools", "says", "does_not_say", "hangs_up")}
    found["no_tools"] = [name.strip() for each in found["no_tools"] for name in each.split(",")]
    found |= {
        "tools": [{"name": name, "arguments": arguments} for name in names],
        "hears": options.pairs(given.pop("hears"), "--hears"),
    }
    return {name: value for name, value in found.items() if value or value is False}


@click.command()
@click.argument("name", metavar="[ID]", required=False)
@click.option("--turn", type=int, metavar="N", help="The agent's turn, as `show` numbers it.")
@click.option(
    "--suite",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder of cases.",
)
@_EXPECTING
@click.option(
    "--clip", is_flag=True, help="Keep the caller's last words as audio, which is personal data."
)
@click.option("--guardrail", is_flag=True, help="The turn was right, and must stay so.")
@click.option(
    "--known-failure", metavar="WHY", help="It is not yet fixed, and does not fail the suite."
)
@click.option("--no-redact", is_flag=True, help="Leave personal details as they are.")
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Without ID, at most so many cases."
)
@options.labels("Without ID, only calls with")
@options.filters
@options.as_json
def freeze(
    name: str | None,
    turn: int | None,
    suite: Path,
    clip: bool,
    no_redact: bool,
    limit: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Make a test of a moment in a real call.

    All before the turn is frozen, and `replay` has an agent produce it again. Without ID, it
    freezes a turn of each selected call, where the scorer in --score points.

    \b
    Example:
      earwitness freeze call-1042 --turn 6 --suite cases --expect-tool transfer
      earwitness freeze --score transfer_listed=fail --suite cases
    """
    from earwitness.cli.terminal import progress_bar, say
    from earwitness.workflows import freeze as workflow
    from earwitness.workflows.project import Project

    asked: dict[str, Any] = {
        key: given.pop(key) for key in ("rule", "guardrail", "known_failure")
    } | {
        "expect": _expectations(given),
        "redact": not no_redact,
    }
    if (
        (name is None) != (turn is None)
        or (name and (limit or any(given.values())))
        or (clip and not name)
    ):
        raise InputError(
            "name one call with its --turn, or else choose many with filters such as --score"
        )
    with Project() as project:
        if name is not None and turn is not None:
            done = workflow.freeze(name, turn, suite, clip=clip, project=project, **asked)
            if as_json:
                options.emit(_described(done))
            else:
                _print(done)
            return
        with progress_bar() as progress:
            many = workflow.freeze_all(
                options.selection(given),
                suite,
                limit=limit,
                project=project,
                progress=progress,
                **asked,
            )
    if as_json:
        options.emit({"cases": list(map(_described, many.cases)), "skipped": many.skipped})
    else:
        say(f"Froze {plural(len(many.cases), 'case')} into {suite}.")
        for each in many.skipped[:20]:
            say(f"Skipped {each}")
        if more := len(many.skipped[20:]):
            say(f"... and {more} more, which --json lists.")
    raise SystemExit(0 if many.cases else options.BAD_INPUT)


def _described(done: FrozenCase) -> dict[str, Any]:
    return {"path": str(done.path), "id": done.case.id, "was": done.case.was, "reason": done.reason}


def _print(done: FrozenCase) -> None:
    from earwitness.cli.terminal import say

    case = done.case
    is_redacted = case.source and case.source.redacted
    say(f"Wrote {done.path}, {'redacted' if is_redacted else 'NOT redacted'}.")
    if is_redacted:
        say(options.READ_BEFORE_SHARING, "dim")
    if case.was == "fail":
        say(f"The original turn fails it: {done.reason}")
    elif case.was == "pass":
        say("The original turn passes it, so it is a guardrail.")
        if case.takes_any_words:
            say("Any words would pass it. If the turn was wrong, add --rule, --says or the like.")
    else:
        say(f"It could not be tried on the original turn: {done.reason}")
