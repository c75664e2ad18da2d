"""A run for a CI system: JUnit XML, and a Markdown summary for a pull request."""

import re
from xml.etree import ElementTree

from earwitness.render.runs import RunResult, callers_table, turn_lines, why
from earwitness.verdicts.suites import CaseResult

_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MOST_ROWS, _MOST_CHARACTERS = 40, 240  # a comment on GitHub holds 65,536


def details(result: CaseResult) -> str:
    old, new = ("\n      ".join(turn_lines(each)) for each in (result.before, result.turn))
    old = "" if result.case.scenario and not result.before else f"\n old: {old}"
    return f"{result.change}: {why(result)}{old}\n new: {new}"


def junit(run: RunResult) -> str:
    """The verdict is a test too. Where a metric decides, it is the only one that can fail."""
    root = ElementTree.Element("testsuites", name="earwitness")
    marks = {"fail": "failure", "inconclusive": "failure", "error": "error", "invalid": "error"}
    suites: dict[str, list[tuple[str, str | None, str, str]]] = {}
    for each in run.cases:
        excused = each.is_known or (run.comparison is not None and each.status != "pass")
        suites.setdefault(each.arm, []).append(
            (each.id, "skipped" if excused else marks.get(each.status), why(each), details(each))
        )
    if run.comparison or (
        run.verdict != "pass"
        and not any(mark in marks.values() for tests in suites.values() for _, mark, *_ in tests)
    ):
        suites["earwitness"] = [("verdict", marks.get(run.verdict), run.reason, run.reason)]
    for name, tests in suites.items():
        counts = {
            key: str(sum(mark == tag for _, mark, *_ in tests))
            for key, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped"))
        }
        suite = ElementTree.SubElement(root, "testsuite", counts, name=name, tests=str(len(tests)))
        for id_, mark, message, text in tests:
            test = ElementTree.SubElement(suite, "testcase", classname=name, name=id_)
            if mark:
                ElementTree.SubElement(test, mark, message=message).text = text
    ElementTree.indent(root)
    return (
        _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode", xml_declaration=True)) + "\n"
    )


def plain(text: str, most: int = _MOST_CHARACTERS) -> str:
    """Nothing in it is markup, a link or a mention."""
    text = " ".join(text.split())
    text = re.sub(
        r"[\\`*_{}\[\]|~#!$]", r"\\\g<0>", text[:most].replace("&", "&amp;").replace("<", "&lt;")
    ) + "..." * (len(text) > most)
    return re.sub(r"@|:(?=//)|(?<=www)\.", "\\g<0>\u200b", text)


def markdown(run: RunResult) -> str:
    lines = [f"## earwitness: {run.verdict}", "", plain(run.reason, 4000), ""]
    lines += [f"> {plain(note, 600)}\n" for note in run.notes]
    for at, row in enumerate(callers_table(run.callers) if run.callers else ()):
        lines += [f"| {' | '.join(map(plain, row))} |", *["|---" * len(row) + "|"] * (not at)]
    lines += [""] * bool(run.callers)
    shown = [each for each in run.cases if each.change not in {"still passing", "passing"}]
    if shown:
        lines += [
            "| Case | Arm | Result | Old turn | New turn | Why |",
            "|---|---|---|---|---|---|",
        ]
    for each in shown[:_MOST_ROWS]:
        turns = [plain(" / ".join(turn_lines(turn))) for turn in (each.before, each.turn)]
        cells = [plain(each.id), plain(each.arm), f"**{each.change}**", *turns, plain(why(each))]
        lines.append(f"| {' | '.join(cells)} |")
    more = f"{len(shown) - _MOST_ROWS:,} more are in the report. " * (len(shown) > _MOST_ROWS)
    return "\n".join([*lines, "", f"{more}Run `{run.id}`, plan `{run.plan_hash[:12]}`.", ""])
