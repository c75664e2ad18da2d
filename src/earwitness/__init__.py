"""earwitness tells a team how its voice agent behaves, as a caller hears it.

Names are imported on first use, so that `earwitness --help` loads none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earwitness.core.agent import Moment as Moment
    from earwitness.core.agent import RefusalError as RefusalError
    from earwitness.core.call import Call as Call
    from earwitness.core.caller import Situation as Situation
    from earwitness.core.caller import Visit as Visit
    from earwitness.core.errors import EarwitnessError as EarwitnessError
    from earwitness.core.errors import InputError as InputError
    from earwitness.core.metric import Metric as Metric
    from earwitness.core.plan import Plan as Plan
    from earwitness.core.score import Finding as Finding
    from earwitness.core.score import Observation as Observation
    from earwitness.core.score import Score as Score
    from earwitness.core.scorer import scorer as scorer
    from earwitness.core.selection import Selection as Selection
    from earwitness.core.timeline import Span as Span
    from earwitness.core.transcriber import Recognised as Recognised
    from earwitness.core.transcript import Word as Word
    from earwitness.stats.sequential import Looks as Looks
    from earwitness.workflows.agreement import agreement as agreement
    from earwitness.workflows.audit import audit as audit
    from earwitness.workflows.browse import calls as calls
    from earwitness.workflows.browse import originals as originals
    from earwitness.workflows.browse import show as show
    from earwitness.workflows.bundle import bundle as bundle
    from earwitness.workflows.calibrate import calibration as calibration
    from earwitness.workflows.calling import call as call
    from earwitness.workflows.closing import unblind as unblind
    from earwitness.workflows.compare import compare as compare
    from earwitness.workflows.compare import report_comparison as report_comparison
    from earwitness.workflows.erase import erase as erase
    from earwitness.workflows.export import data_frame as data_frame
    from earwitness.workflows.export import export as export
    from earwitness.workflows.facts import import_facts as import_facts
    from earwitness.workflows.freeze import freeze as freeze
    from earwitness.workflows.freeze import freeze_all as freeze_all
    from earwitness.workflows.hearing import entity as entity
    from earwitness.workflows.hearing import wer as wer
    from earwitness.workflows.ingest import import_calls as import_calls
    from earwitness.workflows.ingest import preview as preview
    from earwitness.workflows.loading import load as load
    from earwitness.workflows.outcome_table import Layout as Layout
    from earwitness.workflows.pairs import judge_pair as judge_pair
    from earwitness.workflows.power import noise as noise
    from earwitness.workflows.power import power as power
    from earwitness.workflows.project import Project as Project
    from earwitness.workflows.pull import pull as pull
    from earwitness.workflows.redact import redact as redact
    from earwitness.workflows.register import register as register
    from earwitness.workflows.replay import replay as replay
    from earwitness.workflows.report import report as report
    from earwitness.workflows.reviews import bug_report as bug_report
    from earwitness.workflows.reviews import freeze_confirmed as freeze_confirmed
    from earwitness.workflows.rounds import start_round as start_round
    from earwitness.workflows.run_results import report_run as report_run
    from earwitness.workflows.run_results import runs as runs
    from earwitness.workflows.run_results import show_run as show_run
    from earwitness.workflows.running import dry_run as dry_run
    from earwitness.workflows.running import rescore as rescore
    from earwitness.workflows.running import run as run
    from earwitness.workflows.score import score as score
    from earwitness.workflows.sending import PipecatRecorder as PipecatRecorder
    from earwitness.workflows.sending import send_call as send_call
    from earwitness.workflows.sending import send_facts as send_facts
    from earwitness.workflows.sending import send_livekit_report as send_livekit_report
    from earwitness.workflows.sheets import export_labels as export_labels
    from earwitness.workflows.sheets import import_labels as import_labels
    from earwitness.workflows.split import split as split
    from earwitness.workflows.summarise import summarise as summarise
    from earwitness.workflows.timing import timing as timing
    from earwitness.workflows.verify import verify as verify

_HOMES = {
    "Call": "core.call",
    "EarwitnessError": "core.errors",
    "Finding": "core.score",
    "InputError": "core.errors",
    "Layout": "workflows.outcome_table",
    "Looks": "stats.sequential",
    "Metric": "core.metric",
    "Moment": "core.agent",
    "Observation": "core.score",
    "PipecatRecorder": "workflows.sending",
    "Plan": "core.plan",
    "Project": "workflows.project",
    "Recognised": "core.transcriber",
    "RefusalError": "core.agent",
    "Score": "core.score",
    "Selection": "core.selection",
    "Situation": "core.caller",
    "Span": "core.timeline",
    "Visit": "core.caller",
    "Word": "core.transcript",
    "agreement": "workflows.agreement",
    "audit": "workflows.audit",
    "bug_report": "workflows.reviews",
    "bundle": "workflows.bundle",
    "calibration": "workflows.calibrate",
    "call": "workflows.calling",
    "calls": "workflows.browse",
    "compare": "workflows.compare",
    "data_frame": "workflows.export",
    "dry_run": "workflows.running",
    "entity": "workflows.hearing",
    "erase": "workflows.erase",
    "export": "workflows.export",
    "export_labels": "workflows.sheets",
    "freeze": "workflows.freeze",
    "freeze_all": "workflows.freeze",
    "freeze_confirmed": "workflows.reviews",
    "import_calls": "workflows.ingest",
    "import_facts": "workflows.facts",
    "import_labels": "workflows.sheets",
    "judge_pair": "workflows.pairs",
    "load": "workflows.loading",
    "noise": "workflows.power",
    "originals": "workflows.browse",
    "power": "workflows.power",
    "preview": "workflows.ingest",
    "pull": "workflows.pull",
    "redact": "workflows.redact",
    "register": "workflows.register",
    "replay": "workflows.replay",
    "report": "workflows.report",
    "report_comparison": "workflows.compare",
    "report_run": "workflows.run_results",
    "rescore": "workflows.running",
    "run": "workflows.running",
    "runs": "workflows.run_results",
    "score": "workflows.score",
    "scorer": "core.scorer",
    "send_call": "workflows.sending",
    "send_facts": "workflows.sending",
    "send_livekit_report": "workflows.sending",
    "show": "workflows.browse",
    "show_run": "workflows.run_results",
    "split": "workflows.split",
    "start_round": "workflows.rounds",
    "summarise": "workflows.summarise",
    "timing": "workflows.timing",
    "unblind": "workflows.closing",
    "verify": "workflows.verify",
    "wer": "workflows.hearing",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'earwitness' has no attribute {name!r}")
        return getattr(import_module(f"earwitness.{_HOMES[name]}"), name)
