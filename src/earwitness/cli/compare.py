"""`compare`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.render.as_json import comparison_json

if TYPE_CHECKING:
    from earwitness.render.intervals import Plot
    from earwitness.verdicts.results import Comparison

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3, "invalid": 4}
_PLOT_WIDTH = 31


@click.command()
@click.argument("table", required=False, type=options.PATH)
@click.option("--metric", metavar="METRIC", required=True, help="The one that decides.")
@click.option("--baseline", metavar="ARM", help="The arm to beat. With none, the arms are ranked.")
@click.option(
    "--candidate", metavar="ARM", multiple=True, help="An arm to judge.  [default: all the others]"
)
@click.option("--margin", type=options.NUMBER, help="Pass if shown to be no worse than this.")
@click.option("--threshold", type=options.NUMBER, help="A fixed value to beat, with no baseline.")
@click.option("--lower-is-better", is_flag=True, help="As for a latency or a cost.")
@click.option(
    "--gate",
    "gates",
    metavar="METRIC",
    multiple=True,
    help="It must be shown to hold, as in 'correct>=0.9' or 'correct:margin=0.02'.",
)
@click.option(
    "--counter",
    "counters",
    metavar="METRIC",
    multiple=True,
    help="It fails a candidate that is shown to be worse on it.",
)
@click.option("--by", metavar="COLUMN", multiple=True, help="Add exploratory slices.")
@click.option(
    "--tried", type=int, default=1, metavar="K", help="How many configurations it was chosen from."
)
@click.option("--looks", type=int, metavar="K", help="Planned looks, so that a run may stop early.")
@click.option("--planned", type=int, metavar="N", help="The cases in each arm at the last look.")
@options.layout
@click.option("-o", "--output", type=options.PATH, help="Also write an HTML report here.")
@options.as_json
def compare(
    table: Path | None,
    metric: str,
    margin: float | None,
    threshold: float | None,
    lower_is_better: bool,
    looks: int | None,
    planned: int | None,
    output: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Say whether one arm is really better, or that it cannot be told.

    TABLE is CSV, xlsx or JSON Lines, with the columns case, arm and the metrics. Without it, each
    ARM chooses stored calls: an agent version, or filters such as 'since=7d,agent=desk'.
    METRIC is a column or a scorer, and may go on, as in latency_ms:p95:lower.
    The exit code is 0 for pass, 1 for fail, 3 for inconclusive and 4 for invalid.

    \b
    Example:
      earwitness compare runs.csv --metric success --baseline old --candidate new
      earwitness compare --metric reply_gap:p95 --baseline v1 --candidate v2 --margin 200
    """
    from earwitness.core.metric import Metric
    from earwitness.stats.sequential import Looks
    from earwitness.workflows import compare as workflow

    if (looks is None) != (planned is None):
        raise InputError("--looks and --planned go together; `earwitness power --looks` plans them")
    changes: dict[str, Any] = {"margin": margin, "threshold": threshold}
    changes["better"] = "lower" if lower_is_better else None
    changes = {name: value for name, value in changes.items() if value is not None}
    parsed, layout = Metric.parse(metric), options.chosen_layout(given)
    if any(getattr(parsed, name) not in {None, value} for name, value in changes.items()):
        raise InputError(f"--metric {metric} and the other options disagree; say it once")
    result = workflow.compare(
        table,
        metric=replace(parsed, **changes),
        looks=None if looks is None or planned is None else Looks(looks, planned),
        layout=layout,
        **given,
    )
    report = workflow.report_comparison(result, output) if output else None
    if as_json:
        options.emit(comparison_json(result))
    else:
        _print(result, report)
    raise SystemExit(EXIT_CODES[result.verdict])


def _print(result: Comparison, report: Path | None) -> None:
    from earwitness.cli.terminal import paragraph, say
    from earwitness.render.comparison import plots, remarks

    paragraph(f"{result.verdict.upper()}. {result.reason}", "bold")
    for plot in plots(result):
        say()
        print_plot(plot)
    say()
    for remark in [*remarks(result), *result.notes]:
        paragraph(remark)
    if report:
        say(f"Report: {report}", "bold")


def print_plot(plot: Plot) -> None:
    from earwitness.cli.terminal import say, table

    remark = "; ".join(filter(None, [plot.chip, plot.legend[:1].lower() + plot.legend[1:]]))
    say(plot.title + (f" ({remark})" if remark else ""), "bold")
    rows = (
        [row.label, row.value, plot.text(row, _PLOT_WIDTH), row.interval, row.detail]
        for row in plot.rows
    )
    table(["", "", plot.text_axis(_PLOT_WIDTH), "", ""], rows, right=[1], verbatim=[2])
