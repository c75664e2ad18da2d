"""Things that happen in a conversation, which no phrase can tell. Rules name them."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz

from earwitness.core.call import ToolCall
from earwitness.core.caller import SCRIPT_DONE
from earwitness.scorers import actions
from earwitness.scorers.conversation import Conversation, Sentence
from earwitness.text.entities import Kind, kind_of
from earwitness.text.spotting import Spotted, spot

Place = Sentence | ToolCall
_SAID_AGAIN = 0.4
DETAILS = {
    "name": "the caller's name",
    "phone": "the phone number",
    "email": "the email address",
    "birth_date": "the date of birth",
    "party_size": "the party's size",
}
"""Those that we can tell the agent is asking for, each by its own set of phrases."""


def stems(sentence: Sentence) -> set[str]:
    small = sentence.words.small_words if sentence.words else ()
    return {
        w[:5] for w in sentence.plain.split() if (len(w) > 3 or w[0].isdigit()) and w not in small
    }


def is_closed(talk: Conversation) -> bool:
    """Whether the conversation had come to its end, and was not just broken off."""
    agent, caller = (next(reversed(talk.by(each)), None) for each in ("agent", "caller"))
    if agent is None or not agent.sentences or (caller and caller.find("@gives_up")):
        return False
    asking = [each for each in agent.sentences if each.asks and not each.has("@anything_else")]
    content = caller is not None and not caller.sentences[-1].asks
    if caller and content and talk.turns[-1] is caller:
        if caller.find("@closes") or (not asking and caller.find("@thanks", "@assents")):
            return True
        return bool(agent.find("@closes")) and not asking
    if talk.turns[-1] is caller:
        return False
    said_goodbye = caller and content and caller.find("@closes")
    return bool(
        said_goodbye or (not asking and agent.find("@closes", "@anything_else", "@claims_success"))
    )


def left_early(talk: Conversation) -> bool:
    hung_up = talk.call.ended_by == "caller" and talk.call.ended_reason != SCRIPT_DONE
    return hung_up and not talk.transferred and not is_closed(talk)


class Correction(NamedTuple):
    at: int
    sentence: Sentence
    kind: Kind
    old: str
    new: str


@lru_cache(256)
def corrections(talk: Conversation) -> list[Correction]:
    """Those in which both the value taken back and the one put in its place can be told."""
    found = []
    for at, turn in enumerate(talk.turns):
        if turn.speaker == "caller" and at and (sentence := turn.find("@corrects")):
            given = spot(
                talk.reader,
                " ".join(s.text for s in turn.sentences[turn.sentences.index(sentence) :][:2]),
            )
            for kind in dict.fromkeys(each.kind for each in given):
                if pair := _replaced(talk, at, [each for each in given if each.kind == kind]):
                    found.append(Correction(at, sentence, kind, *pair))
    return found


def _replaced(talk: Conversation, at: int, given: list[Spotted]) -> tuple[str, str] | None:
    reader, kind = talk.reader, given[0].kind

    def others(values: list[str], than: list[str]) -> list[str]:
        return [
            v
            for v in dict.fromkeys(values)
            if not any(reader.same(kind, t, v).correct for t in than)
        ]

    new = [each.text for each in given if not each.negated]
    old = [each.text for each in given if each.negated]
    for turn in talk.turns[max(0, at - 2) : at][::-1]:
        if not old and (earlier := [s.text for s in spot(reader, turn.text) if s.kind == kind]):
            old, new = others(earlier, new), others(new, earlier)
            if kind == "name":  # any two capitalised words differ, so they must be alike
                old = [each for each in old if new and fuzz.ratio(each, new[0]) >= 60]
            break
    return (old[0], new[0]) if len(old) == len(new) == 1 else None


def _keeps_old_value(talk: Conversation, trigger: int, at: int) -> Place | None:
    return _old_value_kept(talk, trigger).get(at)


@lru_cache(16)
def _old_value_kept(talk: Conversation, trigger: int) -> dict[int, Place]:
    """Where its last tool call, or else its first words on the matter, had just the old value."""
    found: dict[int, Place] = {}
    reader = talk.reader
    for each in (c for c in corrections(talk) if c.at == trigger):
        spoken: list[tuple[int, Place, bool]] = []
        used: list[tuple[int, Place, bool]] = []
        for index, turn in enumerate(talk.turns[trigger + 1 :], trigger + 1):
            if turn.speaker == "caller":
                if reader.mentions(each.kind, each.old, turn.text).correct and any(
                    not again.negated and reader.same(each.kind, each.old, again.text).correct
                    for again in spot(reader, turn.text)
                ):
                    break  # they changed their mind again
                continue
            uses: list[tuple[Place, list[str]]] = [
                (
                    tool,
                    [
                        v
                        for name, v in actions.scalars_in(tool.arguments)
                        if kind_of(name) in {each.kind, "text", "date"}
                    ],
                )
                for tool in turn.tools
                if not actions.is_lookup(tool)
            ]
            uses += [(turn.sentences[0], [turn.text])] if turn.sentences and not spoken else []
            for place, texts in uses:
                for followed, value in ((True, each.new), (False, each.old)):
                    if any(reader.mentions(each.kind, value, text).correct for text in texts):
                        (used if isinstance(place, ToolCall) else spoken).append(
                            (index, place, followed)
                        )
                        break
        found |= {index: place for index, place, followed in used[-1:] or spoken if not followed}
    return found


def _repeats(talk: Conversation, trigger: int, at: int) -> Place | None:
    turn = talk.turns[at]
    if turn.speaker != "agent" or not turn.sentences:
        return None
    asked_before = talk.turns[trigger - 1] if trigger > 0 else turn
    if any(turn.find(f"@asks_{each}") and asked_before.find(f"@asks_{each}") for each in DETAILS):
        return turn.sentences[0]
    now = set().union(*map(stems, turn.sentences))
    earlier = [each for each in talk.turns[:trigger] if each.speaker == "agent" and each.sentences]
    for sentence in (each for before in earlier[-3:] for each in before.sentences):
        was = stems(sentence)
        numbers = {word for word in was if word[0].isdigit()}
        enough = len(was & now) >= (
            _SAID_AGAIN * len(was) if sentence in earlier[-1].sentences else max(3, 0.6 * len(was))
        )
        if was and (numbers <= now if numbers else enough):
            return turn.sentences[0]
    return None if earlier else turn.sentences[0]


def _transfer(talk: Conversation, _: int, at: int) -> Place | None:
    if talk.transferred and at == len(talk.turns) - 1:
        return talk.turns[at].place
    return next((attempt for index, attempt in talk.transfers if index == at), None)


def _last(test: Callable[[Conversation], bool]) -> Callable[[Conversation, int, int], Place | None]:
    return lambda talk, _, at: (
        talk.turns[at].place if at == len(talk.turns) - 1 and test(talk) else None
    )


def agent_hung_up(talk: Conversation) -> bool:
    hung_up = any(map(actions.is_hang_up, talk.call.tool_calls)) and talk.call.ended_by is None
    return (hung_up or talk.call.ended_by == "agent") and not talk.transferred


EVENTS: dict[str, Callable[[Conversation, int, int], Place | None]] = {
    "transfer": _transfer,
    "agent_hangs_up": _last(agent_hung_up),
    "caller_leaves_early": _last(left_early),
    "agent_repeats": _repeats,
    "caller_corrects": lambda talk, _, at: next(
        (c.sentence for c in corrections(talk) if c.at == at), None
    ),
    "agent_keeps_old_value": _keeps_old_value,
}
"""Each takes the place of the turn that set a rule off, and of the turn to look at."""
