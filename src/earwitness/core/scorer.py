"""The scorer protocol, and the decorator that makes a function one."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Protocol, runtime_checkable

from pydantic import ConfigDict, ValidationError, create_model

from earwitness.core.call import Call, Record
from earwitness.core.digest import code_digest, digest
from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, explain
from earwitness.core.score import Score
from earwitness.core.signatures import keyword_types, signature
from earwitness.core.units import Direction, Unit

_LANGUAGE = ("stated_language",)
EVIDENCE: dict[str, tuple[str, ...]] = {
    **{name: (name,) for name in Record.model_fields if name not in _LANGUAGE},
    "language": _LANGUAGE,
    "listening": ("listening",),
    "heard": ("heard", *_LANGUAGE),
    "aligned": ("aligned", *_LANGUAGE),
    "supplied": ("supplied", *_LANGUAGE),
    "said": ("heard", "aligned", "supplied", *_LANGUAGE),
}
"""What a scorer can ask for, and the parts of a call that each gives it."""

LATER_CALLS, SCORE = "later_calls", "score:"
"""It can also ask for the caller's later calls, and for another score, as `score:reply_gap`."""


@cache
def fields_for(needs: frozenset[str]) -> tuple[str, ...]:
    parts = (("scores",) if n.startswith(SCORE) else EVIDENCE.get(n, (n,)) for n in needs)
    return tuple(sorted({name for names in parts for name in names}))


@cache
def scores_read(needs: frozenset[str]) -> list[str]:
    return sorted(need.removeprefix(SCORE) for need in needs if need.startswith(SCORE))


@runtime_checkable
class Scorer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def unit(self) -> Unit: ...

    @property
    def better(self) -> Direction | None:
        """None if neither more nor less is better in itself."""

    @property
    def version(self) -> str:
        """A digest of its code, settings, prompt and model. Versions are never pooled."""

    @property
    def needs(self) -> frozenset[str]:
        """The evidence that it reads. A change to any other leaves its scores standing."""

    def __call__(self, call: Call) -> Score: ...


@dataclass(frozen=True)
class FunctionScorer:
    function: Callable[..., Score]
    name: str
    needs: frozenset[str]
    unit: Unit
    better: Direction | None
    revision: object
    settings: Mapping[str, Any] = field(default_factory=dict)
    about: str | None = None
    """In place of the function's docstring."""

    @property
    def description(self) -> str:
        return (
            (self.about or inspect.getdoc(self.function) or "")
            .partition("\n\n")[0]
            .replace("\n", " ")
        )

    @cached_property
    def version(self) -> str:
        module = sys.modules.get(self.function.__module__)
        code = code_digest(module) if module and hasattr(module, "__file__") else None
        return digest(code, _definition(self.function), self.revision, dict(self.settings))

    @property
    def takes(self) -> list[str]:
        return list(signature(self.function).parameters)[1:]

    def using(self, **settings: Any) -> FunctionScorer:
        """The same scorer with its keyword arguments set, converted to their annotated types."""
        if not settings and not self.takes:
            return self
        typed = keyword_types(self.function)
        if untyped := [name for name in settings if name not in typed and name in self.takes]:
            raise InputError(
                f"scorer {self.name}: the type of `{min(untyped)}` is not defined when it runs, so "
                "the setting cannot be converted; import that type outside `if TYPE_CHECKING`"
            )
        try:
            checked = _settings_model(self.function)(**{**self.settings, **settings})
        except ValidationError as error:
            takes = ", ".join(name for name in self.takes if name != "panel") or "no settings"
            raise InputError(f"scorer {self.name}: {explain(error)} (it takes {takes})") from None
        return replace(self, settings=dict(checked))

    def __call__(self, call: Call) -> Score:
        return self.function(call, **self.settings)


@cache
def _settings_model(function: Callable[..., Score]) -> type[Frozen]:
    hints = keyword_types(function)
    fields: dict[str, Any] = {
        name: (hints.get(name, Any), ... if each.default is each.empty else each.default)
        for name, each in list(signature(function).parameters.items())[1:]
    }
    return create_model("Settings", __base__=_Settings, **fields)


class _Settings(Frozen):
    model_config = ConfigDict(arbitrary_types_allowed=True)


def _definition(function: Callable[..., Score]) -> object:
    """Which function of its module this is, and the values that it closes over."""
    function = inspect.unwrap(function)
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    plain = [value for value in captured if not callable(value)]
    code = function.__code__
    in_file = inspect.getsourcefile(function) and code.co_filename.endswith(".py")
    # In a notebook or a prompt there is no file to digest.
    constants = [each for each in code.co_consts if not inspect.iscode(each)]
    return (
        function.__qualname__,
        plain,
        None if in_file else (code.co_code.hex(), code.co_names, constants),
    )


def scorer(
    *,
    needs: Iterable[str] = EVIDENCE,
    unit: Unit = "",
    better: Direction | None = "higher",
    revision: object = None,
) -> Callable[[Callable[..., Score]], FunctionScorer]:
    """Make a scorer of a function from a `Call` to a `Score`. Keyword arguments are settings.

    `needs` names the evidence that it reads, and is all of it by default. `revision` is for
    whatever else decides the answer and lies outside the code, such as a data file's text.
    """
    needed = frozenset(needs)
    if unknown := {n for n in needed - {*EVIDENCE, LATER_CALLS} if not n.startswith(SCORE)}:
        raise InputError(
            f"a scorer cannot need {min(unknown)!r}; choose from {', '.join(EVIDENCE)}"
        )
    return lambda function: FunctionScorer(
        function, function.__name__, needed, unit, better, revision
    )


def restricted(call: Call, needs: frozenset[str], **more: Any) -> Call:
    """The call with nothing but the evidence asked for. Reading any other part of it raises.

    Otherwise a scorer could read what it did not declare, and keep a stale score when that changes.
    """
    known = vars(call) | more
    allowed = {name: known[name] for name in ("id", "source", "source_id", *fields_for(needs))}
    view = _Restricted.__new__(_Restricted)
    view.__setstate__(call.__getstate__() | {"__dict__": allowed})
    return view


class _Restricted(Call):
    def __getattr__(self, name: str) -> object:
        if name in Call.model_fields:
            need = "language" if name == "stated_language" else name
            raise LookupError(f"it reads {need!r}; add that to its needs")
        return object.__getattribute__(self, name)
