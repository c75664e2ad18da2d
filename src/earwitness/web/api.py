"""The part of the JSON API that reads."""

import json
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from earwitness.core.call import Call, EndedBy, Origin
from earwitness.core.errors import InputError
from earwitness.core.score import Score, Status, Value
from earwitness.core.selection import Selection
from earwitness.render.as_json import as_text, run_json
from earwitness.render.dashboard import Measure
from earwitness.web.asking import Asked
from earwitness.web.views import View
from earwitness.workflows import listing, run_results
from earwitness.workflows.browse import ScoredCall
from earwitness.workflows.overview import summaries

router = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])


class Filters(BaseModel):
    """All must hold."""

    model_config = ConfigDict(extra="forbid")  # a misspelt filter would otherwise match every call

    since: str | None = Field(default=None, description="A date or a time in UTC, or such as 7d")
    until: str | None = Field(default=None, description="Not included")
    agent: str | None = None
    version: str | None = None
    source: str | None = None
    origin: Origin | None = None
    ended_by: EndedBy | None = None
    kind: str | None = Field(default=None, description="Of caller, as a call's `kind` has it")
    tag: list[str] = []
    field: list[str] = Field(default=[], description="NAME=VALUE")
    label: list[str] = Field(default=[], description="SCORER=LABEL, such as intent=booking")
    score: list[str] = Field(default=[], description="Such as reply_gap>1500 or dead_air=error")
    failing: list[str] = Field(default=[], description="A scorer that failed it, or * for any")
    lacks: list[str] = Field(
        default=[], description="Such as agent, tag, field:site or score:intent"
    )
    words: list[str] = Field(default=[], description="A phrase that was said")

    def selection(self) -> Selection:
        given = ((name, getattr(self, name)) for name in Filters.model_fields)
        listed = (
            (name, value if isinstance(value, list) else [value or ""]) for name, value in given
        )
        return View.of((name, each) for name, values in listed for each in values).selection


class Paging(Filters):
    sort: str | None = Field(default=None, description="A scorer, for the worst first. Else newest")
    offset: int = Field(default=0, ge=0, le=listing.MAX_OFFSET)
    limit: int = Field(default=50, ge=1, le=listing.MAX_PAGE)


class Brief(BaseModel):
    status: Status
    value: Value | None
    agreement: str | None = Field(description="For a judge's, how it agrees with people")


class Row(BaseModel):
    id: str
    source: str
    source_id: str
    kind: str
    agent: str | None
    agent_version: str | None
    started_at: datetime | None
    duration_ms: int | None
    ended_by: EndedBy | None
    tags: list[str]
    scores: dict[str, Brief]


class Calls(BaseModel):
    total: int
    calls: list[Row]


class Group(BaseModel):
    kind: str
    calls: int
    scores: dict[str, Measure]


class RunRow(BaseModel):
    id: str
    started_ms: int
    plan_hash: str
    summary: str
    is_aa: bool
    verdict: str | None = Field(description="As it was when it finished. Null until then")


class RunDetail(BaseModel):
    """With the other fields of `earwitness runs show --json`, once it has finished."""

    model_config = ConfigDict(extra="allow")

    id: str
    verdict: str | None
    trials: int
    ended: int


def _row(scored: ScoredCall) -> dict[str, Any]:
    own = {name: getattr(scored.call, name, None) for name in Row.model_fields}
    scores = {
        name: {key: getattr(each, key) for key in Brief.model_fields}
        for name, each in scored.scores.items()
    }
    return own | {"kind": scored.call.caller_kind, "scores": scores}


@router.get("/calls", response_model=Calls, summary="A page of the calls that match")
def calls(given: Annotated[Paging, Query()], asked: Asked) -> Any:
    found = listing.page(
        given.selection(), given.sort, given.offset, given.limit, asked.mirror, asked.project
    )
    return {"total": found.total, "calls": list(map(_row, found.calls))}


@router.get("/calls/{id}", summary="A call, by our id or its source's")
def call(id: str, asked: Asked) -> Call:
    found = asked.call(id)
    return found.call.model_copy(update={"scores": found.scores})


@router.get("/calls/{id}/scores", summary="A call's scores, with their evidence")
def call_scores(id: str, asked: Asked) -> dict[str, Score]:
    return asked.call(id).scores


@router.get("/scores", summary="Each scorer's estimates, for each kind of caller")
def scores(given: Annotated[Filters, Query()], asked: Asked) -> list[Group]:
    found = summaries(given.selection(), asked.mirror, asked.project)
    return [Group(kind=kind, calls=count, scores=measures) for kind, count, measures in found]


@router.get("/runs", summary="Every run, newest first")
def runs(asked: Asked) -> list[RunRow]:
    return [RunRow(**each._asdict()) for each in run_results.runs(project=asked.project)]


@router.get("/runs/{id}", response_model=RunDetail, summary="A run's progress, or its result")
def run(id: str, asked: Asked) -> Any:
    try:
        record = run_results.stored(id, asked.project)
    except InputError as error:
        raise HTTPException(404, str(error)) from None
    found = {
        "id": record.id,
        "verdict": None,
        "trials": len(record.listing.trials),
        "ended": len(record.ended()),
    }
    if record.decisions:
        found |= json.loads(as_text(run_json(run_results.result_of(record, asked.project))))
    return found
