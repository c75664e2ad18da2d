"""Which stored calls. Every command, page and report takes this one type."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast, get_args

from pydantic import BeforeValidator, ValidationError

from earwitness.core.call import EndedBy, Origin
from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, InUtc, explain
from earwitness.core.score import Score, Status, Value

Operator = Literal["=", "!=", "<", "<=", ">", ">="]

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_TRUTHS = dict.fromkeys(["true", "pass", "passed"], True) | dict.fromkeys(
    ["false", "fail", "failed"], False
)


def _parse_moment(text: object) -> object:
    """A date or a time, in UTC unless it says otherwise, or so many days or hours ago."""
    if isinstance(text, str):
        if ago := re.fullmatch(r"(\d{1,4})([dh])", text):
            return datetime.now(UTC) - timedelta(hours=int(ago[1]) * (24 if ago[2] == "d" else 1))
        try:
            text = datetime.fromisoformat(text)
        except ValueError:
            raise ValueError(
                f"cannot read {text!r}; write it like 2027-01-31, 2027-01-31T09:30 or 7d"
            ) from None
    return text


When = Annotated[datetime, BeforeValidator(_parse_moment), InUtc]


class ScoreTest(Frozen):
    scorer: str
    operator: Operator = "="
    value: Value | None = None
    status: Status = "ok"

    def holds(self, score: Score) -> bool:
        test = OPERATORS[self.operator]
        if self.value is None:
            return bool(test(score.status, self.status))
        comparable = isinstance(score.value, str) == isinstance(self.value, str)
        return score.value is not None and comparable and bool(test(score.value, self.value))


def _parse_score_test(text: object) -> object:
    if not isinstance(text, str):
        return text
    match = re.fullmatch(r"\s*([\w.-]+)\s*(<=|>=|!=|<|>|=)\s*([^=<>\s].*?)\s*", text)
    if match is None:
        raise ValueError(f"cannot read {text!r}; write it like reply_gap>1500 or dead_air=error")
    name, sign, word = match[1], cast(Operator, match[2]), match[3]
    if word.lower() in get_args(Status) and sign in {"=", "!="}:
        return ScoreTest(scorer=name, operator=sign, status=cast(Status, word.lower()))
    if re.fullmatch(r"-?\d*\.?\d+", word):
        return ScoreTest(scorer=name, operator=sign, value=float(word))
    if sign not in {"=", "!="}:
        raise ValueError(f"{sign} takes a plain number, in the scorer's unit, and not {word!r}")
    return ScoreTest(scorer=name, operator=sign, value=_TRUTHS.get(word.lower(), word))


class Selection(Frozen):
    """Calls that meet every condition given. With none, it is all calls."""

    ids: tuple[str, ...] | None = None
    since: When | None = None
    until: When | None = None
    """Not included. A call with no start time matches neither bound."""
    agent: str | None = None
    agent_version: str | None = None
    origin: Origin | None = None
    ended_by: EndedBy | None = None
    tags: tuple[str, ...] = ()
    fields: dict[str, Value] = {}
    scores: tuple[Annotated[ScoreTest | str, BeforeValidator(_parse_score_test)], ...] = ()
    """Such as `"reply_gap>1500"`, `"recording_ok=false"` or `"dead_air=error"`."""
    words: str | None = None
    """A phrase in any of the call's transcripts. Case and punctuation do not count."""

    @property
    def label(self) -> str:
        given = self.model_dump(mode="json", exclude_defaults=True)
        if self.ids is not None:
            given["ids"] = f"{len(self.ids)} from {self.ids[0]}" if self.ids else "none"
        return ",".join(f"{name}={value}" for name, value in given.items()) or "all calls"

    if not TYPE_CHECKING:

        def __init__(self, **conditions):
            try:
                super().__init__(**conditions)
            except ValidationError as error:
                raise InputError(explain(error)) from None


def selection_from_text(text: str) -> Selection:
    """`since=7d,agent=desk,site=cork`, in which `site` is a field. A bare word is a version."""
    if "=" not in text:
        return Selection(agent_version=text)
    given: dict[str, Any] = {"fields": {}, "tags": [], "scores": []}
    for part in text.split(","):
        name, equals, value = (each.strip() for each in part.partition("="))
        key = {"version": "agent_version"}.get(name, name.replace("-", "_"))
        if not (equals and name and value):
            raise InputError(f"cannot read {part!r} in {text!r}; write it like version=2,since=7d")
        if key in {"tag", "score"}:
            given[f"{key}s"].append(value)
        elif key in {"since", "until", "agent", "agent_version", "origin", "ended_by", "words"}:
            given[key] = value
        else:
            given["fields"][name] = value
    return Selection(**given)
