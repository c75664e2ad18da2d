"""A view's address. It holds a selection, so that every number can link to its calls."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from earwitness.core.errors import InputError
from earwitness.core.selection import ScoreTest, Selection
from earwitness.render.dashboard import dimension_name, kind_name, moment
from earwitness.store.columns import NO_ANSWER

ONE = ("since", "until", "agent", "version", "source", "origin", "ended_by", "kind")
MANY = ("tag", "field", "label", "score", "failing", "lacks", "words")
_SHOWING = ("metric", "by", "sort", "page")
MAX_FILTERS = 40


def _halves(given: list[str], name: str) -> list[tuple[str, str]]:
    if bad := [each for each in given if "=" not in each]:
        raise InputError(f"{name}: write {bad[0][:60]!r} as NAME=VALUE")
    return [(name.strip(), value) for name, _, value in (each.partition("=") for each in given)]


@dataclass(frozen=True)
class View:
    pairs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, given: Iterable[tuple[str, str]]) -> View:
        """Of a name that takes one value, the last that is not empty stands."""
        pairs = [
            pair
            for pair in dict.fromkeys(given)
            if pair[1].strip() and pair[0] in ONE + MANY + _SHOWING
        ]
        if len(pairs) > MAX_FILTERS:
            raise InputError(f"a view has up to {MAX_FILTERS} filters")
        last = dict(pairs)
        return cls(
            tuple((name, value) for name, value in pairs if name in MANY or last[name] == value)
        )

    def get(self, name: str) -> str | None:
        return dict(self.pairs).get(name)

    def all(self, name: str) -> list[str]:
        return [value for each, value in self.pairs if each == name]

    @property
    def selection(self) -> Selection:
        given: dict[str, Any] = {name: value for name in ONE if (value := self.get(name))}
        given["agent_version"] = given.pop("version", None)
        labels = [
            ScoreTest(scorer=name, value=value)
            for name, value in _halves(self.all("label"), "label")
        ]
        if len(fields := dict(halves := _halves(self.all("field"), "field"))) < len(halves):
            raise InputError("a field can have just one value; remove one of its filters")
        given |= {name: self.all(name) for name in ("failing", "lacks", "words")}
        given |= {
            "tags": self.all("tag"),
            "fields": fields,
            "scores": [*self.all("score"), *labels],
        }
        return Selection(**given)

    def but(self, **changes: object) -> View:
        """None takes a name out. A page number never outlasts a change."""
        gone = {
            "page",
            *(name for name, value in changes.items() if value is None or name not in MANY),
        }
        kept = [pair for pair in self.pairs if pair[0] not in gone]
        return View(
            tuple(dict.fromkeys(kept + [(n, str(v)) for n, v in changes.items() if v is not None]))
        )

    @staticmethod
    def asking(dimension: str, value: str) -> tuple[str, str]:
        kind, _, name = dimension.partition(":")
        if kind == "score" and value == NO_ANSWER:
            return "score", f"{name}!=ok"
        if name:
            return "label" if kind == "score" else "field", f"{name}={value}"
        return dimension.replace("agent_version", "version"), value

    def where(self, dimension: str | None, value: str | None) -> View:
        if dimension is None:
            return self
        agent = self.get("agent")
        if dimension == "agent" and agent and value and agent.lower() != value.lower():
            return self.but(agent=value, field=f"agent_id={agent}")  # it had matched by its id
        return (
            self.but(lacks=dimension)
            if value is None
            else self.but(**dict([self.asking(dimension, value)]))
        )

    def between(self, start_ms: int, end_ms: int) -> View:
        own, start, end = self.selection, moment(start_ms), moment(end_ms)
        ends = max(start, own.since or start), min(end, own.until or end)
        since, until = (each.isoformat().replace("+00:00", "Z") for each in ends)
        return self.but(since=since, until=until)

    def link(self, path: str) -> str:
        return path + f"?{urlencode(self.pairs, safe=':*')}" * bool(self.pairs)

    def calls(self, **changes: object) -> str:
        return self.but(metric=None, by=None, **changes).link("/calls")

    def chips(self) -> Iterator[tuple[str, View]]:
        """Each filter in words, and the view without it."""
        for name, value in self.pairs:
            if name not in _SHOWING:
                worded = {
                    "kind": kind_name(value) if name == "kind" else "",
                    "lacks": f"no {dimension_name(value)}",
                }
                worded |= dict.fromkeys(["field", "label", "score"], value)
                worded["failing"] = "any failure" if value == "*" else f"failed {value}"
                rest = tuple(pair for pair in self.but().pairs if pair != (name, value))
                yield worded.get(name) or f"{name.replace('_', ' ')}: {value}", View(rest)
