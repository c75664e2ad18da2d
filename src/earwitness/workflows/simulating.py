"""One trial of a scenario: the hooks, the conversation, and the stored call."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from earwitness.agents.own import theirs
from earwitness.agents.stepping import CrashError
from earwitness.config.plugins import load_object
from earwitness.core.agent import SetUpError, Turn
from earwitness.core.call import NOTHING_RECORDED
from earwitness.core.caller import Placed, Situation, Visit
from earwitness.core.case import Case
from earwitness.core.digest import file_sha256
from earwitness.core.errors import ProviderError
from earwitness.core.plan import Condition, Plan
from earwitness.core.run import Trial
from earwitness.core.scenario import Impairments, Scenario, filled
from earwitness.core.units import plural
from earwitness.scorers.expectations import as_call
from earwitness.simulation import rules
from earwitness.simulation.caller import beat_move, unsaid, why_ended
from earwitness.simulation.channel import noise_files
from earwitness.simulation.conversing import converse
from earwitness.simulation.rehearsal import Rehearsed, rehearse
from earwitness.simulation.texting import Texting
from earwitness.simulation.transports.telephone import caller_id
from earwitness.simulation.values import kind_of_fact
from earwitness.workflows.casting import cast
from earwitness.workflows.placing import OF_PLATFORM, Errand, Placer, Talked
from earwitness.workflows.progress import Progress
from earwitness.workflows.project import Project, cores
from earwitness.workflows.trials import Arm, moment_of

GARBLED = "the caller's voice garbles the {}, by its self-test"
_HOOK_S = 120
_ENDINGS = {
    "agent_left": "agent",
    "dropped": "connection_lost",
    "silence": "timeout",
    "out_of_turns": "timeout",
}


def _scenario(case: Case) -> Scenario:
    assert case.scenario
    return case.scenario


class Simulator:
    """It is cheap to make. `started` loads the models and starts the processes."""

    def __init__(
        self,
        plan: Plan,
        cases: Sequence[Case],
        arms: Mapping[str, Arm],
        folder: Path,
        project: Project,
        names: Mapping[str, str],
    ) -> None:
        self._names = names
        self._plan, self._cases, self._arms, self._folder = plan, cases, arms, folder
        self._placer, self._project = Placer(project, plan.voice, folder), project
        self.is_phoned = any(each.settings.is_phoned for each in arms.values())
        if self.is_phoned:
            self._placer.open_ears()
        ears = self._placer.ears
        senses = (self._placer.voices.identity, ears and ears.name) if self.is_phoned else "text"
        self._think, self.caller = cast(plan.caller, folder, senses)
        named = {hook for each in map(_scenario, cases) for hook in (each.setup, each.reset)}
        named |= {plan.setup, plan.reset}
        self._hooks: dict[str, Any] = {name: load_object(name, folder) for name in named if name}
        lines = [*plan.conditions.values(), *(_scenario(each).manner.line for each in cases)]
        self._noise = {each.noise: noise_files(each, folder) for each in lines if self.is_phoned}
        self.noise_digests = sorted({file_sha256(p) for each in self._noise.values() for p in each})
        self._agents = {code: arm.settings for code, arm in arms.items()}
        self._rehearsed: dict[str, Rehearsed] = {}
        self._serial = secrets.randbelow(10**6)

    def notes(self) -> Iterator[str]:
        scenarios = list(map(_scenario, self._cases))
        is_trunks = any(
            caller_id(each, self._project.settings.sip) for each in self._agents.values()
        )
        if fixed := sum(bool(is_trunks or each.caller_id) for each in scenarios):
            yield (
                f"The trials of {plural(fixed, 'case')} share a caller_id, so the agent may "
                "remember one in the next."
            )
        if not self._plan.check_values and any(each.expected for each in scenarios):
            yield "What the agent captured was not checked, since check_values is off."
        if not self.is_phoned:
            yield "These calls are text alone: no voice, timing, overlap or line is tested."
        elif lacking := {
            str(v) for s in scenarios if not self._placer.voices.has(v := s.manner.voice)
        }:
            yield f"The usual voice stands in for {', '.join(sorted(lacking))}; set voice.names."
        if missed := {name for each in self._rehearsed.values() for name in each.sounds_like}:
            yield (
                f"In the self-test, our own recogniser missed {plural(len(missed), 'name')}. "
                "That leaves nothing out."
            )

    @contextmanager
    def started(self, progress: Progress) -> Iterator[None]:
        with ExitStack() as stack:
            if self.is_phoned:
                placer = stack.enter_context(self._placer)
                pool = stack.enter_context(ThreadPoolExecutor(cores()))
                stack.callback(pool.shutdown, cancel_futures=True)
                for done, _ in enumerate(pool.map(self._rehearse, self._cases)):
                    progress("Testing the caller", done, len(self._cases))
                self._agents = {code: placer.reach(each) for code, each in self._agents.items()}
            yield

    def _situation(self, case: Case, seed: str) -> Situation:
        found = self._rehearsed.get(case.id, Rehearsed())
        today = (case.now or datetime.now(UTC)).date()
        known = found.sounds_like, frozenset(found.garbled)
        return Situation(_scenario(case), (), seed, today, case.language, self.is_phoned, *known)

    def _rehearse(self, case: Case) -> None:
        """Lines that can be foreseen are made too, so that the caller need not wait for them."""
        scenario, voices, ears = _scenario(case), self._placer.voices, self._placer.ears
        found = rehearse(scenario, case.language, voices, ears) if ears else Rehearsed()
        self._rehearsed[case.id], situation = found, self._situation(case, "")
        moves = [beat_move(situation, at) for at, _ in enumerate(scenario.beats)]
        if not (scenario.script or self._plan.caller.model or voices.is_recorded):
            moves += [
                rules.opening(situation),
                *(rules.answer(situation, [n]) for n in scenario.facts),
            ]
            moves += map(rules.line, ["yes", "goodbye", "wrong"])
        for move in moves:
            if move.text and not move.play:
                voices.say(
                    move.text, 8000, scenario.manner.voice, scenario.manner.speed, found.exact
                )

    def turn(self, number: int, trial: Trial, case: Case, path: Path, run: str, name: str) -> Turn:
        """`name` is what its call says of the arm, which in a blind run is its code."""
        scenario, found = _scenario(case), self._rehearsed.get(case.id, Rehearsed())
        for fact in found.garbled.values():
            if kind_of_fact(scenario, fact) != "name":
                raise SetUpError(GARBLED.format(fact))
        condition = self._plan.conditions.get(trial.condition, Condition())
        line = condition.over(scenario.manner.line) if self.is_phoned else Impairments()
        errand = Errand(
            self._agents[trial.arm],
            self._situation(case, f"{self._plan.seed} {case.id} {trial.condition} {trial.repeat}"),
            self._think,
            self._placer.identity(
                self._agents[trial.arm], self._serial + number, scenario.caller_id
            ),
            path.parent,
            case.variables | condition.variables,
            line,
            self._noise.get(line.noise, ()),
            found,
            self._arms[trial.arm].definition,
            case,
            moment_of(case),
        )
        visit = Visit(
            case.id, self._names[trial.arm], *errand.who, errand.situation.facts, errand.variables
        )
        try:
            errand = replace(
                errand, variables=errand.variables | (self._hook(scenario, "setup", visit) or {})
            )
            talked, turn = self._talk(errand, case, trial)
        except BaseException:
            with suppress(SetUpError):
                self._hook(scenario, "reset", visit)
            raise
        held = self._hook(scenario, "reset", replace(visit, variables=errand.variables))
        labels = {
            "run": run,
            "case": case.id,
            "condition": trial.condition,
            "persona": scenario.persona,
        }
        said = " ".join(each.text for each in talked.situation.moves)
        spelt = [
            GARBLED.format(f"spelling of the {n}") for w, n in found.garbled.items() if w in said
        ]
        # As text, a tool's call is answered by us, and so never comes to the back end.
        is_reached = self.is_phoned or not talked.record.get("tool_calls")
        hidden = OF_PLATFORM if self._plan.registration else ()
        fields = {k: v for k, v in talked.record.get("fields", {}).items() if k not in hidden}
        call = self._placer.keep(
            errand,
            talked,
            agent=name,
            agent_version=None
            if self._plan.registration
            else self._arms[trial.arm].settings.version,
            simulated_caller=self.caller,
            stated_language=case.language,
            expected=filled(scenario.expected, talked.situation.facts)
            if self._plan.check_values
            else {},
            facts={NOTHING_RECORDED: True} if held == {} and is_reached else held or {},
            fields=fields | {k: v for k, v in labels.items() if v},
            excluded=talked.record.get("excluded") or next(iter(spelt), None),
        )
        placed = Placed(
            call=call,
            outcome=talked.outcome,
            unsaid=len(unsaid(talked.situation)),
            caller_tokens=sum(each.tokens for each in talked.situation.moves),
        )
        return turn.model_copy(
            update={
                "placed": placed,
                "failure": talked.failure,
                "hung_up": talked.record["ended_by"] == "agent",
            }
        )

    def _hook(self, scenario: Scenario, which: str, visit: Visit) -> dict[str, Any] | None:
        if not (name := getattr(scenario, which) or getattr(self._plan, which)):
            return None
        try:
            given = theirs(lambda: self._hooks[name](visit), _HOOK_S)
        except CrashError as error:
            raise SetUpError(f"the {which} hook failed: {error}") from None
        if not isinstance(given, Mapping | None):
            raise SetUpError(f"the {which} hook must return a dictionary, or None")
        return (
            None if given is None else dict(to_jsonable_python(dict(given), serialize_unknown=True))
        )

    def _talk(self, errand: Errand, case: Case, trial: Trial) -> tuple[Talked, Turn]:
        try:
            if not self.is_phoned:
                return self._text(errand, case, trial)
            manner = errand.situation.scenario.manner
            if not errand.situation.scenario.script:
                self._placer.voices.warm(manner.voice, manner.speed)
            return self._placer.talk(errand), Turn()
        except CrashError as error:
            record = {"ended_by": "connection_lost", "started_at": datetime.now(UTC)}
            return Talked(errand.situation, "dropped", record, str(error)), Turn()
        except ProviderError as error:
            raise SetUpError(f"our caller failed: {error}") from None

    def _text(self, errand: Errand, case: Case, trial: Trial) -> tuple[Talked, Turn]:
        if (agent := self._arms[trial.arm].agent) is None:
            raise SetUpError("a scenario needs an agent, and this is only a recogniser")
        texting = Texting(agent, case, replace(moment_of(case), variables=errand.variables))
        situation, outcome = converse(errand.situation, texting, errand.think)
        counts = [each.tokens for each in texting.turns if each.tokens]
        turn = Turn(
            steps=tuple(texting.steps),
            model=next((each.model for each in texting.turns if each.model), None),
            tokens=(sum(a for a, _ in counts), sum(b for _, b in counts)) if counts else None,
        )
        call, acts = as_call(case, turn), texting.acts
        record = {
            name: getattr(call, name)
            for name in ("supplied", "tool_calls", "tools_logged", "prompt")
        }
        hung_up = any(each.hung_up for each in texting.turns) or call.ended_by
        record |= {
            "caller_acts": tuple(acts),
            "started_at": case.now or datetime.now(UTC),
            "ended_by": _ENDINGS.get(outcome, "agent" if hung_up else "caller"),
        }
        record["ended_reason"] = why_ended(situation.scenario, outcome)
        return Talked(situation, outcome, record, texting.failure), turn
