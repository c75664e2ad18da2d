"""Task correctness: the expected values against those that the agent captured. Code compares."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from earwitness.core.call import NOTHING_RECORDED, Call, ToolCall
from earwitness.core.judging import Panel
from earwitness.core.score import Finding, Score
from earwitness.core.scorer import scorer
from earwitness.scorers import actions
from earwitness.scorers.conversation import SPOKEN, Conversation, conversation, unreadable
from earwitness.scorers.events import corrections, is_closed
from earwitness.scorers.extraction import extracted
from earwitness.scorers.values import Detail, details, same
from earwitness.text.entities import kind_of

_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


class Captured(NamedTuple):
    value: Any
    source: str
    tool: ToolCall | None = None


def _holders(call: Call, named: str) -> Iterator[tuple[str, Any, ToolCall | None]]:
    """The system of record; the tool calls that did something, the latest first; and look-ups.

    An act that was left failed comes before those that worked, and so hides what it held.
    """
    yield "facts", call.facts, None
    if NOTHING_RECORDED in call.facts:  # whatever its tools were told, none of it was kept
        return
    worked = [tool for tool in reversed(call.tool_calls) if not actions.failed(tool)]
    for tool in [*actions.left_failed(call.tool_calls), *sorted(worked, key=actions.is_lookup)]:
        if tool.name == named or not (actions.is_search(tool) or actions.is_aside(tool)):
            yield tool.name, tool.arguments, tool


def _field(detail: Detail, wanted: str, fields: list[tuple[str, Any]], others: set[str]) -> Any:
    named = {
        actions.spaced(name): value for name, value in reversed(fields) if value not in (None, "")
    }
    if wanted in named:
        return named[wanted]
    if wanted in {"name", "full name"} and {"first name", "last name"} <= named.keys():
        return f"{named['first name']} {named['last name']}"
    if isinstance(detail.value, dict) and any(actions.spaced(key) in named for key in detail.value):
        return named
    spare = {name: value for name, value in named.items() if name not in others}
    alike = [value for name, value in spare.items() if set(wanted.split()) <= set(name.split())]
    if not alike and detail.kind not in {"text", "code"}:
        alike = [value for name, value in spare.items() if kind_of(name) == detail.kind]
    if not alike and detail.kind in {"date", "time"}:
        alike = [value for value in spare.values() if _STAMP.match(str(value))]
    return alike[0] if len(alike) == 1 else None


def _captured(call: Call, detail: Detail, source: str | None, others: set[str]) -> Captured | None:
    holder, _, key = (source or detail.name).rpartition(".") if source else ("", "", detail.name)
    for name, value, tool in _holders(call, holder):
        if holder in {"", name}:
            fields = list(actions.fields_in(value))
            if source:
                fields = [each for each in fields if actions.spaced(each[0]) == actions.spaced(key)]
            if (found := _field(detail, actions.spaced(key), fields, others)) is not None:
                if tool and actions.failed(tool):
                    return None
                return Captured(found, "the system of record" if tool is None else tool.name, tool)
    return None


def _corrected(talk: Conversation, call: Call, detail: Detail) -> Detail:
    """The caller's correction wins, unless the new value went into something else."""
    for each in corrections(talk) if talk.words and detail.is_spoken else ():
        if each.kind != detail.kind:
            continue
        value, reader = str(detail.value), talk.reader
        later = " ".join(
            turn.text for turn in talk.turns[each.at + 1 :] if turn.speaker == "caller"
        )
        earlier = " ".join(turn.text for turn in talk.turns[: each.at] if turn.speaker == "caller")
        if (
            reader.mentions(each.kind, each.old, value).correct
            and reader.mentions(each.kind, each.old, earlier).correct
            and not reader.mentions(each.kind, each.old, later).correct
            and not any(
                reader.mentions(each.kind, each.new, str(v)).correct for v in call.expected.values()
            )
        ):
            swapped = re.sub(re.escape(each.old), each.new, value, flags=re.IGNORECASE)
            detail = detail._replace(value=swapped if each.kind == "name" else each.new)
    return detail


def _said_in(talk: Conversation, detail: Detail) -> int | None:
    """The last turn in which the caller gave it."""
    for at, turn in reversed(list(enumerate(talk.turns))):
        if (
            turn.speaker == "caller"
            and talk.reader.mentions(detail.kind, str(detail.value), turn.text).correct
        ):
            return at
    return None


