"""Give a call its recording: one that was sent with it, or one that its platform holds."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from earwitness.core.arrival import Arrival
from earwitness.core.call import Record
from earwitness.core.errors import InputError, ProviderError
from earwitness.core.task import OUTAGE_TRIES, Done, Failed, Task
from earwitness.importers import deliveries
from earwitness.importers.apis import APIS
from earwitness.importers.roles import Roles
from earwitness.net.keys import key_from
from earwitness.net.retry import PassingError
from earwitness.net.web import Web
from earwitness.store.inserting import audio_of
from earwitness.workflows.intake import Intake
from earwitness.workflows.project import Project
from earwitness.workflows.pull import downloaded
from earwitness.workflows.service.scoring import to_score

_NOT_YET_TRIES = 9
"""A platform may tell of a call some minutes before it has the recording."""


def _asks_api(sender: str) -> bool:
    return sender in {"vapi", "elevenlabs"} and bool(os.environ.get(APIS[sender].key_env))


def may_have_one(arrival: Arrival, sender: str, project: Project) -> bool:
    if not project.settings.intake.recordings:
        return False
    return bool(
        arrival.audio_urls or (_asks_api(sender) and arrival.record.supplied and sender != "vapi")
    )


def add_recordings(tasks: Sequence[Task], project: Project) -> Done:
    """A call whose audio cannot be had or read is stored and scored without it."""
    store, done, intake = project.store, Done({}, []), Intake(project, Record(), None)
    for task, body in store.tasks.bodies(tasks):
        _, *audio = parts = deliveries.unpacked(body)
        arrival = deliveries.read(task.subject, parts, Roles(project.settings.roles))
        named = arrival.source, arrival.source_id
        try:
            _add(arrival, audio, task, intake)
        except (InputError, ProviderError) as error:
            done.left[task.id] = Failed(f"{arrival.place}: {_cured(str(error))}", _tries(error))
        if task.id not in done.left or not task.failures:
            done.new.extend(to_score(store, (each.call for each in store.calls.named(*named))))
    return done


def _add(arrival: Arrival, audio: list[bytes], task: Task, intake: Intake) -> None:
    store, named = intake.project.store, (arrival.source, arrival.source_id)
    if not (known := store.calls.named(*named)) or known[0].call.redacted:
        return
    if known[0].call.recording and not (audio or arrival.embedded_audio):
        return  # another of its events has fetched it
    with intake.scratch() as folder:
        try:
            whole = intake.prepared(_with_audio(arrival, audio, task, Path(folder), intake.project))
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}{os.sep}", "")) from None
    # The rest of this record is stored already, and may since have been corrected.
    alone = replace(whole, record=Record(recording=whole.record.recording), originals=())
    if not store.calls.named(*named):  # it was erased meanwhile
        store.removal.drop_unused(audio_of(alone.record))
    elif isinstance(result := intake.admit([alone])[0], InputError):
        raise result


def _tries(error: Exception) -> int:
    if isinstance(error, InputError):
        return 1
    return OUTAGE_TRIES if isinstance(error, PassingError) else _NOT_YET_TRIES


def _cured(said: str) -> str:
    """The cures are worded for the command."""
    return said.replace(
        "--caller left or --caller right", "caller_channel in the call or `caller` in the settings"
    ).replace("add --allow-private", "set intake.allow_private")


def _with_audio(
    arrival: Arrival, sent: list[bytes], task: Task, folder: Path, project: Project
) -> Arrival:
    if arrival.embedded_audio:
        return arrival
    count = len(sent) or len(arrival.audio_urls) or 1
    paths = tuple(folder / name for name in deliveries.AUDIO_PARTS[count - 1])
    for path, audio in zip(paths, sent, strict=False):
        path.write_bytes(audio)
    if not sent:
        _fetch(arrival, task.subject, paths, project)
    return replace(arrival, audio=paths)


def _fetch(arrival: Arrival, sender: str, paths: Sequence[Path], project: Project) -> None:
    settings = project.settings.intake
    if not _asks_api(sender):
        with Web(allow_private=settings.allow_private, attempts=1) as web:
            for address, path in zip(arrival.audio_urls, paths, strict=False):
                web.download(address, path)
        return
    api = APIS[sender]
    base_url = dict[str, str](settings.base_urls.items()).get(sender, api.base_url)
    headers = api.headers(key_from(api.key_env))
    with Web(base_url, headers, allow_private=settings.allow_private, attempts=1) as web:
        if not any(downloaded(web, each, paths[0]) for each in api.recordings(arrival)):
            raise ProviderError(f"{sender} has no recording of it")
