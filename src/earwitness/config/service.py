"""The settings of `serve`, and of where a project is stored."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from earwitness.core.frozen import Frozen, Lower, Names

_PERIODS = {
    "hourly": "0 * * * *",
    "daily": "0 3 * * *",
    "weekly": "0 3 * * 1",
    "monthly": "0 3 1 * *",
}
Platform = Annotated[Literal["vapi", "retell", "elevenlabs", "twilio"], Lower]


def _cron(text: str) -> str:
    from croniter import croniter

    line = _PERIODS.get(text.strip().lower(), text)
    if not croniter.is_valid(line, second_at_beginning=True):
        raise ValueError(f"write {', '.join(_PERIODS)}, or a cron line such as '*/15 * * * *'")
    return line


class StorageSettings(Frozen):
    database_env: str | None = Field(
        default=None, description="The environment variable that holds a postgresql:// address"
    )
    audio: str | None = Field(
        default=None, pattern=r"^s3://[^@?\s]+$", description="Such as s3://bucket/folder"
    )


class IntakeSettings(Frozen):
    recordings: bool = Field(default=True, description="Whether to fetch calls' recordings")
    allow_private: bool = Field(default=False, description="Even from a private network")
    base_urls: dict[Platform, str] = Field(default={}, description="For a platform's other region")
    per_second: PositiveInt = Field(default=1000, description="The most requests from one sender")


class AlertSettings(Frozen):
    webhook_env: str | None = Field(default=None, description="The variable with its address")
    slack_env: str | None = Field(default=None, description="And with a Slack webhook's")
    link: str | None = Field(
        default=None, pattern=r"^https?://[^\s<>|]+$", description="The dashboard's address"
    )
    scorers: Names = Field(default=(), description="Those to watch, if not all")
    quiet_minutes: PositiveInt | None = Field(
        default=None, description="With no call for so long, alert. Otherwise past weeks decide"
    )


class Schedule(Frozen):
    pull: Platform | None = None
    run: str | None = Field(default=None, description="A plan's file")
    when: Annotated[str, AfterValidator(_cron)] | None = Field(
        default=None, description="hourly, daily, weekly, monthly or a cron line, in UTC"
    )
    on_change: Names = Field(
        default=(), description="Agents whose new model or prompt starts the run. * is any"
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.pull) == bool(self.run):
            raise ValueError("a schedule has either `pull` or `run`")
        if not (self.when or self.on_change) or (self.pull and self.on_change):
            raise ValueError("a schedule needs `when`; a run may have `on_change` too, or instead")
        return self
