"""From settings to scorers: the built-in ones, those in packs, and the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from earwitness.config.plugins import load_object
from earwitness.config.settings import FILE_NAME, Settings
from earwitness.config.yaml_files import load_mapping
from earwitness.core.errors import InputError
from earwitness.core.frozen import explain
from earwitness.core.scorer import LATER_CALLS, FunctionScorer, Scorer, scores_read
from earwitness.scorers import TEMPLATES, TOPICS
from earwitness.scorers.naturalness import JUDGED
from earwitness.scorers.repetition import RepeatedLines

if TYPE_CHECKING:
    from earwitness.workflows.judging import Judges

OWN, REPEATED = "Your own", "repeated_lines"


@dataclass(frozen=True)
class Listing:
    name: str
    topic: str
    description: str
    off: str | None
    """Why it does not run, if it does not."""
    settings: list[str]


@dataclass
class Catalogue:
    scorers: dict[str, Scorer] = field(default_factory=dict)
    """Those that run."""
    listings: dict[str, Listing] = field(default_factory=dict)
    judged: set[str] = field(default_factory=set)
    """Those that ask a model."""
    repeated_lines: RepeatedLines | None = None


def _pack(path: Path) -> dict[str, dict[str, Any]]:
    entries = load_mapping(path)
    if bad := [name for name, each in entries.items() if not isinstance(each, dict)]:
        raise InputError(f"{path}: {bad[0]} must be a scorer's settings, such as `when` and `then`")
    return {name: {"use": "rule"} | each for name, each in entries.items()}


@cache
def _built_in() -> dict[str, tuple[str, dict[str, Any]]]:
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for topic, members in TOPICS.items():
        for each in members:
            entries = _pack(each) if isinstance(each, Path) else {each.name: {"use": each}}
            found |= {name: (topic, entry) for name, entry in entries.items()}
    return found


def catalogue(settings: Settings, folder: Path, judges: Judges | None) -> Catalogue:
    known = dict(_built_in())
    for path in settings.packs:
        known |= {name: (Path(path).stem, entry) for name, entry in _pack(folder / path).items()}
    found = Catalogue()
    for name in dict.fromkeys([*known, *settings.scorers]):
        given = settings.scorers.get(name, {})
        if name == REPEATED:
            continue
        entry = _resolved(name, dict(given or {}), known, folder)
        use, off = entry.pop("use"), "it is switched off" if given is None else None
        about = entry.pop("about", None)
        if isinstance(use, FunctionScorer):
            use = replace(use, name=name, about=about or use.about)
            if not off:
                use, off = _configured(use, entry, judges)
        elif not isinstance(use, Scorer) or entry:
            raise InputError(
                f"{FILE_NAME}: scorers.{name} must name a function decorated with @scorer"
            )
        takes = [each for each in getattr(use, "takes", []) if each not in {"panel", "judges"}]
        topic = known[name][0] if name in known else OWN
        found.listings[name] = Listing(name, topic, use.description, off, takes)
        if not off:
            found.scorers[name] = use
            found.judged |= {name} if getattr(use, "settings", {}).get("panel") else set()
    _finish(found, settings.scorers.get(REPEATED, {}))
    return found


def _resolved(
    name: str, given: dict[str, Any], known: Mapping[str, tuple[str, dict[str, Any]]], folder: Path
) -> dict[str, Any]:
    """Its settings over those of whatever it is based on, with `use` as an object."""
    implied = (
        "judge"
        if given.keys() & {"rule", "criteria"}
        else "rule"
        if given.keys() & {"then", "never"}
        else name
    )
    use = given.pop("use", name if name in known else implied)
    if not isinstance(use, str):
        return {"use": use} | given
    if use in TEMPLATES:
        return {"use": TEMPLATES[use], "about": given.get("rule")} | given
    if ":" in use:
        return {"use": load_object(use, folder)} | given
    if use not in known:
        raise InputError(
            f"{FILE_NAME}: no scorer is called {use!r}; `earwitness score --list` shows them all, "
            "and your own has `use: module:function`"
        )
    others = {each: entry for each, entry in known.items() if each != use}
    return _resolved(use, dict(known[use][1]), others, folder) | given


def _configured(
    scorer: FunctionScorer, settings: dict[str, Any], judges: Judges | None
) -> tuple[FunctionScorer, str | None]:
    """With the judges that it asks for. If they are not there, it is absent and never a zero."""
    if scorer.function is TEMPLATES["rule"].function and not settings.keys() & {"then", "never"}:
        raise InputError(f"scorer {scorer.name}: a rule needs `then` or `never`")
    is_judge = scorer.function is TEMPLATES["judge"].function
    if is_judge and not settings.keys() & {"rule", "criteria"}:
        raise InputError(f"scorer {scorer.name}: a judge needs a `rule` or `criteria`")
    if not is_judge:
        scorer = scorer.using(**settings)
        if scorer.settings.get("no_call_after") is False:
            scorer = replace(scorer, needs=scorer.needs - {LATER_CALLS})
        if not (asks := [each for each in ("extract", "judged") if scorer.settings.get(each)]):
            return scorer, None
        if (panel := judges and judges.panel(hears=False)) is None:
            raise InputError(f"scorer {scorer.name}: {asks[0]} needs a model under `judges`")
        return scorer.using(panel=panel), None
    hears = str(settings.get("hears")).lower() in {"true", "yes", "on"}
    if (panel := judges and judges.panel(hears=hears)) is None:
        return scorer, f"no judge {'that hears ' * hears}is configured"
    needs = scorer.needs if hears else scorer.needs - {"recording", "listening"}
    scorer = scorer.using(**settings, panel=panel)
    return replace(
        scorer, needs=needs, unit="of 10" if scorer.settings["scale"] == "ten" else ""
    ), None


def _finish(found: Catalogue, repeated: dict[str, Any] | None) -> None:
    blend = found.scorers.get("naturalness")
    if isinstance(blend, FunctionScorer) and "judges" in blend.takes:
        found.scorers["naturalness"] = blend.using(judges=[n for n in JUDGED if n in found.scorers])
    for name, each in found.scorers.items():
        for other in scores_read(each.needs):
            if other in found.scorers and scores_read(found.scorers[other].needs):
                raise InputError(f"scorer {name} reads {other}, which itself reads other scores")
    try:
        found.repeated_lines = None if repeated is None else RepeatedLines(**repeated)
    except ValidationError as error:
        raise InputError(f"scorer {REPEATED}: {explain(error)}") from None
    off = "it is switched off" if repeated is None else None
    about, takes = RepeatedLines.__doc__ or "", list(RepeatedLines.model_fields)
    found.listings[REPEATED] = Listing(REPEATED, "Across calls", about, off, takes)
