"""A plan: what to run, and what decides. A replay, an A/A test and a sweep are all plans."""

from itertools import product
from math import prod
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, ValidationError, model_validator

from earwitness.core.agent import AgentSettings
from earwitness.core.caller import CallerSettings, Mood, VoiceSettings
from earwitness.core.errors import InputError
from earwitness.core.frozen import Names, Typed, explain
from earwitness.core.metric import Metric, Percent, fraction
from earwitness.core.registration import Terms
from earwitness.core.scenario import Impairments

PASSED = "passed"
MAX_TRIALS, MAX_CONDITIONS = 1_000_000, 1000


def _amount(given: Any) -> float:
    """One that is written as a percentage stays a `Percent`."""
    try:
        amount = given if isinstance(given, Percent) else fraction(given, "it")
    except InputError as error:
        raise ValueError(str(error).removeprefix("it: ")) from None
    if amount <= 0:
        raise ValueError("it must be over 0")
    return amount


Amount = Annotated[float, PlainValidator(_amount, json_schema_input_type=float | str)]


class Condition(Impairments):
    variables: dict[str, Any] = Field(default_factory=dict, description="In place of a case's own")


def _named(given: object) -> object:
    names = [given] if isinstance(given, str) else given
    return {name: name for name in map(str, names)} if isinstance(names, list | tuple) else given


class Plan(Typed):
    """What to run and what decides, with the keys of a plan's file."""

    suite: Names = Field(min_length=1, description="Folders or files of cases")
    only: Names = Field(default=(), description="Just the cases with these ids. * is any text")
    arms: Annotated[
        dict[str, AgentSettings | str],
        BeforeValidator(_named, json_schema_input_type=dict[str, AgentSettings | str] | list[str]),
    ] = Field(min_length=1, max_length=26, description="Each an agent, or the name of one")
    baseline: str | None = Field(default=None, description="The arm that is unchanged")
    conditions: dict[str, Condition] = Field(default_factory=dict)
    matrix: dict[str, list[Any]] = Field(
        default_factory=dict, description="A condition for each way of choosing one from each list"
    )
    personas: Names = Field(default=(), description="Each scenario is played by each. all is all")
    caller: Annotated[
        CallerSettings,
        BeforeValidator(lambda given: given, json_schema_input_type=CallerSettings | Mood),
    ] = CallerSettings()
    voice: VoiceSettings | None = Field(default=None, description="By default, the project's")
    setup: str | None = Field(default=None, description="For scenarios with no hook of their own")
    reset: str | None = None
    check_values: bool = Field(default=True, description="Whether `expected` values are checked")
    registration: Terms | None = Field(default=None, description="For a bake-off")
    repeats: int = Field(default=1, ge=1, le=1000)
    scorers: Names = Field(default=(), description="To run on each trial, besides the metrics")
    metric: str | None = Field(default=None, description="With none, each case must pass")
    margin: Amount | None = Field(default=None, description="How much worse is still acceptable")
    threshold: Amount | None = Field(default=None, description="The least gain that is accepted")
    gates: Names = ()
    counters: Names = ()
    looks: int | None = Field(default=None, ge=2, le=20, description="So that it may stop early")
    tried: int = Field(default=1, ge=1, description="How many configurations these came from")
    seed: int = 0
    concurrency: int = Field(default=4, ge=1, le=256)

    @model_validator(mode="before")
    @classmethod
    def _check_agents_first(cls, given: Any) -> Any:
        """Left to the union, a mistake in an arm would be reported as its not being text."""
        arms = given.get("arms") if isinstance(given, dict) else None
        for name, arm in arms.items() if isinstance(arms, dict) else ():
            try:
                if isinstance(arm, dict):
                    AgentSettings.model_validate(arm)
            except ValidationError as error:
                raise ValueError(f"arms.{name}: {explain(error)}") from None
        return given

    @model_validator(mode="before")
    @classmethod
    def _spell_out_matrix(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(matrix := given.get("matrix"), dict)):
            return given
        lists = {k: v if isinstance(v, list | tuple) else [v] for k, v in matrix.items()}
        if not 0 < prod(map(len, lists.values())) <= MAX_CONDITIONS:
            raise ValueError(f"a matrix makes from 1 to {MAX_CONDITIONS:,} conditions")
        named = given.get("conditions") or {"": {}}
        if not (lists and isinstance(named, dict)):
            return given
        made = {}
        for (name, own), values in product(named.items(), product(*lists.values())):
            chosen = dict(zip(lists, values, strict=True))
            label = " ".join([name, *(f"{k}={v}" for k, v in chosen.items())]).strip()
            made[label] = own | chosen if isinstance(own, dict) else own or chosen
        return given | {"conditions": made, "matrix": {}}

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.baseline is not None and (self.baseline not in self.arms or len(self.arms) < 2):
            raise ValueError(
                f"the baseline must be one of two or more arms: {', '.join(self.arms)}"
            )
        if self.registration and (
            self.registration.vendors.keys() != self.arms.keys() or not self.metric
        ):
            raise ValueError(
                f"a registration needs a metric, and a vendor for each of {', '.join(self.arms)}"
            )
        given = [
            name
            for name in ("margin", "threshold", "gates", "counters", "looks")
            if getattr(self, name)
        ]
        if given and self.metric is None:
            raise ValueError(f"{given[0]} goes with a metric, such as `metric: {PASSED}`")
        if (self.margin or self.threshold) and (
            self.baseline is None or (self.margin and self.threshold)
        ):
            raise ValueError("give a margin or a threshold, and a baseline to measure it from")
        return self

    @property
    def candidates(self) -> list[str]:
        return [name for name in self.arms if name != self.baseline]

    @property
    def metrics(self) -> list[str]:
        """The names of all that is measured."""
        used = [*filter(None, [self.metric]), *self.gates, *self.counters]
        return list(
            dict.fromkeys([PASSED, *(Metric.parse(each).name for each in used), *self.scorers])
        )
