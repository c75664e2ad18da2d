"""Score a dental front desk's calls, in which faults were planted."""

from pathlib import Path

from earwitness.config.settings import FILE_NAME
from earwitness.core.errors import InputError
from earwitness.workflows.ingest import import_calls
from earwitness.workflows.progress import Progress, silently
from earwitness.workflows.project import Project
from earwitness.workflows.report import Report, report
from earwitness.workflows.score import score

CALLS = Path(__file__).with_name("calls")

_SETTINGS = b"""\
caller: left

# The demo downloads nothing. Delete this line and run `earwitness score` to add Whisper.
transcriber: off
"""


def run(folder: Path, progress: Progress = silently) -> Report:
    """Leave a working project and its report in `folder`."""
    files = {folder / "calls" / path.name: path.read_bytes() for path in sorted(CALLS.iterdir())}
    ours = any(path.exists() for path in files)
    if not ours and ((folder / FILE_NAME).exists() or (folder / ".earwitness").exists()):
        raise InputError(f"{folder}: a project is already there; choose another folder with --into")
    (folder / "calls").mkdir(parents=True, exist_ok=True)
    for path, content in (files | {folder / FILE_NAME: _SETTINGS}).items():
        if not path.exists():
            path.write_bytes(content)
    with Project(folder) as project:
        imported = import_calls(list(files), project=project, progress=progress)
        if imported.errors:
            raise InputError(imported.errors[0])
        score(project=project, progress=progress)
        return report(project=project, progress=progress)
