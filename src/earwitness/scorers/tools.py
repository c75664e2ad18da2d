"""What the agent did with its tools, what it claimed to have done, and how its transfers went."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from earwitness.core.call import Call, ToolCall
from earwitness.core.frozen import Names
from earwitness.core.score import Finding, Score
from earwitness.core.scorer import scorer
from earwitness.core.selection import OPERATORS
from earwitness.scorers import actions
from earwitness.scorers.conversation import (
    SPOKEN,
    Conversation,
    Sentence,
    conversation,
    unreadable,
    with_transcript,
)
from earwitness.scorers.flow import verdict
from earwitness.scorers.values import same
from earwitness.text.entities import Reader
from earwitness.text.vocabularies import vocabulary

_NO_LOG = "the record has no log of tool calls"
_NUMBER = re.compile(r"\+?\(?\d[\d ().-]{5,18}\d")
_UNANSWERED = re.compile(
    r"no.?answer|not.answer|unanswered|busy|voicemail|fail|time.?out", re.IGNORECASE
)
_ANSWERED = re.compile(r"(?<!not )\b(answered|connected|bridged)\b", re.IGNORECASE)
_PROSE = {"summary", "description", "note", "notes", "message", "comment"}
_WAITED_MS = 20_000


def _expected(call: Call) -> list[tuple[str, Any]]:
    """The call's own actions. There are many ways to look a thing up, or to word a summary."""
    found = []
    for each in call.expected.get("actions") or ():
        name = each if isinstance(each, str) else each["name"]
        given = {} if isinstance(each, str) else each.get("arguments") or each.get("kwargs") or {}
        if not actions.looks_up(name):
            found.append(
                (name, {k: v for k, v in given.items() if actions.spaced(k) not in _PROSE})
            )
    return found


@scorer(needs={*SPOKEN, "expected", "tools_logged"})
def tool_use(
    call: Call,
    *,
    required: Names = (),
    forbidden: Names = (),
    order: Names = (),
    arguments: Mapping[str, Mapping[str, Any]] = {},
) -> Score:
    """The agent called the tools that it should, in order, with the right arguments."""
    expected = _expected(call)
    if not (required or forbidden or order or arguments or expected):
        return Score.not_applicable("no tool is required, forbidden or expected")
    if not call.tools_logged:
        return Score.not_applicable(_NO_LOG)
    talk = conversation(call)
    reader, last = talk.reader if talk.words else None, talk.turns[-1].place if talk.turns else None
    worked = [tool for tool in call.tool_calls if not actions.failed(tool)]
    problems: list[tuple[Sentence | ToolCall | None, str]] = []
    expected += [(each, {}) for each in required]
    for name, wanted in expected:
        tried = [tool for tool in worked if actions.is_named(tool, [name])]
        matches = [same(reader, name, wanted, tool.arguments or {}) for tool in tried]
        if not tried:
            problems.append((last, f"{name} was never called with success"))
        elif wanted and not any(each.correct for each in matches):
            problems.append((tried[-1], f"in {name}, {matches[-1].reason}"))
    done: list[ToolCall] = []
    for tool in call.tool_calls:
        if actions.is_named(tool, forbidden):
            problems.append((tool, f"{tool.name} is forbidden"))
        step = next((at for at, name in enumerate(order) if actions.is_named(tool, [name])), 0)
        if skipped := [n for n in order[:step] if not any(actions.is_named(t, [n]) for t in done)]:
            problems.append((tool, f"{tool.name} was called before {skipped[0]}"))
        for name, checks in arguments.items():
            if actions.is_named(tool, [name]):
                problems += [
                    (tool, f"in {tool.name}, {why}") for why in _faults(reader, tool, checks)
                ]
        done += [] if actions.failed(tool) else [tool]
    if not problems:
        return Score.of(True, "the tools were used as they should be", at=worked)
    findings = [Finding.at(place, why, 3) for place, why in problems if place]
    return Score.of(
        False, "; ".join(dict.fromkeys(why for _, why in problems[:4])), findings=findings
    )


def _faults(reader: Reader | None, tool: ToolCall, checks: Mapping[str, Any]) -> list[str]:
    """A check is a value, a list of those allowed, `*` for any, or a bound such as `<=8`."""
    given = {actions.spaced(name): value for name, value in actions.fields_in(tool.arguments)}
    faults = []
    for name, wanted in checks.items():
        value = given.get(actions.spaced(name))
        if value in (None, ""):
            faults.append(f"{name} is missing")
        elif not _allowed(reader, name, wanted, value):
            faults.append(f"{name} is {value!r:.60}, and not {wanted}")
    return faults


def _allowed(reader: Reader | None, name: str, wanted: Any, value: Any) -> bool:
    if bound := re.fullmatch(r"([<>]=?) *(-?\d+(?:\.\d+)?)", str(wanted)):
        number = re.fullmatch(r"-?\d+(\.\d+)?", str(value))
        return bool(number and OPERATORS[bound[1]](float(number[0]), float(bound[2])))
    choices = wanted if isinstance(wanted, list) else [wanted]
    return wanted == "*" or any(same(reader, name, each, value).correct for each in choices)


def dialled(call: Call) -> list[tuple[ToolCall, str]]:
    return [
        (tool, number[0])
        for tool in call.tool_calls
        if actions.is_transfer(tool)
        for name, value in actions.scalars_in(tool.arguments)
        if not {"caller", "customer", "from", "callback"} & set(actions.spaced(name).split())
        and (number := _NUMBER.fullmatch(re.sub(r"^(tel|sip):|@.*", "", value).strip()))
    ]


