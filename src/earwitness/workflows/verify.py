"""Check a bundle, offline and with no project."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from earwitness.core.errors import InputError
from earwitness.core.registration import sha256_of
from earwitness.core.units import plural
from earwitness.evidence.archive import Reader
from earwitness.verdicts.runs import ruled
from earwitness.workflows.bundle import FORMAT
from earwitness.workflows.dossier import Dossier
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.recomputing import Recomputer

CANNOT_PROVE = (
    "Any date. Each is by the evaluator's own clock, and only your own record of when you were "
    "sent the plan's hash can fix one.",
    "That no judge or rater knew a vendor by its voice or its manner.",
    "That the calls are real, or that no other run was made in another project.",
    "Anything that the evaluator or a vendor declared.",
)
_MOST_PROBLEMS = 200


@dataclass
class Verified:
    intact: bool = False
    signer_verified: bool = False
    """Whether it is signed with the key in a plan whose hash the reader already had."""
    problems: list[str] = field(default_factory=list)
    verdict: str | None = None
    """As it is recomputed."""
    plan_hash: str | None = None
    signer: str | None = None
    calls: int = 0
    not_recomputed: list[str] = field(default_factory=list)
    skipped_scorers: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cannot_prove: tuple[str, ...] = CANNOT_PROVE


def verify(
    bundle: str | os.PathLike[str], *, plan_hash: str | None = None, progress: Progress = silently
) -> Verified:
    """Check a bundle, offline and with no project.

    Raises `InputError` if it cannot be read as a bundle at all."""
    with Reader(Path(bundle)) as archive:
        return checked(archive, plan_hash, progress)[0]


def checked(
    archive: Reader, plan_hash: str | None, progress: Progress
) -> tuple[Verified, Dossier | None]:
    if plan_hash is not None and not re.fullmatch(
        r"[0-9a-f]{64}", plan_hash := plan_hash.strip().lower()
    ):
        raise InputError("a plan's hash is 64 hexadecimal digits; give the whole of it")
    progress("Checking hashes", 0, None)
    found, dossier = Verified(problems=list(archive.check())), None
    found.signer = archive.key
    try:
        dossier = Dossier(archive)
        if dossier.about["format"] != FORMAT and not found.problems:
            raise _NewerError
        found.plan_hash = dossier.run.listing.plan_hash
        found.problems += _of_signer(dossier, plan_hash, found)
        found.problems += dossier.problems()
        _recompute(dossier, found, progress)
    except _NewerError:
        raise InputError("a newer earwitness wrote this bundle; upgrade earwitness") from None
    except Exception as error:  # anything at all may be in it
        dossier = None
        found.problems.append(
            f"part of it is missing or malformed ({type(error).__name__}: "
            f"{str(error).partition(chr(10))[0][:120]})"
        )
    if more := len(found.problems[_MOST_PROBLEMS:]):
        found.problems[_MOST_PROBLEMS:] = [f"and {more:,} more"]
    found.intact = not found.problems
    return found, dossier


class _NewerError(Exception):
    pass


def _of_signer(dossier: Dossier, plan_hash: str | None, found: Verified) -> Iterator[str]:
    hashes = list(map(sha256_of, dossier.texts))
    for number, each in enumerate(dossier.documents[1:], 1):
        is_news = plan_hash in hashes[:number]
        found.notes.append(
            f"Amendment {number} of {each.at[:10]}{', which came after your hash,' * is_news} "
            f"changed {', '.join(each.changed[:8])}: {each.reason}"
        )
    if (runs := sum(each.kind == "run" for each in dossier.plan_events)) > 1:
        found.notes.append(f"Its plan has been run {runs} times. `earwitness audit` lists them.")
    if plan_hash is None or not hashes:
        why = (
            "Give --plan-hash, as you were sent it before the run."
            if hashes
            else "Its plan was not registered, and so names no key."
        )
        found.notes.append(f"The signer is unverified: anyone could have made this bundle. {why}")
    if plan_hash is not None and plan_hash not in (hashes or [str(found.plan_hash)]):
        yield "its plan is not the one whose hash you gave"
    elif plan_hash in hashes:
        found.signer_verified = (
            dossier.documents[hashes.index(plan_hash)].signer == dossier.archive.key
        )


def _recompute(dossier: Dossier, found: Verified, progress: Progress) -> None:
    run = dossier.run
    ended = sorted(run.ended().items())
    with tempfile.TemporaryDirectory() as scratch:
        again = Recomputer(dossier, Path(scratch))
        for done, (at, attempt) in enumerate(ended):
            progress("Scoring again", done, len(ended))
            try:
                found.problems += again.problems(at, attempt)
            except Exception as error:
                found.problems.append(
                    f"the evidence of trial {at} is damaged ({type(error).__name__})"
                )
    found.calls = sum(each.endswith("/call.json") for each in dossier.archive.names("calls/"))
    found.verdict, found.skipped_scorers = ruled(run).verdict, sorted(again.skipped)
    stated = {dossier.about["verdict"], *([run.decisions[-1].verdict] * (not run.listing.is_aa))}
    if stated != {found.verdict}:
        found.problems.append(
            f"its verdict is given as {' or '.join(sorted(stated))}, and the log gives "
            f"{found.verdict}"
        )
    recorded = len(
        {each.rpartition("/")[0] for each in dossier.archive.names("calls/") if "/audio" in each}
    )
    skipped = {
        f"Scores by {', '.join(found.skipped_scorers)}: each takes a judge, other calls, the "
        "evaluator's own "
        f"code, or earwitness {dossier.about['earwitness']!s:.40} as it was then.": again.skipped,
        f"The timing of {plural(recorded - again.listened, 'recording')}.": recorded
        > again.listened,
        "Transcripts, which are taken as they stand.": recorded,
        "People's labels. Their agreement is recomputed from them.": run.reliability
        and run.reliability.rated,
        "The figures of other runs in its history.": sum(
            e.kind == "unblinded" for e in dossier.plan_events
        )
        > 1,
    }
    found.not_recomputed = [what for what, holds in skipped.items() if holds]
