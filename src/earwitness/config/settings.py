"""The settings of a project. All are optional."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from earwitness.config.service import AlertSettings, IntakeSettings, Schedule, StorageSettings
from earwitness.config.yaml_files import load_mapping
from earwitness.core.agent import AgentSettings
from earwitness.core.caller import VoiceSettings
from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, Lower, Names, explain
from earwitness.core.listening import Side

FILE_NAME = "earwitness.yaml"
DEFAULT_MODEL = "base"

_OFF, _ON = {"off", "false", "no", "none"}, {"on", "true", "yes", ""}


def _switch(value: object) -> object:
    """`off` is None, and `on` is the default settings."""
    word = str(value).lower() if isinstance(value, str | bool) else None
    return None if word in _OFF else {} if word in _ON else value


def _unless_off(value: object) -> object:
    return None if _switch(value) is None else value


def _share(value: object) -> object:
    is_percent = isinstance(value, str) and value.strip().endswith("%")
    return float(str(value).strip()[:-1]) / 100 if is_percent else value


class TranscriberSettings(Frozen):
    model: str | None = Field(
        default=None,
        description="A Whisper size, hub name or folder; with base_url, the endpoint's model",
    )
    base_url: str | None = Field(
        default=None, description="An OpenAI-compatible endpoint. Audio is sent there"
    )
    api_key_env: str | None = Field(
        default=None, description="The environment variable that holds the endpoint's key"
    )
    word_times: bool = Field(
        default=True, description="Whether the endpoint can return the times of words"
    )
    use: str | None = Field(default=None, description="Your own transcriber, as module:object")


class JudgeModel(Frozen):
    model: str = Field(description="The endpoint's name for it")
    base_url: str = Field(description="An OpenAI-compatible endpoint. Transcripts are sent there")
    api_key_env: str | None = Field(default=None, description="The variable that holds its key")
    hears: bool = Field(default=False, description="It judges the agent's audio, and no text")
    temperature: Annotated[float | None, BeforeValidator(_unless_off)] = 0
    input_price: NonNegativeFloat | None = Field(default=None, description="Of a million tokens")
    output_price: NonNegativeFloat | None = Field(default=None, description="Of a million tokens")


class JudgeSettings(Frozen):
    models: tuple[JudgeModel, ...] = Field(min_length=1, max_length=9)
    agent_model: str | None = Field(default=None, description="To flag a judge of its family")
    concurrency: int = Field(default=4, ge=1, le=64)
    timeout_s: PositiveFloat = 120
    reply_tokens: PositiveInt = Field(default=4000, description="The most for one reply")
    max_tokens: PositiveInt = Field(default=20_000_000, description="The most for one `score`")
    max_cost: PositiveFloat | None = Field(default=None, description="The most for one `score`")
    sample: Annotated[float, BeforeValidator(_share)] = Field(
        default=1, gt=0, le=1, description="The share of production calls that are judged"
    )
    daily_tokens: PositiveInt | None = Field(default=None, description="The most for `serve`")
    daily_cost: PositiveFloat | None = Field(default=None, description="The most for `serve`")

    @model_validator(mode="after")
    def _cost_needs_prices(self) -> Self:
        unpriced = any(None in (m.input_price, m.output_price) for m in self.models)
        for name in "max_cost", "daily_cost":
            if getattr(self, name) and unpriced:
                raise ValueError(f"{name} needs each model's input_price and output_price")
        return self

    @property
    def has_daily_budget(self) -> bool:
        return bool(self.daily_tokens or self.daily_cost)


class RedactionSettings(Frozen):
    keep: Names = Field(default=(), description="Your own numbers, addresses and names")
    names: Names = Field(default=(), description="More names to replace wherever they are")


class SipSettings(Frozen):
    numbers: Names = Field(default=(), description="All that may be dialled")
    trunk: str | None = Field(default=None, description="Its host, and port if not 5060")
    username: str | None = None
    password_env: str | None = Field(default=None, description="The variable that holds it")
    caller_id: str | None = Field(default=None, description="A number that the trunk accepts")
    public_address: Annotated[IPv4Address | None, Field(description="Ours, behind a NAT")] = None


class Settings(Frozen):
    caller: Annotated[Side | None, Lower] = Field(
        default=None, description="The caller's channel in stereo recordings"
    )
    language: str | None = Field(default=None, description="For calls whose record names none")
    agent: str | None = Field(default=None, description="For calls whose record names none")
    agent_version: str | None = Field(default=None, description="For calls whose record names none")
    transcriber: Annotated[
        TranscriberSettings | None,
        BeforeValidator(_switch, json_schema_input_type=TranscriberSettings | bool | str),
    ] = TranscriberSettings()
    scorers: dict[
        str,
        Annotated[
            dict[str, Any] | None,
            BeforeValidator(_switch, json_schema_input_type=dict[str, Any] | bool | str),
        ],
    ] = Field(
        default={}, description="Each scorer's settings, or off. Your own has use: module:function"
    )
    agents: dict[str, AgentSettings] = Field(
        default={}, description="To replay against or call, by name"
    )
    voice: VoiceSettings = Field(default=VoiceSettings(), description="Simulated callers'")
    sip: SipSettings = SipSettings()
    roles: dict[str, str] = Field(default={}, description="Who a label is, such as bot: agent")
    importers: Names = Field(default=(), description="Your own, each as module:function")
    redaction: RedactionSettings = RedactionSettings()
    retention_days: PositiveInt | None = Field(
        default=None, le=36_500, description="Older calls are erased"
    )
    packs: Names = Field(default=(), description="YAML files of more scorers, such as rules")
    judges: Annotated[JudgeSettings | None, BeforeValidator(_unless_off)] = None
    facts: str | None = Field(
        default=None, description="module:function, from a call to the system of record's facts"
    )
    known_answers: dict[str, Names] = Field(
        default={}, description="Stored calls, each with scores that it must get, as reply_gap>1500"
    )
    storage: StorageSettings = StorageSettings()
    intake: IntakeSettings = IntakeSettings()
    alerts: AlertSettings = AlertSettings()
    schedules: tuple[Schedule, ...] = Field(default=(), max_length=100)

    @classmethod
    def checked(cls, **settings: Any) -> Settings:
        try:
            return cls(**settings)
        except ValidationError as error:
            raise InputError(explain(error)) from None


def load_settings(folder: Path) -> Settings:
    path = folder / FILE_NAME
    given = load_mapping(path) if path.exists() else {}
    if "agents" in given:  # their options go to a server as they are typed
        given["agents"] = load_mapping(path, typed=True)["agents"] or {}
    try:
        return Settings.model_validate({key: value for key, value in given.items() if value != ""})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
