"""`power`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.core.units import amount, change, plural

if TYPE_CHECKING:
    from earwitness.stats.power import Size
    from earwitness.workflows.power import MetricNoise

_ASSUMED = ("rate", "sd", "discordant", "correlation", "margin")


@click.command()
@click.option("--change", type=options.NUMBER, help="The smallest that is worth finding.")
@click.option(
    "--margin", type=options.NUMBER, help="To show that an equal arm is no worse than this."
)
@click.option("--rate", type=options.NUMBER, help="The baseline's pass rate.")
@click.option(
    "--discordant", type=options.NUMBER, help="For paired rates, the share of cases that differ."
)
@click.option("--sd", type=options.NUMBER, help="A score's standard deviation over calls.")
@click.option("--correlation", type=options.NUMBER, help="For paired scores, between the arms.")
@click.option(
    "--from", "table", type=options.PATH, help="Measure the noise in an A/A table, or in repeats."
)
@click.option("--metric", "metrics", metavar="NAME", multiple=True, help="[default: every one]")
@click.option(
    "--power", type=options.NUMBER, default=0.8, help="The chance to find it.  [default: 0.8]"
)
@click.option("--looks", type=int, default=1, metavar="K", help="Plan to stop early, at K looks.")
@click.option("--tried", type=int, default=1, metavar="K", help="How many candidates will run.")
@options.layout
@options.as_json
def power(table: Path | None, metrics: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Work out how many calls a comparison needs.

    \b
    Example:
      earwitness power --rate 0.8 --change 0.05 --discordant 0.15 --looks 10
      earwitness power --from twins.csv --metric naturalness --change 3
    """
    from earwitness.workflows import power as workflow

    layout, assumed = options.chosen_layout(given), {name: given.pop(name) for name in _ASSUMED}
    if table is None:
        size = workflow.power(**given, **assumed)
        if as_json:
            options.emit(size)
        else:
            _print_size(size, given["power"])
        return
    if stated := [name for name, value in assumed.items() if value is not None]:
        raise InputError(f"--{stated[0]} does not go with --from; give one or the other")
    noises = workflow.noise(table, metrics=metrics, layout=layout, **given)
    if as_json:
        first = next(iter(noises.values())).size
        headline = {name: getattr(first, name, None) for name in ("textbook", "recommended")}
        options.emit(headline | {"metrics": noises})
        return
    for name, noise in noises.items():
        _print_noise(name, noise, given["power"])


def _print_size(size: Size, power: float) -> None:
    from earwitness.cli.terminal import paragraph

    chance = f"{amount(power, 'share')} of the time"
    if size.looks and size.average:
        paragraph(f"Plan for {plural(size.recommended, 'call')} in each arm.", "bold")
        paragraph(
            f"With looks at {', '.join(map(str, size.looks))}, that decides it {chance}, "
            f"and stops after {size.average:,} on average. The textbook figure, for one look, is "
            f"{size.textbook:,}. Give compare --looks {len(size.looks)} --planned {size.looks[-1]}."
        )
    else:
        paragraph(f"Run {plural(size.recommended, 'call')} in each arm.", "bold")
        paragraph(
            f"That is where our {size.method} decides it {chance}. "
            f"The textbook figure is {size.textbook:,}."
        )


def _print_noise(name: str, noise: MetricNoise, power: float) -> None:
    from earwitness.cli.terminal import paragraph, say, table

    def size(value: float | None) -> str | None:
        return None if value is None else change(value, noise.unit, signed=False)

    say(f"{name}: {amount(noise.mean, noise.unit)} over {plural(noise.cases, 'case')}", "bold")
    for note in noise.notes:
        paragraph(note)
    if noise.size is None or noise.calls_range is None:
        say("It never differed between tries, so this table cannot measure its noise.\n")
        return
    correlation = None if noise.correlation is None else f"{noise.correlation:.2f}"
    facts = {
        "Standard deviation of a call": size(noise.sd),
        "Correlation between arms": correlation,
        "Cases in which two tries differ": noise.discordant and amount(noise.discordant, "share"),
        "Widest gap seen between runs": size(noise.gap),
        f"Smallest change that {noise.cases:,} cases show": size(noise.smallest_change),
        "Accept no gain smaller than": size(noise.safe_threshold),
    }
    table(["Noise", ""], ([label, value] for label, value in facts.items() if value))
    say(f"To find a change of {size(noise.change)}:")
    _print_size(noise.size, power)
    low, high = noise.calls_range
    paragraph(f"The noise is itself uncertain, which allows {low:,} to {high:,}.")
    say()
