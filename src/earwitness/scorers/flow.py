"""Whether the conversation moves on: no loops, no asking twice, no early end, no wrong weekday."""

import re
from calendar import day_name
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Annotated

from pydantic import Field

from earwitness.core.score import Finding, Score
from earwitness.core.scorer import scorer
from earwitness.scorers import actions
from earwitness.scorers.conversation import SPOKEN, Conversation, Sentence, Turn, on_words
from earwitness.scorers.events import DETAILS, agent_hung_up, stems
from earwitness.text import quantities
from earwitness.text.spotting import spot

_ALIKE = 0.7


def verdict(findings: list[Finding], otherwise: str) -> Score:
    if not findings:
        return Score.of(True, otherwise)
    note = findings[0].note
    return Score.of(False, note[0].lower() + note[1:], findings=findings)


def _alike(a: Sentence, b: Sentence) -> bool:
    first, second = stems(a), stems(b)
    if any(word[0].isdigit() for word in first ^ second):
        return False
    shared, least, most = len(first & second), *sorted([len(first), len(second)])
    return a.plain == b.plain or (least > 0 and shared >= _ALIKE * least and 2 * shared >= most)


@scorer(needs=SPOKEN)
@on_words
def no_loop(talk: Conversation, *, times: Annotated[int, Field(ge=2)] = 3) -> Score:
    """The agent did not ask the same question three turns running."""
    findings, asked = [], False
    streaks: list[list[Sentence]] = []
    said_before = ""
    for at, turn in enumerate(talk.turns):
        if turn.speaker != "agent" or (at and talk.turns[at - 1].find("@asks_for_repeat")):
            continue
        if any(not actions.is_lookup(tool) and not actions.failed(tool) for tool in turn.tools):
            streaks = []
        questions = [each for each in turn.sentences if each.asks]
        asked |= bool(questions)
        if turn.text != said_before:
            questions = [q for q in questions if not q.has("@anything_else", "@routine_question")]
        streaks = [
            [
                *max(
                    (s for s in streaks if any(_alike(was, each) for was in s)), key=len, default=[]
                ),
                each,
            ][-times - 1 :]
            for each in questions
        ]
        said_before = turn.text
        for each in [streak[-1] for streak in streaks if len(streak) == times][:1]:
            findings.append(Finding.at(each, f"The agent asked {times} times: {each.quoted}", 2))
    if not asked:
        return Score.not_applicable("the agent asked no question")
    return verdict(findings, "no question came round and round")


def _gives(talk: Conversation, detail: str, turn: Turn, *, was_asked: bool) -> bool:
    if turn.find("@withholds", "@asks_for_repeat"):
        return False
    if detail in {"name", "party_size"} and turn.find(f"@gives_{detail}"):
        return True
    if detail == "email":
        return bool(re.search(r"\w(@| at | arroba )\w+(\.| dot | punto )\w", turn.text))
    if not was_asked and detail != "phone":
        return False
    if detail == "name":
        short = len(turn.text.split()) <= 3 and turn.text.istitle()
        return (
            short
            and not turn.sentences[0].asks
            and not turn.find("@assents", "@greets", "@corrects")
        )
    kind = {"phone": "phone", "birth_date": "date", "party_size": "count"}[detail]
    found = [each for each in spot(talk.reader, turn.text) if each.kind == kind]
    return bool(found) and (
        was_asked or bool(turn.find("phone", "telefono", "my number", "mi numero"))
    )


