"""Which stored calls. Every command, page and report takes this one type."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AwareDatetime,
    BeforeValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from earwitness.core.call import EndedBy, Origin
from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, Names, explain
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


LACKED = ("agent", "agent_version", "ended_by", "tag")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _moment(text: object, zone: tzinfo) -> object:
    """A date or a time, so many days or hours ago, or the start of the latest such day."""
    if isinstance(text, str):
        now, word = datetime.now(zone), text.strip().lower()
        back = {name: (now.weekday() - at) % 7 for at, name in enumerate(_WEEKDAYS)}
        back |= {name[:3]: days for name, days in back.items()} | {"today": 0, "yesterday": 1}
        if word in back:
            return datetime.combine(now.date() - timedelta(back[word]), time(), zone)
        if ago := re.fullmatch(r"(\d{1,4})([dh])", word):
            return datetime.now(UTC) - timedelta(hours=int(ago[1]) * (24 if ago[2] == "d" else 1))
        try:
            text = datetime.fromisoformat(text)
        except ValueError:
            raise ValueError(
                f"cannot read {text!r}; write it like 2027-01-31, 2027-01-31T09:30, tuesday or 7d"
            ) from None
    elif type(text) is date:
        text = datetime.combine(text, time())
    return text.replace(tzinfo=text.tzinfo or zone) if isinstance(text, datetime) else text


def _zone(name: object) -> tzinfo:
    try:
        return ZoneInfo(str(name)) if name else UTC
    except KeyError, ValueError, OSError:
        raise ValueError(f"{name!r} is no time zone; write it like Europe/Dublin") from None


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
    """Calls that meet every condition given. With none, it is all calls.

    `on` is a day, in place of `since` and `until`. `timezone` is for all three, and is UTC.
    """

    ids: tuple[str, ...] | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    """Not included. A call with no start time matches neither bound."""
    source: str | None = None
    agent: str | None = None
    """Its name in any case, or its id at its platform."""
    agent_version: str | None = None
    origin: Origin | None = None
    ended_by: EndedBy | None = None
    ended_reason: str | None = None
    """Any part of it."""
    tags: tuple[str, ...] = ()
    fields: dict[str, Value] = {}
    scores: tuple[Annotated[ScoreTest | str, BeforeValidator(_parse_score_test)], ...] = ()
    """Such as `"reply_gap>1500"`, `"recording_ok=false"` or `"dead_air=error"`."""
    failing: Names = ()
    """Scorers that each failed the call, or found something in it. `*` is any."""
    lacks: Names = ()
    """Such as `agent`, `agent_version`, `tag`, `field:site`, or `score:intent`."""
    kind: str | None = None
    """Of caller, as a call's `caller_kind` has it."""
    words: Names = ()
    """Phrases, each in any of the call's transcripts. Case and punctuation do not count."""

    @model_validator(mode="before")
    @classmethod
    def _read_times(cls, given: Any) -> Any:
        given = dict(given)
        zone = _zone(given.pop("timezone", None))
        if (day := _moment(given.pop("on", None), zone)) is not None:
            if not isinstance(day, datetime) or given.get("since") or given.get("until"):
                raise ValueError("give one day as `on`, or else `since` and `until`")
            given["since"] = datetime.combine(day.astimezone(zone).date(), time(), zone)
            given["until"] = given["since"] + timedelta(1)
        return given | {n: _moment(given[n], zone) for n in ("since", "until") if n in given}

    @property
    def scorers(self) -> list[str]:
        """Those that it names."""
        tested = [each.scorer for each in self.scores if isinstance(each, ScoreTest)]
        lacked = [each.removeprefix("score:") for each in self.lacks if each.startswith("score:")]
        return [*tested, *lacked, *(each for each in self.failing if each != "*")]

    @field_validator("lacks")
    @classmethod
    def _can_be_lacked(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not (name in LACKED or name.startswith(("field:", "score:"))):
                raise ValueError(
                    f"{name!r} is none of {', '.join(LACKED)}, field:NAME and score:NAME"
                )
        return names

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
        elif key in {*Selection.model_fields, "on", "timezone"} - {
            "ids",
            "fields",
            "source",
            "kind",
        }:
            given[key] = value
        else:
            given["fields"][name] = value
    return Selection(**given)
