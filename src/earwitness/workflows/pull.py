"""Import calls from a platform's API.

No cursor is kept. A pull lists all since the last whole one began, and fetches those that are not
yet settled. So a pull that is killed loses nothing, and the next does not fetch a call twice.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from earwitness.core.arrival import Arrival
from earwitness.core.errors import EarwitnessError, InputError, ProviderError
from earwitness.core.listening import Side
from earwitness.core.selection import Selection
from earwitness.importers.apis import APIS, Api, Listed, Page
from earwitness.importers.document import problem
from earwitness.net.keys import key_from
from earwitness.net.retry import PassingError
from earwitness.net.web import RefusedError, Web
from earwitness.workflows.erase import erase_expired
from earwitness.workflows.intake import Imported, Intake, labels
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project

_AT_ONCE = 4
_LISTED_LATE = timedelta(hours=6)
"""How long after its time a call may first show in a list."""
_ANALYSED_WITHIN = timedelta(minutes=15)
_GIVE_UP_AFTER = 8
_KEPT_DAYS = re.compile(r"only covers the last (\d{1,4}) days")
"""How Vapi refuses a time that is further back than an account's plan goes."""


class _Fetched(NamedTuple):
    id: str
    call: Arrival | None = None
    error: EarwitnessError | None = None
    again: bool = False
    """Whether the next pull is to ask for it."""


def pull(
    platform: str,
    *,
    since: str | datetime | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    recordings: bool = True,
    allow_private: bool = False,
    caller: Side | None = None,
    agent: str | None = None,
    agent_version: str | None = None,
    language: str | None = None,
    tags: Sequence[str] = (),
    expire: bool = True,
    on_storing: Callable[[list[str]], None] | None = None,
    project: Project | None = None,
    progress: Progress = silently,
) -> Imported:
    """Import the calls made since the last pull from `vapi`, `retell`, `elevenlabs` or `twilio`."""
    # `on_storing` is given the ids of each batch. Without `expire`, no old call is erased after it.
    project = project or Project()
    if platform not in APIS:
        raise InputError(f"cannot pull from {platform!r}; choose from {', '.join(APIS)}")
    kind = APIS[platform]
    base_url, headers = (
        base_url or kind.base_url,
        kind.headers(key_from(api_key_env or kind.key_env)),
    )
    intake = Intake(project, labels(agent, agent_version, language, tags), caller)
    intake.on_storing = on_storing
    with Web(base_url, headers, allow_private=allow_private) as web:
        pulls = project.store.pulls
        account = project.store.keys.hashed(platform, base_url, *headers.values(), str(recordings))
        state: dict[str, Any] = {"since": None, "waiting": []} | pulls.state(account)
        resumed = state["since"] and datetime.fromisoformat(state["since"])
        start = _start(project, Selection.model_validate({"since": since}).since or resumed)
        newest, waiting, api = resumed, list[str](), kind(web)
        pool, asked = ThreadPoolExecutor(_AT_ONCE), set[str]()
        try:
            for page in chain(
                [[Listed(id_, None) for id_ in state["waiting"]]],
                _pages(api, platform, start, intake),
            ):
                newest = max(
                    filter(None, [newest, *(each.at and each.at - _LISTED_LATE for each in page)]),
                    default=None,
                )
                listed = {
                    each.id: each for each in page if not (start and each.at and each.at < start)
                }
                unsettled = pulls.unsettled(platform, listed)
                wanted = [listed[id_] for id_ in unsettled if id_ not in asked]
                asked.update(unsettled)
                intake.result.duplicates += len(listed) - len(unsettled)
                failures = 0
                for each in pool.map(
                    lambda one: _fetch(intake, api, one, recordings=recordings), wanted
                ):
                    waiting += [each.id] * each.again
                    failures = failures + 1 if isinstance(each.error, PassingError) else 0
                    _keep(intake, each, platform, settles=recordings)
                    progress("Pulling", intake.result.imported + intake.result.updated, None)
                    if each.error and failures >= _GIVE_UP_AFTER:
                        raise each.error
                intake.flush()
        finally:
            pool.shutdown(cancel_futures=True)
            intake.flush()
        # One that began later than the last pull ended leaves a gap, which the next must cover.
        if since is None or not resumed or (start and start <= resumed):
            reached = max(filter(None, [newest, start]), default=None)
            state["since"] = reached and min(reached, datetime.now(UTC)).isoformat()
        pulls.keep(account, state | {"waiting": waiting})
    intake.result.expired = erase_expired(project) if expire else 0
    return intake.result


def _start(project: Project, since: datetime | None) -> datetime | None:
    days = project.settings.retention_days
    oldest = datetime.now(UTC) - timedelta(days) if days else None
    return max(filter(None, [since, oldest]), default=None)


def _pages(api: Api, platform: str, since: datetime | None, intake: Intake) -> Iterator[Page]:
    try:
        try:
            yield from api.pages(since)
        except RefusedError as error:
            if not (kept := _KEPT_DAYS.search(str(error))):
                raise
            oldest = datetime.now(UTC) - timedelta(int(kept[1])) + timedelta(hours=1)
            intake.result.skipped.append(f"{platform}: it keeps no calls over {kept[1]} days old")
            yield from api.pages(oldest)
    except ValueError as error:
        raise ProviderError(f"the list of {platform}'s calls cannot be read: {error}") from None
    except RefusedError as error:
        cure = f"; check the key in {api.key_env}" if error.status in {401, 403} else ""
        raise ProviderError(f"{error}{cure}") from None


def _keep(intake: Intake, fetched: _Fetched, platform: str, *, settles: bool) -> None:
    if fetched.error:
        intake.fail(f"{platform} {fetched.id}", fetched.error)
    if fetched.call:
        call = replace(
            fetched.call, place=f"{platform} {fetched.id}", copies=(f"your {platform} account",)
        )
        intake.add(call, settles=settles and not fetched.again)
    elif fetched.again and not fetched.error:
        intake.result.waiting += 1


def _fetch(intake: Intake, api: Api, listed: Listed, *, recordings: bool) -> _Fetched:
    try:
        call, addresses = api.call(listed)
        if call.source_id != listed.id:
            raise ValueError("the answer is of another call")
    except ValueError as error:
        return _Fetched(listed.id, error=problem("its record", error), again=True)
    except ProviderError as error:
        gone = isinstance(error, RefusedError) and (
            error.status in {404, 410} or bool(_KEPT_DAYS.search(str(error)))
        )
        return (
            _Fetched(listed.id)
            if gone and listed.at is None
            else _Fetched(listed.id, error=error, again=True)
        )
    if call.ongoing:
        return _Fetched(listed.id, again=True)
    began, length_ms = call.record.started_at, call.record.reported_duration_ms or 0
    fresh = (
        began is not None
        and datetime.now(UTC) - began < timedelta(milliseconds=length_ms) + _ANALYSED_WITHIN
    )
    with intake.scratch() as folder:
        try:
            path = Path(folder, "its recording")
            has_audio = recordings and any(downloaded(api.web, each, path) for each in addresses)
            return _Fetched(
                listed.id, intake.prepared(replace(call, audio=(path,) * has_audio)), again=fresh
            )
        except EarwitnessError as error:
            said = (
                type(error)(str(error).replace(f"{folder}{os.sep}", ""))
                if isinstance(error, InputError)
                else error
            )
            return _Fetched(listed.id, intake.prepared(call), said, again=True)


def downloaded(web: Web, address: str, path: Path) -> bool:
    """False if the platform has no such recording."""
    try:
        web.download(address, path)
    except RefusedError as error:
        if error.status in {400, 404, 410}:
            return False
        raise
    return True
