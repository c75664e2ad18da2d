"""Names, spellings and email addresses in a passage."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from earwitness.redaction.passage import Passage
from earwitness.text.tokens import phrase_at

_EMAIL = re.compile(r"(?<![\w.+-])([\w.+'-]{1,64})@([\w-]{1,63})((?:\.[\w-]+)+)")
_ENDINGS = frozenset("com org net edu gov io co ie uk es mx us ca de fr au me info".split())
_PROVIDERS = frozenset(
    "gmail googlemail yahoo hotmail outlook live msn aol "
    "icloud me proton protonmail gmx mail example".split()
)
_MOST_WORDS = 3


class Spelt(NamedTuple):
    indexes: list[int]
    letters: str
    examples: dict[int, int]
    """For a letter given as "B as in Bob", where Bob is."""


class Email(NamedTuple):
    local: list[int]
    domain: list[int]
    """Up to its first dot. Empty for a provider that everybody uses."""
    written: str | None
    """None if it was spoken."""


def stem(word: str) -> str:
    return word.removesuffix("'s").replace("'", "")


def could_be_name(passage: Passage, index: int) -> bool:
    word = passage[index].text
    return (
        len(word) > 1
        and stem(word).isalpha()
        and word not in passage.language.not_names
        and stem(word) not in passage.language.not_names
    )


def name_after(passage: Passage, cue: int, *, sure: bool) -> list[int]:
    """After a cue such as "I'm", which anything may follow, only capitals show a name."""
    found: list[int] = []
    index = cue + 1
    while passage[index].text in passage.words.fillers:
        index += 1
    while could_be_name(passage, index) and len(found) < (
        _MOST_WORDS + 1 if passage.has_case else 2
    ):
        token = passage[index]
        in_capitals = passage.has_case and token.capital and not token.upper
        is_title = not found and len(passage[cue].text) <= 4 and token.gap == ". " and sure
        if token.gap.strip(" -" if found else " ,:*\"'") and not is_title:
            break
        if not (
            in_capitals or (sure and not (found and passage.has_case and passage[found[0]].capital))
        ):
            break
        if not (sure or found) and len(token.text) > 6 and token.text.endswith("ing"):
            break  # "I'm Starving"
        if token.text in passage.words.months and passage[index + 1].is_number:
            break
        found.append(index)
        index += 1
    return found


def _letter(passage: Passage, index: int) -> str | None:
    word = passage[index].text
    if len(word) == 1 and word.isalpha():
        return word
    return passage.words.letters.get(word) if word not in passage.language.not_names else None


def spellings(passage: Passage) -> Iterator[Spelt]:
    index, named = 0, passage.words.letters
    for start in [i for i, t in enumerate(passage.tokens) if len(t.text) == 1 or t.text in named]:
        if start < index:
            continue
        index, found = start, Spelt([], "", {})
        while (letter := _letter(passage, index)) and not (
            found.indexes and passage[index].gap.strip(" -,.")
        ):
            found = Spelt([*found.indexes, index], found.letters + letter, found.examples)
            cue = phrase_at(passage.tokens, index + 1, passage.words.letter_cues)
            if cue and passage[index + 1 + cue].text.startswith(letter):
                found.examples[index] = index + 1 + cue
                index += 1 + cue
            index += 1
        if len(found.letters) > 1:
            yield found


def emails(passage: Passage) -> Iterator[Email]:
    for found in _EMAIL.finditer(passage.plain) if "@" in passage.plain else ():
        domain = [] if found[2].casefold() in _PROVIDERS else passage.within(*found.span(2))
        yield Email(passage.within(*found.span(1)), domain, found[0].casefold())
    signs = passage.words.signs
    for index in [i for i, token in enumerate(passage.tokens) if signs.get(token.text) == "@"]:
        if (domain := _domain(passage, index + 1)) and (local := _local(passage, index - 1)):
            yield Email(local, [] if characters(passage, domain) in _PROVIDERS else domain, None)


def characters(passage: Passage, indexes: list[int]) -> str:
    return "".join(filter(str.isalnum, "".join(passage[index].text for index in indexes)))


def _domain(passage: Passage, first: int) -> list[int]:
    if passage[first].text in _PROVIDERS - passage.language.not_names - {"live", "example"}:
        return [first]
    for index in range(first + 1, min(first + 12, len(passage.tokens))):
        token = passage[index]
        if token.text in _ENDINGS and token.gap == ".":
            return list(range(first, index))
        if passage.words.signs.get(token.text) == "." and (
            passage[index + 1].text in _ENDINGS
            or (len(passage[index + 1].text) in {2, 3} and could_be_name(passage, index + 1))
        ):
            return list(range(first, index))
        if not token.runs_on or (index > first + 2 and len(token.text) > 1):
            break
    return []


def _local(passage: Passage, last: int) -> list[int]:
    found: list[int] = []
    signs, words = passage.words.signs, 0
    for index in range(last, max(-1, last - 64), -1):
        token, after = passage[index], passage[index + 1]
        joined = not after.gap.strip("._-") or signs.get(after.text, "@") != "@"
        is_word = len(token.text) > 1 and not token.is_number
        words += is_word and token.text not in signs and not joined
        if token.text in signs and signs[token.text] != "@":
            continue
        ordinary = is_word and token.text in passage.language.not_names and not joined
        parted = after.gap.strip(" -_") not in {"", ","} and not joined and is_word
        if ordinary or parted or words > _MOST_WORDS or not token.text.replace("'", "").isalnum():
            break
        found.append(index)
    return found[::-1]