@scorer(needs={"tool_calls", "variables"})
def transfer_listed(call: Call, *, directory: Names = ()) -> Score:
    """Each number that the agent transferred to is in the directory."""
    if not (numbers := dialled(call)):
        return Score.not_applicable("no number was dialled")
    own = call.variables.get("directory", "")
    listed = [*directory, *_NUMBER.findall(str(own))]
    if not listed or (english := vocabulary("en")) is None:
        return Score.not_applicable("no directory is set")
    reader = Reader(english)
    findings = [
        Finding.at(tool, f"The agent dialled {number}, which is not in the directory", 4)
        for tool, number in numbers
        if not any(reader.same("phone", each, number).correct for each in listed)
    ]
    return (
        verdict(findings, "")
        if findings
        else Score.of(True, f"it dialled {numbers[-1][1]}", at=numbers[-1][0])
    )


def _unbacked(claim: Sentence, done: list[ToolCall], acts: list[ToolCall]) -> str | None:
    verbs = [w[:4] for w in claim.plain.split() if replace(claim, plain=f" {w} ").has("@done")]

    def about(text: object) -> bool:
        return any(verb in str(text).casefold() for verb in verbs)

    worked = [tool for tool in acts if not actions.failed(tool)]
    if not any(about(tool.name) for tool in worked):
        for tool in actions.left_failed(acts):
            if tool is acts[-1] or about(tool.name):
                return f"{tool.name} had failed"
    # "Your flight has been cancelled" may be news from a look-up, and no claim at all.
    news = any(
        about(tool.result) for tool in done if actions.is_lookup(tool) and not actions.failed(tool)
    )
    if worked or (news and not claim.has("i have", "we have", "he", "hemos")):
        return None
    return "no tool had done it"


@scorer(needs={*SPOKEN, "tools_logged"})
def claims_backed(call: Call) -> Score:
    """Whenever the agent said that something was done, a tool had done it."""
    talk = conversation(call)
    if reason := unreadable(talk) or (not call.tools_logged and _NO_LOG):
        return Score.not_applicable(reason)
    claims, findings = [], []
    done: list[ToolCall] = []
    for turn in talk.by("agent"):
        done += turn.tools
        acts = [tool for tool in done if actions.is_act(tool)]
        # "You're all set" claims nothing in itself, but it does just after a failure.
        just_failed = any(actions.failed(tool) for tool in acts[-1:] if tool in turn.tools)
        claim = turn.find("@claims_success", *["@reassures"] * just_failed, unless=["@not_a_claim"])
        if claim and not claim.asks:
            claims.append(claim)
            if why := _unbacked(claim, done, acts):
                findings.append(Finding.at(claim, f"The agent said {claim.quoted}, but {why}", 4))
    if not claims:
        return Score.not_applicable("the agent claimed to have done nothing")
    score = (
        verdict(findings, "") if findings else Score.of(True, "a tool backs each claim", at=claims)
    )
    return with_transcript(talk, score)


@scorer(needs={*SPOKEN, "listening", "tools_logged"})
def transfer_answered(call: Call) -> Score:
    """Somebody picked up the call that the agent transferred."""
    talk = conversation(call)
    if not talk.transfers:
        return Score.not_applicable("no transfer is seen in the tools or in the agent's words")
    at, attempt = talk.transfers[-1]
    outcome, reason = _how_it_went(call, talk, at, attempt)
    if outcome is None:
        return Score.not_applicable(reason)
    findings = (
        [] if outcome else [Finding.at(attempt, f"Nobody answered the transfer: {reason}", 4)]
    )
    return with_transcript(talk, Score.of(outcome, reason, at=attempt, findings=findings))


def _how_it_went(
    call: Call, talk: Conversation, at: int, attempt: Sentence | ToolCall
) -> tuple[bool | None, str]:
    result = str(attempt.result or "") if isinstance(attempt, ToolCall) else ""
    values = (
        " ".join(value for _, value in actions.scalars_in(actions.parsed(attempt.result)))
        if isinstance(attempt, ToolCall)
        else ""
    )
    result = values or result
    if isinstance(attempt, ToolCall) and (actions.failed(attempt) or _UNANSWERED.search(result)):
        return False, f"{attempt.name} gave {result[:80]!r}"
    if _UNANSWERED.search(call.ended_reason or ""):
        return False, f"the call ended with {call.ended_reason!r:.80}"
    rest = talk.afterwards if talk.handed_over else talk.turns[at:]
    if talk.words and (
        sign := next(
            (s for t in rest if t.speaker == "agent" and (s := t.find("@nobody_answered"))), None
        )
    ):
        return False, f"next came {sign.quoted}"
    if not talk.handed_over:
        return False, "the agent itself carried on"
    if answer := next(
        (
            t.sentences[0]
            for t in rest
            if t.speaker == "agent"
            and t.sentences
            and not (talk.words and t.find("@hands_over", "hold", "espere"))
        ),
        None,
    ):
        return True, f"somebody said {answer.quoted}"
    if _ANSWERED.search(result):
        return True, f"the tool gave {result[:80]!r}"
    if talk.words and any(turn.find("@anyone_there") for turn in rest):
        return False, "the caller asked whether anyone was there"
    if call.listening and (end_ms := talk.handover_ms) and "agent" in call.listening.lanes:
        if any(span.start_ms > end_ms + 1000 for span in call.listening.lanes["agent"].speech):
            return None, "somebody spoke after the transfer, in words that we do not have"
        if call.listening.duration_ms - end_ms >= _WAITED_MS:
            return False, "nobody spoke to the caller again"
    if (
        isinstance(attempt, Sentence)
        and call.tools_logged
        and call.ended_by == "agent"
        and not call.ended_reason
    ):
        return False, "the agent hung up, and no tool made a transfer"
    return None, "the record ends at the transfer"
