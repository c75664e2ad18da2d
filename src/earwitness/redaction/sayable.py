"""Stand-ins for names that a caller is to say. No recogniser gets random letters right."""

import random
import re

from earwitness.redaction.letters import spellings
from earwitness.redaction.passage import Edit, Passage, language

_GIVEN = (
    "Adam Alice Amanda Andrew Angela Anthony Barbara Benjamin Betty Brenda Bruce Carlos Charles "
    "Charlotte Christopher Daniel David Diana Donald Donna Dorothy Edward Elizabeth Emily Emma "
    "Frank George Gloria Gregory Helen Henry Jacob James Janet Jason Jennifer Jessica Joseph "
    "Joshua Julia Karen Kenneth Kevin Laura Linda Lisa Lucy Margaret Maria Martha Matthew Melissa "
    "Michael Monica Nancy Natalie Oliver Olivia Oscar Pamela Patrick Paul Peter Richard Robert "
    "Ruth Samuel Sandra Simon Susan Thomas Timothy Victor Victoria Vincent Walter William"
).split()
_FAMILY = (
    "Adams Armstrong Bailey Baker Bennett Bishop Brooks Campbell Carpenter Carter Chapman Coleman "
    "Collins Cooper Crawford Cunningham Davis Dixon Duncan Edwards Evans Ferguson Fisher Fletcher "
    "Foster Franklin Freeman Garcia Gibson Gordon Hamilton Harper Harris Henderson Howard Hudson "
    "Hunter Jackson Jenkins Johnson Jones Kennedy Lambert Lopez Marshall Martin Mason Miller "
    "Mitchell Morgan Morris Murphy Nelson Palmer Parker Patterson Perkins Porter Powell Ramirez "
    "Reynolds Roberts Robinson Rodriguez Russell Sanchez Simpson Spencer Sullivan Taylor Tucker "
    "Turner Walker Wallace Warren Watson Webster Wheeler Williams Wilson"
).split()


def sayable(stand_in: str, *, is_surname: bool = False) -> dict[str, str]:
    """A common name for each of its words. The same word always gets the same one."""
    return {
        word: random.Random(word.casefold()).choice(_FAMILY if at or is_surname else _GIVEN)
        for at, word in enumerate(stand_in.split())
    }


def renamed(text: str, names: dict[str, str], code: str) -> str:
    """With each name in place of its stand-in, where that is said or spelt."""
    passage, edits = Passage(text, language(code)), list[Edit]()
    for spelt in spellings(passage):
        found = sorted((spelt.letters.find(old.casefold()), old) for old in names)
        for at, old in (each for each in found if each[0] >= 0 and each[1][1:]):
            first, last = spelt.indexes[at], spelt.indexes[at + len(old) - 1]
            start, end = passage.places[first][0], passage.places[spelt.examples.get(last, last)][1]
            if not edits or edits[-1].end <= start:
                edits.append(Edit(start, end, "-".join(names[old].upper())))
    return re.sub(r"[\w'-]+", lambda word: names.get(word[0], word[0]), passage.edited(edits))
