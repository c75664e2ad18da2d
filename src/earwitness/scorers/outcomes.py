"""How a call came out: whether it stayed with the agent, and whether that settled the matter."""

import re
from datetime import UTC, datetime, timedelta

from pydantic import PositiveFloat

from earwitness.core.call import Call
from earwitness.core.score import Score
from earwitness.core.scorer import LATER_CALLS, SCORE, scorer
from earwitness.scorers import actions
from earwitness.scorers.conversation import SPOKEN, Conversation, conversation, unreadable
from earwitness.scorers.events import is_closed
from earwitness.tables.cells import name, outcome

MATTERS = ("matter", "issue", "intent", "topic")
"""The facts or fields that say what a call was about."""
_FINISHED = ("resolved", "completed", "task completed", "task finished")
_BROKE = re.compile(r"error|fail|pipeline-", re.IGNORECASE)
_NO_PERSON = re.compile(r"voice.?mail|ivr.reached|machine.detected", re.IGNORECASE)


def _stated(call: Call, names: tuple[str, ...]) -> str | None:
    known = {actions.spaced(key): value for key, value in (call.fields | call.facts).items()}
    return next((str(known[each]) for each in names if known.get(each) not in (None, "")), None)


def matter(call: Call, intent: Score | None) -> str | None:
    tagged = intent.value if intent and intent.value != "other" else None
    return _stated(call, MATTERS) or (None if tagged is None else str(tagged))


def _unknown(call: Call, talk: Conversation) -> str | None:
    """A reason alone may be that nobody picked up, and such a call was never the agent's."""
    if _NO_PERSON.search(call.ended_reason or ""):
        return "it reached a machine, and no person"
    known = call.ended_by or talk.transferred or talk.transfers or call.tools_logged
    return "nothing says how the call ended" if not known and unreadable(talk) else None


def _left_agent(call: Call, talk: Conversation) -> bool:
    """An attempt counts, since the agent could not deal with the call whether or not it worked."""
    by_tool = any(map(actions.is_transfer, call.tool_calls))
    return talk.transferred or by_tool or outcome(_stated(call, ("transferred",)) or "") == "1"


@scorer(needs={*SPOKEN, "tools_logged", "facts", "fields"})
def contained(call: Call) -> Score:
    """The call ended with no transfer to a person. That is so even if the caller gave up."""
    talk = conversation(call)
    if why := _unknown(call, talk):
        return Score.not_applicable(why)
    if not _left_agent(call, talk):
        return Score.of(True, "there was no transfer")
    return Score.of(
        False, "it was transferred", at=[each for _, each in talk.transfers], findings=[]
    )


def _unfinished(call: Call, talk: Conversation) -> str | None:
    if (fact := outcome(_stated(call, _FINISHED) or "")) in {"0", "1"}:
        return "the system of record shows the task unfinished" if fact == "0" else None
    if (task := call.scores.get("task_correct")) and task.status == "ok":
        return None if task.value else f"the task was not done right: {task.reason}"
    if _BROKE.search(call.ended_reason or ""):
        return f"it ended with {call.ended_reason}"
    if call.said and not call.said.agent_only and not call.said.by("caller"):
        return "the caller never spoke"
    if call.ended_by == "agent":
        early = call.scores.get("no_early_hangup")
        return "the agent hung up early" if early and early.value is False else None
    if not unreadable(talk) and is_closed(talk):
        return None
    if call.ended_by == "caller":
        return "the caller hung up, and nothing shows that the task was finished"
    return "nothing shows that the task was finished"


@scorer(
    needs={
        *SPOKEN,
        "tools_logged",
        "facts",
        "fields",
        "caller_key",
        "reported_duration_ms",
        "listening",
        LATER_CALLS,
    }
    | {SCORE + each for each in ("task_correct", "no_early_hangup", "intent")}
)
def resolved(call: Call, *, window_hours: PositiveFloat = 72) -> Score:
    """Contained, finished, and with no callback about the same matter within 72 hours."""
    talk = conversation(call)
    if call.caller_key is None or call.started_at is None:
        return Score.not_applicable("it takes the caller's number and the time, to see a callback")
    if why := _unknown(call, talk):
        return Score.not_applicable(why)
    closes = call.started_at + timedelta(hours=window_hours, milliseconds=call.duration_ms or 0)
    # Failures are known sooner than successes, so counting them early would lower the rate.
    if datetime.now(UTC) < closes:
        return Score.pending("the caller may yet call back", due=closes)
    if (
        (task := call.scores.get("task_correct"))
        and task.status == "error"
        and not _stated(call, _FINISHED)
    ):
        return Score.error(f"task_correct: {task.reason}")
    ours = matter(call, call.scores.get("intent"))
    callbacks = [
        each
        for each in call.later_calls
        if each.started_at <= closes
        and each.direction != "outbound"
        and (ours is None or each.matter is None or name(ours) == name(each.matter))
    ]
    lost_to = dict.fromkeys(["transferred", "unfinished", "called back"], False)
    if _left_agent(call, talk):
        reason, lost_to["transferred"] = "it was transferred", True
    elif why := _unfinished(call, talk):
        reason, lost_to["unfinished"] = why, True
    elif callbacks:
        hours = (callbacks[0].started_at - call.started_at).total_seconds() / 3600
        about = (
            f"about {ours}" if ours and callbacks[0].matter else "on a matter not known to differ"
        )
        reason = (
            f"the caller was back {hours:.0f} hours later, {about}, in {callbacks[0].source_id}"
        )
        lost_to["called back"] = True
    else:
        reason = f"it was finished, and no callback came in {window_hours:g} hours"
    return Score.of(not any(lost_to.values()), reason, parts=lost_to)
