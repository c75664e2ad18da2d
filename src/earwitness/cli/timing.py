"""`timing`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError

if TYPE_CHECKING:
    from earwitness.core.listening import Side
    from earwitness.workflows.timing import Timing


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@options.caller
@options.as_json
def timing(paths: tuple[Path, ...], caller: Side | None, as_json: bool) -> None:
    """Measure reply gaps and overlaps, and store nothing.

    It reads the audio alone, and needs no model. FILE may be a folder.

    \b
    Example:
      earwitness timing call.wav --caller left
    """
    from earwitness.cli.terminal import progress_bar
    from earwitness.workflows import timing as workflow

    caller = caller or workflow.configured_caller(Path())
    recordings, errors = workflow.recordings(paths), []
    with progress_bar() as progress:
        for done, files in enumerate(recordings):
            progress("Listening", done, len(recordings))
            try:
                result = workflow.timing(*files, caller=caller)
                if result.status == "error":
                    errors.append(f"{result.file}: {result.reason}")
            except InputError as error:
                result = workflow.Timing(str(files[0]), "error", str(error).replace("\n", ". "))
                errors.append(str(error))
            if as_json:
                options.emit(_as_json(result))
            elif result.status != "error":
                _print(result, in_full=len(recordings) == 1)
    if errors:
        options.complain_of_batch(errors)
        raise SystemExit(options.BAD_INPUT)


def _as_json(result: Timing) -> dict[str, Any]:
    speech = sorted(
        (span.start_ms, span.end_ms, party)
        for party, spans in result.speech.items()
        for span in spans
    )
    return {
        "file": result.file,
        "status": result.status,
        "reason": result.reason,
        "duration_ms": result.duration_ms,
        "speech": [
            {"speaker": party, "start_ms": start, "end_ms": end} for start, end, party in speech
        ],
        "replies": [vars(reply) for reply in result.replies],
        "unmeasured": [vars(reply) for reply in result.unmeasured],
        "overlaps": [
            {"by": o.by, "start_ms": o.span.start_ms, "end_ms": o.span.end_ms}
            for o in result.overlaps
        ],
        "faults": [{"kind": fault.kind, "reason": fault.reason} for fault in result.faults],
    }


def _print(result: Timing, *, in_full: bool) -> None:
    from statistics import median

    from earwitness.cli.terminal import say, table
    from earwitness.core.timeline import clock

    line = f"{result.file}: {'' if result.status == 'ok' else 'not timed, since '}{result.reason}"
    if gaps := [reply.gap.duration_ms for reply in result.replies]:
        line += f"; median gap {median(gaps):.0f} ms, slowest {max(gaps)} ms"
    say(line + (f"; overlaps: {len(result.overlaps)}" if result.overlaps else ""))
    events = [(reply.gap, "reply gap") for reply in result.replies]
    events += [(overlap.span, f"overlap by the {overlap.by}") for overlap in result.overlaps]
    if in_full and events:
        rows = (
            [clock(span.start_ms), f"{span.duration_ms} ms", what] for span, what in sorted(events)
        )
        table(["At", "Length", "What"], rows, right=[0, 1])
