"""OpenTelemetry traces. A call's spans may come in any number of files, in any order."""

from collections.abc import Iterable
from dataclasses import replace

from earwitness.core.arrival import Arrival
from earwitness.importers.traces import livekit, pipecat
from earwitness.importers.traces.otlp import Span

SOURCES = (livekit.SOURCE, pipecat.SOURCE)


def read_trace(trace_id: str, spans: Iterable[Span]) -> Arrival | None:
    """None if it is of no voice agent that we know. Raises `ValueError`."""
    ordered = sorted(
        {each["id"]: each for each in spans}.values(), key=lambda s: (s["start"], s["id"])
    )
    for framework in (livekit, pipecat):
        if framework.recognises(ordered):
            found: Arrival = framework.read(trace_id, ordered)
            # The span that names the call comes last, and until then the trace's id names it.
            return replace(found, aliases=(trace_id,), usual_channel="left")
    return None