def _excuse(
    talk: Conversation, call: Call, wanted: list[Detail], missing: list[Detail]
) -> str | None:
    """Why the agent could not have had the missing details, if it could not."""
    if unreadable(talk) or not talk.by("agent"):
        return None
    given = {each.name: _said_in(talk, each) for each in wanted if each.is_spoken}
    unsaid = [each for each in missing if given.get(each.name, 0) is None]
    last_given = max((at for at in given.values() if at is not None), default=-1)
    since = talk.turns[last_given + 1 :]
    refused = any(turn.find("@withholds") for turn in talk.by("caller"))
    if unsaid and refused and len(missing) in {len(unsaid), len(wanted)}:
        return f"the caller withheld {unsaid[0].name}"
    ended = talk.call.ended_by in {"caller", "connection_lost"} and not talk.transferred
    last, acts = talk.turns[-1], [each.kind for each in call.caller_acts]
    if unsaid and acts[-1:] in (["hangs_up"], ["gives_up"]):
        return f"the caller left before giving {unsaid[0].name}"
    if "asks_for_person" in acts and talk.transferred:
        return "the caller asked for a person, and was put through"
    had_to_go = any(turn.speaker == "caller" and turn.find("@must_go") for turn in talk.turns[-2:])
    # One who gives up on an agent that is silent, or going round in circles, has not left early.
    driven_off = len(since) > 4 or (
        last.speaker == "caller" and last.find("@gives_up", "@anyone_there")
    )
    if ended and (had_to_go or not (is_closed(talk) or driven_off)) and (unsaid or len(since) <= 1):
        step = f"giving {unsaid[0].name}" if unsaid else "the agent could act"
        return f"the caller left before {step}"
    return None


@scorer(needs={*SPOKEN, "expected", "facts", "tools_logged", "caller_acts"})
def task_correct(
    call: Call,
    *,
    types: Mapping[str, str] = {},
    sources: Mapping[str, str] = {},
    extract: bool = False,
    panel: Panel | None = None,
) -> Score:
    """The agent captured every expected value, and each is right."""
    talk = conversation(call)
    if not (wanted := [_corrected(talk, call, each) for each in details(call, types)]):
        return Score.not_applicable("the call has no expected values")
    reader, names = (
        talk.reader if talk.words else None,
        {actions.spaced(each.name) for each in wanted},
    )
    found = {each.name: _captured(call, each, sources.get(each.name), names) for each in wanted}
    asked = [each for each in wanted if found[each.name] is None] if extract and panel else []
    if panel and asked and not unreadable(talk, needs_words=False):
        values = extracted(call, asked, panel)
        found |= {name: Captured(value, "the transcript") for name, value in values.items()}
    wrong, missing = [], []
    for each in wanted:
        if (held := found[each.name]) is None:
            missing += [each] if each.required else []
        elif not (match := same(reader, each.name, each.value, held.value, each.kind)).correct:
            wrong.append((held, f"in {held.source}, {match.reason}"))
    worded = (each for each in wanted if each.kind in {"date", "time", "count", "amount"})
    if reader is None and any(_has_words(each.value, found[each.name]) for each in worded):
        return Score.not_applicable("a value is in words, and we have none for this language")
    if missing and not wrong:
        if reason := _excuse(talk, call, wanted, missing):
            return Score.not_applicable(reason)
        if not (call.tools_logged or call.facts or sources or asked):
            return Score.error(
                "nothing shows what the agent captured; add facts or tool calls (`tool_calls: []` "
                "if it made none), or set extract"
            )
    problems = [why for _, why in wrong]
    problems += [f"the agent never captured {', '.join(each.name for each in missing)}"] * bool(
        missing
    )
    last = talk.turns[-1].place if talk.turns else None
    places = [held.tool or last for held, _ in wrong] + [last] * bool(missing)
    score = Score.of(
        not problems,
        "; ".join(problems)
        or f"{', '.join(each.name for each in wanted if found[each.name])} captured right",
        at=None if problems else [held.tool for held in found.values() if held and held.tool],
        findings=[
            Finding.at(place, why[0].upper() + why[1:], 4)
            for place, why in zip(places, problems, strict=True)
            if place
        ],
    )
    return score.model_copy(update={"judges": panel.names[:1]}) if panel and asked else score


def _has_words(expected: Any, captured: Captured | None) -> bool:
    return bool(re.search(r"[^\W\d]{2}", f"{expected} {captured.value if captured else ''}"))
