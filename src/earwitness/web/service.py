"""The service's own page, its health and its figures."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST

from earwitness.core.errors import StoreError
from earwitness.render.service import KINDS
from earwitness.web.asking import Asked, Form, onward, whole_number
from earwitness.web.intake import SENDERS, secret_of
from earwitness.workflows.service.chores import timetable
from earwitness.workflows.service.notifying import destinations
from earwitness.workflows.service.status import status

router = APIRouter(include_in_schema=False)


@router.get("/healthz")
def health(request: Request) -> Response:
    try:
        request.app.state.site.store.tasks.due(["delivery"])
    except StoreError:
        return JSONResponse({"status": "the store does not answer"}, 503)
    return JSONResponse({"status": "ok"})


@router.get("/metrics")
def metrics(request: Request) -> Response:
    return Response(request.app.state.site.metrics.text(), media_type=CONTENT_TYPE_LATEST)


@router.get("/service")
def service_page(asked: Asked) -> Response:
    project = asked.project
    return asked.page(
        "service",
        s=status(project.store),
        kinds=KINDS,
        doors=[
            (each.path.replace(":path", ""), each.secret_env, bool(secret_of(each)))
            for each in SENDERS.values()
        ],
        timetable=[each for each in timetable(project) if each.kind != "watch"],
        destinations=list(destinations(project)),
        judges=project.settings.judges,
    )


@router.post("/service/retry")
def retry(form: Form, asked: Asked) -> Response:
    asked.project.store.tasks.retry(whole_number(form["task"], "task") if "task" in form else None)
    return onward("/service")


@router.post("/service/dismiss")
def dismiss(form: Form, asked: Asked) -> Response:
    asked.project.store.tasks.dismiss(whole_number(form.get("task"), "task"))
    return onward("/service")
