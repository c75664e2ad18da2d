"""`import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.core.units import plural

if TYPE_CHECKING:
    from earwitness.workflows.ingest import Previewed
    from earwitness.workflows.intake import Imported
    from earwitness.workflows.project import Project

_OF_FILES = ("source", "roles", "sheet", "fetch")
_OF_PULLS = ("since", "base_url", "api_key_env", "no_recordings")
_COUNTS = (
    "imported",
    "updated",
    "duplicates",
    "failed",
    "unfetched",
    "waiting",
    "expired",
    "errors",
    "skipped",
)

describing = options.together(
    options.caller,
    click.option("--language", metavar="CODE", help="The calls' language. English is assumed."),
    click.option(
        "--source", metavar="NAME", help="Keeps these calls' ids apart from other sources'."
    ),
    click.option(
        "--role",
        "roles",
        metavar="LABEL=WHO",
        multiple=True,
        help="Who a speaker is, such as bot=agent.",
    ),
)


def counts(done: Imported) -> dict[str, object]:
    return {name: getattr(done, name) for name in _COUNTS}


def from_files(
    paths: tuple[Path, ...], project: Project, as_json: bool, given: dict[str, Any]
) -> Imported:
    from earwitness.cli.terminal import progress_bar
    from earwitness.workflows.ingest import import_calls

    given = given | {"roles": options.pairs(given["roles"], "--role")}
    with progress_bar() as progress:
        return _told(import_calls(paths, project=project, progress=progress, **given), as_json)


def _told(done: Imported, as_json: bool) -> Imported:
    from earwitness.cli.terminal import say

    options.complain_of_batch(done.errors)
    if as_json:
        return done
    others = {
        "updated": done.updated,
        "already stored": done.duplicates,
        "not yet ended": done.waiting,
        "failed": done.failed,
    }
    say(
        ", ".join(
            [
                f"Imported {plural(done.imported, 'call')}",
                *(f"{n:,} {what}" for what, n in others.items() if n),
            ]
        )
        + "."
    )
    if done.skipped:
        say(
            f"Passed over {plural(len(done.skipped), 'file')}, such as {done.skipped[0]}. "
            "`import --dry-run` says why."
        )
    if done.unfetched:
        say(f"Did not download {plural(done.unfetched, 'recording')}. `import --fetch` does.")
    if done.expired:
        say(f"Erased {plural(done.expired, 'call')} older than retention_days.")
    return done


@click.command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.PATH)
@describing
@options.sheet
@options.labels("Give the calls")
@click.option(
    "--dry-run", is_flag=True, help="Show how the files would be read, and store nothing."
)
@click.option(
    "--fetch", is_flag=True, help="Download the recordings whose addresses are in the files."
)
@click.option(
    "--allow-private", is_flag=True, help="Let a recording's address be on a private network."
)
@click.option("--redact", is_flag=True, help="Then redact the calls in the store, for good.")
@click.option(
    "--facts", is_flag=True, help="PATH is a table from the system of record, by call id."
)
@click.option(
    "--from",
    "platform",
    type=click.Choice(["vapi", "retell", "elevenlabs", "twilio"], case_sensitive=False),
    help="Pull the calls made since the last pull.",
)
@click.option("--since", metavar="WHEN", help="With --from: begin at this date, or 7d ago.")
@click.option("--base-url", metavar="URL", help="With --from: another address of its API.")
@click.option("--api-key-env", metavar="NAME", help="With --from: another variable for its key.")
@click.option("--no-recordings", is_flag=True, help="With --from: the records alone.")
@options.as_json
def import_(
    paths: tuple[Path, ...],
    platform: str | None,
    dry_run: bool,
    redact: bool,
    facts: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Store calls, from files or from a platform.

    PATH is a recording, a platform's record, a trace, a transcript, a table, or a folder of
    these. Importing a call twice gives one call.

    \b
    Example:
      earwitness import recordings/ --caller left --agent front-desk
      earwitness import --from vapi --since 7d
    """
    from earwitness.workflows.project import Project

    if bool(paths) == bool(platform) or (platform and (dry_run or facts)) or (dry_run and facts):
        raise InputError(
            "name files or else a platform with --from; --dry-run and --facts each go with files"
        )
    if stray := [name for name in (_OF_FILES if platform else _OF_PULLS) if given.pop(name)]:
        flag = stray[0].replace("_", "-").replace("roles", "role")
        raise InputError(f"--{flag} goes with {'files' if platform else '--from'}")
    with Project() as project:
        if dry_run:
            raise SystemExit(_preview(paths, project, as_json, given))
        if facts:
            done = _facts(paths, project, as_json)
        else:
            done = (
                _pull(platform, project, as_json, given)
                if platform
                else from_files(paths, project, as_json, given)
            )
        if redact and (ids := done.ids):
            from earwitness.cli.privacy import redact_stored

            done.errors += redact_stored(
                project, options.selection({}).model_copy(update={"ids": ids}), as_json
            ).errors
    if as_json:
        options.emit(counts(done))
    raise SystemExit(options.BAD_INPUT if done.failed else 0)


