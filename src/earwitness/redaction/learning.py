"""Read a whole call for what in it is personal."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from earwitness.core.listening import Speaker
from earwitness.core.transcript import Utterance
from earwitness.redaction import letters, numbers, streets
from earwitness.redaction.dates import Birth, Dated, dates
from earwitness.redaction.keys import Kind
from earwitness.redaction.numbers import LONG, Run, is_same_number
from earwitness.redaction.passage import Language, Passage

_BRIEF = 6  # other words, in an answer that is little more than the value
_YOUNGEST = 10  # years. An older date is taken for one of birth, whatever is said around it
_HANDLE = re.compile(r"([a-z]{2,})[._]([a-z]{2,})[._]?\d+", re.IGNORECASE)


class Read(NamedTuple):
    passage: Passage
    dates: list[Dated]
    runs: list[Run]
    emails: list[letters.Email]
    spellings: list[letters.Spelt]


@lru_cache(1024)  # an agent's prompt and stock phrases are in every call
def _read(language: Language, text: str) -> Read:
    passage = Passage(text, language)
    dated = dates(passage)
    return Read(
        passage,
        dated,
        numbers.runs(passage, dated),
        list(letters.emails(passage)),
        list(letters.spellings(passage)),
    )


@dataclass
class Known:
    numbers: dict[str, int] = field(default_factory=dict)
    """Each with how many of its first digits are its country's code."""
    pieces: list[list[tuple[str, Run]]] = field(default_factory=list)
    """Numbers that were given over several utterances: the text of each, and its part."""
    births: dict[Birth, Dated] = field(default_factory=dict)
    years: set[str] = field(default_factory=set)
    """Those of the numbers that were given as a birth's."""
    names: set[str] = field(default_factory=set)
    emails: set[str] = field(default_factory=set)
    """The letters and digits before the `@`."""


