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
_TITLE = re.compile(
    r"[-=*#\s]*(?:call|conversation|session) #?([\w-]*\d[\w-]*)[-=*#:\s]*", re.IGNORECASE
)
_INLINE = re.compile(r"(?<=\s)(\w+): ")
_RULE = re.compile(r"[-=_*~#]{3,}")
_NOTES = re.compile(
    r"(total )?(duration|length|summary|notes?|status|outcome|cost|result|scenario|end time|ended)",
    re.IGNORECASE,
)


class Line(NamedTuple):
    number: int
    whole: str
    label: str = ""
    text: str = ""
    start: str | None = None
    end: str | None = None

    @property
    def is_note(self) -> bool:
        """Whether it is `Name: value`, with no time and no indent."""
        return bool(self.label) and not self.start and not self.whole[0].isspace()


type Written = tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]
"""A heading, and the turns with their places."""


def _line(number: int, whole: str, roles: Roles) -> Line:
    if (found := _BARE.match(whole)) and roles.could_be(found["label"]):
        return Line(number, whole, **found.groupdict())
    for pattern in _LINES:
        if found := pattern.match(whole.strip()):
            return Line(number, whole, **found.groupdict())
    return Line(number, whole)


def read_text(text: str, roles: Roles) -> list[Written]:
    """Its calls, and none if it is no transcript. Raises `ValueError`."""
    text = unstyled(text).rstrip()
    if "\n" not in text:  # all its turns may be on one line
        text = _INLINE.sub(
            lambda m: "\n" * (roles.could_be(m[1]) and m[1][0].isupper()) + m[0], text
        )
    lines = [
        _line(n, each.rstrip(), roles)
        for n, each in enumerate(text.splitlines(), 1)
        if each.strip()
    ]
    timed = sum(bool(each.start) for each in lines) > sum(
        not each.start and roles.get(each.label) is not None for each in lines
    )
    if not _is_transcript(lines, roles, timed=timed):
        return []
    blocks: list[list[Line]] = [[]]
    has_turns = False
    for line in lines:
        # A number that the agent reads out, such as `ID: 7`, begins no call.
        names_call = (
            line.is_note and "id" in call_keys([line.label]) and line.label.casefold() != "id"
        )
        if has_turns and (names_call or _TITLE.fullmatch(line.whole)):
            blocks.append([])
            has_turns = False
        blocks[-1].append(line)
        has_turns |= bool(line.start) or roles.could_be(line.label)
    return [found for block in blocks if (found := _call(block, roles, timed=timed))[1]]


def _call(lines: list[Line], roles: Roles, *, timed: bool) -> Written:
    def is_turn(line: Line) -> bool:
        is_named = not timed and labels[line.label] > 1 and not any(map(roles.could_be, labels))
        return bool(line.start) or roles.could_be(line.label) or (is_named and line.is_note)

    labels = Counter(each.label for each in lines if each.label)
    heading_ends = _end_of_heading(lines, roles)
    spoken = [at for at, each in enumerate(lines) if each.number > heading_ends and is_turn(each)]
    first = next((at for at in spoken if lines[at].start or not timed), len(lines))
    heading: dict[str, Any] = {
        each.label: each.text.strip() for each in lines[:first] if each.is_note
    }
    turns: list[tuple[str, dict[str, Any]]] = []
    latest: dict[str, Line] = {}
    for at, line in enumerate(lines[first:], first):
        bare = line.whole.strip()
        if is_turn(line):
            _refuse_restart(line, latest.setdefault(line.label, line), turns)
            turn = {
                "speaker": line.label,
                "text": line.text.strip(),
                "start": line.start,
                "end": line.end,
            }
            turns.append((f"line {line.number}", turn))
        elif line.is_note and at > spoken[-1] and _NOTES.fullmatch(line.label):
            heading.setdefault(line.label, line.text.strip())
        elif stamp := _STAMPED.match(line.whole):
            if not _EVENT.fullmatch(line.whole[stamp.end() :].strip()):
                raise ValueError(f"line {line.number}: it has a time and no speaker's label")
        elif line.is_note and not timed and _is_name(line):
            raise ValueError(
                f"line {line.number}: cannot tell who {line.label!r} is; add --role "
                f"'{line.label}=agent' or =caller, or indent the line if it goes on from the last"
            )
        elif not (_EVENT.fullmatch(bare) or _RULE.fullmatch(bare)):
            turns[-1][1]["text"] = f"{turns[-1][1]['text']} {bare}".strip()
    return heading, turns


def _refuse_restart(line: Line, own_first: Line, turns: list[tuple[str, dict[str, Any]]]) -> None:
    def order(start: str | None) -> list[int]:
        return [int(each[:18]) for each in re.findall(r"[0-9]+", (start or "").partition(".")[0])]

    if line.start and own_first.start and order(line.start) <= order(own_first.start):
        before = next(
            (turn["start"] for _, turn in reversed(turns) if turn["speaker"] == line.label), None
        )
        past_midnight = len(order(before)) > 2 and order(before)[0] in {12, 23}
        if order(before) > order(line.start) and not past_midnight:
            raise ValueError(
                f"line {line.number}: the times begin again; put `Call: ID` above each call"
            )


def _is_name(line: Line) -> bool:
    return (
        not (call_keys([line.label]) or _NOTES.fullmatch(line.label))
        and line.whole.lstrip("*_[").startswith(line.label)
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
    """Above a rule or a gap, `Agent: Jenny` names the agent and is no turn."""
    for at, line in enumerate(lines[:40]):
        above = [each for each in lines[:at] if each.label]
        if len({each.label for each in above}) < len(above) or any(each.start for each in above):
            break
        parties = [each for each in above if roles.could_be(each.label)]
        if len(parties) == len(above) or not any(roles.could_be(each.label) for each in lines[at:]):
            continue
        brief = all(len(each.text.split()) <= 4 and each.text[-1:] not in ".?!" for each in parties)
        closed = above[-1] not in parties or any(map(str.isdigit, above[-1].text))
        if _RULE.fullmatch(line.whole.strip()) or (
            line.number > lines[at - 1].number + 1 and brief and closed
        ):
            return line.number - 1
    return 0
