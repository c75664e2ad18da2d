"""`call`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earwitness.cli import options
from earwitness.core.errors import InputError
from earwitness.core.units import plural

if TYPE_CHECKING:
    from earwitness.core.listening import Reply
    from earwitness.workflows.calling import Called, Line
    from earwitness.workflows.loading import Load

_PROTOCOLS = "twilio", "pcm", "pipecat", "vapi", "elevenlabs", "realtime", "livekit", "sip"
_LINES = ("say", "play", "press")
_SECONDS = click.FloatRange(0, 600)
_ENDINGS = {
    "caller": "The caller hung up",
    "agent": "The agent hung up",
    "timeout": "The caller gave up waiting",
    "connection_lost": "The connection was lost",
}


class _InOrder(click.Command):
    """Click keeps each option's values apart, and a script needs them as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = self.make_parser(ctx).parse_args(list(args))[2]
        ctx.meta["lines"] = [each.name for each in typed if each.name in _LINES]
        return super().parse_args(ctx, args)


def _waits[C: options.Command](name: str, default: float, about: str) -> Callable[[C], C]:
    return click.option(
        name, type=_SECONDS, default=default, show_default=True, metavar="S", help=about
    )


@click.command(cls=_InOrder)
@click.argument("target", metavar="URL")
@click.option(
    "--protocol",
    type=click.Choice(_PROTOCOLS, case_sensitive=False),
    help="What the agent speaks.",
)
@click.option("--say", metavar="TEXT", multiple=True, help="A line to say. It takes a voice.")
@click.option(
    "--play", metavar="FILE", type=options.PATH, multiple=True, help="A recording to play."
)
@click.option("--press", metavar="KEYS", multiple=True, help="Keys to press, such as 12#.")
@click.option("--answer", "answers", is_flag=True, help="The agent rings, so speak first.")
@click.option("--load", metavar="N", help="Ramp up to N calls at once, or through 10,50,100.")
@click.option(
    "--set",
    "agent",
    metavar="NAME=VALUE",
    multiple=True,
    help="Of the agent, such as rate_hz=8000.",
)
@click.option(
    "--parameter",
    "parameters",
    metavar="NAME=VALUE",
    multiple=True,
    help="A variable for the agent.",
)
@click.option("--line", metavar="NAME=VALUE", multiple=True, help="A condition, such as snr_db=10.")
@click.option("--from", "caller_id", metavar="NUMBER", help="The caller's.  [default: a new one]")
@_waits("--greeting-s", 5, "How long to wait for a greeting.")
@_waits("--wait-s", 10, "How long to wait for each reply.")
@_waits("--quiet-s", 1.5, "The silence that ends a reply.")
@click.option("--seed", type=int, default=0, metavar="N", help="For the line's noise and losses.")
@click.option("--no-transcribe", is_flag=True, help="Time it, and need no model.")
@options.as_json
def call(target: str, load: str | None, no_transcribe: bool, as_json: bool, **given: Any) -> None:
    """Phone an agent, and time its replies.

    URL is its WebSocket, Twilio voice webhook or SIP address; a hosted agent's id, a Realtime model
    or a phone number; an agent's name; or `practice`, our own. The caller hears out the greeting,
    if one comes, and the reply to each line. The call is stored.

    \b
    Example:
      earwitness call ws://localhost:8000/ws --protocol twilio --say "A table for two, please."
      earwitness call http://localhost:8000/voice --play hello.wav --load 50
      earwitness call ASSISTANT_ID --protocol vapi --play hello.wav
    """
    from earwitness.cli.terminal import progress_bar
    from earwitness.workflows import calling
    from earwitness.workflows.project import Project

    typed = {name: iter(given.pop(name)) for name in _LINES}
    lines: list[Line] = [
        {n: str(next(typed[n]))} for n in click.get_current_context().meta["lines"]
    ]
    given["line"] = options.pairs(given["line"], "--line")
    given["agent"] = settings_given(given["agent"])
    if parameters := options.pairs(given.pop("parameters"), "--parameter"):
        given["agent"]["parameters"] = parameters
    with Project(**({"transcriber": "off"} if no_transcribe else {})) as project:
        if load is None:
            called = calling.call(target, *lines, project=project, **given)
            recording = called.call.recording
            assert recording
            path = project.audio_paths(recording)[0]
            sent = str(project.store.blobs.path(recording.sent)) if recording.sent else None
            return options.emit(_as_json(called, path, sent)) if as_json else _print(called)
        from earwitness.workflows import loading

        sizes = [each.strip() for each in load.split(",")]
        if not all(each.isdecimal() and len(each) < 10 for each in sizes):
            raise InputError("--load takes a number of calls, or several with commas between")
        calls = list(map(int, sizes)) if sizes[1:] else int(sizes[0])
        with progress_bar() as progress:
            result = loading.load(
                target, *lines, calls=calls, project=project, progress=progress, **given
            )
    return options.emit(result) if as_json else _print_load(result)


