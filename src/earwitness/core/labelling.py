"""People's labels: what they are asked, of which calls, and what they answered."""

from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen
from earwitness.core.score import Score, Value
from earwitness.core.selection import Selection

Role = Literal["viewer", "rater", "admin"]
CAUSES = {
    "rubric_gap": "Rubric gap",
    "judge_failure": "Judge failure",
    "person_error": "Person's error",
}
NOT_APPLICABLE = "not_applicable"
SCRIPTED = "scripted"
"""A rater whose name begins so is no person, and validates nothing."""
MAX_NOTE = 2000
HELD_BACK_ONE_IN = 3
Name = Annotated[str, Field(min_length=1, max_length=60)]


def person(name: str) -> str:
    """One spelling of each, so that one rater is never taken for two who agree."""
    plain = " ".join(name.split()).casefold()
    if not (0 < len(plain) <= 60 and plain.isprintable()) or "," in plain:
        raise InputError("a person's name has 1 to 60 characters, and no comma")
    return plain


class Rubric(Frozen):
    """What the scorer itself is asked."""

    scorer: str
    criteria: dict[str, str]
    scale: Literal["verdict", "ten", "choice"] = "verdict"
    choices: tuple[str, ...] = ()
    with_prompt: bool = False
    hears: bool = False

    @property
    def answers(self) -> tuple[str, ...]:
        if self.scale == "ten":
            return tuple(map(str, range(11)))
        return self.choices or ("pass", "fail", NOT_APPLICABLE)

    def asks_as(self, other: Rubric) -> bool:
        """Whether a label on one is a label on the other. Their wording may differ."""
        return (self.scorer, self.criteria.keys(), set(self.answers)) == (
            other.scorer,
            other.criteria.keys(),
            set(other.answers),
        )

    def score(self, answers: Mapping[str, str], note: str = "") -> Score:
        """Put together as the judges' answers are."""
        for name in self.criteria:
            if answers.get(name) not in self.answers:
                raise InputError(f"{name} needs one of {', '.join(self.answers)}")
        given = {name: answers[name] for name in self.criteria}
        value: Value = next(iter(given.values()))
        if self.scale == "ten":
            value = fmean(map(int, given.values()))
        elif self.scale == "verdict":
            value = next(
                each for each in ("fail", "pass", NOT_APPLICABLE) if each in given.values()
            )
        return Score.of(value, note[:MAX_NOTE], parts=given)

    def level(self, score: Score | None) -> str | None:
        """A person's or the scorer's answer, as one of `answers`."""
        if score is None or score.value is None:
            is_answer = score and score.status == NOT_APPLICABLE and self.scale == "verdict"
            return NOT_APPLICABLE if is_answer else None
        if isinstance(score.value, bool):
            found = "pass" if score.value else "fail"
        else:
            found = score.value if isinstance(score.value, str) else str(int(score.value + 0.5))
        return found if found in self.answers else None


class Round(Frozen):
    id: str
    started_ms: int
    purpose: Literal["sample", "review"]
    """A review is of the calls on which a panel was split. It is no random sample."""
    rubric: Rubric
    version: str
    """The scorer's, when the calls were drawn."""
    raters: tuple[Name, ...]
    selection: Selection
    population: int
    last_serial: int
    """No later call could have been drawn."""
    hidden: tuple[str, ...] = ()
    """The arms' names, which no rater sees."""
    shows_prompt: bool = False


class Item(NamedTuple):
    id: str
    round_id: str
    call_id: str
    probability: float | None
    held_back: bool


class Label(NamedTuple):
    call_id: str
    scorer: str
    part: str
    """For a finding, which; for a disagreement, the judge's version."""
    rater: str
    score: Score
    at_ms: int
