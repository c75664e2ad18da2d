"""A text that is being redacted: its tokens, where each lies, and the cues of its language."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from earwitness.text.tokens import Token, at, places, tokens
from earwitness.text.vocabularies import Vocabulary, vocabulary
from earwitness.text.words import unaccented

_FOLDER = Path(__file__).with_name("cues")
LANGUAGES = sorted(path.stem for path in _FOLDER.glob("*.json"))


@dataclass(frozen=True, eq=False)
class Language:
    words: Vocabulary
    phrases: dict[str, dict[str, list[list[str]]]]
    """By kind, and then by their last word."""
    not_names: frozenset[str]

    def has(self, kind: str, word: str) -> bool:
        return [word] in self.phrases[kind].get(word, ())


@cache
def language(code: str) -> Language:
    words = vocabulary(code)
    assert words is not None
    given = json.loads((_FOLDER / f"{words.language}.json").read_bytes())
    phrases: dict[str, dict[str, list[list[str]]]] = {kind: {} for kind in given}
    for kind, listed in given.items():
        for parts in map(str.split, listed):
            phrases[kind].setdefault(parts[-1], []).append(parts)
    others = (
        words.weekdays,
        words.relative_days,
        words.cardinals,
        words.ordinals,
        words.scales,
        words.signs,
        words.fillers,
    )
    # Either order will do for `3/4/1990`, since days and months up to 12 are replaced alike.
    return Language(
        replace(words, day_first=bool(words.day_first)),
        phrases,
        frozenset(given["not_names"]).union(*others),
    )


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Passage:
    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language, self.words = (
            unicodedata.normalize("NFC", text),
            language,
            language.words,
        )
        # One character for each, so that places in it are places in the text.
        self.plain = (
            text if text.isascii() else "".join(unaccented(c)[:1] or " " for c in self.text)
        )
        self.tokens = tokens(self.plain, self.words)
        self._texts = {each.text for each in self.tokens}
        self.has_case = not (self.plain.islower() or self.plain.isupper())

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        return places(self.plain, self.words)

    def __getitem__(self, index: int) -> Token:
        return at(self.tokens, index)

    def written(self, index: int) -> str:
        return self.plain[slice(*self.places[index])]

    def is_spoken(self, index: int) -> bool:
        return self[index].is_number and not self.written(index)[0].isdigit()

    def within(self, start: int, end: int) -> list[int]:
        """The tokens between two characters."""
        return [index for index, (a, b) in enumerate(self.places) if start <= a and b <= end]

    def ends_with(self, kind: str, index: int) -> bool:
        """Whether a cue of this kind ends at this token."""
        return any(
            all(self[index - back].text == word for back, word in enumerate(reversed(parts)))
            for parts in self.language.phrases[kind].get(self[index].text, ())
        )

    def cues(self, kind: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        if (last := self.language.phrases[kind]).keys().isdisjoint(self._texts):
            return iter(())
        indexes = range(max(0, start), len(self.tokens) if end is None else end)
        return (i for i in indexes if self.tokens[i].text in last and self.ends_with(kind, i))

    def has(self, kind: str, start: int = 0, end: int | None = None) -> bool:
        return next(self.cues(kind, start, end), None) is not None

    def edited(self, edits: Sequence[Edit]) -> str:
        parts, done = list[str](), 0
        for start, end, text in edits:
            parts += self.text[done:start], text
            done = end
        return "".join([*parts, self.text[done:]])


def in_case_of(model: str, text: str) -> str:
    if model.isupper():
        return text.upper()
    if len(model) == len(text):
        return "".join(
            new.upper() if old.isupper() else new for old, new in zip(model, text, strict=True)
        )
    return text.capitalize() if model[:1].isupper() else text