class Learner:
    def __init__(self, language: Language, year: int, keep: Iterable[str]) -> None:
        self.language, self.known, self._year = language, Known(), year
        self.read = cache(partial(_read, language))
        self._sure: set[str] = set()
        self._ours: set[str] = set()
        """The business's numbers and addresses, unless the caller gives one as theirs."""
        self._streets: set[str] = set()
        """The numbers of its own premises."""
        self._measures: set[str] = set()
        self._capitals: set[str] = set()
        self._kept = {each.casefold() for text in keep for each in self._values(text)}

    def _values(self, text: str) -> list[str]:
        passage, _, runs, emails, _ = self.read(text)
        found = [each.written or "" for each in emails] or [each.digits for each in runs]
        return found or [letters.stem(each.text) for each in passage.tokens]

    def is_kept(self, value: str) -> bool:
        """A number, an address or a name that is the business's."""
        own = self._kept if value in self._sure else self._kept | self._ours
        return value in own or (
            value.isdecimal()
            and len(value) >= LONG
            and any(e.isdecimal() and is_same_number(e, value) for e in own)
        )

    def ours(self, text: str) -> None:
        """Such as a prompt. Its numbers and addresses are the business's, until shown not to be."""
        for read in map(self.read, text.splitlines()):
            self._streets.update(
                run.digits for run, _ in streets.addresses(read.passage, read.runs)
            )
            self._ours.update(each.written or "" for each in read.emails)
            self._ours.update(each.digits for each in read.runs if len(each.digits) >= LONG)

    def scalar(self, text: str, kind: Kind | None, *, sure: bool = False) -> str:
        read = self.read(text)
        passage = read.passage
        if (
            kind == "name"
            and len(passage.tokens) <= 6
            and not read.emails
            and not (read.runs and len(read.runs[0].digits) > 1)
        ):
            self._names(
                passage,
                [
                    i
                    for i, t in enumerate(passage.tokens)
                    if len(t.text) > 1
                    and (
                        letters.could_be_name(passage, i) or self.language.has("also_words", t.text)
                    )
                ],
            )
        if kind == "account" and (handle := _HANDLE.fullmatch(text)):
            self.known.names.update(
                each.casefold()
                for each in handle.groups()
                if each.casefold() not in self.language.not_names
            )
        for date in read.dates if kind == "birth" else ():
            self.known.births[date.birth] = date
        for run in read.runs if kind in {"number", "account", "birth"} else ():
            if len(run.digits) >= 3 and not read.emails:
                self._number(passage, run, sure=True)
                self.known.years.update([run.digits] * (kind == "birth"))
        if kind == "measure":
            self._measures.update(each.digits for each in read.runs if 4 < len(each.digits) < LONG)
        if kind != "measure" or len(passage.tokens) > 2:
            self._passage(read, "caller" if sure else None, None)
        if kind in {"number", "account", "name"}:
            self._sure.update(each.written or "" for each in read.emails)
        return text

    def pieces(self, words: list[str]) -> list[str]:
        self._passage(self.read(" ".join(each.strip() for each in words)), None, None)
        return words

    def speech(self, utterances: Sequence[Utterance]) -> None:
        asked: dict[Speaker, Passage] = {}
        for each in utterances:
            read = self.read(each.text)
            other = asked.get(
                "unknown"
                if each.speaker == "unknown"
                else "agent"
                if each.speaker == "caller"
                else "caller"
            )
            self._passage(read, each.speaker, other)
            if len(read.passage.tokens) > 2 or each.speaker not in asked:  # "mm-hm" asks nothing
                asked[each.speaker] = read.passage
        for speaker in {each.speaker for each in utterances}:
            self._in_pieces(utterances, speaker)

    def _in_pieces(self, utterances: Sequence[Utterance], speaker: Speaker) -> None:
        """A caller pauses between groups of digits, and the agent says "yes" or repeats them."""
        chains: list[list[tuple[str, Run]]] = [[]]
        for each in utterances:
            passage, _, runs, _, _ = self.read(each.text)
            size = len(passage.tokens)
            if each.speaker != speaker:
                if size - sum(len(run.indexes) for run in runs) > _BRIEF // 2 and chains[-1]:
                    chains.append([])
                continue
            runs = [run for run in runs if not run.glued]
            opens = bool(runs) and runs[0].indexes[0] <= 2
            if opens and chains[-1]:
                chains[-1].append((each.text, runs[0]))
                if len(runs) == 1 and runs[0].indexes[-1] >= size - 2:
                    continue
            chains.append(
                [(each.text, runs[-1])] if runs and runs[-1].indexes[-1] >= size - 2 else []
            )
        for chain in chains:
            if len(parts := [run.digits for _, run in chain]) < 2:
                continue
            is_cued = numbers.is_cued(self.read(chain[0][0]).passage, chain[0][1])
            least = 4 if is_cued or len(parts) > 3 else LONG
            if (
                len(whole := "".join(parts)) >= least
                and max(map(len, parts)) < 10 + (len(whole) in {15, 16}) * 3
                and not self.is_kept(whole)
            ):
                self.known.pieces.append(chain)
                self.known.numbers |= dict.fromkeys(
                    [whole, *(each for each in parts if len(each) >= 3)], 0
                )

    def _number(self, passage: Passage, run: Run, *, sure: bool) -> None:
        known = self.known.numbers
        known[run.digits] = max(known.get(run.digits, 0), numbers.country_digits(passage, run))
        self._sure.update([run.digits] * sure)

    def _passage(self, read: Read, speaker: Speaker | None, asked: Passage | None) -> None:
        passage, size = read.passage, len(read.passage.tokens)

        def answers(kind: str, length: int) -> bool:
            return (
                asked is not None
                and size - length <= _BRIEF
                and asked.has(kind, len(asked.tokens) - 30)
            )

        def is_expiry(start: int, length: int) -> bool:
            is_of_card = any(each and each.has("after_numbers") for each in (passage, asked))
            return is_of_card and (
                passage.has("expiries", start - 4, start) or answers("expiries", length)
            )

        for date, floor in zip(read.dates, [0, *(each.end for each in read.dates)], strict=False):
            cued = passage.has("births", max(floor, date.start - 8), date.start) or answers(
                "births", date.end - date.start
            )
            if (
                is_expiry(date.start, date.end - date.start)
                or (cued and (date.year or 0) <= self._year)
                or (date.year or self._year) <= self._year - _YOUNGEST
            ):
                self.known.births[date.birth] = date
        for run in read.runs:
            length, brief = len(run.digits), len(run.indexes)
            if speaker == "agent" and passage.has("ours", run.indexes[0] - 6, run.indexes[0]):
                self._ours.add(run.digits)
            elif (
                length >= LONG
                or (length >= 3 and is_expiry(run.indexes[0], brief))
                or (length >= 5 and numbers.is_dictated(passage, run))
                # A recogniser writes dictated digits as one number. A round one is an amount.
                or (length >= 5 and speaker and not run.glued and not run.digits.endswith("00"))
                or (
                    length >= 3 and (numbers.is_cued(passage, run) or answers("asks_number", brief))
                )
                or (
                    length >= 4
                    and (numbers.is_cued(passage, run, "births") or answers("births", brief))
                )
            ):
                self._number(passage, run, sure=speaker == "caller")
        for run, street in streets.addresses(passage, read.runs) if speaker != "agent" else ():
            if run.digits in self._streets:
                continue
            self._names(passage, street)
            if len(run.digits) >= 3:
                self._number(passage, run, sure=speaker == "caller")
            else:  # so short a number is replaced only where it stands
                self.known.pieces.append([(passage.text, run)])
        for cue in passage.cues("secrets"):
            self._secret(read, cue + 1)
        for email in read.emails:
            if (
                email.written
                or not email.domain
                or passage.has("emails")
                or (asked and asked.has("emails"))
            ):
                self.known.emails.add(letters.characters(passage, email.local))
                self._sure.update([email.written or ""] * (speaker == "caller"))
        self._people(read, speaker, asked)

    def _secret(self, read: Read, start: int) -> None:
        """Up to the next pause or common word."""
        passage, end = read.passage, start
        while (passage[end].is_number or letters.could_be_name(passage, end)) and (
            end == start or passage[end].gap in {"", " ", "-", "_"}
        ):
            end += 1
        if self.language.has("not_secrets", passage[start].text):
            return
        self._names(passage, [at for at in range(start, end) if not passage[at].is_number])
        self.known.pieces += [
            [(passage.text, run)] for run in read.runs if start <= run.indexes[0] < end
        ]

    def _people(self, read: Read, speaker: Speaker | None, asked: Passage | None) -> None:
        passage = read.passage
        kinds = {"names": True, "perhaps_names": False}
        kinds |= {"addresses": False} if speaker == "agent" else {}
        kinds |= (
            {"introduces": True, "perhaps_introduces": False}
            if speaker in {"caller", "unknown"}
            else {}
        )
        is_answer = (
            speaker != "agent"
            and asked is not None
            and any(
                asked[cue + 1].text != "of"
                for cue in asked.cues("asks_name", len(asked.tokens) - 15)
            )
        )
        for kind, sure in kinds.items() if speaker or len(passage.tokens) > 3 else ():
            for cue in passage.cues(kind):
                found = letters.name_after(
                    passage, cue, sure=sure or (is_answer and not passage.has_case)
                )
                # "Thanks, Ann" ends there, and "Thanks, pizzas are on their way" does not.
                if kind != "addresses" or len(found) != 1 or not passage[found[0] + 1].runs_on:
                    self._names(passage, found)
        words = [i for i in range(len(passage.tokens)) if letters.could_be_name(passage, i)]
        if is_answer and len(words) <= 3 and len(passage.tokens) <= _BRIEF + 2:
            self._names(
                passage,
                [
                    i
                    for i in words
                    if passage[i].capital or not passage.has_case or len(passage.tokens) <= 2
                ],
            )
        spells = (
            is_answer
            or passage.has("spells")
            or passage.has("asks_name")
            or passage.has("introduces")
            or (asked and asked.has("spells"))
        )
        for spelt in read.spellings if speaker else ():
            is_code = (
                passage[spelt.indexes[-1] + 1].is_number or passage[spelt.indexes[0] - 1].is_number
            )
            if len(spelt.letters) >= 3 and not is_code:
                (self.known.names if spells else self._capitals).add(spelt.letters)
        if speaker and passage.has_case:
            self._capitals.update(
                letters.stem(passage[i].text)
                for i in words
                if passage[i].capital and not any(m in passage[i].gap for m in ".?!\n") and i
            )

    def _names(self, passage: Passage, indexes: list[int]) -> None:
        self.known.names.update(letters.stem(passage[index].text) for index in indexes)

    def finished(self) -> Known:
        known = self.known
        known.names -= self._kept
        # As a recogniser may have misheard a name.
        known.names |= {
            word
            for word in self._capitals - self._kept
            if any(
                len(name) >= 4
                and word[0] == name[0]
                and Levenshtein.distance(word, name) <= len(name) // 4
                for name in known.names
            )
            and word not in self.language.words.months
        }
        sure = [each for each in self._sure if each.isdecimal()]
        self._sure |= {
            each for each in known.numbers if any(is_same_number(each, other) for other in sure)
        }
        known.numbers = {
            digits: code
            for digits, code in known.numbers.items()
            if not self.is_kept(digits) and digits not in self._measures
        }
        return known
