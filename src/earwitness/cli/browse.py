"""`calls` and `show`."""

import json
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options, privacy
from earwitness.core.errors import InputError

if TYPE_CHECKING:
    from earwitness.core.call import Call
    from earwitness.core.transcript import Transcript
    from earwitness.workflows.browse import ScoredCall
    from earwitness.workflows.project import Project

_LISTED = {
    "id",
    "source",
    "source_id",
    "origin",
    "agent",
    "agent_version",
    "started_at",
    "ended_by",
    "tags",
}


def _heading(call: Call) -> dict[str, Any]:
    derived = {
        name: getattr(call, name) for name in ("duration_ms", "language", "language_assumed")
    }
    return call.model_dump(mode="json", include=_LISTED) | derived


@click.group(invoke_without_command=True, commands=[privacy.export, privacy.redact, privacy.erase])
@options.choosing
@click.option("--sort", metavar="SCORER", help="Worst first by this scorer, or `newest`.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the first so many.")
@options.as_json
def calls(sort: str | None, limit: int | None, as_json: bool, **given: Any) -> None:
    """Find stored calls; export, redact or erase them.

    They are listed oldest first.

    \b
    Example:
      earwitness calls --since 2027-01-01 --score 'reply_gap>1500'
      earwitness calls --agent jenny --on tuesday --sort naturalness --limit 5
    """
    if command := click.get_current_context().invoked_subcommand:
        if sort or limit or as_json or any(given.values()):
            raise InputError(f"put the options after `{command}`")
        return
    from earwitness.cli.terminal import say, table
    from earwitness.workflows import browse
    from earwitness.workflows.project import Project

    with Project() as project:
        found = browse.calls(options.selection(given), sort=sort, limit=limit, project=project)
        if as_json:
            for each in found:
                scores = {
                    name: {"status": score.status, "value": score.value}
                    | ({"agreement": score.agreement} if score.judges else {})
                    for name, score in each.scores.items()
                }
                options.emit(_heading(each.call) | {"scores": scores})
        elif rows := [_row(each) + _why(each, sort, given["words"], project) for each in found]:
            more = [sort] * (sort not in {None, "newest"}) + ["Said"] * bool(given["words"])
            header = ["Id", "Source id", "Started", "Length", "Agent", "Median gap", "Findings"]
            table([*header, *map(str, more)], rows, right=[3, 5, 6])
        else:
            say("No stored call matches." if project.has_store else "There are no calls here yet.")


def _why(
    scored: ScoredCall, sort: str | None, phrases: tuple[str, ...], project: Project
) -> list[object]:
    """What it is sorted by, and the line that was searched for."""
    from earwitness.render.numbers import score_text
    from earwitness.text.words import unaccented, words

    cells: list[object] = []
    if sort and sort != "newest":
        score = scored.scores.get(sort)
        cells.append(score_text(score, project.scorers[sort].unit) if score else "not scored")
    if phrases:
        call, wanted = scored.call, set(words(unaccented(phrases[0])))
        lines = [u for each in (call.supplied, call.heard) if each for u in each.utterances]
        best = max(lines, key=lambda line: len(wanted.intersection(words(unaccented(line.text)))))
        start = max(0, best.text.casefold().find(phrases[0].casefold()) - 25)
        cells.append(
            f"{best.turn} {best.speaker}: {'...' * bool(start)}{best.text[start : start + 80]}"
        )
    return cells


def _row(scored: ScoredCall) -> list[object]:
    from earwitness.core.timeline import clock
    from earwitness.render.moments import moments
    from earwitness.render.numbers import score_text

    call, gap = scored.call, scored.scores.get("reply_gap")
    return [
        call.id,
        call.source_id,
        call.started_at.isoformat(" ", "minutes") if call.started_at else "",
        "" if call.duration_ms is None else clock(call.duration_ms)[:-2],
        " ".join(filter(None, [call.agent, call.agent_version])),
        score_text(gap, "ms") if gap else "not scored",
        len(moments(call, scored.scores)) if scored.scores else "",
    ]


