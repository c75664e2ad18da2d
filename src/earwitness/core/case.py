"""A case: what to try, and what to expect. It is a frozen prefix of a real call, or a scenario."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from earwitness.core.frozen import InUtc, Names, Typed
from earwitness.core.scenario import Scenario


class Step(Typed):
    """One line of a conversation: words, an instruction, or a tool call."""

    caller: str | None = None
    agent: str | None = None
    system: str | None = None
    tool: str | None = None
    arguments: Any = None
    result: Any = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.caller, self.agent, self.system, self.tool].count(None) != 3:
            raise ValueError("each line has one of caller, agent, system and tool")
        return self


class ExpectedTool(Typed):
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict, description="It may have more")


def _tools(given: object) -> object:
    listed = given if isinstance(given, list | tuple) else [given]
    return [{"name": each} if isinstance(each, str) else each for each in listed]


def _one_or_listed(given: object) -> object:
    """Taken as one name, `book, cancel` would forbid nothing."""
    if isinstance(given, str) and "," in given:
        raise ValueError('put it in brackets: [one, another], or ["one, with its comma"]')
    return given


def _unless_denied(given: object) -> object:
    return None if str(given).strip().lower() in {"", "no", "false", "none"} else given


Forbidden = Annotated[Names, BeforeValidator(_one_or_listed)]


class Expect(Typed):
    """What code can check, with no model."""

    tools: Annotated[tuple[ExpectedTool, ...], BeforeValidator(_tools)] = Field(
        default=(), description="Each is called"
    )
    no_tools: Forbidden = Field(default=(), description="None is called. * is any")
    no_other_acts: bool = Field(default=False, description="Look-ups and notes are no acts")
    says: Names = Field(default=(), description="Each phrase is said")
    does_not_say: Forbidden = ()
    hangs_up: bool | None = None
    passes: Names = Field(default=(), description="None of these scorers fails the call so far")
    hears: dict[str, str] = Field(default_factory=dict, description="What the clip yields, by type")


class Source(Typed):
    call: str
    source_id: str
    turn: int
    redacted: bool = True


class Case(Typed):
    id: str = Field(default="", description="Its file's name")
    source: Source | None = None
    rule: str | None = Field(default=None, max_length=2000, description="One line, for a judge")
    expect: Expect = Expect()
    known_failure: Annotated[str | None, BeforeValidator(_unless_denied)] = Field(
        default=None, description="Why it may fail for now"
    )
    was: Literal["pass", "fail"] | None = Field(default=None, description="The original turn")
    now: Annotated[datetime, InUtc] | None = None
    language: str = "en"
    node: str | None = None
    variables: dict[str, Any] = Field(default_factory=dict)
    history: tuple[Step, ...] = ()
    clip: str | None = Field(default=None, description="The caller's last words, as a WAV file")
    clip_sha256: str | None = None
    original: tuple[Step, ...] = Field(default=(), description="No agent is shown this")
    results: tuple[Step, ...] = Field(default=(), description="More that tools may return")
    tools: tuple[Any, ...] = ()
    prompt: str | None = None
    scenario: Scenario | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.asks_agent or self.expect.hears):
            raise ValueError("it needs a `rule`, or something under `expect`")
        if bool(self.clip) != bool(self.expect.hears):
            raise ValueError("`clip` and `expect.hears` go together")
        return self

    @property
    def asks_agent(self) -> bool:
        """False if only the recogniser is under test."""
        expect = self.expect
        listed = expect.tools, expect.no_tools, expect.says, expect.does_not_say, expect.passes
        asks = self.rule or self.scenario or expect.no_other_acts or expect.hangs_up is not None
        return bool(asks or any(listed))

    @property
    def takes_any_words(self) -> bool:
        """As a guardrail does that was made of a turn in which the agent only spoke."""
        only_acts = Expect(no_other_acts=True, hangs_up=self.expect.hangs_up)
        return not (self.rule or self.scenario or self.expect.hangs_up) and self.expect == only_acts
