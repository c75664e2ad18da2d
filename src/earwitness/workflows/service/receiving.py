"""Turn deliveries into stored calls. What is slow, such as a recording, is left for later."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic_core import from_json

from earwitness.core.arrival import Arrival
from earwitness.core.call import Record
from earwitness.core.errors import InputError
from earwitness.core.task import OUTAGE_TRIES, Done, Failed, Kind, Later, New, Task
from earwitness.importers import deliveries, traces
from earwitness.importers.deliveries import FACTS, OTLP, Delivery
from earwitness.importers.document import problem
from earwitness.importers.roles import Roles
from earwitness.store import Store
from earwitness.store.admitting import add_facts
from earwitness.store.database import now_ms
from earwitness.store.removal import ERASED
from earwitness.workflows.intake import Intake
from earwitness.workflows.project import Project
from earwitness.workflows.service.recordings import may_have_one
from earwitness.workflows.service.scoring import RECORDING_MS, to_score

QUIET_MS = 600_000
"""A trace whose last span never comes is read once it has been quiet for so long."""


def as_task(store: Store, sender: str, delivery: Delivery) -> New:
    return New(
        "delivery",
        store.tasks.key_of(delivery.source_id),
        sender,
        delivery.body,
        None if delivery.is_last else now_ms() + QUIET_MS,
    )


def receive(tasks: Sequence[Task], project: Project) -> Done:
    store, done, roles = project.store, Done({}, []), Roles(project.settings.roles)
    arrivals: list[tuple[list[Task], Arrival]] = []
    by_trace: dict[str, list[tuple[Task, bytes]]] = defaultdict(list)
    facts, with_audio = [], set[int]()
    for task, body in store.tasks.bodies(tasks):
        parts = deliveries.unpacked(body)
        if task.subject == OTLP:
            by_trace[task.key].append((task, parts[0]))
        elif task.subject == FACTS:
            facts.append((task, parts[0]))
        else:
            try:
                found = deliveries.read(task.subject, parts, roles)
                with_audio |= {task.id} if parts[1:] or found.embedded_audio else set()
                arrivals.append(([task], replace(found, embedded_audio=None)))
            except ValueError as error:
                done.left[task.id] = Failed(str(problem("its record", error)), 1)
    for pieces in by_trace.values():
        if traced := _trace(pieces, store, done):
            arrivals.append(([task for task, _ in pieces], traced))
    _admit(arrivals, with_audio, project, done)
    for task, body in facts:
        _add_facts(task, body, store, done)
    return done


def _trace(pieces: list[tuple[Task, bytes]], store: Store, done: Done) -> Arrival | None:
    """None if it is not to be read yet, or is of no voice agent."""
    spans = deliveries.read_spans(body for _, body in pieces)
    kept = (
        each for s in traces.SOURCES for each in store.calls.originals_named(s, spans[0]["trace"])
    )
    spans = deliveries.read_spans(kept) + spans
    quiet_at = max(task.added_ms for task, _ in pieces) + QUIET_MS
    if not deliveries.has_ended(spans) and now_ms() < quiet_at:
        done.left.update({task.id: Later(quiet_at) for task, _ in pieces})
        return None
    try:
        return deliveries.read_trace(spans)
    except ValueError as error:
        done.left.update(
            {task.id: Failed(str(problem("its spans", error)), 1) for task, _ in pieces}
        )
        return None


def _admit(
    arrivals: list[tuple[list[Task], Arrival]], with_audio: set[int], project: Project, done: Done
) -> None:
    store, intake = project.store, Intake(project, Record(), None)
    erased = store.removal.erased([(each.source, each.source_id) for _, each in arrivals])
    wanted = [(own, each) for own, each in arrivals if (each.source, each.source_id) not in erased]
    admitted = intake.admit([intake.prepared(each) for _, each in wanted]) if wanted else []
    now = now_ms()
    heard = store.calls.with_audio([each[0] for each in admitted if isinstance(each, tuple)])
    for (own, arrival), result in zip(wanted, admitted, strict=True):
        if isinstance(result, InputError):
            done.left.update({task.id: Failed(str(result), 1) for task in own})
            continue
        key = store.tasks.key_of(arrival.source_id)
        is_sent = own[0].id in with_audio
        kind: Kind = "listen" if result[0] in heard else "score"
        # Audio that came with it is a moment away, and its coming brings this task forward.
        done.new.append(New(kind, key, result[0], due_ms=now + RECORDING_MS * is_sent))
        if is_sent or (result[0] not in heard and may_have_one(arrival, own[0].subject, project)):
            done.left[own[0].id] = Later(now, "recording")


def _add_facts(task: Task, body: bytes, store: Store, done: Done) -> None:
    given = from_json(body)
    try:
        [stored] = store.calls.get([store.calls.resolve(given["id"])])
    except InputError:  # they are taken up as soon as their call comes
        if not store.pulls.settled([(ERASED, given["id"])]):
            done.left[task.id] = Failed(
                "no one call has the id that these facts name", OUTAGE_TRIES
            )
        return
    if not stored.call.redacted:  # or they would lie here, with the details that it has lost
        with store.database.writing() as connection:
            add_facts(connection, stored.call.id, given["facts"], "the API")
        done.new.extend(to_score(store, [stored.call]))
