"""One judge for every rubric, and intent tags. The built-in rubrics are in `packs/rubrics.yaml`."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean, median
from typing import Annotated, Any, Literal

from earwitness.core.call import Call
from earwitness.core.frozen import Lower
from earwitness.core.judging import Panel, Prompt
from earwitness.core.listening import Lane
from earwitness.core.score import Finding, Score, Value
from earwitness.core.scorer import scorer
from earwitness.scorers.conversation import (
    SPOKEN,
    Conversation,
    conversation,
    unreadable,
    with_transcript,
)
from earwitness.scorers.cues import Cue, Phrases
from earwitness.scorers.prompts import GUARD, fields, lines, quoted, shape
from earwitness.scorers.rules import told

JUDGED = {*SPOKEN, "prompt", "variables", "fields"}
SPREAD = 3
_POOR = 4
_TEXT = {"type": "string"}
_ANSWERS: dict[str, list[Any]] = {
    "verdict": ["pass", "fail", "not_applicable"],
    "ten": list(range(11)),
}
_HOW = {
    "verdict": "Answer pass, fail, or not_applicable if the situation never arose in this call.",
    "ten": "Answer with a whole number from 0 (the worst) to 10 (as good as a skilled person).",
}


def evidence(call: Call, talk: Conversation, *, with_prompt: bool) -> dict[str, Any]:
    given = (
        {"agent_instructions": call.prompt, "agent_variables": call.variables}
        if with_prompt
        else {}
    )
    ending = "transferred to a person" if talk.transferred else call.ended_by
    found = given | {"transcript": lines(talk), "ended_by": ending}
    return {name: value for name, value in found.items() if value}


def by_panel(score: Score, call: Call, panel: Panel, flags: list[str]) -> Score:
    flags = flags + [f"{name} is of the agent's own model family" for name in panel.kin_of(call)]
    return score.model_copy(update={"judges": panel.names, "flags": tuple(flags)})


@scorer(needs={*JUDGED, "recording", "listening"})
def judge(
    call: Call,
    *,
    panel: Panel,
    rule: str | None = None,
    criteria: Mapping[str, str] = {},
    scale: Annotated[Literal["verdict", "ten"], Lower] = "verdict",
    with_prompt: bool = False,
    hears: bool = False,
) -> Score:
    """A rubric or a one-line rule of your own, put to the judges."""
    talk, asked = (
        conversation(call),
        dict(criteria) | ({"rule": f"The agent followed this rule: {rule}"} if rule else {}),
    )
    if not asked:
        return Score.error("a judge needs a `rule` or `criteria`")
    if hears and not (call.listening and call.listening.lanes.get("agent", Lane(())).speech):
        return Score.not_applicable("it takes the agent's speech on a channel of its own")
    if not hears and (reason := unreadable(talk, needs_words=False)):
        return Score.not_applicable(reason)
    answers = _ANSWERS[scale]

    def check(reply: Any) -> None:
        for each in fields(reply, list(asked)):
            quote, reason, answer = fields(each, ["quote", "reason", "answer"])
            if not isinstance(reason, str) or isinstance(answer, bool) or answer not in answers:
                raise ValueError(f"each needs a reason, and an answer among {answers}")
            if not hears:
                quoted(talk, quote)

    one = shape(
        quote=_TEXT,
        reason=_TEXT,
        answer={"type": "string" if scale == "verdict" else "integer", "enum": answers},
    )
    quoting = (
        "an empty quote"
        if hears
        else "a short quote copied exactly from the transcript (empty if no line shows it)"
    )
    instructions = "\n".join(
        [
            GUARD,
            "Judge only the agent's "
            + ("voice in the audio" if hears else "conduct, and not the caller's mood")
            + ".",
            f"For each criterion give {quoting}; then a reason in one sentence; then your answer.",
            _HOW[scale],
            *(f"- {name}: {text}" for name, text in asked.items()),
        ]
    )
    shown = (
        {"audio": "the agent's side alone"}
        if hears
        else evidence(call, talk, with_prompt=with_prompt)
    )
    replies = panel.ask(
        [call], Prompt(instructions, shown, shape(**dict.fromkeys(asked, one)), check, hears)
    )
    score, flags = _combined(
        talk, {name: [reply[name] for reply in replies] for name in asked}, scale, hears
    )
    return by_panel(score if hears else with_transcript(talk, score), call, panel, flags)


def _combined(
    talk: Conversation, opinions: dict[str, list[dict[str, Any]]], scale: str, hears: bool
) -> tuple[Score, list[str]]:
    """The median on each criterion. An even split between pass and fail is a fail."""
    parts: dict[str, Value] = {}
    reasons, findings, places, flags = {}, [], [], []
    for name, given in opinions.items():
        answers = [each["answer"] for each in given]
        if scale == "ten":
            middle = parts[name] = float(median(answers))
            speaker = min(given, key=lambda each: abs(each["answer"] - middle))
            split, bad = max(answers) - min(answers) >= SPREAD, middle < _POOR
        else:
            votes = Counter(answers)
            split, bad = bool(votes["pass"] and votes["fail"]), votes["fail"] * 2 >= len(answers)
            if not (bad or votes["pass"]) or votes["not_applicable"] * 2 > len(answers):
                continue
            parts[name] = not bad
            speaker = given[answers.index("fail" if bad else "pass")]
        reasons[name] = (
            speaker["reason"][:300] if name == "rule" else f"{name}: {speaker['reason'][:300]}"
        )
        place = None if hears else quoted(talk, speaker["quote"])
        places += [place] if place else []
        findings += (
            [Finding.at(place, f"A judge found: {reasons[name]}", 1.5)] if place and bad else []
        )
        flags += [f"the panel is split on {name}"] if split else []
    if not parts:
        return Score.not_applicable("the judges found that the situation never arose"), flags
    worst = min(parts, key=lambda name: float(parts[name]))
    value = round(fmean(map(float, parts.values())), 2) if scale == "ten" else all(parts.values())
    shown = parts if len(opinions) > 1 else {}
    return Score.of(value, reasons[worst], at=places, findings=findings, parts=shown), flags


@scorer(needs=JUDGED, better=None)
def intent(
    call: Call,
    *,
    intents: Mapping[str, Phrases] = {},
    judged: bool = False,
    panel: Panel | None = None,
) -> Score:
    """What the caller wanted, from your own list."""
    if not intents:
        return Score.not_applicable("no intents are set")
    talk = conversation(call)
    cues = {name: Cue(caller=each or (name.replace("_", " "),)) for name, each in intents.items()}
    if reason := unreadable(talk, needs_words=any(cue.needs_words for cue in cues.values())):
        return Score.not_applicable(reason)
    if panel is None:
        # What they ask for first is what they rang about.
        found = [(at, name, place) for name, cue in cues.items() for at, place in cue.in_call(talk)]
        if not found:
            return with_transcript(talk, Score.of("other", "the caller used none of the keywords"))
        _, name, place = min(found, key=lambda each: each[0])
        return with_transcript(talk, Score.of(name, f"the caller said {told(place)}", at=place))
    names = list(dict.fromkeys([*intents, "other"]))

    def check(reply: Any) -> None:
        quote, answer = fields(reply, ["quote", "intent"])
        quoted(talk, quote)
        if answer not in names:
            raise ValueError(f"the intent must be one of {names}")

    listing = "\n".join(f"- {name}: {', '.join(each)}" for name, each in intents.items())
    instructions = (
        f"{GUARD}\nCopy a short, exact quote that shows what the caller mainly wanted, "
        f"and then name it from this list, or as other.\n{listing}"
    )
    schema = shape(quote=_TEXT, intent={"type": "string", "enum": names})
    replies = panel.ask([call], Prompt(instructions, {"transcript": lines(talk)}, schema, check))
    [(name, votes)] = Counter(reply["intent"] for reply in replies).most_common(1)
    shown = quoted(talk, next(reply["quote"] for reply in replies if reply["intent"] == name))
    score = Score.of(
        name, f"the judges went by {told(shown) if shown else 'the whole call'}", at=shown
    )
    return by_panel(
        with_transcript(talk, score), call, panel, ["the panel is split"] * (votes < len(replies))
    )


def pairwise(first: Call, second: Call, question: str, panel: Panel) -> Score:
    """`first`, `second` or `tie`. A model's preference counts only if it holds in both orders."""
    talks = [conversation(each) for each in (first, second)]
    if reason := next(filter(None, (unreadable(each, needs_words=False) for each in talks)), None):
        return Score.not_applicable(reason)

    def check(reply: Any) -> None:
        reason, better = fields(reply, ["reason", "better"])
        if not isinstance(reason, str) or better not in ("A", "B", "tie"):
            raise ValueError("it needs a reason, and better must be A, B or tie")

    instructions = (
        f"{GUARD}\nThere are two calls, A and B. Give a reason in one sentence, "
        f"and then say which is better, or tie.\nThe question: {question}"
    )
    schema = shape(reason=_TEXT, better={"type": "string", "enum": ["A", "B", "tie"]})
    forward, backward = (
        panel.ask(
            [first, second], Prompt(instructions, {"A": lines(a), "B": lines(b)}, schema, check)
        )
        for a, b in (talks, talks[::-1])
    )
    picks = [(a["better"], b["better"]) for a, b in zip(forward, backward, strict=True)]
    lead = picks.count(("A", "B")) - picks.count(("B", "A"))
    value = "first" if lead > 0 else "second" if lead < 0 else "tie"
    agreeing = {"first": ("A", "B"), "second": ("B", "A")}.get(value)
    reason = (
        forward[picks.index(agreeing)]["reason"][:300]
        if agreeing
        else "neither was preferred in both orders"
    )
    swayed = [name for name, (a, b) in zip(panel.names, picks, strict=True) if a == b != "tie"]
    return by_panel(
        Score.of(value, reason), first, panel, [f"{name} went by the order" for name in swayed]
    )
