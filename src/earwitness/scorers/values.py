"""Expected values, and whether a captured one is the same: a detail, a list, or a whole order."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from earwitness.core.call import Call
from earwitness.scorers.actions import spaced
from earwitness.tables.cells import outcome
from earwitness.text.entities import Kind, Match, Reader, kind_of
from earwitness.text.words import unaccented, words

_NOT_DETAILS = {"actions", "transcript", "must_say", "must_not_say"}
_QUANTITY = {"quantity", "qty", "count", "cantidad"}
_MOST_ITEMS = 200


class Detail(NamedTuple):
    name: str
    kind: Kind
    value: Any
    required: bool = True

    @property
    def is_spoken(self) -> bool:
        return isinstance(self.value, str | int | float) and not isinstance(self.value, bool)


def details(call: Call, types: Mapping[str, str]) -> list[Detail]:
    """One may be written as `{value, type, required}`. Otherwise its name tells its type."""
    found = []
    for name, value in call.expected.items():
        stated = types.get(name, name)
        required = True
        if (
            isinstance(value, dict)
            and "value" in value
            and value.keys() <= {"value", "type", "required"}
        ):
            stated, required = value.get("type", stated), outcome(str(value.get("required"))) != "0"
            value = value["value"]
        if name not in _NOT_DETAILS and value is not None:
            found.append(Detail(name, kind_of(str(stated)), value, required))
    return found


def same(
    reader: Reader | None, name: str, expected: Any, captured: Any, kind: Kind | None = None
) -> Match:
    """With no reader, as in a language that we lack, text must be the same but for its accents."""
    if isinstance(expected, dict):
        return _same_fields(reader, name, expected, captured)
    if isinstance(expected, list):
        return _same_items(reader, name, expected, captured)
    differs = Match(False, f"{name} is {captured!r:.80}, and should be {expected!r:.80}")
    if isinstance(captured, dict | list) or captured is None or expected is None:
        return Match(True, "") if captured == expected else differs
    wanted, given = str(expected), str(captured)
    if isinstance(expected, bool) or isinstance(captured, bool):
        return Match(True, "") if outcome(wanted) == outcome(given) else differs
    if all(isinstance(each, int | float) for each in (expected, captured)):
        return Match(True, "") if abs(expected - captured) < 1e-9 else differs
    if reader is None:
        return Match(True, "") if words(unaccented(wanted)) == words(unaccented(given)) else differs
    kind = kind or kind_of(name)
    if kind == "text" and all(re.fullmatch(r"-?[\d.]+", each) for each in (wanted, given)):
        kind = "code" if wanted.startswith("0") or given.startswith("0") else "amount"
    return Match(True, "") if reader.same(kind, wanted, given).correct else differs


def _same_fields(
    reader: Reader | None, name: str, expected: dict[str, Any], captured: Any
) -> Match:
    """It may have more fields than were expected."""
    if not isinstance(captured, dict):
        return Match(False, f"{name} is {captured!r:.80}, which lacks {', '.join(expected)}")
    given = {spaced(key): value for key, value in captured.items()}
    for key, value in expected.items():
        if spaced(key) not in given and value is not None:
            return Match(False, f"{name} lacks {key}")
        if not (found := same(reader, key, value, given.get(spaced(key)))).correct:
            return found
    return Match(True, "")


def _counted(items: list[Any]) -> list[tuple[Any, float]]:
    """Each item without its quantity, and that quantity. `2 x cola` is two of `cola`."""
    found = []
    for item in items:
        count = 1.0
        if isinstance(item, dict):
            key = next((key for key in item if spaced(key) in _QUANTITY), None)
            if key and re.fullmatch(r"\d+(\.\d+)?", str(item[key])):
                count, item = float(item[key]), {k: v for k, v in item.items() if k != key}
        elif isinstance(item, str) and (some := re.fullmatch(r"(\d{1,3}) ?x? (\D.*)", item)):
            count, item = float(some[1]), some[2]
        found.append((item, count))
    return found


def _same_item(reader: Reader | None, name: str, expected: Any, captured: Any) -> bool:
    if isinstance(expected, str) and isinstance(captured, dict):
        captured = next(
            (captured[key] for key in ("name", "item", "product") if key in captured), None
        )
    if isinstance(expected, str) and isinstance(captured, str):
        expected, captured = (
            text.removesuffix("s") if len(text) > 4 else text for text in (expected, captured)
        )
    return same(reader, name, expected, captured, "text").correct


def _same_items(reader: Reader | None, name: str, expected: list[Any], captured: Any) -> Match:
    """In any order, and however they are split into lines, with nothing more and nothing less."""
    if not isinstance(captured, list):
        captured = [captured]
    if max(len(expected), len(captured)) > _MOST_ITEMS:
        return Match(expected == captured, f"{name} differs")
    wanted = _counted(expected)
    left = {at: count for at, (_, count) in enumerate(wanted)}
    surplus = []
    for item, count in _counted(captured):
        fitting = [
            at for at, (each, _) in enumerate(wanted) if _same_item(reader, name, each, item)
        ]
        # The most particular comes first, so that a plain item cannot take its place.
        for at in sorted(fitting, key=lambda at: -len(str(wanted[at][0]))):
            taken = min(count, left[at])
            left[at], count = left[at] - taken, count - taken
        surplus += [f"has {count:g} extra {item!r:.90}"] * (count > 0)
    lacking = [f"lacks {count:g} of {wanted[at][0]!r:.90}" for at, count in left.items() if count]
    problems = surplus[:1] + lacking[:1]
    return Match(not problems, f"{name} {' and '.join(problems)}")
