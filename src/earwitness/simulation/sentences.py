"""An agent's words as sentences, with each question apart, however they were punctuated."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import cast

from earwitness.core.transcript import Utterance
from earwitness.scorers.conversation import Turn, sentences_of
from earwitness.text import phrases
from earwitness.text.vocabularies import Vocabulary, vocabulary

REVISION = Path(__file__).with_name("english.json").read_text("utf-8")
BOOK = json.loads(REVISION)
CUES: dict[str, list[str]] = BOOK["cues"]
ENGLISH = cast("Vocabulary", vocabulary("en"))

_ITEM = re.compile(r"\s*\n\s*(?:\d\d?[.)]|[-*\u2022]) +")
_CLAUSE = re.compile(r"(?<=[,;:\u2013\u2014])|(?= (?:and|but|-) )")
_OPENER_WORDS = 5


def turn_of(text: str) -> Turn:
    return Turn("agent", sentences_of(Utterance(turn=0, speaker="agent", text=text), ENGLISH))


def has(text: str, *patterns: str) -> bool:
    return phrases.compiled(patterns, ENGLISH).search(phrases.plain(text, ENGLISH)) is not None


def clauses(text: str) -> list[str]:
    """They join up to the text again."""
    return _CLAUSE.split(text)


@lru_cache(1024)
def punctuated(text: str) -> str:
    """A list is read as one sentence, and a question is parted from what leads up to it."""
    sentences = turn_of(_ITEM.sub(", ", text).replace("*", "")).sentences
    return "\n".join(_parted(each.text) for each in sentences)


def _parted(sentence: str) -> str:
    words, is_bare = sentence.split(), not re.search(r"[.?!]\W*$", sentence)
    openers = [f"<start> {each}" for each in CUES["opens_question"]]
    for at in range(len(words)):
        may_open = is_bare or not at or words[at - 1][-1] in ",;:-\u2013\u2014"
        if may_open and has(" ".join(words[at : at + _OPENER_WORDS]), *openers):
            before, question = " ".join(words[:at]), " ".join(words[at:])
            if has(before, *CUES["request"]):
                break
            return f"{before}\n{question.rstrip('.?!')}?".lstrip()
    return sentence + "?" * (is_bare and has(sentence, *CUES["tag"]))
