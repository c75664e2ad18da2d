"""Whether a value is in what was heard, by the rules of its type. Likeness never grants a pass."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from earwitness.text import quantities, spelling
from earwitness.text.spelling import Piece
from earwitness.text.tokens import Tokens, tokens
from earwitness.text.vocabularies import Vocabulary
from earwitness.text.words import unaccented

Kind = Literal[
    "phone", "code", "name", "email", "date", "time", "amount", "count", "address", "text"
]

_KINDS: dict[Kind, str] = {
    "email": "email mail correo",
    "phone": "phone telephone tel mobile cell telefono movil celular",
    "date": "date dob birthday birth day fecha dia",
    "time": "time times hora",
    "count": "count size quantity qty guests people adults children nights personas cantidad",
    "amount": "amount price total cost fee balance money currency importe precio",
    "name": "name surname nombre apellido",
    "address": "address street direccion",
    "code": "code id number reference ref pin zip postcode eircode iban sku plate seat codigo",
}
_MOST_BETWEEN = 3
_MOST_CHARACTERS = 2000


class Match(NamedTuple):
    correct: bool
    reason: str


def key_words(name: str) -> list[str]:
    """Of a name in any of the ways that programs spell one, such as `partySize`."""
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented(name)).lower())


@lru_cache(1024)
def kind_of(name: str) -> Kind:
    """From a type's or a field's name, such as `confirmation_code`."""
    parts = key_words(name)
    if parts[:2] in (["number", "of"], ["numero", "de"]) or parts[:1] == ["num"]:
        return "phone" if "telefono" in parts else "count"
    if "area" in parts or (parts[-1:] in (["code"], ["id"]) and "email" not in parts):
        return "code"
    return next((kind for kind, names in _KINDS.items() if set(parts) & set(names.split())), "text")


@dataclass(frozen=True)
class Reader:
    """Compares values in one language, on the day of a call if that is known."""

    words: Vocabulary
    today: date | None = None
    whole: bool = False
    """Whether what was heard is a bare value, and not a turn that may hold other things too."""

    def mentions(self, kind: Kind, expected: str, heard: str) -> Match:
        """Other spellings of the expected value may follow it in brackets."""
        forms = [expected]
        if (
            "(" in expected
            and (also := re.fullmatch(r"(.*\w.*?)\((.*\w.*)\)\s*", expected[:_MOST_CHARACTERS]))
            and (kind != "address")
        ):
            forms = [also[1], *also[2].split(" / ")]
        results = [_COMPARATORS[kind](self, form.strip(), heard) for form in forms]
        return next((each for each in results if each.correct), results[0])

    def same(self, kind: Kind, expected: str, captured: str) -> Match:
        """A captured value may say no more than the expected one, unless it is a date or a time."""
        if expected.strip().casefold() == captured.strip().casefold():
            return Match(True, "it is the same")
        reader = replace(self, whole=True)
        found = reader.mentions(kind, expected, captured)
        exact = found.correct and kind in {"name", "code", "text"}
        if exact and not reader.mentions(kind, captured, expected).correct:
            return Match(False, f"{captured!r} has more than {expected!r}")
        return found

    def tokens(self, text: str) -> Tokens:
        return tokens(text, self.words)

    def pieces(self, text: str, *, email: bool = False) -> list[Piece]:
        return spelling.pieces(text, self.words, email=email)


def _miss(wanted: str, others: Sequence[object], *, nearest: bool = False) -> Match:
    texts = list(dict.fromkeys(map(str, others)))
    if nearest:
        best = process.extractOne(wanted.casefold(), texts, scorer=fuzz.ratio, score_cutoff=50)
        texts = [best[0].upper() if wanted.isupper() else best[0]] if best else []
    if not texts:
        return Match(False, f"{wanted} is not there")
    return Match(False, f"{', '.join(texts[:4])} is there, and {wanted} is not")


def _hit(wanted: object) -> Match:
    return Match(True, f"{wanted} is there")


def _alone(wanted: str, heard: list[Piece], *, digits: bool = False) -> list[tuple[int, int]]:
    found = spelling.occurrences(wanted, heard)
    return [span for span in found if spelling.stands_alone(heard, *span, digits=digits)]


def _parts(reader: Reader, expected: str, *, spelt: bool) -> list[tuple[str, bool]]:
    """Its words, with the characters of a code run together, and whether each is a code."""
    given = reader.pieces(expected)
    parts: list[tuple[str, bool]] = []
    for index, piece in enumerate(given):
        text, is_code = piece.readings[0], piece.is_code
        beside = any(each.is_code for each in given[max(0, index - 1) : index + 2])
        if spelt and len(piece.readings[-1]) == 1 and not is_code and (beside or len(given) > 2):
            text, is_code = piece.readings[-1], True
        if parts and (not piece.gap or (is_code and parts[-1][1])):
            parts[-1] = parts[-1][0] + text, True
        else:
            parts.append((text, is_code))
    return parts


def _in_order(reader: Reader, parts: list[tuple[str, bool]], heard: list[Piece], room: int) -> bool:
    if not parts or len(joined := "".join(text for text, _ in parts)) > _MOST_CHARACTERS:
        return False

    def spans(text: str, is_code: bool) -> list[tuple[int, int]]:
        if is_code:
            return _alone(text, heard, digits=text.isdigit())
        found = spelling.occurrences(text, heard)
        # A whole word needs no more care. A spelt one may be part of a longer spelling.
        return [(a, b) for a, b in found if b == a + 1 or spelling.stands_alone(heard, a, b)]

    if not any(is_code for _, is_code in parts) and spans(joined, False):
        return True
    needed = [part for part in parts if part[0] not in reader.words.small_words or part[1]] or parts
    ends = [end for _, end in spans(*needed[0])]
    for part in needed[1:]:
        ends = [b for a, b in spans(*part) if any(0 <= a - end <= room for end in ends)]
    # "SW45" has a word and a number with nothing between them.
    return bool(ends) or bool(_alone(joined, heard))


def _text(reader: Reader, expected: str, heard: str) -> Match:
    parts, said = _parts(reader, expected, spelt=False), reader.pieces(heard)
    if _in_order(reader, parts, said, _MOST_BETWEEN):
        return _hit(repr(expected))
    texts, size = [piece.readings[0] for piece in said], max(1, len(parts))
    near = [" ".join(texts[at : at + size]) for at in range(len(texts))]
    return _miss(expected, near, nearest=True)


def _code(reader: Reader, expected: str, heard: str) -> Match:
    parts, said = _parts(reader, expected, spelt=True), reader.pieces(heard)
    if len(parts) > 1 and kind_of(parts[0][0]) == "code":
        parts = parts[1:]  # "seat 21C" is 21C
    if len(parts) == 1 or "_" in expected:
        parts = [("".join(text for text, _ in parts), True)]
    wanted = " ".join(text for text, _ in parts).upper()
    if _in_order(reader, parts, said, 1):
        return _hit(wanted)
    return _miss(wanted, spelling.runs(said), nearest=True)


def _name(reader: Reader, expected: str, heard: str) -> Match:
    given, said = reader.pieces(expected), reader.pieces(heard)
    parts = [(text, False) for text, _ in _parts(reader, expected, spelt=False)]
    if any(piece.readings[0].isdigit() for piece in given):
        return _code(reader, expected, heard)
    if all(len(piece.readings[0]) > 1 for piece in given):
        parts = [(piece.readings[0], False) for piece in given]
    spelt, joined = spelling.spelt_words(said), "".join(text for text, _ in parts)
    turned = parts[-1:] + parts[:-1] if "," in heard else parts
    if not (_in_order(reader, parts, said, 30) or _in_order(reader, turned, said, 0)):
        return _miss(expected, spelt + [piece.readings[0] for piece in said], nearest=True)
    for text, _ in parts:
        places = [at for at, piece in enumerate(said) if piece.readings[0] == text]
        if places and text not in spelt and all(_is_hyphenated(said, at, joined) for at in places):
            return Match(False, f"{text} is only part of a longer name")
        # A spelling outranks how the name sounded.
        near = [word for word in spelt if Levenshtein.distance(word, text) <= len(text) // 3]
        if near and not any(text in word or word in joined for word in near):
            return Match(False, f"it was spelt {'-'.join(near[-1].upper())}")
    return _hit(repr(expected))


def _is_hyphenated(said: list[Piece], at: int, whole_name: str) -> bool:
    halves = [said[at - 1]] if at and said[at].gap == "-" else []
    halves += [each for each in said[at + 1 : at + 2] if each.gap == "-"]
    return any(len(word := each.readings[0]) > 2 and word not in whole_name for each in halves)


def _address(reader: Reader, expected: str, heard: str) -> Match:
    def full(text: str) -> str:
        text = text.replace("#", " apt ")
        return re.sub(r"\b[^\W\d]+\b", lambda m: reader.words.streets.get(m[0], m[0]), text.lower())

    wanted, said = reader.pieces(full(expected)), reader.pieces(full(heard))
    # A house number and a numbered street are two numbers, however they are run together.
    parts = _parts(reader, full(expected), spelt=False) if wanted else []
    if _in_order(reader, parts, said, _MOST_BETWEEN):
        return _hit(repr(expected))
    lost = [text for text, is_code in parts if not _in_order(reader, [(text, is_code)], said, 0)]
    return Match(False, f"{', '.join(lost) or expected} is not there")


def _phone(reader: Reader, expected: str, heard: str) -> Match:
    wanted = "".join(spelling.runs(reader.pieces(expected), digits=True))
    if not wanted:
        return _text(reader, expected, heard)
    said = reader.pieces(re.sub(r"[()]", " ", heard))
    numbers = spelling.runs(said, digits=True)
    if _alone(wanted, said, digits=True) and not any(wanted in n != wanted for n in numbers):
        return _hit(wanted)
    for number in numbers:
        if _is_abroad(number, heard, wanted) or _is_abroad(wanted, expected, number):
            return Match(True, f"{number} is {wanted}, with or without its country code")
    return _miss(wanted, numbers, nearest=True)


def _is_abroad(number: str, written: str, national: str) -> bool:
    """Whether a number is a national one with a country code, in place of any leading zero."""
    if len(national) == 10 and national[0] > "1" and number == "1" + national:
        return True
    marked = number.startswith("00") or re.search(r"\+|\b(plus|m[aá]s)\b", written, re.IGNORECASE)
    code = number.removeprefix("00").removesuffix(national.removeprefix("0"))
    return bool(
        marked and len(national) >= 7 and country_code(number.removeprefix("00")) == code != ""
    )


def country_code(digits: str) -> str:
    """They are a prefix code, so the first digits say how long one is."""
    two = "20 27 30 31 32 33 34 36 39 4[013-9] 5[1-8] 6[0-6] 8[1246] 9[0-58]".replace(" ", "|")
    found = re.match(rf"[17]|{two}|\d{{3}}", digits)
    return found[0] if found else ""


def _email(reader: Reader, expected: str, heard: str) -> Match:
    wanted = unaccented(expected).casefold()
    if not re.fullmatch(r"\S+@\S+", wanted):
        wanted = "".join(piece.readings[0] for piece in reader.pieces(expected, email=True))
    said = reader.pieces(heard, email=True)
    for start, end in spelling.occurrences(wanted, said):
        before, after = said[max(0, start - 1) : start], said[end : end + 1]
        joined = [p for p in before + after if p.readings[0] in {".", "_", "-", "+"}]
        if not joined and spelling.stands_alone(said, start, end):
            return _hit(wanted)
    return _miss(wanted, re.findall(r"[\w.+-]+(?:@| at )[\w-]+\.[\w.]*\w", heard), nearest=True)


def _time(reader: Reader, expected: str, heard: str) -> Match:
    given, words = reader.tokens(expected), reader.words
    wanted, said = quantities.times(expected, words), quantities.times(heard, words)
    if not wanted:
        return _text(reader, expected, heard)
    for time in wanted:
        time = time._replace(sure=time.sure or (time.hour == 12 and ":" in expected))
        if not any(time.fits(each) for each in said):
            return _miss(str(time), said)
    for token in given:
        if token.text in words.weekdays or token.text in words.relative_days:
            timed = any(t.start < given.index(token) < t.end for t in wanted)
            if not timed and not (day := _date(reader, token.text, heard)).correct:
                return day
    dated = [day for day in quantities.days(expected, words) if day.month]
    if dated and not (day := _date(reader, expected, heard)).correct:
        return day
    return _hit(", ".join(map(str, wanted)))


def _date(reader: Reader, expected: str, heard: str) -> Match:
    words, today = reader.words, reader.today
    wanted = quantities.days(expected, words, today)
    if not wanted:
        found = _text(reader, expected, heard)
        if not found.correct and re.fullmatch(r"\d\d?([/.-])\d\d?(\1\d+)?", expected):
            return Match(
                False, f"{expected} may be either of two days; state a region, as in en-US"
            )
        return found
    said = quantities.days(heard, words, today)
    for day in wanted:
        if not any(_is_day(day, each, today) for each in said):
            return _miss(str(day) if day.day else expected, said)
    if reader.whole and ":" in expected:
        clocks = [quantities.times(text, words) for text in (expected, heard)]
        if clocks[0] and not any(clocks[0][0].fits(each) for each in clocks[1]):
            return _miss(str(clocks[0][0]), clocks[1])
    return _hit(expected)


def _is_day(wanted: quantities.Day, heard: quantities.Day, today: date | None) -> bool:
    """With the day of the call known, "Friday" and "the 3rd" are the next such days."""
    if not (heard.month and heard.day) and wanted.month and today:
        if (then := heard.on_or_after(today)) is None:
            return False
        heard = quantities.Day(then.year, then.month, then.day)
    if wanted.day is None:
        then = heard.on_or_after(today or date.min) if heard.day and (today or heard.year) else None
        if then and today and (then - today).days > 14:
            return False
        return wanted.weekday == (then.weekday() if then else heard.weekday)
    years_agree = None in (wanted.year, heard.year) or wanted.year == heard.year
    return wanted.day == heard.day and wanted.month in {None, heard.month} and years_agree


def _amount(reader: Reader, expected: str, heard: str) -> Match:
    wanted = quantities.amounts(expected, reader.words)
    if not wanted:
        return _text(reader, expected, heard)
    readings = [each for each in wanted if each.start == wanted[0].start]
    said = quantities.amounts(heard, reader.words)
    for want in readings:
        for each in said:
            if each.value == want.value and len({each.currency, want.currency} - {None}) < 2:
                return _hit(want)
    return _miss(str(readings[0]), [each for each in said if each.currency] or said)


def _count(reader: Reader, expected: str, heard: str) -> Match:
    wanted = quantities.amounts(expected, reader.words)
    if not wanted:
        return _text(reader, expected, heard)
    said = [a for a in quantities.amounts(heard, reader.words) if not a.currency]
    # In "a table for six at four", the four is a time.
    cued = {t.start for t in quantities.times(heard, reader.words) if t.start}
    words = reader.tokens(heard)
    said = [a for a in said if a.start not in cued or words[a.start - 1].text not in {"at", "las"}]
    if any(each.value == wanted[0].value for each in said):
        return _hit(wanted[0])
    return _miss(str(wanted[0]), said)


_COMPARATORS: dict[Kind, Callable[[Reader, str, str], Match]] = {
    "phone": _phone,
    "code": _code,
    "name": _name,
    "email": _email,
    "date": _date,
    "time": _time,
    "amount": _amount,
    "count": _count,
    "address": _address,
    "text": _text,
}
