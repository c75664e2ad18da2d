"""Results as the command and the API both give them."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earwitness.render.runs import RunResult
    from earwitness.verdicts.results import Comparison


def as_text(value: object) -> str:
    """A dataclass or a model is written as its fields."""
    return json.dumps(value, default=_fields)


def _fields(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else vars(value)


def comparison_json(result: Comparison) -> dict[str, Any]:
    lifted = ["difference", "p_value", "p_adjusted", "level", "method", "paired", "need", "missing"]
    found = vars(result) | {name: getattr(result.deciding, name, None) for name in lifted}
    del found["deciding"]
    return found


def run_json(result: RunResult) -> dict[str, Any]:
    cases = [
        {
            name: getattr(each, name)
            for name in ("id", "arm", "status", "change", "passes", "tries", "reason", "judged")
        }
        | {"known": each.is_known}
        | {
            name: turn and turn.model_dump(mode="json", exclude_defaults=True)
            for name, turn in (("old", each.before), ("new", each.turn))
        }
        for each in result.cases
    ]
    own = {name: value for name, value in vars(result).items() if name != "baseline_cases"}
    return own | {
        "cases": cases,
        "comparison": result.comparison and comparison_json(result.comparison),
    }
