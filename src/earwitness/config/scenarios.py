"""Scenarios and personas as files, and the cases that are drawn from them."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from earwitness.config.yaml_files import SUFFIXES, checked, load_mapping
from earwitness.core.case import Case
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError
from earwitness.core.scenario import NOISES, Fact, Persona, Scenario

SHIPPED = Path(__file__).with_name("shipped")
OF_THE_CASE = (
    "id source rule expect known_failure now language node variables results tools prompt".split()
)
_REDRAWS = 50


def is_scenario(given: dict[str, Any]) -> bool:
    return not {"goal", "opening", "script", "facts"}.isdisjoint(map(str.lower, given))


def is_persona(given: dict[str, Any]) -> bool:
    return bool(given) and Persona.model_fields.keys() >= set(map(str.lower, given))


def clip_sha256(path: Path, name: str) -> str:
    clip = path.parent / name
    if not clip.resolve().is_relative_to(path.parent.resolve()) or not clip.is_file():
        raise InputError(f"{path}: its clip {name} must be a file in or below its folder")
    return file_sha256(clip)


def scenario_in(path: Path, given: dict[str, Any]) -> Case:
    """The file is flat: the case's own keys lie beside the scenario's."""
    own = {key: value for key, value in given.items() if key.lower() in OF_THE_CASE}
    scenario = checked(Scenario, path, {k: v for k, v in given.items() if k not in own})
    beats = tuple(
        each.model_copy(update={"play_sha256": clip_sha256(path, each.play)}) if each.play else each
        for each in scenario.beats
    )
    changed = {"script" if scenario.script else "then": beats}
    changed_too = {"manner": _anchored(scenario.manner, path)}
    return checked(
        Case, path, own | {"scenario": scenario.model_copy(update=changed | changed_too)}
    )


def schema() -> dict[str, Any]:
    whole = Case.model_json_schema()
    own = whole["$defs"].pop("Scenario")
    own["properties"] |= {name: whole["properties"][name] for name in OF_THE_CASE}
    return {"$defs": whole["$defs"], **own}


def _anchored(persona: Persona, path: Path) -> Persona:
    """With its noise files named from the file that names them."""
    if set(NOISES) >= set(persona.line.noise):
        return persona
    files = tuple(str((path.parent / each).absolute()) for each in persona.line.noise)
    return persona.model_copy(update={"line": persona.line.model_copy(update={"noise": files})})


def persona_files(folders: Sequence[Path]) -> dict[str, Path]:
    """Ours, and in their place those in a `personas` folder in one of these, the last first."""
    return {
        path.stem: path
        for folder in (SHIPPED, *folders)
        for path in sorted((folder / "personas").glob("[!.]*"))
        if path.suffix.lower() in SUFFIXES
    }


def drawn(
    case: Case, path: Path, personas: Sequence[str], seed: int, folders: Sequence[Path]
) -> Iterator[Case]:
    """A case for each persona and draw, with its facts settled. The plan's `personas` win."""
    scenario = case.scenario
    assert scenario
    known = persona_files([*folders, path.parent.parent, path.parent])
    names: Sequence[str | None] = (
        list(known) if tuple(personas) == ("all",) else list(dict.fromkeys(personas))
    )
    for name in names or [scenario.persona]:
        if name and name not in known:
            raise InputError(
                f"{path}: there is no persona {name!r}; choose from {', '.join(known)}"
            )
        persona = Persona()
        if name:
            given = load_mapping(known[name], typed=True)
            persona = _anchored(checked(Persona, known[name], given), known[name])
        own = scenario.manner
        stated = {each: getattr(own, each) for each in own.model_fields_set}
        manner = persona.model_copy(update=stated | {"line": own.line.over(persona.line)})
        for number in range(1, scenario.draws + 1):
            id_ = case.id + f"@{name}" * bool(names) + f"#{number}" * (scenario.draws > 1)
            settled = _settled(scenario, f"{seed} {id_}", path)
            made = scenario.model_copy(
                update=settled | {"persona": name, "manner": manner, "draws": 1}
            )
            yield case.model_copy(update={"id": id_, "scenario": made})


def _settled(scenario: Scenario, seed: str, path: Path) -> dict[str, Any]:
    facts = {name: _draw(each, f"{seed} {name}") for name, each in scenario.facts.items()}
    now, beats = dict(facts), []
    for at, beat in enumerate(scenario.beats):
        changes = {}
        for name, fact in beat.set.items():
            tries = (_draw(fact, f"{seed} {name} {at} {n}") for n in range(_REDRAWS))
            if not (new := next((each for each in tries if each.value != now[name].value), None)):
                raise InputError(f"{path}: `set` gives {name} the value that it already has")
            changes[name] = now[name] = new
        beats.append(beat.model_copy(update={"set": changes}))
    return {"facts": facts, "script" if scenario.script else "then": tuple(beats)}


def _draw(fact: Fact, seed: str) -> Fact:
    chance, value = random.Random(seed), fact.value
    if value is None and fact.between:
        value = str(chance.randint(*fact.between))
    elif value is None and fact.digits:
        value = "".join(str(chance.randrange(10)) if each == "#" else each for each in fact.digits)
    return fact.model_copy(update={"value": value or chance.choice(fact.one_of)})
