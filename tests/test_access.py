"""Who the server answers, and what each may do."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from clinic import clinic, visiting

import earwitness
from earwitness import Project
from earwitness.core.errors import InputError
from earwitness.web.app import prepared
from earwitness.web.guard import COOKIE, MAX_BODY_BYTES
from earwitness.workflows.access import add_token

OPEN = {"/healthz", "/sign-in", "/sign-out"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def routes(within):
    for route in within.routes:
        if inner := getattr(route, "original_router", None):
            yield from routes(inner)
        for method in getattr(route, "methods", None) or ():
            yield method, re.sub(r"\{\w+\}", "x", route.path)


@pytest.fixture
def local(project):
    with visiting() as client:
        yield client


@pytest.fixture
def shared(project):
    with visiting(sign_in=True) as client:
        client.tokens = {
            role: add_token(role, role, project) for role in ("rater", "viewer", "admin")
        }
        yield client


def test_with_no_sign_in_it_answers_only_as_this_machine(local):
    for host in "localhost", "LOCALHOST:8400", "127.0.0.1:8400", "[::1]:8400", "[::1]":
        assert local.get("/", headers={"Host": host}).status_code == 200
    others = "other.example", "localhost.example:8400", "127.0.0.1.example", "localhost:1@a", ""
    for headers in *({"Host": host} for host in others), {"X-Forwarded-For": "192.0.2.1"}:
        reply = local.get("/api/calls", headers=headers)
        assert reply.status_code == 403 and "--sign-in" in reply.text, headers


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
    ],
)
def test_another_site_may_link_to_a_page_and_do_nothing_else(local, headers):
    going = headers | {"Sec-Fetch-Dest": "document"}
    for method, path in routes(local.app):
        reply = local.request(method, path, headers=going if method == "POST" else headers)
        assert reply.status_code == 403, path
    assert local.get("/", headers=headers | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    linked = local.get("/", headers=going)
    assert linked.status_code == 200 and "access-control-allow-origin" not in linked.headers
    assert "frame-ancestors 'none'" in linked.headers["content-security-policy"]
    assert local.post("/findings/freeze", headers={"Origin": "http://localhost"}).status_code == 200


def test_each_role_against_every_route(shared):
    guarded = {each for each in routes(shared.app) if each[1] not in OPEN}
    assert {("GET", "/api/calls/x"), ("POST", "/queue/x"), ("GET", "/openapi.json")} < guarded
    for method, path in guarded:
        is_queue = path.startswith("/queue")
        may = {"admin": True, "rater": is_queue, "viewer": method != "POST" and not is_queue}
        for role, token in shared.tokens.items():
            reply = shared.request(method, path, headers=bearer(token))
            if (role, path) == ("rater", "/"):
                assert reply.headers["location"] == "/queue"
            elif may[role]:
                assert reply.status_code in {200, 303, 400, 404}, (role, path)
            else:
                assert reply.status_code == 403, (role, path)
        for headers in {}, bearer("ew_wrong"), bearer(""):
            reply = shared.request(method, path, headers=headers)
            assert reply.status_code == 401 or reply.headers["location"].startswith("/sign-in?")
    assert shared.get("/healthz").json() == {"status": "ok"}


def test_a_rater_reaches_only_their_own_queue():
    with clinic(8), Project() as project, visiting(sign_in=True) as client:
        earwitness.start_round("polite", ["a", "b"], size=4)
        own, other = (bearer(add_token(name, "rater", project)) for name in "ac")
        item = re.search(r'href="(/queue/\w+)"', client.get("/queue", headers=own).text)[1]
        assert client.get(item, headers=own).status_code == 200
        assert client.get(item + "?rater=b", headers=own).status_code == 403
        assert client.get(item, headers=other).status_code == 404
        assert client.post(item, data={"answer-0": "pass"}, headers=other).status_code == 404


def test_signing_in_and_out_and_revocation(shared, cli):
    assert shared.get("/calls?tag=a").headers["location"] == "/sign-in?then=%2Fcalls%3Ftag%3Da"
    refused = shared.post("/sign-in", data={"token": "ew_wrong"})
    assert refused.status_code == 403 and not shared.cookies
    form = {"token": shared.tokens["viewer"], "then": "/calls?tag=a"}
    reply = shared.post("/sign-in", data=form)
    assert reply.headers["location"] == "/calls?tag=a"
    assert "HttpOnly" in reply.headers["set-cookie"] and "SameSite" in reply.headers["set-cookie"]
    assert shared.get("/calls").status_code == 200
    shared.post("/sign-out")
    assert shared.get("/calls").status_code == 303
    shared.post("/sign-in", data=form)
    cli("admin", "tokens", "revoke", "Viewer")
    assert COOKIE in shared.cookies and shared.get("/api/calls").status_code == 401


def test_signing_in_never_leads_to_another_site(shared):
    for then in "//a.example", "/\\a.example", "https://a.example", "/\t/a.example", "/\n", "a":
        reply = shared.post("/sign-in", data={"token": shared.tokens["admin"], "then": then})
        assert reply.headers["location"] == "/"


def test_a_form_has_a_limit(shared):
    reply = shared.post("/sign-in", data={"token": "x" * MAX_BODY_BYTES})
    assert reply.status_code == 413 and "64 kB" in reply.text


@pytest.mark.sqlite
def test_tokens_are_listed_replaced_and_never_stored(shared, cli):
    first, second = (
        cli("admin", "tokens", "add", "Lead", "--role", role, "--json").rows[0]["token"]
        for role in ("admin", "viewer")
    )
    assert shared.get("/api/runs", headers=bearer(first)).status_code == 401
    assert shared.get("/api/runs", headers=bearer(second)).status_code == 200
    listed = cli("admin", "tokens", "--json")
    assert [each["role"] for each in listed.rows if each["name"] == "lead"] == ["viewer"]
    kept = b"".join(each.read_bytes() for each in Path().rglob("*") if each.is_file())
    assert b"lead" in kept and second[3:].encode() not in kept + listed.stdout_bytes
    assert "has no token" in cli("admin", "tokens", "revoke", "nobody", code=2).output


def test_any_other_address_takes_a_token(project, cli):
    assert "tokens add" in cli("serve", "--sign-in", "--port", 0, code=2).output
    # Stand-ins, so that the test opens nothing to the network.
    bound = [
        SimpleNamespace(getsockname=lambda h=h: (h, 1)) for h in ("0.0.0.0", "::", "192.0.2.1")
    ]
    for each in bound:
        with pytest.raises(InputError, match="nobody can"):
            prepared(project, each, sign_in=False)
    add_token("lead", "admin", project)
    assert prepared(project, bound[0], sign_in=False)[1] is True
