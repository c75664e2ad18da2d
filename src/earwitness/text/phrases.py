"""Phrases, as users and our own rules write them. Each language's sets are in `phrasebook/`.

`(a|b)` is a choice, `[a]` is optional, `...` is up to five words, `a*` is any word that begins
so, `<start>` and `<end>` are those of the sentence, and `@name` is a set from the phrasebook.
"""

import json
import re
from functools import cache, lru_cache
from pathlib import Path

from earwitness.text.vocabularies import Vocabulary
from earwitness.text.wer import normalised
from earwitness.text.words import unaccented, words

_FOLDER = Path(__file__).with_name("phrasebook")
REVISION = {path.stem: path.read_text("utf-8") for path in sorted(_FOLDER.glob("*.json"))}
SETS = {language: json.loads(text) for language, text in REVISION.items()}

MAX_LENGTH = 600
_MOST_GAPS = 4
_SYNTAX = re.compile(r"([()\[\]|]|\.\.\.|<start>|<end>|(?<![^\s(\[|])@\w+|\w+\*)")
_REGEX = {"(": "(?:", "[": "(?:", ")": ")", "]": ")?", "|": "|"}
_REGEX |= {"...": r"(?:\S+ ){0,5}?", "<start>": "(?<=^ )", "<end>": "$"}


class NoPhrasesError(LookupError):
    """A phrase uses a set, and the language has none."""


@lru_cache(4096)  # an agent says many of its sentences in every call
def plain(text: str, language: Vocabulary | None) -> str:
    """What phrases are matched against: each word in one spelling, with a space on both sides."""
    found = normalised(text, language) if language else words(unaccented(text))
    return f" {' '.join(found)} " if found else " "


@cache
def compiled(phrases: tuple[str, ...], language: Vocabulary | None) -> re.Pattern[str]:
    return re.compile(f" (?:{'|'.join(_regex(each, language) for each in phrases) or '(?!)'})")


def _regex(phrase: str, language: Vocabulary | None) -> str:
    parts = []
    for index, part in enumerate(_SYNTAX.split(phrase)):
        if index % 2 == 0:
            parts.append(re.escape(plain(part, language)[1:]))
        elif part[0] == "@":
            if language is None:
                raise NoPhrasesError(part)
            members = SETS[language.language][part[1:]]
            parts.append(f"(?:{'|'.join(_regex(each, language) for each in members)})")
        else:
            parts.append(_REGEX.get(part) or rf"{unaccented(part[:-1]).casefold()}\S* ")
    return "".join(parts)


def checked(phrase: str) -> str:
    """Raises `ValueError` for one that is malformed, would match everything, or could be slow."""
    if len(phrase) > MAX_LENGTH or phrase.count("...") > _MOST_GAPS or phrase.count("[") > 12:
        raise ValueError(f"a phrase has up to {MAX_LENGTH} characters, 4 gaps and 12 options")
    sets = [part[1:] for part in _SYNTAX.split(phrase)[1::2] if part[0] == "@"]
    if unknown := [name for name in sets if name not in SETS["en"]]:
        raise ValueError(f"there is no set @{unknown[0]}; choose from {', '.join(SETS['en'])}")
    brackets = re.sub(r"[^()\[\]]", "", phrase)
    while "()" in brackets or "[]" in brackets:
        brackets = brackets.replace("()", "").replace("[]", "")
    if brackets:
        raise ValueError(f"the brackets in {phrase!r} do not pair up")
    if not sets and compiled((phrase,), None).search(" "):
        raise ValueError(f"{phrase!r} needs at least one word")
    return phrase
