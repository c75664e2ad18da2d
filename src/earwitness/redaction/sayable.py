"""Stand-ins for names that a caller is to say. No recogniser gets random letters right."""

import random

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
