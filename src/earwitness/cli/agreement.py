"""`agreement`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.cli.terminal import paragraph, say, table
from earwitness.core.errors import InputError
from earwitness.core.units import amount, change, plural, span

if TYPE_CHECKING:
    from earwitness.stats.estimate import Estimate
    from earwitness.verdicts.labels import Agreement, Judge, Scale

_SHOWN = 10
_MOST_COLUMNS = 12


@click.command()
@click.argument("source", metavar="[TABLE]", type=options.PATH, required=False)
@click.option(
    "--scale",
    type=click.Choice(["nominal", "ordinal", "interval"], case_sensitive=False),
    default="nominal",
    help="With an order, near misses count for less.  [default: nominal]",
)
@click.option("--order", metavar="A,B,C", help="Labels that are words, lowest first.")
@click.option("--rate", metavar="LABEL", help="Correct each judge's rate of this label.")
@click.option("--judge", "chosen", metavar="NAME", help="Show this judge alone, and in full.")
@options.sheet
@options.as_json
def agreement(
    source: Path | None,
    scale: Scale,
    order: str | None,
    rate: str | None,
    chosen: str | None,
    sheet: str | None,
    as_json: bool,
) -> None:
    """Check people against each other, and judges against them.

    TABLE is CSV, xlsx or JSON Lines, with the columns item, rater, kind (person or judge)
    and label. With none, it takes this project's rounds, and first tests any judge
    that has changed.

    \b
    Example:
      earwitness agreement labels.csv --rate pass
    """
    if source is None:
        if order or rate or sheet or scale != "nominal":
            raise InputError("--scale, --order, --rate and --sheet go with a TABLE")
        _stored(chosen, as_json)
        return
    from earwitness.workflows import agreement as workflow

    result = workflow.agreement(
        source,
        scale=scale,
        order=order.split(",") if order else (),
        rate=rate,
        judge=chosen,
        sheet=sheet,
    )
    if as_json:
        options.emit(_as_json(result))
        return
    _print_people(result)
    if result.judges:
        say()
        _print_judges(result)
    if len(result.judges) > 3:
        say("\nFor a judge's bands, confusion matrix and disagreements, add --judge NAME.")
        return
    for name, judge in result.judges.items():
        if judge.n:
            _print_judge(name, judge, result.levels, None if chosen else _SHOWN)


def _stored(chosen: str | None, as_json: bool) -> None:
    from earwitness.render.numbers import coefficient
    from earwitness.store.mirror import Mirror
    from earwitness.workflows import calibrate
    from earwitness.workflows.project import Project

    with Project() as project:
        calibrate.retest(project)
        names = [chosen] if chosen else calibrate.labelled_scorers(project)
        found = [
            each for name in names if (each := calibrate.calibration(name, project=project)).parts
        ]
        if not found:
            raise InputError(
                "there are no labels yet; give a TABLE, or see `earwitness label` for rounds"
            )
        mirror = Mirror(project.store.calls, {name: project.versions[name] for name in names})
        rates = {name: calibrate.corrections(name, mirror, project) for name in names}
    for each in found:
        name = each.rubric.scorer
        if as_json:
            parts = [vars(part) | {"agreement": _as_json(part.agreement)} for part in each.parts]
            options.emit(vars(each) | {"scorer": name, "parts": parts, "rates": rates[name]})
            continue
        for part in each.parts:
            say(f"{name}, {part.kind}, {part.language}: {part.standing.words}", "bold")
            paragraph(f"It is {part.standing.status}: {part.standing.reason}.")
            _print_people(part.agreement)
            if (judge := part.agreement.judges.get(name)) and judge.n:
                say()
                _print_judges(part.agreement)
                _print_judge(name, judge, part.agreement.levels, None)
            if part.tuning:
                say(
                    f"On the {part.tuning.n:,} calls open to tuning, its kappa is "
                    f"{coefficient(part.tuning.kappa)}."
                )
            say()
        for kind, fixed in rates[name].items():
            say(
                f"Pass rate, {kind}: {_share(fixed.raw)} raw, and {_share(fixed.corrected)} "
                "corrected."
            )
        if rows := [
            [d.name, ", ".join(d.people.values()), d.judge, d.cause or ""]
            for d in each.disagreements
        ]:
            table(["Disagrees on", "People", "Judge", "Cause"], rows[: None if chosen else _SHOWN])
            if not chosen and len(rows) > _SHOWN:
                say(f"... and {len(rows) - _SHOWN:,} more, which --judge lists.")


def _flat(name: str, found: Estimate | None) -> dict[str, float | None]:
    fields = {name: "estimate", "low": "low", "high": "high"}
    return {key: getattr(found, field, None) for key, field in fields.items()}


def _as_json(result: Agreement) -> dict[str, Any]:
    judges = {name: vars(each) | _flat("kappa", each.kappa) for name, each in result.judges.items()}
    people = vars(result.people) | _flat("alpha", result.people.alpha)
    return vars(result) | {"people": people, "judges": judges}


def _coefficient(found: Estimate | None) -> list[str]:
    from earwitness.verdicts.judges import rounded_down

    if found is None:
        return ["none", ""]
    low = "up" if found.low is None else f"{found.low:.2f}"
    return [rounded_down(found.estimate), f"{low} to {found.high:.2f}"]


def _share(found: Estimate | None) -> str:
    if found is None:
        return "no random sample"
    return f"{amount(found.estimate, 'share')} ({span(found.low, found.high, 'share')})"


def _print_people(result: Agreement) -> None:
    people = result.people
    counts = f"{plural(len(people.raters), 'person', 'people')}, {plural(people.labelled, 'item')}"
    if people.no_majority:
        counts += f", {people.no_majority:,} of them with no majority"
    say(counts + f"; {plural(people.blank, 'empty label')}" * bool(people.blank), "bold")
    paragraph(people.reason)
    cohen = "Cohen's kappa" if result.scale == "nominal" else "Weighted kappa"
    found = {f"Krippendorff's alpha, {result.scale}": people.alpha, "Fleiss' kappa": people.fleiss}
    found |= {f"{cohen}, {names}": kappa for names, kappa in people.pairs.items()}
    if rows := [[name, *_coefficient(each), each.n] for name, each in found.items() if each]:
        table(["", "Value", "95% interval", "Items"], rows, right=[1, 3])


def _print_judges(result: Agreement) -> None:
    kappa = "Kappa" if result.scale == "nominal" else "Weighted kappa"
    rows = (
        [
            name,
            judge.n,
            judge.blank,
            amount(judge.agreement.estimate, "share") if judge.agreement else "",
            *_coefficient(judge.kappa),
            f"{judge.status}: {judge.reason}",
        ]
        for name, judge in result.judges.items()
    )
    header = ["Judge", "Items", "Empty", "Agrees", kappa, "95% interval", "Status"]
    table(header, rows, right=[1, 2, 3, 4])
    if rates := {name: judge.rate for name, judge in result.judges.items() if judge.rate}:
        say(f"\nRate of {next(iter(rates.values())).label}", "bold")
        table(
            ["Judge", "Judged", "Corrected", "Judge alone", "People alone"],
            (
                [
                    name,
                    each.corrected.observations,
                    *map(_share, [each.corrected, each.judge_alone, each.labels_alone]),
                ]
                for name, each in rates.items()
            ),
            right=[1],
        )


def _print_judge(name: str, judge: Judge, levels: list[str], shown: int | None) -> None:
    say(f"\n{name}", "bold")
    ordered = any(band.offset for band in judge.bands)
    table(
        ["People said", "Items", "The judge agrees", "It is off by" if ordered else ""],
        (
            [
                band.band,
                band.agreement.n,
                _share(band.agreement),
                f"{change(round(off.estimate, 2), '')} ({_offsets(off)})" if off else "",
            ]
            for band in judge.bands
            for off in [band.offset]
        ),
        right=[1],
    )
    if len(levels) <= _MOST_COLUMNS:
        say()
        table(
            ["People \\ judge", *levels],
            (
                [row, *(counts.get(column, 0) for column in levels)]
                for row, counts in judge.confusion.items()
            ),
            right=range(1, len(levels) + 1),
        )
    if wrong := judge.disagreements:
        say()
        rows = ([each.item, each.people, each.judge] for each in wrong[:shown])
        table(["Disagrees on", "People", "Judge"], rows)
        if shown and len(wrong) > shown:
            say(f"... and {len(wrong) - shown:,} more, which --judge lists.")


def _offsets(offset: Estimate) -> str:
    low, high = (end and round(end, 2) for end in (offset.low, offset.high))
    return span(low, high, "", signed=True)
