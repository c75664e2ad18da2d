"""The judges that a run's verdict rests on, and whether they may decide it."""

from collections.abc import Iterable

from earwitness.core.call import caller_kind
from earwitness.core.case import Case
from earwitness.core.metric import Metric
from earwitness.core.run import Listing
from earwitness.scorers.scenarios import ALWAYS
from earwitness.verdicts.calibration import group_of
from earwitness.workflows.project import Project


def judge_notes(listing: Listing, cases: Iterable[Case], project: Project) -> list[str]:
    """Raises `InputError` if one of them is unfit."""
    plan, caller, listed = listing.plan, listing.caller, list(cases)
    deciding = [
        Metric.parse(each).name for each in (plan.metric, *plan.gates, *plan.counters) if each
    ]
    deciding += [name for case in listed for name in case.expect.passes]
    deciding += ALWAYS if caller else ()
    kind = caller_kind("simulation", caller.mood, caller.digest) if caller else "replay"
    groups = list({group_of(kind, case.language) for case in listed})
    return project.standings.notes(list(dict.fromkeys(deciding)), groups)
