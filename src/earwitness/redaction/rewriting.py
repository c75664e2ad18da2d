"""Replace what is known to be personal, wherever it stands and however it is put."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, groupby

from earwitness.redaction import letters, numbers
from earwitness.redaction.dates import Calendar
from earwitness.redaction.keys import Kind
from earwitness.redaction.learning import Learner, Read
from earwitness.redaction.numbers import LONG, Run
from earwitness.redaction.passage import Edit, Passage, in_case_of
from earwitness.redaction.stand_ins import StandIns
from earwitness.text import saying


class Rewriter:
    def __init__(self, learner: Learner, seed: str) -> None:
        self._learner, self._known = learner, (known := learner.finished())
        language = learner.language
        taken = (
            language.not_names
            | known.names
            | {*language.words.months, *language.words.letters, *known.numbers}
        )
        self._stand_ins, self._calendar = StandIns(seed, taken), Calendar(seed)
        self._births = dict(
            pair for date in known.births.values() for pair in self._calendar.spellings(date)
        )
        for real in known.numbers.keys() & self._births.keys():
            self._stand_ins.fix(real, self._births[real])
        for real in known.years:
            if len(real) == 4 and 1900 <= int(real) <= 2100:
                self._stand_ins.fix(real, str(self._calendar.year(int(real))))
        self._pinned: dict[tuple[str, int], str] = {}
        for chain in known.pieces:
            parts = [run.digits for _, run in chain]
            fake = self._stand_ins.of("".join(parts), pieces=parts)
            for (text, run), end in zip(chain, accumulate(map(len, parts)), strict=True):
                self._pinned.setdefault((text, run.indexes[0]), fake[end - len(run.digits) : end])
        for values in (known.numbers, known.names, known.emails):
            for real in sorted(values, key=lambda each: (-len(each), each)):
                self._stand_ins.of(real, known.numbers.get(real, 0))
        self._long = " ".join(each for each in known.numbers if len(each) >= LONG)
        self.edits = cache(self._edits)

    def scalar(self, text: str, kind: Kind | None = None) -> str:
        edits = self.edits(text, kind)
        return self._learner.read(text).passage.edited(edits) if edits else text

    def amount(self, text: str) -> int:
        """How many letters and digits change. It is the same for "four" and for "4"."""
        passage = self._learner.read(text).passage
        return sum(
            len(letters.characters(passage, passage.within(e.start, e.end))) or 1
            for e in self.edits(text, None)
        )

    def touched(self, words: list[str]) -> dict[int, str]:
        """The words that change, by their places. A detail that spans several goes to the first."""
        bare = [self._learner.read(each.strip()).passage.text for each in words]
        starts = list(accumulate((len(each) + 1 for each in bare), initial=0))
        found: dict[int, str] = {}
        for start, end, text in reversed(self.edits(" ".join(bare), None)):
            first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
            for at in range(first, last + 1):
                word = found.get(at, bare[at])
                head = word[: start - starts[at]] + text if at == first else ""
                found[at] = head + (word[end - starts[at] :] if at == last else "")
        return found

    def pieces(self, words: list[str]) -> list[str]:
        found = self.touched(words)
        return [
            each.replace(each.strip(), found[at]) if at in found else each
            for at, each in enumerate(words)
        ]

    def _edits(self, text: str, kind: Kind | None) -> list[Edit]:
        read = self._learner.read(text)
        found: list[Edit] = []
        taken: set[int] = set()
        for edits in (
            self._emails(read),
            self._dates(read),
            self._numbers(text, read, kind),
            self._spellings(read),
            self._names(read.passage, kind),
        ):
            for edit in edits:
                if taken.isdisjoint(span := range(edit.start, edit.end)):
                    taken.update(span)
                    found.append(edit)
        return sorted(
            each for each in found if each.text != read.passage.text[each.start : each.end]
        )

    def _emails(self, read: Read) -> Iterator[Edit]:
        passage = read.passage
        for email in read.emails:
            if email.written and self._learner.is_kept(email.written):
                yield from (
                    Edit(*passage.places[i], passage.text[slice(*passage.places[i])])
                    for i in email.local + email.domain
                )
            elif email.written or letters.characters(passage, email.local) in self._known.emails:
                for indexes in (email.local, email.domain):
                    if real := letters.characters(passage, indexes):
                        yield from _respelt(passage, indexes, self._stand_ins.of(real))

    def _dates(self, read: Read) -> Iterator[Edit]:
        births = self._known.births
        for date in read.dates:
            _, month, day = date.birth
            recalled = (
                date.year is None
                and read.passage.has("births")
                and any(each[1:] == (month, day) for each in births)
            )
            if (
                date.birth in births
                or recalled
                or (date.year and date.year < 2000 and (None, month, day) in births)
            ):
                yield from self._calendar.edits(read.passage, date)

    def _numbers(self, text: str, read: Read, kind: Kind | None) -> Iterator[Edit]:
        for run in read.runs:
            if fake := self._pinned.get((text, run.indexes[0])) or self._number(
                read.passage, run, kind
            ):
                yield from _respelt(read.passage, run.indexes, fake)

    def _number(self, passage: Passage, run: Run, kind: Kind | None) -> str | None:
        digits = run.digits
        if kind == "measure" and len(digits) < LONG and len(passage.tokens) <= 3:
            return None
        if len(digits) >= 6 and digits in self._births:
            return self._births[digits]
        shortest = 3 if numbers.is_dictated(passage, run) else 5 if run.glued else 4
        known = self._known.numbers
        is_part = len(digits) >= shortest and digits in self._long
        is_whole = len(digits) >= LONG and any(
            len(each) >= LONG and each.lstrip("0") in digits for each in known
        )
        if (digits in known and len(digits) > 3 * run.glued) or (
            (is_part or is_whole) and not self._learner.is_kept(digits)
        ):
            return self._stand_ins.of(digits, numbers.country_digits(passage, run))
        return None

    def _spellings(self, read: Read) -> Iterator[Edit]:
        passage = read.passage
        examples = {letter: word for word, letter in passage.words.letters.items() if len(word) > 3}
        for spelt in read.spellings:
            for name in sorted(self._known.names, key=lambda each: (-len(each), each)):
                at = spelt.letters.find(name)
                if at < 0 or (len(name) < 3 and name != spelt.letters):
                    continue
                indexes, fake = spelt.indexes[at : at + len(name)], self._stand_ins.of(name)
                yield from _respelt(passage, indexes, fake, lengths=[1] * len(indexes))
                for index, letter in zip(indexes, fake, strict=True):
                    if (example := spelt.examples.get(index)) is not None:
                        yield Edit(*passage.places[example], examples.get(letter, letter))

    def _names(self, passage: Passage, kind: Kind | None) -> Iterator[Edit]:
        names, language = self._known.names, passage.language
        for index, token in enumerate(passage.tokens if names else ()):
            if (name := letters.stem(token.text)) not in names:
                continue
            beside = any(letters.stem(passage[i].text) in names for i in (index - 1, index + 1))
            if kind != "name" and (
                language.has("also_words", name) or name in passage.words.months
            ):
                cued = any(
                    passage.ends_with(each, index - 1)
                    for each in ("introduces", "names", "addresses")
                )
                inside = token.capital and passage.has_case and index and not token.gap.strip(" ,")
                is_date = name in passage.words.months and (
                    passage[index + 1].is_number
                    or passage[index - 1].text in passage.words.small_words
                )
                if not (beside or cued or len(passage.tokens) <= 2 or (inside and not is_date)):
                    continue
            if (
                kind != "name"
                and token.upper
                and not beside
                and len(name) == 3
                and (passage.has_case or len(passage.tokens) == 1)
            ):
                continue  # a code, as MIA is
            start, end = passage.places[index]
            end -= 2 * token.text.endswith("'s")
            yield Edit(start, end, _over(passage.plain[start:end], self._stand_ins.of(name)))


def _over(written: str, characters: str) -> str:
    """In its case, and with its marks where they were."""
    left = iter(characters)
    return in_case_of(
        written, "".join(next(left, "") if each.isalnum() else each for each in written)
    )


def _respelt(
    passage: Passage, indexes: list[int], fake: str, lengths: list[int] | None = None
) -> Iterator[Edit]:
    """Each token takes as many of the characters as it had. Spoken digits stay spoken."""
    lengths = lengths or [len(letters.characters(passage, [index])) for index in indexes]
    shares = [
        (index, fake[end - size : end])
        for index, size, end in zip(indexes, lengths, accumulate(lengths), strict=True)
    ]
    for place, group in groupby(shares, lambda share: passage.places[share[0]]):
        (index, characters), *more = group
        characters += "".join(each for _, each in more)
        written = passage.written(index)
        if passage.is_spoken(index):
            said = saying.digit_by_digit(characters, passage.words)
            yield Edit(
                *place,
                said.upper()
                if written.isupper()
                else said.capitalize()
                if written[0].isupper()
                else said,
            )
        elif sum(map(str.isalnum, written)) == len(characters):
            yield Edit(*place, _over(written, characters))
        else:  # "bravo", or "double t"
            yield Edit(*place, " ".join(characters.upper()))
