"""Fill a run's trials with imported calls, for vendors that can be reached only by hand."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from earwitness.core.agent import AgentSettings, SetUpError, Turn
from earwitness.core.call import Call, Record
from earwitness.core.caller import Outcome, Placed
from earwitness.core.case import Case
from earwitness.core.errors import InputError
from earwitness.core.plan import Plan
from earwitness.core.run import Trial
from earwitness.core.scenario import filled
from earwitness.core.selection import Selection, selection_from_text
from earwitness.core.units import plural
from earwitness.workflows.project import Project

_OUTCOMES: dict[str | None, Outcome] = {
    "connection_lost": "dropped",
    "timeout": "silence",
    "agent": "agent_left",
}

_OUTCOMES_OF_CALLS = {"scores", "failing", "lacks", "words", "ended_by", "ended_reason"}
_MOVING = re.compile(r"(^|,)\s*(since|until|on)\s*=(?!\s*\d{4}-)")


def _is_fair(text: str) -> bool:
    chosen_by = selection_from_text(text).model_dump(exclude_defaults=True)
    return _OUTCOMES_OF_CALLS.isdisjoint(chosen_by) and not _MOVING.search(text)


class ByHand:
    """A call names its trial by its fields `case` and `condition`.

    The earliest calls are taken, so that none can be made again until it passes.
    """

    def __init__(
        self, plan: Plan, cases: Sequence[Case], arms: Mapping[str, AgentSettings], project: Project
    ) -> None:
        """`arms` are by code."""
        if not all(each.imported for each in arms.values()):
            raise InputError(
                "calls made by hand and calls that we place have different callers, and are never "
                "compared; make every arm's calls in the same way"
            )
        if moment := next((each for each in cases if not each.scenario), None):
            raise InputError(
                f"{moment.id} is a frozen turn, and a call made by hand takes a scenario"
            )
        for text in (str(each.imported) for each in arms.values()):
            if plan.registration and not _is_fair(text):
                raise InputError(
                    f"{text} could pass over a call that went badly; choose an arm's calls by "
                    "agent, version, tag, field or fixed date"
                )
        self._plan, self._cases, self._arms, self._project = plan, cases, arms, project
        self._calls: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self.unchosen = 0
        """Calls of its cases that are in no arm."""

    def find(self, used: set[str]) -> None:
        """`used` are the calls of earlier runs."""
        project, owners, kinds = self._project, dict[str, str](), set[str]()
        self._calls.clear()
        for code, arm in self._arms.items():
            if not (
                ids := [
                    e for e in project.ids(selection_from_text(str(arm.imported))) if e not in used
                ]
            ):
                continue
            cases, conditions = (
                project.store.calls.values_of(ids, each) for each in ("case", "condition")
            )
            for id_ in filter(cases.__contains__, ids):
                if owners.setdefault(id_, code) != code:
                    raise InputError(
                        f"the call {id_} is in two arms; choose each arm's calls apart"
                    )
                condition = conditions.get(id_, [""])[0] if self._plan.conditions else ""
                self._calls[code, cases[id_][0], condition].append(id_)
        ours = {each.id for each in self._cases}
        rest = [e for e in project.ids(Selection()) if e not in used and e not in owners]
        named, placed = (project.store.calls.values_of(rest, each) for each in ("case", "run"))
        runs = {each.id for each in project.store.runs.headings()}  # which log their own calls
        self.unchosen = sum(
            each[0] in ours and runs.isdisjoint(placed.get(id_, ())) for id_, each in named.items()
        )
        kinds = project.store.calls.headings(list(owners))[1] if owners else kinds
        if len(kinds) > 1:
            raise InputError(
                f"these calls have different kinds of caller: {'; '.join(sorted(kinds))}"
            )

    def _own(self, code: str) -> list[list[str]]:
        conditions = self._plan.conditions or [""]
        return [
            self._calls.get((code, case.id, each), [])
            for case in self._cases
            for each in conditions
        ]

    def check(self) -> None:
        for code, arm in self._arms.items():
            if not any(self._own(code)):
                raise InputError(
                    f"no new call matches {arm.imported} and has a field `case` such as "
                    f"{self._cases[0].id}; import them first"
                )

    def notes(self) -> Iterator[str]:
        counts = [len(each) - self._plan.repeats for code in self._arms for each in self._own(code)]
        if lacking := -sum(each for each in counts if each < 0):
            yield f"No call has been imported for {plural(lacking, 'trial')}."
        if spare := sum(each for each in counts if each > 0):
            yield f"{plural(spare, 'later call')} of a case that had one went unused."
        if self.unchosen:
            yield f"{plural(self.unchosen, 'call')} of these cases went to no arm."

    def turn(self, trial: Trial, case: Case) -> Turn:
        ids = self._calls.get((trial.arm, case.id, trial.condition), [])[trial.repeat - 1 :][:1]
        for stored in self._project.store.calls.get(ids):
            call = stored.call
            self._expect(call, case)
            placed = Placed(call=call.id, outcome=_OUTCOMES.get(call.ended_by, "finished"))
            return Turn(placed=placed, model=call.agent_version, hung_up=call.ended_by == "agent")
        raise SetUpError("no call was imported for it")

    def _expect(self, call: Call, case: Case) -> None:
        """What is right is the scenario's to say, and not the vendor's record's."""
        scenario = case.scenario
        assert scenario
        facts = scenario.facts | {
            name: fact for beat in scenario.beats for name, fact in beat.set.items()
        }
        wanted = filled(scenario.expected, {name: str(each.value) for name, each in facts.items()})
        wanted = dict.fromkeys(call.expected) | (wanted if self._plan.check_values else {})
        if wanted != call.expected:
            self._project.store.calls.add_record(call.id, Record(expected=wanted), "scenario")
