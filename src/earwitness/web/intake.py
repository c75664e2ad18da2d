"""Where calls come in. Each request proves its own sender, so these stand before the guard."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from earwitness.core.errors import StoreError
from earwitness.core.task import New
from earwitness.importers import deliveries
from earwitness.importers.deliveries import FACTS, OTLP, OWN, Delivery
from earwitness.importers.document import problem
from earwitness.importers.roles import Roles
from earwitness.net import signatures
from earwitness.store.tasks import Tasks
from earwitness.web.site import Site
from earwitness.workflows.service.receiving import as_task

MB = 2**20
MAX_TEXT, MAX_AUDIO, MAX_HELD = 16 * MB, 128 * MB, 512 * MB
_IN_THE_LOOP = MB // 4
_BODY_S = 120
_log = logging.getLogger(__name__)


class Sender(NamedTuple):
    path: str
    secret_env: str
    prove: Callable[[signatures.Headers, str], signatures.Proof | None]
    most_bytes: int = MAX_TEXT


SENDERS = {
    "vapi": Sender("/webhooks/vapi", "EARWITNESS_VAPI_SECRET", signatures.vapi),
    "retell": Sender("/webhooks/retell", "EARWITNESS_RETELL_SECRET", signatures.retell),
    "elevenlabs": Sender(
        "/webhooks/elevenlabs", "EARWITNESS_ELEVENLABS_SECRET", signatures.elevenlabs, MAX_AUDIO
    ),
    OTLP: Sender("/v1/traces", "EARWITNESS_API_SECRET", signatures.bearer),
    OWN: Sender("/api/calls", "EARWITNESS_API_SECRET", signatures.bearer, MAX_AUDIO),
    FACTS: Sender("/api/calls/{id:path}/facts", "EARWITNESS_API_SECRET", signatures.bearer, MB),
}


def secret_of(sender: Sender) -> str:
    return os.environ.get(sender.secret_env, "").strip()


class _Writer:
    """Requests that come while the disk is being written to share the next write."""

    def __init__(self, tasks: Callable[[], Tasks]) -> None:
        self._tasks, self._thread = tasks, ThreadPoolExecutor(1)
        self._next: tuple[list[New], asyncio.Task[None]] | None = None
        self._turn = asyncio.Lock()

    async def keep(self, new: list[New]) -> None:
        if self._next is None:
            batch: list[New] = []
            self._next = batch, asyncio.create_task(self._write(batch))
        self._next[0].extend(new)
        await asyncio.shield(self._next[1])

    async def _write(self, batch: list[New]) -> None:
        async with self._turn:
            self._next = None
            await asyncio.wrap_future(self._thread.submit(lambda: self._tasks().add(batch)))


class Intake:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site
        self._routes = {
            name: Route(each.path, app, methods=["POST"]) for name, each in SENDERS.items()
        }
        self._writer = _Writer(lambda: site.store.tasks)
        self._allowance: dict[str, tuple[float, float]] = {}
        self._held, self._logged_at = 0, dict[tuple[str, int], float]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for name, route in self._routes.items() if scope.get("method") == "POST" else ():
            match, found = route.matches(scope)
            if match == Match.FULL:
                answer = await self._answer(name, Request({**scope, **found}, receive))
                return await answer(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _answer(self, name: str, request: Request) -> Response:
        began = time.perf_counter()
        try:
            answer = _acknowledged(name, request, await self._taken(name, request))
        except HTTPException as error:
            answer = self._refusal(name, error.status_code, error.detail)
        except (ValueError, MultiPartException) as error:
            why = problem("the request", error) if isinstance(error, ValueError) else error.message
            answer = self._refusal(name, 400, str(why))
        except ClientDisconnect, TimeoutError:
            answer = self._refusal(name, 408, f"its body did not all come within {_BODY_S} s")
        except StoreError, OSError:
            answer = self._refusal(name, 503, "it could not be stored; send it again")
        self._site.metrics.answered(name, answer.status_code, time.perf_counter() - began)
        return answer

    def _refusal(self, name: str, status: int, why: str) -> Response:
        if time.monotonic() > self._logged_at.get((name, status), 0) + 10:
            self._logged_at[name, status] = time.monotonic()
            _log.warning("request refused", extra={"told": {"sender": name, "status": status}})
        headers = {"Retry-After": "5"} if status in {429, 503} else {"Connection": "close"}
        return JSONResponse({"detail": why}, status, headers)

    async def _taken(self, name: str, request: Request) -> list[Delivery]:
        sender = SENDERS[name]
        if not (secret := secret_of(sender)):
            raise HTTPException(403, f"this endpoint is closed until {sender.secret_env} is set")
        if not (proof := sender.prove(request.headers, secret)):
            raise HTTPException(401, "its secret or signature is missing, wrong or stale")
        chunks: list[bytes] = []
        try:
            await self._read(request, sender.most_bytes, chunks)
            body = b"".join(chunks)
            run = run_in_threadpool if len(body) > _IN_THE_LOOP else _at_once
            if not await run(proof, body):
                raise HTTPException(401, "its secret or signature is missing, wrong or stale")
            self._count(name)
            if request.headers.get("content-encoding", "").lower() == "gzip":
                body = await run_in_threadpool(deliveries.inflated, body, MAX_TEXT)
                _refuse_over(MAX_TEXT, len(body))
            if found := await run(await self._reader(name, request, body)):
                await self._writer.keep([as_task(self._site.store, name, each) for each in found])
            return found
        finally:
            self._held -= sum(map(len, chunks))

    async def _read(self, request: Request, most: int, chunks: list[bytes]) -> None:
        _refuse_over(most, int(request.headers.get("content-length", 0)))
        size = 0
        async with asyncio.timeout(_BODY_S):
            async for chunk in request.stream():
                chunks.append(chunk)
                self._held += len(chunk)
                _refuse_over(most, size := size + len(chunk))
                if self._held > MAX_HELD and size > MB:
                    raise HTTPException(503, "too much is being sent at once; send it again")

    def _count(self, name: str) -> None:
        """Only proven requests count, so that forged ones cannot shut a platform out."""
        rate, now = self._site.settings.intake.per_second, time.monotonic()
        left, at = self._allowance.get(name, (rate, now))
        if (left := min(rate, left + (now - at) * rate)) < 1:
            raise HTTPException(429, f"the limit is {rate:,} requests a second")
        self._allowance[name] = left - 1, now

    async def _reader(
        self, name: str, request: Request, body: bytes
    ) -> Callable[[], list[Delivery]]:
        kind = request.headers.get("content-type", "").lower()
        if name == OTLP:
            return partial(deliveries.of_spans, body, is_json="json" in kind)
        if name == FACTS:
            return partial(deliveries.of_facts, request.path_params["id"], body)
        if name != OWN:
            return partial(deliveries.of_platform, name, body)
        record, *audio = await _parts(request, body) if kind.startswith("multipart/") else [body]
        _refuse_over(MAX_TEXT, len(record))
        return partial(deliveries.of_own, record, audio, Roles(self._site.settings.roles))


async def _at_once[T](function: Callable[..., T], *given: object) -> T:
    return function(*given)


def _refuse_over(most: int, size: int) -> None:
    if size > most:
        raise HTTPException(413, f"the limit is {most // MB} MB")


async def _parts(request: Request, body: bytes) -> list[bytes]:
    """The call's JSON, and then its audio."""

    async def whole() -> AsyncGenerator[bytes]:
        yield body

    parser = MultiPartParser(
        request.headers, whole(), max_files=3, max_fields=1, max_part_size=MAX_TEXT
    )
    parser.spool_max_size = MAX_AUDIO  # or it would be written outside the store
    form = await parser.parse()
    found = {
        k: await v.read() if isinstance(v, UploadFile) else v.encode() for k, v in form.items()
    }
    await form.close()
    record = found.pop("call", b"{}")
    for names in ((), *deliveries.AUDIO_PARTS):
        if found.keys() == set(names) and all(found.values()):
            return [record, *(found[each] for each in names)]
    raise ValueError("its parts must be `call`, with `audio` or with `caller` and `agent`")


def _acknowledged(name: str, request: Request, found: list[Delivery]) -> Response:
    if name == OTLP:  # an empty answer of the request's own type says that all was taken
        is_json = "json" in request.headers.get("content-type", "").lower()
        return JSONResponse({}) if is_json else Response(media_type="application/x-protobuf")
    return JSONResponse({"stored": bool(found), "source_id": found[0].source_id if found else None})
