"""Raise an alert, and send it to a webhook or to Slack."""

from collections.abc import Sequence
from datetime import UTC, datetime
from html import escape
from typing import Any

from earwitness.core.alert import Alert
from earwitness.core.digest import digest
from earwitness.core.errors import EarwitnessError
from earwitness.core.task import OUTAGE_TRIES, Done, Failed, New, Task
from earwitness.net.keys import key_from
from earwitness.net.web import RefusedError, Web
from earwitness.store.database import now_ms
from earwitness.workflows.project import Project


def destinations(project: Project) -> dict[str, str]:
    """Each with the variable that holds its address."""
    settings = project.settings.alerts
    named = {"webhook": settings.webhook_env, "Slack": settings.slack_env}
    return {name: variable for name, variable in named.items() if variable}


def alert(project: Project, about: object, **told: Any) -> None:
    """One that is `about` the same thing as an earlier one is not raised again."""
    store, id_ = project.store, f"a{digest(told['kind'], about)}"
    if not store.alerts.latest(1, id_):
        raised = Alert(id=id_, raised_ms=now_ms(), **told)
        body = raised.model_dump_json().encode()
        store.tasks.add([New("alert", id_ + name, name, body) for name in destinations(project)])
        store.alerts.add(raised)


def message(raised: Alert, project: Project) -> dict[str, Any]:
    link = (project.settings.alerts.link or "").rstrip("/")
    examples = [
        {"id": call.id, "source": call.source, "source_id": call.source_id}
        | {"url": link and f"{link}/calls/{call.id}"}
        for call in (each.call for each in project.store.calls.get(raised.examples))
    ]
    return raised.model_dump(exclude={"raised_ms", "page"}) | {
        "raised_at": datetime.fromtimestamp(raised.raised_ms / 1000, UTC).isoformat(),
        "url": link and link + raised.page,
        "examples": examples,
    }


def _for_slack(told: dict[str, Any]) -> dict[str, Any]:
    """Slack reads `<`, `>` and `&` as its own, and an agent's name must not mention a channel."""

    def linked(url: str, words: str) -> str:
        return f"<{url}|{escape(words, False)}>" if url else escape(words, False)

    lines = [escape(told["text"], False)]
    if calls := [linked(each["url"], each["source_id"]) for each in told["examples"]]:
        lines.append(f"For example: {', '.join(calls)}")
    lines += [linked(told["url"], "Open the dashboard")] * bool(told["url"])
    return {"text": "\n".join(lines), "unfurl_links": False}


def send(tasks: Sequence[Task], project: Project) -> Done:
    done = Done({}, [])
    for task, body in project.store.tasks.bodies(tasks):
        if variable := destinations(project).get(task.subject):
            told = message(Alert.model_validate_json(body), project)
            if why := _post(variable, _for_slack(told) if task.subject == "Slack" else told):
                done.left[task.id] = Failed(f"the alert was not sent: {why}", OUTAGE_TRIES)
    return done


def _post(variable: str, body: dict[str, Any]) -> str | None:
    """Why it failed, in words that have no part of the address, which is a secret."""
    try:
        address = key_from(variable)
    except EarwitnessError as error:
        return str(error)
    try:
        with Web(allow_private=True, timeout_s=15, redirects=0) as web:
            web.post(address if "://" in address else f"://{address}", body)
    except RefusedError as error:
        return f"the address in {variable} answered {error.status}"
    except EarwitnessError:
        return f"the address in {variable} did not take it"
    return None
