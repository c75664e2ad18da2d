"""Try a configured agent once, and say which part is at fault if it fails. Nothing is stored."""

from collections.abc import Iterator
from pathlib import Path

from earwitness import simulation
from earwitness.agents import agent_for
from earwitness.agents.stepping import CrashError
from earwitness.audio import symptoms
from earwitness.core.agent import PRACTICE, AgentSettings, Moment, SetUpError
from earwitness.core.errors import EarwitnessError, InputError
from earwitness.core.units import either
from earwitness.line.orders import Ended
from earwitness.simulation import transports
from earwitness.simulation.tools import Results
from earwitness.workflows.calling import Script, ready
from earwitness.workflows.doctor import Check
from earwitness.workflows.project import Project

HELLO = Path(simulation.__file__).with_name("hello.ogg")
_WORDS = "Hello, can you hear me? What can you help me with?"
_REFUSALS = {
    **dict.fromkeys(
        (401, 403, 407), ("key", "Check that it is this account's, and may place calls")
    ),
    402: ("key", "Check the account's credit"),
    **dict.fromkeys((404, 604), ("address", "Check the path, the id or the number")),
    **dict.fromkeys(
        (429, 480, 486, 600, 603), ("capacity", "It is busy, or the account is at a limit")
    ),
    **dict.fromkeys((415, 488, 606), ("audio format", "")),
}
_HEARS_NOTHING = "Check that it takes {}, and that its recogniser and model have their keys"


def examine(name: str, project: Project) -> list[Check]:
    """The checks end at the first that fails."""
    known = project.settings.agents
    if (agent := known.get(name)) is None and name != PRACTICE:
        raise InputError(f"there is no agent {name}; choose {either([*known, PRACTICE])}")
    found = []
    try:
        phoned = agent is None or agent.is_phoned
        for check in _spoken_to(name, project) if phoned else _written_to(known[name], project):
            found.append(check)
            if check.status == "fail":
                break
    except (EarwitnessError, CrashError) as error:
        found.append(_refused(error))
    return found


def _refused(error: Exception) -> Check:
    if isinstance(error, InputError):
        return Check(
            "key" if "environment variable" in str(error) else "settings", "fail", str(error)
        )
    status = getattr(error, "status", None)
    usual = (
        ("settings", "")
        if isinstance(error, SetUpError)
        else ("address", "Check that it is running")
    )
    part, cure = _REFUSALS.get(status or 0, usual)
    return Check(part, "fail", f"{str(error).rstrip('.')}. {cure}".removesuffix(". "))


def _written_to(settings: AgentSettings, project: Project) -> Iterator[Check]:
    if settings.imported or (agent := agent_for(settings, project.folder)) is None:
        yield Check("settings", "note", "it has no agent to try")
        return
    moment = Moment([{"role": "user", "content": _WORDS}], None, [], {}, None, None)
    if failure := agent.respond(moment, Results(None)).failure:
        yield Check("reply", "fail", failure)
    else:
        yield Check("reply", "ok", "it answered a message")


def _spoken_to(name: str, project: Project) -> Iterator[Check]:
    """It asks twice, since what follows the first time may be a late greeting."""
    with ready(name, Script([HELLO] * 2, max_s=120), project) as (placer, errand, _):
        talked = placer.talk(errand)
    assert talked.ended
    yield Check("address", "ok", f"it took a call by {errand.agent.protocol}")
    yield Check("key", "ok", "nothing was refused")
    yield from _heard(errand.agent, talked.ended, is_answered=talked.outcome != "silence")
    if record := talked.record["fields"].get("platform_record"):
        is_lost = record.startswith("not fetched")
        yield Check("record", "note" if is_lost else "ok", record if is_lost else "it was fetched")


def _heard(agent: AgentSettings, ended: Ended, *, is_answered: bool) -> Iterator[Check]:
    format_ = transports.format_of(agent)
    named = f"{'mu-law' if format_.width == 1 else '16-bit PCM'} at {format_.rate_hz:,} Hz"
    if ended.faults:
        yield Check("protocol", "fail", "; ".join(ended.faults))
    if not symptoms.is_audible(ended.played, format_):
        cause = "It sent only silence" if ended.played else "It sent no audio"
        cause += f", and {ended.reason or 'hung up'}" * (ended.by in {"agent", "connection_lost"})
        is_hidden = agent.protocol == "sip" and not ended.played
        cure = "Behind a NAT, set sip.public_address" if is_hidden else _HEARS_NOTHING.format(named)
        yield Check("audio", "fail", f"{cause}. {cure}")
    if agent.protocol != "sip" and symptoms.is_garbled(ended.played, format_):
        yield Check(
            "audio format", "fail", f"Its audio is noise when read as {named}, with no header"
        )
    paced_hz = agent.protocol in {"pcm", "twilio"} and symptoms.paced_rate(ended.arrivals, format_)
    if paced_hz and paced_hz != format_.rate_hz:
        # An agent may send faster than real time on purpose, but none sends slower.
        yield Check(
            "audio format",
            "fail" if paced_hz < format_.rate_hz else "note",
            f"Its audio comes at the pace of {paced_hz:,} Hz, and is played as {named}"
            + f". If that is its rate, set rate_hz: {paced_hz}" * (agent.protocol == "pcm"),
        )
    else:
        yield Check("audio format", "ok", named)
    if is_answered and len(ended.said) == 2 and ended.by == "caller":
        yield Check("reply", "ok", "it answered a spoken question")
    elif ended.by in {"agent", "connection_lost"}:
        yield Check("reply", "fail", f"It spoke, and then {ended.reason or 'hung up'}")
    else:
        yield Check(
            "reply", "fail", f"It spoke, but did not answer. {_HEARS_NOTHING.format(named)}"
        )
