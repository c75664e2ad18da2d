"""Remove calls from the store for good."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from earwitness.core.errors import InputError
from earwitness.core.selection import Selection
from earwitness.store import Store
from earwitness.store.database import now_ms
from earwitness.workflows.project import Project

BACKUPS = "backups"
_DAY_MS = 86_400_000


@dataclass(frozen=True)
class Erased:
    ids: list[str]
    copies: list[str] = field(default_factory=list)
    """The files and services outside the store that had these calls, and still may."""
    shared_recordings: int = 0
    """Those that stay, because other calls have the very same audio."""


def erase(
    selection: Selection | None = None,
    *,
    caller: str | None = None,
    older_than_days: int | None = None,
    dry_run: bool = False,
    project: Project | None = None,
) -> Erased:
    """Erase the calls that meet every condition given, with all that was made from them."""
    project = project or Project()
    if selection in (None, Selection()) and caller is None and older_than_days is None:
        raise InputError("say which calls to erase: ids, a caller, an age or filters")
    ids = project.ids(selection)
    if not project.has_store:
        return Erased([])
    store = project.store
    if caller is not None:
        ids = _among(
            ids,
            store.removal.of_caller([store.keys.caller_key(each) for each in _spellings(caller)]),
        )
    if older_than_days is not None:
        ids = _among(ids, _older(project, older_than_days))
    copies = store.copies.of(ids) + (store.marks.get(BACKUPS) or []) * bool(ids)
    if dry_run:
        return Erased(ids, copies)
    forget_tasks(store, ids)
    shared = store.removal.erase(ids)
    store.removal.scrub()  # even for none, which finishes an erasure that was cut short
    return Erased(ids, copies, shared)


def forget_tasks(store: Store, ids: Sequence[str]) -> None:
    """A request that waits, or has failed, holds the call as it came."""
    if store.has_tasks:
        store.tasks.forget(list(map(store.tasks.key_of, store.calls.names(ids))))
        if not store.is_shared:
            store.tasks.database.scrub()


def _older(project: Project, days: int) -> list[str]:
    """Age alone does not take the evidence of a registered run, or a call with known answers."""
    if not (old := project.store.removal.from_before(now_ms() - days * _DAY_MS)):
        return []
    from earwitness.workflows.closing import evidence_of_registered_runs

    spared = set(evidence_of_registered_runs(project))
    for name in project.settings.known_answers:
        with suppress(InputError):
            spared.add(project.store.calls.resolve(name))
    return [each for each in old if each not in spared]


def erase_case(name: str, *, project: Project | None = None) -> None:
    """For a case whose call is not in this store. The runs that had it stay, as invalid."""
    project = project or Project()
    if not (project.has_store and project.store.runs.erase_case(name)):
        raise InputError(f"no run has a case called {name!r}")
    project.store.removal.scrub()


def erase_expired(project: Project) -> int:
    days = project.settings.retention_days
    if not (days and project.has_store and _older(project, days)):
        return 0
    return len(erase(older_than_days=days, project=project).ids)


def _among(ids: list[str], others: Sequence[str]) -> list[str]:
    return list(filter(set(others).__contains__, ids))


def _spellings(caller: str) -> set[str]:
    """Only a hash is stored, so each way of writing a number has to be tried."""
    digits = "".join(filter(str.isdecimal, caller))
    if any(map(str.isalpha, caller)) or len(digits) < 10:
        return {caller}
    if caller.strip().startswith(("+", "00")):
        digits = digits.removeprefix("00")
        national = {
            zero + digits[code:]
            for code in (1, 2, 3)
            for zero in ("", "0")
            if len(digits) - code >= 9
        }
        return {digits, "00" + digits, *national}
    return {digits, "1" + digits if len(digits) == 10 else digits.removeprefix("1")}
