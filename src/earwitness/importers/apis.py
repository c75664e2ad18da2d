"""The platforms' APIs: how each lists its calls, and gives one with its recording."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, NamedTuple
from urllib.parse import quote

from earwitness.core.arrival import Arrival
from earwitness.core.errors import ProviderError
from earwitness.importers.platforms import elevenlabs, retell, twilio, vapi
from earwitness.importers.platforms.payload import dig, entries, iso_moment, moment, number, text
from earwitness.net.keys import key_from
from earwitness.net.web import Web

type Page = list[Listed]
PAGE, _LARGEST_PAGE = 100, 1000


class Listed(NamedTuple):
    id: str
    at: datetime | None
    """By the clock that its list is filtered on."""
    whole: dict[str, Any] | None = None
    """Its record, if the list has all of that."""


def _listed(each: dict[str, Any], key: str, at: datetime | None, *, whole: bool) -> Listed:
    if not (id_ := text(each, key)):
        raise ValueError(f"an item has no {key}")
    return Listed(id_, at, each if whole else None)


def _cursored(fetch: Callable[[str | None], tuple[Page, str | None]]) -> Iterator[Page]:
    """An empty page is not the last one. Only the lack of a cursor is."""
    cursor, seen = None, set()
    while True:
        page, cursor = fetch(cursor)
        yield page
        if not cursor:
            return
        if cursor in seen:
            raise ProviderError("its list goes round in a circle")
        seen.add(cursor)


def _cursor(page: Any, key: str) -> str | None:
    if (
        not isinstance(page, dict)
        or "has_more" not in page
        or (page["has_more"] and not page.get(key))
    ):
        raise ValueError(f"a page lacks has_more or {key}")
    return text(page, key) if page["has_more"] else None


class Api(ABC):
    base_url: ClassVar[str]
    key_env: ClassVar[str]

    def __init__(self, web: Web) -> None:
        self.web = web

    @classmethod
    def headers(cls, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    @classmethod
    def recordings(cls, call: Arrival) -> list[str]:
        """The addresses of its recording, of which the first that answers is the best."""
        return list(call.audio_urls)

    @abstractmethod
    def pages(self, since: datetime | None) -> Iterator[Page]: ...

    @abstractmethod
    def call(self, listed: Listed) -> tuple[Arrival, list[str]]:
        """With the addresses of its recording."""


class Vapi(Api):
    base_url, key_env = "https://api.vapi.ai", "VAPI_API_KEY"

    def pages(self, since: datetime | None) -> Iterator[Page]:
        """It has no cursor. Each page begins at the oldest time seen, which several may share."""
        bound: dict[str, str] = {}
        limit, at_edge = PAGE, set[str]()
        while True:
            asked = {"limit": limit, "createdAtGe": since and _iso(since)} | bound
            found = entries({"list": self.web.json("/call", asked)}, "list")
            if not found:
                return
            page = [
                _listed(each, "id", iso_moment(text(each, "createdAt")), whole=True)
                for each in found
            ]
            oldest = min((each.at for each in page if each.at), default=None)
            if oldest is None or (bound.get("createdAtLt", "~") <= _iso(oldest)):
                raise ValueError("a page is not in order of createdAt")
            if new := [each for each in page if each.id not in at_edge]:
                yield new
                at_edge = (at_edge if bound.get("createdAtLe") == _iso(oldest) else set()) | {
                    each.id for each in page if each.at == oldest
                }
                bound = {"createdAtLe": _iso(oldest)}
            elif len(found) < limit:
                bound, limit = {"createdAtLt": _iso(oldest)}, PAGE
            elif limit < _LARGEST_PAGE:
                limit = _LARGEST_PAGE
            else:
                raise ProviderError(
                    f"over {limit:,} calls were made at {_iso(oldest)}, and no page holds them"
                )

    def call(self, listed: Listed) -> tuple[Arrival, list[str]]:
        path = f"/call/{quote(listed.id, safe='')}"
        found = vapi.read(listed.whole or _object(self.web.json(path)))
        if found is None:
            raise ValueError("it is no call")
        return found, self.recordings(found)

    @classmethod
    def recordings(cls, call: Arrival) -> list[str]:
        path = f"/call/{quote(call.source_id, safe='')}"
        return [f"{path}/stereo-recording", f"{path}/mono-recording"] * bool(call.audio_urls)


class Retell(Api):
    base_url, key_env = "https://api.retellai.com", "RETELL_API_KEY"

    def pages(self, since: datetime | None) -> Iterator[Page]:
        def fetch(cursor: str | None) -> tuple[Page, str | None]:
            asked: dict[str, Any] = {"limit": PAGE, "sort_order": "ascending"}
            if since:
                bound = {"op": "ge", "type": "number", "value": int(since.timestamp() * 1000)}
                asked["filter_criteria"] = {"start_timestamp": bound}
            page = self.web.json(
                "/v3/list-calls", body=asked | ({"pagination_key": cursor} if cursor else {})
            )
            return [
                _listed(
                    each,
                    "call_id",
                    moment((number(each, "start_timestamp") or 0) / 1000),
                    whole="transcript_with_tool_calls" in each,
                )
                for each in entries(page, "items")
            ], _cursor(page, "pagination_key")

        return _cursored(fetch)

    def call(self, listed: Listed) -> tuple[Arrival, list[str]]:
        found = retell.read(
            listed.whole or _object(self.web.json(f"/v2/get-call/{quote(listed.id, safe='')}"))
        )
        return found, self.recordings(found)


class ElevenLabs(Api):
    base_url, key_env = "https://api.elevenlabs.io", "ELEVENLABS_API_KEY"
    _PATH = "/v1/convai/conversations"

    @classmethod
    def headers(cls, key: str) -> dict[str, str]:
        return {"xi-api-key": key}

    def pages(self, since: datetime | None) -> Iterator[Page]:
        def fetch(cursor: str | None) -> tuple[Page, str | None]:
            after = since and int(since.timestamp()) - 1
            page = self.web.json(
                self._PATH, {"page_size": PAGE, "cursor": cursor, "call_start_after_unix": after}
            )
            return [
                _listed(
                    each,
                    "conversation_id",
                    moment(number(each, "start_time_unix_secs")),
                    whole=False,
                )
                for each in entries(page, "conversations")
            ], _cursor(page, "next_cursor")

        return _cursored(fetch)

    def call(self, listed: Listed) -> tuple[Arrival, list[str]]:
        path = f"{self._PATH}/{quote(listed.id, safe='')}"
        record = _object(self.web.json(path))
        found = elevenlabs.read(record)
        return found, self.recordings(found) * (record.get("has_audio") is not False)

    @classmethod
    def recordings(cls, call: Arrival) -> list[str]:
        return [f"{cls._PATH}/{quote(call.source_id, safe='')}/audio"]


class Twilio(Api):
    base_url, key_env = "https://api.twilio.com", "TWILIO_AUTH_TOKEN"

    @classmethod
    def headers(cls, key: str) -> dict[str, str]:
        pair = f"{key_from('TWILIO_ACCOUNT_SID')}:{key}"
        return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}

    def _path(self, kind: str, sid: str | None = None) -> str:
        account = quote(key_from("TWILIO_ACCOUNT_SID"), safe="")
        return f"/2010-04-01/Accounts/{account}/{kind}" + (f"/{quote(sid, safe='')}" if sid else "")

    def pages(self, since: datetime | None) -> Iterator[Page]:
        def fetch(cursor: str | None) -> tuple[Page, str | None]:
            # Its filter is by whole days.
            asked = {"PageSize": PAGE, "DateCreated>": since and f"{since - timedelta(1):%Y-%m-%d}"}
            page = (
                self.web.json(cursor)
                if cursor
                else self.web.json(self._path("Recordings") + ".json", asked)
            )
            if dig(page, "recordings", list) is None or not (
                text(page, "next_page_uri") or "/"
            ).startswith("/"):
                raise ValueError("a page lacks recordings, or leads to another host")
            found = [
                _listed(each, "sid", twilio.began(each), whole=True)
                for each in entries(page, "recordings")
            ]
            return found, text(page, "next_page_uri")

        return _cursored(fetch)

    def call(self, listed: Listed) -> tuple[Arrival, list[str]]:
        path = self._path("Recordings", listed.id)
        record = listed.whole or _object(self.web.json(f"{path}.json"))
        if sid := text(record, "call_sid"):
            record = record | {"call": self.web.json(self._path("Calls", sid) + ".json")}
        # Left to itself, it mixes two channels into one.
        both = record.get("channels") == 2 or record.get("conference_sid")
        addresses = [f"{path}.wav?RequestedChannels=2"] * bool(both) + [f"{path}.wav"]
        return twilio.read(record), addresses * (record.get("status") == "completed")


def _iso(at: datetime) -> str:
    return at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("it is no call")
    return value


APIS: dict[str, type[Api]] = {
    vapi.SOURCE: Vapi,
    retell.SOURCE: Retell,
    elevenlabs.SOURCE: ElevenLabs,
    twilio.SOURCE: Twilio,
}
