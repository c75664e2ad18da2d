"""What every route is given, and how it answers."""

import re
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from earwitness.core.call import Call
from earwitness.core.errors import InputError
from earwitness.render.pages import templates
from earwitness.store.mirror import Mirror
from earwitness.web.guard import MAX_BODY_BYTES
from earwitness.web.site import Site
from earwitness.web.views import View
from earwitness.workflows.browse import ScoredCall, show
from earwitness.workflows.project import Project


@dataclass(frozen=True)
class Asking:
    request: Request
    site: Site
    project: Project
    mirror: Mirror

    @property
    def view(self) -> View:
        return View.of(self.request.query_params.multi_items())

    @property
    def by(self) -> str:
        return str(self.request.state.holder.name)

    def call(self, id_: str) -> ScoredCall:
        try:
            return show(id_, project=self.project)
        except InputError as error:
            raise HTTPException(404, str(error)) from None

    def page(self, name: str, **shown: Any) -> HTMLResponse:
        return page(self.request, name, **shown)

    def sound(self, call: Call) -> Response:
        if call.recording is None:
            raise HTTPException(404, "this call has no recording")
        if not all(each.exists() for each in self.project.audio_paths(call.recording)):
            raise HTTPException(404, "this call's recording is missing from the store")
        data = self.site.sound(call.recording)
        headers, size = {"Accept-Ranges": "bytes"}, len(data)
        asked = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", self.request.headers.get("range", ""))
        if asked is None:
            return Response(data, 200, headers, "audio/wav")
        start, end = int(asked[1]), min(size - 1, int(asked[2] or size))
        if start > end:
            return Response(None, 416, {"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{end}/{size}"
        return Response(data[start : end + 1], 206, headers, "audio/wav")


def page(request: Request, name: str, status: int = 200, **shown: Any) -> HTMLResponse:
    state = request.state
    around = {
        "holder": state.holder,
        "signs_in": state.signs_in,
        "path": request.scope["path"],
        "served": True,
    }
    around["is_admin"] = bool(state.holder and state.holder.role == "admin")
    return HTMLResponse(
        templates().get_template(f"site/{name}.html").render(around | shown), status
    )


def onward(address: str) -> RedirectResponse:
    return RedirectResponse(address, 303)


def _asking(request: Request) -> Asking:
    site: Site = request.app.state.site
    return Asking(request, site, *site.now())


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a form is up to {MAX_BODY_BYTES >> 10} kB")
    return dict(parse_qsl(body.decode(errors="replace")))


Asked = Annotated[Asking, Depends(_asking)]
Form = Annotated[dict[str, str], Depends(_form)]


def whole_number(text: str | None, name: str, default: int | None = None) -> int:
    if not text and default is not None:
        return default
    if not (text and text.isascii() and text.strip().isdecimal() and len(text) < 16):
        raise InputError(f"{name} must be a whole number")
    return int(text)
