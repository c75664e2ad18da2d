"""How each language says numbers, dates, times and spellings. The words are in `vocabulary/`."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).with_name("vocabulary")
REVISION = {path.stem: path.read_text("utf-8") for path in sorted(_FOLDER.glob("*.json"))}
_MONTH_FIRST = {"en-us", "en-ph"}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """All in lower case, with no accents."""

    language: str
    cardinals: dict[str, int]
    scales: dict[str, int]
    ordinals: dict[str, int]
    ordinal_endings: list[str]
    ones: list[str]
    """Articles that count as one within a number, as in "a hundred"."""
    conjunction: str
    joins_tens: bool
    """Whether the conjunction comes between tens and units, and not after hundreds."""
    decimal_words: list[str]
    decimal_mark: str
    zero_letters: list[str]
    repeats: dict[str, int]
    letters: dict[str, str]
    letter_cues: list[str]
    """As in "B for Bob"."""
    letter_words: list[str]
    signs: dict[str, str]
    months: dict[str, int]
    weekdays: dict[str, int]
    relative_days: dict[str, int]
    day_first: bool | None
    """In `3/4`. None if that depends on a region which is not stated."""
    morning: list[str]
    afternoon: list[str]
    on_the_hour: list[str]
    named_times: dict[str, int]
    minutes: dict[str, int]
    past: list[str]
    to: list[str]
    """These two come between the minutes and the hour."""
    after_hour: list[str]
    before_hour: list[str]
    """These two come between the hour and the minutes."""
    time_cues: list[str]
    currencies: dict[str, str]
    currency_names: dict[str, str]
    cents: list[str]
    multiples: dict[str, int]
    below_zero: list[str]
    percent: list[str]
    streets: dict[str, str]
    small_words: list[str]
    fillers: list[str]
    negations: list[str]
    spellings: dict[str, str]
    endings: dict[str, str]


@cache
def vocabulary(language: str) -> Vocabulary | None:
    code, _, region = language.partition("-")
    if code not in REVISION:
        return None
    data = json.loads(REVISION[code])
    if region and data["day_first"] is None:
        data = data | {"day_first": language not in _MONTH_FIRST}
    return Vocabulary(code, **data)
