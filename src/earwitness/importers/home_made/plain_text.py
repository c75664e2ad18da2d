"""Plain text in which each turn begins with its speaker's label."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

from earwitness.importers.home_made.turns import call_keys, unstyled
from earwitness.importers.roles import Roles

_TIME = (
    r"(?:\d{4}-\d\d-\d\d[ T])?\d+(?::\d\d){1,2}(?:[.,]\d+)?(?:Z|[+-]\d\d:\d\d(?=\])| ?[AP]M)?"
    r"|\d+(?:\.\d+)? ?m?s\b|\d+\.\d+"
)
_STAMP = rf"[\[(]? *(?P<start>{_TIME})(?: *(?:-+>?|\u2013|to) *(?P<end>{_TIME}))? *[\])]?"
_LABEL = r"(?P<label>[^\W\d][\w.'-]{0,25}(?: [\w.'-]{1,25}){0,2}?(?: \([^\d()][^()]{0,30}\))?)"
_LEAD, _BOLD = r"[-*>#]{0,3} ?", r"[*_]{0,2}"
_LINES = [
    re.compile(each)
    for each in (
        rf"{_LEAD}{_STAMP}[\s|:-]*{_BOLD}[\[<]?{_LABEL}{_BOLD}"
        rf"(?: ?[:\]>]+|  |\t| [-|\u2013\u2014] ){_BOLD}(?P<text>.*)",
        rf"{_LEAD}{_BOLD}{_LABEL}{_BOLD} +{_STAMP}{_BOLD}(?::|$|(?<=[\])]) ){_BOLD}(?P<text>.*)",
        rf"{_LEAD}{_BOLD}\[?{_LABEL}{_BOLD}(?: ?:(?!//)|\]:?|\t){_BOLD}(?P<text>.*)",
    )
]
_BARE = re.compile(rf"{_STAMP} +(?P<label>[A-Z]+) +(?P<text>[^\s(:|\d\u2013\u2014-].*)")
_STAMPED = re.compile(rf"[\[(]? *(?:{_TIME}) *[\])]")
_EVENT = re.compile(r"[-=*]{2,}.*[-=*]{2}|[\[(<].*[\])>]")
_RULE = re.compile(r"[-=_*~#]{3,}")
_NOTES = re.compile(
    r"(total )?(duration|length|summary|notes?|status|outcome|cost|result|scenario|end time)",
    re.IGNORECASE,
)


class Line(NamedTuple):
    number: int
    whole: str
    label: str = ""
    text: str = ""
    start: str | None = None
    end: str | None = None


Written = tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]
"""A heading, and the turns with their places."""


def _line(number: int, whole: str, roles: Roles) -> Line:
    if (found := _BARE.match(whole)) and roles.could_be(found["label"]):
        return Line(number, whole, **found.groupdict())
    for pattern in _LINES:
        if found := pattern.match(whole.strip()):
            return Line(number, whole, **found.groupdict())
    return Line(number, whole)


def read_text(text: str, roles: Roles) -> list[Written]:
    """Its calls, and none if it is no transcript. A second id begins a second call."""
    lines = [
        _line(n, each.rstrip(), roles)
        for n, each in enumerate(unstyled(text).splitlines(), 1)
        if each.strip()
    ]
    timed = sum(bool(each.start and each.text) for each in lines) > sum(
        not each.start and roles.get(each.label) is not None for each in lines
    )
    if not _is_transcript(lines, roles, timed=timed):
        return []
    calls: list[Written] = [({}, [])]
    heading_ends = _end_of_heading(lines, roles)
    for line in lines:
        heading, turns = calls[-1]
        is_note = bool(line.label) and not line.start and not line.whole[0].isspace()
        meanings = call_keys([line.label]) if is_note else {}
        if _RULE.fullmatch(line.whole.strip()):
            continue
        if "id" in meanings and turns and "id" in call_keys(heading):
            calls.append(({line.label: line.text.strip()}, []))
        elif line.number > heading_ends and (
            line.start or (not timed and roles.could_be(line.label))
        ):
            turn = {
                "speaker": line.label,
                "text": line.text.strip(),
                "start": line.start,
                "end": line.end,
            }
            turns.append((f"line {line.number}", turn))
        elif is_note and (line.number < heading_ends or (turns and roles.could_be(line.label))):
            if turns:
                turns.append((f"line {line.number}", {"speaker": line.label, "text": line.text}))
            else:
                heading[line.label] = line.text.strip()
        elif is_note and (meanings or _NOTES.fullmatch(line.label) or not turns):
            if (
                not turns
                and not timed
                and sum(each.label == line.label for each in lines) > len(calls)
                and not meanings
            ):
                turns.append((f"line {line.number}", {"speaker": line.label, "text": line.text}))
            else:
                heading.setdefault(line.label, line.text.strip())
        elif stamp := _STAMPED.match(line.whole):
            if not _EVENT.fullmatch(line.whole[stamp.end() :].strip()):
                raise ValueError(f"line {line.number}: it has a time and no speaker's label")
        elif turns and is_note and not timed and _is_name(line):
            raise ValueError(
                f"line {line.number}: cannot tell who {line.label!r} is; add --role "
                f"'{line.label}=agent' or =caller, or indent the line if it goes on from the last"
            )
        elif turns and not _EVENT.fullmatch(line.whole.strip()):
            turns[-1][1]["text"] = f"{turns[-1][1]['text']} {line.whole.strip()}".strip()
    return [each for each in calls if each[1]]


def _is_name(line: Line) -> bool:
    return (
        line.whole.lstrip("*_[").startswith(line.label)
        and not line.whole.startswith("* ")
        and bool(line.text.strip())
        and all(w[0].isupper() for w in line.label.split())
    )


def _is_transcript(lines: list[Line], roles: Roles, *, timed: bool) -> bool:
    """Most of it is turns. Notes and logs may quote one or two."""
    labels = Counter(each.label for each in lines if each.label)
    spoken = [
        each for each in lines if roles.could_be(each.label) and roles.get(each.label) != "ignore"
    ]
    if count := len(spoken):
        return count >= 0.2 * len(lines) and (
            count > 1 or timed or len(lines) == 1 or "id" in call_keys(labels)
        )
    # Two people's names, turn about.
    names = [each.label for each in lines if each.label and not each.label.isupper()]
    changes = sum(a != b for a, b in pairwise(names))
    return (
        len(set(names)) == 2
        and changes >= 3
        and len(names) >= 0.8 * len(lines)
        and not call_keys(labels)
    )


def _end_of_heading(lines: list[Line], roles: Roles) -> int:
    """Above a rule, `Agent: Jenny` names the agent and is no turn."""
    for at, line in enumerate(lines[:40]):
        above = [each.label for each in lines[:at] if each.label]
        if line.start or len(set(above)) < len(above):
            break
        more = any(roles.could_be(each.label) for each in lines[at:])
        if _RULE.fullmatch(line.whole.strip()) and more and not all(map(roles.could_be, above)):
            return line.number
    return 0
