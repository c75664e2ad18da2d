"""Split calls or cases into a set for development and one that is held out."""

import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rapidfuzz import fuzz, process

from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError
from earwitness.core.registration import Manifest, Member, canonical, sha256_of
from earwitness.core.selection import Selection
from earwitness.stats.splitting import chosen, groups_of
from earwitness.store.ledger import now
from earwitness.text.words import unaccented, words
from earwitness.workflows.browse import none_match
from earwitness.workflows.candidates import Candidate, of_calls, of_cases
from earwitness.workflows.held_out import (
    DEVELOPMENT,
    HELD_OUT,
    MANIFEST,
    earlier_uses,
    read_manifest,
)
from earwitness.workflows.project import Project

STRATA = ("intent", "accent", "noise", "line")
MAX_CASES = 20_000
_ALIKE, _LEAST_WORDS = 90, 8


@dataclass(frozen=True)
class Split:
    folder: Path
    sha256: str
    manifest: Manifest
    skipped: list[str]
    no_caller: int
    """Cases whose caller is not known, and so may be on both sides."""

    @property
    def strata(self) -> dict[str, tuple[int, int]]:
        """How many of each value are for development, and how many are held out."""
        sides = self.manifest.development, self.manifest.held_out
        counts = [
            Counter(f"{k}: {v}" for each in side for k, v in each.stratum.items()) for side in sides
        ]
        return {name: (counts[0][name], counts[1][name]) for name in sorted(counts[0] | counts[1])}


def split(
    into: str | os.PathLike[str],
    source: Selection | str | os.PathLike[str] | None = None,
    *,
    share: float = 0.5,
    seed: int = 0,
    by: Sequence[str] = STRATA,
    redact: bool = True,
    recorded: bool = False,
    refresh: bool = False,
    project: Project | None = None,
) -> Split:
    """Make development and held-out sets.

    `source` is stored calls, which become scenarios, or a folder of cases. `share` is held out.

    `refresh` retires the held-out set to development, and draws a new one from unseen callers.
    """
    project, folder = project or Project(), Path(into).absolute()
    if not 0 < share < 1:
        raise InputError("the share to hold out is between 0 and 1, such as 0.5")
    if recorded and redact:
        raise InputError("recorded turns are the callers' own voices and details; add --no-redact")
    earlier = read_manifest(folder / MANIFEST, project) if refresh else None
    if not refresh and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{into}: it is not empty; name a new folder, or add --refresh")
    found, skipped = _candidates(source, by, project, redact=redact, recorded=recorded)
    retired = (*earlier[1].development, *earlier[1].held_out) if earlier else ()
    known = {each.call or each.id for each in retired}
    new = _named_apart([each for each in found if (each.call or each.id) not in known], retired)
    held = _held_out(
        new, [each for each in found if (each.call or each.id) in known], retired, share, seed
    )
    if not held or (len(held) == len(new) and not retired):
        raise InputError(
            f"there are too few {'new ' * refresh}callers to split"
            + "".join(f"; {e}" for e in skipped[:1])
        )
    members = _written(new, held, folder, project)
    others = [each for each in found if (each.call or each.id) in known] + [
        e for at, e in enumerate(new) if at not in held
    ]
    manifest = Manifest(
        at=now(),
        seed=seed,
        by=tuple(by),
        development=(*retired, *(each for at, each in enumerate(members) if at not in held)),
        held_out=tuple(members[at] for at in sorted(held)),
        duplicates=tuple(_duplicates([new[at] for at in sorted(held)], others)),
        replaces=earlier[0] if earlier else None,
    )
    text, ledger = canonical(manifest.model_dump(mode="json")), project.store.ledger
    uses = earlier_uses(manifest, project)
    ledger.add(sha256_of(text), "split", manifest=text)
    for told in uses:
        ledger.add(sha256_of(text), "use", **told)
    if earlier:
        ledger.add(earlier[0], "retired", by=sha256_of(text))
    (folder / MANIFEST).write_bytes(text.encode())
    return Split(folder, sha256_of(text), manifest, skipped, sum(not each.links for each in new))


