"""Word error rate, with the alignment that explains it."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from earwitness.text.tokens import Token, decimal, plain, tokens
from earwitness.text.vocabularies import Vocabulary


class Stretch(NamedTuple):
    kind: str
    """`equal`, `replace`, `delete` or `insert`."""
    reference: list[str]
    hypothesis: list[str]


@dataclass(frozen=True)
class Edits:
    reference: list[str]
    hypothesis: list[str]

    @cached_property
    def _coded(self) -> tuple[list[int], list[int]]:
        """Small numbers for the commonest words make the distance several times faster."""
        codes = {word: code for code, word in enumerate(dict.fromkeys(self.reference), 1)}
        return [codes[w] for w in self.reference], [codes.get(w, 0) for w in self.hypothesis]

    @cached_property
    def errors(self) -> int:
        return Levenshtein.distance(*self._coded, score_hint=len(self.reference) // 4)

    @property
    def rate(self) -> float | None:
        """None for an empty reference, of which there is no rate."""
        return self.errors / len(self.reference) if self.reference else None

    @cached_property
    def alignment(self) -> list[Stretch]:
        return [
            Stretch(kind, self.reference[a:b], self.hypothesis[c:d])
            for kind, a, b, c, d in Levenshtein.opcodes(
                *self._coded, score_hint=self.errors
            ).as_list()
        ]

    def count(self, kind: str) -> int:
        return sum(len(s.reference or s.hypothesis) for s in self.alignment if s.kind == kind)


@dataclass(frozen=True)
class WordErrors:
    normalised: Edits
    raw: Edits
    """Of the words as written, with their case and punctuation."""

    @property
    def wer(self) -> float | None:
        return self.normalised.rate

    @property
    def raw_wer(self) -> float | None:
        return self.raw.rate


def word_errors(reference: str, hypothesis: str, words: Vocabulary) -> WordErrors:
    return WordErrors(
        Edits(normalised(reference, words), normalised(hypothesis, words)),
        Edits(reference.split(), hypothesis.split()),
    )


@cache
def _endings(words: Vocabulary) -> tuple[str, ...]:
    return tuple(words.endings)


def expanded(word: str, words: Vocabulary) -> str:
    """One spelling for a word, and "do not" for "don't"."""
    if word in words.spellings:
        return words.spellings[word]
    if word.endswith(_endings(words)):
        ending = next(each for each in words.endings if word.endswith(each))
        return f"{word.removesuffix(ending)} {words.endings[ending]}".lstrip()
    return word


def normalised(text: str, words: Vocabulary) -> list[str]:
    """The words as said: `$250` and "two hundred fifty dollars" are both `250 dollars`."""
    found: list[str] = []
    owed, before = "", Token("")
    special = {*words.spellings, *words.fillers, *words.currencies, *words.currency_names}
    for token in tokens(text, words):
        word = token.text
        if word[0].isdigit():
            value = None if word[0] == "0" and word.isdecimal() else decimal(word, words)
            word = word.replace(":00", "").replace(":", "") if value is None else plain(value)
            # Whether digits are said one by one, in pairs or whole is no error.
            if before.is_number and token.runs_on and not (before.ordinal or token.ordinal):
                found[-1] += word
            else:
                found.append(word + (_ordinal_ending(word, words) if token.ordinal else ""))
            if owed:
                found.append(owed)
                owed, token = "", Token("")
        elif (
            word == "m" and before.text in {"a", "p"} and len(found) > 1 and found[-2][0].isdigit()
        ):
            found[-1] += word
        elif word not in special and "'" not in word:
            found.append(word)
        elif word in words.currency_names:
            owed = "" if before.is_number and not token.gap else words.currency_names[word]
            found += [] if owed else [words.currency_names[word]]
        elif word in words.currencies and before.is_number:
            found.append(words.currency_names.get(words.currencies[word], word))
        elif word not in words.fillers:
            found += expanded(word, words).split()
        before = token
    return found


def _ordinal_ending(number: str, words: Vocabulary) -> str:
    if words.language != "en":
        return words.ordinal_endings[0]
    return "th" if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th")