def _pull(platform: str, project: Project, as_json: bool, given: dict[str, Any]) -> Imported:
    from earwitness.cli.terminal import progress_bar
    from earwitness.workflows.pull import pull

    given["recordings"] = not given.pop("no_recordings")
    with progress_bar() as progress:
        return _told(pull(platform, project=project, progress=progress, **given), as_json)


def _facts(paths: tuple[Path, ...], project: Project, as_json: bool) -> Imported:
    from earwitness.cli.terminal import say
    from earwitness.workflows.facts import import_facts

    done = import_facts(*paths, project=project)
    options.complain_of_batch(done.errors)
    if not as_json:
        say(f"Added facts to {plural(done.updated, 'call')}, {done.duplicates} already had them.")
    return done


def _preview(
    paths: tuple[Path, ...], project: Project, as_json: bool, given: dict[str, Any]
) -> int:
    from earwitness.cli.terminal import say
    from earwitness.workflows.ingest import Previewed, preview

    asked = {name: given[name] for name in ("caller", "source", "sheet")}
    found, errors = 0, []
    for each in preview(
        paths, roles=options.pairs(given["roles"], "--role"), project=project, **asked
    ):
        if isinstance(each, InputError):
            errors.append(str(each))
        elif isinstance(each, Previewed):
            found += 1
            (options.emit if as_json else _print)(_described(each))
        elif as_json:
            options.emit({"skipped": str(each.path), "reason": each.reason})
        else:
            say(f"Passed over {each.path}: {each.reason}", "dim")
    options.complain_of_batch(errors, len(errors))
    if not as_json:
        say(f"Would import {plural(found, 'call')}. Nothing was stored.")
    return options.BAD_INPUT if errors or not found else 0


def _described(previewed: Previewed) -> dict[str, Any]:
    import os

    call, record = previewed.call, previewed.call.record
    utterances = record.supplied.utterances if record.supplied else ()
    return {
        "source": call.source,
        "source_id": call.source_id,
        "format": call.read_as,
        "files": [os.path.relpath(each) for each in call.copies],
        "audio": [str(each) for each in call.audio]
        or [each.partition("?")[0] for each in call.audio_urls],
        "caller_channel": previewed.caller_channel,
        "started_at": record.started_at and record.started_at.isoformat(),
        "tool_calls": len(record.tool_calls),
        "utterances": [
            each.model_dump(include={"speaker", "text", "start_ms", "end_ms"})
            for each in utterances
        ],
    }


def _print(call: dict[str, Any]) -> None:
    from earwitness.cli.terminal import say
    from earwitness.core.timeline import clock

    files, utterances = call["files"], call["utterances"]
    sizes = [
        plural(len(utterances), "utterance"),
        *[plural(call["tool_calls"], "tool call")] * bool(call["tool_calls"]),
    ]
    say(f"{call['source_id']}: {call['format']}, {', '.join(sizes)}", "bold")
    say(f"  from {', '.join(files[:4])}" + f" and {len(files) - 4} more" * (len(files) > 4))
    if call["audio"]:
        side = f", with the caller on the {call['caller_channel']} if it is stereo" * bool(
            call["caller_channel"]
        )
        asks = "; if it is stereo, it may need --caller" * (not side and len(call["audio"]) == 1)
        say(f"  recording {', '.join(call['audio'])}{side}{asks}")
    for each in utterances[:3]:
        at = "" if each["start_ms"] is None else f"{clock(each['start_ms'])} "
        say(f"  {at}{each['speaker']}: {' '.join(each['text'].split())[:70]}")
