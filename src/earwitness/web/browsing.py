"""The overview, the calls, and the runs."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from earwitness.core.errors import InputError
from earwitness.render.moments import moments
from earwitness.render.report import Entry
from earwitness.render.run_page import shown
from earwitness.web.asking import Asked, whole_number
from earwitness.workflows import listing, reviews, run_results
from earwitness.workflows.moments import agent_turns
from earwitness.workflows.overview import overview

router = APIRouter(include_in_schema=False)
_PAGE, _MOST_CASES, _MOST_RUNS = 40, 200, 500


@router.get("/")
def overview_page(asked: Asked) -> Response:
    view = asked.view
    found = overview(
        view.selection, view.get("metric"), view.get("by"), asked.mirror, asked.project
    )
    return asked.page(
        "overview", o=found, view=view, own=view.but(kind=found.kind), choices=asked.site.choices()
    )


@router.get("/calls")
def calls_page(asked: Asked) -> Response:
    view, project = asked.view, asked.project
    number, sort = max(1, whole_number(view.get("page"), "page", 1)), view.get("sort")
    found = listing.page(
        selection := view.selection, sort, (number - 1) * _PAGE, _PAGE, asked.mirror, project
    )
    scorer = sort or next(iter(selection.scorers), None)
    return asked.page(
        "calls",
        entries=[
            Entry(
                each.call, each.scores, [*reviews.keyed(moments(each.call, each.scores)).values()]
            )
            for each in found.calls
        ],
        total=found.total,
        number=number,
        has_more=number * _PAGE < min(found.total, listing.MAX_OFFSET),
        scorer=scorer,
        units={name: each.unit for name, each in project.scorers.items()},
        view=view,
        choices=asked.site.choices(),
    )


@router.get("/calls/{id_}")
def call_page(id_: str, asked: Asked) -> Response:
    found, project = asked.call(id_), asked.project
    call, scores = found.call, found.scores
    labels = reviews.reviews_of(call.id, project)
    entry = Entry(call, scores, moments(call, scores))
    findings = [
        (
            each,
            key,
            labels.get((call.id, key)),
            reviews.turn_of(call, scores[each.scorer], each.finding),
        )
        for key, each in reviews.keyed(sorted(entry.moments, key=lambda each: each.order)).items()
    ]
    units = {name: each.unit for name, each in project.scorers.items()}
    return asked.page("call", entry=entry, findings=findings, turns=agent_turns(call), units=units)


@router.get("/calls/{id_}/audio")
def call_audio(id_: str, asked: Asked) -> Response:
    return asked.sound(asked.call(id_).call)


@router.get("/runs")
def runs_page(asked: Asked) -> Response:
    return asked.page("runs", runs=run_results.runs(project=asked.project)[:_MOST_RUNS])


@router.get("/runs/{id_}")
def run_page(id_: str, asked: Asked) -> Response:
    try:
        record = run_results.stored(id_, asked.project)
    except InputError as error:
        raise HTTPException(404, str(error)) from None
    if not record.decisions:  # no verdict is shown early, since looking would spoil it
        return asked.page("running", id=record.id, arms=run_results.progress_of(record))
    return asked.page("run", **shown(run_results.result_of(record, asked.project), _MOST_CASES))
