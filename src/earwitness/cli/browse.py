"""`calls` and `show`."""

import json
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError

if TYPE_CHECKING:
    from earwitness.core.call import Call
    from earwitness.core.transcript import Transcript
    from earwitness.workflows.browse import ScoredCall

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


def _heading(call: "Call") -> dict[str, Any]:
    derived = {
        name: getattr(call, name) for name in ("duration_ms", "language", "language_assumed")
    }
    return call.model_dump(mode="json", include=_LISTED) | derived


@click.command()
@options.labels("Only calls with")
@options.filters
@options.as_json
def calls(as_json: bool, **given: Any) -> None:
    """List the stored calls that match, oldest first.

    \b
    Example:
      earwitness calls --since 2027-01-01 --score 'reply_gap>1500'
    """
    from earwitness.cli.terminal import say, table
    from earwitness.workflows import browse
    from earwitness.workflows.project import Project

    with Project() as project:
        found = browse.calls(options.selection(given), project=project)
        if as_json:
            for each in found:
                scores = {
                    name: {"status": score.status, "value": score.value}
                    for name, score in each.scores.items()
                }
                options.emit(_heading(each.call) | {"scores": scores})
        elif rows := list(map(_row, found)):
            table(
                ["Id", "Source id", "Started", "Length", "Agent", "Median gap", "Findings"],
                rows,
                right=[3, 5, 6],
            )
        else:
            say("No stored call matches." if project.has_store else "There are no calls here yet.")


def _row(scored: "ScoredCall") -> list[object]:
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
@options.as_json
def show(name: str, kind: str | None, as_json: bool) -> None:
    """Print one call: its turns, tool calls and scores.

    ID is ours, or the one that the call had at its source.

    \b
    Example:
      earwitness show slow-lookup
    """
    from earwitness.workflows import browse
    from earwitness.workflows.project import Project

    with Project() as project:
        scored = browse.show(name, project=project)
    call = scored.call
    transcript = getattr(call, kind) if kind else call.aligned or call.supplied or call.heard
    if kind and transcript is None:
        raise InputError(f"{name} has no {kind} transcript")
    if not as_json:
        _print(scored, transcript, {name: scorer.unit for name, scorer in project.scorers.items()})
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


def _print(scored: "ScoredCall", transcript: "Transcript | None", units: dict[str, Any]) -> None:
    from earwitness.cli.terminal import say, table
    from earwitness.core.call import ToolCall
    from earwitness.core.timeline import clock
    from earwitness.render.moments import moments
    from earwitness.render.numbers import explanation, score_text, where

    call = scored.call
    say(f"{call.source_id} ({call.id})", "bold")
    facts = [
        call.caller_kind,
        call.agent,
        call.agent_version,
        call.ended_by and f"ended by {call.ended_by}",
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
