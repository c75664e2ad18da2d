"""A table gives one result however it was saved, or a message that names the cause."""

import json
from pathlib import Path

import openpyxl
import pytest
from arms import compare, paired_cells, saved
from pytest import approx

from earwitness import InputError, Layout

ROWS = paired_cells(6, 1, 9, 2)
CLEAN = "case,arm,m\n" + "".join(f"{row['case']},{row['arm']},{row['m']}\n" for row in ROWS)


def read(text, name="runs.csv", **more):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return compare(name, **more)


def figures(result):
    return [result.difference, *result.arms.values()]


def outcomes(yes, no):
    return CLEAN.replace(",1\n", f",{yes}\n").replace(",0\n", f",{no}\n")


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\n,,\n")),
        "\ufeffsep=;\n" + CLEAN.replace(",", ";"),
        "Results, March\n\n" + CLEAN + "\nExported by the harness\n",
        CLEAN + "Total,,22\n",
        CLEAN + "Total,a,7\nAverage,b,0.83\n",
        CLEAN.replace("case,arm,m", " Case ,ARM,M\n,,(pass)"),
        CLEAN.replace("\n0,b", "\ncase,arm,m\n0.0, B "),
        *(outcomes(*words) for words in [("pass", "Fail"), ("yes", "no"), ("TRUE", "FALSE")]),
        outcomes("100%", "0%"),
        outcomes('"1,0"', '"0,0"'),
    ],
)
def test_saved_another_way(text):
    assert figures(read(text)) == figures(compare(ROWS))


def test_json_lines_and_another_tools_layout():
    lines = [{"id": r["case"], "model": r["arm"], "scores": {"m": bool(r["m"])}} for r in ROWS]
    text, layout = "\n\n".join(map(json.dumps, lines)), Layout("id", "model")
    for name, content in {"runs.jsonl": text, "runs.json": json.dumps(lines, indent=1)}.items():
        assert figures(read(content, name, metric="scores.m", layout=layout)) == figures(
            compare(ROWS)
        )


def test_a_column_that_starts_late_in_a_long_file():
    rows = [{"case": c, "arm": arm, "notes": [c]} for c in range(3000) for arm in "ab"]
    result = compare([row | {"M": 1} if row["case"] >= 300 else row for row in rows])
    assert (result.arms["a"].n, result.arms["a"].missing) == (2700, 300)


def test_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Runs")
    for row in [[], ["March"], [None, "case", "arm", "m"]]:
        sheet.append(row)
    for row in ROWS:
        sheet.append([None, row["case"], row["arm"], bool(row["m"])])
    book.save("runs.xlsx")
    assert figures(compare("runs.xlsx")) == figures(compare(ROWS))
    book.copy_worksheet(sheet)["D6"] = "maybe"
    book.save("runs.xlsx")
    with pytest.raises(InputError, match="choose one with --sheet"):
        compare("runs.xlsx")
    with pytest.raises(InputError, match="row 6: m is 'maybe'"):
        compare("runs.xlsx", layout=Layout(sheet="runs copy"))
    sheet["XFD1048576"] = "stray"
    book.save("runs.xlsx")
    with pytest.raises(InputError, match="reaches cell XFD1048576"):
        compare("runs.xlsx")


def mean_of(cells, delimiter=";"):
    lines = [f'{at}{delimiter}a{delimiter}"{cell}"' for at, cell in enumerate(cells)]
    text = "\n".join([delimiter.join(["case", "arm", "m"]), *lines])
    return read(text, baseline=None).arms["a"].estimate


@pytest.mark.parametrize(
    ("cells", "delimiter", "mean"),
    [
        (["1,5", "2,125"], ";", 1.8125),
        (["1.234,5", "765,5"], ";", 1000),
        (["1\u00a0234,5", "765,5"], ";", 1000),
        (["1,234.5", "765.5"], ",", 1000),
        (["1,200", "800"], ",", 1000),
        (["1.200", "3.400"], ",", 2.3),
        (["1.25", "3.400"], ";", 2.325),
        (["850 ms", "1150ms"], ",", 1000),
        (["$0.10", "$0.30"], ",", 0.2),
        (["\u22122", "1e1"], ",", 4),
        (["2", "4", "n/a", "#DIV/0!", "NaN", ""], ",", 3),
    ],
)
def test_numbers_as_people_spell_them(cells, delimiter, mean):
    assert mean_of(cells, delimiter) == approx(mean)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "2,345"], "row 2: m is '1,234'; the ',' may mark decimals or thousands"),
        (["987", "1.234"], "row 3: m is '1.234'; the '.' may mark decimals or thousands"),
        (["1,5", "2.5"], "another decimal mark"),
        (["850 ms", "1.2 s"], "another unit"),
        (["85%", "0.9"], "another unit or none"),
        (["success", "error"], "write fail if"),
        (["pass", "3"], "use one or the other"),
        (["1", "inf"], "write a number"),
        (["1", "1e200"], "too large"),
        (["1", "1_000"], "write a number"),
        (["1", "2.1.2027"], "no number"),
    ],
)
def test_numbers_in_doubt(cells, message):
    with pytest.raises(InputError, match=message):
        mean_of(cells)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("runs.csv", "", "it is empty"),
        ("runs.csv", "case,arm,m\n", "a header and no rows"),
        ("runs.csv", "case,arm,m,M\n1,a,1,0\n", "two columns"),
        ("runs.csv", CLEAN + "30,a,0,5\n", "row 38: it has more cells than the header"),
        ("runs.csv", CLEAN + "30,,1\n", "row 38: it has a value but no arm"),
        ("runs.csv", CLEAN.replace("3,a", '"3,a', 1), "stray quote"),
        ("runs.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("runs.xlsx", CLEAN, "cannot be read as a workbook"),
        ("runs.jsonl", '{"case": 1}\n{"case"', "line 2: not valid JSON"),
        ("runs.jsonl", "[" * 5000, "not valid JSON"),
        ("runs.jsonl", "7\n", "must map column names"),
        ("runs.jsonl", '{"case": 1, "arm": "a", "m": [1]}', r"m is '\[1\]'"),
    ],
)
def test_files_that_cannot_be_read(name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_file_that_is_not_there():
    saved(ROWS)
    with pytest.raises(InputError, match=r"run\.csv: No such file"):
        compare("run.csv")


def test_a_long_column_of_distinct_numbers():
    assert mean_of([f"{at % 7001},5" for at in range(21_003)]) == approx(3500.5)


def test_text_with_a_point_among_real_numbers_is_in_doubt():
    rows = [{"case": at, "arm": "a", "m": value} for at, value in enumerate([987.0, "2.498"])]
    with pytest.raises(InputError, match="decimals or thousands"):
        compare(rows, baseline=None)
