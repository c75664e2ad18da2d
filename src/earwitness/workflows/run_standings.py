"""The judges that a run's verdict rests on, and whether they may decide it."""

from collections.abc import Iterable, Mapping

from earwitness.core.call import caller_kind
from earwitness.core.case import Case
from earwitness.core.errors import InputError
from earwitness.core.metric import Metric
from earwitness.core.run import Listing
from earwitness.scorers.scenarios import ALWAYS
from earwitness.verdicts.calibration import group_of
from earwitness.workflows.project import Project
from earwitness.workflows.standings import Standings


def judge_notes(
    listing: Listing, cases: Iterable[Case], project: Project, versions: Mapping[str, str] = {}
) -> list[str]:
    """Raises `InputError` if one of them is unfit."""
    plan, caller, listed = listing.plan, listing.caller, list(cases)
    deciding = [
        Metric.parse(each).name for each in (plan.metric, *plan.gates, *plan.counters) if each
    ]
    deciding += [name for case in listed for name in case.expect.passes]
    deciding += ALWAYS if caller else ()
    kind = caller_kind("simulation", caller.mood, caller.digest) if caller else "replay"
    groups = list({group_of(kind, case.language) for case in listed})
    is_todays = versions.items() <= project.versions.items()
    standings = project.standings if is_todays else Standings(project, versions)
    for name in deciding:
        if name in versions and name not in project.scorers and standings.samples(name):
            raise InputError(
                f"{name} is now off, so its agreement with people cannot be read; turn it on again"
            )
    return standings.notes(list(dict.fromkeys(deciding)), groups)