@click.command()
@click.argument("name", metavar="ID")
@click.option(
    "--transcript",
    "kind",
    type=click.Choice(["supplied", "aligned", "heard"]),
    help="As it came; on the audio's clock; or ours.  [default: aligned, supplied or heard]",
)
@click.option(
    "--original", is_flag=True, help="Print what its sources wrote, as a line of JSON each."
)
@click.option("--redact", is_flag=True, help="As an export would have it, with no scores.")
@options.as_json
def show(name: str, kind: str | None, original: bool, redact: bool, as_json: bool) -> None:
    """Print one call: its turns, tool calls and scores.

    ID is ours, or the one that the call had at its source.

    \b
    Example:
      earwitness show slow-lookup
    """
    from earwitness.workflows import browse
    from earwitness.workflows.project import Project

    with Project() as project:
        scored, kept = browse.show(name, project=project), browse.originals(name, project=project)
        if redact and not scored.call.redacted:
            from earwitness.workflows.redact import Redactor

            redaction = Redactor(project).of(scored.call)
            scored, kept = browse.ScoredCall(redaction.call(), {}), redaction.originals()
    if original:
        if not kept:
            raise InputError(f"{name} has no original; `show --json` has all that its file held")
        for each in kept:
            options.emit(each)
        return
    call = scored.call
    transcript = getattr(call, kind) if kind else call.aligned or call.supplied or call.heard
    if kind and transcript is None:
        raise InputError(f"{name} has no {kind} transcript")
    if not as_json:
        units = {name: scorer.unit for name, scorer in project.scorers.items()}
        _print(scored, transcript, {} if redact and not scored.scores else units)
        return
    more = {
        "tool_calls",
        "ended_reason",
        "prompt",
        "tools",
        "variables",
        "expected",
        "fields",
        "recording",
        "facts",
        "direction",
        "cost_usd",
        "reported_latencies",
        "redacted",
    }
    options.emit(
        _heading(call)
        | call.model_dump(mode="json", include=more)
        | {
            "transcript": transcript and transcript.label,
            "utterances": transcript.model_dump(mode="json")["utterances"] if transcript else [],
            "scores": [
                {"name": name, "version": project.versions[name]} | score.model_dump(mode="json")
                for name, score in scored.scores.items()
            ],
        }
    )


def _print(scored: ScoredCall, transcript: Transcript | None, units: dict[str, Any]) -> None:
    from earwitness.cli.terminal import say, table
    from earwitness.core.call import ToolCall
    from earwitness.core.timeline import clock
    from earwitness.render.moments import moments
    from earwitness.render.numbers import explanation, score_text, where

    call = scored.call
    say(f"{call.source_id} ({call.id})", "bold")
    facts: list[str | None] = [
        call.caller_kind,
        call.agent,
        call.agent_version,
        call.started_at.isoformat(" ", "seconds") if call.started_at else None,
        call.ended_by and f"ended by {call.ended_by}",
        call.ended_reason,
        None if call.cost_usd is None else f"cost ${call.cost_usd:.4g}",
        "redacted" * call.redacted,
    ]
    say(
        ", ".join(
            filter(
                None,
                [
                    *facts,
                    f"language {call.language}{' (assumed)' * call.language_assumed}",
                    *call.tags,
                ],
            )
        )
    )
    rows = []
    for line in call.lines(transcript):
        at = "" if line.start_ms is None else clock(line.start_ms)
        if isinstance(line, ToolCall):
            result = "" if line.result is None else f" -> {str(line.result)[:120]}"
            rows.append(
                [
                    line.turn,
                    at,
                    "tool",
                    f"{line.name}({json.dumps(line.arguments, ensure_ascii=False)}){result}",
                ]
            )
        else:
            rows.append(
                [
                    line.turn,
                    at,
                    line.speaker,
                    "[never audible] " * (line.audible is False) + line.text,
                ]
            )
    say()
    if rows:
        table(
            ["Turn", "At", "Who", f"Transcript ({transcript.label if transcript else 'none'})"],
            rows,
            right=[0, 1],
        )
        say()
    if found := sorted(moments(call, scored.scores), key=lambda moment: moment.order):
        table(
            ["At", "Finding"],
            ([where(each.finding), each.finding.note] for each in found),
            right=[0],
        )
        say()
    given = {name: each for name, each in scored.scores.items() if each.status != "not_applicable"}
    if given:
        table(
            ["Scorer", "Value", "Reason"],
            ([n, score_text(s, units[n]), explanation(s)] for n, s in given.items()),
        )
    if idle := len(scored.scores) - len(given):
        say(f"{idle} more are not applicable, and --json says why.", "dim")
    if len(scored.scores) < len(units):
        say("Scores are missing or out of date. Run `earwitness score`.")
