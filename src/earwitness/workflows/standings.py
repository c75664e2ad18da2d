"""Each judge's standing with people, for whichever calls its number is about."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from earwitness.core.call import Call
from earwitness.core.errors import InputError
from earwitness.core.labelling import HELD_BACK_ONE_IN, SCRIPTED, Round, Rubric
from earwitness.core.score import Score
from earwitness.core.scorer import scores_read
from earwitness.scorers import TEMPLATES
from earwitness.store.changes import revision
from earwitness.verdicts.calibration import (
    Labelled,
    Standing,
    group_of,
    standing,
    stands_for,
    worst,
)

if TYPE_CHECKING:
    from earwitness.workflows.project import Project

type Group = tuple[str, str]


def rubric_of(name: str, project: Project) -> Rubric:
    if (scorer := project.scorers.get(name)) is None:
        listed = project.catalogue.listings.get(name)
        why = f"{name} is off, as {listed.off}" if listed else f"there is no scorer {name!r}"
        raise InputError(f"{why}; `earwitness score --list` shows them")
    settings = getattr(scorer, "settings", {})
    if getattr(scorer, "function", None) is TEMPLATES["judge"].function:
        rule = (
            {"rule": f"The agent followed this rule: {settings['rule']}"}
            if settings["rule"]
            else {}
        )
        shown = {each: settings[each] for each in ("scale", "with_prompt", "hears")}
        return Rubric(scorer=name, criteria=dict(settings["criteria"]) | rule, **shown)
    criteria = {name: scorer.description or name}
    if settings.get("intents"):
        choices = tuple(dict.fromkeys([*settings["intents"], "other"]))
        return Rubric(scorer=name, criteria=criteria, scale="choice", choices=choices)
    if scorer.unit or scorer.better is None:
        raise InputError(
            f"{name} is a measurement; people label a judge, an intent or a pass and fail"
        )
    return Rubric(scorer=name, criteria=criteria)


class Standings:
    """What it has worked out is kept until a call, a score or a label changes."""

    def __init__(self, project: Project, versions: Mapping[str, str] = {}) -> None:
        """`versions` are of judges as they once were."""
        self._versions = versions
        self._project, self._revision = project, -1
        self._labelled: dict[str, list[Labelled]] = {}
        self._found: dict[tuple[str, Group | None], Standing] = {}

    def refresh(self) -> None:
        if self._project.has_store:
            with self._project.store.database.reading() as connection:
                if (now := revision(connection)) != self._revision:
                    self._revision, self._labelled, self._found = now, {}, {}

    def judges_under(self, name: str) -> list[str]:
        """The scorers that ask a model, of this one and those that it reads."""
        project = self._project
        read = scores_read(project.scorers[name].needs) if name in project.scorers else []
        return [each for each in (name, *read) if each in project.catalogue.judged]

    def samples(self, name: str) -> list[Round]:
        rounds = self._project.store.labels.rounds() if self._project.has_store else []
        return [each for each in rounds if each.rubric.scorer == name and each.purpose == "sample"]

    def labelled(self, name: str) -> list[Labelled]:
        """The calls of its random samples that anyone has labelled."""
        if (found := self._labelled.get(name)) is None:
            found = self._labelled[name] = self._read(name)
        return found

    def is_only_retested(self, name: str, scored: int, unscored: int) -> bool:
        """A changed scorer answers its labelled calls first, and those were not drawn evenly."""
        return unscored > 0 and 0 < scored <= len(self.labelled(name))

    def _read(self, name: str) -> list[Labelled]:
        if not (samples := {each.id: each for each in self.samples(name)}):
            return []
        store, version = self._project.store, self._versions.get(name, self._project.versions[name])
        rubric = rubric_of(name, self._project)
        people: dict[str, dict[str, str]] = defaultdict(dict)
        for label in store.labels.on(rubric):
            if not label.rater.startswith(SCRIPTED):
                people[label.call_id][label.rater] = str(rubric.level(label.score))
        alike = [each.id for each in store.labels.rounds() if each.rubric.asks_as(rubric)]
        drawn = store.labels.items(alike)
        earlier = [id_ for id_, each in samples.items() if each.version != version]
        seen = {each.call_id for each in store.labels.items(earlier)}
        # Each round counts for as much as it has calls.
        sizes = Counter(each.round_id for each in drawn)
        scale = {id_: sizes[id_] / each.population for id_, each in samples.items()}
        held_back = {each.call_id: each.held_back for each in drawn}
        counts: dict[str, dict[str, float]] = defaultdict(dict)
        for item, count in stands_for(drawn, people).items():
            counts[item.call_id][item.round_id] = count
        scores, found = store.labels.answers(name, version, list(counts)), []
        for id_, about in store.labels.about(list(counts)).items():
            # In a new round, a held-back call that an old one had stands in for the open ones too.
            among_fair = {
                each: count * (HELD_BACK_ONE_IN if id_ in seen and each not in earlier else 1)
                for each, count in counts[id_].items()
            }
            found.append(
                Labelled(
                    id_,
                    about.serial,
                    about.source_id,
                    group_of(about.kind, about.language),
                    people[id_],
                    rubric.level(scores.get(id_)),
                    held_back[id_],
                    held_back[id_] or id_ not in seen,
                    sum(count * scale[each] for each, count in counts[id_].items()),
                    sum(count * scale[each] for each, count in among_fair.items()),
                    among_fair,
                )
            )
        return found

    def _own(self, name: str, group: Group | None) -> Standing:
        if (found := self._found.get((name, group))) is None:
            chosen = [each for each in self.labelled(name) if group in (None, each.group)]
            found = standing(rubric_of(name, self._project), chosen) if chosen else Standing()
            self._found[name, group] = found
        return found

    def of(self, name: str, groups: Iterable[Group]) -> Standing:
        """The worst among these. One that is unfit elsewhere is so until it is measured here."""
        found = []
        for judge in self.judges_under(name) or [name]:
            for group in set(groups):
                own = self._own(judge, group)
                if own.status == "unmeasured":
                    others = [None, *{each.group for each in self.labelled(judge)}]
                    elsewhere = worst([self._own(judge, each) for each in others])
                    own = elsewhere if elsewhere.status == "unfit" else own
                found.append(own)
        return worst(found)

    def by_group(self, name: str) -> dict[Group, Standing]:
        return {
            g: self._own(name, g) for g in dict.fromkeys(each.group for each in self.labelled(name))
        }

    def added_to(self, call: Call, scores: Mapping[str, Score]) -> dict[str, Score]:
        groups = [group_of(call.caller_kind, call.language)]
        return {
            name: each.model_copy(update={"agreement": self.of(name, groups).words})
            if each.judges
            else each
            for name, each in scores.items()
        }

    def notes(self, names: Sequence[str], groups: Sequence[Group]) -> list[str]:
        """For the metrics that are to decide something. An unfit judge may not."""
        self.refresh()
        notes = []
        for name in filter(self.judges_under, names):
            if (found := self.of(name, groups)).status == "unfit":
                raise InputError(
                    f"{name} rests on a judge that is {found.words}, so it decides nothing; mend "
                    "its rubric or model, and check it with `earwitness agreement`"
                )
            notes.append(f"{name} rests on a judge: {found.words}.")
        return notes
