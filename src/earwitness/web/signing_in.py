"""Signing in with a token, and out again."""

import re

from fastapi import APIRouter, Request
from fastapi.responses import Response

from earwitness.web.asking import Form, onward, page
from earwitness.web.guard import COOKIE

router = APIRouter(include_in_schema=False)
_DAYS = 14


def _ours(address: str) -> str:
    """Only a page of this server is gone on to."""
    return address if re.fullmatch(r"/(?![/\\])[!-~]*", address) else "/"


@router.get("/sign-in")
def sign_in_page(request: Request, then: str = "/") -> Response:
    if not request.state.signs_in:
        return onward("/")
    return page(request, "sign_in", then=_ours(then), refused=False)


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    token, then = form.get("token", "").strip(), _ours(form.get("then", "/"))
    if (holder := request.app.state.site.store.tokens.holder(token)) is None:
        return page(request, "sign_in", 403, then=then, refused=True)
    response = onward(
        "/queue" if holder.role == "rater" and not then.startswith("/queue") else then
    )
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith(
        "https"
    )
    response.set_cookie(
        COOKIE, token, _DAYS * 86_400, secure=is_secure, httponly=True, samesite="lax"
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    (response := onward("/sign-in")).delete_cookie(COOKIE)
    return response
