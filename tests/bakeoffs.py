"""A buyer's calls, two vendors' calls of the held-out cases, and ways to tamper with a bundle."""

import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from dialogues import script

import earwitness
from earwitness import Project
from earwitness.config.yaml_files import load_mapping
from earwitness.demos.vendor_calls import buyers_calls
from earwitness.evidence.archive import HASHES, SIGNATURE, Writer

VENDORS = "northwind", "solstice"
EVALUATOR = {
    "name": "Purchasing",
    "technical": True,
    "managerial": True,
    "financial": True,
    "built_or_tuned": False,
    "fees_depend_on_winner": False,
    "relationships": "none",
}


def write(name, value):
    Path(name).write_text(json.dumps(value))


def held_out(count):
    """So many cases, from twice as many calls. Gives each one's id and patient number."""
    if not Path("earwitness.yaml").exists():
        write("earwitness.yaml", {"transcriber": "off"})
    write("ours.json", buyers_calls(2 * count))
    earwitness.import_calls("ours.json")
    ids = [each.id for each in earwitness.split("split").manifest.held_out]
    return {
        e: load_mapping(Path(f"split/held-out/{e}.yaml"))["facts"]["patient_number"] for e in ids
    }


def plan(terms=(), vendor=(), **more):
    own = {"versions": {"agent": "build-7"}, "tried": 1} | dict(vendor)
    registration = {
        "title": "Front desk",
        "evaluator": EVALUATOR,
        "scenarios_by": "Purchasing",
        "manifest": "split/manifest.json",
        "vendors": dict.fromkeys(VENDORS, own),
    }
    given = {
        "suite": "split/held-out",
        "arms": {name: {"imported": f"agent={name}", "version": "build-7"} for name in VENDORS},
        "metric": "task_correct",
        "registration": registration | dict(terms),
    }
    write("plan.yaml", {k: v for k, v in (given | more).items() if v is not None})


def place(cases, is_right=lambda name, at: name == VENDORS[0] or at % 2, *, tone=None, **more):
    """Each vendor's call of each case, as if it had just been made by hand."""
    began, found = datetime.now(UTC), []
    for name in VENDORS:
        for at, (case, number) in enumerate(cases.items()):
            said = (
                f"A: This is {name.title()}, an AI assistant. / C: My patient number is "
                f"{number}. / "
                f"A: {tone(name, at) if tone else 'Thank you.'} That is booked. / C: Thanks, "
                "goodbye."
            )
            record = {
                "id": f"{name}-{case}-{began.timestamp()}",
                "agent": name,
                "agent_version": "build-7",
                "language": "en",
                "started_at": began.isoformat(),
                "ended_by": "caller",
                "fields": {"case": case},
                "facts": {"patient_number": number if is_right(name, at) else "1"},
            }
            found.append(script(said, **record | more))
    write("theirs.json", found)
    assert earwitness.import_calls("theirs.json", tags=["theirs"]).errors == []


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(found, path="edited.zip"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in found.items():
            archive.writestr(name, content)
    return path


def signed(found, secret, path="edited.zip"):
    """With fresh hashes."""
    with Writer(Path(path)) as archive:
        for name in sorted(found.keys() - {HASHES, SIGNATURE}):
            Path("member").write_bytes(found[name])
            archive.file(name, Path("member"))
        archive.sign(secret)
    return path


def secret_of(folder):
    with Project(folder) as project:
        return project.store.signing.secret
