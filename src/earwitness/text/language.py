"""Each language's words and phrases are data, in `languages/`."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from earwitness.core.call import Call
from earwitness.text.words import words

_FOLDER = Path(__file__).with_name("languages")
PHRASES = {path.stem: json.loads(path.read_bytes()) for path in sorted(_FOLDER.glob("*.json"))}
REVISION = PHRASES
"""Part of the version of every scorer that uses this module."""

_COMMON = frozenset(PHRASES["en"]["common"])
_SAMPLE = 800
_ENOUGH_WORDS = 12
_ENGLISH_SHARE = 0.15


@dataclass(frozen=True)
class Lexicon:
    backchannel: re.Pattern[str]
    farewell: re.Pattern[str]
    wait: re.Pattern[str]

    def is_backchannel(self, text: str) -> bool:
        """Whether it is nothing but sounds of listening, such as "mm-hm, right"."""
        return self.backchannel.fullmatch(_spaced(text)) is not None

    def is_farewell(self, text: str) -> bool:
        """Whether it ends as a conversation does."""
        return self.farewell.search(" " + _spaced(text)) is not None

    def asks_to_wait(self, text: str) -> bool:
        """Whether its last sentence promises more, as "let me check that" does."""
        last = re.split(r"[.!?]\s", text.strip())[-1]
        return self.wait.search(" " + _spaced(last)) is not None


def _spaced(text: str) -> str:
    return "".join(f"{word} " for word in words(text))


@cache
def _lexicon(language: str) -> Lexicon | None:
    if language not in PHRASES:
        return None
    backchannels, farewells, waits = (
        "|".join(PHRASES[language][kind]) for kind in ("backchannels", "farewells", "waits")
    )
    # The group is atomic, so a long utterance cannot make the match backtrack.
    patterns = f"(?>(?:{backchannels}) )+", f" (?:{farewells}) $", f" (?:{waits}) "
    return Lexicon(*map(re.compile, patterns))


def lexicon_for(call: Call) -> Lexicon | None:
    """None if we have no phrases for the call's language, or it is plainly not as assumed."""
    return _lexicon(primary(call.language)) if is_as_assumed(call) else None


def is_as_assumed(call: Call) -> bool:
    if not call.language_assumed or (said := call.said) is None:
        return True
    text = " ".join(utterance.text for utterance in said.utterances)
    return said.language in {None, "en"} and not plainly_not_english(text)


def plainly_not_english(text: str) -> bool:
    found = [word for word in words(text[:_SAMPLE]) if word.isalpha() and len(word) > 1]
    common = sum(word in _COMMON for word in found)
    enough = len(found) >= (_ENOUGH_WORDS if common else _ENOUGH_WORDS * 2 // 3)
    return enough and common < _ENGLISH_SHARE * len(found)


def primary(language: str) -> str:
    """`en` of `en-IE`."""
    return language.partition("-")[0]


def language_tag(text: str) -> str:
    tag = text.strip().lower().replace("_", "-")
    tag = next((code for code, data in PHRASES.items() if tag in data["names"]), tag)
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", tag):
        raise ValueError(f"{text!r} is no language code; write it like en, es or pt-BR")
    return tag
