"""earwitness tells a team how its voice agent behaves, as a caller hears it.

Names are imported on first use, so that `earwitness --help` loads none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earwitness.core.call import Call as Call
    from earwitness.core.errors import EarwitnessError as EarwitnessError
    from earwitness.core.errors import InputError as InputError
    from earwitness.core.score import Finding as Finding
    from earwitness.core.score import Observation as Observation
    from earwitness.core.score import Score as Score
    from earwitness.core.scorer import scorer as scorer
    from earwitness.core.selection import Selection as Selection
    from earwitness.core.timeline import Span as Span
    from earwitness.core.transcriber import Recognised as Recognised
    from earwitness.core.transcript import Word as Word
    from earwitness.workflows.browse import calls as calls
    from earwitness.workflows.browse import show as show
    from earwitness.workflows.ingest import import_calls as import_calls
    from earwitness.workflows.project import Project as Project
    from earwitness.workflows.report import report as report
    from earwitness.workflows.score import score as score
    from earwitness.workflows.summarise import summarise as summarise
    from earwitness.workflows.timing import timing as timing

_HOMES = {
    "Call": "core.call",
    "EarwitnessError": "core.errors",
    "Finding": "core.score",
    "InputError": "core.errors",
    "Observation": "core.score",
    "Project": "workflows.project",
    "Recognised": "core.transcriber",
    "Score": "core.score",
    "Selection": "core.selection",
    "Span": "core.timeline",
    "Word": "core.transcript",
    "calls": "workflows.browse",
    "import_calls": "workflows.ingest",
    "report": "workflows.report",
    "score": "workflows.score",
    "scorer": "core.scorer",
    "show": "workflows.browse",
    "summarise": "workflows.summarise",
    "timing": "workflows.timing",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'earwitness' has no attribute {name!r}")
        return getattr(import_module(f"earwitness.{_HOMES[name]}"), name)
