"""Rounds, and how each scorer stands with people."""

from contextlib import suppress
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import Response

from earwitness.core.errors import InputError
from earwitness.core.labelling import CAUSES
from earwitness.web.asking import Asked, Form, onward, whole_number
from earwitness.web.views import View
from earwitness.workflows import calibrate, rounds
from earwitness.workflows.standings import rubric_of

router = APIRouter(include_in_schema=False)


@router.get("/judges")
def judges_page(asked: Asked) -> Response:
    project, labelable = asked.project, []
    for name in sorted(project.scorers, key=lambda each: each not in project.catalogue.judged):
        with suppress(InputError):
            labelable.append(rubric_of(name, project).scorer)
    names = dict.fromkeys([*calibrate.labelled_scorers(project), *sorted(project.catalogue.judged)])
    project.standings.refresh()
    return asked.page(
        "judges",
        standings={name: project.standings.by_group(name) for name in names},
        rounds=rounds.rounds(project=project),
        labelable=labelable,
        choices=asked.site.choices(),
    )


@router.post("/rounds")
def start_round(form: Form, asked: Asked) -> Response:
    rounds.start_round(
        form.get("scorer", ""),
        [each for each in form.get("raters", "").split(",") if each.strip()],
        size=whole_number(form.get("size"), "the number of calls", 100),
        selection=View.of(form.items()).selection,
        project=asked.project,
        mirror=asked.mirror,
    )
    return onward("/judges#rounds")


@router.get("/judges/{name}")
def calibration_page(name: str, asked: Asked) -> Response:
    found, testing = calibrate.calibration(name, project=asked.project), asked.site.testing
    fixed = calibrate.corrections(name, asked.mirror, asked.project)
    is_testing = bool(testing and testing.is_alive())
    return asked.page(
        "calibration", c=found, corrections=fixed, causes=CAUSES, is_testing=is_testing
    )


@router.post("/judges/{name}/test")
def test_again(name: str, asked: Asked) -> Response:
    asked.site.test(asked.project.folder)
    return onward(f"/judges/{quote(name, safe='')}")


@router.post("/judges/{name}/disagreements/{call_id}")
def classify(name: str, call_id: str, form: Form, asked: Asked) -> Response:
    calibrate.classify(name, call_id, form.get("cause", ""), asked.by, project=asked.project)
    return onward(f"/judges/{quote(name, safe='')}#{call_id}")