@scorer(needs=SPOKEN)
@on_words
def no_reasking(talk: Conversation) -> Score:
    """The agent did not ask for a detail that the caller had given, unless it said why."""
    findings, asked = [], False
    for detail, what in DETAILS.items():
        asks = {
            at: found
            for at, turn in enumerate(talk.turns)
            if turn.speaker == "agent" and (found := turn.find(f"@asks_{detail}"))
        }
        asked |= bool(asks)
        given = None
        for at, turn in enumerate(talk.turns[: max(asks, default=-1) + 1]):
            if turn.speaker == "caller" and _gives(talk, detail, turn, was_asked=at - 1 in asks):
                given = turn.sentences[0]
            elif any(map(actions.failed, turn.tools)):
                given = None
            elif at in asks and given and not turn.find("@did_not_hear"):
                note = f"The agent asked again for {what}, given in turn {given.turn}"
                findings.append(Finding.at(asks[at], note, 1.5))
    if not asked:
        return Score.not_applicable("the agent asked for none of the details that we follow")
    return verdict(findings, "nothing was asked for twice")


@scorer(needs=SPOKEN)
@on_words
def no_early_hangup(talk: Conversation) -> Score:
    """The agent did not hang up while the caller still wanted something."""
    if not agent_hung_up(talk):
        return Score.not_applicable("the agent is not known to have hung up")
    if not (callers := talk.by("caller")):
        return Score.not_applicable("the caller never spoke")
    caller, last = callers[-1], talk.turns[-1]
    reply = last.sentences if last.speaker == "agent" else []
    content = [s for s in reply if not s.has("@closes", "@thanks", "@assents") or len(stems(s)) > 5]
    open_question = bool(reply) and reply[-1].asks
    finished = not caller.sentences[-1].asks and caller.find(
        "@closes", "@thanks", "@assents", "@must_go", "@opts_out", "@gives_up"
    )
    # An answer and then a goodbye is a proper end too, and so is giving up on a silent caller.
    answered = content and (
        last.find("@closes", "@thanks", "@claims_success") or last.find("@anyone_there")
    )
    if (finished and not (open_question and not caller.find("@closes"))) or (
        answered and not open_question
    ):
        return Score.of(True, "the conversation had ended", at=last.place)
    if open_question:
        note = f"The agent hung up on its own question: {reply[-1].quoted}"
    else:
        note = f"The agent hung up after the caller said {caller.sentences[-1].quoted}"
    return verdict([Finding.at(last.place, note, 3)], "")


def _candidates(day: quantities.Day, today: date | None) -> Iterator[date]:
    """The dates that it could mean, the likeliest first."""
    if day.year and day.month:
        months = [(day.year, day.month)]
    elif today is None:
        return
    elif day.month:
        year = today.year + ((day.month, day.day or 0) < (today.month, today.day))
        months = [(year, day.month)]
        if (today.month - day.month) % 12 <= 2:
            months.insert(0, (year - 1, day.month))
    else:
        steps = (today.year * 12 + today.month - 1 + ahead for ahead in (0, 1, -1, 2))
        months = [(each // 12, each % 12 + 1) for each in steps]
    for year, month in months:
        with suppress(ValueError):
            then = date(year, month, day.day or 1)
            if day.year or today is None or (today - then).days <= 90:
                yield then


@scorer(needs=SPOKEN)
@on_words
def weekday_fits(talk: Conversation) -> Score:
    """Each date that the agent gave with a weekday falls on that weekday."""
    reader, findings, checked = talk.reader, [], []
    for each in talk.sentences("agent"):
        if reader.words.weekdays.keys().isdisjoint(each.plain.split()):
            continue
        for day in quantities.days(each.text, reader.words):
            if not quantities.is_surely(day, reader.tokens(each.text), reader.words):
                continue
            dates = (
                list(_candidates(day, reader.today)) if day.day and day.weekday is not None else []
            )
            checked += [each] if dates else []
            if dates and all(then.weekday() != day.weekday for then in dates):
                truth = f"{dates[0]} is a {day_name[dates[0].weekday()]}"
                note = f"{truth}, but the agent said {each.quoted}"
                findings.append(Finding.at(each, note, 2))
    if not checked:
        return Score.not_applicable("the agent gave no weekday with a date whose year is known")
    return verdict(findings, "") if findings else Score.of(True, "each weekday fits", at=checked)
