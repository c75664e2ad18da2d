"""`wer` and `entities`."""

import os
import re
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earwitness.cli import options
from earwitness.cli.terminal import say, table
from earwitness.core.errors import InputError
from earwitness.core.units import amount, plural

if TYPE_CHECKING:
    from earwitness.text.wer import Edits

_language = click.option(
    "--language", metavar="CODE", default="en", help="en or es.  [default: en]"
)
_CONTEXT, _WIDTH = 3, 92


def _text(given: str) -> str:
    """A file's text, or else the argument itself."""
    if os.path.isfile(given):  # noqa: PTH113  (it copes with text too long to be a path)
        try:
            return Path(given).read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{given}: it is not UTF-8 text; save it as UTF-8") from None
    if re.fullmatch(r"\S*[a-z]\S*/\S+|.*\w\.(txt|text|md|ref|hyp|json)", given, re.IGNORECASE):
        raise InputError(f"{given}: no such file")
    return given


@click.command()
@click.argument("reference")
@click.argument("hypothesis")
@_language
@options.as_json
def wer(reference: str, hypothesis: str, language: str, as_json: bool) -> None:
    """Give the word error rate, normalised and raw, and show the errors.

    Each argument is a text file, or the text itself.

    \b
    Example:
      earwitness wer 'pay two hundred fifty dollars' 'Pay $250.'
    """
    from earwitness.workflows import hearing

    found = hearing.wer(_text(reference), _text(hypothesis), language=language)
    if found.wer is None or found.raw_wer is None:
        raise InputError("the reference has no words, so there is no rate to give")
    edits, kinds = (
        found.normalised,
        {"substitutions": "replace", "deletions": "delete", "insertions": "insert"},
    )
    counts = {name: edits.count(kind) for name, kind in kinds.items()}
    if as_json:
        options.emit(
            {"wer": found.wer, "raw_wer": found.raw_wer, "words": len(edits.reference)} | counts
        )
        return
    say(
        f"WER {amount(found.wer, 'share')} normalised, and {amount(found.raw_wer, 'share')} raw",
        "bold",
    )
    say(
        f"{plural(len(edits.reference), 'word')}: "
        + ", ".join(plural(n, name[:-1]) for name, n in counts.items())
    )
    if edits.errors:
        say("\n".join(_aligned(edits)))


def _aligned(edits: Edits) -> list[str]:
    """The two texts one above the other, with errors in capitals and long agreements cut out."""
    lines: list[str] = []
    said, heard = "", ""
    for each in edits.alignment:
        words = each.reference
        if each.kind == "equal":
            words = (
                words
                if len(words) <= 2 * _CONTEXT + 1
                else [*words[:_CONTEXT], "...", *words[-_CONTEXT:]]
            )
            pairs = list(zip(words, words, strict=True))
        else:
            pairs = [
                (a.upper(), b.upper())
                for a, b in zip_longest(words, each.hypothesis, fillvalue="*")
            ]
        for first, second in pairs:
            if len(said) + (width := max(len(first), len(second)) + 1) > _WIDTH:
                lines.append(f"\nsaid   {said.rstrip()}\nheard  {heard.rstrip()}")
                said, heard = "", ""
            said, heard = said + first.ljust(width), heard + second.ljust(width)
    return [*lines, f"\nsaid   {said.rstrip()}\nheard  {heard.rstrip()}"]


@click.command()
@click.argument("path", metavar="FILE", type=options.PATH)
@_language
@options.as_json
def entities(path: Path, language: str, as_json: bool) -> None:
    """Check that names, numbers and dates were heard right.

    FILE is JSON Lines, CSV or xlsx, with the columns type, expected and heard.

    \b
    Example:
      earwitness entities rows.jsonl
    """
    from earwitness.workflows import hearing

    errors, wrong, right = [], [], 0
    for row, found in hearing.entities(path, language=language):
        if isinstance(found, InputError):
            errors.append(str(found))
        elif found.correct:
            right += 1
        else:
            wrong.append([row["type"], row["expected"], found.reason])
        if as_json:
            options.emit(
                {"correct": None, "reason": str(found)}
                if isinstance(found, InputError)
                else found._asdict()
            )
    if not as_json:
        if wrong:
            table(["Type", "Expected", "Why it is wrong"], wrong)
        say(f"{right:,} of {plural(right + len(wrong), 'entity', 'entities')} right", "bold")
    options.complain_of_batch(errors)
    raise SystemExit(options.BAD_INPUT if errors else 0)
