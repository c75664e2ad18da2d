"""A rater's queue. Nothing that is sent from here names a call, an arm or a judge's answer."""

from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response

from earwitness.core.labelling import Item, Round, person
from earwitness.web.asking import Asked, Asking, Form, onward
from earwitness.workflows import rounds
from earwitness.workflows.blind import blind

router = APIRouter(prefix="/queue", include_in_schema=False)


def _rater(asked: Asking) -> tuple[str, str]:
    """Their name, and the query that says so where nobody signs in."""
    named = asked.request.query_params.get("rater")
    if not asked.request.state.signs_in:
        name = person(named or asked.by)
        return name, f"?{urlencode({'rater': name})}"
    if named and person(named) != asked.by:
        raise HTTPException(403, "a queue opens only for its own rater")
    return asked.by, ""


def _item(id_: str, asked: Asking) -> tuple[Item, Round]:
    item = asked.project.store.labels.item(id_)
    round_ = rounds.round_named(item.round_id, asked.project) if item else None
    if item is None or round_ is None or _rater(asked)[0] not in round_.raters:
        raise HTTPException(404, "that is not in your queue")
    return item, round_


@router.get("")
def queue_page(asked: Asked) -> Response:
    (name, query), project = _rater(asked), asked.project
    own = [each for each in project.store.labels.rounds() if name in each.raters]
    queues = [(each.rubric.scorer, rounds.queue(each, name, project)) for each in own]
    shown = [
        (
            scorer,
            len(items),
            sum(label is not None for _, label in items),
            min(items, key=lambda each: each[1] is not None)[0].id,
        )
        for scorer, items in queues
        if items
    ]
    return asked.page("queue", rater=name, query=query, queues=shown)


@router.get("/{id_}")
def item_page(id_: str, asked: Asked) -> Response:
    (name, query), (item, round_) = _rater(asked), _item(id_, asked)
    items = rounds.queue(round_, name, asked.project)
    at = [each for each, _ in items].index(item)
    return asked.page(
        "item",
        rater=name,
        query=query,
        id=item.id,
        call=blind(item, round_, asked.project),
        rubric=round_.rubric,
        withheld=round_.rubric.with_prompt and not round_.shows_prompt,
        label=items[at][1],
        number=at + 1,
        count=len(items),
        done=sum(label is not None for _, label in items),
        before=items[at - 1][0].id if at else None,
        after=items[(at + 1) % len(items)][0].id,
    )


@router.get("/{id_}/audio")
def item_audio(id_: str, asked: Asked) -> Response:
    return asked.sound(next(asked.project.store.calls.get([_item(id_, asked)[0].call_id])).call)


@router.post("/{id_}")
def put_label(id_: str, form: Form, asked: Asked) -> Response:
    (name, query), (item, round_), project = _rater(asked), _item(id_, asked), asked.project
    answers = {each: form.get(f"answer-{at}", "") for at, each in enumerate(round_.rubric.criteria)}
    rounds.put_labels(
        round_, name, [(item, round_.rubric.score(answers, form.get("note", "")))], project
    )
    items = rounds.queue(round_, name, project)
    at = [each for each, _ in items].index(item)
    left = [each.id for each, label in items[at:] + items[:at] if label is None]
    return onward(f"/queue/{left[0]}{query}" if left else f"/queue{query}")
