"""The scorer protocol, and the decorator that makes a function one."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, get_type_hints, runtime_checkable

from pydantic import ValidationError, create_model

from earwitness.core.call import Call, Record
from earwitness.core.digest import code_digest, digest
from earwitness.core.errors import InputError
from earwitness.core.frozen import Frozen, explain
from earwitness.core.score import Score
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

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n\n")[0].replace("\n", " ")

    @cached_property
    def version(self) -> str:
        module = sys.modules.get(self.function.__module__)
        code = code_digest(module) if module and hasattr(module, "__file__") else None
        return digest(code, _definition(self.function), self.revision, dict(self.settings))

    def using(self, **settings: Any) -> "FunctionScorer":
        """The same scorer with its keyword arguments set, converted to their annotated types."""
        hints = get_type_hints(self.function)
        fields: dict[str, Any] = {
            name: (hints.get(name, Any), ... if each.default is each.empty else each.default)
            for name, each in list(inspect.signature(self.function).parameters.items())[1:]
        }
        try:
            checked = create_model("Settings", __base__=Frozen, **fields)(
                **{**self.settings, **settings}
            )
        except ValidationError as error:
            takes = ", ".join(fields) or "no settings"
            raise InputError(f"scorer {self.name}: {explain(error)} (it takes {takes})") from None
        return replace(self, settings=dict(checked))

    def __call__(self, call: Call) -> Score:
        return self.function(call, **self.settings)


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
    if unknown := needed - EVIDENCE.keys():
        raise InputError(
            f"a scorer cannot need {min(unknown)!r}; choose from {', '.join(EVIDENCE)}"
        )
    return lambda function: FunctionScorer(
        function, function.__name__, needed, unit, better, revision
    )


def restricted(call: Call, needs: frozenset[str]) -> Call:
    """The call with nothing but the evidence asked for. Reading any other part of it raises.

    Otherwise a scorer could read what it did not declare, and keep a stale score when that changes.
    """
    allowed = {"id", "source", "source_id"}.union(*(EVIDENCE[need] for need in needs))
    view = _Restricted.__new__(_Restricted)
    view.__setstate__(
        call.__getstate__() | {"__dict__": {k: v for k, v in vars(call).items() if k in allowed}}
    )
    return view


class _Restricted(Call):
    def __getattr__(self, name: str) -> object:
        if name in Call.model_fields:
            need = "language" if name == "stated_language" else name
            raise LookupError(f"it reads {need!r}; add that to its needs")
        return object.__getattribute__(self, name)
