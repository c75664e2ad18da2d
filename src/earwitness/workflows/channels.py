"""Which channel is the caller's. Platforms differ, so this is never guessed."""

from collections.abc import Sequence
from pathlib import Path

from earwitness.audio.formats import open_audio
from earwitness.audio.listener import listen
from earwitness.core.errors import InputError
from earwitness.core.listening import Lane, Layout, Side
from earwitness.core.timeline import clock, seconds, total_ms

ADVICE = (
    "An agent that answers a call usually speaks first, and speaks more. Vapi, LiveKit and "
    "Pipecat put the caller on the left; an Amazon Connect bot puts them on the right."
)
"""The last line of the message, which a batch shows once."""


def layout_of(files: Sequence[Path], caller: Side | None) -> Layout:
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
    raise InputError(
        f"{files[0]}: say which channel is the caller's, with --caller left or --caller right "
        f"(the left {_describe(lanes['caller'])}; the right {_describe(lanes['agent'])})\n{ADVICE}"
    )


def _describe(lane: Lane) -> str:
    if not lane.speech:
        return "never speaks"
    return f"speaks for {seconds(total_ms(lane.speech))}, first at {clock(lane.speech[0].start_ms)}"
