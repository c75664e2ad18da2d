"""Tables and progress bars. Users' text is printed as text, and never read as markup."""

import os
import shutil
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING
from unicodedata import normalize

from earwitness.cli.options import printable
from earwitness.core.units import plural
from earwitness.workflows.progress import Progress

if TYPE_CHECKING:
    from earwitness.workflows.report import Report

_WORST_SHOWN = 5
_LOGGED_EVERY_S = 60


def say(text: str = "", style: str = "") -> None:
    import click

    click.secho(printable(text), bold=style == "bold", dim=style == "dim")


def paragraph(text: str, style: str = "") -> None:
    """Wrapped for a terminal, and one line for a pipe."""
    if sys.stdout.isatty():
        width = min(100, shutil.get_terminal_size().columns)
        text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
    say(text, style)


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    right: Sequence[int] = (),
    verbatim: Sequence[int] = (),
) -> None:
    """Aligned columns. Nothing is cut short or wrapped, so that ids can be copied and piped."""
    cells = [
        [str(c) if at in verbatim else " ".join(printable(c).split()) for at, c in enumerate(row)]
        for row in [header, *rows]
    ]
    cells = [[normalize("NFC", cell) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = (
            cell.rjust(widths[at]) if at in right else cell.ljust(widths[at])
            for at, cell in enumerate(row)
        )
        say("  ".join(padded).rstrip(), "" if number else "dim")


def _logged() -> Progress:
    """A CI job that prints nothing for long looks hung, and may be stopped."""
    last_s = time.monotonic()

    def tell(stage: str, done: int, total: int | None) -> None:
        nonlocal last_s
        if time.monotonic() - last_s >= _LOGGED_EVERY_S:
            last_s = time.monotonic()
            print(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)

    return tell


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _logged()
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bar

    columns = *Bar.get_default_columns(), MofNCompleteColumn()
    with Bar(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )


def print_report(report: Report) -> None:
    from earwitness.render import numbers

    for group in report.groups:
        say()
        say(f"{plural(group.calls, 'call')} ({group.kind})", "bold")
        rows = []
        for summary in (each for each in group.summaries.values() if each.applies):
            lines = [
                [
                    label,
                    numbers.quantity(each.estimate, summary.unit),
                    numbers.interval(each, summary.unit),
                ]
                for label, each in summary.estimates.items()
            ] or [["", "", ""]]
            rows += [
                [summary.name, *lines[0], numbers.statuses(summary)],
                *(["", *line, ""] for line in lines[1:]),
                *(["", "", "", "", caveat] for caveat in numbers.caveats(summary)),
            ]
        table(["Measure", "", "Estimate", "95% interval", "Calls"], rows, right=[2])
        if idle := [name for name, each in group.summaries.items() if not each.applies]:
            paragraph(f"Not applicable to any of these calls: {', '.join(idle)}.", "dim")
    if report.repeated_lines:
        say()
        say("Lines repeated word for word", "bold")
        table(
            ["Calls", "Line"],
            (
                [numbers.quantity(each.share.estimate, "share"), each.line]
                for each in report.repeated_lines
            ),
            right=[0],
        )
    if report.worst:
        say()
        say("Worst moments", "bold")
        worst = report.worst[:_WORST_SHOWN]
        table(
            ["Call", "At", "Finding"],
            ([m.call.source_id, numbers.where(m.finding), m.finding.note] for m in worst),
        )
    say()
    for note in report.notes:
        say(note)
    near = os.path.relpath(report.path)
    say(f"Report: {report.path if near.startswith('..') else near}", "bold")


def report_json(report: Report) -> dict[str, object]:
    from dataclasses import asdict

    return {
        "report": str(report.path),
        "groups": list(map(asdict, report.groups)),
        "repeated_lines": report.repeated_lines,
        "notes": report.notes,
    }
