"""The application, and the server that runs it."""

import ipaddress
import socket
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from earwitness.core.errors import EarwitnessError, InputError, StoreError
from earwitness.render.pages import STATIC
from earwitness.web import api, browsing, judging, rating, reviewing, service, signing_in
from earwitness.web.asking import page
from earwitness.web.guard import Guard
from earwitness.web.intake import Intake
from earwitness.web.site import Site
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project

# With OpenTelemetry set up in the environment, FastAPI would export each request's address.
_NO_TELEMETRY: Any = dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False)


def _explained(request: Request, error: Exception) -> Response:
    status, why = (
        (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
    )
    status = 503 if isinstance(error, StoreError) else status
    if request.scope["path"].startswith(("/api/", "/metrics")):
        return JSONResponse({"detail": why}, status)
    if (
        request.scope["path"].startswith("/queue")
        and not isinstance(error, HTTPException)
        and request.method == "GET"
    ):
        why = "this cannot be shown; ask whoever runs the server"  # the cause may name a file
    return page(request, "problem", status, why=why)


def application(
    project: Project, *, sign_in: bool = False, progress: Progress = silently
) -> FastAPI:
    app = FastAPI(
        title="earwitness",
        version=version("earwitness"),
        docs_url=None,
        redoc_url=None,
        telemetry=_NO_TELEMETRY,
    )
    app.state.site = site = Site(project)
    with site.now()[1].current(lambda done, total: progress("Reading the calls", done, total)):
        pass
    for each in api, browsing, reviewing, judging, rating, service, signing_in:
        app.include_router(each.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in HTTPException, EarwitnessError:
        app.add_exception_handler(kind, _explained)
    app.add_middleware(Guard, tokens=site.store.tokens if sign_in else None)
    app.add_middleware(Intake, site=site)
    return app


def listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot listen on {host}:{port} ({why}); choose another --host or --port"
        ) from None


def prepared(
    project: Project, listening: socket.socket, *, sign_in: bool, progress: Progress = silently
) -> tuple[str, bool, Callable[[], None]]:
    """Its address, whether people sign in, and what serves it until it is interrupted."""
    host, port = listening.getsockname()[:2]
    address = ipaddress.ip_address(host)
    sign_in = sign_in or host not in {"127.0.0.1", "::1"}
    if sign_in and not project.store.tokens.holders():
        raise InputError(
            "people must sign in there, and nobody can; run `earwitness admin tokens add "
            "NAME --role admin`"
        )
    app = application(project, sign_in=sign_in, progress=progress)
    app.state.site.test(project.folder)
    project.store.tasks.key_of("")  # with the wrong key, it must not start
    # An address may hold words that a caller said, so requests are not logged.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        lifespan="off",
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    shown = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
    return f"http://{shown}:{port}", sign_in, lambda: uvicorn.Server(config).run([listening])
