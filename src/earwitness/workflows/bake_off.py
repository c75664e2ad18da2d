"""What a run must keep to if its plan is registered, or its calls were made by hand."""

from datetime import datetime
from pathlib import Path

from earwitness.core.registration import sha256_of
from earwitness.core.selection import Selection
from earwitness.verdicts.blinding import names_of
from earwitness.workflows.closing import calls_of
from earwitness.workflows.planning import Prepared
from earwitness.workflows.project import Project
from earwitness.workflows.register import as_registered, subject_of


def hold_to_terms(prepared: Prepared, folder: Path, project: Project, *, is_dry: bool) -> None:
    terms, used = prepared.listing.plan.registration, set[str]()
    if terms and not is_dry:
        documents = as_registered(prepared, folder, project)
        fixed = {"registered": documents, "plan_hash": sha256_of(documents[-1])}
        prepared.listing = prepared.listing.model_copy(update=fixed)
        if project.judges and terms.blind:
            project.judges.hide = names_of(prepared.listing)
    for event in project.store.ledger.of(subject_of(terms)) if terms and prepared.by_hand else ():
        if event.kind == "unblinded":  # a later audit takes later calls
            used.update(calls_of(project.store.runs.get(event.told["run"])))
            spare = Selection(until=datetime.fromisoformat(event.told["at"]))
            used.update(project.ids(spare))
    if prepared.by_hand:
        prepared.by_hand.find(used)
        prepared.notes += prepared.by_hand.notes()
        if not is_dry:
            prepared.by_hand.check()
