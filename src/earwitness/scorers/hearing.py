"""Whether the agent heard the caller right, by a reference or by our own transcript."""

from collections.abc import Iterator

from pydantic import PositiveFloat
from rapidfuzz import fuzz

from earwitness.core.call import Call
from earwitness.core.score import Finding, Score
from earwitness.core.scorer import scorer
from earwitness.core.transcript import Utterance
from earwitness.core.units import plural
from earwitness.scorers import actions
from earwitness.scorers.conversation import SPOKEN, Conversation, conversation, with_transcript
from earwitness.scorers.spoken import Spoken
from earwitness.scorers.values import details
from earwitness.text.entities import kind_of
from earwitness.text.spotting import spot
from earwitness.text.wer import word_errors

_NO_WORDS = "it takes a language's words, and we have only English and Spanish"
_ENOUGH_WORDS = 4
_MARGIN_MS = 300


def _understood(call: Call) -> list[Utterance]:
    return call.supplied.by("caller") if call.supplied else []


def _read_supplied(call: Call, score: Score) -> Score:
    return score.model_copy(update={"transcript": call.supplied and call.supplied.label})


@scorer(needs={*SPOKEN, "expected"}, unit="share", better="lower")
def wer(call: Call) -> Score:
    """Word errors in the agent's transcript of the caller, against what they really said."""
    reference, words = call.expected.get("transcript"), conversation(call).words
    if not reference or call.supplied is None or call.supplied.agent_only:
        return Score.not_applicable("it takes the agent's transcript, and expected.transcript")
    if words is None:
        return Score.not_applicable(_NO_WORDS)
    text = " ".join(map(str, reference)) if isinstance(reference, list) else str(reference)
    found = word_errors(text, " ".join(each.text for each in _understood(call)), words)
    if found.wer is None or found.raw_wer is None:
        return Score.not_applicable("the reference has no words")
    wrong = [s for s in found.normalised.alignment if s.kind != "equal"][:3]
    examples = "".join(
        f"; {' '.join(s.reference)!r:.60} as {' '.join(s.hypothesis)!r:.60}" for s in wrong
    )
    reason = f"{found.normalised.errors} of {len(found.normalised.reference)} words{examples}"
    return _read_supplied(call, Score.of(found.wer, reason, parts={"raw": found.raw_wer}))


@scorer(needs={*SPOKEN, "expected"}, unit="share")
def entities(call: Call, *, types: dict[str, str] = {}) -> Score:  # noqa: B006
    """The share of the expected names, numbers and dates that the agent's transcript has right."""
    wanted, talk = [each for each in details(call, types) if each.is_spoken], conversation(call)
    if not wanted or not (turns := _understood(call)):
        return Score.not_applicable("it takes expected values, and the agent's transcript")
    if talk.words is None:
        return Score.not_applicable(_NO_WORDS)
    # A number given with pauses may be several utterances.
    text, results = " ".join(each.text for each in turns), {}
    for each in wanted:
        value = str(each.value)
        # The turn that is likest to the value is tried first, which saves reading the rest.
        likely = sorted(turns, key=lambda turn: -fuzz.partial_ratio(value, turn.text))
        in_turns = (talk.reader.mentions(each.kind, value, turn.text) for turn in likely)
        found = next((match for match in in_turns if match.correct), None)
        results[each.name] = found or talk.reader.mentions(each.kind, value, text)
    wrong = [f"{name}: {found.reason}" for name, found in results.items() if not found.correct]
    reason = "; ".join([f"{len(results) - len(wrong)} of {len(results)} right", *wrong])
    return _read_supplied(call, Score.of(1 - len(wrong) / len(results), reason))


@scorer(needs={*SPOKEN, "listening"}, unit="count", better=None)
def misheard(call: Call, *, gross_wer: PositiveFloat = 0.6) -> Score:
    """Turns to review, in which the agent and our recogniser heard different things."""
    talk = conversation(call)
    if talk.transcript is None or talk.transcript.kind != "heard" or not talk.by("caller"):
        return Score.not_applicable("it takes our own transcript of the caller")
    if not (call.aligned or call.tool_calls):
        return Score.not_applicable("it takes the agent's transcript or its tool calls")
    if talk.words is None:
        return Score.not_applicable(_NO_WORDS)
    findings = [*_in_turns(call, talk, gross_wer), *_in_arguments(talk)]
    reason = f"{plural(len(findings), 'moment')} to review; either recogniser may be wrong"
    return with_transcript(talk, Score.of(len(findings), reason, findings=findings))


def _in_turns(call: Call, talk: Conversation, gross_wer: float) -> Iterator[Finding]:
    spoken, reader, end_ms = Spoken(call, "caller"), talk.reader, talk.handover_ms
    for theirs in call.aligned.by("caller") if call.aligned else ():
        if theirs.span is None or (end_ms is not None and theirs.span.start_ms > end_ms):
            continue
        # The agent's turns may be cut elsewhere than ours, so its neighbours count too.
        ours, around = (spoken.within(theirs.span.padded(ms)) for ms in (_MARGIN_MS, 2000))
        if not ours:
            continue
        errors = word_errors(ours, theirs.text, reader.words).normalised
        longest = max(len(errors.reference), len(errors.hypothesis))
        gross = longest >= _ENOUGH_WORDS and errors.errors >= gross_wer * longest
        pairs = (theirs.text, around), (ours, _near(call, theirs))
        differs = any(
            not any(reader.mentions(kind, each.text, other).correct for kind in (each.kind, "code"))
            for text, other in pairs
            for each in spot(reader, text)
        )
        if gross or differs:
            note = (
                f"The agent heard \u201c{theirs.text[:100]}\u201d, and we \u201c{ours[:100]}\u201d"
            )
            yield Finding.at(theirs, note, 0.9)


def _near(call: Call, utterance: Utterance) -> str:
    callers = call.aligned.by("caller") if call.aligned else []
    return " ".join(each.text for each in callers if abs(each.turn - utterance.turn) <= 2)


def _in_arguments(talk: Conversation) -> Iterator[Finding]:
    """An argument that nobody said, though the caller said something like it."""
    reader = talk.reader
    for at, turn in enumerate(talk.turns):
        before = [s for each in talk.turns[:at] if each.speaker == "caller" for s in each.sentences]
        for tool in turn.tools:
            text = " ".join(each.text for each in before)
            for name, value in actions.scalars_in(tool.arguments):
                kind = kind_of(name)
                if (
                    kind in {"text", "email", "address"}
                    or reader.mentions(kind, value, text).correct
                ):
                    continue
                digits = {"phone", "code"}
                said = [
                    (sentence, each.text)
                    for sentence in before
                    for each in spot(reader, sentence.text)
                    if each.kind == kind or {each.kind, kind} <= digits
                ]
                if kind in {"name", *digits}:
                    parts = [
                        p
                        for p in value.casefold().split()
                        if not reader.mentions(kind, p, text).correct
                    ]
                    parts = (
                        parts
                        if kind == "name"
                        else ["".join(filter(str.isalnum, value.casefold()))]
                    )
                    said = [s for s in said if any(fuzz.ratio(s[1], part) >= 60 for part in parts)]
                elif kind == "date" and reader.today is None:
                    said = [s for s in said if any(map(str.isdigit, s[1]))]
                for sentence, ours in said[-1:]:
                    yield Finding.at(
                        sentence,
                        f"{tool.name} got {value!r:.60} as {name}, and we heard {ours!r}",
                        0.9,
                    )
