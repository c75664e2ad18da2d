"""What a run's page is made from, in a file or on the dashboard."""

from typing import Any

from earwitness.render import runs
from earwitness.render.comparison import plots, remarks
from earwitness.verdicts.suites import CHANGES


def shown(result: runs.RunResult, most: int = 2000) -> dict[str, Any]:
    comparison = result.comparison
    by_arm = {arm: [each for each in result.cases if each.arm == arm] for arm in result.arms}
    return {
        "run": result,
        "by_arm": {arm: own for arm, own in by_arm.items() if own},
        "plots": plots(comparison) if comparison else [],
        "remarks": remarks(comparison) if comparison else [],
        "changes": CHANGES,
        "most": most,
        "reactions": runs.callers_table(result.callers) if result.callers else [],
        "why": runs.why,
        "turn_lines": runs.turn_lines,
        "step_text": runs.step_text,
    }
