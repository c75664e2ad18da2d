"""How much the agent speaks, and how fast."""

from earwitness.core.call import Call
from earwitness.core.listening import HOLD_MS
from earwitness.core.score import Score
from earwitness.core.scorer import scorer
from earwitness.core.timeline import merge, seconds, total_ms, touching
from earwitness.scorers.faults import TIMED, listening, timed
from earwitness.scorers.spoken import having_read
from earwitness.text.language import lexicon_for
from earwitness.text.words import spoken_length

_ENOUGH_MS = 3000


@scorer(needs=TIMED, unit="share", better=None)
@timed
def talk_ratio(call: Call) -> Score:
    """The agent's share of the time spent speaking."""
    caller, agent = (total_ms(listening(call).lanes[party].speech) for party in ("caller", "agent"))
    return Score.of(
        agent / (agent + caller),
        f"the agent spoke for {seconds(agent)}, and the caller for {seconds(caller)}",
    )


@scorer(needs=TIMED | {"heard"}, unit="wpm", better=None)
@timed
def speaking_rate(call: Call) -> Score:
    """The agent's words a minute while it speaks.

    A platform's transcript holds all that the agent meant to say. So with none of ours, only
    the turns that were audible, and that nobody spoke over, are counted.
    """
    said, heard = call.said, listening(call)
    if said is None or said.kind == "supplied":
        return Score.not_applicable("it takes a transcript, to count the words that played")
    if lexicon_for(call) is None:
        return Score.not_applicable("words are counted only in English and Spanish")
    held = merge(heard.lanes["agent"].speech, HOLD_MS)
    utterances = [each for each in said.by("agent") if each.span and touching(held, each.span)]
    if said.kind == "aligned":
        contested = merge(each.holding for each in heard.overlaps if each.by == "caller")
        utterances = [
            each
            for each in utterances
            if each.audible and each.span and not touching(contested, each.span)
        ]
    spans = merge(span for each in utterances if each.span for span in touching(held, each.span))
    if total_ms(spans) < _ENOUGH_MS:
        return Score.not_applicable(f"the agent was transcribed for under {seconds(_ENOUGH_MS)}")
    words = sum(spoken_length(each.text) for each in utterances)
    rate = round(words * 60_000 / total_ms(spans))
    return having_read(
        call, Score.of(rate, f"{words} words in {seconds(total_ms(spans))} of speech", at=spans)
    )
