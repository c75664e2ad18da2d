"""Write a run's evidence as one signed archive."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from earwitness.core.call import AudioFile, Call
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError
from earwitness.core.registration import Event, Registered, canonical
from earwitness.core.run import Run
from earwitness.core.score import Score
from earwitness.evidence.archive import Writer
from earwitness.evidence.signing import public_key
from earwitness.store.ledger import now
from earwitness.tables.writing import replacing
from earwitness.verdicts.runs import ruled
from earwitness.workflows.closing import calls_of
from earwitness.workflows.held_out import clip_hashes, note_use
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.register import scorer_settings, subject_of
from earwitness.workflows.run_results import stored

FORMAT = 1
_README = """\
This is the evidence of one run of earwitness.

IT HOLDS THE ORIGINALS: callers' voices and words, the held-out cases and the vendors' prompts.
Nothing in it is redacted. For wider sharing, send the report that `earwitness audit` writes.

To check it:  earwitness verify THIS.zip --plan-hash HASH
HASH is the one that you were sent before the run. Do not take it from this archive.

about.json          the run, its verdict, the scorers' settings and the version of earwitness
plan/               the plan as it was registered, and each amendment
suite/, clips/      every case, and each clip that one plays, by its SHA-256
log.jsonl           every trial, attempt and score, each entry's hash covering the one before
ledger/             what was done with the plan and with the held-out set, chained likewise
configuration.json  each arm's pinned configuration
exclusions.json     each trial that was left out, and why
calls/ID/           call.json (transcripts, tool calls, the system of record), passes.json (every
                    transcript, and what the platform wrote), scores.json, and the audio
SHA256SUMS          the hash of every other member, which SIGNATURE.json signs with Ed25519
"""


@dataclass(frozen=True)
class Bundled:
    path: Path
    run: str
    plan_hash: str
    calls: int
    signer: str


def configuration_of(record: Run) -> dict[str, object]:
    return {
        name: {"code": code} | record.listing.pinned[code]
        for name, code in record.listing.arms.items()
    }


def exclusions_of(record: Run) -> list[dict[str, object]]:
    listing = record.listing
    return [
        {
            "trial": at,
            "arm": listing.codes[listing.trials[at].arm],
            "reason": each.problem,
            "call": each.call,
        }
        for at, each in sorted(record.ended().items())
        if each.outcome == "excluded"
    ]


def audio_of(call: Call) -> dict[str, AudioFile]:
    """By its name in the archive."""
    files = (*call.recording.files, call.recording.sent) if call.recording else ()
    return {
        f"calls/{call.id}/audio-{at}{each.suffix}": each for at, each in enumerate(files, 1) if each
    }


def bundle(
    name: str = "last",
    path: str | os.PathLike[str] = "evidence.zip",
    *,
    project: Project | None = None,
    progress: Progress = silently,
    is_kept: bool = True,
) -> Bundled:
    """Write a run's evidence as one signed archive."""
    # One that is not kept is only to be read here, and is not logged as a copy.
    project, target = project or Project(), Path(path).absolute()
    record, store = stored(name, project), project.store
    if not record.decisions or None in record.cases or not record.is_intact:
        raise InputError(f"run {record.id} is unfinished, or has lost part of its log")
    if record.listing.registered and not record.unblinded:
        raise InputError(
            f"its scoring has not closed; run `earwitness runs unblind {record.id}` first"
        )
    if target.exists():
        raise InputError(f"{path}: it exists; choose another name with --output")
    signer, ids = public_key(store.signing.secret), calls_of(record)
    documents = [Registered.model_validate_json(each) for each in record.listing.registered]
    if any(each.signer != signer for each in documents):
        raise InputError(f"{store.signing.path} is not the key that was registered; restore it")
    with replacing(target) as draft, Writer(draft) as archive:
        _write_run(archive, record, documents, project)
        _write_clips(archive, clip_hashes(record.cases), project.folder)
        logged = {
            e.turn.placed.call: record.scores[at].scores
            for at, e in record.ended().items()
            if e.turn and e.turn.placed
        }
        for done, id_ in enumerate(ids):
            progress("Bundling", done, len(ids))
            _write_call(archive, id_, logged.get(id_, {}), record, project)
        archive.sign(store.signing.secret)
    if is_kept:
        sources = [each.source.call for each in record.cases if each and each.source]
        store.copies.add([*ids, *sources], str(target))
        note_use(
            project, "bundle", calls=sources, run=record.id, plan_hash=record.listing.plan_hash
        )
    return Bundled(target, record.id, record.listing.plan_hash, len(ids), signer)


