"""The settings of a project. All are optional."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field, ValidationError

from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, Lower, explain
from earwitness.core.listening import Side

FILE_NAME = "earwitness.yaml"
MAX_BYTES = 2**20
DEFAULT_MODEL = "base"

_OFF, _ON = {"off", "false", "no", "none"}, {"on", "true", "yes", ""}


def _switch(value: object) -> object:
    """`off` is None, and `on` is the default settings."""
    word = str(value).lower() if isinstance(value, str | bool) else None
    return None if word in _OFF else {} if word in _ON else value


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

    @classmethod
    def checked(cls, **settings: Any) -> "Settings":
        try:
            return cls(**settings)
        except ValidationError as error:
            raise InputError(explain(error)) from None


class _TextLoader(yaml.BaseLoader):
    """Every value stays as typed, so `0871234567`, `no` and `1.10` reach pydantic as text."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            # A few nested aliases can stand for gigabytes.
            raise yaml.MarkedYAMLError(
                problem="aliases (*name) are not supported", problem_mark=self.get_mark()
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value} is set twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_settings(folder: Path) -> Settings:
    path = folder / FILE_NAME
    if not path.exists():
        return Settings()
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: it is over 1 MB; move long lists into your own scorer")
    try:
        document = yaml.load(path.read_bytes(), _TextLoader) or {}
        if not isinstance(document, dict):
            raise InputError(f"{path}: write one setting a line, such as `caller: left`")
        return Settings.model_validate(
            {key: value for key, value in document.items() if value != ""}
        )
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
