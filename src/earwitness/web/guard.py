"""Who may ask for what. Every request passes through here first, and is refused unless allowed."""

import re
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness.core.errors import StoreError
from earwitness.store.tokens import Holder, Tokens

COOKIE = "earwitness"
LOOPBACK = {"localhost", "127.0.0.1", "[::1]"}
MAX_BODY_BYTES = 2**16
LOCAL = Holder("local", "admin")
_OPEN = {"/healthz", "/sign-in", "/sign-out"}
_READING = {"GET", "HEAD"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; media-src "
        "'self'; "
        "img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
        "base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_from_elsewhere(request: Request) -> bool:
    """Another site may link to a page, and do nothing else. A program sends neither header."""
    headers = request.headers
    if request.method in _READING and headers.get("sec-fetch-dest") == "document":
        return False
    if site := headers.get("sec-fetch-site"):
        return site not in {"same-origin", "none"}
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _may(holder: Holder, request: Request) -> bool:
    is_queue = request.scope["path"].split("/")[1] == "queue"
    if holder.role == "rater":
        return bool(is_queue)
    return holder.role == "admin" or (request.method in _READING and not is_queue)


def _refusal(status: int, why: str) -> Response:
    asks = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": why}, status, asks)


class Guard:
    """With no `tokens` nobody signs in, and only a name of this machine is answered to."""

    def __init__(self, app: ASGIApp, tokens: Tokens | None) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = await self._checked(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, marked)

    async def _checked(self, request: Request) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "").lower()
        name = re.sub(r":\d+$", "", host)
        request.state.holder, request.state.signs_in = None, self._tokens is not None
        is_foreign = name not in LOOPBACK or "x-forwarded-for" in request.headers
        if self._tokens is None and is_foreign and path != "/healthz":  # a balancer's may be any
            return _refusal(
                403, "it answers only as localhost; to share it, start it with --sign-in"
            )
        if _is_from_elsewhere(request):
            return _refusal(403, "another site's page may not ask this")
        if path in _OPEN or path.startswith("/static/"):
            return None
        try:
            holder = request.state.holder = await self._holder(request)
        except StoreError:
            return _refusal(503, "the store does not answer")
        if holder is None:
            if request.method not in _READING or path.startswith(("/api/", "/openapi", "/metrics")):
                return _refusal(401, "give a token, as Authorization: Bearer TOKEN")
            back = path + f"?{request.url.query}" * bool(request.url.query)
            return RedirectResponse(f"/sign-in?{urlencode({'then': back})}", 303)
        if holder.role == "rater" and path == "/":
            return RedirectResponse("/queue", 303)
        return None if _may(holder, request) else _refusal(403, f"a {holder.role} may not do this")

    async def _holder(self, request: Request) -> Holder | None:
        if self._tokens is None:
            return LOCAL
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")
        return await run_in_threadpool(self._tokens.holder, token) if token else None