def _lines(events: list[Event]) -> Iterator[str]:
    return (canonical(each._asdict()) + "\n" for each in events)


def _write_run(archive: Writer, record: Run, documents: list[Registered], project: Project) -> None:
    listing, store = record.listing, project.store
    settings = (
        documents[-1].content["scoring"]["settings"] if documents else scorer_settings(project)
    )
    about = {
        "format": FORMAT,
        "earwitness": version("earwitness"),
        "at": now(),
        "run": record.id,
        "started_ms": record.started_ms,
        "plan_hash": listing.plan_hash,
        "verdict": ruled(record).verdict,
        "scorers": settings,
    }
    archive.text("README.txt", _README)
    for name, value in (
        ("about", about),
        ("configuration", configuration_of(record)),
        ("exclusions", exclusions_of(record)),
    ):
        archive.text(f"{name}.json", json.dumps(value, indent=1, ensure_ascii=False))
    for at, text in enumerate(listing.registered):
        archive.text(f"plan/{at:03}.json", text)
    for digest, case in zip(listing.cases, record.cases, strict=True):
        assert case
        archive.text(
            f"suite/{digest}.json", canonical(case.model_dump(mode="json", exclude_defaults=True))
        )
    entries = store.runs.log(record.id)
    archive.text(
        "log.jsonl", (canonical({"kind": k, "hash": h, "body": b}) + "\n" for k, h, b in entries)
    )
    if documents and listing.plan.registration:
        archive.text(
            "ledger/plan.jsonl", _lines(store.ledger.of(subject_of(listing.plan.registration)))
        )
        if split := documents[-1].content["held_out"]:
            archive.text("ledger/held-out.jsonl", _lines(store.ledger.of(split["sha256"])))


def _write_clips(archive: Writer, wanted: dict[str, str], folder: Path) -> None:
    """A run keeps only their hashes, so they are looked for in the project's folder."""
    names = set(wanted.values())
    for path in folder.rglob("*") if wanted else ():
        if path.name in names and path.is_file() and (sha256 := file_sha256(path)) in wanted:
            del wanted[sha256]
            archive.file(f"clips/{sha256}", path)


def _write_call(
    archive: Writer, id_: str, logged: dict[str, Score], record: Run, project: Project
) -> None:
    store = project.store
    if (found := next(store.calls.get([id_]), None)) is None:
        raise InputError(
            f"the call {id_} of run {record.id} has been erased, so its evidence is not whole"
        )
    call, scores = found.call, store.scores.current([id_], project.versions)[id_]
    for name, each in logged.items():
        if name in scores and each.status != "error" and scores[name].value != each.value:
            raise InputError(
                f"the {name} of call {id_} has changed since the run; run the plan again"
            )
    rows: list[tuple[str, str | None, str, Score]] = [
        (name, project.versions[name], ", ".join(each.judges) or "code", each)
        for name, each in scores.items()
    ]
    rows += [(e.scorer, None, e.rater, e.score) for e in store.labels.get("call", call_id=id_)]
    plain = [
        {"scorer": name, "version": version_, "rater": rater, "plan_hash": record.listing.plan_hash}
        | {"score": score.model_dump(mode="json", exclude_defaults=True)}
        for name, version_, rater, score in rows
    ]
    passes = ",".join(store.calls.passes(id_)), ",".join(store.calls.originals(id_))
    archive.text(f"calls/{id_}/call.json", call.model_dump_json(exclude_defaults=True))
    archive.text(
        f"calls/{id_}/passes.json", '{{"transcripts":[{}],"originals":[{}]}}'.format(*passes)
    )
    archive.text(f"calls/{id_}/scores.json", canonical(plain))
    for name, file in audio_of(call).items():
        archive.file(name, store.blobs.path(file))
