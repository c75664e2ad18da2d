"""One quick call, with a script."""

import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from earwitness.agents.definitions import Definition
from earwitness.agents.stepping import CrashError
from earwitness.core.agent import PRACTICE, AgentSettings, PracticeSettings
from earwitness.core.call import Call
from earwitness.core.caller import CallerSettings, Situation
from earwitness.core.errors import InputError, ProviderError
from earwitness.core.frozen import explain
from earwitness.core.listening import Reply
from earwitness.core.scenario import Impairments, Scenario
from earwitness.core.score import Score
from earwitness.simulation import transports
from earwitness.simulation.caller import beat_move, unsaid
from earwitness.simulation.channel import noise_files
from earwitness.workflows.call_grading import CallGrader
from earwitness.workflows.casting import cast
from earwitness.workflows.placing import Errand, Placer
from earwitness.workflows.project import Project

Line = str | os.PathLike[str] | Mapping[str, str]
"""Words to say, a path to play, or a line of a script, such as `{"press": "12#"}`."""


@dataclass(frozen=True)
class Script:
    """What `call` and `load` both take."""

    lines: Sequence[Line]
    protocol: str | None = None
    agent: Mapping[str, Any] | None = None
    """More of the agent's settings, such as `rate_hz`."""
    line: Mapping[str, Any] | None = None
    """A condition, such as `{"snr_db": 10}`."""
    caller_id: str | None = None
    answers: bool = False
    language: str | None = None
    greeting_s: float = 5
    wait_s: float = 10
    quiet_s: float = 1.5
    max_s: int = 600
    seed: int = 0


@dataclass(frozen=True)
class Called:
    call: Call
    scores: dict[str, Score]
    unsaid: int
    """How many lines the call ended before."""
    fault: str | None
    """How the agent broke the protocol."""

    @property
    def replies(self) -> tuple[Reply, ...]:
        """None of a call that is left out."""
        heard = self.call.listening
        return heard.replies if heard and not self.call.excluded else ()


def _agent(target: str, script: Script, project: Project) -> AgentSettings:
    given = dict(script.agent or {}) | ({"protocol": script.protocol} if script.protocol else {})
    if known := project.settings.agents.get(target):
        if not known.is_phoned:
            raise InputError(f"{target} takes text; to phone it, give it `call` and `protocol`")
        return AgentSettings.model_validate(known.model_dump(exclude_unset=True) | given)
    if target == PRACTICE:
        return AgentSettings(practice=PracticeSettings.model_validate(given))
    if target.lower().startswith("sip:"):
        given = {"protocol": "sip"} | given
    if "://" not in target and "protocol" not in given:
        raise InputError(
            "give an address such as ws://localhost:8000/ws, an agent's name, or practice; or "
            "else an id or a number, with its --protocol"
        )
    if "protocol" not in given and not target.startswith("http"):
        raise InputError(
            "say which protocol the agent speaks: --protocol twilio, pcm, pipecat or livekit"
        )
    return AgentSettings.model_validate({"call": target, "protocol": "twilio"} | given)


@contextmanager
def ready(
    target: str, script: Script, project: Project
) -> Iterator[tuple[Placer, Errand, dict[str, Any]]]:
    """A placer, the errand with its lines made, and what to label its calls with."""
    if not script.lines:
        raise InputError("give the caller something to do: --say TEXT, --play FILE or --press KEYS")
    lines = [script.lines] if isinstance(script.lines, str | os.PathLike) else script.lines
    beats = [{"play": os.fspath(each)} if isinstance(each, os.PathLike) else each for each in lines]
    try:
        agent, line = _agent(target, script, project), Impairments.model_validate(script.line or {})
        names = "caller_id", "answers", "max_s", "greeting_s", "wait_s", "quiet_s"
        stated = {name: getattr(script, name) for name in names}
        scenario = Scenario.model_validate({"script": beats} | stated)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    transports.check(agent, project.settings.sip)
    definition = Definition.from_files(agent, project.folder)
    placer, today = Placer(project, None, project.folder), datetime.now(UTC).date()
    think, caller = cast(CallerSettings(), project.folder, ("script", placer.voices.identity))
    situation = Situation(scenario, (), str(script.seed), today)
    who = placer.identity(agent, secrets.randbelow(10**6), script.caller_id)
    errand = Errand(
        agent,
        situation,
        think,
        who,
        line=line,
        noise=noise_files(line, Path()),
        definition=definition,
    )
    name = urlsplit(target).netloc or target
    labels = {"agent": name, "agent_version": agent.version, "simulated_caller": caller}
    labels |= {"stated_language": script.language} if script.language else {}
    with placer:
        mouth = placer.mouth(replace(errand, line=Impairments()))
        for at in range(len(beats)):  # so that a bad file is found before the agent is troubled
            mouth.voice(beat_move(situation, at))
        yield placer, replace(errand, agent=placer.reach(agent)), labels


def call(target: str, *lines: Line, project: Project | None = None, **options: Any) -> Called:
    """Phone an agent, hear out its greeting and its answer to each line, and store the call.

    `target` is an address, an agent's name, or `practice`. The options are those of the command.
    """
    project = project or Project()
    grader = CallGrader(project, set())
    with ready(target, Script(lines, **options), project) as (placer, errand, labels):
        try:
            talked = placer.talk(errand)
        except CrashError as error:
            raise ProviderError(str(error)) from None
        id_ = placer.keep(errand, talked, **labels)
    found = grader.scores(id_)
    assert found
    return Called(*found, len(unsaid(talked.situation)), talked.failure)
