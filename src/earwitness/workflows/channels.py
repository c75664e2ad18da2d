"""Which channel is the caller's. Platforms differ, so this is never guessed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.audio.formats import open_audio
from earwitness.audio.listener import listen
from earwitness.core.errors import InputError
from earwitness.core.listening import PARTIES, Lane, Layout, Side, Speaker
from earwitness.core.timeline import clock, intersect, merge, seconds, total_ms

if TYPE_CHECKING:
    from earwitness.core.transcript import Transcript

ADVICE = (
    "An agent that answers a call usually speaks first, and speaks more. Vapi, LiveKit and "
    "Pipecat put the caller on the left; an Amazon Connect bot puts them on the right."
)
"""The last line of the message, which a batch shows once."""


def layout_of(
    files: Sequence[Path], caller: Side | None, timed: Transcript | None = None
) -> Layout:
    """`timed` is a transcript that is known to be on the recording's own clock."""
    if caller not in {None, "left", "right"}:
        raise InputError(f"the caller's channel is left or right, not {caller!r}")
    if len(files) == 2:
        return "per_speaker"
    with open_audio(files[0]) as stream:
        if stream.channels == 1:
            return "mixed"
    if caller is not None:
        return "caller_left" if caller == "left" else "caller_right"
    lanes = listen(files, "caller_left").lanes
    if "unknown" in lanes or not any(lane.speech for lane in lanes.values()):
        return "mixed"
    if timed and (layout := _shown_by(timed, lanes)):
        return layout
    raise InputError(
        f"{files[0]}: say which channel is the caller's, with --caller left or --caller right "
        f"(the left {_describe(lanes['caller'])}; the right {_describe(lanes['agent'])})\n{ADVICE}"
    )


def _shown_by(timed: Transcript, lanes: dict[Speaker, Lane]) -> Layout | None:
    """The one in which the words lie on speech, if in the other they plainly do not."""
    caller, agent = (merge(p.span for u in timed.by(party) for p in u.pieces) for party in PARTIES)
    left, right = (merge(s.padded(200) for s in lanes[party].speech) for party in PARTIES)
    straight, crossed = (
        total_ms(intersect(caller, a)) + total_ms(intersect(agent, b))
        for a, b in ((left, right), (right, left))
    )
    said_ms = total_ms(caller + agent)
    if (
        said_ms
        and max(straight, crossed) >= 0.7 * said_ms
        and 2 * min(straight, crossed) < max(straight, crossed)
    ):
        return "caller_left" if straight > crossed else "caller_right"
    return None


def _describe(lane: Lane) -> str:
    if not lane.speech:
        return "never speaks"
    return f"speaks for {seconds(total_ms(lane.speech))}, first at {clock(lane.speech[0].start_ms)}"
