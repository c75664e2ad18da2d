"""Options and plain output that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.core.errors import InputError
from earwitness.render.as_json import as_text

if TYPE_CHECKING:
    from earwitness.core.selection import Selection
    from earwitness.workflows.outcome_table import Layout


READ_BEFORE_SHARING = "Redaction misses health details, and some names and places. Read it first."
BAD_INPUT = 2
PATH = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the results alone, as JSON.")
caller = click.option(
    "--caller",
    type=click.Choice(["left", "right"], case_sensitive=False),
    help="The caller's channel in stereo recordings.",
)


type Command = Callable[..., Any]


def together[C: Command](*options: Callable[[Any], Any]) -> Callable[[C], C]:
    def add(command: C) -> C:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def labels[C: Command](verb: str) -> Callable[[C], C]:
    """These describe the calls that are imported, and otherwise choose among stored ones."""
    return together(
        click.option("--agent", metavar="NAME", help=f"{verb} this agent."),
        click.option(
            "--agent-version", metavar="VERSION", help=f"{verb} this version of the agent."
        ),
        click.option("--tag", "tags", metavar="TAG", multiple=True, help=f"{verb} this tag."),
    )


filters = together(
    click.option(
        "--id",
        "ids",
        metavar="ID",
        multiple=True,
        help="Only this call, by our id or its source's.",
    ),
    click.option(
        "--since",
        metavar="WHEN",
        help="Only calls from this date, time or weekday, or from 7d or 12h ago.",
    ),
    click.option("--until", metavar="WHEN", help="Only calls before it."),
    click.option("--on", metavar="DAY", help="Only calls on this date, yesterday or tuesday."),
    click.option(
        "--timezone", metavar="ZONE", help="Of those, such as Europe/Dublin.  [default: UTC]"
    ),
    click.option(
        "--field", "fields", metavar="NAME=VALUE", multiple=True, help="Only calls with this field."
    ),
    click.option(
        "--score",
        "scores",
        metavar="TEST",
        multiple=True,
        help="Such as 'reply_gap>1500' or 'dead_air=error'.",
    ),
    click.option(
        "--ended-by",
        type=click.Choice(["caller", "agent", "timeout", "connection_lost"]),
        help="Only calls that ended so.",
    ),
    click.option(
        "--ended-reason", metavar="TEXT", help="Only calls whose platform's reason has this."
    ),
    click.option(
        "--origin",
        type=click.Choice(["production", "replay", "simulation"]),
        help="Only calls from there.",
    ),
    click.option(
        "--words", metavar="PHRASE", multiple=True, help="Only calls in which this was said."
    ),
)
choosing = together(
    labels("Only calls with"),
    click.option("--source", metavar="NAME", help="Only calls from there, such as vapi."),
    filters,
)


class _Number(click.ParamType):  # type: ignore[type-arg]
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, _: object) -> float:
        from earwitness.core.metric import fraction

        return fraction(value, param.opts[0] if param else "")


NUMBER = _Number()
sheet = click.option("--sheet", metavar="NAME", help="Of a workbook in which several fit.")
layout = together(
    click.option("--case-column", metavar="NAME", default="case", help="If it is not 'case'."),
    click.option("--arm-column", metavar="NAME", default="arm", help="If it is not 'arm'."),
    click.option("--unpaired", is_flag=True, help="The arms share no case, whatever their ids."),
    sheet,
)


def chosen_layout(given: dict[str, Any]) -> Layout:
    """Takes its options out of those given."""
    from dataclasses import fields

    from earwitness.workflows.outcome_table import Layout

    return Layout(**{each.name: given.pop(each.name) for each in fields(Layout)})


def selection(given: dict[str, Any]) -> Selection:
    from earwitness.core.selection import Selection
    from earwitness.workflows.browse import resolve

    chosen = {name: value for name, value in given.items() if value is not None and value != ()}
    chosen["fields"] = pairs(chosen.get("fields", ()), "--field")
    if "ids" in chosen:
        chosen["ids"] = [resolve(name) for name in chosen["ids"]]
    return Selection(**chosen)


def printable(text: object) -> str:
    """A transcript or a file's name must not be able to drive the terminal."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", str(text).replace("\r\n", "\n")
    )


def emit(value: object) -> None:
    click.echo(as_text(value))


def complain(message: str) -> None:
    click.echo(f"Error: {printable(message)}", err=True)


def complain_of_batch(messages: list[str], shown: int = 20) -> None:
    """Each file's problem, and then once any advice that follows them."""
    for message in messages[:shown]:
        complain(message.partition("\n")[0])
    if len(messages) > shown:
        click.echo(f"... and {len(messages) - shown} more, which --json lists.", err=True)
    for advice in dict.fromkeys(
        message.partition("\n")[2] for message in messages if "\n" in message
    ):
        click.echo(printable(advice), err=True)


def pairs(given: tuple[str, ...], option: str) -> dict[str, str]:
    if bad := [pair for pair in given if "=" not in pair]:
        raise InputError(f"{option} {bad[0]}: write it as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given)