def _candidates(
    source: Selection | str | os.PathLike[str] | None,
    by: Sequence[str],
    project: Project,
    *,
    redact: bool,
    recorded: bool,
) -> tuple[list[Candidate], list[str]]:
    found: list[Candidate | InputError]
    if isinstance(source, Selection | None):
        selection = (source or Selection()).model_copy(
            update={"origin": (source and source.origin) or "production"}
        )
        if not (count := len(project.ids(selection))):
            raise none_match(selection)
        if count > MAX_CASES:
            raise InputError(
                f"choose from 2 to {MAX_CASES:,} stored calls; `earwitness calls` lists them"
            )
        found = list(of_calls(selection, by, project, redact=redact, recorded=recorded))
    else:
        found = list(of_cases(Path(source), by, project))
    good = sorted((each for each in found if isinstance(each, Candidate)), key=lambda each: each.id)
    for name in (
        set(by) - set(STRATA) - {name for each in good for name in each.stratum} if good else ()
    ):
        raise InputError(f"none of these has {name!r} to stratify by")
    return good, [str(each) for each in found if isinstance(each, InputError)]


def _named_apart(candidates: list[Candidate], retired: Sequence[Member]) -> list[Candidate]:
    taken, found = {each.id.casefold() for each in retired}, []
    for each in candidates:
        id_, number = each.id, 1
        while id_.casefold() in taken:
            id_ = f"{each.id}-{(number := number + 1)}"
        taken.add(id_.casefold())
        found.append(replace(each, id=id_))
    return found


def _held_out(
    new: list[Candidate], old: list[Candidate], retired: Sequence[Member], share: float, seed: int
) -> set[int]:
    seen = {link for each in old for link in each.links} | {each.caller for each in retired}
    groups = groups_of([each.links for each in new])
    unseen = [group for group in groups if all(seen.isdisjoint(new[at].links) for at in group)]
    return chosen(
        unseen, [tuple(f"{k}={v}" for k, v in each.stratum.items()) for each in new], share, seed
    )


def _written(
    candidates: list[Candidate], held: set[int], folder: Path, project: Project
) -> list[Member]:
    """Nothing that is there already moves until every new file is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    members = []
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        for at, each in enumerate(candidates):
            path = Path(scratch, HELD_OUT if at in held else DEVELOPMENT, f"{each.id}.yaml")
            path.parent.mkdir(parents=True, exist_ok=True)
            each.write(path)
            members.append(
                Member(
                    id=each.id,
                    sha256=file_sha256(path),
                    caller=next(iter(each.links), None),
                    call=each.call,
                    is_real=each.is_real,
                    stratum=each.stratum,
                )
            )
        if (folder / HELD_OUT).exists():
            shutil.copytree(folder / HELD_OUT, folder / DEVELOPMENT, dirs_exist_ok=True)
            shutil.rmtree(folder / HELD_OUT)
        for side in Path(scratch).iterdir():
            shutil.copytree(side, folder / side.name, dirs_exist_ok=True)
    project.store.copies.add([each.call for each in candidates if each.call], str(folder))
    return members


def _duplicates(
    held_out: list[Candidate], development: list[Candidate]
) -> Iterator[tuple[str, str]]:
    """Nearly the same words, with the same details. Many callers ask for one thing in one way."""
    by_details: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for each in development:
        by_details[each.details][each.id] = " ".join(words(unaccented(each.words)))
    for each in held_out:
        said = words(unaccented(each.words))
        if len(said) >= _LEAST_WORDS or each.details:
            match = process.extractOne(
                " ".join(said), by_details[each.details], scorer=fuzz.ratio, score_cutoff=_ALIKE
            )
            yield from [(each.id, match[2])] if match else []
