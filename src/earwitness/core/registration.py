"""What a bake-off fixes before any result: who evaluates whom, on what, and what decides."""

import hashlib
import json
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, model_validator

from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, Names, Typed
from earwitness.core.metric import Metric, fraction

DEMONSTRATION = "demonstration, not an independent evaluation"
Text = Annotated[str, Field(min_length=1, max_length=2000)]


def _claimed(given: Any) -> dict[str, float]:
    try:
        return {name: float(fraction(given[name], Metric.parse(name).name)) for name in given}
    except (InputError, TypeError) as error:
        raise ValueError(
            f"give each measure with its figure, such as task_correct: 95% ({error})"
        ) from None


class Evaluator(Typed):
    """These are declared, and nothing can prove them."""

    name: Text
    technical: bool = Field(description="They had no part in making any of the agents")
    managerial: bool = Field(description="They answer to nobody who makes or champions one")
    financial: bool = Field(description="Their budget comes from nobody who does")
    built_or_tuned: bool = Field(description="Whether they built or tuned any agent under test")
    fees_depend_on_winner: bool
    relationships: Text = Field(description="Every commercial tie to the vendors, or none")

    @property
    def is_independent(self) -> bool:
        stake = self.built_or_tuned or self.fees_depend_on_winner
        return self.technical and self.managerial and self.financial and not stake


class Vendor(Typed):
    name: Text | None = Field(default=None, description="If it is not the arm's")
    versions: dict[str, Text] = Field(default_factory=dict, description="Such as llm, prompt, stt")
    tried: int = Field(ge=1, description="How many configurations it tried")
    hide: Names = Field(default=(), description="More words that would give it away")
    prompt: str | None = Field(default=None, description="A file, to search for held-out names")
    key_terms: Names = ()
    claims: Annotated[
        dict[str, float], BeforeValidator(_claimed, json_schema_input_type=dict[str, float | str])
    ] = Field(default_factory=dict, description="Such as task_correct: 95%, or reply_gap:p50: 500")


class Terms(Typed):
    title: Text
    evaluator: Evaluator
    scenarios_by: Text = Field(description="Who wrote the scenarios")
    vendors: dict[str, Vendor] = Field(description="By arm")
    manifest: str | None = Field(default=None, description="That `split` wrote")
    formula: Text | None = Field(default=None, description="By default, the scorer's description")
    blind: bool = True
    retest_days: int | None = Field(default=None, ge=1, le=3660)
    retest_when: Names = Field(default=(), description="Such as: a vendor changes a model")
    notice_days: int = Field(default=10, ge=1, le=365, description="For the contract's terms")
    retention_months: int = Field(default=24, ge=1, le=600, description="For the contract's terms")
    demonstration: bool = False

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        return (
            {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given
        )

    @property
    def names(self) -> list[str]:
        """All that would tell a judge or a rater whose call it is."""
        own = (
            [arm, each.name or arm, *each.hide, *each.versions.values()]
            for arm, each in self.vendors.items()
        )
        return sorted({name for names in own for name in names})


class Registered(Frozen):
    """The document that the parties share. Its hash is the plan's."""

    at: str
    signer: str
    """The Ed25519 public key, in hexadecimal, that will sign its evidence."""
    content: dict[str, Any]
    amends: str | None = None
    reason: str | None = None
    changed: tuple[str, ...] = ()


def sha256_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def chained(before: str, kind: str, body: str) -> str:
    """The hash of an entry of a log, which covers the one before it."""
    return sha256_of(f"{before}\n{kind}\n{body}")


class Event(NamedTuple):
    """An entry in the ledger of a held-out set, or of a registered plan."""

    kind: str
    body: str
    hash: str

    @property
    def told(self) -> dict[str, Any]:
        return dict(json.loads(self.body))


class Member(Frozen):
    """One case of a split."""

    id: str
    sha256: str
    """Of its file."""
    caller: str | None = None
    """A keyed hash."""
    call: str | None = None
    is_real: bool = False
    """Whether it came from a call in production."""
    stratum: dict[str, str] = {}


class Manifest(Frozen):
    at: str
    seed: int
    by: tuple[str, ...]
    development: tuple[Member, ...]
    held_out: tuple[Member, ...]
    duplicates: tuple[tuple[str, str], ...] = ()
    """A held-out case, and one for development that is the same or nearly so."""
    replaces: str | None = None
