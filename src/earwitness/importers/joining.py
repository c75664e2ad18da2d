"""Join what several files say of one call."""

from collections.abc import Sequence
from dataclasses import replace

from earwitness.core.arrival import Arrival
from earwitness.core.call import Record
from earwitness.core.transcript import Transcript
from earwitness.text.sameness import are_two_calls

_CONVERSATION = {"supplied", "tool_calls", "reported_latencies"}
_ROUGH = ("JSON turns", "table of turns", "text", "table of calls", "metadata")


def _rank(part: Arrival) -> tuple[bool, int]:
    """The least is the fullest account."""
    rough = _ROUGH.index(part.read_as) + 1 if part.read_as in _ROUGH else 0
    return part.record.supplied is None, rough - part.from_platform


def _are_apart(one: Arrival, other: Arrival) -> bool:
    if one.audio and other.audio and one.audio != other.audio:
        return True
    ours, theirs = one.record.supplied, other.record.supplied
    both_named = not (one.named_by_file or other.named_by_file)
    if (
        both_named
        and one.source_id != other.source_id
        and (one.read_as == other.read_as or _rank(other)[1] <= 0)
    ):
        return True
    has_tools = one.record.tool_calls or other.record.tool_calls
    return bool(
        ours
        and theirs
        and (has_tools or not _are_sides(ours, theirs))
        and are_two_calls(ours, theirs)
    )


def _are_sides(*both: Transcript) -> bool:
    """Whether each has one speaker's turns, with the times to put them in order."""
    speakers = [{each.speaker for each in one.utterances} for one in both]
    timed = all(each.start_ms is not None for one in both for each in one.utterances)
    return timed and speakers in ([{"caller"}, {"agent"}], [{"agent"}, {"caller"}])


def joined(parts: Sequence[Arrival]) -> list[Arrival]:
    """One for each call among them."""
    calls: list[Arrival] = []
    for part in sorted(parts, key=_rank):
        at = next((at for at, call in enumerate(calls) if not _are_apart(call, part)), None)
        if at is None:
            calls.append(part)
        else:
            calls[at] = _with(calls[at], part)
    return calls


def _with(call: Arrival, part: Arrival) -> Arrival:
    ours, theirs = call.record.supplied, part.record.supplied
    if ours and theirs and _are_sides(ours, theirs):
        said = sorted(ours.utterances + theirs.utterances, key=lambda each: each.start_ms or 0)
        numbered = tuple(each.model_copy(update={"turn": n}) for n, each in enumerate(said, 1))
        whole = {"supplied": ours.model_copy(update={"utterances": numbered})}
        call = replace(call, record=call.record.model_copy(update=whole))
    left_out = _CONVERSATION if call.record.supplied else set()
    extra = Record(
        **{name: getattr(part.record, name) for name in part.record.model_fields_set - left_out}
    )
    naming = part if call.named_by_file and not part.named_by_file else call
    return replace(
        call,
        source=naming.source,
        source_id=naming.source_id,
        named_by_file=naming.named_by_file,
        record=call.record.added_to(extra),
        audio=call.audio or part.audio,
        audio_urls=call.audio_urls or part.audio_urls,
        embedded_audio=call.embedded_audio or part.embedded_audio,
        caller=call.caller or part.caller,
        caller_channel=call.caller_channel or part.caller_channel,
        read_as=f"{call.read_as} + {part.read_as}",
        originals=call.originals + part.originals,
        copies=call.copies + part.copies,
    )
