"""What the texts of a column mean: names, numbers, outcomes, or nothing."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earwitness.tables.table import Column, Table, heading

_TRUTHS = dict.fromkeys(
    "true t yes y pass passed success succeeded correct ok wahr vrai verdadero sí ✓ ✔ ✅".split(),
    1.0,
) | dict.fromkeys(
    "false f no n fail failed failure incorrect falsch faux falso ✗ ✘ ❌".split(),
    0.0,
)
_BLANKS = frozenset({"", "na", "n/a", "nan", "<na>", "null", "\\n", "-", "--", "\u2013", "\u2014"})
_NO_NUMBER = _BLANKS | {"none", ".", "?", "missing", "error", "pending", "skipped"}
_SHEET_ERROR = re.compile(r"#[a-z/0]+[!?]?")
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£]?) ?(?P<digits>[.,]?\d[\d.,' ]*?)(?P<power>e[-+]?\d+)?"
    r" ?(?P<after>%|[$€£]|[a-z]{1,7})?"
)
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


def identifier(text: str) -> str:
    """One key for an id however a spreadsheet or a data frame saved it, as in `12.0` for `12`."""
    if text[-2:] == ".0" and text[:-2].isdigit():
        return text[:-2]
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def name(text: str) -> str:
    """One key for a name, whatever its case and spacing."""
    visible = "".join(filter(str.isprintable, " ".join(text.split())))
    return identifier(identifier(visible).casefold().removesuffix(".") or visible)


def is_blank(text: str) -> bool:
    folded = text.casefold()
    return folded in _BLANKS or bool(_SHEET_ERROR.fullmatch(folded))


def outcome(text: str) -> str:
    """One key for `pass`, `yes` and `1`, and another for their opposites."""
    return f"{_TRUTHS[name(text)]:g}" if name(text) in _TRUTHS else name(text)


def is_number(text: str) -> bool:
    return text.casefold() in _TRUTHS or bool(_NUMBER.fullmatch(text.casefold()))


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    """One a row, and NaN where there is none."""
    applicable: NDArray[np.bool_]
    """False where a cell says `not_applicable`."""
    unit: str = ""
    """What every cell had beside its number. After `%`, the values are fractions."""


def numbers(table: Table, column: Column) -> Numbers:
    """Outcomes such as `pass` and `no` are 1 and 0. Whatever is in doubt is an error."""
    texts = column.texts
    with_points = _with_points(texts)
    plain = np.fromiter(map(_plain, with_points or texts), float, len(texts))
    moot, spelt, truths = np.zeros(len(texts), bool), {}, []
    for at in np.flatnonzero(~np.isfinite(plain)).tolist():
        text = unicodedata.normalize("NFKC", texts[at]).casefold().lstrip("'")
        plain[at] = _TRUTHS.get(text, np.nan)
        if text in _TRUTHS:
            truths.append(at)
        elif match := _NUMBER.fullmatch(text.replace("\u2212", "-").replace("\u2019", "'")):
            spelt[at] = match
        elif heading(text) == "not_applicable":
            moot[at] = True
        elif text not in _NO_NUMBER and not is_blank(text):
            cure = "write a number, pass or fail, or leave the cell empty"
            raise table.cell_error(column, texts[at], cure)
    bare = np.isfinite(plain)
    unit = _unit(table, column, spelt, has_bare=bool(np.any(plain[bare] != 0)))
    if spelt or (column.spelt and not with_points and np.any(plain[bare] % 1)):
        mark = _decimal_mark(table, column, spelt, bare)
        for at, match in spelt.items():
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            plain[at] = float(match["sign"] + digits + (match["power"] or ""))
    if len(vast := np.flatnonzero(np.abs(plain) > 1e100)):
        raise table.cell_error(column, texts[vast[0]], "that is too large to be a measurement")
    if truths and not np.any(plain == 0) and (errors := [t for t in texts if name(t) == "error"]):
        cure = "write fail if that was the agent's fault, and otherwise leave the cell empty"
        raise table.cell_error(column, errors[0], cure)
    if truths and len(other := np.flatnonzero((plain != 0) & (plain != 1) & ~np.isnan(plain))):
        problem = f"other rows have outcomes such as {texts[truths[0]]!r}, so use one or the other"
        raise table.cell_error(column, texts[other[0]], problem)
    return Numbers(plain[column.codes] / (100 if unit == "%" else 1), ~moot[column.codes], unit)


def _with_points(texts: list[str]) -> list[str] | None:
    """A quick way through a long column that plainly has decimal commas and nothing else."""
    joined = "\n".join(texts)
    plainly = "," in joined and re.search(r",\d\d?$|^0,", joined, re.MULTILINE)
    if plainly and "." not in joined and joined.count("\n") == len(texts) - 1:
        return joined.replace(",", ".").split("\n")
    return None


def _plain(text: str) -> float:
    try:
        return np.nan if "_" in text else float(text)
    except ValueError:
        return np.nan


def _unit(table: Table, column: Column, spelt: dict[int, re.Match[str]], *, has_bare: bool) -> str:
    units = {match["before"] + (match["after"] or ""): at for at, match in spelt.items()}
    if len(units.keys() | ({""} if has_bare else set())) > 1:
        at = max(at for unit, at in units.items() if unit)
        cure = "other rows have another unit or none, so write them all alike"
        raise table.cell_error(column, column.texts[at], cure)
    return next(iter(units), "")


def _decimal_mark(
    table: Table, column: Column, spelt: dict[int, re.Match[str]], bare: NDArray[np.bool_]
) -> str:
    """`1,234` may be either of two numbers. The rest of its column must tell which."""
    digits = {at: column.texts[at].lstrip("+-") for at in np.flatnonzero(bare).tolist()}
    digits |= {at: match["digits"] for at, match in spelt.items()}
    sure: dict[str, int] = {}
    doubtful: dict[str, int] = {}
    for at, text in digits.items():
        if at in spelt and not _is_well_formed(text):
            raise table.cell_error(column, column.texts[at], "that is no number")
        if (last := max(text.rfind("."), text.rfind(","))) >= 0:
            mark = text[last]
            if not _GROUPED[mark].fullmatch(text):
                sure.setdefault(mark, at)
            elif text.count(mark) > 1:
                sure.setdefault(".,".replace(mark, ""), at)
            else:
                doubtful.setdefault(mark, at)
    hundreds = any(len(text) == 3 and text.isdigit() for text in digits.values())
    cure = "save the table as xlsx with real numbers, or as CSV with commas and decimal points"
    if len(sure) > 1:
        problem = f"other rows have another decimal mark, so {cure}"
        raise table.cell_error(column, column.texts[max(sure.values())], problem)
    european = table.delimiter == ";"
    ambiguous = {
        ".": "," in sure or (not sure and column.spelt and (hundreds or european)),
        ",": not sure and (european or not hundreds),
    }
    for mark, at in doubtful.items():
        if ambiguous[mark]:
            problem = f"the {mark!r} may mark decimals or thousands, so {cure}"
            raise table.cell_error(column, column.texts[at], problem)
    return next(iter(sure), ".")


def _is_well_formed(digits: str) -> bool:
    grouped = r"[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?"
    return bool(re.fullmatch(rf"{grouped}|\d*[.,]?\d+", digits))