def settings_given(pairs: tuple[str, ...]) -> dict[str, Any]:
    found = options.pairs(pairs, "--set")
    return {
        k: [t.strip() for t in v.split(",")] if k == "key_terms" else v for k, v in found.items()
    }


def _as_json(called: Called, path: Path, sent: str | None) -> dict[str, Any]:
    call = called.call
    return {
        "id": call.id,
        "ended_by": call.ended_by,
        "ended_reason": call.ended_reason,
        "replies": [vars(each) for each in called.replies],
        "duration_ms": call.duration_ms,
        "unsaid": called.unsaid,
        "fault": called.fault,
        "excluded": call.excluded,
        "recording": str(path),
        "sent": sent,
    } | call.fields


def _perhaps_a_greeting(called: Called) -> Reply | None:
    heard, kinds = called.call.listening, {each.kind for each in called.call.caller_acts}
    if not (heard and heard.unmeasured and "hears_no_greeting" in kinds):
        return None
    first_ms = heard.lanes["agent"].speech[0].start_ms
    return next((each for each in heard.unmeasured if each.agent_start_ms <= first_ms), None)


def _print(called: Called) -> None:
    from earwitness.cli.terminal import paragraph, say, table
    from earwitness.core.timeline import clock, seconds

    call = called.call
    rows = [(each.caller_end_ms, "", f"({each.gap.duration_ms} ms)") for each in called.replies]
    if call.heard:
        rows += [(each.start_ms or 0, each.speaker, each.text) for each in call.heard.utterances]
    elif call.listening:
        words = {each.start_ms: each.text or "(a recording)" for each in call.caller_acts}
        rows += [(at, "caller", text) for at, text in words.items() if at is not None]
        speech = call.listening.lanes["agent"].speech if "agent" in call.listening.lanes else ()
        rows += [
            (each.start_ms, "agent", f"(speaks for {seconds(each.duration_ms)})") for each in speech
        ]
    table(
        ["At", "Who", "What"], ([clock(at), who, what] for at, who, what in sorted(rows)), right=[0]
    )
    reason = f" ({call.ended_reason})" * bool(call.ended_reason)
    unsaid = f", with {plural(called.unsaid, 'line')} unsaid" * bool(called.unsaid)
    paragraph(
        f"{_ENDINGS[str(call.ended_by)]} after {seconds(call.duration_ms or 0)}{reason}{unsaid}."
    )
    problems = {
        each.reason for each in called.scores.values() if each.reason.startswith("not transcribed")
    }
    for problem in filter(None, [called.fault and f"Its fault: {called.fault}", *problems]):
        paragraph(problem)
    if first := _perhaps_a_greeting(called):
        paragraph(
            f"No greeting came in time. The agent first spoke {first.gap.duration_ms} ms after the "
            "caller, which may be a late greeting, and is not counted as a reply. If it has no "
            "greeting, add --greeting-s 0."
        )
    if call.excluded:
        paragraph(f"Left out, and not timed: {call.excluded}.", "bold")
    say(f"Call {call.id}. `earwitness show {call.id}` has its scores.", "dim")


def _print_load(result: Load) -> None:
    from earwitness.cli.terminal import paragraph, say, table
    from earwitness.core.units import amount, span

    rows = [
        [
            step.calls,
            step.at_once,
            sum(step.failures.values()),
            *(
                f"{amount(each.estimate, 'ms')} ({span(each.low, each.high, 'ms')})"
                if each
                else "none"
                for each in (step.gap_p50, step.gap_p95)
            ),
            "none" if step.late_p99_ms is None else f"{step.late_p99_ms} ms",
            step.excluded,
        ]
        for step in result.steps
    ]
    header = [
        "Calls",
        "At once",
        "Failed",
        "Median gap",
        "p95 gap",
        "Our lateness, p99",
        "Left out",
    ]
    table(header, rows, right=[0, 1, 2, 5, 6])
    for step in result.steps:
        for why, count in list(step.failures.items())[:3]:
            paragraph(f"{count:,} of {step.calls:,}: {why}")
    if ungreeted := sum(step.ungreeted for step in result.steps):
        paragraph(
            f"No greeting came in time in {ungreeted:,} of the calls, so the agent's first words "
            "there have no gap. If it has no greeting, add --greeting-s 0."
        )
    if any(step.excluded for step in result.steps):
        paragraph("A call in which we ran late is left out. Use fewer, or a less busy machine.")
    say(f"The calls are stored with the tag {result.tag}.", "dim")
