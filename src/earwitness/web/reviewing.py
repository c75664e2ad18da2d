"""Confirm or dismiss findings, and turn them into cases or a bug report."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import Response

from earwitness.core.errors import InputError
from earwitness.web.asking import Asked, Asking, Form, onward, whole_number
from earwitness.workflows import reviews
from earwitness.workflows.freeze import FrozenCases, freeze

router = APIRouter(include_in_schema=False)
_MOST_SHOWN = 100


def _suite(form: dict[str, str], asked: Asking) -> Path:
    folder, name = asked.project.folder.resolve(), form.get("suite", "").strip() or "cases"
    suite = (folder / name).resolve() if name.isprintable() and len(name) < 200 else folder
    inside = suite.relative_to(folder).parts if suite.is_relative_to(folder) else ()
    is_blocked = any(each.is_file() for each in (suite, *suite.parents))
    if not inside or any(each.startswith(".") for each in inside) or is_blocked:
        raise InputError("the suite must be a folder inside the project, such as cases")
    return suite


def _frozen(result: FrozenCases, back: str, asked: Asking) -> Response:
    folder = asked.project.folder.resolve()
    cases = [(each.path.relative_to(folder), each) for each in result.cases]
    return asked.page("frozen", cases=cases, skipped=result.skipped, back=back)


@router.post("/calls/{id_}/findings/{key}")
def review(id_: str, key: str, form: Form, asked: Asked) -> Response:
    if (verdict := form.get("verdict")) not in {"confirm", "dismiss"}:
        raise InputError("the verdict is confirm or dismiss")
    call, note = asked.call(id_).call, form.get("note", "")
    reviews.review(
        call.id, key, confirms=verdict == "confirm", by=asked.by, note=note, project=asked.project
    )
    return onward(f"/calls/{call.id}#finding-{key}")


@router.post("/calls/{id_}/freeze")
def freeze_turn(id_: str, form: Form, asked: Asked) -> Response:
    call, rule = asked.call(id_).call, " ".join(form.get("rule", "").split())
    if not (rule or "guardrail" in form):
        raise InputError("write the rule that the turn broke, or mark it as one that was right")
    turn, suite = whole_number(form.get("turn"), "the turn"), _suite(form, asked)
    case = freeze(
        call.id, turn, suite, rule=rule, guardrail="guardrail" in form, project=asked.project
    )
    return _frozen(FrozenCases([case]), f"/calls/{call.id}", asked)


@router.get("/findings")
def findings_page(asked: Asked) -> Response:
    labels = reviews.reviews_of(None, asked.project).values()
    counts = {value: sum(each.score.value is value for each in labels) for value in (True, False)}
    found = list(reviews.confirmed(asked.project, _MOST_SHOWN))
    return asked.page("findings", confirmed=found, counts=counts)


@router.post("/findings/freeze")
def freeze_confirmed(form: Form, asked: Asked) -> Response:
    result = reviews.freeze_confirmed(_suite(form, asked), project=asked.project)
    return _frozen(result, "/findings", asked)


@router.get("/findings/report.md")
def bug_report(asked: Asked) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="bugs.md"'}
    return Response(reviews.bug_report(project=asked.project), 200, headers, "text/markdown")
